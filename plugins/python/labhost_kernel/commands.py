"""Tells the host of shell commands that failed, since they leave their cell `ok`."""

import asyncio
import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Awaitable
from typing import Any

from .shell import shell, tell_host
from .shell_escapes import run_escape, shell_argv

MAX_REPORTED = 10
MAX_COMMAND_CHARS = 100_000
NOT_FOUND = 127


class FailedCommands:
    def __init__(self) -> None:
        self._failed: list[dict[str, Any]] = []
        self._count = 0
        self._cell = ""
        self._scripts: dict[Any, str] = {}

    def note(self, command: object, status: int | None) -> None:
        if status:
            self._count += 1
            if self._count <= MAX_REPORTED:
                self._failed.append({"command": str(command)[:MAX_COMMAND_CHARS], "status": status})

    def system(self, command: str) -> int:
        """`!x`, and magics such as `%pip` and `%cp`."""
        status = run_escape(command)
        self.note(command, status)
        return status

    def getoutput(self, command: str) -> str:
        """`v = !x`, `!!x`, `%sx` and `%system`. IPython's own hides the status and an interrupt."""
        pipe, merged = subprocess.PIPE, subprocess.STDOUT
        done = subprocess.run(shell_argv(command), input=b"", stdout=pipe, stderr=merged)
        self.note(command, done.returncode)
        return done.stdout.decode(errors="replace")

    async def follow_script(self, argv: tuple[str, ...], launch: Awaitable[Any]) -> Any:
        """`%%bash` and the like do not raise with `--no-raise-error`, `--bg` or no such program."""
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
            tell_host("labhost_commands", report)


def report_failed_commands() -> None:
    failures = FailedCommands()
    launch, run = asyncio.create_subprocess_exec, os.system

    @functools.wraps(launch)
    def create_subprocess_exec(*argv: Any, **options: Any) -> Any:
        is_magic = sys._getframe(1).f_globals.get("__name__") == "IPython.core.magics.script"
        launching = launch(*argv, **options)
        return failures.follow_script(argv, launching) if is_magic else launching

    @functools.wraps(run)
    def system(command: Any) -> int:
        status = run(command)
        code = os.waitstatus_to_exitcode(status) if status > 0 else status
        failures.note(os.fsdecode(command), code)
        return status

    # Pickle finds a function by its module and name, as a process pool needs.
    system.__module__ = "os"
    os.system = system
    # Patch: system, getoutput. Below the shell's methods, whose `$name` looks up the call stack.
    vars(sys.modules["ipykernel.zmqshell"])["system"] = failures.system
    vars(sys.modules["IPython.core.interactiveshell"])["getoutput"] = failures.getoutput
    # Patch: create_subprocess_exec. It is how the script magics start their program.
    vars(asyncio)["create_subprocess_exec"] = create_subprocess_exec
    shell.events.register("pre_run_cell", failures.on_cell_start)
    shell.events.register("post_run_cell", failures.on_cell_end)
