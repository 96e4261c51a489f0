"""Reads the file in which a project says what it needs. See `Spec` in the host."""

import hashlib
import re
from pathlib import Path
from typing import Any

import tomli
import yaml

from .job import Job, Refusal

MAX_BYTES = 16 << 20
MAX_INCLUDED = 100
INCLUDE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)", re.MULTILINE)
INLINE = re.compile(r"^# /// script[ \t]*\n((?:#(?: .*)?\n)+?)# ///[ \t]*$", re.MULTILINE)


def run(_job: Job, path: str) -> dict[str, Any]:
    file = Path(path)
    if file.name == "uv.lock":
        file = file.with_name("pyproject.toml")
    readers = {".yml": _conda, ".yaml": _conda, ".toml": _project, ".py": _script}
    empty: dict[str, Any] = {"pypi": [], "conda": [], "channels": [], "variables": {}}
    try:
        found = readers.get(file.suffix.lower(), _requirements)(file)
    except (tomli.TOMLDecodeError, yaml.YAMLError, RecursionError) as error:
        raise Refusal(f"{file.name} cannot be read: {error}", "invalid_input") from None
    return {**empty, "python": None, "file": None, **found}


def text_of(file: Path) -> str:
    try:
        if not file.is_file() or file.stat().st_size > MAX_BYTES:
            raise Refusal(f"{file} is not there, or is no file of up to 16 MiB.", "not_found")
        content = file.read_bytes()
        # PowerShell's `pip freeze >` writes UTF-16.
        text = content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except (OSError, UnicodeError) as error:
        raise Refusal(f"{file} cannot be read: {error}", "invalid_input") from None
    return re.sub(r"\r\n?", "\n", text)


def with_included(files: list[Path]) -> dict[Path, str]:
    """The text of each requirements file, and of those that it names."""
    texts: dict[Path, str] = {}
    for file in (waiting := list(files)):
        if file not in texts and len(texts) < MAX_INCLUDED:
            texts[file] = text_of(file)
            waiting += _included(texts[file], file.parent)
    return texts


def _included(text: str, folder: Path) -> list[Path]:
    return [(folder / name).resolve() for name in INCLUDE.findall(text) if "://" not in name]


def _named(file: Path, *texts: str) -> dict[str, Any]:
    sha256 = hashlib.sha256("\0".join(texts).encode()).hexdigest()
    return {"file": {"path": str(file), "sha256": sha256}}


def _requirements(file: Path) -> dict[str, Any]:
    return _named(file, *with_included([file]).values())


def _project(file: Path) -> dict[str, Any]:
    text, lock, pinned = text_of(file), file.with_name("uv.lock"), file.with_name(".python-version")
    project = tomli.loads(text).get("project")
    if not isinstance(project, dict):
        raise Refusal(f"{file.name} has no [project] table to list its packages.", "invalid_input")
    version = re.search(r"^3(\.\d+)", text_of(pinned), re.MULTILINE) if pinned.exists() else None
    python = version[0] if version else project.get("requires-python")
    return {**_named(file, text, text_of(lock) if lock.exists() else ""), "python": python}


def _script(file: Path) -> dict[str, Any]:
    if not (block := INLINE.search(text_of(file))):
        raise Refusal(f'{file.name} has no "# /// script" block.', "invalid_input")
    metadata = tomli.loads(re.sub(r"^# ?", "", block[1], flags=re.MULTILINE))
    return {**_named(file, block[1]), "python": metadata.get("requires-python")}


def _conda(file: Path) -> dict[str, Any]:
    # Every value as text, so that `3.10` is not the number 3.1.
    given = yaml.load(text_of(file), Loader=yaml.BaseLoader)
    listed = given.get("dependencies") if isinstance(given, dict) else None
    if not isinstance(listed, list):
        raise Refusal(f'{file.name} has no list of "dependencies".', "invalid_input")
    odd = [each for each in listed if not isinstance(each, str) and list(each) != ["pip"]]
    pypi = [line for each in listed if isinstance(each, dict) for line in each.get("pip") or ()]
    channels, variables = given.get("channels") or [], given.get("variables") or {}
    if odd or not isinstance(channels, list) or not all(isinstance(it, str) for it in pypi):
        message = f'In {file.name}, each channel and package is a line, and so is each under "pip".'
        raise Refusal(message, "invalid_input")
    included = with_included(_included("\n".join(pypi), file.parent))
    return {
        **_named(file, *included.values()),
        "conda": [each for each in listed if isinstance(each, str) and each] or ["python"],
        "pypi": pypi,
        "channels": channels,
        "variables": variables,
    }
