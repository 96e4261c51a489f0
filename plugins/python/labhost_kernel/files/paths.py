"""Which files count, and how a file's content is named. The supervisor runs this source too."""

import os
import stat
import sys

SYSTEM_FOLDERS = (
    "/proc/",
    "/sys/",
    "/dev/",
    "/etc/",
    "/lib/",
    "/usr/lib/",
    "/var/cache/fontconfig/",
    f"{sys.base_prefix}/lib/",
)

# Tools' own folders, which hold neither results nor inputs.
IGNORED_FOLDERS = frozenset(
    {".git", ".venv", ".ipynb_checkpoints", "__pycache__", "node_modules", "site-packages"}
)


def tracked(path: str, workspace: str) -> str | None:
    """The real path, unless it is the system's or a tool's. The host knows which are mounts."""
    if path.startswith(SYSTEM_FOLDERS) and not path.startswith(f"{workspace}/"):
        return None
    names = path.removeprefix(workspace).split("/")
    if path.endswith(".pyc") and names[-2:-1] == ["__pycache__"]:
        # An import reads the compiled copy of a module in place of its source.
        source = f"{path.rpartition('/__pycache__/')[0]}/{names[-1].partition('.')[0]}.py"
        return tracked(source, workspace)
    try:
        return os.path.realpath(path) if IGNORED_FOLDERS.isdisjoint(names) else None
    except (OSError, ValueError):
        return None


def stamp_of(path: str) -> str | None:
    """Changes whenever a regular file's bytes do. The host spells it the same way."""
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    return f"{found.st_ino}:{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
