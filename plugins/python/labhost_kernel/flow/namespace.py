"""The variables of both languages, for snapshots and for bringing them back."""

from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Protocol

from ..shell import shell
from .digests import digest_of
from .step import Step

R_PREFIX = "R:"


class RVariables(Protocol):
    def held(self) -> AbstractContextManager[None]: ...
    def digest(self, name: str) -> str: ...
    def note_bound(self, name: str, step: Step) -> None: ...
    def run_again(self, code: str) -> None: ...


class Namespace(MutableMapping[str, Any]):
    """It has R's variables only within `holding`."""

    def __init__(self) -> None:
        self.open_r: Callable[[], Any] = dict
        self.is_holding = False

    @property
    def r(self) -> RVariables:
        found: RVariables = self.open_r()
        return found

    @contextmanager
    def holding(self, has_r: bool) -> Iterator[None]:
        with ExitStack() as stack:
            if has_r and not self.is_holding:
                stack.enter_context(self.r.held())
                stack.callback(setattr, self, "is_holding", False)
                self.is_holding = True
            yield

    def digest(self, name: str) -> str:
        return (
            self.r.digest(name[len(R_PREFIX) :])
            if is_in_r(name)
            else digest_of(shell.user_ns[name])
        )

    def __iter__(self) -> Iterator[str]:
        in_r: Iterable[str] = self.open_r() if self.is_holding else ()
        return iter([*shell.user_ns, *(R_PREFIX + name for name in in_r)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> Any:
        return self._home(name)[name.removeprefix(R_PREFIX)]

    def __setitem__(self, name: str, value: Any) -> None:
        self._home(name)[name.removeprefix(R_PREFIX)] = value

    def __delitem__(self, name: str) -> None:
        del self._home(name)[name.removeprefix(R_PREFIX)]

    def _home(self, name: str) -> Any:
        return self.open_r() if is_in_r(name) else shell.user_ns


def is_in_r(name: str) -> bool:
    return name.startswith(R_PREFIX)
