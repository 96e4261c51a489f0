"""Starts a kernel as its child, and is told by Linux of each file that it or its children open.

A seccomp filter holds each such call until this process has looked at it, and then lets it go on.
It only observes: the sandbox decides what is allowed. It is the parent because some systems let a
process read only its descendants' memory, which is where the paths are.
"""

import ctypes
import fcntl
import marshal
import os
import select
import signal
import socket
import stat
import struct
import sys
from collections import deque
from itertools import islice
from typing import Any, NoReturn

# For each machine: its audit architecture, the number of seccomp(2), and the calls to hold.
MACHINES = {
    "x86_64": (0xC000003E, 317, {
        2: "open", 85: "creat", 257: "openat", 437: "openat2", 76: "truncate", 59: "execve",
        82: "rename", 264: "renameat", 316: "renameat", 86: "link", 265: "linkat",
        87: "unlink", 263: "unlinkat", 42: "connect",
    }),
    "aarch64": (0xC00000B7, 277, {
        56: "openat", 437: "openat2", 45: "truncate", 221: "execve", 38: "renameat",
        276: "renameat", 37: "linkat", 35: "unlinkat", 203: "connect",
    }),
}  # fmt: skip

# From seccomp(2), seccomp_unotify(2) and prctl(2).
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, NOTIFY, CONTINUE = 0x7FFF0000, 0x7FC00000, 1
SET_FILTER, NEW_LISTENER, UNINTERRUPTED, KEEP_SPECULATION = 1, 8, 32, 4
RECEIVE, SEND, SET_FLAGS, WAKE_ON_SAME_CORE = 0xC0502100, 0xC0182101, 0x40082104, 1
SET_DEATH_SIGNAL, GET_NO_NEW_PRIVILEGES, PIDFD_OPEN = 1, 39, 434
NOTIFICATION, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
CURRENT_FOLDER, PAGE, MAX_PATH = -100, 4096, 4096

# Many of conda's Pythons have no name for it.
O_PATH = 0o10000000
WRITES = os.O_WRONLY | os.O_RDWR
MAX_EVENTS = 100_000
MAX_MESSAGE_BYTES = 1 << 17
MAX_REMEMBERED = 200_000

Event = tuple[int, str, str, str | None]

libc = ctypes.CDLL(None)


