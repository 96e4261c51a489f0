"""Confines a process with bubblewrap, and keeps what it must not have out of its reach."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .link import Refusal
from .trees import Trees

ISOLATION = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
PINS = "/.pins"
GPU_DEVICE = re.compile(r"nvidia.*|dri|kfd|dxg|infiniband")


@functools.lru_cache(maxsize=None)
def why_none() -> str | None:
    if not shutil.which("bwrap"):
        return "bubblewrap is not on its PATH"
    trial = ["bwrap", *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    done = subprocess.run(trial, capture_output=True, text=True)
    return (done.stderr.strip() or "bubblewrap fails") if done.returncode else None


def _installations(env: dict[str, str], programs: list[str]) -> list[str]:
    """What a site's modules have loaded, and the Pythons behind the given folders."""
    home = os.path.realpath(Path.home())
    names = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "R_LIBS", "R_LIBS_SITE", "R_LIBS_USER")
    listed = [each for name in names for each in env.get(name, "").split(":") if each[:1] == "/"]
    pythons = [sys.executable, *filter(os.path.exists, (f"{each}/python" for each in programs))]
    behind = [os.path.dirname(way(it)) for it in pythons for way in (str, os.path.realpath)]
    paths = [it for each in (*listed, *programs, *behind) for it in _needed_with(each, home)]
    return [it for it in paths if not f"{home}/".startswith(os.path.realpath(it).rstrip("/") + "/")]


def _needed_with(folder: str, home: str) -> list[str]:
    """The folder above a `bin` may hold anything, as `/scratch/me` or `~/.local` does."""
    prefix, name = os.path.split(folder.rstrip("/"))
    if name not in ("bin", "lib", "lib64"):
        return [folder]
    if any(os.path.exists(f"{prefix}/{mark}") for mark in ("conda-meta", "pyvenv.cfg")):
        return [prefix]
    shared = [] if f"{os.path.realpath(prefix)}/".startswith(f"{home}/") else ["share"]
    return [f"{prefix}/{part}" for part in ("bin", "lib", "lib64", "libexec", "include", *shared)]


class Sandbox:
    """See `RemoteMachine` in the host for `layout`."""

    def __init__(self, layout: dict[str, Any], trees: Trees) -> None:
        self.rules = layout["rules"]
        self.init: int | None = None
        self._layout, self._trees = layout, trees
        # By path, what has been taken away, and from which file.
        self._restricted: dict[str, tuple[str, int]] = {}

    def wrap(self, argv: list[str], cwd: str, scratch: str, env: dict[str, str]) -> list[str]:
        layout = self._layout
        etc = [f"/etc/{name}" for name in os.listdir("/etc") if re.search(layout["etc"], name)]
        shown = {*layout["system"], *etc, *_installations(env, layout["programs"])}
        options = ["--bind", f"{scratch}/tmp", "/tmp", "--dir", PINS, "--proc", "/proc"]
        options += ["--dev", "/dev"]
        for name in filter(GPU_DEVICE.fullmatch, os.listdir("/dev")):
            options += ["--dev-bind-try", f"/dev/{name}", f"/dev/{name}"]
        for path in sorted(shown, key=len):
            if not any(path.startswith(f"{other}/") for other in shown):
                options += ["--ro-bind-try", path, path]
        given = {
            **dict.fromkeys(layout["readable"], "--ro-bind"),
            **dict.fromkeys([*layout["writable"], scratch], "--bind"),
        }
        for path in sorted(given, key=len):
            if os.path.realpath(path) != path:
                raise Refusal(f"{path} has been replaced by a link.", "conflict")
            options += [given[path], path, path]
        return ["bwrap", *ISOLATION, *options, "--remount-ro", "/", "--chdir", cwd, "--", *argv]

    def guard(self, is_start: bool) -> list[str]:
        """Takes away what has appeared. Returns the new files that others would run, now held."""
        wanted, held = {}, []
        for root in self._layout["searched"]:
            found = self._trees.search(root, self.rules)
            for path in filter(os.path.lexists, found.autorun):
                inode = os.lstat(path).st_ino
                is_known = self._restricted.get(path, ("", 0))[1] == inode
                is_approved = (path, inode) in self._trees.approved
                if is_start or is_known or is_approved or not self._may_write(path):
                    wanted[path] = "read"
                else:
                    held.append(_hold(path))
            wanted.update(dict.fromkeys(found.read_only, "read"))
            inside = [it for it in found.secret | found.hidden if it.startswith(f"{root}/")]
            wanted.update(dict.fromkeys(inside, "hidden"))
        self._restrict(wanted)
        return held

    def _may_write(self, path: str) -> bool:
        return any(path.startswith(f"{root}/") for root in self._layout["writable"])

    def _restrict(self, wanted: dict[str, str]) -> None:
        now = {
            path: (access, os.lstat(path).st_ino)
            for path, access in sorted(wanted.items())
            if os.path.lexists(path)
        }
        new = [
            {"path": path, "access": state[0]}
            for path, state in now.items()
            if self._restricted.get(path) != state and not os.path.islink(path)
        ]
        if new:
            argv = [sys.executable, "-ISc", self._layout["remount_source"], str(self.init), PINS]
            change = json.dumps({"restrictions": new})
            done = subprocess.run(argv, input=change, capture_output=True, text=True)
            if done.returncode:
                raise Refusal(f"a secret could not be hidden ({done.stderr.strip()[-200:]})")
        self._restricted = now


def _hold(path: str) -> str:
    held = f"{path}.held"
    while os.path.lexists(held):
        held += ".held"
    os.rename(path, held)
    return path
