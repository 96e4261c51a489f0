"""Runs R cells, and serves what R asks for meanwhile."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import takewhile
from typing import Any

from .. import prompts, script
from ..errors import HostError
from ..flow.statements import Statement
from ..flow.step import Step
from ..shell import kernel, shell
from ..tracebacks import show_only
from . import Setup
from .facade import Facade
from .finding import Started, start_r
from .process import EndedError, Fields, Message, RProcess
from .serial import Kind, Vector
from .steps import Steps
from .values import from_json, refusal, to_json
from .variables import RVariables

TEMPORARY = re.compile(r"/Rtmp\w{6}/")
OWN_FRAME = re.compile(r"\d+\. ((call_host|member_at|exchange)\(|\(function \(cnd\))")


class RError(Exception):
    def __init__(self, message: str, traceback: Iterable[str] = ()) -> None:
        super().__init__(message)
        users = takewhile(lambda frame: not OWN_FRAME.match(frame), traceback)
        show_only(self, list(users) or [message])


class Session:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._steps = Steps(setup.recorder)
        self._facade = Facade(setup.methods)
        self._r: Started | None = None
        self._prefix = ""
        self._exit_status: int | None = None
        self._stream: Any = None
        self.variables = RVariables(
            self._steps, lambda: self._r.process if self._r else None, self._process
        )
        setup.recorder.tracker.is_ignored = self._is_own_file

    def run(self, code: str, inputs: list[str], outputs: list[str]) -> None:
        try:
            with self._noticing_end():
                process = self._process()
                self._pass(inputs, "-i", self._give)
                if code.strip():
                    self._execute(process, code)
                self._pass(outputs, "-o", self._take)
        except (KeyboardInterrupt, HostError) as error:
            show_only(error, [f"{type(error).__name__}: {error}"])
            raise

    def query(self, kind: str, content: Message, offset: int) -> Message:
        """About a cell whose first `offset` characters are its magic's line."""
        cursor = max(0, content.get("cursor_pos", 0) - offset)
        asked = {**content, "code": content["code"][offset:], "cursor_pos": cursor}
        try:
            with self._noticing_end():
                reply = self._process(may_build=False).request(f"{kind}_request", asked)
        except (HostError, RError) as error:
            return {"status": "error", "ename": "RError", "evalue": str(error), "traceback": []}
        return {**reply, **{key: reply[key] + offset for key in reply if key.startswith("cursor_")}}

    def installed(self, names: list[str]) -> Message:
        """For a replay: the version of R here, and of those of these packages that it has."""
        try:
            found = to_json(
                self._process(may_build=False).ask("installed", names=names), "packages"
            )
        except HostError:
            return {}
        return {"version": self._r and self._r.version, "packages": found}

    def _process(self, may_build: bool = True) -> RProcess:
        def launch(argv: tuple[str, str, int], env: dict[str, str]) -> RProcess:
            return RProcess(argv, self._setup.source, env, self._serve, self._show)

        if not self._r:
            self._r = start_r(self._setup, launch, may_build)
            self._prefix = os.environ.get("CONDA_PREFIX", "")
            self._setup.recorder.tracker.adopted.add(self._r.process.pid)
            self._steps.start()
        self._follow_installs(self._r)
        return self._r.process

    def _follow_installs(self, r: Started) -> None:
        """`%conda install` makes a new prefix, with an R of its own."""
        if (prefix := os.environ.get("CONDA_PREFIX", "")) == self._prefix:
            return
        self._prefix = prefix
        if not os.path.isdir(library := f"{prefix}/lib/R/library"):
            return
        if os.path.isdir(f"{os.path.dirname(r.executable)}/../conda-meta"):
            r.folders.append(os.path.realpath(prefix))
            r.process.ask("add_library", path=library)
        else:
            print(
                f"{r.executable} cannot load conda's packages, until a restart.",
                file=sys.stderr,
            )

    @contextmanager
    def _noticing_end(self) -> Iterator[None]:
        try:
            yield
        except EndedError:
            self._steps.close(RError)
            how, self._r = self._r.process.end() if self._r else "", None
            lost = (
                "Its variables are lost. After a restart, host.kernel.restore() brings them back."
            )
            raise RError(f"R ended {how}. {lost}") from None

    def _execute(self, process: RProcess, code: str) -> None:
        self._exit_status = None
        reply = process.execute(code)
        self._steps.close(KeyboardInterrupt)
        self._steps.end_cell()
        for payload in reply.get("payload", []):
            shell.payload_manager.write_payload(payload, single=False)
        if self._exit_status is not None and script.arguments():
            raise SystemExit(self._exit_status)
        if self._exit_status:
            raise RError(f"quit() ended the cell, with the status {self._exit_status}.")
        if reply["status"] == "error":
            raise RError(reply["evalue"].strip(), reply["traceback"])
        if reply["status"] != "ok" and self._exit_status is None:
            raise KeyboardInterrupt

    def _pass(self, names: list[str], option: str, move: Callable[[str], None]) -> None:
        """Each is a statement of its own, so that none depends on another that went along."""
        recorder = self._setup.recorder
        for name in names:
            statement = Statement.of_magic(f"%R {option} {name}")
            with recorder.recording(statement) if recorder.is_ready else nullcontext():
                move(name)

    def _give(self, name: str) -> None:
        if name not in shell.user_ns:
            raise HostError(f'Python has no variable "{name}".', "not_found")
        try:
            value = from_json(shell.user_ns[name], name)
            self._process().ask("take", name=name, value=value)
        except ValueError as error:
            raise refusal(name, str(error)) from None
        if step := self._step_of_passing():
            self.variables.note_bound(name, step)

    def _take(self, name: str) -> None:
        if not name.isidentifier():
            raise refusal(name, "cannot be a name in Python. Assign it to another in R")
        self._steps.read([name] if self._step_of_passing() else [])
        vector = self._process().ask("give", name=name)
        from .tables import to_python

        shell.user_ns[name] = to_python(vector, name)

    def _step_of_passing(self) -> Step | None:
        """None while variables are being brought back, whose steps are the earlier ones."""
        recorder = self._setup.recorder
        return None if recorder.namespace.is_holding else recorder.running_step

    def _serve(self, topic: str, fields: Fields) -> Any:
        if topic == "call":
            path = to_json(fields["path"], "path", {"type": "array"})
            return self._facade.call(path, fields["arguments"] or Vector(Kind.LIST, []))
        given = {name: to_json(value, name) for name, value in fields.items() if name != "topic"}
        handlers: dict[str, Callable[..., Any]] = {
            "describe": self._facade.describe,
            "begin": self._begin_statement,
            "has_used_files": self._steps.has_used_files,
            "turn": self._steps.turn,
            "end": self._end_statement,
            "finish": self._finish_cell,
            "input": self._input,
            "quit": self._quit,
            "script": script.arguments,
        }
        return handlers[topic](**given)

    def _begin_statement(self, code: str, reads: list[str] | None, is_import: bool) -> None:
        if self._process().was_interrupted:
            raise KeyboardInterrupt
        self._steps.begin(code, reads, is_import)

    def _end_statement(self, facts: Message, has_failed: bool) -> None:
        process = self._process()
        was_interrupted, process.was_interrupted = process.was_interrupted, False
        self._steps.end(
            facts, KeyboardInterrupt if was_interrupted else RError if has_failed else None
        )

    def _finish_cell(self, packages: list[Message] | None) -> None:
        self.variables.take_digests(self._steps.changed)
        self._steps.changed.clear()
        if packages is not None and self._r:
            with suppress(HostError):
                self._setup.own_bridge.call(
                    "kernel.note_r", {"version": self._r.version, "packages": packages}
                )

    def _input(self, prompt: str, password: bool) -> str:
        if not kernel._allow_stdin:
            raise HostError("Nobody is there to type. Only a notebook takes input.", "unavailable")
        return prompts.ask(self._setup.bridge, prompt, password)

    def _quit(self, status: int) -> None:
        self._exit_status = status

    def _show(self, message: Message) -> None:
        kind, content = message["msg_type"], message["content"]
        if kind == "stream":
            stream = sys.stderr if content["name"] == "stderr" else sys.stdout
            if self._stream not in (None, stream):
                self._stream.flush()
            self._stream = stream
            stream.write(content["text"])
        elif kind == "display_data":
            shell.display_pub.publish(content["data"], content.get("metadata") or {})
        elif kind == "clear_output":
            shell.display_pub.clear_output(content.get("wait", False))

    def _is_own_file(self, path: str, is_new: bool) -> bool:
        """R's packages, and the files through which it draws a plot or catches printed text."""
        if self._r and path.startswith(tuple(f"{each}/" for each in self._r.folders)):
            return True
        return is_new and bool(TEMPORARY.search(path)) and not os.path.lexists(path)
