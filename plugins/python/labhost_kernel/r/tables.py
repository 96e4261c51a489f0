"""Passes pandas' and numpy's values to R and back, with their types."""

import datetime
import importlib
from typing import Any

from .serial import NA_INTEGER, NA_REAL, Kind, Vector, texts
from .values import MAX_EXACT, data_frame, elements, from_json, keyed, refusal, row_count

np: Any = importlib.import_module("numpy")
pd: Any = importlib.import_module("pandas")

SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def from_python(value: Any, place: str) -> Vector | None:
    if isinstance(value, pd.DataFrame):
        return _from_frame(value, place)
    if isinstance(value, pd.Series):
        vector = _from_column(value, place)
        if _labels(value.index, place):
            vector.attributes["names"] = texts(*map(str, value.index))
        return vector
    vector = _from_column(
        pd.Series(np.ravel(value, "F") if np.ndim(value) > 1 else _listed(value)), place
    )
    if np.ndim(value) > 1:
        vector.attributes["dim"] = Vector(Kind.INTEGER, list(value.shape))
    return vector


def _listed(value: Any) -> Any:
    return value if np.ndim(value) else [value]


def _from_frame(frame: Any, place: str) -> Vector:
    if frame.columns.nlevels > 1:
        raise refusal(place, "has columns on several levels. Give each one name")
    names = list(map(str, frame.columns))
    columns = [_from_column(frame.iloc[:, at], f"{place}${it}") for at, it in enumerate(names)]
    table = data_frame(names, columns, len(frame))
    if labels := _labels(frame.index, place):
        table.attributes["row.names"] = labels
    return table


def _labels(index: Any, place: str) -> Vector | None:
    """R counts from 1 where pandas counts from 0, and neither is then a label."""
    if index.equals(pd.RangeIndex(len(index))):
        return None
    labels = _from_column(pd.Series(index), place) if index.nlevels == 1 else None
    if labels and labels.is_a("factor"):
        labels = texts(*map(str, index))
    is_plain = labels and labels.kind in (Kind.TEXT, Kind.INTEGER) and not labels.attributes
    if not is_plain or not index.is_unique or index.hasnans:
        reason = "has an index that is not of unique texts or integers. Use reset_index() first"
        raise refusal(place, reason)
    return labels


def _from_column(column: Any, place: str) -> Vector:
    dtype, is_missing = column.dtype, column.isna().to_numpy()

    def doubles(values: Any, **attributes: Vector) -> Vector:
        numbers = values.to_numpy("float64", na_value=np.nan)
        return Vector(Kind.DOUBLE, np.where(is_missing, NA_REAL, numbers), attributes)

    def integers(kind: Kind, values: Any, **attributes: Vector) -> Vector:
        numbers = values.to_numpy("int32", na_value=0)
        return Vector(kind, np.where(is_missing, NA_INTEGER, numbers).astype("int32"), attributes)

    if isinstance(dtype, pd.CategoricalDtype):
        classes = texts("ordered", "factor") if dtype.ordered else texts("factor")
        codes, levels = column.cat.codes.astype("int32") + 1, texts(*map(str, dtype.categories))
        return integers(Kind.INTEGER, codes, levels=levels, **{"class": classes})
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind == "boolean":
        return integers(Kind.LOGICAL, column.astype("boolean"))
    if kind == "integer":
        largest = 0 if is_missing.all() else max(-int(column.min()), int(column.max()))
        if largest > MAX_EXACT:
            raise refusal(place, "holds an integer that R would round. Use astype(str) first")
        numbers = column.astype("Int64")
        return integers(Kind.INTEGER, numbers) if largest < -NA_INTEGER else doubles(numbers)
    if kind in ("floating", "mixed-integer-float"):
        return doubles(column.astype("Float64"))
    if kind in ("datetime64", "datetime"):
        times = pd.to_datetime(column)
        # A time with no zone keeps its reading. R knows a zone only by its name.
        zone = texts(str(times.dt.tz) if "/" in str(times.dt.tz) else "UTC")
        since = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")
        return doubles(
            since.dt.total_seconds(), tzone=zone, **{"class": texts("POSIXct", "POSIXt")}
        )
    if kind == "date":
        days = column.map(lambda day: (day - datetime.date(1970, 1, 1)).days, na_action="ignore")
        return doubles(days.astype("Float64"), **{"class": texts("Date")})
    if kind in ("timedelta64", "timedelta"):
        seconds = pd.to_timedelta(column).dt.total_seconds()
        return doubles(seconds, units=texts("secs"), **{"class": texts("difftime")})
    items = [None if gone else each for each, gone in zip(column, is_missing, strict=True)]
    if kind in ("string", "empty"):
        return Vector(Kind.TEXT, items)
    if dtype.kind != "O" or pd.api.types.is_extension_array_dtype(dtype):
        raise refusal(place, f"is of type {dtype}, which R cannot hold")
    return Vector(Kind.LIST, [from_json(it, f"{place}[[{at}]]") for at, it in enumerate(items, 1)])


