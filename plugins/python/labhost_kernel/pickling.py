"""Sends a cell's functions and classes to a worker that cannot import them.

Functions share the worker's `__main__`, and never replace a name that it has, so that a pool's
initializer can set globals as it does in a forked worker. cloudpickle alone would lose those.
"""

import dis
import functools
import importlib
import importlib.util
import marshal
import pickle
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

ATTRIBUTES = ("__name__", "__qualname__", "__defaults__", "__kwdefaults__", "__dict__", "__doc__")
CACHED_FUNCTION = type(functools.cache(len))


def reduce(value: Any) -> Any:
    """For `Pickler.reducer_override`."""
    if type(value) is ModuleType:
        return importlib.import_module, (value.__name__,)
    if isinstance(value, FunctionType) and value.__globals__ is vars(sys.modules["__main__"]):
        code = marshal.dumps(value.__code__)
        return _empty_function, (code,), _state_of(value), None, None, _fill_function
    if isinstance(value, type | FunctionType | CACHED_FUNCTION) and value.__module__ == "__main__":
        if isinstance(value, CACHED_FUNCTION):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return _load_definition, (_cloudpickle(value).dumps(value),)
    return NotImplemented


def _cloudpickle(needed_for: Any) -> ModuleType:
    if importlib.util.find_spec("cloudpickle"):
        return importlib.import_module("cloudpickle")
    raise pickle.PicklingError(
        f"A worker process needs cloudpickle to receive {needed_for.__qualname__}, which a cell "
        "defined. Run %pip install cloudpickle, or move it to a .py file and import it."
    )


def _state_of(function: FunctionType) -> dict[str, Any]:
    codes = list(_nested(function.__code__))
    instructions = (each for code in codes for each in dis.get_instructions(code))
    read = {each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    used = {name: function.__globals__[name] for name in read & function.__globals__.keys()}
    # After `import a.b`, only `a` is a global.
    names = {name for code in codes for name in code.co_names}
    packages = {each.__name__ for each in used.values() if type(each) is ModuleType}
    paths = (name.split(".") for name in list(sys.modules))
    return {
        "imports": [".".join(p) for p in paths if p[0] in packages and names.issuperset(p[1:])],
        "globals": used,
        "closure": [cell.cell_contents for cell in function.__closure__ or ()],
        "attributes": {name: getattr(function, name) for name in ATTRIBUTES},
    }


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _empty_function(marshalled: bytes) -> FunctionType:
    code = marshal.loads(marshalled)
    closure = tuple(CellType() for _ in code.co_freevars)
    return FunctionType(code, vars(sys.modules["__main__"]), closure=closure)


def _fill_function(function: FunctionType, state: dict[str, Any]) -> None:
    for name in state["imports"]:
        importlib.import_module(name)
    for name, value in state["globals"].items():
        function.__globals__.setdefault(name, value)
    for cell, value in zip(function.__closure__ or (), state["closure"], strict=True):
        cell.cell_contents = value
    for name, value in state["attributes"].items():
        setattr(function, name, value)


def _cached(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _load_definition(pickled: bytes) -> Any:
    """Under its own name, so that an instance can be sent back."""
    definition = pickle.loads(pickled)
    vars(sys.modules["__main__"])[definition.__name__] = definition
    return definition
