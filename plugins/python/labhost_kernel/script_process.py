"""Puts back, for a script, what ipykernel changes about a Python process."""

import asyncio
import builtins
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .shell import kernel

NO_STDIN = (
    "labhost run passes on stdin only if it is piped or redirected, begins within a few seconds, "
    "and the script itself names sys.stdin, input() or fileinput. "
    "Otherwise put the data in a file, and pass its path."
)
FORCED_COLOUR = ("CLICOLOR", "CLICOLOR_FORCE", "FORCE_COLOR")
ABSENT = object()

_script_loop: list[asyncio.AbstractEventLoop] = []


class NoStdin(io.RawIOBase):
    """An empty stdin would let the script answer as if there had been no data."""

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, _buffer: Any) -> int:
        raise EOFError(NO_STDIN)


def provide_stdin(text: str | None) -> None:
    if text is None:
        sys.stdin = io.TextIOWrapper(io.BufferedReader(NoStdin()), encoding="utf-8")
        return
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        os.dup2(file.fileno(), 0)
    sys.stdin = sys.__stdin__


@contextmanager
def replaced(owner: object, **values: object) -> Iterator[None]:
    """Sets attributes for a while, or with `ABSENT` takes them away."""

    def assign(changes: dict[str, object]) -> None:
        for name, value in changes.items():
            if value is ABSENT:
                vars(owner).pop(name, None)
            else:
                vars(owner)[name] = value

    before = {name: vars(owner).get(name, ABSENT) for name in values}
    assign(values)
    try:
        yield
    finally:
        assign(before)


def as_under_python(is_whole: bool) -> AbstractContextManager[None]:
    # Patch: _sys_raw_input. It is where ipykernel keeps Python's own `input` during a cell.
    changes = {"input": kernel._sys_raw_input}
    if is_whole:
        # By this name, pandas and others decide to print for a notebook.
        changes["get_ipython"] = ABSENT
        for name in FORCED_COLOUR:
            os.environ.pop(name, None)
    return replaced(builtins, **changes)


@contextmanager
def own_event_loop() -> Iterator[None]:
    """A cell runs inside the kernel's loop, where `asyncio.run` refuses to start another."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    if not _script_loop or _script_loop[0].is_closed():
        _script_loop[:] = [asyncio.new_event_loop()]
    if task:
        asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    asyncio.set_event_loop(_script_loop[0])
    process = os.getpid()
    try:
        yield
    finally:
        if os.getpid() == process:
            asyncio.set_event_loop(loop)
            asyncio._set_running_loop(loop)
            if task:
                asyncio._enter_task(loop, task)
