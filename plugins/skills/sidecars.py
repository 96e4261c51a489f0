"""Makes `from labhost_skills import NAME` import a skill's kernel.py, which the host hands over."""

import base64
import builtins
import functools
import importlib
import importlib.abc
import importlib.util
import io
import linecache
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGE = "labhost_skills"
CHANGING_METHODS = ("edit", "remove_file", "publish", "delete", "rollback")


class Sidecars(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Each import is a host call, so it is allowed, refused and audited as any other."""

    def __init__(self, host: Any) -> None:
        self._host = host
        self._imported: dict[str, bytes] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name == PACKAGE:
            return ModuleSpec(name, None, is_package=True)
        if name.rpartition(".")[0] != PACKAGE:
            return None
        filename, source = self._fetch(name)
        return ModuleSpec(name, self, origin=filename, loader_state=source)

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        filename, source = spec.origin, spec.loader_state
        code = compile(source, filename, "exec", dont_inherit=True)
        # No such file exists in the sandbox, and tracebacks should still show the lines.
        lines = io.StringIO(importlib.util.decode_source(source)).readlines()
        linecache.cache[filename] = (len(source), None, lines, filename)
        exec(code, vars(module))
        self._imported[spec.name] = source

    def forget_outdated(self) -> None:
        """Python would answer the next import of a changed skill with the old code."""
        for name, source in list(self._imported.items()):
            if not self._is_current(name, source):
                self._imported.pop(name, None)
                sys.modules.pop(name, None)
                if PACKAGE in sys.modules:
                    vars(sys.modules[PACKAGE]).pop(name.partition(".")[2], None)

    def _is_current(self, name: str, source: bytes) -> bool:
        try:
            return self._fetch(name)[1] == source
        except ImportError:
            return False

    def _fetch(self, name: str) -> tuple[str, bytes]:
        try:
            found = self._host.call("skills.sidecar", name=name.partition(".")[2])
        except self._host.HostError as error:
            # Given the module's name, Python would put its own vague message in place of this one.
            kind = ModuleNotFoundError if error.code == "not_found" else ImportError
            raise kind(error.message) from None
        filename = f"skill:{found['origin']}/{found['name']}/kernel.py"
        return filename, base64.b64decode(found["source_base64"])


def _then(method: Callable[..., Any], afterwards: Callable[[], None]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*positional: Any, **named: Any) -> Any:
        result = method(*positional, **named)
        afterwards()
        return result

    return call


def install(host: Any) -> None:
    sidecars = Sidecars(host)
    sys.meta_path.insert(0, sidecars)

    # A skill can also change between cells: on disk, or through another surface.
    def before_cell(cell: Any) -> None:
        if PACKAGE in cell.raw_cell:
            sidecars.forget_outdated()

    # A worker process has no cells.
    if get_ipython := vars(builtins).get("get_ipython"):
        get_ipython().events.register("pre_run_cell", before_cell)

    # A child agent may have only some of the methods, or none.
    skills = getattr(host, "skills", None)
    for name in CHANGING_METHODS:
        if hasattr(skills, name):
            setattr(skills, name, _then(getattr(skills, name), sidecars.forget_outdated))
