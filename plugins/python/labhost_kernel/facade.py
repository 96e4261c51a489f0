"""Builds `host` from the host's own list of methods."""

import difflib
import pkgutil
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from .bridge import Bridge
from .errors import HostError, UnknownMethodError
from .signatures import docstring, signature

Method = dict[str, Any]


class Namespace(ModuleType):
    """A module, so that `import host`, `help()` and completion treat it as any other."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return dir(self)
        if name.startswith("_"):
            raise AttributeError(name)
        close = difflib.get_close_matches(name, dir(self), n=1)
        hint = f"Did you mean {self.__name__}.{close[0]}?" if close else "See help(host)."
        raise UnknownMethodError(f"There is no {self.__name__}.{name}. {hint}", "unknown_method")

    def __dir__(self) -> list[str]:
        return sorted(name for name in vars(self) if not name.startswith("_"))

    def __repr__(self) -> str:
        return f"<{self.__name__}: {', '.join(dir(self))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"host:{self.__name__.partition('.')[2]}",)


def build_host(bridge: Bridge, methods: list[Method]) -> Namespace:
    host = Namespace("host", _overview("The host's methods. Failures raise HostError.", methods))

    def call(method: str, arguments: dict[str, Any] | None = None, /, **named: Any) -> Any:
        """Call a method by its name."""
        return bridge.call(method, {**(arguments or {}), **named})

    vars(host).update(call=call, HostError=HostError, UnknownMethodError=UnknownMethodError)
    # In name order, so that a method such as `query` exists before `query.schema` is hung on it.
    for method in sorted(methods, key=lambda method: method["name"].split(".")):
        *parents, name = method["name"].split(".")
        owner: object = host
        for depth, parent in enumerate(parents, start=1):
            prefix = ".".join(parents[:depth])
            if parent not in vars(owner):
                members = [each for each in methods if each["name"].startswith(f"{prefix}.")]
                setattr(owner, parent, Namespace(f"host.{prefix}", _overview(prefix, members)))
            owner = getattr(owner, parent)
        setattr(owner, name, _function(bridge, method))
    return host


def name_for_pickle(owner: object, prefix: str = "") -> None:
    """Pickle sends a function by its name, and those that plugins add have a local one."""
    for name, member in list(vars(owner).items()):
        if isinstance(member, FunctionType | Namespace) and not name.startswith("_"):
            if isinstance(member, FunctionType):
                member.__module__, member.__qualname__ = "host", prefix + name
            name_for_pickle(member, f"{prefix}{name}.")


def _overview(title: str, methods: list[Method]) -> str:
    return "\n".join([title, "", *(f"host.{each['name']}: {each['summary']}" for each in methods)])


def _function(bridge: Bridge, method: Method) -> Callable[..., Any]:
    name = method["name"]
    parameters = list(method["input_schema"].get("properties", {}))

    # Only positions are bound here. The host checks the rest, as it does for every surface.
    def function(*positional: Any, **named: Any) -> Any:
        if len(positional) > len(parameters):
            message = f"{name}({', '.join(parameters)}) was given {len(positional)} arguments."
            raise HostError(message, "invalid_input")
        for index, value in enumerate(positional):
            if parameters[index] in named:
                message = f'{name}: argument "{parameters[index]}" was given twice.'
                raise HostError(message, "invalid_input")
            named[parameters[index]] = value
        return bridge.call(name, named)

    function.__name__ = name.rpartition(".")[2]
    function.__doc__ = docstring(method)
    vars(function)["__signature__"] = signature(method)
    return function
