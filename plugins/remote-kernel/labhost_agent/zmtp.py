"""As much of ZeroMQ's wire protocol, version 3.0, as a client of one kernel needs."""

from __future__ import annotations

import asyncio

MORE, LONG, COMMAND = 1, 2, 4
GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")
MAX_FRAME_BYTES = 1 << 30


class Socket:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def connect(cls, path: str, kind: bytes) -> Socket:
        """Waits until the kernel listens."""
        while True:
            try:
                reader, writer = await asyncio.open_unix_connection(path, limit=1 << 20)
                break
            except OSError:
                await asyncio.sleep(0.02)
        writer.write(GREETING)
        await reader.readexactly(len(GREETING))
        made = cls(reader, writer)
        ready = b"\x05READY\x0bSocket-Type" + len(kind).to_bytes(4, "big") + kind
        writer.write(_frame(ready, COMMAND))
        await made._next_frame()
        if kind == b"SUB":
            made.send([b"\x01"])
        return made

    def send(self, frames: list[bytes]) -> None:
        self._writer.write(
            b"".join([*(_frame(each, MORE) for each in frames[:-1]), _frame(frames[-1], 0)])
        )

    async def receive(self) -> list[bytes]:
        frames = []
        while True:
            flags, data = await self._next_frame()
            if not flags & COMMAND:
                frames.append(data)
                if not flags & MORE:
                    return frames

    def close(self) -> None:
        self._writer.close()

    async def _next_frame(self) -> tuple[int, bytes]:
        flags, size = await self._reader.readexactly(2)
        if flags & LONG:
            size = int.from_bytes(bytes([size]) + await self._reader.readexactly(7), "big")
        if size > MAX_FRAME_BYTES:
            raise EOFError
        return flags, await self._reader.readexactly(size)


def _frame(data: bytes, flags: int) -> bytes:
    return bytes([flags | LONG]) + len(data).to_bytes(8, "big") + data
