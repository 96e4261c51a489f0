"""Names the programs that cells run, with their checksums."""

import functools
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .paths import stamp_of

MAX_PROGRAMS = 200
# Linux's, as only there are programs seen. Many of conda's Pythons have no name for it.
O_PATH = 0o10000000 if sys.platform == "linux" else os.O_RDONLY


def describe(paths: Iterable[str], workspace: str) -> dict[str, str]:
    """One on PATH goes by its name. The workspace's own are inputs, and Python is in the lock."""
    found = {}
    for path in sorted(paths)[:MAX_PROGRAMS]:
        real, name = os.path.realpath(path), os.path.basename(path)
        is_known = real.startswith(f"{workspace}/") or real == os.path.realpath(sys.executable)
        if not is_known and (checksum := _checksum(real, stamp_of(real))):
            found[name if os.path.realpath(shutil.which(name) or "") == real else path] = checksum
    return found


def find(names: list[str]) -> dict[str, Any]:
    """The checksum of each that is here. One of conda's has none, as it spells out its prefix."""
    paths = {name: os.path.realpath(path) for name in names if (path := shutil.which(name))}
    return {
        name: None
        if os.path.isdir(f"{os.path.dirname(path)}/../conda-meta")
        else _checksum(path, stamp_of(path))
        for name, path in paths.items()
    }


@functools.lru_cache(1000)
def _checksum(path: str, stamp: str | None) -> str | None:
    """It opens the file in a way that the supervisor does not take for a cell's own reading."""
    digest = hashlib.sha256()
    with suppress(OSError):
        if stamp:
            place = os.open(path, O_PATH)
            try:
                with open(f"/dev/fd/{place}", "rb") as file:
                    while chunk := file.read(1 << 20):
                        digest.update(chunk)
            finally:
                os.close(place)
            return digest.hexdigest()
    return None
