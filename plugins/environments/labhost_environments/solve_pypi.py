"""Finds the files that meet some requirements, with uv, and picks the best of each for a Python."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import packaging
import tomli
from packaging.markers import Marker
from packaging.utils import canonicalize_name, parse_wheel_filename

from .download import chunks_of
from .job import Job, Refusal
from .read_spec import with_included

FAILURE = "The Python packages cannot be installed together"
DESCRIBE = """
import importlib.metadata, json, sys
installed = {each.name: each.version for each in importlib.metadata.distributions() if each.name}
sys.path.insert(0, sys.argv[1])
from packaging import markers, tags
print(json.dumps([installed, list(map(str, tags.sys_tags())), markers.default_environment()]))
"""

# An entry of a pylock.toml.
Package = dict[str, Any]


def run(
    job: Job,
    requirements: list[str],
    file: str | None,
    exactly: list[str] | None,
    workspace: str | None,
    python: str,
    has_packages: bool,
) -> dict[str, Any]:
    tools = os.path.dirname(packaging.__path__[0])
    described = job.call([python, "-Ic", DESCRIBE, tools], "The environment's Python does not run")
    installed, tags, markers = json.loads(described)
    present = {canonicalize_name(name): installed[name] for name in installed if has_packages}
    path = Path(file) if file else None
    base = path.parent if path and path.parent.is_dir() else Path(workspace or job.folder)
    solver = Solver(job, python, base)

    unavailable: list[str] = []
    hashes = set(exactly or ())
    if exactly is not None:
        packages = solver.each_of(requirements, unavailable)
    elif path and path.name == "pyproject.toml" and path.with_name("uv.lock").exists():
        locked = [each for each in solver.locked() if _applies(each, markers)]
        known = {each["name"] for each in locked}
        pins = {each["name"]: each["version"] for each in locked if "version" in each}
        more = solver.solve(requirements, [], {**pins, **present})
        packages = locked + [each for each in more if each["name"] not in known]
    else:
        is_list = path is not None and path.suffix.lower() not in (".toml", ".py", ".yml", ".yaml")
        for text in with_included([path]).values() if path and is_list else ():
            hashes.update(re.findall(r"--hash[= ]sha256:(\w{64})", text))
        sources = [str(path)] if path and path.suffix.lower() not in (".yml", ".yaml") else []
        # pip is among every conda environment's packages, at a version that nobody chose.
        pins = {name: it for name, it in present.items() if name not in ("pip", "setuptools")}
        packages = solver.solve(requirements, sources, pins)
        hashed = _hashed_names(path) if path and is_list else set()
        for each in packages:
            each["is_hashed"] = each["name"] in hashed

    wanted = [each for each in packages if present.get(each["name"], "") != each.get("version")]
    ranks = {tag: rank for rank, tag in enumerate(tags)}
    files = [_file_of(each, ranks, hashes, base) for each in wanted if not _local(each, base)]
    local = [argument for each in wanted for argument in _local(each, base)]
    return {"files": files, "local": local, "unavailable": unavailable}


class Solver:
    def __init__(self, job: Job, python: str, base: Path) -> None:
        self._job, self._python, self._base = job, python, base

    def solve(self, lines: list[str], sources: list[str], pins: dict[Any, str]) -> list[Package]:
        constraints = self._list("constraints", [f"{name}=={it}" for name, it in pins.items()])
        return self._compile([self._list("wanted", lines), *sources, "-c", constraints])

    def each_of(self, pins: list[str], unavailable: list[str]) -> list[Package]:
        """One that no index has, such as a system's own, must not cost the others."""
        try:
            return self._compile([self._list("wanted", pins), "--no-deps"]) if pins else []
        except Refusal as refusal:
            if not re.search("No solution found|Failed to build", refusal.message):
                raise
        if len(pins) == 1:
            unavailable += pins
            return []
        half = len(pins) // 2
        return self.each_of(pins[:half], unavailable) + self.each_of(pins[half:], unavailable)

    def locked(self) -> list[Package]:
        return self._uv(["export", "--frozen"], "uv.lock cannot be read")

    def _compile(self, arguments: list[str]) -> list[Package]:
        return self._uv(["pip", "compile", *self._job.index_options(), *arguments], FAILURE)

    def _uv(self, arguments: list[str], failure: str) -> list[Package]:
        argv = [str(self._job.uv()), *arguments, "--python", self._python, "--format=pylock.toml"]
        return list(tomli.loads(self._job.call(argv, failure, str(self._base))).get("packages", []))

    def _list(self, name: str, lines: list[str]) -> str:
        """A file that a line names is beside the project's own, and not beside this one."""
        include = re.compile(r"^(-[rc]\s*|--(?:requirement|constraint)[\s=]+)(?!\S*://)(.+)")
        moved = [include.sub(lambda it: it[1] + str(self._base / it[2]), line) for line in lines]
        (self._job.folder / f"{name}.txt").write_text("\n".join(moved))
        return str(self._job.folder / f"{name}.txt")


def _applies(package: Package, markers: dict[str, str]) -> bool:
    return "marker" not in package or Marker(package["marker"]).evaluate(markers)


def _hashed_names(file: Path) -> set[str]:
    text = "\n".join(with_included([file]).values()).replace("\\\n", " ")
    return {canonicalize_name(it) for it in re.findall(r"^([\w.-]+).*--hash", text, re.MULTILINE)}


def _local(package: Package, base: Path) -> list[str]:
    if folder := package.get("directory"):
        path = os.path.normpath(base / folder.get("path", ""))
        return [f"--editable={path}" if folder.get("editable") else path]
    if source := package.get("vcs"):
        inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        return [f"{source['type']}+{source['url']}@{source['commit-id']}{inside}"]
    return []


def _file_of(package: Package, ranks: dict[str, int], hashes: set[str], base: Path) -> Package:
    def address(file: Package) -> str:
        return str(file.get("url") or (base / file["path"]).resolve().as_uri()).partition("#")[0]

    def rank(file: Package) -> int | None:
        name = unquote(urlsplit(address(file)).path.rpartition("/")[2])
        if not name.endswith(".whl"):
            return len(ranks)
        tags = map(str, parse_wheel_filename(name)[3])
        return min((ranks[tag] for tag in tags if tag in ranks), default=None)

    def is_named(file: Package) -> bool:
        return file.get("hashes", {}).get("sha256") in hashes

    offered = [*package.get("wheels", ()), package.get("sdist"), package.get("archive")]
    usable = [file for file in offered if file and rank(file) is not None]
    if package.get("is_hashed") and not (usable := list(filter(is_named, usable))):
        raise Refusal(f"No file of {package['name']} has a checksum that its requirement lists.")
    if not usable:
        raise Refusal(f"{package['name']} {package.get('version')} has no file for this machine.")
    best = min(usable, key=lambda file: (not is_named(file), rank(file)))
    sha256 = best.get("hashes", {}).get("sha256") or _checksum(address(best))
    version = package.get("version", "0")
    return {"name": package["name"], "version": version, "url": address(best), "sha256": sha256}


def _checksum(url: str) -> str:
    """For a folder of wheels, or an index that gives none."""
    digest = hashlib.sha256()
    for chunk in chunks_of(url):
        digest.update(chunk)
    return digest.hexdigest()
