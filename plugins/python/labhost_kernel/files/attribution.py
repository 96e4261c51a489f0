"""The watcher does not say who used a file. These tell a cell's doing from an editor's."""

import os
import re
import resource
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePath
from typing import Any

WAKE_UP_BYTES = 8
MAX_PATH_CHARS = 4096
MAX_LISTED_VALUES = 1000


def footprint() -> tuple[int, int] | None:
    """Changes when this process writes, or a child of it ends. None where Linux does not count."""
    try:
        descriptor = os.open("/proc/self/io", os.O_RDONLY)
    except OSError:
        return None
    try:
        counters = os.read(descriptor, 512).split()
    finally:
        os.close(descriptor)
    written, writes = int(counters[3]), int(counters[7])
    # The kernel's threads wake one another all the time, by writes of one size.
    return written - WAKE_UP_BYTES * writes, resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def may_have_written(before: tuple[int, int] | None) -> bool:
    if before is None or before != footprint():
        return True
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class KnownPaths:
    """The paths that a kernel could know: from its code, its variables or a folder it listed."""

    def __init__(self, root: str, namespace: dict[str, Any], listed: Collection[str]) -> None:
        self._root = root
        self._namespace = namespace
        self._listed = listed
        self._cells: list[str] = namespace.get("In") or [""]

    def __contains__(self, path: str) -> bool:
        file = PurePath(path.removeprefix(self._root))
        return (
            os.path.dirname(path) in self._listed
            or file.suffix in self._suffixes_of_patterns
            or not self._quoted.isdisjoint([file.stem, *file.parts])
            or file.name in self._cells[-1]
        )

    @cached_property
    def _suffixes_of_patterns(self) -> set[str]:
        """As in `f"run_{number}.h5"` and `"*.parquet"`."""
        return set(re.findall(r"[}*][\w.-]{0,255}(\.\w+)", self._cells[-1]))

    @cached_property
    def _quoted(self) -> set[str]:
        """The last name of whatever may be a path."""
        texts = [piece for cell in self._cells for piece in re.split("['\"]", cell)]
        for value in list(self._namespace.values()):
            values = value[:MAX_LISTED_VALUES] if type(value) in (list, tuple) else [value]
            texts.extend(str(each) for each in values if issubclass(type(each), (str, PurePath)))
        paths = (text.rstrip("/") for text in texts if len(text) <= MAX_PATH_CHARS)
        return {os.path.basename(path) for path in paths}
