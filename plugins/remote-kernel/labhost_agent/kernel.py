"""A kernel, whose messages are kept until a host has stored the cell that they belong to."""

from __future__ import annotations

import asyncio
import itertools
import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import zmtp
from .link import LENGTHS, Refusal, encode
from .process import Process, packages_in

PORTS = {"shell": 1, "iopub": 2, "stdin": 3, "control": 4, "hb": 5}
DELIMITER = b"<IDS|MSG>"
MAX_CALL_BYTES = 1 << 28


def _parts_of(frames: list[bytes]) -> list[bytes]:
    """Its header, its parent's, its metadata and its content."""
    start = frames.index(DELIMITER) + 2 if DELIMITER in frames else len(frames)
    return (frames[start:] + [b""] * 4)[:4]


class Call:
    """One connection of the bridge."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.writer = writer
        self.waiting: bytes | None = None
        self.was_sent = False


class Kernel(Process):
    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        # What a later host needs in order to take the kernel up.
        self.memento: dict[str, Any] = {}
        self.is_busy = False
        # False from a new host's coming until it asks for what it has missed.
        self.is_live = True
        self._count = self._settled = 0
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._calls: dict[int, Call] = {}
        self._numbers = itertools.count(1)
        self._sockets: dict[str, asyncio.Future[zmtp.Socket]] = {}
        self._turns = {"shell": asyncio.Lock(), "control": asyncio.Lock()}

    async def launch(self, key: str, packages: str, **how: Any) -> None:
        self._packages, self._installed = packages, packages_in(packages)
        ports = {f"{channel}_port": port for channel, port in PORTS.items()}
        address = {"transport": "ipc", "ip": f"{self.scratch}/k", "key": key}
        Path(self.scratch, "connection.json").write_text(json.dumps({**address, **ports}))
        bridge = asyncio.start_unix_server(
            self._carry_calls, f"{self.scratch}/host", limit=MAX_CALL_BYTES
        )
        self._closing += [self._spool, await bridge]
        await self.start(**how)
        for channel, kind in (("shell", b"DEALER"), ("control", b"DEALER"), ("iopub", b"SUB")):
            connecting = zmtp.Socket.connect(f"{self.scratch}/k-{PORTS[channel]}", kind)
            self._sockets[channel] = asyncio.ensure_future(connecting)
        self._readers = [asyncio.ensure_future(self._relay(each)) for each in self._sockets]

    def is_at_work(self, has_host: bool) -> bool:
        """A cell that waits for a host which has gone is not."""
        return self.is_busy and (has_host or not any(it.waiting for it in self._calls.values()))

    async def send(self, channel: str, sizes: list[int], body: bytes) -> None:
        ends = list(itertools.accumulate(sizes))
        frames = [body[end - size : end] for size, end in zip(sizes, ends)]
        async with self._turns[channel]:
            if b'"execute_request"' in _parts_of(frames)[0]:
                self.is_busy = True
                await self._guard()
            (await self._sockets[channel]).send(frames)

    def answer(self, call: int, is_last: bool, body: bytes) -> None:
        if call in self._calls:
            self._calls[call].writer.write(body)
            if is_last:
                self._calls[call].waiting = None

    def hang_up(self, call: int) -> None:
        if call in self._calls:
            self._calls[call].writer.close()

    def remember(self, memento: dict[str, Any], seen: int) -> None:
        """The host has stored what the messages up to `seen` told it."""
        self.memento.update(memento)
        self._settled = seen
        if seen == self._count:
            self._spool.truncate(0)
            self._spool.seek(0)

    async def replay(self) -> None:
        position = 0
        while True:
            self._spool.seek(position)
            lengths = self._spool.read(LENGTHS.size)
            message = lengths and lengths + self._spool.read(sum(LENGTHS.unpack(lengths)))
            self._spool.seek(0, 2)
            if not message:
                break
            position += len(message)
            self.link.send_encoded(message)
            await self.link.room()
        self.is_live = True
        for number, call in self._calls.items():
            if call.waiting:
                self._pass_call(number, call, call.waiting)

    async def finish(self) -> str:
        """Waits for its end, and passes on all that it said."""
        reason = await self.until_exit()
        self.link.lift_limit()
        await asyncio.wait(self._readers, timeout=0.5)
        waiting: list[asyncio.Future[Any]] = [*self._readers, *self._sockets.values()]
        for each in waiting:
            each.cancel()
        await self._guard()
        self.is_busy = False
        return reason

    def describe(self) -> dict[str, Any]:
        return {"memento": self.memento, "seen": self._settled, "scratch": self.scratch}

    def leave_remains(self, file: Path, reason: str) -> None:
        """For a host that comes when this process has gone."""
        with open(f"{file}.part", "wb") as remains:
            remains.write(encode({**self.describe(), "name": self.name, "reason": reason}))
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, remains)
        Path(f"{file}.part").rename(file)

    def close(self) -> None:
        for call in self._calls.values():
            call.writer.close()
        super().close()

    def _record(self, event: dict[str, Any], body: bytes = b"") -> None:
        self._count += 1
        message = encode({"of": self.name, "number": self._count, **event}, body)
        # A full disk costs only what a later host would have been told again.
        with suppress(OSError):
            self._spool.write(message)
        if self.is_live:
            self.link.send_encoded(message)

    async def _relay(self, channel: str) -> None:
        with suppress(OSError, EOFError):
            socket = await self._sockets[channel]
            self._closing.append(socket)
            while frames := await socket.receive():
                header, parent, _, content = _parts_of(frames)
                if (
                    b'"status"' in header
                    and b'"idle"' in content
                    and b'"execute_request"' in parent
                ):
                    await self._after_cell()
                event = {"event": "frames", "channel": channel, "sizes": list(map(len, frames))}
                self._record(event, b"".join(frames))
                if channel == "iopub" and self.link.is_connected:
                    await self.link.room()

    async def _after_cell(self) -> None:
        await self._guard()
        if (installed := packages_in(self._packages)) != self._installed:
            self._installed = installed
            self._record({"event": "packages", "installed": installed})
        self.is_busy = False

    async def _guard(self) -> None:
        if not self.sandbox:
            return
        try:
            held = await asyncio.get_running_loop().run_in_executor(None, self.sandbox.guard, False)
        except (Refusal, OSError) as error:
            self.kill(f"its files could not be guarded: {getattr(error, 'message', error)}")
        else:
            for path in held:
                self._record({"event": "held", "path": path})

    async def _carry_calls(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        number = next(self._numbers)
        call = self._calls[number] = Call(writer)
        with suppress(OSError, ValueError):
            while (line := await reader.readline()).endswith(b"\n"):
                if not call.waiting:
                    call.waiting, call.was_sent = line, False
                if self.is_live:
                    self._pass_call(number, call, line)
                await self.link.room()
        del self._calls[number]
        writer.close()
        self.link.send({"of": self.name, "event": "hung_up", "call": number})

    def _pass_call(self, number: int, call: Call, line: bytes) -> None:
        is_repeat = call.was_sent and line is call.waiting
        call.was_sent |= self.link.is_connected
        self.link.send(
            {"of": self.name, "event": "call", "call": number, "is_repeat": is_repeat}, line
        )

    def note_sent(self) -> None:
        """The same host is back, and has been sent all that waited for it."""
        for call in self._calls.values():
            call.was_sent |= self.is_live
