"""Makes modules importable from source text that the host sends, and starts the kernel's side."""

import importlib
import importlib.abc
import importlib.util
import linecache
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class SentModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        is_package = "." not in name or any(each.startswith(f"{name}.") for each in self.sources)
        return importlib.util.spec_from_loader(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        filename = f"<{module.__name__}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        exec(compile(source, filename, "exec"), vars(module))


def boot(modules: dict[str, str], settings: dict[str, Any], entry: str) -> None:
    sys.meta_path.insert(0, SentModules(modules))
    importlib.import_module(f"labhost_kernel.{entry}").start(modules, **settings)
