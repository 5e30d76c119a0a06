"""A torque converter's table, in the forms in which makers publish it."""

import math
import re

import numpy as np

from ..._base.errors import ModelError
from ..._base.variable import Variable
from ..._tables.columns import Columns, Match, checked_columns, read_matches, stated_unit
from ..._tables.lookups import Quantity, match_all, mentions, open_curve, points_of, read_curve
from ..._tables.sheet import Sheet

_SPEED_RATIO = Quantity(Variable("speedRatio", "input"), ("speed ratio", "sr", "nu", "ν"))
_TORQUE_RATIO = Quantity(Variable("torqueRatio", "input"), ("torque ratio", "tr", "mu", "mue", "μ"))
# It is published in rpm over the root of N.m or of lbf.ft, and seldom in the field's unit.
_FACTOR = Quantity(
    Variable("capacityFactor", "input", unit="rad/s/sqrt(N.m)"),
    ("capacity factor", "k factor", "kfactor", "k"),
    needs_unit=True,
)
_PUMP_TORQUE = Variable("pump torque", "input", unit="N.m")
# The pump's torque at a stated rpm: `MP1000`, or `Input torque at 2000 rpm`.
_AT_RPM = re.compile(r"(?i)^(?:[mt]_?p|(?:pump|input|impeller)[ _]?torque)\D*([1-9]\d{2,3})(?!\d)")

_Points = list[list[float]]


def read_torque_ratios(source: object, columns: Columns) -> _Points:
    points = np.column_stack(read_curve(source, _SPEED_RATIO, _TORQUE_RATIO, columns)).tolist()
    # Where no torque passes, some tables give its ratio as 0.
    return [point for point in points if point != [1, 0]]


def read_capacity_factors(source: object, columns: Columns) -> _Points:
    example = "speedRatio,K [rpm/sqrt(N.m)]"
    with open_curve(source, [_SPEED_RATIO, _FACTOR], columns, example) as sheet:
        if pump := _pump_torque(sheet, columns):
            (ratio,) = match_all(sheet, [_SPEED_RATIO], columns)
            ratios, torques = read_matches(sheet, [ratio, pump[0]])
            if (stalled := (torques <= 0) & (ratios < 1)).any():
                raise ModelError(
                    f"{sheet.place(int(stalled.argmax()))}the pump has no torque below a speed "
                    "ratio of 1; end the table on the row before"
                )
            # K = ω / √T. With no torque at a ratio of 1, the converter's own fade takes over.
            is_idle = (torques == 0) | ((torques < 0) & (ratios == 1))
            factors = pump[1] * math.pi / 30 / np.sqrt(np.where(is_idle, np.nan, np.abs(torques)))
        else:
            ratio, factor = match_all(sheet, [_SPEED_RATIO, _FACTOR], columns)
            ratios, factors = read_matches(sheet, [ratio, factor])
        listed: _Points = np.column_stack(points_of(sheet, ratio, ratios, factors)).tolist()
        return listed


def _pump_torque(sheet: Sheet, columns: Columns) -> tuple[Match, float] | None:
    """That column and its rpm, where no capacity factor is given or picked."""
    is_picked = any("capacity" in name.lower() for name in checked_columns(columns).values())
    if is_picked or any(mentions(head, _FACTOR) for head in sheet.headings):
        return None
    for column, head in enumerate(sheet.headings):
        if at := _AT_RPM.match(head.text):
            unit = stated_unit(sheet, column, _PUMP_TORQUE, "" if at[1] in head.unit else head.unit)
            return Match(column, _PUMP_TORQUE, unit), float(at[1])
    return None
