"""A small process that empties the pipes behind a kernel's descriptors 1 and 2.

A thread of the kernel could not: C code that holds the GIL would fill a pipe and wait for ever.
"""

import marshal
import os
import select
import sys
import threading
import time
from contextlib import suppress

READ_BYTES = 1 << 20
# Past this, a writer is slowed to about the pace at which the kernel forwards.
BACKLOG_BYTES = 1 << 23
LOG_BYTES = 2000


class Reader:
    """`signal` is a pipe that is readable whenever this holds something."""

    def __init__(self, pipes: list[int], signal: list[int]) -> None:
        self._pipes = pipes
        self._signal = signal
        self._lock = threading.Lock()
        self._held: list[tuple[int, bytes]] = []
        self._size = 0

    def keep_reading(self) -> None:
        while select.select(self._pipes, [], []):
            with self._lock:
                self._read()
            if self._size > BACKLOG_BYTES:
                time.sleep(0.001)

    def take(self) -> list[tuple[int, bytes]]:
        with self._lock:
            self._read()
            held, self._held, self._size = self._held, [], 0
            with suppress(BlockingIOError):
                os.read(self._signal[0], READ_BYTES)
        return held

    def _read(self) -> None:
        for pipe in select.select(self._pipes, [], [], 0)[0]:
            # First, so that at no moment are there bytes that the kernel cannot know of.
            if not self._held:
                os.write(self._signal[1], b"!")
            data = os.read(pipe, READ_BYTES)
            self._held.append((pipe, data))
            self._size += len(data)
            # The host keeps the end of this, for the last words of a library that aborts.
            os.write(2, data[-LOG_BYTES:])


def serve(channel: int, descriptors: list[int]) -> None:
    reader = Reader(descriptors[:2], descriptors[2:4])
    threading.Thread(target=reader.keep_reading, daemon=True).start()
    with open(channel, "wb") as replies:
        while os.read(channel, 8):
            marshal.dump(reader.take(), replies)
            replies.flush()


if __name__ == "__main__":
    serve(int(sys.argv[1]), [int(each) for each in sys.argv[2:]])
