"""Signals over time: inputs, measurements and expected values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError, short_repr
from .._base.variable import Variable, suggest_settable
from .columns import (
    TIME_SPELLINGS,
    Columns,
    Match,
    Names,
    by_spelling,
    check_rising,
    header_test,
    is_spare,
    listing,
    picked,
    placed,
    read_matches,
    rows_with,
    time_by_another_name,
)
from .sheet import TIME, Sheet
from .sources import open_sheet

_MOST_COLUMNS_NAMED = 10


@dataclass(frozen=True)
class Log:
    # In seconds. They never fall.
    times: Array
    # By variable, in its unit, with NaN where a sample is missing.
    values: Mapping[str, Array]
    # "continuous" or "discrete", for the variables whose headings say so.
    interpolations: Mapping[str, str]
    # For messages: its heading, and its unit, which is empty if nothing states it.
    time_column: str
    time_unit: str
    # By variable, the heading of each column that states no unit.
    without_unit: Mapping[str, str]

    def samples(self, name: str) -> tuple[Array, Array]:
        """One signal's times and values, without its gaps."""
        values = self.values[name]
        known = ~np.isnan(values)
        return (self.times, values) if known.all() else (self.times[known], values[known])


def read_log(
    source: object, variables: Mapping[str, Variable], columns: Columns = None, what: str = "input"
) -> Log:
    """Reads `time` and the signals beside it.

    Args:
        source: A `Source`, or a dict of columns.
        variables: All that a column may stand for, by name.
        columns: The columns to read. Without it, each must name a variable or be spare.
        what: What a message calls one of `variables`.
    """
    names = Names({"time": TIME, **variables})
    is_header = header_test(["time", *TIME_SPELLINGS], columns)
    with open_sheet(source, is_header, f"time,{next(iter(variables), 'signal')}") as sheet:
        matches = picked(sheet, columns, names, what)
        time = next((match for match in matches if match.variable is TIME), None)
        time = time or _time_column(sheet, matches)
        if not columns:
            matches = _by_headings(sheet, names, time, what)
        signals = [match for match in matches if match.variable is not TIME]
        if not signals:
            raise ModelError(f"has no {what} beside its time; {listing(sheet)}")
        times, *values = read_matches(sheet, [time, *signals])
        rows = rows_with(sheet, {"time": times}, values)
        check_rising(sheet, times, rows)
        kept = slice(None) if len(rows) == len(times) else rows
        return Log(
            times[kept],
            {m.variable.name: each[kept] for m, each in zip(signals, values, strict=True)},
            {m.variable.name: m.interpolation for m in signals if m.interpolation},
            sheet.headings[time.column].text or str(time.column + 1),
            time.unit,
            {m.variable.name: sheet.headings[m.column].text for m in signals if not m.unit},
        )


def _how_to_pick(key: str, name: str) -> str:
    return f'columns={{"{key}": "{name}"}}, or --column "{key}={name}"'


def _time_column(sheet: Sheet, taken: list[Match]) -> Match:
    if match := by_spelling(sheet, TIME, ["time"], taken) or time_by_another_name(sheet, taken):
        return match
    first = sheet.headings[0].text or "1"
    raise ModelError(
        f"{sheet.place()}has no column of time; {listing(sheet)}. Pick the time and each signal, "
        f"as in {_how_to_pick(first, 'time')}"
    )


def _by_headings(sheet: Sheet, names: Names, time: Match, what: str) -> list[Match]:
    matches = {"time": time}
    unknown, problems = [], []
    for column, head in enumerate(sheet.headings):
        if column == time.column:
            continue
        if not (match := names.find(head)):
            unknown += [] if is_spare(sheet, column) else [column]
        elif match.variable.name in matches:
            problems.append(f"{match.variable.name} has two columns; keep one")
        else:
            matches[match.variable.name] = placed(sheet, column, match)
    for column in unknown[:_MOST_COLUMNS_NAMED]:
        head = sheet.headings[column]
        problems.append(
            f"column {short_repr(head.text)} matches no {what}; "
            f"{suggest_settable(head.name, names.variables)}"
            if head.text
            else f"column {column + 1} has no heading; name it, or remove it"
        )
    if unknown:
        more = len(unknown) - _MOST_COLUMNS_NAMED
        key = sheet.headings[unknown[0]].text or str(unknown[0] + 1)
        problems.append(
            (f"{more} more columns match no {what}; " if more > 0 else "")
            + f"pick the columns to read and name their {what}s, as in {_how_to_pick(key, 'NAME')}"
        )
    if problems:
        raise ModelError(*(sheet.place() + problem for problem in problems))
    return list(matches.values())
