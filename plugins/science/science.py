"""What `host.science` does inside the kernel: operations, iteration, tables and DataFrames."""

import functools
import hashlib
import html
import importlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

Record = dict[str, Any]

PAGE_SIZE = 500
ROWS_SHOWN = 25
ATTRIBUTES_SHOWN = 5
CELL_CHARS = 120
BAR_WIDTH = 20
PAGING = {
    "limit": {"type": "integer", "description": "The most records to give, up to 500."},
    "cursor": {"type": "string", "description": "The next_cursor of the page before."},
    "timeout": {"type": "number", "default": 30, "description": "Seconds for each request."},
}
ITER_OPTIONS = {"max_records", "progress", "cursor", "timeout"}


class Results(dict[str, Any]):
    """A search or fetch result: a plain dict that shows as a table."""

    def to_df(self) -> Any:
        """One row for each record. The provenance and warnings are in the frame's `attrs`."""
        frame = to_df(self["results"])
        frame.attrs.update({key: value for key, value in self.items() if key != "results"})
        return frame

    def _repr_html_(self) -> str:
        records = self["results"][:ROWS_SHOWN]
        names = list(dict.fromkeys(name for each in records for name in each["attributes"]))
        columns = names[:ATTRIBUTES_SHOWN]
        header = "".join(f"<th>{_cell(name)}</th>" for name in ["id", "title", *columns])
        rows = "".join(_row(record, columns) for record in records)
        total = "" if self["total"] in (None, self["count"]) else f" of {self['total']:,}"
        shown = f", the first {ROWS_SHOWN} shown" if self["count"] > ROWS_SHOWN else ""
        lines = [f"{self['source']}: {self['count']:,}{total} record(s){shown}", *self["warnings"]]
        if "genome_build" in self:
            lines.append(f"Coordinates are on {self['genome_build']}.")
        if "_security_warning" in self:
            lines.append(str(self["_security_warning"]))
        notes = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        table = f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"
        # The classes stop notebooks from typesetting what lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{notes}{table if rows else ""}</div>'

    def __reduce__(self) -> tuple[Any, ...]:
        # This module exists only in a kernel, and a pickle must open anywhere.
        return dict, (dict(self),)


def _row(record: Record, columns: list[str]) -> str:
    name = _cell(record["id"])
    if record["url"].startswith(("https://", "http://")):
        name = f'<a href="{html.escape(record["url"])}" target="_blank" rel="noopener">{name}</a>'
    details = [record["title"], *(record["attributes"].get(column, "") for column in columns)]
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in [name, *map(_cell, details)]) + "</tr>"


def _cell(value: Any) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return html.escape(text if len(text) <= CELL_CHARS else text[: CELL_CHARS - 1] + "…")


def to_df(records: Iterable[Record]) -> Any:
    """A DataFrame of a result, or of any records, with a column for each attribute.

    Example:
        host.science.to_df(host.science.iter("uniprot", "kinase", max_records=2000))
    """
    if isinstance(records, dict):
        return Results(records).to_df()
    pandas = importlib.import_module("pandas")
    own = ["id", "title", "url", "type"]
    rows = [
        {key: record[key] for key in own}
        | {f"attributes.{key}" if key in own else key: v for key, v in record["attributes"].items()}
        for record in records
    ]
    return pandas.DataFrame(rows, columns=None if rows else own)


