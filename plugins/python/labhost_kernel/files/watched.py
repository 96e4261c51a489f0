"""Sees what it can of files, where there is no supervisor.

Python's audit hook names those that the kernel opens itself. C libraries and subprocesses pass
it by, so the watcher finds theirs, though it cannot be sure of them.
"""

import os
import sys
import time
from collections.abc import Iterable
from typing import Any

from ..shell import shell
from .attribution import KnownPaths, footprint, may_have_written
from .paths import stamp_of, tracked
from .tracker import Tracker
from .uses import Write, WriteKind
from .watcher import Activity, Watcher, changed_since

MAX_SCAN_SECONDS = 2
MARKS = {
    "subprocess.Popen": "program",
    "os.system": "program",
    "os.posix_spawn": "program",
    "socket.getaddrinfo": "connection",
}
AUDIT_EVENTS = frozenset({"open", "os.rename", "os.remove", "os.scandir", "os.listdir", *MARKS})


class WatchedTracker(Tracker):
    sees_all = False

    def __init__(self, workspace: str) -> None:
        super().__init__(workspace)
        self._watcher = Watcher(workspace)
        self._listed: set[str] = set()
        self._cell_began_ns = time.time_ns()
        self._footprint = footprint()

    def has_news(self) -> bool:
        return self._watcher.has_events()

    def after_fork(self) -> None:
        """The events are the parent's to read."""
        super().after_fork()
        self._watcher.close()

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            flags = arguments[2]
            writes = flags & (os.O_WRONLY | os.O_RDWR)
            kind = WriteKind.OPENED_EMPTY if flags & os.O_TRUNC else WriteKind.OPENED_TO_AMEND
            reads = not flags & (os.O_TRUNC | os.O_EXCL)
            self._opened(arguments[0], reads, kind if writes else None)
        elif event == "os.rename":
            self._opened(arguments[0], reads=True, writes=None)
            self._removing(arguments[0])
            self._opened(arguments[1], reads=False, writes=WriteKind.APPEARED)
        elif event in MARKS:
            self.uses.marks.add(MARKS[event])
        elif event == "os.remove":
            self._removing(arguments[0])
        else:
            lister = sys._getframe(2).f_globals.get("__name__", "")
            folder = self._tracked(arguments[0] or ".")
            if folder and not lister.startswith(("importlib", "_frozen", "labhost_kernel")):
                self._listed.add(folder)

    def on_cell_start(self) -> None:
        with self.lock:
            self._watcher.take(None)
            self._cell_began_ns = time.time_ns()
            self._footprint = footprint()

    def on_cell_end(self) -> None:
        """Looks in the folders that are not watched."""
        if not self._watcher.unwatched or not may_have_written(self._footprint):
            return
        # No longer than the cell itself took, so a trivial one stays quick.
        seconds = min(MAX_SCAN_SECONDS, (time.time_ns() - self._cell_began_ns) / 1e9)
        changed, is_whole = changed_since(self._watcher.unwatched, self._cell_began_ns, seconds)
        self.uses.began_ns = self._cell_began_ns
        for path in changed:
            self.uses.write(path, Write(is_certain=False))
        if not is_whole and self._watcher.is_on:
            self.uses.marks.add("unwatched")

    def after_host_call(self, method: str, observed: Iterable[dict[str, Any]]) -> None:
        with self.lock:
            super().after_host_call(method, observed)
            # Any other read was the host's own, to hash a file or search it.
            for file, activity in self._watcher.take(self.uses.began_ns).items():
                if activity.changed:
                    self.uses.write(file, _watched(activity))

    def suspect_reads(self, paths: Iterable[str]) -> None:
        uses = self.uses_so_far()
        for path in filter(None, map(self._tracked, paths)):
            stamp = stamp_of(path)
            if stamp and path not in uses.writes:
                uses.read(path, stamp, is_certain=False)

    def collect(self) -> None:
        """Adds what the watcher saw, as far as this kernel may have done it."""
        uses = self.uses
        seen = self._watcher.take(uses.began_ns)
        if not seen:
            return
        wrote = may_have_written(self._footprint)
        opened = {path for (path, _), is_certain in uses.reads.items() if is_certain}
        known = KnownPaths(f"{self.workspace}/", shell.user_ns, self._listed)
        for path, activity in seen.items():
            if path in opened and activity.changed_while_read:
                uses.forget_what_was_read(path)
            elif path not in opened and activity.read_before_change and path in known:
                uses.read(path, None, is_certain=False)
            if activity.changed and wrote:
                uses.write(path, _watched(activity))
            is_open = activity.opened_since_change and (path in opened or path not in uses.writes)
            stamp = stamp_of(path) if activity.read_since_change or is_open else None
            if stamp and ((path, stamp) in uses.reads if path in opened else path in known):
                uses.read(path, stamp, is_certain=False)

    def _opened(self, given: object, reads: bool, writes: WriteKind | None) -> None:
        if not (path := self._tracked(given)):
            return
        stamp = stamp_of(path)
        with self.lock:
            if reads and stamp and path not in self.uses.writes:
                self.uses.read(path, stamp, is_certain=True)
                self.inputs[path] = stamp
            if writes == WriteKind.OPENED_TO_AMEND and stamp and path not in self.uses.writes:
                # A subprocess may have just made the file.
                self.collect()
        if writes:
            self.before_overwrite(path)
            with self.lock:
                self.uses.write(path, Write(is_certain=True, stamp_before=stamp, kind=writes))

    def _removing(self, given: object) -> None:
        if path := self._tracked(given):
            self.before_overwrite(path)
            self.uses.removed.add(path)

    def _tracked(self, given: object) -> str | None:
        try:
            is_path = isinstance(given, (str, bytes, os.PathLike))
            path = os.path.abspath(os.fsdecode(given)) if is_path else None  # type: ignore[arg-type]
        except OSError:
            return None
        return path and tracked(path, self.workspace)


def _watched(activity: Activity) -> Write:
    kind = WriteKind.MODIFIED if activity.modified else WriteKind.APPEARED
    return Write(is_certain=False, kind=kind)
