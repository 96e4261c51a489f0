"""The files that a statement has read and written."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from .paths import stamp_of

MAX_USES = 10_000


class WriteKind(Enum):
    """How a write began."""

    APPEARED = auto()
    MODIFIED = auto()
    OPENED_TO_AMEND = auto()
    OPENED_EMPTY = auto()


@dataclass
class Write:
    is_certain: bool
    # Python's hook runs before an open, which may then fail.
    stamp_before: str | None = None
    kind: WriteKind = WriteKind.APPEARED
    is_by_host: bool = False


class Uses:
    """A use is certain if the kernel made it itself, and not if it was only seen to happen."""

    def __init__(self, began_ns: int) -> None:
        self.began_ns = began_ns
        self.reads: dict[tuple[str, str | None], bool] = {}
        self.writes: dict[str, Write] = {}
        self.read_last: set[str] = set()
        # The same step's earlier uses have been reported.
        self.follows_report = False
        self.removed: set[str] = set()
        self.calls: set[str] = set()
        self.receipts: set[int] = set()
        self.taped: set[str] = set()
        self.programs: set[str] = set()
        # What else was done, such as "program" or "connection", or was missed, such as "overflow".
        self.marks: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.reads or self.writes or self.removed or self.calls or self.marks)

    def read(self, path: str, stamp: str | None, is_certain: bool) -> None:
        if self._has_room(len(self.reads)):
            self.reads[path, stamp] = is_certain or self.reads.get((path, stamp), False)
            self.read_last.add(path)

    def forget_what_was_read(self, path: str) -> None:
        """The file changed while it was open, so no stamp describes the bytes that were read."""
        self.reads = {read: certain for read, certain in self.reads.items() if read[0] != path}
        self.reads[path, None] = True

    def forget(self, is_unwanted: Callable[[str], bool]) -> None:
        self.reads = {read: it for read, it in self.reads.items() if not is_unwanted(read[0])}
        self.writes = {path: it for path, it in self.writes.items() if not is_unwanted(path)}
        self.removed = {path for path in self.removed if not is_unwanted(path)}

    def write(self, path: str, write: Write) -> None:
        if path in self.writes or self._has_room(len(self.writes)):
            first = self.writes.setdefault(path, write)
            first.is_certain |= write.is_certain
            is_filled = first.kind == WriteKind.APPEARED and write.kind == WriteKind.MODIFIED
            if is_filled or write.kind == WriteKind.OPENED_EMPTY:
                first.kind = write.kind
            self.read_last.discard(path)

    def in_order(self) -> Iterator[dict[str, Any]]:
        """A file may be written at any time while it is open, so each write comes at the latest."""
        writes = {path: _finished(path, each, self.began_ns) for path, each in self.writes.items()}
        # When a library read a file is not known, so any write may depend on it.
        reads = sorted(self.reads.items(), key=lambda read: read[1] or read[0][0] in writes)
        for (path, stamp), is_certain in reads:
            write = writes.get(path)
            if write and write["stamp"] == stamp and path in self.read_last:
                writes[path] = None
                yield write
            yield {"access": "read", "path": path, "stamp": stamp, "is_certain": is_certain}
        yield from filter(None, writes.values())

    def _has_room(self, count: int) -> bool:
        if count >= MAX_USES:
            self.marks.add("overflow")
        return count < MAX_USES


def _finished(path: str, write: Write, began_ns: int) -> dict[str, Any] | None:
    stamp = stamp_of(path)
    if stamp is None or (stamp == write.stamp_before and int(stamp.split(":")[3]) < began_ns):
        return None
    use = {"access": "write", "path": path, "stamp": stamp, "is_certain": write.is_certain}
    return {**use, "keeps_content": _keeps_content(write, stamp, began_ns)}


def _keeps_content(write: Write, stamp: str, began_ns: int) -> bool:
    """Whether the file was only moved or added to, so that its content is older than the write."""
    inode, _, modified_ns, _ = stamp.split(":")
    is_same_file = (write.stamp_before or "").startswith(f"{inode}:")
    if write.kind == WriteKind.OPENED_TO_AMEND and is_same_file:
        return True
    is_rewritten = write.kind in (WriteKind.MODIFIED, WriteKind.OPENED_EMPTY)
    return not is_rewritten and int(modified_ns) < began_ns
