"""A short name for a value's content, by which a recomputed value is compared with the lost one.

Large values are sampled, as they are everywhere else.
"""

import datetime
import decimal
import enum
import fractions
import hashlib
import pathlib
import sys
import uuid
from types import FunctionType, ModuleType
from typing import Any

from .objects import SAMPLES, SCALARS, Kind, look

MAX_OBJECTS = 1500
MAX_DEPTH = 30
MAX_CHARS = 10_000
PRINTABLE = (
    datetime.date,
    datetime.time,
    datetime.timedelta,
    decimal.Decimal,
    enum.Enum,
    fractions.Fraction,
    pathlib.PurePath,
    uuid.UUID,
)


def digest_of(value: Any) -> str:
    """It ends in "~" if a part of the value was left out."""
    outliner = Outliner()
    text = repr(outliner.outline(value)).encode(errors="replace")
    return hashlib.sha256(text).hexdigest()[:16] + "~" * outliner.is_partial


class Outliner:
    def __init__(self) -> None:
        self.is_partial = False
        self._left = MAX_OBJECTS

    def outline(self, value: Any, depth: int = 0) -> object:
        """Nothing in it depends on addresses, or on the order of a set."""
        kind = type(value)
        if kind in SCALARS:
            self.is_partial |= isinstance(value, str | bytes) and len(value) > MAX_CHARS
            return _scalar(value)
        self._left -= 1
        if self._left < 0 or depth > MAX_DEPTH:
            self.is_partial = True
            return kind.__name__
        if isinstance(value, type | FunctionType | ModuleType):
            return kind.__name__
        if issubclass(kind, PRINTABLE) or _is_a(kind, "numpy", "generic"):
            return str(value)
        if issubclass(kind, set | frozenset):
            is_small = len(value) <= MAX_OBJECTS
            items = (
                [repr(Outliner().outline(each, MAX_DEPTH - 2)) for each in value]
                if is_small
                else []
            )
            self.is_partial |= not is_small
            return len(value), sorted(items)
        if _is_a(kind, "pandas", "DataFrame") or _is_a(kind, "pandas", "Series"):
            self.is_partial |= max(value.shape) >= SAMPLES
            return _table(value)
        if _is_a(kind, "matplotlib.artist", "Artist"):
            return kind.__name__

        found = look(value)
        self.is_partial |= found.kind in (Kind.LARGE, Kind.HIDDEN)
        if found.kind in (Kind.HIDDEN, Kind.FIXED) and not issubclass(kind, tuple):
            return kind.__name__
        if _is_a(kind, "numpy", "ndarray") and not value.dtype.hasobject:
            return value.dtype.str, found.summary
        parts = found.items if found.items is not None else found.children
        size = len(value) if issubclass(kind, dict | list | tuple) else 0
        return kind.__name__, size, [self.outline(each, depth + 1) for each in parts]


def _scalar(value: Any) -> object:
    if isinstance(value, str | bytes) and len(value) > MAX_CHARS:
        return len(value), value[:: len(value) // MAX_CHARS + 1]
    return hex(value) if type(value) is int else value


def _table(table: Any) -> object:
    """From the arrays themselves, since pandas takes milliseconds to cut a frame."""
    arrays = [*(block.values for block in table._mgr.blocks[:100]), *table._mgr.axes]
    samples = (
        each[..., :: each.shape[-1] // SAMPLES + 1] if each.ndim > 1 else _sample(each)
        for each in arrays
    )
    return table.shape, [each[:100].tolist() for each in samples]


def _sample(column: Any) -> Any:
    return column[:: len(column) // SAMPLES + 1]


def _is_a(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))