def to_python(vector: Vector | None, place: str) -> Any:
    """One element is a scalar, a named vector a Series, and a matrix with names a DataFrame."""
    if vector is None:
        return None
    if vector.is_a("data.frame"):
        return _to_frame(vector, place)
    names, shape = vector.attribute("names"), list(vector.attribute("dim"))
    if vector.kind == Kind.LIST:
        items = [to_python(it, f"{place}[[{at}]]") for at, it in enumerate(vector.values, 1)]
        return keyed(names, items, place) if names else items
    column = _to_column(vector, place)
    labels = [each and each.values for each in vector.attribute("dimnames")]
    if len(shape) > 1:
        values = np.asarray(column).reshape(shape, order="F")
        if any(labels) and len(shape) > 2:
            raise refusal(
                place, "has names on over two dimensions. Use as.data.frame.table() first"
            )
        return pd.DataFrame(values, *labels) if any(labels) else values
    if names := names or next(iter(labels), None):
        return column.set_axis(names)
    if len(column) == 1 and not vector.is_a("AsIs"):
        return None if column.isna().all() else column.tolist()[0]
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _to_frame(table: Vector, place: str) -> Any:
    columns = []
    for name, vector in zip(table.attribute("names"), table.values, strict=True):
        inner = f"{place}${name}"
        if vector.is_a("data.frame"):
            columns.append(_to_frame(vector, inner).reset_index(drop=True).add_prefix(f"{name}."))
        elif "dim" in vector.attributes and len(vector.values) != row_count(table):
            raise refusal(inner, "is a matrix within a table. Give each of its columns its own")
        else:
            columns.append(_to_column(vector, inner).rename(name))
    frame = pd.concat(columns, axis=1) if columns else pd.DataFrame(index=range(row_count(table)))
    labels = list(table.attribute("row.names"))
    return frame if not labels or labels[0] == NA_INTEGER else frame.set_axis(labels)


def _to_column(vector: Vector, place: str) -> Any:
    if vector.kind == Kind.LIST:
        return pd.Series([to_python(each, place) for each in vector.values], dtype=object)
    if vector.kind == Kind.TEXT or vector.is_a("Date"):
        return pd.Series(elements(vector, place))
    if vector.is_a("integer64"):
        return pd.Series(elements(vector, place), dtype="Int64")
    values = np.array(vector.values)
    is_missing = np.isnan(values) if vector.kind == Kind.DOUBLE else values == NA_INTEGER
    if vector.is_a("factor"):
        codes = np.where(is_missing, -1, values.astype("int64") - 1)
        levels = list(vector.attribute("levels"))
        if None in levels:
            raise refusal(place, "has NA among its levels. Use droplevels(x, NA) first")
        return pd.Series(pd.Categorical.from_codes(codes, levels, vector.is_a("ordered")))
    if vector.is_a("POSIXct") or vector.is_a("difftime"):
        return _to_times(vector, np.where(is_missing, np.nan, values))
    if vector.kind == Kind.DOUBLE:
        return pd.Series(np.where(is_missing, np.nan, values))
    plain, nullable = ("bool", "boolean") if vector.kind == Kind.LOGICAL else ("int64", "Int64")
    column = pd.Series(values.astype(plain))
    return column.astype(nullable).mask(is_missing) if is_missing.any() else column


def _to_times(vector: Vector, amounts: Any) -> Any:
    """A double holds a date's microseconds, and no more."""
    unit = SECONDS_IN[next(iter(vector.attribute("units")), "secs")]
    spans = pd.Series(np.round(amounts * unit * 1e6).astype("timedelta64[us]"))
    if vector.is_a("difftime"):
        return spans
    zone = next(iter(vector.attribute("tzone")), "") or "UTC"
    return (pd.Timestamp(0, unit="us", tz="UTC") + spans).dt.tz_convert(zone)
