"""A table of numbers for a user's own block."""

import warnings
from collections.abc import Mapping

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, short_repr
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.csv_reader import TIME, CsvTable, has_column, normalised, open_table


def read_table(
    path: FilePath, columns: Mapping[str, str], *, skip_others: bool = False
) -> list[Array]:
    """Reads columns of numbers from a CSV file, however a spreadsheet saved it.

        times, speeds = read_table(path, {"time": "s", "speed|velocity": "m/s"})

    Args:
        path: The CSV file.
        columns: Each column's heading, with `|` between other spellings, and its unit or "".
        skip_others: Silences the warning about further columns that hold anything but zeros.

    Returns:
        An array for each of `columns`, in that order.

    Raises:
        ModelError: A column is missing, states another unit or holds a cell that is no number, or
            `time` in s falls.
    """
    if not isinstance(columns, Mapping) or not columns:
        raise ModelError(
            f'columns = {short_repr(columns)}: give headings and units, as {{"time": "s"}}'
        )
    spellings = [key.split("|") for key in columns]
    is_header = has_column(*(name for names in spellings for name in names))
    with open_table(path, is_header, ",".join(names[0] for names in spellings)) as table:
        variables = {}
        for names, unit in zip(spellings, columns.values(), strict=True):
            variable = Variable(names[0], "input", unit=unit)
            variables[_find(table, names)] = TIME if variable == TIME else variable
        values = table.read(variables)
    if not skip_others and (others := _unread(table, set(variables))):
        warnings.warn(f"{path}: these columns are not used: {', '.join(others)}", stacklevel=2)
    return [np.array(column) for column in values]


def _find(table: CsvTable, names: list[str]) -> int:
    wanted = set(map(normalised, names))
    found = [n for n, (name, _) in enumerate(table.headings) if normalised(name) in wanted]
    if len(found) != 1:
        cause = f"has {len(found) or 'no'} columns headed {' or '.join(names)}"
        raise ModelError(f"line {table.header.number}: {cause}; give one")
    return found[0]


def _unread(table: CsvTable, read: set[int]) -> list[str]:
    return [
        short_repr(cell)
        for column, cell in enumerate(table.header.cells)
        if column not in read
        and any(column < len(row) and row[column].strip("0.,") for _, row in table.rows)
    ]
