"""Holds a session's processes on this machine, until it is released or has been idle too long."""

from __future__ import annotations

import asyncio
import json
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from . import entrance, sandbox
from .files import Files
from .kernel import Kernel
from .link import Link
from .process import Process, Run, packages_in
from .streams import Streams
from .trees import Trees


class Keeper:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._trees, self._streams = Trees(), Streams()
        self._files = Files(self._trees)
        self._processes: dict[str, Process] = {}
        # The session's own, which alone outlasts its host.
        self._main: Kernel | None = None
        self._ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        of_kernels = ("send", "answer", "hang_up", "remember", "replay", "kill")
        own = (self.describe, self.launch, self.run_program, self.set_rules)
        self._link = Link(
            {
                **self._files.handlers,
                **self._streams.handlers,
                **{name: self._for_process(name) for name in of_kernels},
                **{each.__name__: each for each in own},
                "packages": packages_in,
            }
        )
        self._link.on_host = self._greet

    @classmethod
    async def run(cls, folder: Path) -> None:
        keeper, loop = cls(folder), asyncio.get_running_loop()
        idle_seconds = json.loads((folder / "settings.json").read_text())["idle_seconds"]
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, keeper._release, "it was told to stop")
        address = entrance.address_of(folder.name)
        await asyncio.start_unix_server(keeper._admit, address, limit=entrance.BUFFER_BYTES)
        keeper._link.start(keeper._release_when_idle(idle_seconds))
        keeper._end(await keeper._ended)

    def describe(self) -> dict[str, Any]:
        main = self._main and {"name": self._main.name, **self._main.describe()}
        return {"python": sys.executable, "no_sandbox": sandbox.why_none(), "kernel": main}

    async def launch(self, name: str, is_main: bool, **how: Any) -> dict[str, Any]:
        kernel = self._processes[name] = Kernel(name, self._link, self._streams, self._trees)
        try:
            await kernel.launch(**how)
        except BaseException:
            self._processes.pop(name).close()
            raise
        if is_main:
            if self._main:
                self._main.kill()
            self._main = kernel
        self._link.start(self._follow(kernel))
        return kernel.describe()

    async def run_program(self, name: str, **how: Any) -> dict[str, Any]:
        run = self._processes[name] = Run(name, self._link, self._streams, self._trees)
        try:
            await run.start(**how)
            reason = await run.until_exit()
            is_ok = reason == "it exited with status 0"
            # One that was killed, as for its memory, has said nothing of why.
            return {"ok": is_ok, "log": run.log if is_ok else f"{run.log}({reason})"}
        finally:
            self._processes.pop(name).close()

    def set_rules(self, name: str, rules: dict[str, Any]) -> None:
        if box := self._processes[name].sandbox:
            box.rules = rules

    def _release(self, reason: str) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)

    def _for_process(self, method: str) -> Callable[..., Any]:
        return lambda name, **given: getattr(self._processes[name], method)(**given)

    async def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not entrance.is_ours(writer.get_extra_info("socket")):
            return writer.close()
        return await self._link.serve(reader, writer)

    def _greet(self, is_new: bool) -> None:
        if is_new:
            self._forget_host()
        elif self._main:
            self._main.note_sent()

    def _forget_host(self) -> None:
        self._files.close_all()
        self._streams.reset_all()
        for process in self._processes.values():
            if process is not self._main:
                process.kill()
        if self._main:
            self._main.is_live = False

    async def _follow(self, kernel: Kernel) -> None:
        reason = await kernel.finish()
        if self._ended.done():
            return
        if kernel is self._main:
            self._main = None
            with suppress(OSError):
                kernel.leave_remains(self._folder / "remains", reason)
        self._processes.pop(kernel.name).close()
        self._link.send({"of": kernel.name, "event": "exited", "reason": reason, "log": kernel.log})

    async def _release_when_idle(self, seconds: float) -> None:
        worked_at = time.monotonic()
        while time.monotonic() - max(worked_at, self._link.asked_at) < seconds:
            await asyncio.sleep(min(seconds / 10, 5))
            is_heard = time.monotonic() - self._link.heard_at < min(seconds, 60)
            if any(each.is_at_work(is_heard) for each in self._processes.values()):
                worked_at = time.monotonic()
        self._release(f"it was released after {seconds:g} s with nothing to do")

    def _end(self, reason: str) -> None:
        for process in self._processes.values():
            process.kill()
        with suppress(OSError):
            (self._folder / "ended").write_text(reason)
            if self._main:
                self._main.leave_remains(self._folder / "remains", reason)
        self._files.close_all()
        for process in self._processes.values():
            process.close()
