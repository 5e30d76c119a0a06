"""Results and events, written as CSV."""

import csv
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import xarray as xr


def as_text(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + cell if re.match(r"\s*[=+\-@＝＋－＠]|['\t\r]", cell) else cell


def csv_bytes(names: Iterable[str], columns: Iterable[Any]) -> bytes:
    """Numbers keep every digit, Booleans are 0 or 1, and text stays text in a spreadsheet."""

    def cells(column: Any) -> list[Any]:
        if column.dtype.kind in "OUT":
            return [as_text(cell) if isinstance(cell, str) else cell for cell in column.tolist()]
        return list((column.astype(int) if column.dtype == bool else column).tolist())

    text = io.StringIO()
    # A semicolon or tab in a name must not start a cell where those are the delimiters.
    lists = [[as_text(name), *cells(column)] for name, column in zip(names, columns, strict=True)]
    plain = csv.writer(text, lineterminator="\n")
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in zip(*lists, strict=True):
        words = "".join(cell for cell in row if isinstance(cell, str))
        (quoting if re.search(r"[;\t\r]", words) else plain).writerow(row)
    data = text.getvalue()
    # Without the byte-order mark, Excel reads UTF-8 in the local code page.
    return data.encode("ascii" if data.isascii() else "utf-8-sig")


def _over(result: "xr.Dataset", dimension: str) -> list[str]:
    return [str(name) for name, values in result.data_vars.items() if values.dims == (dimension,)]


def result_csv(result: "xr.Dataset") -> bytes:
    names = ["time", *_over(result, "time")]
    return csv_bytes(names, [result[name].values for name in names])


def event_columns(result: "xr.Dataset") -> dict[str, Any]:
    """A result's events by heading. A run without any has no rows."""
    columns = dict.fromkeys(("time", "source", "kind", "value"), np.empty(0))
    found = {name.removeprefix("events."): result[name].values for name in _over(result, "event")}
    return {name: found[name] for name in columns if name in found} | found or columns


def events_csv(result: "xr.Dataset") -> bytes:
    columns = event_columns(result)
    return csv_bytes(columns, columns.values())
