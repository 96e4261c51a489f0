"""Refuses at once a write that the host would soon undo. The sandbox does not rely on this."""

import errno
import os
import re
from collections.abc import Callable
from typing import Any

WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Each event that gives a file a name, and the argument that holds the name.
NAMING_EVENTS = {"open": 0, "os.mkdir": 0, "os.rename": 1, "os.link": 1, "os.symlink": 1}


def refuser(refusals: list[dict[str, str]]) -> Callable[[str, tuple[Any, ...]], None]:
    """Each refusal has a `pattern` for absolute paths, in which a folder's ends in a slash."""
    compiled = [(re.compile(each["pattern"], re.DOTALL), each["reason"]) for each in refusals]

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        given = arguments[NAMING_EVENTS[event]]
        if isinstance(given, int) or (event == "open" and not arguments[2] & WRITES):
            return
        path = os.path.abspath(os.fsdecode(given)) + ("/" if event == "os.mkdir" else "")
        for pattern, reason in compiled:
            if pattern.fullmatch(path):
                raise PermissionError(errno.EACCES, reason, os.fsdecode(given))

    return refuse
