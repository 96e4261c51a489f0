"""Turns R's vectors into JSON values, and back. What cannot cross intact is refused, by name."""

import math
from array import array
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from typing import Any

from ..errors import HostError
from ..values import UnsendableError, plain_value
from .serial import NA_INTEGER, NA_REAL, Kind, Vector, texts

Schema = dict[str, Any]
MAX_EXACT = 2**53
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def refusal(place: str, reason: str) -> HostError:
    return HostError(f'"{place[:120]}" {reason}.', "invalid_input")


def to_json(vector: Vector | None, place: str, schema: Schema | None = None) -> Any:
    """R has no scalars, so one element is a list only if the schema wants one, or within `I()`."""
    if vector is None:
        return None
    schema = schema or {}
    if vector.is_a("data.frame"):
        return _rows(vector, place)
    names = vector.attribute("names")
    if vector.kind == Kind.LIST:
        items = [
            to_json(each, _place_in(place, names, at), _schema_in(schema, names, at))
            for at, each in enumerate(vector.values)
        ]
    else:
        items = elements(vector, place)
        if None in items:
            at = f"{place}[{items.index(None) + 1}]" if len(items) > 1 else place
            raise refusal(at, "is NA or NaN. Leave it out, or put NULL in a list for JSON's null")

    types = _types_of(schema)
    if len(shape := vector.attribute("dim")) > 1:
        return _nested(items, list(shape))
    is_object = "names" in vector.attributes or (types == {"object"} and not items)
    if is_object and not (types and "object" not in types):
        return keyed(names, items, place)
    is_scalar = vector.kind != Kind.LIST and len(items) == 1 and not vector.is_a("AsIs")
    return items[0] if is_scalar and types != {"array"} else items


def keyed(names: Sequence[str | None], items: list[Any], place: str) -> dict[str, Any]:
    if not all(names) or len(set(names)) < len(names):
        raise refusal(place, "has names that are missing or repeated")
    return dict(zip(map(str, names), items, strict=True))


def elements(vector: Vector, place: str) -> list[Any]:
    """Of a vector that is no list. A missing one is None, and a factor's is its label."""
    values = vector.values
    if vector.kind == Kind.TEXT:
        return list(values)
    if vector.is_a("integer64"):
        return [None if each == -(2**63) else each for each in array("q", values.tobytes())]
    if vector.is_a("difftime"):
        raise refusal(place, "is a difftime. Give as.numeric(x, units = ...)")
    convert = _converter(vector)
    missing = math.isnan if vector.kind == Kind.DOUBLE else NA_INTEGER.__eq__
    return [None if missing(each) else convert(each) for each in values]


def _converter(vector: Vector) -> Any:
    if vector.is_a("factor"):
        levels = vector.attribute("levels")
        return lambda code: levels[code - 1]
    if vector.is_a("Date"):
        return lambda days: date(1970, 1, 1) + timedelta(days=days)
    if vector.is_a("POSIXct"):
        return lambda seconds: EPOCH + timedelta(seconds=seconds)
    if vector.kind == Kind.DOUBLE:
        # A number that is typed in R is a double.
        return lambda it: int(it) if it.is_integer() and abs(it) <= MAX_EXACT else it
    return bool if vector.kind == Kind.LOGICAL else int


def row_count(table: Vector) -> int:
    names = table.attribute("row.names")
    return abs(names[1]) if len(names) == 2 and names[0] == NA_INTEGER else len(names)


def _rows(table: Vector, place: str) -> list[dict[str, Any]]:
    """In a table, NA is null. Row names become a column, so that genes do not lose their names."""
    names = list(table.attribute("names"))
    columns = [
        _cells(each, f"{place}${name}") for name, each in zip(names, table.values, strict=True)
    ]
    if table.attributes["row.names"].kind == Kind.TEXT:
        names, columns = ["_row", *names], [table.attribute("row.names"), *columns]
    return [keyed(names, [each[at] for each in columns], place) for at in range(row_count(table))]


def _cells(column: Vector, place: str) -> list[Any]:
    if column.kind == Kind.LIST or "dim" in column.attributes:
        cells = to_json(column, place, {"type": "array"})
        return list(cells)
    return elements(column, place)


