"""A map of torque over rpm and throttle, given in the model or as a CSV file.

A file is either *wide*, with a row for each rpm and a column for each throttle, or *long*, with the
three columns rpm, throttle and torque.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from .._base.errors import ModelError, short_repr, suggest
from .._base.files import FilePath
from .._base.variable import Variable
from .._declaration.fields import Field, finite
from .._timeseries.csv_reader import CsvTable, has_column, heading, normalised, open_table
from .._timeseries.number_format import is_number

# Rising rpms, rising throttles, and `torques[i][j]` in N·m at `rpms[i]` and `throttles[j]`.
_Map = tuple[tuple[float, ...], tuple[float, ...], tuple[tuple[float, ...], ...]]
# The file's line number, rpm, throttle and torque.
_Point = tuple[int, float, float, float]

_RPM = Variable("rpm", "input", unit="rpm")
_THROTTLE = Variable("throttle", "input")
_TORQUE = Variable("torque", "input", unit="N.m")
_LONG_FORM = {variable.name: variable for variable in (_RPM, _THROTTLE, _TORQUE)}
_KEYS = tuple(_LONG_FORM)
_THROTTLE_WORD = re.compile(r"^throttle[\s_=:]*", re.IGNORECASE)


@dataclass(frozen=True)
class TorqueMap(Field):
    is_read_from_path = True

    def check(self, value: object) -> dict[str, Any]:
        if isinstance(value, str | os.PathLike):
            return dict(zip(_KEYS, read_torque_map(value), strict=True))
        if not isinstance(value, Mapping) or value.keys() != set(_KEYS):
            raise ValueError("give a CSV file's path, or a table of `rpm`, `throttle` and `torque`")
        try:
            rpms, throttles = (tuple(map(finite, value[key])) for key in _KEYS[:2])
            torques = tuple(tuple(map(finite, row)) for row in value["torque"])
        except (TypeError, ValueError):
            raise ValueError(
                "give `rpm` and `throttle` as lists of finite numbers, and `torque` as a list of "
                "such lists"
            ) from None
        for key, axis in (("rpm", rpms), ("throttle", throttles)):
            if not axis or any(after <= before for before, after in pairwise(axis)):
                raise ValueError(f"give `{key}` in rising order")
        if max(map(abs, throttles)) > 1:
            raise ValueError("keep `throttle` within ±1: full throttle is 1, so write 0.5, not 50")
        if [len(row) for row in torques] != [len(throttles)] * len(rpms):
            raise ValueError(
                f"give `torque` {len(rpms)} rows, one for each rpm, of {len(throttles)} values, "
                "one for each throttle"
            )
        return dict(zip(_KEYS, (rpms, throttles, torques), strict=True))

    def json_schema(self) -> dict[str, Any]:
        axis = {"type": "array", "items": {"type": "number"}, "minItems": 1}
        table = {
            "type": "object",
            "properties": {
                "rpm": axis,
                "throttle": axis,
                "torque": {"type": "array", "items": axis},
            },
            "required": list(_KEYS),
            "additionalProperties": False,
        }
        return {"anyOf": [{"type": "string"}, table]}


def read_torque_map(path: FilePath) -> _Map:
    with open_table(path, _is_header, "rpm,0,0.5,1` or `rpm,throttle,torque") as table:
        is_wide = _is_wide_header(table.header.cells)
        return _as_grid(_wide_points(table) if is_wide else _long_points(table))


def _throttle_text(cell: str) -> str:
    return _THROTTLE_WORD.sub("", heading(cell).name)


def _is_wide_header(cells: list[str]) -> bool:
    return not is_number(cells[0]) and all(is_number(_throttle_text(cell)) for cell in cells[1:])


def _is_header(cells: list[str]) -> bool:
    # A row of values whose rpm is missing or wrong must not take the header's place.
    names_rpm = "rpm" in cells[0].lower() or "speed" in cells[0].lower()
    # A 1 alone proves nothing: a row of units may hold it for "no unit".
    has_throttles = any(is_number(text) and text != "1" for text in map(_throttle_text, cells[1:]))
    is_wide = names_rpm and (has_throttles or _is_wide_header(cells))
    return is_wide or has_column("throttle", "torque")(cells)


def _check_corner(table: CsvTable) -> None:
    """A wide file's first cell must show that the rows are speeds, and not throttles."""
    corner = table.header.cells[0].lower()
    first = re.split(r"[\\/]\s*(?=throttle)", corner)[0]
    stated = table.units.cells[0] if table.units else heading(first).unit
    if "throttle" in first or not ("rpm" in first or stated):
        raise ModelError(
            f"line {table.header.number}: the first column is headed "
            f"{short_repr(table.header.cells[0])}; head it `rpm`, with a row for each speed"
        )


