"""Turns arguments into JSON values. What cannot arrive intact is refused, by name."""

import datetime
import math
import os
from collections.abc import Mapping
from typing import Any

from .errors import HostError

# Python itself refuses to write an integer of over 4,300 digits.
MAX_INTEGER_BITS = 10_000


class UnsendableError(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.path = ""


def to_arguments(method: str, arguments: Mapping[str, Any], max_depth: int) -> dict[str, Any]:
    converted = {}
    for name, value in arguments.items():
        if value is None:
            continue
        try:
            converted[_key(name)] = _to_json(value, max_depth)
        except UnsendableError as error:
            place = f"{name}{error.path}"[:120]
            message = f'{method}: argument "{place}" {error.reason}.'
            raise HostError(message, "invalid_input") from None
    return converted


def _to_json(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, int):
        if value.bit_length() > MAX_INTEGER_BITS:
            raise UnsendableError("is an integer too large for JSON to hold; pass it as a string")
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise UnsendableError(f"is {value}, which JSON cannot hold; pass None or a string")
        return value
    if depth == 0:
        raise UnsendableError("is nested too deeply, or contains itself")
    if isinstance(value, Mapping):
        return {_key(key): _child(key, item, depth) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [_child(index, item, depth) for index, item in enumerate(value)]
    return _to_json(plain_value(value), depth - 1)


def plain_value(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # pandas' missing time is a date that is not equal to itself.
    if isinstance(value, (datetime.date, datetime.time)) and value == value:
        return value.isoformat()
    # numpy's times would come out of tolist() as bare counts of nanoseconds.
    is_numpy_time = getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M")
    if hasattr(value, "tolist") and not is_numpy_time:
        return value.tolist()
    raise UnsendableError(f"is a {type(value).__name__}, which JSON cannot hold")


def _child(key: object, value: Any, depth: int) -> Any:
    try:
        return _to_json(value, depth - 1)
    except UnsendableError as error:
        error.path = f"[{key!r}]{error.path}"
        raise


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise UnsendableError(f"has the key {key!r}, and JSON keys must be strings")
    return _text(key)


def _text(text: str) -> str:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise UnsendableError("holds a lone surrogate, which is not valid text") from None
    return text
