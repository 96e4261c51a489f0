"""What the two ways of seeing files share."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from .paths import tracked
from .uses import Uses, Write

# File times come from a clock that lags by up to one tick.
TICK_NS = 10_000_000


class Tracker(ABC):
    sees_all = True

    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        # Reentrant, since the tracker's own work raises audit events.
        self.lock = threading.RLock()
        self.uses = Uses(time.time_ns() - TICK_NS)
        # The stamp of each input that the host has not been asked to keep.
        self.inputs: dict[str, str] = {}
        # Has the host copy a file.
        self.keep: Callable[[str], object] = lambda _path: None
        self.own: set[str] = set()
        # Processes whose work is always the running statement's, as R's is.
        self.adopted: set[int] = set()
        # Is given a path, and whether no earlier statement wrote it.
        self.is_ignored: Callable[[str, bool], bool] | None = None

    @abstractmethod
    def has_news(self) -> bool:
        """Whether `collect` may find anything. It is quick."""

    @abstractmethod
    def collect(self) -> None:
        """Brings `uses` up to date."""

    def catch_up(self) -> None:
        if self.has_news():
            with self.lock:
                self.collect()

    def uses_so_far(self) -> Uses:
        with self.lock:
            self.collect()
            if is_ignored := self.is_ignored:
                self.uses.forget(lambda path: is_ignored(path, path not in self.own))
            return self.uses

    def suspect_reads(self, _paths: Iterable[str]) -> None:  # noqa: B027
        """A statement in another process names these files."""

    def take(self) -> Uses:
        with self.lock:
            self.uses_so_far()
            uses, self.uses = self.uses, Uses(time.time_ns() - TICK_NS)
        self.own.update(uses.writes)
        return uses

    def take_background(self) -> dict[int, Uses]:
        """The uses of threads and processes that began before the last `take`, by their ids."""
        return {}

    def being_written(self, _paths: Iterable[str]) -> list[str]:
        """Those that some process still has open for writing."""
        return []

    def newest_task(self) -> int:
        """The id that the last thread or process to start was given. Later ones get higher ids."""
        return 0

    def on_cell_start(self) -> None:  # noqa: B027
        pass

    def on_cell_end(self) -> None:  # noqa: B027
        pass

    def after_fork(self) -> None:
        """The lock's holder may not have come along."""
        self.lock = threading.RLock()

    def before_overwrite(self, path: str | None) -> None:
        is_own = path in self.own or path in self.uses.writes
        if path and self.inputs.pop(path, None) and not is_own:
            self.keep(path)

    def after_host_call(self, method: str, observed: Iterable[dict[str, Any]]) -> None:
        """The reply names what the host read or wrote for the cell, or gave it from outside."""
        with self.lock:
            uses = self.uses_of(threading.get_native_id())
            uses.calls.add(method)
            for use in observed:
                if use["access"] == "receipt":
                    uses.receipts.add(use["id"])
                elif use["access"] == "taped":
                    uses.taped.add(use["id"])
                elif use["access"] == "read" and tracked(use["path"], self.workspace):
                    uses.read(use["path"], use["stamp"], is_certain=True)
                    self.note_input(use["path"], use["stamp"])
                elif tracked(use["path"], self.workspace):
                    uses.write(use["path"], Write(is_certain=True, is_by_host=True))

    def uses_of(self, _task: int) -> Uses:
        return self.uses

    def note_input(self, path: str, stamp: str) -> None:
        self.inputs[path] = stamp
