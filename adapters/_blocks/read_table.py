"""A table of numbers for a user's own block."""

import contextlib
import warnings
from collections.abc import Iterable, Mapping
from typing import NoReturn

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, short_repr
from shaftnet.core._base.variable import Variable
from shaftnet.core._tables.columns import (
    Match,
    by_spelling,
    check_rising,
    column_of,
    header_test,
    is_spare,
    listing,
    read_matches,
    rows_with,
    stated_unit,
    time_by_another_name,
)
from shaftnet.core._tables.headings import converts, heading
from shaftnet.core._tables.lookups import Quantity, mentions
from shaftnet.core._tables.sheet import TIME, Sheet
from shaftnet.core._tables.sources import Source, open_sheet
from shaftnet.core._tables.text_sheet import TextSheet


def read_table(
    path: Source, columns: Mapping[str, str], *, skip_others: bool = False
) -> list[Array]:
    """Reads columns of numbers from a table, however it was saved.

        times, speeds = read_table(path, {"time": "s", "speed|v_car [km/h]": "m/s"})

    Args:
        path: The path of a CSV, MDF or NetCDF file, or a DataFrame or Dataset.
        columns: Each column's heading, and the unit to give it in or "". `|` stands between other
            spellings, which are headings or a column's number from 1. A spelling may end in the
            unit that the column is in, in brackets.
        skip_others: Silences the warning about further columns of a text file that hold anything
            but zeros.

    Returns:
        An array for each of `columns`, in that order. Where `time` is read, gaps are bridged.

    Raises:
        ModelError: A column is missing, has a unit that does not convert or holds a cell that is
            no number, or `time` in s falls.
    """
    if not isinstance(columns, Mapping) or not columns:
        raise ModelError(
            f'columns = {short_repr(columns)}: give headings and units, as {{"time": "s"}}'
        )
    spellings = [str(key).split("|") for key in columns]
    wanted = {name: "" for names in spellings for name in names}
    is_header = header_test([], wanted)
    with open_sheet(path, is_header, ",".join(names[0] for names in spellings)) as sheet:
        matches: list[Match] = []
        for names, unit in zip(spellings, columns.values(), strict=True):
            variable = Variable(heading(names[0]).name, "input", unit=unit)
            variable = TIME if variable == TIME else variable
            match = _find(sheet, names, variable, matches)
            match = match or _by_words(sheet, names, variable, matches, wanted)
            matches.append(match or _refuse(sheet, names, len(matches)))
        values = _without_gaps(sheet, matches, read_matches(sheet, matches))
        if not skip_others and (others := _unread(sheet, matches)):
            warnings.warn(f"{path}: these columns are not used: {', '.join(others)}", stacklevel=2)
    return values


def _find(sheet: Sheet, names: list[str], variable: Variable, taken: list[Match]) -> Match | None:
    plain = [name for name in names if not heading(name).unit]
    if match := by_spelling(sheet, variable, plain, taken):
        return match
    has_header = any(head.text for head in sheet.headings)
    for name in names:
        # Beside a heading, a number serves only where there are no headings.
        is_fallback = heading(name).name.isdecimal() and has_header and len(names) > 1
        if not is_fallback and (found := column_of(sheet, name)):
            column, unit = found
            if not converts(unit, variable.unit):
                raise ModelError(f"{short_repr(name)}: does not convert to {variable.unit or 1}")
            return Match(column, variable, unit or stated_unit(sheet, column, variable, None))
    return time_by_another_name(sheet, taken) if variable is TIME else None


def _by_words(
    sheet: Sheet, names: list[str], variable: Variable, taken: list[Match], wanted: Iterable[str]
) -> Match | None:
    """The one column such as `Vehicle speed (km/h)`: it has the name, and a unit that fits."""
    others = [Quantity(Variable(name, "input")) for name in wanted if name not in names]
    found = []
    for column, head in enumerate(sheet.headings):
        is_free = all(match.column != column for match in taken)
        is_named = mentions(head, Quantity(variable, tuple(names)))
        if is_free and is_named and not any(mentions(head, other) for other in others):
            with contextlib.suppress(ModelError):
                if variable.unit and (unit := stated_unit(sheet, column, variable, None)):
                    found.append(Match(column, variable, unit))
    return found[0] if len(found) == 1 else None


def _refuse(sheet: Sheet, names: list[str], position: int) -> NoReturn:
    key = "HEADING" if any(head.text for head in sheet.headings) else position + 1
    raise ModelError(
        f"{sheet.place()}has no columns headed {' or '.join(names)}; {listing(sheet)}. Head one "
        f'so, or add its heading or number where the block reads it, as "{names[0]}|{key}". If '
        f'the table does not state its unit, add that too, as "{names[0]}|{key} [UNIT]"'
    )


def _without_gaps(sheet: Sheet, matches: list[Match], columns: list[Array]) -> list[Array]:
    named = {match.variable.name: each for match, each in zip(matches, columns, strict=True)}
    has_time = any(match.variable is TIME for match in matches)
    rows = rows_with(sheet, {"time": named["time"]} if has_time else named, columns)
    if has_time:
        check_rising(sheet, named["time"], rows)
    columns = [each[rows] for each in columns]
    for match, values in zip(matches, columns, strict=True):
        if (gaps := np.isnan(values)).any():
            times, known = named["time"][rows], values[~gaps]
            if not match.variable.unit and (known == np.round(known)).all():
                # A gear or a switch holds its value.
                values[gaps] = known[np.maximum(np.cumsum(~gaps)[gaps] - 1, 0)]
            else:
                values[gaps] = np.interp(times[gaps], times[~gaps], known)
    return columns


def _unread(sheet: Sheet, matches: list[Match]) -> list[str]:
    if not isinstance(sheet, TextSheet):
        return []
    read = {match.column for match in matches}
    others = [n for n in range(len(sheet.headings)) if n not in read and not is_spare(sheet, n)]
    return [short_repr(sheet.headings[n].text or n + 1) for n in sheet.has_more_than_zeros(others)]
