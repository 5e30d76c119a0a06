"""A run's inputs, as they are read from a table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .._base.errors import ModelError, short_repr, suggest
from .._base.files import FilePath
from .._base.variable import Variable
from .csv_reader import TIME, CsvTable, has_column, normalised, open_table
from .sampling import INTERPOLATIONS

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
