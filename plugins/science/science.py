"""What `host.science` does inside the kernel: iteration, tables and DataFrames."""

import functools
import html
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Record = dict[str, Any]

PAGE_SIZE = 500
ROWS_SHOWN = 25
ATTRIBUTES_SHOWN = 5
CELL_CHARS = 120
BAR_WIDTH = 20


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


def install(host: Any) -> None:
    science = host.science
    search = science.search

    def iterate(
        database: str,
        query: str,
        max_records: int | None = None,
        filters: dict[str, Any] | None = None,
        *,
        timeout: float = 30,
        progress: bool = True,
        cursor: str | None = None,
    ) -> Iterator[Record]:
        """Yield every record that a search finds, once each, a page at a time.

        A failure on any page raises HostError, so a loop that ends has seen all that the
        upstream serves. To go on from the page that failed, pass the error's `cursor`.
        The progress bar goes to stderr.

        Example:
            for record in host.science.iter("pubmed", "CRISPR base editing", max_records=2000): ...
        """
        if max_records is not None and not (hasattr(max_records, "__index__") and max_records >= 0):
            message = "science.iter: max_records must be a whole number, 0 or more, or None."
            raise host.HostError(message, "invalid_input")
        # Hits move between pages when an upstream is updated meanwhile.
        seen: set[str] = set()
        is_resumed = cursor is not None
        is_drawn = False
        try:
            while len(seen) != max_records:
                wanted = PAGE_SIZE if max_records is None else max_records - len(seen)
                try:
                    page = search(database, query, min(PAGE_SIZE, wanted), cursor, filters, timeout)
                except host.HostError as error:
                    error.cursor = cursor
                    if seen:
                        error.__notes__ = [f"To go on after these records, pass cursor={cursor!r}."]
                    raise
                fresh = [record for record in page["results"] if record["id"] not in seen]
                seen.update(record["id"] for record in fresh)
                if progress:
                    goal = max_records if is_resumed else _goal(page, max_records)
                    _draw_progress(page["database"], len(seen), goal)
                    is_drawn = True
                yield from fresh
                cursor = page["next_cursor"]
                if cursor is None:
                    return
        finally:
            if is_drawn:
                print(file=sys.stderr)

    iterate.__name__, iterate.__qualname__ = "iter", "science.iter"
    vars(science).update(
        search=_with_table(search), fetch=_with_table(science.fetch), iter=iterate, to_df=to_df
    )
