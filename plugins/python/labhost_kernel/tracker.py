"""Tells the host which files each cell reads and writes.

Python's audit hook names those that the kernel opens itself. C libraries and subprocesses pass
it by, so the watcher finds theirs.
"""

import importlib.util
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .attribution import KnownPaths, footprint, may_have_written
from .inspection import TOPICS
from .refusals import NAMING_EVENTS
from .shell import tell_host
from .uses import Uses, Write, WriteKind, stamp_of
from .watcher import IGNORED_FOLDERS, Activity, Watcher, changed_since

# File times come from a clock that lags by up to one tick.
TICK_NS = 10_000_000
MAX_SCAN_SECONDS = 2
FILE_EVENTS = frozenset({"open", "os.rename", "os.scandir", "os.listdir"})
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", f"{sys.base_prefix}/lib/")


class Tracker:
    def __init__(self, shell: Any, workspace: str) -> None:
        self._shell = shell
        self._root = os.path.join(workspace, "")
        self._watcher = Watcher(workspace)
        # Reentrant, since the tracker's own work raises audit events.
        self._lock = threading.RLock()
        self._uses = Uses()
        self._listed: set[str] = set()
        self._depth = 0
        self._began_ns = time.time_ns()
        self._footprint = footprint()

    def after_fork(self) -> None:
        """The events are the parent's to read, and the lock's holder may not have come along."""
        self._watcher.close()
        self._lock = threading.RLock()

    def on_file_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            flags = arguments[2]
            reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
            kind = WriteKind.OPENED_EMPTY if flags & os.O_TRUNC else WriteKind.OPENED_TO_AMEND
            self._opened(arguments[0], reads, kind if flags & (os.O_WRONLY | os.O_RDWR) else None)
        elif event == "os.rename":
            self._opened(arguments[1], reads=False, writes=WriteKind.APPEARED)
        else:
            lister = sys._getframe(2).f_globals.get("__name__", "")
            folder = self._tracked(arguments[0] or ".")
            if folder and not lister.startswith(("importlib", "_frozen", "labhost_kernel")):
                self._listed.add(folder)

    def on_cell_start(self, _info: object) -> None:
        # Magics such as %%capture run a cell within a cell.
        self._depth += 1
        if self._depth == 1:
            with self._lock:
                self._watcher.take(None)
                self._began_ns = time.time_ns()
                self._footprint = footprint()

    def on_cell_end(self, _result: object) -> None:
        self._depth = max(0, self._depth - 1)
        report = self.report()
        if report["uses"] or report["gap"]:
            tell_host("labhost_files", report)

    def report(self) -> dict[str, Any]:
        """The uses since the last report, and why there may have been more."""
        with self._lock:
            self._collect()
            is_scanned = self._scan_unwatched()
            uses, self._uses = self._uses, Uses()
            found = list(uses.in_order(self._began_ns - TICK_NS))
            self._began_ns = time.time_ns()
        gap = "too_many" if uses.is_full else None if is_scanned else "unwatched"
        return {"uses": found, "gap": gap}

    def host_call(self, exchange: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The reply names the files that the host read or wrote for the cell."""
        with self._lock:
            self._collect()
        reply: dict[str, Any] = {}
        try:
            reply = exchange()
            return reply
        finally:
            with self._lock:
                for use in reply.get("observed", ()):
                    self._used_by_host(**use)
                # Any other read was the host's own, to hash a file or search it.
                for file, activity in self._watcher.take(self._began_ns - TICK_NS).items():
                    if activity.changed:
                        self._uses.write(file, _watched(activity))

    def _used_by_host(self, access: str, path: str, stamp: str | None) -> None:
        if not self._tracked(path):
            return
        if access == "read":
            self._uses.read(path, stamp, is_certain=True)
        else:
            self._uses.write(path, Write(is_certain=True))

    def _opened(self, given: object, reads: bool, writes: WriteKind | None) -> None:
        path = self._tracked(_source_of(given) if reads else given)
        if path:
            stamp = stamp_of(path)
            with self._lock:
                if reads and stamp:
                    self._uses.read(path, stamp, is_certain=True)
                if writes == WriteKind.OPENED_TO_AMEND and stamp and path not in self._uses.writes:
                    # A subprocess may have just made the file.
                    self._collect()
                if writes:
                    self._uses.write(path, Write(is_certain=True, stamp_before=stamp, kind=writes))

    def _tracked(self, given: object) -> str | None:
        """A real path, unless it is the system's or a tool's. The host knows which are mounts."""
        if not isinstance(given, (str, bytes, os.PathLike)):
            return None
        try:
            path = os.path.abspath(os.fsdecode(given))
            if path.startswith(SYSTEM_FOLDERS) and not path.startswith(self._root):
                return None
            names = path.removeprefix(self._root).split("/")
            return os.path.realpath(path) if IGNORED_FOLDERS.isdisjoint(names) else None
        except (OSError, ValueError):
            return None

    def _collect(self) -> None:
        """Adds what the watcher saw, as far as this kernel may have done it."""
        seen = self._watcher.take(self._began_ns - TICK_NS)
        if not seen:
            return
        uses = self._uses
        wrote = may_have_written(self._footprint)
        opened = {path for (path, _), is_certain in uses.reads.items() if is_certain}
        known = KnownPaths(self._root, self._shell.user_ns, self._listed)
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

    def _scan_unwatched(self) -> bool:
        if not self._watcher.unwatched or not may_have_written(self._footprint):
            return True
        # No longer than the cell itself took, so a trivial one stays quick.
        seconds = min(MAX_SCAN_SECONDS, (time.time_ns() - self._began_ns) / 1e9)
        changed, is_whole = changed_since(self._watcher.unwatched, self._began_ns, seconds)
        for path in changed:
            if path not in self._uses.writes:
                self._uses.write(path, Write(is_certain=False))
        return is_whole or not self._watcher.is_on


def _watched(activity: Activity) -> Write:
    kind = WriteKind.MODIFIED if activity.modified else WriteKind.APPEARED
    return Write(is_certain=False, kind=kind)


def _source_of(given: object) -> object:
    """An import reads the compiled copy of a module in place of its source."""
    if isinstance(given, str) and given.endswith(".pyc"):
        with suppress(ValueError):
            return importlib.util.source_from_cache(given)
    return given


def track_files(
    shell: Any, workspace: str, refuse: Callable[[str, tuple[Any, ...]], None]
) -> Tracker:
    tracker = Tracker(shell, workspace)
    heard = FILE_EVENTS.union(NAMING_EVENTS)

    # It runs even for each `id()`, and Python calls a plain function far faster than a method.
    def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in heard:
            return
        if event in NAMING_EVENTS:
            refuse(event, arguments)
        if event in FILE_EVENTS:
            tracker.on_file_event(event, arguments)

    TOPICS["files"] = tracker.report
    os.register_at_fork(after_in_child=tracker.after_fork)
    sys.addaudithook(on_audit)
    shell.events.register("pre_run_cell", tracker.on_cell_start)
    shell.events.register("post_run_cell", tracker.on_cell_end)
    return tracker
