"""Changes what a running sandbox sees, by mounting in its namespace.

It runs outside the sandbox, on a Python that no cell can change. The user who made a namespace may
enter it with every capability there, and with none anywhere else.
"""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# From sched.h, nsfs.h, fcntl.h and mount.h. The three system calls have these numbers everywhere.
NEW_MOUNTS, NEW_USER, GET_OWNER = 0x20000, 0x10000000, 0xB701
READ_ONLY, NO_SETUID, NO_DEVICES, NO_EXEC = 0x1, 0x2, 0x4, 0x8
REMOUNT, BIND, RECURSIVE, PRIVATE = 0x20, 0x1000, 0x4000, 0x40000
OPEN_TREE, MOVE_MOUNT, SET_ATTRIBUTES = 428, 429, 442
HERE, EMPTY_PATH, AT_RECURSIVE, CLONE, FROM_EMPTY_PATH = -100, 0x1000, 0x8000, 0x1, 0x4

libc = ctypes.CDLL(None, use_errno=True)


def check(status: int, subject: str) -> int:
    if status < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), subject)
    return status


def mount(source: str, target: str, flags: int, options: bytes = b"") -> None:
    paths = os.fsencode(source), os.fsencode(target)
    check(libc.mount(*paths, b"tmpfs", ctypes.c_ulong(flags), options), target)


def cover(path: str, is_folder: bool = True) -> None:
    if is_folder:
        mount("tmpfs", path, NO_SETUID | NO_DEVICES, b"mode=0111")
    else:
        mount("/dev/null", path, BIND)


def make_read_only(path: str) -> None:
    """With no devices allowed, a covered file fails to open, and does not seem empty."""
    kept = os.statvfs(path).f_flag & NO_EXEC
    mount("", path, REMOUNT | BIND | READ_ONLY | NO_SETUID | NO_DEVICES | kept)


@contextmanager
def second_path_to(folder: str, pins: str) -> Iterator[str]:
    """What is mounted through it is in nobody's way."""
    mount(folder, pins, BIND | RECURSIVE)
    try:
        yield pins
    finally:
        cover(pins)
        make_read_only(pins)


def restrict(path: str, access: str, pins: str) -> None:
    if access == "pinned":
        # A mount point cannot be renamed.
        with second_path_to(os.path.dirname(path), pins) as parent:
            cover(os.path.join(parent, os.path.basename(path)))
        return
    if access == "read":
        mount(path, path, BIND | RECURSIVE)
    else:
        cover(path, os.path.isdir(path))
    make_read_only(path)


def copy_of(path: str, is_writable: bool) -> int:
    """A tree of mounts that is attached nowhere yet."""
    tree = check(libc.syscall(OPEN_TREE, HERE, os.fsencode(path), CLONE | AT_RECURSIVE), path)
    set_flags(tree, NO_SETUID | NO_DEVICES | (0 if is_writable else READ_ONLY), 0, AT_RECURSIVE)
    return tree


def set_flags(tree: int, on: int, off: int, depth: int = 0) -> None:
    attributes = struct.pack("4Q", on, off, 0, 0)
    size = ctypes.c_size_t(len(attributes))
    check(libc.syscall(SET_ATTRIBUTES, tree, b"", EMPTY_PATH | depth, attributes, size), "mount")


def attach(tree: int, path: str) -> None:
    check(libc.syscall(MOVE_MOUNT, tree, b"", HERE, os.fsencode(path), FROM_EMPTY_PATH), path)


def assemble(layers: list[dict[str, Any]]) -> int:
    """Builds them in a copy of the machine's mounts, so that they come into view whole."""
    check(libc.unshare(NEW_MOUNTS), "mount namespace")
    mount("", "/", PRIVATE | RECURSIVE)
    shown = [layer for layer in layers if layer["access"] != "hidden"]
    trees = {layer["path"]: copy_of(layer["path"], layer["access"] == "write") for layer in shown}
    for layer in layers:
        path = layer["path"]
        if not os.path.lexists(path):
            make_mount_point(path, layer["isFolder"])
        if path in trees:
            attach(trees[path], path)
        else:
            cover(path, layer["isFolder"])
    for layer in layers:
        if layer["access"] == "hidden":
            make_read_only(layer["path"])
    return copy_of(layers[0]["path"], is_writable=True)


def make_mount_point(path: str, is_folder: bool) -> None:
    os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
    if not os.path.lexists(path):
        os.mknod(path)


def add(tree: int, top: dict[str, Any], links: list[dict[str, str]]) -> None:
    """The sandbox's root is read-only, so names are made in it through a copy that is not."""
    root = copy_of("/", is_writable=True)
    set_flags(root, 0, READ_ONLY)
    os.fchdir(root)
    make_mount_point("." + top["path"], top["isFolder"])
    for link in links:
        os.makedirs("." + os.path.dirname(link["path"]), exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(link["target"], "." + link["path"])
    attach(tree, top["path"])


def main(pid: str, pins: str) -> None:
    change = json.loads(sys.stdin.buffer.read())
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    if os.path.samestat(os.stat(mounts), os.stat("/proc/self/ns/mnt")):
        raise OSError("that process is in no sandbox")
    # The process itself may be in a user namespace further in, which has no say over the mounts.
    owner = fcntl.ioctl(mounts, GET_OWNER)
    if not os.path.samestat(os.stat(owner), os.stat("/proc/self/ns/user")):
        check(libc.setns(owner, NEW_USER), "user namespace")
    added = change.get("add")
    tree = added and assemble(added["layers"])
    check(libc.setns(mounts, NEW_MOUNTS), "mount namespace")
    if added:
        add(tree, added["layers"][0], added["links"])
    for each in change["restrictions"]:
        # What has gone meanwhile is found again under its new name.
        with suppress(FileNotFoundError):
            restrict(each["path"], each["access"], pins)


if __name__ == "__main__":
    main(*sys.argv[1:])
