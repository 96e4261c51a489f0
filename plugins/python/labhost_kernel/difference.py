"""Says how far apart two tables or arrays are, with the libraries that wrote them."""

import csv
import gzip
import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

MAX_VALUES = 50_000_000


@dataclass
class Tally:
    count: int = 0
    differing: int = 0
    first: str = ""
    largest: float = 0
    where: str = ""

    def add(self, differing: int, place: str, size: float) -> None:
        self.differing += differing
        self.first = self.first or place
        if size > self.largest:
            self.largest, self.where = size, place

    def __str__(self) -> str:
        if not self.differing:
            return f"All {self.count:,} values are equal, so only how they are stored differs."
        counted = f"{self.differing:,} of {self.count:,} values differ"
        if self.where:
            return f"{counted}, by at most {self.largest:.3g}, in {self.where}."
        return f"{counted}, first in {self.first}."


def measure(name: str, recorded: str, replayed: str) -> dict[str, Any]:
    kind = name.lower().removesuffix(".gz").rpartition(".")[2]
    if kind in ("csv", "tsv"):
        return {"detail": _tables(_rows(recorded, name), _rows(replayed, name))}
    if reader := READERS.get(kind):
        return {"detail": _arrays(reader(recorded), reader(replayed))}
    return {"detail": None}


def _rows(path: str, name: str) -> Iterator[list[str]]:
    opener: Any = gzip.open if name.lower().endswith(".gz") else open
    with opener(path, "rt", errors="replace", newline="") as file:
        header = file.readline()
        file.seek(0)
        yield from csv.reader(file, delimiter=max(",\t;", key=header.count))


def _tables(before: Iterator[list[str]], after: Iterator[list[str]]) -> str:
    tally, counts = Tally(), [0, 0]
    header: list[str] = []
    for number, rows in enumerate(zip_longest(before, after), 1):
        counts = [count + (row is not None) for count, row in zip(counts, rows, strict=True)]
        header = header or rows[0] or []
        for column, (old, new) in enumerate(zip_longest(*rows) if None not in rows else ()):
            tally.count += 1
            if old != new:
                label = header[column] if column < len(header) and header[column] else column + 1
                tally.add(1, f"row {number}, column {label}", _distance(old, new))
    if counts[0] != counts[1]:
        shared = f" In those that both have, {tally}" if tally.differing else ""
        return f"It had {counts[0]:,} rows, and has {counts[1]:,}.{shared}"
    return str(tally)


def _distance(old: str | None, new: str | None) -> float:
    try:
        size = abs(float(old or "") - float(new or ""))
    except ValueError:
        return 0
    return size if math.isfinite(size) else 0


def _arrays(before: dict[str, Any], after: dict[str, Any]) -> str:
    numpy = importlib.import_module("numpy")
    if only := sorted(before.keys() ^ after.keys()):
        return f"Only the {'record' if only[0] in before else 'replay'} has {only[0]}."
    tally = Tally()
    for name in before:
        if before[name].shape != after[name].shape:
            return f"The shape of {name} was {before[name].shape}, and is {after[name].shape}."
        if before[name].size > MAX_VALUES:
            return f"With over {MAX_VALUES:,} values, {name} is too large to measure."
        old, new = numpy.asarray(before[name]), numpy.asarray(after[name])
        differs = numpy.asarray((old != new) & ~((old != old) & (new != new)))
        tally.count += old.size
        if differs.any():
            is_numeric = old.dtype.kind in "iuf" and new.dtype.kind in "iuf"
            sizes = abs(old[differs].astype(float) - new[differs]) if is_numeric else numpy.zeros(1)
            tally.add(int(differs.sum()), name, float(sizes[numpy.isfinite(sizes)].max(initial=0)))
    return str(tally)


def _numpy(path: str) -> dict[str, Any]:
    numpy = importlib.import_module("numpy")
    loaded = numpy.load(path, mmap_mode="r")
    return {"the array": loaded} if isinstance(loaded, numpy.ndarray) else dict(loaded)


def _hdf5(path: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    importlib.import_module("h5py").File(path, "r").visititems(found.__setitem__)
    return {name: each for name, each in found.items() if getattr(each, "shape", None) is not None}


def _parquet(path: str) -> dict[str, Any]:
    table = importlib.import_module("pandas").read_parquet(path)
    return {f"column {name}": column.to_numpy() for name, column in table.items()}


def _image(path: str) -> dict[str, Any]:
    image = importlib.import_module("PIL.Image").open(path)
    return {"the pixels": importlib.import_module("numpy").asarray(image)}


READERS: dict[str, Callable[[str], dict[str, Any]]] = {
    **dict.fromkeys(("npy", "npz"), _numpy),
    **dict.fromkeys(("h5", "hdf5", "h5ad", "h5mu", "loom"), _hdf5),
    **dict.fromkeys(("png", "tif", "tiff", "jpg", "jpeg"), _image),
    "parquet": _parquet,
}
