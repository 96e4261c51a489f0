"""Finds what a sandbox has to guard in a folder. A repeat lists only what has changed."""

from __future__ import annotations

import os
import re
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple

from .link import Refusal

MAX_SECONDS = 120
# A change within this of a folder's last one may leave its time as it was.
TICK_NS = 2_000_000_000
# A large tree is searched for no more than this share of the time.
BUSY_SHARE, QUICK_SECONDS = 0.05, 0.05
PACKAGE_FOLDERS = {"site-packages", "node_modules"}
HOOK = re.compile(r"(^|/)\.git/(.*/)?hooks/(?!.*\.sample$)[^/]+$")
GIT_CONFIG = re.compile(r"(^|/)\.git/(.*/)?config(\.worktree)?$")
# The settings that name no program.
HARMLESS_GIT_LINE = re.compile(
    r"""\s*([#;].*|\[(core|user|init|pull|push|extensions|(remote|branch)\ "[^"\]]*")\]
    |(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf|name
    |email|defaultbranch|rebase|default|fetch|remote|merge|objectformat)\s*=[^\\]*
    |url\s*=\s*(https?://|ssh://|git@|/)[^\\]*)?\s*""",
    re.IGNORECASE | re.VERBOSE,
)


class Found(NamedTuple):
    """Real paths."""

    secret: set[str]
    # By a rule, or as part of what the host runs.
    hidden: set[str]
    read_only: set[str]
    autorun: set[str]


class Tree:
    """See `treeRules` in the host for `rules`."""

    def __init__(self, root: str, rules: dict[str, Any]) -> None:
        self.rules = rules
        self._root = root
        self._folders: dict[str, tuple[int, list[str], list[tuple[str, str]]]] = {}
        self._lock = threading.Lock()
        self._last: Found | None = None
        self._rests_until = 0.0

    def search(self) -> Found:
        with self._lock:
            began = time.monotonic()
            if not self._last or began >= self._rests_until:
                self._last = self._search(began + MAX_SECONDS)
                seconds = time.monotonic() - began
                self._rests_until = began + seconds / BUSY_SHARE if seconds > QUICK_SECONDS else 0
            return self._last

    def _search(self, deadline: float) -> Found:
        found, waiting, seen = Found(set(), set(), set(), set()), [self._root], {}
        for folder in waiting:
            if time.monotonic() > deadline:
                remedy = 'Keep large data in a mount that is listed under "unsearched".'
                raise Refusal(f"{self._root} is too large to search for secrets. {remedy}")
            try:
                changed_at = os.lstat(folder).st_ctime_ns
                known = self._folders.get(folder)
                if not known or known[0] != changed_at:
                    is_settled = time.time_ns() - changed_at > TICK_NS
                    known = (changed_at if is_settled else 0, *self._list(folder))
            except PermissionError:
                found.hidden.add(folder)
                continue
            except OSError:
                continue
            seen[folder] = known
            waiting += known[1]
            for kind, path in known[2]:
                if kind != "git" or _names_programs(path):
                    getattr(found, "autorun" if kind == "git" else kind).add(path)
        self._folders = seen
        return found

    def _list(self, folder: str) -> tuple[list[str], list[tuple[str, str]]]:
        inner, marked = [], []
        for entry in list(os.scandir(folder)):
            is_folder = entry.is_dir(follow_symlinks=False)
            kind = self._kind_of(entry.path, is_folder)
            if kind == "secret" and os.path.exists(f"{entry.path}/pyvenv.cfg"):
                continue
            if kind:
                # What a link of a secret's name leads to is the secret.
                is_own_name = kind in ("autorun", "git")
                marked.append((kind, entry.path if is_own_name else os.path.realpath(entry.path)))
            if is_folder and kind in (None, "read_only") and entry.name not in PACKAGE_FOLDERS:
                inner.append(entry.path)
        return inner, marked

    def _kind_of(self, path: str, is_folder: bool) -> str | None:
        name, rules = path[len(self._root) + 1 :], self.rules
        folded, end = name.lower(), "/" if is_folder else ""

        def is_denied(access: str) -> bool:
            spellings = (name + end, path + end)
            return any(re.fullmatch(it, each, re.S) for it in rules[access] for each in spellings)

        if re.search(rules["secret"], folded):
            return "secret"
        if is_denied("read"):
            return "hidden"
        if is_denied("write"):
            return "read_only"
        if re.search(rules["autorun"], folded) or HOOK.search(folded):
            return None if folded.endswith(".held") else "autorun"
        return "git" if GIT_CONFIG.search(folded) and not is_folder else None


def _names_programs(config: str) -> bool:
    with suppress(OSError), open(os.open(config, os.O_NONBLOCK), errors="replace") as file:
        return not all(map(HARMLESS_GIT_LINE.fullmatch, file.read(1 << 20).splitlines()))
    return os.path.lexists(config)


class Trees:
    def __init__(self) -> None:
        # Files that others run, and that a person has let the host write.
        self.approved: set[tuple[str, int]] = set()
        self._trees: dict[str, Tree] = {}

    def search(self, root: str, rules: dict[str, Any]) -> Found:
        if root not in self._trees or self._trees[root].rules != rules:
            self._trees[root] = Tree(root, rules)
        return self._trees[root].search()
