"""Takes paths away from a sandbox that is running, by mounting over them in its namespace.

It runs outside the sandbox, on a Python that no cell can change. The user who made a namespace may
enter it with every capability there, and with none anywhere else.
"""

import ctypes
import fcntl
import json
import os
import sys
from contextlib import suppress

# From sched.h, nsfs.h and mount.h.
NEW_MOUNTS, NEW_USER, GET_OWNER = 0x20000, 0x10000000, 0xB701
READ_ONLY, NO_SETUID, NO_DEVICES, NO_EXEC = 0x1, 0x2, 0x4, 0x8
REMOUNT, BIND, RECURSIVE = 0x20, 0x1000, 0x4000

libc = ctypes.CDLL(None, use_errno=True)


def check(status: int, subject: str) -> None:
    if status != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), subject)


def mount(source: str, target: str, flags: int, options: bytes = b"") -> None:
    paths = os.fsencode(source), os.fsencode(target)
    check(libc.mount(*paths, b"tmpfs", ctypes.c_ulong(flags), options), target)


def enter(pid: str) -> None:
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    # The process itself may be in a user namespace further in, which has no say over the mounts.
    owner = fcntl.ioctl(mounts, GET_OWNER)
    if not os.path.samestat(os.stat(owner), os.stat("/proc/self/ns/user")):
        check(libc.setns(owner, NEW_USER), "user namespace")
    if os.path.samestat(os.stat(mounts), os.stat("/proc/self/ns/mnt")):
        raise OSError("that process is in no sandbox")
    check(libc.setns(mounts, NEW_MOUNTS), "mount namespace")


def bind_read_only(source: str, target: str) -> None:
    mount(source, target, BIND | RECURSIVE)
    kept = os.statvfs(target).f_flag & NO_EXEC
    mount("", target, REMOUNT | BIND | READ_ONLY | NO_SETUID | NO_DEVICES | kept)


def cover(folder: str) -> None:
    mount("tmpfs", folder, READ_ONLY | NO_SETUID | NO_DEVICES, b"mode=0111")


def pin(folder: str, pins: str) -> None:
    """A mount point cannot be renamed. Made by another path, it is in nobody's way."""
    parent, name = os.path.split(folder)
    mount(parent, pins, BIND | RECURSIVE)
    try:
        cover(os.path.join(pins, name))
    finally:
        cover(pins)


def restrict(path: str, access: str, pins: str) -> None:
    if access == "pinned":
        pin(path, pins)
    elif access == "read":
        bind_read_only(path, path)
    elif os.path.isdir(path):
        cover(path)
    else:
        bind_read_only("/dev/null", path)


if __name__ == "__main__":
    layers = json.loads(sys.stdin.buffer.read())
    enter(sys.argv[1])
    for layer in layers:
        # What has gone meanwhile is found again under its new name.
        with suppress(FileNotFoundError):
            restrict(layer["path"], layer["access"], sys.argv[2])
