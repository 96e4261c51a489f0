"""Makes modules importable from source text that the host sends, and starts the kernel's side."""

import gc
import importlib
import importlib.abc
import importlib.util
import linecache
import marshal
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

# In the project's overlay, which belongs to one version of Python.
COMPILED = Path(sys.prefix, "labhost.compiled")


class SentModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources
        self._compiled: dict[str, tuple[str, CodeType]] = {}
        self._has_news = False
        with suppress(OSError, EOFError, ValueError):
            self._compiled = marshal.loads(COMPILED.read_bytes())

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        is_package = "." not in name or any(each.startswith(f"{name}.") for each in self.sources)
        return importlib.util.spec_from_loader(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        source, filename = self.sources[name], f"<{name}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        if name not in self._compiled or self._compiled[name][0] != source:
            self._compiled[name], self._has_news = (source, compile(source, filename, "exec")), True
        exec(self._compiled[name][1], vars(module))

    def keep_compiled(self) -> None:
        """For the next start. A child agent's kernel cannot write there."""
        draft = COMPILED.with_suffix(f".{os.urandom(8).hex()}")
        if self._has_news:
            with suppress(OSError):
                draft.write_bytes(marshal.dumps(self._compiled))
                draft.replace(COMPILED)
            with suppress(OSError):
                draft.unlink()


def boot(modules: dict[str, str], settings: dict[str, Any], entry: str) -> None:
    sys.meta_path.insert(0, loader := SentModules(modules))
    importlib.import_module(f"labhost_kernel.{entry}").start(modules, **settings)
    if entry == "start":
        loader.keep_compiled()
        gc.freeze()
        gc.enable()
