"""Tables over time: a run's inputs as they are read, and its results as they are written."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import ModelError, short_repr, suggest
from .._base.files import FilePath
from .._base.variable import Variable
from .csv_reader import TIME, CsvTable, has_column, normalised, open_table
from .time_grid import INTERPOLATIONS

if TYPE_CHECKING:
    import xarray as xr

# A heading may end in its interpolation, as "gear.ratio:continuous".
_INTERPOLATION = re.compile(rf":\s*({'|'.join(INTERPOLATIONS)})$", re.IGNORECASE)
_MOST_COLUMNS_NAMED = 10


def match_columns(
    table: CsvTable, names: Sequence[str], variables: Mapping[str, Variable], what: str
) -> dict[int, Variable]:
    """The variable of each column, `time` among them. A column that matches none is an error."""
    known = {"time": TIME, **variables}
    by_normalised: dict[str, list[Variable]] = {}
    for name, variable in known.items():
        by_normalised.setdefault(normalised(name), []).append(variable)
    columns: dict[str, tuple[int, Variable]] = {}
    problems: list[str] = []
    for column, (cell, name) in enumerate(zip(table.header.cells, names, strict=True)):
        # A name may itself end in brackets, as `u[1]` does.
        whole = cell.removeprefix("'")
        exact = [known[spelling] for spelling in (cell, whole, name) if spelling in known]
        matches = exact[:1] or by_normalised.get(normalised(name), [])
        if len(problems) == _MOST_COLUMNS_NAMED:
            break
        if not cell:
            problems.append(f"column {column + 1} has no heading; name it, or remove it")
        elif len(matches) != 1:
            problems.append(f"column {short_repr(cell)} matches no {what}; {suggest(name, known)}")
        elif matches[0].name in columns:
            problems.append(f"{matches[0].name} has two columns; keep one")
        else:
            columns[matches[0].name] = column, matches[0]
    if problems:
        raise ModelError(*problems).within(f"line {table.header.number}")
    return dict(columns.values())


def read_input_table(path: FilePath, settable: Mapping[str, Variable]) -> dict[str, Any]:
    """A (times, values) pair for each column beside `time`, as `simulate` takes them."""
    with open_table(path, has_column("time"), "time,engine.throttle") as table:
        pieces = [_INTERPOLATION.split(name) for name, _ in table.headings]
        columns = match_columns(table, [name.strip() for name, *_ in pieces], settable, "input")
        values = dict(zip(columns.values(), table.read(columns), strict=True))
    return {
        variable.name: (values[TIME], values[variable], *map(str.lower, pieces[column][1:2]))
        for column, variable in columns.items()
        if variable is not TIME
    }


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
