"""What the host is told of a statement that ran, or of one turn of a loop."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Step:
    number: int
    # None for a turn of a loop, and for what happens beside the statements.
    code: str | None = None
    # Only where it is not Python.
    language: str | None = None
    # The step that began its statement.
    part_of: int | None = None
    # The earlier steps whose work it used, and those of them that it used through a library.
    needs: set[int] = field(default_factory=set)
    settings: set[int] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    deletes: set[str] = field(default_factory=set)
    # The host's methods that it called, and the ids of the answers from outside that they gave.
    calls: set[str] = field(default_factory=set)
    receipts: set[int] = field(default_factory=set)
    # The ids of those calls that are on the tape.
    taped: set[str] = field(default_factory=set)
    # The checksum of each program that it ran.
    programs: dict[str, str] = field(default_factory=dict)
    # The seed and the time that its statement was given, if it asked for either.
    draw: dict[str, Any] | None = None
    # What it did outside the kernel, how it ended, and what may have been missed.
    marks: set[str] = field(default_factory=set)
    # For a variable that was brought back: as it was before this step of the host's.
    restored_from: int | None = None
    # Of the variables that it was the last in its cell to bind or change.
    digests: dict[str, str] = field(default_factory=dict)
    # Whether a later step could need it. Others are not reported.
    matters: bool = False

    def report(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if value and name != "matters"}
        return {name: sorted(it) if isinstance(it, set) else it for name, it in facts.items()}
