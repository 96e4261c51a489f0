"""Serves R's `host` from Python's, so that it has every method and every plugin's helpers."""

import inspect
import re
import sys
from functools import reduce
from typing import Any

from ..errors import HostError
from ..flow.namespace import R_PREFIX
from .serial import Vector
from .values import Schema, to_json

VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Facade:
    def __init__(self, methods: list[dict[str, Any]]) -> None:
        self._schemas = {
            each["name"]: each["input_schema"].get("properties", {}) for each in methods
        }
        self._parameters: dict[str, dict[str, inspect.Parameter]] = {}

    def describe(self, path: list[str]) -> dict[str, Any]:
        member = _member_at(path)
        parameters = self._parameters_of(path).values() if callable(member) else []
        names = list(dict.fromkeys("..." if it.kind in VARIADIC else it.name for it in parameters))
        usage = "$".join(["host", *path]) + (f"({', '.join(names)})" if callable(member) else "")
        # An example is in Python.
        about = _as_in_r((inspect.getdoc(member) or "").partition("\n\nExample:")[0])
        members = [it for it in dir(member) if not it.startswith("_") and not it.endswith("Error")]
        facts = {"parameters": names, "members": members, "help": f"{usage}\n\n{about}"}
        return {"is_function": callable(member), **facts}

    def call(self, path: list[str], given: Vector) -> Any:
        name, parameters = ".".join(path), self._parameters_of(path)
        positional, named = [], {}
        for at, value in enumerate(given.values):
            key = given.attribute("names")[at] if given.attribute("names") else ""
            try:
                converted = to_json(value, key or f"..{at + 1}", self._schema_of(name, key))
            except HostError as error:
                raise HostError(f"{name}: argument {error.message}", error.code) from None
            if (
                key
                and getattr(parameters.get(key), "kind", None) != inspect.Parameter.POSITIONAL_ONLY
            ):
                named.update({} if converted is None else {key: converted})
            else:
                positional.append(converted)
        if name == "kernel.restore" and "names" in named:
            named["names"] = [R_PREFIX + each.removeprefix(R_PREFIX) for each in named["names"]]
        try:
            return _member_at(path)(*positional, **named)
        except HostError as error:
            raise HostError(_as_in_r(error.message), error.code) from None

    def _schema_of(self, method: str, key: str) -> Schema:
        """A plugin's helper has only its signature."""
        if key in self._schemas.get(method, {}):
            return dict(self._schemas[method][key])
        annotation = getattr(self._parameters[method].get(key), "annotation", "")
        is_list = re.fullmatch(r"list(\[.*\])?( \| None)?", str(annotation))
        return {"type": "array"} if is_list else {}

    def _parameters_of(self, path: list[str]) -> dict[str, inspect.Parameter]:
        name = ".".join(path)
        if name not in self._parameters:
            self._parameters[name] = dict(inspect.signature(_member_at(path)).parameters)
        return self._parameters[name]


def _member_at(path: list[str]) -> Any:
    try:
        return reduce(getattr, path, sys.modules["host"])
    except AttributeError as error:
        raise HostError(_as_in_r(getattr(error, "message", str(error))), "unknown_method") from None


def _as_in_r(text: str) -> str:
    return re.sub(r"(?<![\w./])host(\.[a-z_]\w*)+", lambda it: it[0].replace(".", "$"), text)
