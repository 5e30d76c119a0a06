"""A battery's lists, each of whose values is a parameter that can be set and fitted."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..._base.variable import Variable
from ..._declaration.fields import NUMBER_SCHEMA, PAIR_SCHEMA, Lookup, Points, item_in
from ..._tables.lookups import FILE_SCHEMAS, Quantity, file_and_columns, read_curve

_CHARGE = Quantity(Variable("charge", "input"), ("soc", "state of charge"))
_SPELLINGS = {"voltage": ("ocv", "uoc", "voc")}
_LISTS = (list, tuple, np.ndarray)


class OverCharge(Lookup):
    """[charge, value] points, or values at equal distances from empty to full."""

    is_read_from_path = True

    name: str

    def check(self, value: Any) -> Points:
        if table := file_and_columns(value):
            variable = Variable(self.name, "input", unit=self.item.unit)
            own = Quantity(variable, _SPELLINGS.get(self.name, ()))
            value = np.column_stack(read_curve(table[0], _CHARGE, own, table[1]))
        if not isinstance(value, _LISTS) or not len(value):
            raise ValueError("give a list of [charge, value] points, or { file = … }")
        if not any(isinstance(point, _LISTS) for point in value):
            value = list(zip(np.linspace(0, 1, len(value)), value, strict=True))
        if not all(isinstance(point, _LISTS) and len(point) == 2 for point in value):
            raise ValueError("give each point as [charge, value]")
        points = tuple((item_in(None, x), self.item.check(y)) for x, y in value)
        points = points[::-1] if points[0][0] > points[-1][0] else points
        if any(after[0] <= before[0] for before, after in pairwise(points)):
            raise ValueError("give the points in the order of their charge, each charge once")
        if points[0][0] < 0 or points[-1][0] > 1:
            raise ValueError('keep each charge from 0 to 1; write 0.5 or "50 %", not 50')
        return points

    def points(self, value: Points) -> list[tuple[float, float]]:
        return list(value)

    def json_schema(self) -> dict[str, Any]:
        points = {"type": "array", "items": {"anyOf": [PAIR_SCHEMA, NUMBER_SCHEMA]}, "minItems": 1}
        return {"anyOf": [points, *FILE_SCHEMAS]}


class PerPair(Lookup):
    """One value for each RC pair."""

    count: int = 0  # in an element's equations

    def check(self, value: object) -> tuple[float, ...]:
        if not isinstance(value, _LISTS) or not len(value):
            raise ValueError("give a list, with one value for each RC pair")
        return tuple(map(self.item.check, value))

    def points(self, value: Sequence[float]) -> list[tuple[float, float]]:
        return list(enumerate(value))

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.item.json_schema(), "minItems": 1}
