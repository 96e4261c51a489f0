"""One program that the host has started here, with its way out through the host's proxy."""

from __future__ import annotations

import array
import asyncio
import glob
import json
import os
import re
import shutil
import signal
import socket
import tempfile
from contextlib import suppress
from typing import Any

from .link import Link, Refusal
from .sandbox import Sandbox
from .streams import Streams
from .trees import Trees

LOG_CHARS = 4000


def kills_for_memory() -> int:
    """In this process's cgroup, and those that hold it."""
    count = 0
    with suppress(OSError), open("/proc/self/cgroup") as lines:
        for _, controllers, path in (line.strip().split(":", 2) for line in lines):
            top = "/sys/fs/cgroup/memory" if "memory" in controllers else "/sys/fs/cgroup"
            for name in ("memory.events", "memory.oom_control"):
                with suppress(OSError, TypeError), open(f"{top}{path}/{name}") as file:
                    count += sum(map(int, re.findall(r"^oom_kill (\d+)", file.read(), re.M)))
    return count


class Process:
    """In `argv` and `env`, the host writes {scratch} and {proxy_port} for what only this knows."""

    def __init__(self, name: str, link: Link, streams: Streams, trees: Trees) -> None:
        self.name, self.link = name, link
        # The path of a Unix socket may be only about 100 bytes long.
        parent = os.path.realpath(tempfile.gettempdir())
        self.scratch = tempfile.mkdtemp(
            prefix="labhost-", dir=parent if len(parent) < 64 else "/tmp"
        )
        os.mkdir(f"{self.scratch}/tmp")
        self.sandbox: Sandbox | None = None
        self.fault: str | None = None
        self.log = ""
        self._streams, self._trees = streams, trees
        self._closing: list[Any] = []
        self._child: asyncio.subprocess.Process | None = None
        self._handover: asyncio.Future[None] | None = None
        self._kills = kills_for_memory()

    async def start(
        self,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        path: list[str],
        inherits: str,
        certificates: str | None,
        layout: dict[str, Any] | None,
        folders: list[str],
    ) -> None:
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
        port = 0 if layout else await self._listen(socket.create_server(("127.0.0.1", 0)))

        def filled(text: str) -> str:
            return text.replace("{scratch}", self.scratch).replace("{proxy_port}", str(port))

        own = {name: value for name, value in os.environ.items() if re.search(inherits, name)}
        env = {**own, **{name: filled(value) for name, value in env.items()}}
        env["PATH"] = ":".join([*path, own.get("PATH", os.defpath)])
        if certificates:
            with open(f"{self.scratch}/certificates.pem", "w") as file:
                file.write(certificates)
        argv = list(map(filled, argv))
        if layout:
            self.sandbox = Sandbox(layout, self._trees)
            self._await_listener()
            wrapped = self.sandbox.wrap(argv, cwd, self.scratch, own)
            await self._start_confined(self.sandbox, wrapped, {**env, "TMPDIR": "/tmp"})
        else:
            await self._spawn(argv, cwd, env)

    async def until_exit(self) -> str:
        """Returns how it ended."""
        assert self._child and self._child.stdout
        reading = asyncio.ensure_future(self._read_log(self._child.stdout))
        # `wait` would also wait for whatever has inherited its output.
        while (status := self._child.returncode) is None:
            await asyncio.wait([reading], timeout=0.2)
            await asyncio.sleep(0.01)
        self.kill()
        await asyncio.wait([reading], timeout=1)
        reading.cancel()
        # bubblewrap reports a signal as a shell does.
        number = -status if status < 0 else status - 128 if self.sandbox and status > 128 else 0
        if self.fault:
            return self.fault
        if number == signal.SIGKILL and kills_for_memory() > self._kills:
            return "it was killed for using more memory than it was given"
        if number in set(signal.Signals):
            return f"it was killed by {signal.Signals(number).name}"
        return f"it exited with status {status}"

    def is_at_work(self, has_host: bool) -> bool:
        return has_host

    def kill(self, fault: str | None = None) -> None:
        self.fault = self.fault or fault
        if self._child:
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        if self._handover:
            self._handover.cancel()
        for each in self._closing:
            each.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    async def _spawn(self, argv: list[str], cwd: str, env: dict[str, str], *passed: int) -> None:
        try:
            self._child = await asyncio.create_subprocess_exec(
                *argv,
                cwd=cwd,
                env=env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
                pass_fds=passed,
            )
        except OSError as error:
            raise Refusal(f"Cannot run {argv[0]}: {error.strerror}.", "unavailable") from None

    async def _start_confined(self, sandbox: Sandbox, argv: list[str], env: dict[str, str]) -> None:
        """It is held until its secrets are hidden."""
        (info, told), (held, go) = os.pipe(), os.pipe()
        loop = asyncio.get_running_loop()
        with open(info, "rb") as facts, open(go, "wb") as gate:
            try:
                program = shutil.which(argv[0]) or argv[0]
                options = ["--info-fd", str(told), "--block-fd", str(held)]
                await self._spawn([program, *options, *argv[1:]], "/", env, told, held)
            finally:
                os.close(told)
                os.close(held)
            try:
                found = await loop.run_in_executor(None, facts.read)
                sandbox.init = json.loads(found or "{}").get("child-pid")
                if await self._is_built(sandbox.init):
                    await loop.run_in_executor(None, sandbox.guard, True)
                    gate.write(b".")
            except BaseException:
                # Closing the gate would let it go on.
                self.kill()
                raise

    async def _is_built(self, init: int | None) -> bool:
        while self._child and self._child.returncode is None:
            with suppress(OSError):
                if os.readlink(f"/proc/{init}/root/proc/1/ns/pid") == os.readlink(
                    f"/proc/{init}/ns/pid"
                ) and not os.access(f"/proc/{init}/root", os.W_OK):
                    return True
            await asyncio.sleep(0.005)
        return False

    def _await_listener(self) -> None:
        """Only the sandbox's own Python can make it. See `handover.py`."""
        entrance = socket.socket(socket.AF_UNIX)
        entrance.bind(f"{self.scratch}/network")
        entrance.listen(1)
        entrance.setblocking(False)

        async def take() -> None:
            loop = asyncio.get_running_loop()
            try:
                channel, _ = await loop.sock_accept(entrance)
            finally:
                # If it were closed while watched, the next socket with its number would go unheard.
                loop.remove_reader(entrance)
                entrance.close()
            self._closing.append(channel)
            channel.settimeout(30)
            _, rights, *_ = await loop.run_in_executor(None, channel.recvmsg, 1, socket.CMSG_LEN(4))
            await self._listen(socket.socket(fileno=array.array("i", rights[0][2])[0]))

        self._handover = self.link.start(take())

    async def _listen(self, listener: socket.socket) -> int:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            stream = self._streams.add(reader, writer)
            self.link.send({"of": self.name, "event": "connection", "stream": stream})

        self._closing.append(await asyncio.start_server(accept, sock=listener))
        return int(listener.getsockname()[1])

    async def _read_log(self, output: asyncio.StreamReader) -> None:
        while data := await output.read(65_536):
            self.on_output(data.decode(errors="replace"))

    def on_output(self, text: str) -> None:
        self.log = (self.log + text)[-LOG_CHARS:]


class Run(Process):
    """One that runs to its end, such as an installer."""

    def on_output(self, text: str) -> None:
        super().on_output(text)
        self.link.send({"of": self.name, "event": "output", "text": text[-LOG_CHARS:]})


def packages_in(folder: str) -> list[str]:
    """Their folders of metadata. One that is from no index ends in a slash."""
    found = sorted(glob.glob(f"{glob.escape(folder)}/lib/*/site-packages/*.dist-info"))
    return [os.path.basename(it) + "/" * os.path.exists(f"{it}/direct_url.json") for it in found]
