"""One IRkernel process: its Jupyter channels, and the two pipes on which it asks and answers."""

import json
import os
import secrets
import signal
import struct
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.session import Session

from ..errors import HostError
from .serial import Vector, dumps, loads
from .values import from_json, to_json

Message = dict[str, Any]
# The fields of a message from R, as they came.
Fields = dict[str, Vector | None]

CHANNELS = ("shell", "iopub", "stdin", "control", "hb")
SERVING_CODE = ".labhost_serve()"
LOOK_MS = 200
START = (
    "given <- commandArgs(TRUE); own <- new.env(parent = baseenv());"
    "sys.source(given[[1]], own, keep.source = FALSE); do.call(own$start, as.list(given[-1]))"
)


class EndedError(Exception):
    """R's process is gone."""


class RProcess:
    def __init__(
        self,
        argv: tuple[str, str, int],
        source: str,
        env: dict[str, str],
        on_request: Callable[[str, Fields], Any],
        on_output: Callable[[Message], None],
    ) -> None:
        """`argv` is R's executable, the folder for the project's packages, and a seed."""
        self.was_interrupted = False
        self._on_request, self._on_output = on_request, on_output
        # How many of R's requests wait for a reply. While one does, R takes questions.
        self._waiting = 0
        self._may_raise = False
        self._running: str | None = None
        self._reply: Message | None = None
        self._is_idle = self._has_heard = False
        self._session = Session(key=secrets.token_hex(32).encode())
        # Beside the kernel's own sockets, where paths are short, and no file counts as a cell's.
        self._folder = Path(tempfile.mkdtemp(prefix="r", dir=_scratch()))
        ports = {f"{name}_port": number for number, name in enumerate(CHANNELS, 1)}
        address = {"transport": "ipc", "ip": f"{self._folder}/k", "key": self._session.key.decode()}
        (self._folder / "kernel.json").write_text(json.dumps({**address, **ports}))
        (self._folder / "kernel.R").write_text(source, "utf-8")

        (self._from_r, its_out), (its_in, to_r) = os.pipe(), os.pipe()
        self._to_r = os.fdopen(to_r, "wb")
        files = [self._folder / "kernel.R", self._folder / "kernel.json"]
        pipes = [f"/dev/fd/{its_out}", f"/dev/fd/{its_in}"]
        options = ["--no-echo", "--no-save", "--no-restore", "-e", f"local({{{START}}})", "--args"]
        # In a group of its own, so that it is interrupted only when this process is ready for it.
        self._process = subprocess.Popen(
            [argv[0], *options, *files, *pipes, *map(str, [os.getpid(), *argv[1:]])],
            env=env,
            stdin=subprocess.DEVNULL,
            pass_fds=(its_out, its_in),
            start_new_session=True,
        )
        os.close(its_out)
        os.close(its_in)
        self._shell, self._iopub = self._connect(zmq.DEALER, 1), self._connect(zmq.SUB, 2)
        self._iopub.subscribe(b"")
        self._poller = zmq.Poller()
        for each in (self._shell, self._iopub, self._from_r):
            self._poller.register(each, zmq.POLLIN)

    @property
    def pid(self) -> int:
        return self._process.pid

    def greeting(self) -> Message:
        """What R says of itself as it starts."""
        self._running = "start"
        fields = self._next_request() or {}
        self._send({})
        return {name: to_json(value, name) for name, value in fields.items()}

    def until_ready(self) -> None:
        """Whatever R publishes before this process has joined is missed."""
        while not self._has_heard:
            self._begin("kernel_info_request", {})
            self._is_idle = True
            self._finish()

    def request(self, kind: str, content: Message) -> Message:
        """Returns the reply's content, once all the output has been passed on."""
        with self._relaying_interrupts():
            self._begin(kind, content)
            return self._finish()

    def execute(self, code: str) -> Message:
        return self.request("execute_request", _execution(code, silent=False))

    def ask(self, question: str, **arguments: Any) -> Vector | None:
        with self.serving():
            self._send({"question": question, "arguments": arguments})
            self._waiting -= 1
            while (fields := self._next_request()) and _topic(fields) != "answer":
                self._serve(fields)
            self._waiting += 1
        if not fields or "is_interrupted" in fields:
            raise KeyboardInterrupt
        if "error" in fields:
            raise HostError(str(to_json(fields["error"], "error")).removeprefix("[invalid_input] "))
        return fields["value"]

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Keeps R waiting for questions, which costs far less than a request for each."""
        if self._waiting:
            yield
            return
        with self._relaying_interrupts():
            self._begin("execute_request", _execution(SERVING_CODE, silent=True))
            if not self._next_request():
                raise KeyboardInterrupt
            self._waiting += 1
            try:
                with self._raising_interrupts(False):
                    yield
            finally:
                self._waiting -= 1
                if self._process.poll() is None:
                    self._send({})
                    self._finish()

    def end(self) -> str:
        """Returns how it ended."""
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        status = self._process.wait()
        self._shell.close()
        self._iopub.close()
        os.close(self._from_r)
        with suppress(OSError):
            self._to_r.close()
        return f"by {signal.Signals(-status).name}" if status < 0 else f"with status {status}"

    def _connect(self, kind: int, port: int) -> Any:
        socket: Any = zmq.Context.instance().socket(kind)
        socket.linger, socket.reconnect_ivl, socket.rcvhwm = 0, 10, 0
        socket.connect(f"ipc://{self._folder}/k-{port}")
        return socket

    def _begin(self, kind: str, content: Message) -> None:
        sent: Any = self._session.send(self._shell, kind, content)
        self._running, self._reply, self._is_idle = sent["header"]["msg_id"], None, False

    def _finish(self) -> Message:
        while fields := self._next_request():
            self._serve(fields)
        return self._reply or {}

    def _serve(self, fields: Fields) -> None:
        reply: Message
        self._waiting += 1
        try:
            with self._raising_interrupts(_topic(fields) in ("call", "input")):
                reply = {"value": from_json(self._on_request(_topic(fields), fields), "the result")}
            data = dumps(from_json(reply, "reply"))
        except EndedError:
            raise
        except KeyboardInterrupt:
            data = dumps(from_json({"is_interrupted": True, **_failure("Interrupted.")}, "reply"))
        except HostError as error:
            data = dumps(from_json(_failure(error.message, error.code), "reply"))
        except BaseException as error:
            data = dumps(from_json(_failure(f"{type(error).__name__}: {error}"), "reply"))
        finally:
            self._waiting -= 1
        self._write(data)

    def _send(self, message: Message) -> None:
        self._write(dumps(from_json(message, "")))

    def _write(self, data: bytes) -> None:
        try:
            self._to_r.write(data)
            self._to_r.flush()
        except BrokenPipeError:
            raise EndedError from None

    def _next_request(self) -> Fields | None:
        """None once R has finished what it was sent."""
        with self._raising_interrupts(False):
            while self._reply is None or not self._is_idle:
                ready = dict(self._poller.poll(LOOK_MS))
                if self._iopub in ready:
                    self._receive(self._iopub)
                elif self._shell in ready:
                    self._receive(self._shell)
                elif ready:
                    message = loads(self._read(int(struct.unpack("d", self._read(8))[0])))
                    return (
                        dict(zip(message.attribute("names"), message.values, strict=True))
                        if message
                        else {}
                    )
                elif self._process.poll() is not None:
                    raise EndedError
        return None

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (chunk := os.read(self._from_r, size - len(data))):
                raise EndedError
            data += chunk
        return bytes(data)

    def _receive(self, socket: Any) -> None:
        message: Any = self._session.recv(socket)[1]
        self._has_heard |= socket is self._iopub
        if message["parent_header"].get("msg_id") != self._running:
            return
        if socket is self._shell:
            self._reply = message["content"]
        elif message["msg_type"] == "status":
            self._is_idle |= message["content"]["execution_state"] == "idle"
        else:
            self._on_output(message)

    @contextmanager
    def _relaying_interrupts(self) -> Iterator[None]:
        """An exception between two reads would lose a message, so only a host call gets one."""

        def relay(*_: object) -> None:
            self.was_interrupted = True
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGINT)
            if self._may_raise:
                raise KeyboardInterrupt

        self.was_interrupted = False
        is_main = threading.current_thread() is threading.main_thread()
        usual = signal.signal(signal.SIGINT, relay) if is_main else None
        try:
            yield
        finally:
            if is_main:
                signal.signal(signal.SIGINT, usual)

    @contextmanager
    def _raising_interrupts(self, may_raise: bool) -> Iterator[None]:
        before, self._may_raise = self._may_raise, may_raise
        try:
            yield
        finally:
            self._may_raise = before


def _scratch() -> str:
    import ipykernel

    return os.path.dirname(ipykernel.get_connection_file())


def _topic(fields: Fields) -> str:
    return str(to_json(fields["topic"], "topic"))


def _execution(code: str, silent: bool) -> Message:
    return {"code": code, "silent": silent, "store_history": not silent, "allow_stdin": False}


def _failure(message: str, code: str = "failed") -> Message:
    return {"error": {"message": message.replace("\0", ""), "code": code}}
