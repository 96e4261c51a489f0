"""Gives worker processes `host` and a cell's functions, however they are started."""

import builtins
import importlib
import io
import marshal
import os
import re
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import reduction, spawn
from pathlib import Path
from typing import Any, NoReturn

from . import pickling
from .bridge import Bridge
from .errors import HostError
from .facade import build_host, name_for_pickle
from .files.relay import Relay

START_WORKER = """
import marshal
from pathlib import Path

boot(*marshal.loads(Path(__file__).with_suffix(".data").read_bytes()), "workers")
"""
MAIN_GUARD = re.compile(rb"^if\b.*__name__.*__main__|^if\b.*__main__.*__name__", re.MULTILINE)


class RunsFile:
    """Runs a file in the process that unpickles it."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return runpy.run_path, (self._path,)


def set_up_workers(scratch: str, modules: dict[str, str], settings: dict[str, Any]) -> None:
    """Every kind of worker inherits `sys.path`, so there it finds a `host` that starts itself."""
    starter = Path(scratch, "workers", "host.py")
    starter.parent.mkdir(mode=0o700)
    starter.write_text(modules["labhost_loader"] + START_WORKER, encoding="utf-8")
    starter.with_suffix(".data").write_bytes(marshal.dumps([modules, settings]))
    sys.path.append(str(starter.parent))
    prepare = spawn.get_preparation_data

    def get_preparation_data(name: str) -> dict[str, Any]:
        data = {**prepare(name), "labhost": RunsFile(starter)}
        # The fork server, named "ignore", would import the script before it has a `host`.
        is_worker = name != "ignore"
        imports_script = is_worker and _can_be_imported(data.get("init_main_from_path"))
        if not imports_script:
            data.pop("init_main_from_path", None)
        if is_worker:
            _send_by_value(not imports_script)
        return data

    spawn.get_preparation_data = get_preparation_data
    os.register_at_fork(
        after_in_parent=lambda: _send_by_value(False), after_in_child=_explain_missing_names
    )


def start(
    _modules: object, bridge: dict[str, Any], methods: list[dict[str, Any]], extensions: list[str]
) -> None:
    """In a new worker, as `start.start` is in a kernel."""
    relay = Relay(os.path.dirname(bridge["path"]))
    host = sys.modules["host"] = build_host(
        Bridge(**bridge, answer=_answer, around=relay.around), methods
    )
    vars(builtins).update(host=host, HostError=HostError)
    for extension in extensions:
        # The kernel has reported its faults already.
        with suppress(Exception):
            importlib.import_module(extension).install(host)
    name_for_pickle(host)
    _explain_missing_names()
    # A worker may outlive the cell, which should have what it printed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)


def _answer(question: dict[str, Any]) -> dict[str, Any]:
    # The kernel sees which files its workers use, and reports them itself.
    if question["topic"] == "files":
        return {"result": {"steps": [], "uses": []}}
    message = "A worker process has none of the kernel's variables. Ask from the cell."
    return {"error": {"code": "unavailable", "message": message}}


def _can_be_imported(script: str | None) -> bool:
    """Reading it here also makes it an input, which a replay's workers will need."""
    try:
        source = Path(script or "").read_bytes()
        compile(source, "", "exec", dont_inherit=True)
    except (OSError, SyntaxError):
        return False
    return bool(MAIN_GUARD.search(source))


def _send_by_value(is_needed: bool) -> None:
    """A pickler does not know its receiver, so this follows the newest worker."""

    def reducer_override(_pickler: object, value: object) -> Any:
        return pickling.reduce(value)

    pickler: Any = reduction.ForkingPickler
    if is_needed:
        pickler.reducer_override = reducer_override
    elif "reducer_override" in vars(pickler):
        del pickler.reducer_override


def _explain_missing_names() -> None:
    """A pool waits for ever on a task that its worker cannot unpickle. This one fails instead."""

    def placeholder(name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(name)

        def fail(*_arguments: object, **_named: object) -> NoReturn:
            raise NameError(
                f"This worker process has no {name}. Define it before you start the pool, "
                "or move it to a .py file and import it."
            )

        return type(name, (), {"__new__": fail})

    vars(sys.modules["__main__"]).setdefault("__getattr__", placeholder)
