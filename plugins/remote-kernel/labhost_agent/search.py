"""Lists folders and searches files where they lie."""

from __future__ import annotations

import os
import pickle
import re
import signal
import stat
import time
from contextlib import suppress
from typing import Any, Callable

DEEPEST = 200


def walk(
    top: int,
    facts_of: Callable[[int, str], dict[str, Any]],
    depth: int,
    max_entries: int,
    seconds: float,
) -> dict[str, Any]:
    """Closes `top`. A folder comes before what it holds."""
    entries: list[dict[str, Any]] = []
    missed: list[str] = []
    deadline = time.monotonic() + seconds

    def visit(folder: int, prefix: str, level: int) -> None:
        try:
            for name in os.listdir(folder):
                if len(entries) >= max_entries or time.monotonic() > deadline:
                    raise TimeoutError
                try:
                    entries.append({"path": prefix + name, **facts_of(folder, name)})
                    if level < min(depth, DEEPEST) and stat.S_ISDIR(entries[-1]["mode"]):
                        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
                        visit(os.open(name, flags, dir_fd=folder), f"{prefix}{name}/", level + 1)
                except PermissionError:
                    missed.append(prefix + name)
                except FileNotFoundError:
                    pass
        finally:
            os.close(folder)

    try:
        visit(top, "", 1)
    except TimeoutError:
        return {"entries": entries, "unreadable": missed, "is_whole": False}
    return {"entries": entries, "unreadable": missed, "is_whole": True}


def grep(
    opener: Callable[[str], int],
    paths: list[str],
    pattern: re.Pattern[str],
    max_hits: int,
    seconds: float,
) -> dict[str, Any]:
    """In a process of its own, since one pattern can keep Python's engine busy for ever."""
    ours, theirs = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGALRM, _stop)
            signal.setitimer(signal.ITIMER_REAL, seconds)
            with open(theirs, "wb") as answer:
                pickle.dump(_grep(opener, paths, pattern, max_hits), answer)
        finally:
            os._exit(0)
    os.close(theirs)
    try:
        with open(ours, "rb") as answer:
            return dict(pickle.load(answer))
    finally:
        with suppress(ChildProcessError):
            os.waitpid(child, 0)


class OutOfTime(Exception):
    pass


def _stop(*_: object) -> None:
    raise OutOfTime


def _grep(
    opener: Callable[[str], int], paths: list[str], pattern: re.Pattern[str], max_hits: int
) -> dict[str, Any]:
    found: dict[str, Any] = {"hits": [], "total": 0, "binary": [], "unreadable": []}
    try:
        for path in paths:
            try:
                with open(opener(path), encoding="utf-8-sig", errors="replace") as file:
                    if b"\0" in os.pread(file.fileno(), 65_536, 0):
                        found["binary"].append(path)
                        continue
                    for number, line in enumerate(file, 1):
                        if pattern.search(text := line.rstrip("\n")):
                            found["total"] += 1
                            if len(found["hits"]) < max_hits:
                                found["hits"].append([path, number, text[:2000]])
            except OSError:
                found["unreadable"].append(path)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except OutOfTime:
        return {**found, "is_whole": False}
    return {**found, "is_whole": True}
