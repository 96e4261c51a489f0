"""Tells the host of shell commands that failed, since they leave their cell `ok`."""

import asyncio
import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Awaitable
from typing import Any

from .escapes import run_escape

MAX_REPORTED = 10
MAX_COMMAND_CHARS = 100_000
NOT_FOUND = 127


class Failures:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._failed: list[dict[str, Any]] = []
        self._count = 0
        self._cell = ""
        self._scripts: dict[Any, str] = {}

    def note(self, command: object, status: int | None) -> None:
        if status:
            self._count += 1
            if self._count <= MAX_REPORTED:
                self._failed.append({"command": str(command)[:MAX_COMMAND_CHARS], "status": status})

    async def follow_script(self, argv: tuple[str, ...], launch: Awaitable[Any]) -> Any:
        command = self._cell if self._cell.startswith("%%") else shlex.join(argv)
        try:
            process = await launch
        except FileNotFoundError:
            self.note(command, NOT_FOUND)
            raise
        self._scripts[process] = command
        return process

    def on_cell_start(self, info: Any) -> None:
        self._cell = info.raw_cell.strip()

    def on_cell_end(self, _result: object) -> None:
        # One that runs in the background is left for a later cell.
        for process in [each for each in self._scripts if each.returncode is not None]:
            self.note(self._scripts.pop(process), process.returncode)
        if self._failed:
            report = {"failed": self._failed, "count": self._count}
            self._failed, self._count = [], 0
            kernel = self._shell.kernel
            kernel.session.send(
                kernel.iopub_socket, "labhost_commands", report, self._shell.parent_header
            )


def report_failed_commands(shell: Any) -> None:
    """Each wrapper goes below the shell's own method, whose `$name` looks up the call stack."""
    failures = Failures(shell)
    _watch_escapes(sys.modules["ipykernel.zmqshell"], failures)
    _watch_captures(sys.modules["IPython.core.interactiveshell"], failures)
    _watch_scripts(failures)
    _watch_os_system(failures)
    shell.events.register("pre_run_cell", failures.on_cell_start)
    shell.events.register("post_run_cell", failures.on_cell_end)


def _watch_escapes(module: Any, failures: Failures) -> None:
    """`!x`, and magics such as `%pip` and `%cp`."""

    def system(command: str) -> Any:
        status = run_escape(command)
        failures.note(command, status)
        return status

    module.system = system


def _watch_captures(module: Any, failures: Failures) -> None:
    """`v = !x`, `!!x`, `%sx` and `%system`, for which IPython discards the status."""
    handle = sys.modules[module.getoutput.__module__].process_handler

    def getoutput(command: str) -> str:
        def collect(process: "subprocess.Popen[bytes]") -> bytes:
            output = process.communicate()[0]
            failures.note(command, process.returncode)
            return output

        output: bytes = handle(command, collect, subprocess.STDOUT) or b""
        return output.decode(errors="replace")

    module.getoutput = getoutput


def _watch_scripts(failures: Failures) -> None:
    """`%%bash` and the like do not raise with `--no-raise-error`, `--bg` or a missing program."""
    launch = asyncio.create_subprocess_exec

    @functools.wraps(launch)
    def create_subprocess_exec(*argv: Any, **options: Any) -> Any:
        is_magic = sys._getframe(1).f_globals.get("__name__") == "IPython.core.magics.script"
        launching = launch(*argv, **options)
        return failures.follow_script(argv, launching) if is_magic else launching

    vars(asyncio)["create_subprocess_exec"] = create_subprocess_exec


def _watch_os_system(failures: Failures) -> None:
    run = os.system

    @functools.wraps(run)
    def system(command: Any) -> int:
        status = run(command)
        failures.note(
            os.fsdecode(command), os.waitstatus_to_exitcode(status) if status > 0 else status
        )
        return status

    # Pickle finds a function by its module and name, as a process pool needs.
    system.__module__ = "os"
    os.system = system