def _draw_progress(database: str, done: int, goal: int | None) -> None:
    count = f"{done:,}"
    if goal:
        filled = min(BAR_WIDTH, BAR_WIDTH * done // goal)
        count = f"|{'█' * filled:{BAR_WIDTH}}| {done:,}/{goal:,}"
    print(f"\r{database}: {count} records", end="", file=sys.stderr, flush=True)


def _goal(page: dict[str, Any], max_records: int | None) -> int | None:
    reachable = None if page["total"] is None else page["total"] - page["out_of_reach"]
    return min((bound for bound in (reachable, max_records) if bound is not None), default=None)


def _with_table(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*positional: Any, **named: Any) -> Results:
        return Results(method(*positional, **named))

    return call


def _pages(
    host: Any,
    read: Callable[[int, str | None], dict[str, Any]],
    key: Callable[[Record], str],
    max_records: int | None,
    progress: bool,
    cursor: str | None,
) -> Iterator[Record]:
    if max_records is not None and not (hasattr(max_records, "__index__") and max_records >= 0):
        message = "science.iter: max_records must be a whole number, 0 or more, or None."
        raise host.HostError(message, "invalid_input")
    # Hits move between pages when an upstream is updated meanwhile.
    seen: set[str] = set()
    count, is_resumed, is_drawn = 0, cursor is not None, False
    try:
        while count != max_records:
            wanted = PAGE_SIZE if max_records is None else max_records - count
            try:
                page = read(min(PAGE_SIZE, wanted), cursor)
            except host.HostError as error:
                error.cursor = cursor
                if seen:
                    error.__notes__ = [f"To go on after these records, pass cursor={cursor!r}."]
                raise
            fresh = [record for record in page["results"] if key(record) not in seen]
            seen.update(map(key, fresh))
            count += len(fresh)
            if progress:
                goal = max_records if is_resumed else _goal(page, max_records)
                _draw_progress(page["database"], count, goal)
                is_drawn = True
            yield from fresh
            cursor = page["next_cursor"]
            if cursor is None:
                return
    finally:
        if is_drawn:
            print(file=sys.stderr)


def _whole(record: Record) -> str:
    """An operation's rows may share an id, as one gene's do in several tissues."""
    return hashlib.sha1(json.dumps(record).encode(), usedforsecurity=False).hexdigest()


def _operation(host: Any, database: str, operation: dict[str, Any]) -> Callable[..., Results]:
    signatures = importlib.import_module("labhost_kernel.signatures")
    name, schema = operation["name"], operation["input_schema"]
    arguments = list(schema["properties"])

    def bind(positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        if len(positional) > len(arguments) or named.keys() & arguments[: len(positional)]:
            message = f"{database}.{name}({', '.join(arguments)}) was given too many arguments."
            raise host.HostError(message, "invalid_input")
        return {**dict(zip(arguments, positional, strict=False)), **named}

    def run(*positional: Any, **named: Any) -> Results:
        paging = {key: named.pop(key) for key in PAGING.keys() & named.keys()}
        result: Results = host.science.run(database, name, bind(positional, named), **paging)
        return result

    def iterate(*positional: Any, **named: Any) -> Iterator[Record]:
        """Yield every record, through all pages. It also takes the options of `science.iter`."""
        options = {key: named.pop(key) for key in named.keys() & ITER_OPTIONS}
        given = bind(positional, named)
        records: Iterator[Record] = host.science.iter(
            database, operation=name, input=given, **options
        )
        return records

    whole = {**schema, "properties": {**schema["properties"], **PAGING}}
    method = {**operation, "input_schema": whole, "output_schema": {"type": "object"}}
    run.__name__, run.__qualname__ = name, f"science.{database.replace('-', '_')}.{name}"
    run.__module__, run.__doc__ = "host", signatures.docstring(method)
    vars(run).update(__signature__=signatures.signature(method), iter=iterate)
    return run


def _with_databases(host: Any) -> type:
    namespace: Any = type(host)

    class Science(namespace):  # type: ignore[misc]
        """Asks the host each time, since an operator can add or change a database at any time."""

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                return super().__getattr__(name)
            try:
                found = self.describe(name)
            except host.HostError as error:
                if not error.message.startswith("Unknown database"):
                    raise
                return super().__getattr__(name)
            lines = [f"{each['name']}: {each['summary']}" for each in found["operations"]]
            about = [
                found["source"],
                *lines,
                "",
                f"Licence: {found['licence']}",
                f"Cite: {found['cite']}",
            ]
            database = namespace(f"host.science.{name}", "\n".join(about))
            for each in found["operations"]:
                setattr(database, each["name"], _operation(host, found["id"], each))
            return database

        def __dir__(self) -> list[str]:
            names: list[str] = super().__dir__()
            with suppress(host.HostError):
                names += [it["id"].replace("-", "_") for it in self.list_databases()["databases"]]
            return names

    return Science


def install(host: Any) -> None:
    science = host.science
    search, run = science.search, science.run

    def iterate(
        database: str,
        query: str | None = None,
        max_records: int | None = None,
        filters: dict[str, Any] | None = None,
        *,
        timeout: float = 30,
        progress: bool = True,
        cursor: str | None = None,
        operation: str | None = None,
        input: dict[str, Any] | None = None,
    ) -> Iterator[Record]:
        """Yield every record that a search or an operation finds, once each, a page at a time.

        A failure on any page raises HostError, so a loop that ends has seen all that the
        upstream serves. To go on from the page that failed, pass the error's `cursor`.
        The progress bar goes to stderr.

        Example:
            for record in host.science.iter("pubmed", "CRISPR base editing", max_records=2000): ...
        """
        if operation is not None and (query is not None or filters is not None):
            message = "science.iter: an operation takes input, and no query or filters."
            raise host.HostError(message, "invalid_input")

        def read(limit: int, cursor: str | None) -> Any:
            if operation is None:
                return search(database, query, limit, cursor, filters, timeout)
            return run(database, operation, input, limit, cursor, timeout)

        key = _whole if operation not in (None, "search") else lambda record: str(record["id"])
        return _pages(host, read, key, max_records, progress, cursor)

    iterate.__name__, iterate.__qualname__ = "iter", "science.iter"
    tables = {name: _with_table(getattr(science, name)) for name in ("search", "fetch", "run")}
    vars(science).update(tables, iter=iterate, to_df=to_df)
    science.__class__ = _with_databases(host)
