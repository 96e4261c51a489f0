"""Runs `!command` with a terminal to write to, as Jupyter does, but with no keyboard to wait on."""

import codecs
import fcntl
import os
import selectors
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import suppress

WINDOW = struct.pack("4H", 24, 80, 0, 0)
SIGNALLED = 128
# More than a terminal can hold.
MAX_READS_AFTER_END = 100
KEY_WAIT_SECONDS = 2
NO_KEYBOARD = b"\r\nThe command waited for a key, and was ended: there is no keyboard.\r\n"


def shell_argv(command: str) -> list[str]:
    return [os.environ.get("SHELL") or "sh", "-c", command]


def run_escape(command: str) -> int:
    """Returns its status, which is negative if a signal ended it."""
    screen, terminal = os.openpty()
    with open(screen, "rb"):
        with open(terminal, "wb"):
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, WINDOW)
            argv, null = shell_argv(command), subprocess.DEVNULL
            process = subprocess.Popen(
                argv, stdin=null, stdout=terminal, stderr=terminal, start_new_session=True
            )
        try:
            for text in codecs.iterdecode(_output(screen, process), "utf-8", "replace"):
                print(text, end="", flush=True)
            status = process.wait()
        except BaseException:
            _end(process)
            raise
    return SIGNALLED - status if status > SIGNALLED else status


def _output(screen: int, process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Ends with the shell, even if it left a job behind that holds the terminal."""
    reads_after_end, heard_at = 0, time.monotonic()
    # Linux reports the end of a terminal as an error.
    with selectors.DefaultSelector() as waiting, suppress(OSError):
        waiting.register(screen, selectors.EVENT_READ)
        while reads_after_end < MAX_READS_AFTER_END:
            reads_after_end += process.poll() is not None
            if waiting.select(0.05):
                if not (data := os.read(screen, 1 << 16)):
                    return
                yield data
                heard_at = time.monotonic()
            elif reads_after_end:
                return
            elif time.monotonic() - heard_at > KEY_WAIT_SECONDS and _takes_single_keys(screen):
                _end(process)
                yield NO_KEYBOARD


def _takes_single_keys(screen: int) -> bool:
    """A pager or an editor does, and reads from its screen if it has no other way."""
    return not termios.tcgetattr(screen)[3] & termios.ICANON


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Gives it a moment to tidy up first, as after Ctrl-C."""
    with suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGINT)
        process.wait(1)
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
