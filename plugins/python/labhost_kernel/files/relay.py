"""Tells the kernel of its worker processes' host calls, which do not pass through it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any


class Relay:
    """A file in the kernel's private folder, with a line for each call."""

    def __init__(self, scratch: str) -> None:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
        self._descriptor = os.open(os.path.join(scratch, "worker-calls"), flags, 0o600)
        self._offset = 0

    def around(
        self, method: str, _input: dict[str, Any], exchange: Callable[[], dict[str, Any]]
    ) -> dict[str, Any]:
        reply = exchange()
        os.write(self._descriptor, json.dumps([method, reply.get("observed", [])]).encode() + b"\n")
        return reply

    def calls(self) -> Iterator[tuple[str, list[dict[str, Any]]]]:
        """Those since the last look."""
        while lines := self._unread().rpartition(b"\n")[0]:
            self._offset += len(lines) + 1
            for line in lines.split(b"\n"):
                with suppress(ValueError):
                    yield tuple(json.loads(line))

    def _unread(self) -> bytes:
        size = os.fstat(self._descriptor).st_size - self._offset
        return os.pread(self._descriptor, size, self._offset) if size > 0 else b""
