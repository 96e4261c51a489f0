"""Answers the host's questions about variables, without copying or changing any."""

import json
import reprlib
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from .errors import HostError
from .shell import shell

MAX_VARIABLES = 1000
# Other types may compute for minutes in repr() or len(), as lazy arrays and frames do.
CHEAP_TYPES = (bool, int, float, complex, str, bytes, list, tuple, set, frozenset, dict, type(None))

# Each lists those of another language.
other_variables: list[Callable[[], list[dict[str, Any]]]] = []


class Preview(reprlib.Repr):
    def repr_instance(self, value: Any, level: int) -> str:
        if type(value) is bytes:
            return repr(value[:40])
        return repr(value) if type(value) in CHEAP_TYPES else f"<{type(value).__name__}>"


def outline(value: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"type": type(value).__name__, "dtype": None, "shape": None}
    with suppress(Exception):
        if all(isinstance(size, int) for size in value.shape):
            facts["shape"] = list(value.shape)
            facts["dtype"] = str(value.dtype)
    return facts


def variable(name: str, value: Any) -> dict[str, Any]:
    facts = {"name": name, **outline(value), "length": None, "preview": None}
    if type(value) in CHEAP_TYPES:
        with suppress(Exception):
            facts["preview"] = Preview().repr(value)[:200]
            facts["length"] = len(value)
    elif isinstance(value, getattr(sys.modules.get("numpy"), "generic", ())):
        facts["preview"] = str(value)[:200]
    return facts


def variables() -> dict[str, Any]:
    hidden = shell.user_ns_hidden
    own = {
        name: value
        for name, value in list(shell.user_ns.items())
        if not name.startswith("_")
        and not isinstance(value, ModuleType)
        and not (name in hidden and hidden[name] is value)
    }
    listed = [variable(name, own[name]) for name in sorted(own)[:MAX_VARIABLES]]
    others = [each for listing in other_variables for each in listing()]
    count, listed = len(own) + len(others), [*listed, *others][:MAX_VARIABLES]
    return {"count": count, "truncated": count > len(listed), "variables": listed}


def summary(name: str, kind: str) -> dict[str, Any]:
    if name not in shell.user_ns:
        raise HostError(f'The kernel has no variable "{name}". Load the data first.', "not_found")
    value = shell.user_ns[name]
    if (facts := SUMMARIES[kind](value, outline)) is None:
        raise HostError(f'"{name}" is of type {type(value).__name__}, not {kind}.', "invalid_input")
    return facts


# From the `SUMMARIES` of plugins' modules, by kind. Each is given a value and `outline`, and
# returns None if the value is of another kind.
SUMMARIES: dict[str, Callable[..., dict[str, Any] | None]] = {}
TOPICS: dict[str, Callable[..., dict[str, Any]]] = {"variables": variables, "summary": summary}


def answer(question: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"result": TOPICS[question["topic"]](**question["arguments"])}
    except HostError as error:
        return {"error": {"code": error.code, "message": error.message}}
    except Exception as error:
        return {"error": {"code": "failed", "message": f"Inspection failed: {error!r}"}}


# Taken now, because a cell may later point sys.stdout at a log file.
_stdout = sys.stdout


def print_answer(question: dict[str, Any], marker: str) -> None:
    _stdout.write(f"\n{marker}{json.dumps(answer(question))}\n")
    _stdout.flush()
