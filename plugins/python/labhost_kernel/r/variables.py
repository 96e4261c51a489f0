"""R's variables as a mapping, for snapshots and for bringing them back."""

import pickle
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

from ..flow.step import Step
from .process import RProcess
from .serial import Vector
from .steps import Steps
from .values import to_json


class Held:
    """A value that stays in R, for as long as `RVariables.held` lasts. It pickles as its bytes."""

    def __init__(self, process: RProcess, handle: int) -> None:
        self.handle = handle
        self._process = process

    def reduce_within(self, room: float) -> Any:
        is_data, size = (
            _answer(self._process, it, handle=self.handle) for it in ("is_data", "size")
        )
        if not is_data or size > room:
            raise pickle.PicklingError("It is too large, or would not come back as it is.")
        saved: Any = self._process.ask("save", handle=self.handle)
        return bytes, (saved.values.tobytes(),)


class RVariables(MutableMapping[str, Any]):
    def __init__(
        self, steps: Steps, running: Callable[[], RProcess | None], started: Callable[[], RProcess]
    ) -> None:
        self._steps, self._running, self._started = steps, running, started
        self._digests: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        process = self._running()
        return iter(_answer(process, "names") if process else [])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> Held:
        if name not in iter(self):
            raise KeyError(name)
        return Held(self._started(), _answer(self._started(), "hold", name=name))

    def __setitem__(self, name: str, value: Held | bytes) -> None:
        process = self._started()
        handle = _answer(process, "load", bytes=value) if isinstance(value, bytes) else value.handle
        process.ask("bind", name=name, handle=handle)

    def __delitem__(self, name: str) -> None:
        self._started().ask("remove", name=name)

    @contextmanager
    def held(self) -> Iterator[None]:
        process = self._started()
        with process.serving():
            try:
                yield
            finally:
                process.ask("release")

    def listed(self) -> list[dict[str, Any]]:
        process = self._running()
        found = _answer(process, "list") if process else []
        return [{**each, "language": "r"} for each in found]

    def take_digests(self, names: Iterable[str]) -> None:
        """While R is waiting anyway."""
        self._digests.update(_answer(self._started(), "digests", names=list(names)) or {})

    def digest(self, name: str) -> str:
        if name not in self._digests and self._running():
            self.take_digests([name])
        return self._digests.pop(name)

    def note_bound(self, name: str, step: Step) -> None:
        self._digests.pop(name, None)
        self._steps.bind(name, step)

    def run_again(self, code: str) -> None:
        self._started().ask("run_again", code=code)


def _answer(process: RProcess, question: str, **arguments: Any) -> Any:
    answer: Vector | None = process.ask(question, **arguments)
    return to_json(answer, question)
