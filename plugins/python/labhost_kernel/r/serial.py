"""Reads and writes plain vectors in R's serialization, version 2, in the machine's byte order."""

import io
import struct
from array import array
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

NA_INTEGER = -(2**31)
NA_REAL: float = struct.unpack("d", struct.pack("Q", 0x7FF00000000007A2))[0]

SYMBOL, PAIR, CHARACTERS, NULL, REFERENCE = 1, 2, 9, 254, 255
IS_OBJECT, HAS_ATTRIBUTES, HAS_TAG = 1 << 8, 1 << 9, 1 << 10
LATIN1, UTF8 = 1 << 14, 1 << 15
HEADER = b"B\n" + struct.pack("3i", 2, 0x40000, 0x20300)
INTEGER, TWO_INTEGERS = struct.Struct("i"), struct.Struct("2i")


class Kind(IntEnum):
    LOGICAL = 10
    INTEGER = 13
    DOUBLE = 14
    TEXT = 16
    LIST = 19
    RAW = 24


PACKED = {Kind.LOGICAL: "i", Kind.INTEGER: "i", Kind.DOUBLE: "d", Kind.RAW: "B"}


@dataclass
class Vector:
    """A missing text is None. Numbers are as R holds them, in anything with a buffer or a list."""

    kind: Kind
    values: Any
    attributes: dict[str, "Vector"] = field(default_factory=dict)

    def attribute(self, name: str) -> Any:
        return self.attributes[name].values if name in self.attributes else ()

    def is_a(self, name: str) -> bool:
        return name in self.attribute("class")


def texts(*values: str | None) -> Vector:
    return Vector(Kind.TEXT, values)


class Reader:
    def __init__(self, data: bytes) -> None:
        self._read = io.BytesIO(data).read
        self._symbols: list[str] = []
        self._read(len(HEADER))

    def value(self) -> Vector | None:
        flags = self._integer()
        if flags & 0xFF == NULL:
            return None
        kind, count = Kind(flags & 0xFF), self._integer()
        values: Any
        if kind in PACKED:
            values = array(PACKED[kind])
            values.frombytes(self._read(count * values.itemsize))
        else:
            read = self._text if kind == Kind.TEXT else self.value
            values = [read() for _ in range(count)]
        return Vector(kind, values, self._attributes() if flags & HAS_ATTRIBUTES else {})

    def _integer(self) -> int:
        number: int = INTEGER.unpack(self._read(4))[0]
        return number

    def _text(self) -> str | None:
        flags, size = TWO_INTEGERS.unpack(self._read(8))
        if size < 0:
            return None
        # Bytes that are no text are refused further on, by name.
        return self._read(size).decode("latin-1" if flags & LATIN1 else "utf-8", "surrogateescape")

    def _attributes(self) -> dict[str, Vector]:
        found = {}
        while self._integer() & 0xFF == PAIR:
            tag = self._integer()
            if tag & 0xFF == SYMBOL:
                self._symbols.append(self._text() or "")
            name = self._symbols[(tag >> 8) - 1 if tag & 0xFF == REFERENCE else -1]
            if value := self.value():
                found[name] = value
        return found


def loads(data: bytes) -> Vector | None:
    return Reader(data).value()


def dumps(value: Vector | None) -> bytes:
    parts = [HEADER]
    _write(value, parts)
    return b"".join(parts)


def _write(value: Vector | None, parts: list[bytes]) -> None:
    if value is None:
        parts.append(INTEGER.pack(NULL))
        return
    kind, values, attributes = value.kind, value.values, value.attributes
    flags = kind | (HAS_ATTRIBUTES if attributes else 0) | ("class" in attributes and IS_OBJECT)
    parts.append(TWO_INTEGERS.pack(flags, len(values)))
    if kind == Kind.LIST:
        for each in values:
            _write(each, parts)
    elif kind == Kind.TEXT:
        parts += map(_text, values)
    else:
        parts.append(
            (values if hasattr(values, "tobytes") else array(PACKED[kind], values)).tobytes()
        )
    for name, each in attributes.items():
        parts += [TWO_INTEGERS.pack(PAIR | HAS_TAG, SYMBOL), _text(name)]
        _write(each, parts)
    if attributes:
        parts.append(INTEGER.pack(NULL))


def _text(text: str | None) -> bytes:
    if text is None:
        return TWO_INTEGERS.pack(CHARACTERS, -1)
    if "\0" in text:
        raise ValueError("holds a NUL character, which no text in R can")
    data = text.encode()
    return TWO_INTEGERS.pack(CHARACTERS | UTF8, len(data)) + data
