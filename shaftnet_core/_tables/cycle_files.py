"""Reads a drive cycle as its publisher gives it."""

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError
from .._base.variable import Variable
from .columns import (
    Columns,
    Match,
    Names,
    check_rising,
    header_test,
    label,
    listing,
    picked,
    read_matches,
    rows_with,
    time_by_another_name,
)
from .headings import heading, normalised
from .lookups import Quantity, find_column, how_to_pick, mentions
from .number_format import is_number
from .sheet import TIME, Sheet
from .sources import open_sheet

_TIME = Quantity(TIME, ("secs", "seconds", "zeit"))
_SPEED = Quantity(
    Variable("speed", "input", unit="m/s"),
    ("velocity", "v", "geschwindigkeit", "mph", "kph", "kmh", "mps"),
    needs_unit=True,
)
_GRADE = Quantity(Variable("grade", "input"), ("slope", "gradient", "steigung"))
_QUANTITIES = (_TIME, _SPEED, _GRADE)
# FASTSim's headings, with their units.
_KNOWN = {
    "cycsecs": (_TIME, "s"),
    "timeseconds": (_TIME, "s"),
    "cycmps": (_SPEED, "m/s"),
    "mps": (_SPEED, "m/s"),
    "speedmeterspersecond": (_SPEED, "m/s"),
    "cycgrade": (_GRADE, ""),
}
_STEEPEST = 1.0


def read_cycle_file(source: object, columns: Columns = None) -> dict[str, Array]:
    """The `time` from its first row, the `speed`, and the `grade` if it has one; all in SI."""
    is_picked = header_test(_KNOWN, columns)

    def is_header(cells: list[str]) -> bool:
        # The EPA heads its columns as "Test Time, secs", with tabs between them.
        if any("\t" in cell for cell in cells):
            return False
        # A title may speak of speed or time too, but not of each in a cell of its own.
        named = [cell for cell in cells if any(mentions(heading(cell), q) for q in _QUANTITIES)]
        return (is_picked(cells) or len(named) > 1) and not any(map(is_number, cells))

    with open_sheet(source, is_header, "time [s],speed [km/h]") as sheet:
        matches = _matches(sheet, columns)
        times, *others = read_matches(sheet, matches)
        rows = rows_with(sheet, {"time": times}, [times, *others])
        check_rising(sheet, times, rows)
        cycle = {"time": times[rows] - times[rows[0]]}
        for match, values in zip(matches[1:], (each[rows] for each in others), strict=True):
            gaps = np.isnan(values)
            values[gaps] = np.interp(cycle["time"][gaps], cycle["time"][~gaps], values[~gaps])
            cycle[match.variable.name] = values
        if "grade" in cycle and (steepest := np.abs(cycle["grade"]).max()) >= _STEEPEST:
            raise ModelError(
                f"{sheet.place()}{label(sheet, matches[2].column)} reaches a rise of {steepest:g} "
                "times its run; if it is in per cent, head it `grade [%]`"
            )
    return cycle


def _matches(sheet: Sheet, columns: Columns) -> list[Match]:
    names = Names({each.variable.name: each.variable for each in _QUANTITIES})
    found = {m.variable.name: m for m in picked(sheet, columns, names, "column of a cycle")}
    for column, head in enumerate(sheet.headings):
        if not head.unit and (known := _KNOWN.get(normalised(head.name))):
            found.setdefault(known[0].variable.name, Match(column, known[0].variable, known[1]))
    for quantity in _QUANTITIES:
        name, taken = quantity.variable.name, list(found.values())
        if name in found:
            continue
        match = time_by_another_name(sheet, taken) if quantity is _TIME else None
        if match := match or find_column(sheet, quantity, taken):
            found[name] = match
        elif quantity is not _GRADE:
            raise ModelError(
                f"{sheet.place()}has no column of {name}; {listing(sheet)}. Head the columns as "
                "`time [s]` and `speed [km/h]`, or in the model "
                + how_to_pick(sheet, len(taken) % len(sheet.headings), f"{name} [UNIT]")
            )
    return [found[name] for name in ("time", "speed", "grade") if name in found]
