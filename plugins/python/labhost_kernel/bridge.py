"""Carries host calls over a Unix socket, one JSON message per line."""

import itertools
import json
import os
import socket
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .errors import HostError
from .values import to_arguments

# Is given a call's method and input, and the function that makes it. Returns the host's reply.
Around = Callable[[str, dict[str, Any], Callable[[], dict[str, Any]]], dict[str, Any]]

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


class Connection:
    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        # A cell may have set a default timeout, and a call may rightly wait for hours.
        self.socket.settimeout(None)
        self.socket.connect(path)
        self.lines = self.socket.makefile("rb")

    def exchange(self, line: bytes) -> dict[str, Any]:
        self.socket.sendall(line)
        reply = self.lines.readline()
        if not reply.endswith(b"\n"):
            raise ConnectionError("it closed the connection")
        message: dict[str, Any] = _decode(reply.decode())[0]
        return message

    def close(self) -> None:
        self.lines.close()
        self.socket.close()


class Bridge:
    """Each call has a connection to itself, so threads never wait for one another."""

    def __init__(
        self,
        path: str,
        token: str,
        max_request_bytes: int,
        max_depth: int,
        answer: Callable[[dict[str, Any]], dict[str, Any]],
        around: Around,
    ) -> None:
        self._path = path
        self._token = token
        self._max_request_bytes = max_request_bytes
        self._max_depth = max_depth
        self._answer = answer
        self._around = around
        self._ids = itertools.count()
        self._idle: list[Connection] = []
        os.register_at_fork(after_in_child=self._idle.clear)

    def call(self, method: str, arguments: Mapping[str, Any]) -> Any:
        given = to_arguments(method, arguments, self._max_depth) if arguments else {}
        rest = f'"id":{next(self._ids)},"method":{_encode(method)},"input":{_encode(given)}'
        line = f'{{"type":"host_call","token":"{self._token}",{rest}}}\n'.encode()
        if len(line) > self._max_request_bytes:
            message = f"{method}: the arguments are over {self._max_request_bytes} bytes."
            raise HostError(f"{message} Write them to a file, and pass its path.", "too_large")
        try:
            response = self._around(method, given, partial(self._exchange, line))
        except OSError as error:
            raise HostError(f"{method}: cannot reach the host: {error}.", "unavailable") from None
        if "error" in response:
            raise HostError(response["error"]["message"], response["error"]["code"])
        return response["result"]

    def _exchange(self, line: bytes) -> dict[str, Any]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(self._path)
        try:
            message = connection.exchange(line)
            # The shell channel is busy with this very cell, so the host asks its questions here.
            while message["type"] == "host_question":
                reply = {"type": "kernel_answer", "answer": self._answer(message["question"])}
                message = connection.exchange((json.dumps(reply) + "\n").encode())
        except BaseException:
            # Closing is also how an interrupt cancels the call.
            connection.close()
            raise
        self._idle.append(connection)
        return message
