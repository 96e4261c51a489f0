"""Gives each use of a file to the step that caused it, even if that step has ended."""

import os
import sys
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from typing import Any

from ..files import programs
from ..files.paths import stamp_of
from ..files.tracker import Tracker
from ..files.uses import Uses
from .history import History
from .step import Step

# Their workers stay, and serve whichever step calls them next.
POOL_PACKAGES = frozenset({"dask", "distributed", "joblib", "sklearn"})
MAX_OPEN_FILES = 200
# If a step read more, it is cheaper to ask which are still open than to watch them all.
MAX_UNCHECKED_FILES = 4

# A weak reference to a `Popen`.
Program = Callable[[], Any]


@dataclass
class Launch:
    """A step that started threads or processes. Their ids are at most `newest_task`."""

    newest_task: int
    step: int
    # The id under which changes to the threads' variables are noted.
    group: int
    # That, and the objects through which they are reached, such as pipes.
    handles: set[int]
    is_pool: bool
    programs: list[Program]


@dataclass
class OpenFile:
    """A file that was still open for writing when its step ended."""

    stamp: str | None
    step: int
    # The objects through which it is written. With none, any step may be writing it.
    handles: set[int]


class Attribution:
    def __init__(
        self, tracker: Tracker, history: History, scratch: str, new_step: Callable[[], Step]
    ) -> None:
        self.uses: list[dict[str, Any]] = []
        self._tracker = tracker
        self._history = history
        self._new_step = new_step
        self._own_folders = tuple(f"{each}/" for each in (scratch, sys.prefix, sys.base_prefix))
        self._launches: list[Launch] = []
        self._open: dict[str, OpenFile] = {}
        # By path, each file of programs that nobody has yet waited for.
        self._unawaited: dict[str, tuple[OpenFile, list[Program]]] = {}
        # Beyond the workspace, where the host keeps no log.
        self._writers: dict[str, int] = {}
        # By the object that may have it open, each file that was read, with its stamp.
        self._readers: dict[int, dict[str, str | None]] = {}

    def note_launch(self, launch: Launch) -> None:
        if self._launches and launch.newest_task < self._launches[-1].newest_task:
            # The system has run out of ids, and begun again.
            self._launches.clear()
        self._launches.append(launch)

    def add(self, uses: Uses, step: Step, handles: Callable[[], set[int]] = set) -> None:
        if not uses:
            return
        step.calls |= uses.calls
        step.receipts |= uses.receipts
        step.taped |= uses.taped
        step.marks |= uses.marks
        step.programs.update(programs.describe(uses.programs, self._tracker.workspace))
        written = [path for path, write in uses.writes.items() if not write.is_by_host]
        if not all(map(self._is_a_tools, [*written, *uses.removed])):
            step.marks.add("write")
        for use in uses.in_order():
            self._add_use(use, step)
        gone = (path for path in uses.removed if not os.path.lexists(path))
        self.uses += ({"access": "remove", "path": _as_text(path)} for path in gone)
        step.matters = True
        read = {path: stamp for path, stamp in uses.reads if not self._is_a_tools(path)}
        if len(read) > MAX_UNCHECKED_FILES:
            read = {path: read[path] for path in _open_paths() & read.keys()}
        if read:
            self._readers.update(dict.fromkeys(handles(), read))
        for path in self._tracker.being_written(written[-MAX_OPEN_FILES:]):
            if len(self._open) < MAX_OPEN_FILES and not self._is_a_tools(path):
                self._open[path] = OpenFile(stamp_of(path), step.number, handles())

    def add_late_reads(self, handles: set[int], uses: Uses) -> None:
        """A file that has changed since it was opened is read anew through its handle."""
        for key in handles & self._readers.keys():
            files = self._readers[key]
            for path, known in files.items():
                if (stamp := stamp_of(path)) and stamp != known and path not in self._open:
                    files[path] = stamp
                    if path in _open_paths():
                        uses.read(path, stamp, is_certain=True)
                elif path in self._open and stamp and self._open[path].handles.isdisjoint(handles):
                    uses.read(path, stamp, is_certain=True)

    def add_background(self, current: Step | None, waits_for_others: bool) -> None:
        for task, uses in self._tracker.take_background().items():
            index = bisect_left(self._launches, task, key=lambda each: each.newest_task)
            launch = self._launches[index] if index < len(self._launches) else None
            if current and (waits_for_others or not launch):
                self.add(uses, current, launch.handles.copy if launch else set)
                if not launch or launch.is_pool:
                    continue
            if launch:
                self._add_to_launch(uses, launch, current if waits_for_others else None)

    def add_late_writes(self, current: Step | None) -> None:
        still_open = self._tracker.being_written(self._open) if self._open else []
        for path, file in list(self._open.items()):
            if (stamp := stamp_of(path)) and stamp != file.stamp:
                late = self._new_step()
                late.needs = {file.step, *self._history.changers(file.handles)}
                if current and not file.handles:
                    late.needs.add(current.number)
                    current.marks.add("write")
                    current.matters = True
                self._add_late_write(path, stamp, late)
                file.stamp, file.step = stamp, late.number
            if path not in still_open:
                del self._open[path]

    def add_awaited_writes(self, current: Step) -> None:
        """A program's file is only sure to be there after the step that waits for it."""
        for path, (file, started) in list(self._unawaited.items()):
            if all(getattr(each(), "returncode", 0) is not None for each in started):
                del self._unawaited[path]
                if (stamp := stamp_of(path)) and stamp == file.stamp:
                    late = self._new_step()
                    late.needs, current.matters = {file.step, current.number}, True
                    self._add_late_write(path, stamp, late)

    def _add_late_write(self, path: str, stamp: str, late: Step) -> None:
        use = {"access": "write", "path": path, "stamp": stamp, "is_certain": True}
        self._add_use({**use, "keeps_content": True}, late)

    def _add_to_launch(self, uses: Uses, launch: Launch, waiting: Step | None) -> None:
        """Its reads count for the step that started it, whose variables they may reach."""
        late = self._new_step()
        late.needs = {launch.step, *self._history.changers(launch.handles)}
        late.needs |= {waiting.number} if waiting else set()
        first = len(self.uses)
        self.add(uses, late, launch.handles.copy)
        for use in self.uses[first:]:
            if use["access"] == "read":
                use["step"] = launch.step
        self._history.add_to(launch.group, late.number)
        # It may not have opened them yet.
        for path in uses.writes.keys() - self._open.keys():
            if len(self._open) < MAX_OPEN_FILES:
                self._open[path] = OpenFile(stamp_of(path), late.number, launch.handles)
        for path in uses.writes.keys() & self._open.keys() if launch.programs else ():
            if len(self._unawaited) < MAX_OPEN_FILES:
                self._unawaited[path] = self._open[path], launch.programs

    def _add_use(self, use: dict[str, Any], step: Step) -> None:
        path = use["path"]
        if self._is_a_tools(path):
            use["is_known"] = True
        elif not path.startswith(f"{self._tracker.workspace}/"):
            if use["access"] == "write":
                self._writers[path] = step.number
            elif path in self._writers:
                step.needs.add(self._writers[path])
                use["is_known"] = True
        self.uses.append({**use, "path": _as_text(path), "step": step.number})

    def _is_a_tools(self, path: str) -> bool:
        """Such as a cache of fonts, which whichever step comes first makes."""
        if path.startswith(f"{self._tracker.workspace}/"):
            return False
        return path.startswith(self._own_folders) or "/.cache/" in path or "/.config/" in path


def _open_paths() -> set[str]:
    paths = set()
    for link in glob("/proc/self/fd/*"):
        with suppress(OSError):
            paths.add(os.readlink(link))
    return paths


def _as_text(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
