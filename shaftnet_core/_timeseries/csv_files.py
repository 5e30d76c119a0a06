"""Results and events, written as CSV."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .._base.arrays import Array
from .._base.variable import Variable
from .results import variables_over

if TYPE_CHECKING:
    import xarray as xr

try:
    from orjson import OPT_SERIALIZE_NUMPY, dumps

    _HAS_ORJSON = True
except ImportError:  # an install leaves it out where it has no wheel
    _HAS_ORJSON = False

_NUMBERS_PER_WRITE = 100_000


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


def _number_lines(columns: Any) -> list[bytes]:
    """Each row as text, with the fewest digits that read back as the same bits."""
    rows = np.ascontiguousarray(columns.T)
    if not (_HAS_ORJSON and np.isfinite(rows).all()):
        return [",".join(map(repr, row)).encode() for row in rows.tolist()]
    # A JSON array of numbers is a line of CSV, and orjson writes it far faster than `repr`.
    return dumps(rows, option=OPT_SERIALIZE_NUMPY)[2:-2].split(b"],[")


class CsvSink:
    """Writes a run's rows to `file`."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        names = ["time", *(variable.name for variable in variables)]
        self._file.write(csv_bytes(names, [np.empty(0)] * len(names)))
        kinds = itertools.groupby([False, *(variable.is_boolean for variable in variables)])
        # Neighbouring columns that are all Boolean, or all not, are turned into text together.
        self._groups = [(is_boolean, len(list(group))) for is_boolean, group in kinds]

    def _texts(self, table: Array) -> Iterator[list[bytes]]:
        for is_boolean, count in self._groups:
            group, table = table[:count], table[count:]
            yield _number_lines((group != 0).view(np.int8) if is_boolean else group)

    def add(self, times: Array, columns: Array) -> None:
        count = max(_NUMBERS_PER_WRITE // (len(columns) + 1), 32)
        for first in range(0, len(times), count):
            rows = slice(first, first + count)
            texts = self._texts(np.vstack([times[rows], columns[:, rows]]))
            self._file.write(b"\n".join(map(b",".join, zip(*texts, strict=True))) + b"\n")
        self._file.flush()


def event_columns(result: "xr.Dataset") -> dict[str, Any]:
    """A result's events by heading. A run without any has no rows."""
    columns = dict.fromkeys(("time", "source", "kind", "value"), np.empty(0))
    found = {
        n.removeprefix("events."): v.values for n, v in variables_over(result, "event").items()
    }
    return {name: found[name] for name in columns if name in found} | found or columns


def events_csv(result: "xr.Dataset") -> bytes:
    columns = event_columns(result)
    return csv_bytes(columns, columns.values())
