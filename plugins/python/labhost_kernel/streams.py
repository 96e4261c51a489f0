"""Makes `sys.stdout` and `sys.stderr` one stream each with the descriptors behind them."""

import asyncio
import io
import itertools
import logging
import os
import sys
import threading
from functools import partial
from time import monotonic
from types import MethodType
from typing import Any

from .descriptors import Descriptors
from .shell import kernel, shell

# A look at the descriptors before every write would slow a loop that prints, and so would
# ipykernel's own work for each. What the main thread writes between two looks goes in one piece.
LOOK_SECONDS = 0.0002


def join_streams(reader_source: str) -> None:
    descriptors = Descriptors(reader_source)
    descriptors.forward_to(_join(sys.stdout, 1, descriptors), _join(sys.stderr, 2, descriptors))
    shell.events.register("post_execute", partial(_replace_closed, sys.stdout, sys.stderr))
    shell.events.register("post_execute", descriptors.flush_buffers)
    # ipykernel's own log is no cell's output.
    for handler in kernel.log.handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(_line_writer(descriptors.log))


def _replace_closed(stdout: Any, stderr: Any) -> None:
    """ipykernel never replies if a cell has left a closed file in a stream's place."""
    for name, own in (("stdout", stdout), ("stderr", stderr)):
        if getattr(getattr(sys, name), "closed", False):
            setattr(sys, name, own)


def _join(stream: Any, descriptor: int, descriptors: Descriptors) -> Any:
    """Returns the function that writes to the stream without waiting for the descriptors."""
    # IPython 9 wraps `write` for the cell that runs this, and puts the old one back at its end.
    write, flush = MethodType(type(stream).write, stream), stream.flush
    send = stream._flush
    writes = itertools.count(1)
    written, flushed, next_look = 0, -1, 0.0
    held: list[str] = []
    lock, main, get_ident = threading.RLock(), threading.get_ident(), threading.get_ident

    def pass_on() -> None:
        with lock:
            if pieces := held[:]:
                del held[: len(pieces)]
                write("".join(pieces))

    def forward(text: str) -> Any:
        nonlocal written
        pass_on()
        count = write(text)
        written = next(writes)
        return count

    def write_in_order(text: str) -> Any:
        nonlocal next_look
        if monotonic() > next_look:
            descriptors.catch_up()
            next_look = monotonic() + LOOK_SECONDS
        elif type(text) is str and get_ident() == main:
            held.append(text)
            # Unless it has just been sent, an earlier write has a sending on its way.
            if not next_look:
                forward("")
            return len(text)
        return forward(text)

    def send_with_held() -> None:
        nonlocal next_look
        next_look = 0.0
        pass_on()
        send()

    def flush_if_written() -> None:
        """ipykernel flushes several times in each cell, and each time waits for another thread."""
        nonlocal flushed, next_look
        descriptors.catch_up()
        if (seen := written) != flushed or held:
            pass_on()
            flush()
            flushed, next_look = seen, 0.0

    class Buffer(io.FileIO):
        def write(self, data: Any) -> int:
            nonlocal next_look
            next_look = 0.0
            return super().write(data)

        def flush(self) -> None:
            stream.flush()

    def write_directly() -> None:
        """ipykernel's way out of a forked process can arrive after the cell has ended, or never."""
        direct = _line_writer(descriptor)
        held.clear()
        stream.write, stream.flush = direct.write, direct.flush

    # Patch: OutStream.
    asyncio.get_running_loop().call_soon(setattr, stream, "write", write_in_order)
    stream.flush, stream._flush = flush_if_written, send_with_held
    # Patch: _is_master_process. It costs each write a system call, and no fork gets that far.
    stream._is_master_process = True.__bool__
    stream.buffer = Buffer(descriptor, "w", closefd=False)
    stream.fileno = lambda: descriptor
    # It is always UTF-8, and sent within moments.
    stream.reconfigure = lambda **_settings: None
    os.register_at_fork(after_in_child=write_directly)
    return forward


def _line_writer(descriptor: int) -> io.TextIOWrapper:
    return open(descriptor, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
