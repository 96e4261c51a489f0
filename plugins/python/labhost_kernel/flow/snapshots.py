"""Pickles the variables that would be slow to compute again, or could not be without harm."""

import math
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import IO, Any, cast

from ..errors import HostError
from ..shell import shell
from .namespace import Namespace, is_in_r
from .step import Step

SLOW_SECONDS = 2
# A snapshot may take this many bytes for each second that it saves, which is about 2% of the time.
BYTES_PER_SECOND = 10_000_000
# A step with one of these marks is never run again.
UNREPEATABLE = frozenset(
    {"await", "connection", "interrupted", "program", "task", "thread", "widget", "write"}
)


class TooLargeError(Exception):
    pass


class LimitedFile:
    def __init__(self, file: IO[bytes], room: float) -> None:
        self._file = file
        self._room = room

    def write(self, data: Any) -> int:
        self._room -= memoryview(data).nbytes
        if self._room < 0:
            raise TooLargeError
        return self._file.write(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


class Pickler(pickle.Pickler):
    """It notes the classes and functions of cells, which have to be defined before a load."""

    def __init__(self, file: Any, room: float) -> None:
        super().__init__(cast(Any, LimitedFile(file, room)), protocol=5)
        self._room = room
        self.definitions: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if type(value).__module__ == "labhost_kernel.r.variables":
            return value.reduce_within(self._room)
        if isinstance(value, type | FunctionType) and value.__module__ == "__main__":
            self.definitions.add(value.__qualname__.partition(".")[0])
        elif isinstance(value, getattr(sys.modules.get("matplotlib.artist"), "Artist", ())):
            raise pickle.PicklingError("A figure is slow to pickle, and opens when it is loaded.")
        elif isinstance(value, dict) and value.__reduce_ex__(5)[0] is dict:
            # A search's result pickles as a plain dict, so that it opens anywhere.
            return type(value), (dict(value),)
        return NotImplemented


class Snapshots:
    def __init__(self, scratch: str, repeatable_calls: set[str]) -> None:
        # Hands the host a snapshot, and returns its reply. Without this, none is taken.
        self.keep: Callable[[dict[str, Any]], Any] | None = None
        self.namespace = Namespace()
        self._scratch = scratch
        self._repeatable_calls = repeatable_calls
        self._max_bytes = 2**30
        # The seconds that it would take to compute each variable again.
        self._costs: dict[str, float] = {}
        # The cost at which each could not be pickled. It is tried again at twice that.
        self._refused: dict[str, float] = {}
        # The variables that the running cell has bound or changed, each with its last step.
        self._changed: dict[str, Step] = {}

    def note(self, step: Step, seconds: float) -> None:
        if not UNREPEATABLE.isdisjoint(step.marks) or step.calls - self._repeatable_calls:
            seconds = math.inf
        cost = seconds + max((self._costs.get(name, 0) for name in step.reads), default=0)
        for name in step.binds | step.changes:
            self._costs[name] = cost if name in step.binds else max(cost, self._costs.get(name, 0))
            self._changed[name] = step
        for name in step.deletes:
            self._changed.pop(name, None)
        for name in step.binds - step.reads:
            self._refused.pop(name, None)

    def note_digests(self) -> list[Step]:
        """Returns the steps that were given one."""
        for name, step in self._changed.items():
            with suppress(Exception):
                step.digests[name] = self.namespace.digest(name)
        return list(self._changed.values())

    def take(self, last_step: int, is_wanted: bool) -> None:
        """At the end of a cell. They share a file, so that those which share objects still will."""
        changed, self._changed = self._changed, {}
        names = [name for name in changed if self._is_worth_keeping(name)]
        if not names or not self.keep or not is_wanted:
            return
        room = min(self._max_bytes, BYTES_PER_SECOND * max(self._costs[name] for name in names))
        name = f"snapshot-{uuid.uuid4().hex}"
        path = os.path.join(self._scratch, name)
        with suppress(HostError, OSError), open(path, "wb") as file:
            try:
                with self.namespace.holding(any(map(is_in_r, names))):
                    kept, definitions = _write(self.namespace, names, file, room)
                self._refused.update({each: self._costs[each] for each in {*names} - {*kept}})
                if kept:
                    file.flush()
                    facts = {"step": last_step, "names": kept, "definitions": sorted(definitions)}
                    self._max_bytes = self.keep({"file": name, **facts})["max_bytes"]
                    self._costs.update(dict.fromkeys(kept, 0))
            finally:
                os.remove(path)

    def _is_worth_keeping(self, name: str) -> bool:
        value = None if is_in_r(name) else shell.user_ns.get(name, shell)
        is_code = value is shell or isinstance(value, type | FunctionType | ModuleType)
        return not is_code and self._costs[name] > max(SLOW_SECONDS, 2 * self._refused.get(name, 0))


def _write(
    namespace: Namespace, names: list[str], file: IO[bytes], room: float
) -> tuple[list[str], set[str]]:
    """One pickle after another, with one memory of objects. A value that fails is left out."""
    names = list(names)
    while True:
        file.seek(0)
        file.truncate()
        pickler = Pickler(file, room)
        for name in names:
            try:
                pickler.dump(namespace[name])
            except Exception:
                names.remove(name)
                break
        else:
            return names, pickler.definitions


def load(path: str, names: list[str]) -> dict[str, Any]:
    with open(path, "rb") as file:
        unpickler = pickle.Unpickler(file)
        return {name: unpickler.load() for name in names}
