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
from .headings import converts, heading, normalised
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
_ALTITUDE = Quantity(
    Variable("altitude", "input", unit="m"),
    ("elevation", "alt", "ele", "height", "höhe"),
    needs_unit=True,
)
_QUANTITIES = (_TIME, _SPEED, _GRADE, _ALTITUDE)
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
# A satellite's altitude wanders by metres, so a slope spans this far behind and ahead.
_REACH = 100.0  # m


def read_cycle_file(source: object, columns: Columns = None) -> dict[str, Array]:
    """The `time` from its first row, the `speed`, and the `grade` if it has hills; all in SI."""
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
        cure = "if it is in per cent, head it `grade [%]`"
        if "altitude" in cycle:
            cycle["grade"] = _grade(cycle["time"], cycle["speed"], cycle.pop("altitude"))
            cure = "empty its cells where the logger had no fix"
        if "grade" in cycle and (steepest := np.abs(cycle["grade"]).max()) >= _STEEPEST:
            raise ModelError(
                f"{sheet.place()}{label(sheet, matches[2].column)} reaches a rise of {steepest:g} "
                f"times its run; {cure}"
            )
    return cycle


def _grade(time: Array, speed: Array, altitude: Array) -> Array:
    """Rise over run at each row, smoothed along the road and not over time."""

    def integral(values: Array, over: Array) -> Array:
        return np.append(0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(over)))

    along = integral(np.abs(speed), time)
    # A window reaches at least to the next rows, so a sparse log keeps its whole climb.
    padded = np.pad(along, 1, "edge")
    behind = np.minimum(padded[:-2], np.maximum(along - _REACH, 0))
    ahead = np.maximum(padded[2:], np.minimum(along + _REACH, along[-1]))

    def slope(height: Array) -> Array:
        rise = np.interp(ahead, along, height) - np.interp(behind, along, height)
        mean: Array = np.divide(rise, ahead - behind, out=np.zeros_like(rise), where=ahead > behind)
        return mean

    # The second pass averages the first one's noise.
    sine = slope(integral(slope(altitude), along))
    grade: Array = np.tan(np.arcsin(np.clip(sine, -0.99, 0.99)))
    return grade


def _matches(sheet: Sheet, columns: Columns) -> list[Match]:
    names = Names({each.variable.name: each.variable for each in _QUANTITIES})
    found = {m.variable.name: m for m in picked(sheet, columns, names, "column of a cycle")}
    for column, head in enumerate(sheet.headings):
        if not head.unit and (known := _KNOWN.get(normalised(head.name))):
            found.setdefault(known[0].variable.name, Match(column, known[0].variable, known[1]))
    for quantity in _QUANTITIES:
        name, taken = quantity.variable.name, list(found.values())
        if name in found or (quantity is _ALTITUDE and not _needs_altitude(sheet, found)):
            continue
        match = time_by_another_name(sheet, taken) if quantity is _TIME else None
        if match := match or find_column(sheet, quantity, taken):
            found[name] = match
        elif quantity in (_TIME, _SPEED):
            raise ModelError(
                f"{sheet.place()}has no column of {name}; {listing(sheet)}. Head the columns as "
                "`time [s]` and `speed [km/h]`, or in the model "
                + how_to_pick(sheet, len(taken) % len(sheet.headings), f"{name} [UNIT]")
            )
    hills = found.get("altitude") or found.get("grade")
    return [found["time"], found["speed"], *filter(None, [hills])]


def _needs_altitude(sheet: Sheet, found: dict[str, Match]) -> bool:
    """Only a heading tells it: a log has other columns in metres."""
    return "grade" not in found and any(
        mentions(head, _ALTITUDE) and converts(head.unit or "m", "m") for head in sheet.headings
    )