def _wide_points(table: CsvTable) -> list[_Point]:
    _check_corner(table)
    line, (_, *cells) = table.header
    texts = [_throttle_text(cell) for cell in cells]
    variables = dict(enumerate([_RPM, *[_TORQUE] * len(cells)]))
    number_format = table.number_format(list(variables), in_header=texts)
    rpms, *columns = table.read(variables, number_format)
    points = []
    for cell, text, torques in zip(cells, texts, columns, strict=True):
        throttle = number_format.read(text, is_ratio=True)
        if throttle is None:
            raise ModelError(
                f"line {line}: column {short_repr(cell)}: head it with a throttle value"
            )
        _check_throttle(line, throttle)
        rows = zip(table.rows.numbers, rpms, torques, strict=True)
        points += [(number, rpm, throttle, torque) for number, rpm, torque in rows]
    return points


def _long_points(table: CsvTable) -> list[_Point]:
    line, cells = table.header
    names = [normalised(name) for name, _ in table.headings]
    for cell, name in zip(cells, names, strict=True):
        if name not in _LONG_FORM and not is_number(_throttle_text(cell)):
            raise ModelError(
                f"line {line}: column {short_repr(cell)} is no throttle value and no column of a "
                f"map; {suggest(name, _LONG_FORM)}"
            )
    if sorted(names) != sorted(_LONG_FORM):
        raise ModelError(
            f"line {line}: give one column each of rpm, throttle and torque, or rpm first and "
            "then a column for each throttle value"
        )
    columns = table.read({names.index(name): variable for name, variable in _LONG_FORM.items()})
    points = list(zip(table.rows.numbers, *columns, strict=True))
    for number, _, throttle, _ in points:
        _check_throttle(number, throttle)
    return points


def _check_throttle(line: int, throttle: float) -> None:
    if abs(throttle) > 1:
        raise ModelError(
            f"line {line}: throttle = {throttle:g}: full throttle is 1; write 0.5 or 50%, not 50"
        )


def _as_grid(points: Iterable[_Point]) -> _Map:
    torques: dict[tuple[float, float], float] = {}
    first_lines: dict[float, int] = {}
    for line, rpm, throttle, torque in points:
        if (rpm, throttle) in torques:
            raise ModelError(
                f"line {line}: rpm = {rpm:g} at throttle = {throttle:g} is given twice; keep one"
            )
        torques[rpm, throttle] = torque
        first_lines.setdefault(rpm, line)
    rpms, throttles = sorted(first_lines), sorted({throttle for _, throttle in torques})
    for rpm in rpms:
        for throttle in throttles:
            if (rpm, throttle) not in torques:
                raise ModelError(
                    f"line {first_lines[rpm]}: rpm = {rpm:g} has no torque at throttle = "
                    f"{throttle:g}; give every rpm at every throttle"
                )
    grid = tuple(tuple(torques[rpm, throttle] for throttle in throttles) for rpm in rpms)
    return tuple(rpms), tuple(throttles), grid