def _nested(items: list[Any], shape: list[int]) -> list[Any]:
    """R holds a matrix column by column, and this gives its rows."""
    first, *rest = shape
    return [_nested(items[at::first], rest) for at in range(first)] if rest else items


def _place_in(place: str, names: Sequence[str], at: int) -> str:
    return f"{place}${names[at]}" if names and names[at] else f"{place}[[{at + 1}]]"


def _options_of(schema: Schema) -> list[Schema]:
    options = schema.get("anyOf") or schema.get("oneOf")
    return [each for option in options for each in _options_of(option)] if options else [schema]


def _types_of(schema: Schema) -> set[str]:
    """Empty if it takes anything."""
    given = [option.get("type") for option in _options_of(schema)]
    if not all(given):
        return set()
    return {each for it in given for each in (it if isinstance(it, list) else [str(it)])} - {"null"}


def _schema_in(schema: Schema, names: Sequence[str], at: int) -> Schema:
    for option in _options_of(schema):
        inner = option.get("items")
        if names:
            inner = option.get("properties", {}).get(names[at], option.get("additionalProperties"))
        if isinstance(inner, dict):
            return inner
    return {}


def from_json(value: Any, place: str) -> Vector | None:
    """A list of records is a data frame. A list of one is within `I()`, and so stays a list."""
    if value is None or isinstance(value, Vector):
        return value
    if isinstance(value, bool | int | float | str):
        return _atomic([value])
    if isinstance(value, bytes):
        return Vector(Kind.RAW, memoryview(value))
    if isinstance(value, Mapping):
        items = [from_json(each, f"{place}${key}") for key, each in value.items()]
        return Vector(Kind.LIST, items, {"names": texts(*map(str, value))})
    if isinstance(value, list | tuple | range | Iterator):
        found = _column(list(value), place)
        if len(found.values) == 1 and found.kind != Kind.LIST:
            found.attributes["class"] = texts("AsIs")
        return found
    if type(value).__module__.startswith(("pandas", "numpy")):
        from .tables import from_python

        return from_python(value, place)
    try:
        return from_json(plain_value(value), place)
    except UnsendableError:
        raise refusal(place, f"is a {type(value).__name__}, which R cannot hold") from None


def _column(items: list[Any], place: str) -> Vector:
    if items and all(isinstance(each, Mapping) for each in items):
        names = list(dict.fromkeys(key for each in items for key in each))
        columns = [_column([each.get(name) for each in items], f"{place}${name}") for name in names]
        return data_frame(list(map(str, names)), columns, len(items))
    if found := items and _atomic(items):
        return found
    return Vector(Kind.LIST, [from_json(it, f"{place}[[{at}]]") for at, it in enumerate(items, 1)])


def data_frame(names: list[str], columns: list[Vector], count: int) -> Vector:
    rows = Vector(Kind.INTEGER, [NA_INTEGER, -count] if count else [])
    return Vector(
        Kind.LIST,
        columns,
        {"names": texts(*names), "class": texts("data.frame"), "row.names": rows},
    )


def _atomic(items: list[Any]) -> Vector | None:
    """None unless they are scalars of one type. An integer that a double would round is a text."""
    present = [each for each in items if each is not None]

    def filled(kind: Kind, missing: Any) -> Vector:
        return Vector(kind, [missing if each is None else each for each in items])

    if all(isinstance(each, bool) for each in present):
        return filled(Kind.LOGICAL, NA_INTEGER)
    if all(isinstance(each, str) for each in present):
        return Vector(Kind.TEXT, items)
    if not all(isinstance(each, int | float) and not isinstance(each, bool) for each in present):
        return None
    largest = max((abs(each) for each in present if isinstance(each, int)), default=0)
    if largest > MAX_EXACT:
        return Vector(Kind.TEXT, [None if each is None else str(each) for each in items])
    if largest < -NA_INTEGER and all(isinstance(each, int) for each in present):
        return filled(Kind.INTEGER, NA_INTEGER)
    return filled(Kind.DOUBLE, NA_REAL)
