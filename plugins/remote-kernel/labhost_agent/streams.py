"""Connections that a process has made to the proxy. The host sets the pace both ways."""

from __future__ import annotations

import asyncio
import itertools
import socket
import struct
from contextlib import suppress
from typing import Any, Callable

CHUNK_BYTES = 1 << 20
MAX_STREAMS = 1024


class Streams:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._open: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter, asyncio.Lock]] = {}
        self.handlers: dict[str, Callable[..., Any]] = {
            "stream_read": self._read,
            "stream_write": self._write,
            "stream_end": lambda stream: self._open[stream][1].write_eof(),
            "stream_close": self.close,
        }

    def add(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
        stream = next(self._numbers)
        self._open[stream] = reader, writer, asyncio.Lock()
        if len(self._open) > MAX_STREAMS:
            self.close(stream, is_reset=True)
        return stream

    def close(self, stream: int, is_reset: bool) -> None:
        """A reset tells a download that was cut short from one that has ended."""
        if stream not in self._open:
            return
        writer = self._open.pop(stream)[1]
        if is_reset:
            with suppress(OSError):
                at_once = struct.pack("2i", 1, 0)
                writer.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, at_once
                )
            writer.transport.abort()
        writer.close()

    def reset_all(self) -> None:
        for stream in list(self._open):
            self.close(stream, is_reset=True)

    async def _read(self, stream: int) -> bytes:
        return await self._open[stream][0].read(CHUNK_BYTES)

    async def _write(self, stream: int, body: bytes) -> None:
        _, writer, lock = self._open[stream]
        writer.write(body)
        async with lock:
            await writer.drain()
