"""A session's files. Below a root, no link is followed: the host has judged the path."""

from __future__ import annotations

import asyncio
import ctypes
import errno
import functools
import hashlib
import itertools
import os
import re
import secrets
import stat
import struct
import time
from contextlib import contextmanager, suppress
from typing import Any, Callable, Iterator

from .link import Refusal
from .search import grep, walk
from .trees import Trees

AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
AS_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
CHUNK_BYTES = 1 << 20
# From statx(2).
OF_ITSELF, BIRTH_TIME = 0x1100, 0x800

libc = ctypes.CDLL(None)


@contextmanager
def folder_of(root: str, path: str, makes: bool = False) -> Iterator[tuple[int, str]]:
    """The open folder that holds the path, and its name there."""
    top = os.path.dirname(root) if path == root else root
    *names, last = os.path.relpath(path, top).split("/")
    folder = os.open(top, os.O_PATH | os.O_DIRECTORY)
    try:
        for name in names:
            if makes:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            inner = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder, last
    finally:
        os.close(folder)


def open_below(root: str, path: str, flags: int = AS_FILE) -> int:
    with folder_of(root, path) as (folder, name):
        return os.open(name, flags, dir_fd=folder)


def facts_of(folder: int, name: str = "") -> dict[str, Any]:
    """With no name, of the descriptor itself. Its age is given, since two clocks may differ."""
    found = os.lstat(name, dir_fd=folder) if name else os.stat(folder)
    more, age = ctypes.create_string_buffer(256), None
    statx = getattr(libc, "statx", None)
    is_told = statx and statx(folder, os.fsencode(name), OF_ITSELF, BIRTH_TIME, more) == 0
    if is_told and struct.unpack_from("I", more)[0] & BIRTH_TIME:
        seconds, nanoseconds = struct.unpack_from("qI", more, 80)
        age = (time.time() - seconds) * 1000 - nanoseconds / 1e6
    stamp = f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
    return {"stamp": stamp, "mode": found.st_mode, "nlink": found.st_nlink, "age_ms": age}


class Files:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._numbers = itertools.count(1)
        self._open: dict[int, int] = {}
        # By handle, the folder and the name of a file that has yet to be given its own.
        self._drafts: dict[int, tuple[int, str]] = {}
        slow = (self.resolve, self.look, self.open, self.read, self.digest, self.commit, self.walk)
        quick = (self.stat, self.close, self.draft, self.write, self.remove)
        self.handlers: dict[str, Callable[..., Any]] = {
            **{each.__name__: _in_thread(each) for each in (*slow, self.grep)},
            **{each.__name__: each for each in quick},
        }

    def close_all(self) -> None:
        for handle in list(self._open):
            self.close(handle)

    def resolve(self, path: str, searched: list[str], rules: dict[str, Any]) -> dict[str, Any]:
        real = os.path.realpath(path)
        roots = [root for root in searched if f"{real}/".startswith(f"{root}/")]
        secret = [each for root in roots for each in self._trees.search(root, rules).secret]
        return {"path": real, "secrets": secret}

    def look(self, root: str, path: str) -> dict[str, Any]:
        with folder_of(root, path) as (folder, name):
            # On NFS, only opening it makes sure that what is known of it is current.
            with suppress(OSError):
                if stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode):
                    os.close(os.open(name, AS_FILE, dir_fd=folder))
            return facts_of(folder, name)

    def open(self, root: str, path: str) -> dict[str, Any]:
        descriptor = open_below(root, path)
        return {"handle": self._keep(descriptor), **facts_of(descriptor)}

    def stat(self, handle: int) -> dict[str, Any]:
        return facts_of(self._open[handle])

    def read(self, handle: int, position: int, size: int) -> bytes:
        return os.pread(self._open[handle], size, position)

    def digest(self, handle: int) -> dict[str, Any]:
        hasher, size = hashlib.sha256(), 0
        while chunk := self.read(handle, size, CHUNK_BYTES):
            hasher.update(chunk)
            size += len(chunk)
        return {"bytes": size, "sha256": hasher.hexdigest()}

    def close(self, handle: int) -> None:
        if handle in self._open:
            os.close(self._open.pop(handle))
        if handle in self._drafts:
            folder, name = self._drafts.pop(handle)
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)
            os.close(folder)

    def draft(self, root: str, path: str) -> int:
        """In the nearest folder that is there. Missing ones are made only for a whole file."""
        while not os.path.lexists(os.path.dirname(path)):
            path = os.path.dirname(path)
        with folder_of(root, path) as (folder, _):
            name = f".labhost-{secrets.token_hex(16)}.tmp"
            flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
            handle = self._keep(os.open(name, flags, 0o666, dir_fd=folder))
            self._drafts[handle] = os.dup(folder), name
        return handle

    def write(self, handle: int, body: bytes) -> None:
        while body:
            body = body[os.write(self._open[handle], body) :]

    def commit(self, handle: int, root: str, path: str, sha256: str, **how: Any) -> None:
        """`how` may have `exclusive`, `mode`, `based_on` (a stamp) and `is_autorun`."""
        descriptor, (source, draft) = self._open[handle], self._drafts[handle]
        if self.digest(handle)["sha256"] != sha256:
            raise Refusal("Its bytes were changed on the way. Nothing was saved.")
        with folder_of(root, path, makes=True) as (folder, name):
            old = None
            with suppress(FileNotFoundError):
                old = facts_of(folder, name)
            if old and how.get("exclusive"):
                raise OSError(errno.EEXIST, "")
            if old and (not stat.S_ISREG(old["mode"]) or old["nlink"] > 1):
                raise Refusal("It is a folder, or no regular file of one name.", "denied")
            if how.get("based_on") and how["based_on"] != (old and old["stamp"]):
                raise Refusal("It was changed by something else during the edit.", "conflict")
            if (mode := how.get("mode", old and old["mode"])) is not None:
                os.chmod(descriptor, mode & 0o777)
            os.fsync(descriptor)
            if how.get("is_autorun"):
                self._trees.approved.add((path, os.stat(descriptor).st_ino))
            os.rename(draft, name, src_dir_fd=source, dst_dir_fd=folder)
            holder = os.open(".", AS_FOLDER, dir_fd=folder)
            try:
                os.fsync(holder)
            finally:
                os.close(holder)

    def remove(self, root: str, path: str, is_folder: bool) -> None:
        with folder_of(root, path) as (folder, name):
            (os.rmdir if is_folder else os.unlink)(name, dir_fd=folder)

    def walk(self, root: str, path: str, **limits: Any) -> dict[str, Any]:
        return walk(open_below(root, path, AS_FOLDER), facts_of, **limits)

    def grep(self, root: str, paths: list[str], pattern: str, **limits: Any) -> dict[str, Any]:
        try:
            # Python would read ripgrep's named classes as plain sets, and find the wrong lines.
            if re.search(r"\[:\^?\w+:\]", pattern):
                raise re.error("use a class such as \\d or [a-z]")
            compiled = re.compile(pattern)
        except re.error as error:
            raise Refusal(f"The pattern cannot be used there: {error}.", "invalid_input") from None
        return grep(lambda path: open_below(root, path), paths, compiled, **limits)

    def _keep(self, descriptor: int) -> int:
        handle = next(self._numbers)
        self._open[handle] = descriptor
        return handle


def _in_thread(work: Callable[..., Any]) -> Callable[..., Any]:
    def started(**given: Any) -> Any:
        return asyncio.get_running_loop().run_in_executor(None, functools.partial(work, **given))

    return started
