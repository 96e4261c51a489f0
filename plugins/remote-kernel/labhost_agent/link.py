"""Messages to and from the host, each once and in order, over connections that come and go.

A message is two lengths, a JSON head and a body. See `link.ts` for the other end.
"""

from __future__ import annotations

import asyncio
import errno
import inspect
import json
import struct
import time
from collections import deque
from contextlib import suppress
from typing import Any, Callable

LENGTHS = struct.Struct("!II")
# While more waits for the host, nothing further is taken from a kernel.
MAX_UNACKNOWLEDGED_BYTES = 16 << 20
ACKNOWLEDGE_BYTES = 1 << 20


class Refusal(Exception):
    def __init__(self, message: str, code: str = "failed") -> None:
        self.message, self.code = message, code


def encode(head: dict[str, Any], body: bytes = b"") -> bytes:
    text = json.dumps(head).encode()
    return b"".join([LENGTHS.pack(len(text), len(body)), text, body])


async def read_message(reader: asyncio.StreamReader) -> tuple[dict[str, Any], bytes]:
    head_size, body_size = LENGTHS.unpack(await reader.readexactly(LENGTHS.size))
    return json.loads(await reader.readexactly(head_size)), await reader.readexactly(body_size)


class Link:
    """A handler gets a request's arguments, and its `body` if it has one. Bytes go back as one."""

    def __init__(self, handlers: dict[str, Callable[..., Any]]) -> None:
        self.handlers = handlers
        self.on_host: Callable[[bool], None] = lambda is_new: None
        self.heard_at = self.asked_at = time.monotonic()
        self._host: str | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._outbox: deque[bytes] = deque()
        self._acknowledged = self._received = self._waiting_bytes = self._owed_bytes = 0
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._tasks: set[asyncio.Future[None]] = set()

    @property
    def is_connected(self) -> bool:
        return self._writer is not None

    def send(self, head: dict[str, Any], body: bytes = b"") -> None:
        self.send_encoded(encode(head, body))

    def send_encoded(self, message: bytes) -> None:
        self._outbox.append(message)
        self._waiting_bytes += len(message)
        if self._waiting_bytes > MAX_UNACKNOWLEDGED_BYTES:
            self._has_room.clear()
        if self._writer:
            self._writer.write(message)

    async def room(self) -> None:
        await self._has_room.wait()

    def lift_limit(self) -> None:
        self._has_room.set()

    def start(self, work: Any) -> asyncio.Future[None]:
        """asyncio holds a task only weakly."""
        task: asyncio.Future[None] = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError):
            self._greet((await read_message(reader))[0], writer)
            while True:
                head, body = await read_message(reader)
                if self._writer is not writer:
                    break
                self._receive(head, body, writer)
        writer.close()
        if self._writer is writer:
            self._writer = None

    def _greet(self, hello: dict[str, Any], writer: asyncio.StreamWriter) -> None:
        if self._writer:
            self._writer.close()
        if is_new := hello["host"] != self._host:
            self._drop_until(self._acknowledged + len(self._outbox))
            self._host, self._acknowledged, self._received = hello["host"], 0, 0
        self._drop_until(hello["ack"])
        self.on_host(is_new)
        self._writer, self.heard_at = writer, time.monotonic()
        writer.writelines([encode({"ack": self._received}), *self._outbox])

    def _receive(self, head: dict[str, Any], body: bytes, writer: asyncio.StreamWriter) -> None:
        self.heard_at = time.monotonic()
        if "ack" in head:
            self._drop_until(head["ack"])
        else:
            self.asked_at = self.heard_at
            self._received += 1
            self._owed_bytes += len(body) + 1000
            self.start(self._answer(head, body))
        if "ack" in head or self._owed_bytes > ACKNOWLEDGE_BYTES:
            self._owed_bytes = 0
            writer.write(encode({"ack": self._received}))

    def _drop_until(self, count: int) -> None:
        while self._acknowledged < count and self._outbox:
            self._waiting_bytes -= len(self._outbox.popleft())
            self._acknowledged += 1
        if self._waiting_bytes <= MAX_UNACKNOWLEDGED_BYTES:
            self._has_room.set()

    async def _answer(self, head: dict[str, Any], body: bytes) -> None:
        host, reply, result = self._host, {"id": head.get("id")}, None
        try:
            result = self.handlers[head["op"]](**head["input"], **({"body": body} if body else {}))
            if inspect.isawaitable(result):
                result = await result
            reply["value"] = None if isinstance(result, bytes) else result
        except Refusal as refusal:
            reply["error"] = {"code": refusal.code, "message": refusal.message}
        except Exception as error:
            name = errno.errorcode.get(getattr(error, "errno", None) or 0)
            reply["error"] = {"code": "failed", "message": str(error), "errno": name}
        if reply["id"] is not None and host == self._host:
            self.send(reply, result if isinstance(result, bytes) else b"")
