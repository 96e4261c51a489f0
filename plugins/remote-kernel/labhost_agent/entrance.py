"""The way to a keeper: a socket with no file, at which each side checks that the other is ours."""

from __future__ import annotations

import asyncio
import os
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from typing import Any

PATIENCE_SECONDS = 20
BUFFER_BYTES = 1 << 20


def address_of(name: str) -> str:
    return f"\0labhost-{name}"


def is_ours(connection: Any) -> bool:
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("3i", peer)[1] == os.getuid())


def join(name: str) -> None:
    keeper = socket.socket(socket.AF_UNIX)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while keeper.connect_ex(address_of(name)) != 0:
        if time.monotonic() > deadline:
            sys.exit("labhost's process there does not answer.")
        time.sleep(0.05)
    if not is_ours(keeper):
        sys.exit("Another user holds the socket of labhost's process there.")
    _splice(keeper)


async def own_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Stdio may be pipes or sockets, and asyncio wants one socket."""
    ours, theirs = socket.socketpair()
    threading.Thread(target=_splice, args=(theirs,), daemon=True).start()
    return await asyncio.open_unix_connection(sock=ours, limit=BUFFER_BYTES)


def _splice(connection: socket.socket) -> None:
    def inwards() -> None:
        with suppress(OSError):
            while data := os.read(0, BUFFER_BYTES):
                connection.sendall(data)
            connection.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=inwards, daemon=True).start()
    with suppress(OSError):
        while data := connection.recv(BUFFER_BYTES):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
