"""Runs code when a module has been imported, and imports nothing itself."""

import importlib.abc
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[ModuleType], None]


def after_import(hooks: dict[str, Hook]) -> None:
    for name in hooks.keys() & sys.modules.keys():
        hooks.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, Finder(hooks))


class Finder(importlib.abc.MetaPathFinder):
    def __init__(self, hooks: dict[str, Hook]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and spec.loader:
            spec.loader = Loader(spec.loader, self._hooks[name])  # type: ignore[assignment]
        return spec


class Loader:
    """The module itself sees only its own loader."""

    def __init__(self, loader: importlib.abc.Loader, hook: Hook) -> None:
        self._loader, self._hook = loader, hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        __tracebackhide__ = True
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._hook(module)
