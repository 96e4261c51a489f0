"""Sees what happens to the workspace's files, whoever does it, at no cost to a quiet cell."""

import ctypes
import os
import select
import struct
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .paths import IGNORED_FOLDERS

# From inotify(7).
MODIFY, CLOSE_NOWRITE, OPEN, MOVED_TO, CREATE = 0x2, 0x10, 0x20, 0x80, 0x100
OVERFLOW, IGNORED, IS_FOLDER = 0x4000, 0x8000, 0x40000000
ONLY_FOLDER, DONT_FOLLOW = 0x1000000, 0x2000000
WATCHED = MODIFY | CLOSE_NOWRITE | OPEN | MOVED_TO | CREATE | ONLY_FOLDER | DONT_FOLLOW
EVENT = struct.Struct("iIII")

MAX_FOLDERS = 20_000
MAX_ENTRIES = 500_000


@dataclass
class Activity:
    """What has happened to one file."""

    changed: bool = False
    modified: bool = False
    changed_while_read: bool = False
    read_before_change: bool = False
    opened_since_change: bool = False
    read_since_change: bool = False

    def change(self) -> None:
        self.changed = True
        self.read_before_change |= self.read_since_change
        self.opened_since_change = self.read_since_change = False

    def close_after_reading(self) -> None:
        if self.opened_since_change:
            self.read_since_change = True
        elif self.changed:
            self.changed_while_read = self.read_before_change = True


class Watcher:
    """Linux queues the events. Folders that it will not watch are left for `changed_since`."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.unwatched: list[str] = []
        self._folders: dict[int, str] = {}
        self._files: dict[str, Activity] = {}
        self._overflowed = False
        self._libc = ctypes.CDLL(None)
        self._descriptor = -1
        with suppress(AttributeError, OSError):
            # Every program of this user draws on the one allowance.
            allowance = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
            self._max_folders = min(MAX_FOLDERS, allowance // 8)
            self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.is_on:
            self._watch_tree(root)
        else:
            self.unwatched.append(root)

    @property
    def is_on(self) -> bool:
        return self._descriptor >= 0

    def has_events(self) -> bool:
        return self.is_on and bool(select.select([self._descriptor], (), (), 0)[0])

    def close(self) -> None:
        if self.is_on:
            os.close(self._descriptor)
        self._descriptor = -1

    def take(self, since_ns: int | None) -> dict[str, Activity]:
        """What has happened since the last call. The time is for finding what an overflow hid."""
        while self.has_events():
            self._apply(os.read(self._descriptor, 1 << 16))
        if self._overflowed:
            self._overflowed = False
            self.unwatched.clear()
            self._watch_tree(self.root)
            if since_ns is not None:
                for path in changed_since([self.root], since_ns, seconds=10)[0]:
                    self._activity(path).change()
        files, self._files = self._files, {}
        return files

    def _apply(self, events: bytes) -> None:
        offset = 0
        while offset < len(events):
            watch, mask, _, length = EVENT.unpack_from(events, offset)
            offset += EVENT.size + length
            if mask & OVERFLOW:
                self._overflowed = True
            elif mask & IGNORED:
                self._folders.pop(watch, None)
            elif watch in self._folders:
                name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
                self._note(self._folders[watch], name, mask)

    def _note(self, folder: str, name: str, mask: int) -> None:
        path = f"{folder}/{name}"
        if mask & IS_FOLDER:
            if mask & (CREATE | MOVED_TO) and name not in IGNORED_FOLDERS:
                self._watch_tree(path, is_new=True)
        elif mask & OPEN:
            self._activity(path).opened_since_change = True
        elif mask & CLOSE_NOWRITE:
            self._activity(path).close_after_reading()
        else:
            self._activity(path).change()
            self._activity(path).modified |= bool(mask & MODIFY)

    def _activity(self, path: str) -> Activity:
        return self._files.setdefault(path, Activity())

    def _watch_tree(self, top: str, is_new: bool = False) -> None:
        folders = deque([top])
        entries = 0
        while folders and entries < MAX_ENTRIES and len(self._folders) < self._max_folders:
            folder = folders.popleft()
            watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), WATCHED)
            if watch < 0:
                if os.access(folder, os.R_OK):
                    self.unwatched.append(folder)
                continue
            self._folders[watch] = folder
            for file in _files_in(folder, folders):
                entries += 1
                if is_new:
                    self._activity(file.path).change()
        self.unwatched.extend(folders)


def changed_since(tops: Iterable[str], since_ns: int, seconds: float) -> tuple[list[str], bool]:
    """Looks at each file, the shallowest first. Also says whether there was time for all."""
    deadline = time.monotonic() + seconds
    folders = deque(tops)
    changed: list[str] = []
    while folders and time.monotonic() < deadline:
        for file in _files_in(folders.popleft(), folders):
            if time.monotonic() > deadline:
                return changed, False
            with suppress(OSError):
                if file.stat(follow_symlinks=False).st_ctime_ns >= since_ns:
                    changed.append(file.path)
    return changed, not folders


def _files_in(folder: str, subfolders: deque[str]) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name not in IGNORED_FOLDERS:
                subfolders.append(entry.path)
