"""Sees every file exactly, through the supervisor that started this kernel."""

import marshal
import os
import select
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .tracker import Tracker
from .uses import Uses, Write, WriteKind

WRITE_KINDS = {
    "replace": WriteKind.OPENED_EMPTY,
    "amend": WriteKind.OPENED_TO_AMEND,
    "appear": WriteKind.APPEARED,
}
MAX_MESSAGE_BYTES = 1 << 17
Event = tuple[int, str, str, str | None]


class SupervisedTracker(Tracker):
    def __init__(self, workspace: str, descriptor: int, settings: dict[str, Any]) -> None:
        super().__init__(workspace)
        self._channel = socket.socket(fileno=descriptor)
        self._channel.set_inheritable(False)
        self._channel.settimeout(None)
        self._asked = 0
        self._load = os.open("/proc/loadavg", os.O_RDONLY)
        self._main = threading.get_native_id()
        self._older = self.newest_task()
        self._background: dict[int, Uses] = {}
        self._has_rung = self._is_forked = False
        self._ask("start", {**settings, "workspace": workspace})

    def can_see(self) -> bool:
        """Some systems let no process read another's memory."""
        with suppress(OSError):
            os.close(os.open("/", os.O_RDONLY))
        return "unseen" not in self.take().marks

    def stop(self) -> None:
        self._ask("stop")
        self._channel.close()

    def has_news(self) -> bool:
        if self._is_forked:
            return False
        return self._has_rung or bool(select.select([self._channel], (), (), 0)[0])

    def collect(self) -> None:
        events: list[Event] = []
        has_more = self.has_news()
        while has_more:
            some, has_more = self._ask("events")
            events += some
        self._has_rung = False
        for event, following in zip(events, [*events[1:], None], strict=False):
            origin, kind, path, stamp = event
            # HDF5 opens a file as it is, just before it opens it again to empty it.
            if kind != "amend" or following != (origin, "replace", path, stamp):
                self._apply(self.uses_of(origin), kind, path, stamp)

    def take(self) -> Uses:
        uses = super().take()
        self._older = self.newest_task()
        return uses

    def take_background(self) -> dict[int, Uses]:
        background, self._background = self._background, {}
        return background

    def being_written(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if not self._is_forked and self._ask("being_written", path)]

    def newest_task(self) -> int:
        return int(os.pread(self._load, 128, 0).split()[-1])

    def after_fork(self) -> None:
        super().after_fork()
        self._is_forked = True

    def note_input(self, path: str, stamp: str) -> None:
        super().note_input(path, stamp)
        if not self._is_forked:
            self._ask("read", {path: stamp})

    def uses_of(self, origin: int) -> Uses:
        if origin == self._main or origin > self._older or origin in self.adopted:
            return self.uses
        return self._background.setdefault(origin, Uses(self.uses.began_ns))

    def _apply(self, uses: Uses, kind: str, path: str, stamp: str | None) -> None:
        if kind == "remove":
            uses.removed.add(path)
            return
        if kind == "run":
            uses.programs.add(path)
            return
        if not path:
            uses.marks.add(kind)
            return
        # What a statement reads of its own writing is no input.
        has_content = kind == "amend" and stamp and stamp.split(":")[1] != "0"
        if (kind == "read" or has_content) and stamp and path not in uses.writes:
            uses.read(path, stamp, is_certain=True)
            self.inputs[path] = stamp
        if kind != "read":
            uses.write(path, Write(is_certain=True, stamp_before=stamp, kind=WRITE_KINDS[kind]))

    def _ask(self, topic: str, subject: Any = None) -> Any:
        with self.lock:
            self._asked += 1
            self._channel.sendall(marshal.dumps((self._asked, topic, subject)))
            # The reply to a question that was interrupted may come first.
            while True:
                number, reply = marshal.loads(self._channel.recv(MAX_MESSAGE_BYTES))
                if number == self._asked:
                    return reply
                self._has_rung = True