def install_filter(architecture: int, seccomp: int, calls: dict[int, str]) -> int:
    """Returns the listener, or -1 if the system refuses."""
    count = len(calls)
    program = [(LOAD, 0, 0, 4), (JUMP_IF_EQUAL, 0, count + 1, architecture), (LOAD, 0, 0, 0)]
    program += [(JUMP_IF_EQUAL, count - index, 0, call) for index, call in enumerate(calls)]
    program += [(RETURN, 0, 0, ALLOW), (RETURN, 0, 0, NOTIFY)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    flags = NEW_LISTENER | KEEP_SPECULATION
    listener: int = libc.syscall(seccomp, SET_FILTER, flags | UNINTERRUPTED, header)
    return listener if listener >= 0 else libc.syscall(seccomp, SET_FILTER, flags, header)


class Memory:
    def __init__(self) -> None:
        self._buffer = ctypes.create_string_buffer(PAGE)
        self._here = (ctypes.c_size_t * 2)(ctypes.addressof(self._buffer), PAGE)
        self._there = (ctypes.c_size_t * 2)()

    def read(self, thread: int, address: int, size: int) -> bytes:
        self._there[:] = [address, size]
        if libc.process_vm_readv(thread, self._here, 1, self._there, 1, 0) != size:
            raise OSError
        return ctypes.string_at(self._buffer, size)

    def text(self, thread: int, address: int) -> str:
        """A page at a time, since the one after the text may not exist."""
        data = b""
        while b"\0" not in data and len(data) < MAX_PATH:
            start = address + len(data)
            data += self.read(thread, start, min(256, PAGE - start % PAGE))
        return os.fsdecode(data.partition(b"\0")[0])


class Observer:
    """Turns calls into events, `(origin, kind, path, stamp)`, which the kernel takes."""

    def __init__(self, kernel: int, channel: socket.socket, settings: dict[str, Any]) -> None:
        self._events: deque[Event] = deque()
        self._kernel = kernel
        self._channel = channel
        self._settings = settings
        self._memory = Memory()
        self._origins: dict[int, int] = {}
        self._thread = kernel
        # The files that were read and are not kept yet, and those that need no keeping.
        self.inputs: dict[str, str] = {}
        self._own: set[str] = set()
        helpers: dict[str, Any] = {}
        exec(settings["paths_source"], helpers)
        self._tracked, self._stamp_of = helpers["tracked"], helpers["stamp_of"]

    def take(self) -> tuple[list[Event], bool]:
        """As many as fit in a message, and whether there are more."""
        some, room = [], MAX_MESSAGE_BYTES // 2
        while self._events and room > 0:
            some.append(self._events.popleft())
            room -= 4 * len(some[-1][2]) + 100
        return some, bool(self._events)

    def observe(self, thread: int, call: str, arguments: list[int]) -> None:
        self._thread = thread
        first, second, third, fourth = arguments[:4]
        try:
            if call == "openat":
                self._open(first, second, third)
            elif call == "open":
                self._open(CURRENT_FOLDER, first, second)
            elif call == "openat2":
                self._open(first, second, *struct.unpack("Q", self._memory.read(thread, third, 8)))
            elif call in ("creat", "truncate"):
                self._open(CURRENT_FOLDER, first, os.O_WRONLY | (call == "creat" and os.O_TRUNC))
            elif call == "execve":
                self._add("program")
                if os.path.isfile(path := self._path(CURRENT_FOLDER, first)):
                    self._add("run", path)
                self._open(CURRENT_FOLDER, first, os.O_RDONLY)
            elif call == "connect":
                self._connect(self._memory.read(thread, second, min(third & 0xFF, 24)))
            elif call.startswith("unlink"):
                self._remove(*((first, second) if call == "unlinkat" else (CURRENT_FOLDER, first)))
            elif call.endswith("at"):
                self._move((first, second), (third, fourth), call == "renameat")
            else:
                self._move((CURRENT_FOLDER, first), (CURRENT_FOLDER, second), call == "rename")
        except FileNotFoundError:
            pass  # The call names a descriptor that is not open, and will fail.
        except OSError:
            self._add("unseen")

    def _open(self, folder: int, address: int, flags: int) -> None:
        if flags & (os.O_DIRECTORY | O_PATH):
            return
        path = self._tracked(self._path(folder, address), self._settings["workspace"])
        if not path:
            return
        stamp = self._stamp_of(path)
        if not flags & WRITES and (stamp or not flags & os.O_CREAT):
            self._read(path, stamp)
        elif not stamp or not flags & os.O_EXCL:
            amends = stamp and not flags & os.O_TRUNC
            self._write("amend" if amends else "replace", path, stamp)

    def _move(self, source: tuple[int, int], target: tuple[int, int], removes: bool) -> None:
        before, after = self._entry(*source), self._entry(*target)
        inside = [os.path.join(top, name) for top, _, names in os.walk(before) for name in names]
        for file in inside[:MAX_EVENTS] or [before]:
            if (stamp := self._stamp_of(file)) and self._is_tracked(file):
                self._read(file, stamp)
                if removes:
                    self._keep(file, stamp)
                    self._add("remove", file)
            if stamp and self._is_tracked(moved := after + file.removeprefix(before)):
                self._write("appear", moved, self._stamp_of(moved))

    def _remove(self, folder: int, address: int) -> None:
        if self._is_tracked(path := self._entry(folder, address)):
            self._keep(path, stamp := self._stamp_of(path))
            if stamp:
                self._add("remove", path)

    def _connect(self, address: bytes) -> None:
        family, port = (
            int.from_bytes(address[:2], sys.byteorder),
            int.from_bytes(address[2:4], "big"),
        )
        is_local = address[4:5] == b"\x7f" if family == socket.AF_INET else not any(address[8:18])
        is_internet = family in (socket.AF_INET, socket.AF_INET6)
        if is_internet and (port in self._settings["proxy_ports"] or not is_local):
            self._add("connection")

    def _read(self, path: str, stamp: str | None) -> None:
        if stamp:
            self._add("read", path, stamp)
            if len(self.inputs) < MAX_REMEMBERED:
                self.inputs[path] = stamp

    def _write(self, kind: str, path: str, stamp: str | None) -> None:
        if kind == "amend" and stamp:
            self.inputs[path] = stamp
        self._keep(path, stamp)
        if len(self._own) > MAX_REMEMBERED:
            self._own.clear()
        self._own.add(path)
        self._add(kind, path, stamp)

    def _keep(self, path: str, stamp: str | None) -> None:
        """Has the host copy an input, while the call that would destroy it waits."""
        is_input = stamp is not None and self.inputs.pop(path, None) == stamp
        if not is_input or path in self._own or not self._settings["keep_request"]:
            return
        import json

        request = {**self._settings["keep_request"], "input": {"path": path}}
        with socket.socket(socket.AF_UNIX) as host:
            host.connect(self._settings["socket"])
            host.sendall(json.dumps(request).encode() + b"\n")
            host.recv(1)

    def _add(self, kind: str, path: str = "", stamp: str | None = None) -> None:
        if not self._events:
            # Before the call goes on, so that the kernel need not ask whether there are any.
            self._channel.send(marshal.dumps((0, None)))
        if len(self._events) < MAX_EVENTS:
            self._events.append((self._origin_of(self._thread), kind, path, stamp))
        else:
            self._events[-1] = (self._kernel, "overflow", "", None)

    def _origin_of(self, thread: int) -> int:
        """The kernel's thread, or the kernel's own child, that this thread goes back to."""
        if thread != self._kernel and thread not in self._origins:
            with open(f"/proc/{thread}/status", errors="replace") as status:
                fields = dict(line.split(":", 1) for line in status)
            process, parent = int(fields["Tgid"]), int(fields["PPid"])
            if len(self._origins) > MAX_REMEMBERED:
                self._origins.clear()
            if process == self._kernel:
                self._origins[thread] = thread
            elif parent in (self._kernel, 0, 1):
                self._origins[thread] = process
            else:
                self._origins[thread] = self._origin_of(parent)
        return self._origins.get(thread, thread)

    def _path(self, folder: int, address: int) -> str:
        path = self._memory.text(self._thread, address) if address else ""
        if path.startswith("/"):
            return path
        number = ctypes.c_int(folder).value
        link = "cwd" if number == CURRENT_FOLDER else f"fd/{number}"
        return f"{os.readlink(f'/proc/{self._thread}/{link}')}/{path}"

    def _entry(self, folder: int, address: int) -> str:
        """For a call that acts on a link, and not on its target."""
        parent, name = os.path.split(self._path(folder, address).rstrip("/"))
        return os.path.join(os.path.realpath(parent), name)

    def _is_tracked(self, path: str) -> bool:
        return bool(self._tracked(path, self._settings["workspace"]) == path)


class Writers:
    """Finds whether a process of the sandbox has a file open for writing."""

    def __init__(self) -> None:
        # By path, the link in /proc by which it was last found.
        self._links: dict[str, str] = {}

    def hold(self, path: str) -> bool:
        known = self._links.pop(path, None)
        if known and _writes(known, path):
            self._links[path] = known
        elif not _has_no_writer(path):
            from glob import iglob

            found = (link for link in iglob("/proc/[0-9]*/fd/*") if _writes(link, path))
            self._links.update((path, link) for link in islice(found, 1))
        return path in self._links


def _has_no_writer(path: str) -> bool:
    """Linux grants a lease for reading only then. Some file systems grant none at all."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        return True
    except OSError:
        return False
    finally:
        os.close(descriptor)


def _writes(link: str, path: str) -> bool:
    try:
        return os.readlink(link) == path and bool(os.lstat(link).st_mode & stat.S_IWUSR)
    except OSError:
        return False


def serve(kernel: int, listener: int, channel: socket.socket, calls: dict[int, str]) -> None:
    """Until the kernel has ended."""
    libc.ioctl(listener, SET_FLAGS, WAKE_ON_SAME_CORE)
    ended = libc.syscall(PIDFD_OPEN, kernel, 0)
    waiting = select.poll()
    for descriptor in (listener, channel.fileno(), ended):
        waiting.register(descriptor, select.POLLIN)
    observer: Observer | None = None
    writers = Writers()

    def answer(topic: str, subject: Any) -> Any:
        nonlocal observer
        if topic in ("start", "stop") or not observer:
            observer = Observer(kernel, channel, subject) if topic == "start" else None
        elif topic == "read":
            observer.inputs.update(subject)
        elif topic == "being_written":
            return writers.hold(subject)
        else:
            return observer.take()
        return None

    while True:
        for descriptor, _ in waiting.poll():
            if descriptor == ended:
                return
            try:
                if descriptor != listener:
                    number, *question = marshal.loads(channel.recv(MAX_MESSAGE_BYTES))
                    channel.send(marshal.dumps((number, answer(*question))))
                    continue
                notification = fcntl.ioctl(listener, RECEIVE, bytes(NOTIFICATION.size))
                key, thread, _, call, _, _, *arguments = NOTIFICATION.unpack(notification)
                try:
                    if observer:
                        observer.observe(thread, calls[call], arguments)
                finally:
                    fcntl.ioctl(listener, SEND, RESPONSE.pack(key, 0, 0, CONTINUE))
            except EOFError:
                waiting.unregister(descriptor)
            except (OSError, ValueError):
                pass  # The caller was interrupted, or has died.


def end_as(kernel: int) -> NoReturn:
    code = os.waitstatus_to_exitcode(os.waitpid(kernel, 0)[1])
    if code < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def main(argv: list[str]) -> NoReturn:
    machine = MACHINES.get(os.uname().machine) if sys.platform == "linux" else None
    # Outside a sandbox, a filter would first have to take away the right to use sudo and the like.
    if not machine or libc.prctl(GET_NO_NEW_PRIVILEGES, 0, 0, 0, 0) != 1 or is_too_old():
        os.execv(argv[0], argv)

    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if (kernel := os.fork()) == 0:
        libc.prctl(SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        listener = install_filter(*machine)
        socket.send_fds(theirs, [b"."], [listener] if listener >= 0 else [])
        if listener >= 0:
            theirs.set_inheritable(True)
            os.environ["SUPERVISOR_CHANNEL"] = str(theirs.fileno())
        os.execv(argv[0], argv)

    theirs.close()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGIO):
        signal.signal(number, signal.SIG_IGN)
    for listener in socket.recv_fds(ours, 1, 1)[1]:
        serve(kernel, listener, ours, machine[2])
    end_as(kernel)


def is_too_old() -> bool:
    """Linux before 5.5 cannot let a held call go on."""
    major, minor = os.uname().release.replace("-", ".").split(".")[:2]
    return (int(major), int(minor)) < (5, 5)


if __name__ == "__main__":
    main(sys.argv[1:])
