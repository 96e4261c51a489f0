"""Brings into the cell what C libraries and subprocesses write to descriptors 1 and 2."""

import _thread
import codecs
import ctypes
import marshal
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

# Of the size that the host does not take for a write to a file.
REQUEST = bytes(8)
LINE_BUFFERED = 1
NOT_TEXT = "labhost: Output that is not UTF-8 is shown as \\xNN. Write binary data to a file.\n"


class Descriptors:
    def __init__(self, reader_source: str) -> None:
        self.log = os.dup(2)
        self._reader_source = reader_source
        self._pipes = [os.pipe(), os.pipe()]
        self._signal = os.pipe()
        os.set_blocking(self._signal[0], False)
        self._is_forwarding = False
        self._rounds = 0
        self._start_reader()
        os.register_at_fork(after_in_child=self._after_fork)

        self._libc = ctypes.CDLL(None)
        self._c_stdout = ctypes.c_void_p.in_dll(
            self._libc, "__stdoutp" if sys.platform == "darwin" else "stdout"
        )
        self.flush_buffers()
        self._libc.setvbuf(self._c_stdout, None, LINE_BUFFERED, ctypes.c_size_t(0))
        for descriptor, (_, pipe) in enumerate(self._pipes, start=1):
            os.dup2(pipe, descriptor)

    def forward_to(self, *writers: Callable[[str], object]) -> None:
        # ipykernel 6 would tie the output of a `Thread` to the cell that started it.
        _thread.start_new_thread(self._forward, writers)

    def flush_buffers(self) -> None:
        self._libc.fflush(self._c_stdout)
        if sys.__stdout__ and not sys.__stdout__.closed:
            sys.__stdout__.flush()

    def catch_up(self) -> None:
        """Returns once all that was written before now has been forwarded."""
        # The round under way may have begun too early.
        enough = self._rounds + 2
        while self._has_unread(0) or self._is_forwarding:
            if self._rounds >= enough:
                return
            time.sleep(0.0002)

    def _has_unread(self, timeout: float | None) -> bool:
        # In the order that bytes travel, so that none slips between two looks.
        watched = [self._pipes[0][0], self._pipes[1][0], self._signal[0]]
        return bool(select.select(watched, [], [], timeout)[0])

    def _forward(self, *writers: Callable[[str], object]) -> NoReturn:
        warnings = [NOT_TEXT]

        def escape(error: UnicodeError) -> tuple[str | bytes, int]:
            if warnings:
                writers[1](warnings.pop())
            return codecs.backslashreplace_errors(error)

        codecs.register_error("labhost", escape)
        decoder = codecs.getincrementaldecoder("utf-8")
        routes = {
            pipe: (write, decoder("labhost"))
            for (pipe, _), write in zip(self._pipes, writers, strict=True)
        }
        while True:
            self._has_unread(None)
            self._is_forwarding = True
            for pipe, data in self._fetch():
                write, text = routes[pipe]
                # A cell may have closed the stream.
                with suppress(ValueError):
                    write(text.decode(data))
            self._rounds += 1
            self._is_forwarding = False

    def _fetch(self) -> list[tuple[int, bytes]]:
        try:
            self._channel.sendall(REQUEST)
            return list(marshal.load(self._replies))
        except (OSError, EOFError):
            # A cell has killed it.
            time.sleep(0.1)
            with suppress(OSError):
                self._start_reader()
            return []

    def _start_reader(self) -> None:
        self._channel, theirs = socket.socketpair()
        for end in (self._channel, theirs):
            end.settimeout(None)
        self._replies = self._channel.makefile("rb")
        read_ends, write_ends = zip(*self._pipes, strict=True)
        passed = [theirs.fileno(), *read_ends, *self._signal]
        reader = [sys.executable, "-ISc", self._reader_source, *map(str, passed)]
        with theirs:
            # As a background job it ignores interrupts, and is no child for a cell to wait on.
            subprocess.call(
                ["/bin/sh", "-c", '"$@" &', "sh", *reader],
                stdout=subprocess.DEVNULL,
                stderr=self.log,
                pass_fds=[*passed, *write_ends],
            )

    def _after_fork(self) -> None:
        """The reader ends when the kernel's end of the channel closes."""
        if (channel := self._channel.detach()) >= 0:
            os.close(channel)
