"""A curve of torque over rpm, given in the model or as a table such as a dyno sheet."""

import math
import re
from typing import Any

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError
from .._base.variable import Variable
from .._declaration.fields import Curve, Points
from .._tables.columns import Columns, Match, checked_columns, label, read_matches
from .._tables.headings import heading
from .._tables.lookups import (
    FILE_SCHEMAS,
    Quantity,
    file_and_columns,
    match_all,
    mentions,
    open_curve,
    points_of,
)
from .._tables.sheet import Sheet

RPM = Quantity(
    Variable("rpm", "input", unit="rpm"),
    ("speed", "engine speed", "drehzahl", "spd", "n", "omega"),
    needs_unit=True,
)
TORQUE = Quantity(Variable("torque", "input", unit="N.m"), ("drehmoment", "moment", "trq", "tq"))
POWER = Quantity(
    Variable("power", "input", unit="W"), ("leistung", "kW", "hp", "bhp", "PS"), needs_unit=True
)
# Horsepower is lbf.ft times rpm, over this.
_HP_RULE = 33000 / math.tau
# A limiter's drop is spread over this many rpm.
_WIDTH_OF_JUMP = 1.0


class TorqueCurve(Curve):
    is_read_from_path = True

    def check(self, value: object) -> Points:
        table = file_and_columns(value)
        return super().check(read_torque_curve(*table) if table else value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [super().json_schema(), *FILE_SCHEMAS]}


def read_torque_curve(source: object, columns: Columns = None) -> list[list[float]]:
    with open_curve(source, [RPM, TORQUE, POWER], columns, "rpm,torque") as sheet:
        is_power = _has_only_power(sheet, columns)
        speed, value = match_all(sheet, [RPM, POWER if is_power else TORQUE], columns)
        rpms, values = read_matches(sheet, [speed, value])
        if is_power:
            # T = P / ω, which says nothing at rest.
            values = values / np.where(rpms == 0, np.nan, rpms * math.pi / 30)
        elif not value.unit:
            _refuse_pound_feet(sheet, speed, value, rpms * values)
        rpms, torques = points_of(sheet, speed, rpms, values)
    for n in np.flatnonzero(np.diff(rpms) == 0) + 1:
        room = rpms[n + 1] - rpms[n] if n + 1 < len(rpms) else math.inf
        rpms[n] += min(_WIDTH_OF_JUMP, room / 2)
    points: list[list[float]] = np.column_stack([rpms, torques]).tolist()
    return points


def _has_only_power(sheet: Sheet, columns: Columns) -> bool:
    targets = {heading(target).name.lower() for target in checked_columns(columns).values()}
    if targets & {"torque", "power"}:
        return "torque" not in targets
    found = [any(mentions(head, each) for head in sheet.headings) for each in (TORQUE, POWER)]
    return found == [False, True] and len([head for head in sheet.headings if head.text]) == 2


def _refuse_pound_feet(sheet: Sheet, speed: Match, torque: Match, products: Array) -> None:
    """A sheet headed `RPM, Torque, HP` shows its torque's unit only through its power."""
    for column, head in enumerate(sheet.headings):
        is_power = re.search(r"(?i)hp\b|power", f"{head.text} {head.unit_below}")
        if not is_power or column in (speed.column, torque.column):
            continue
        try:
            (powers,) = read_matches(sheet, [Match(column, POWER.variable)])
        except ModelError:
            continue
        if np.isclose(products / _HP_RULE, powers, rtol=0.02).mean() > 0.5:
            key = sheet.headings[torque.column].text
            raise ModelError(
                f"{sheet.place()}{label(sheet, torque.column)} states no unit, and "
                f"{label(sheet, column)} fits lbf.ft, not N.m; to state its unit, write "
                f'{{ file = "…", columns = {{ "{key}" = "torque [lbf.ft]" }} }}'
            )
