"""A model's `[vibration]` table: what its forced response sweeps, and what its shafts may carry."""

import contextlib
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from .._base.errors import ModelError
from .._base.units import quantity, split_quantity
from .._base.variable import matching
from .._coupling.flanges import SUFFIX
from .._declaration.checker import names_in
from .._declaration.document import Entry, Key, Table
from .._declaration.fields import (
    NUMBER_SCHEMA,
    PAIR_SCHEMA,
    ByName,
    Field,
    Interval,
    Names,
    Number,
    Reference,
    item_in,
)

VIBRATION = "vibration"
_LIMIT = Number("", text_units=("N.m", "Pa", "N"), positive=True)


class Limit(NamedTuple):
    unit: str | None  # None for plain numbers, which are in the unit of the link's `torque`
    rpm: tuple[float, ...]
    values: tuple[float, ...]

    @property
    def is_stress(self) -> bool:
        return self.unit == "Pa"


def _unit_of(value: object) -> str | None:
    for unit in _LIMIT.text_units if isinstance(value, str) and split_quantity(value) else ():
        with contextlib.suppress(ValueError):
            quantity(str(value), unit)
            return unit
    return None


def read_limit(written: object) -> Limit:
    """Raises ValueError."""
    points = written if isinstance(written, list | tuple) else [(0, written)]
    if not points or not all(isinstance(each, list | tuple) and len(each) == 2 for each in points):
        raise ValueError('give a torque, a stress such as "40 MPa", or [rpm, limit] points')
    speeds = tuple(item_in("rpm", rpm) for rpm, _ in points)
    if any(after <= before for before, after in pairwise(speeds)):
        raise ValueError("give the points in the order of rising rpm")
    values = tuple(_LIMIT.check(value) for _, value in points)
    units = {_unit_of(value) for _, value in points}
    if len(stated := units - {None}) > 1 or {"Pa", None} <= units:
        raise ValueError('a plain number is a torque; give each stress its unit, as "40 MPa"')
    return Limit(next(iter(stated), None), speeds, values)


class _Limit(Field):
    """It is kept as written, since its unit tells a stress from a torque."""

    def check(self, value: object) -> Any:
        read_limit(value)
        return [list(point) for point in value] if isinstance(value, list | tuple) else value

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [NUMBER_SCHEMA, {"type": "array", "items": PAIR_SCHEMA, "minItems": 1}]}


VIBRATION_TABLE = Table(
    VIBRATION,
    {
        "reference": Key(Reference("The part whose speed is swept, and whose turns orders count")),
        "rpm": Key(Interval("Its lowest and highest speed", "rpm", positive=True)),
        "modalDamping": Key(
            Number("Share of critical, added to every mode", minimum=0, maximum=1, initial=True),
            0.0,
        ),
        "lossFactor": Key(
            Number(
                "Hysteresis η of every spring, as in k (1 + iη)", minimum=0, maximum=2, initial=True
            ),
            0.0,
        ),
        "locked": Key(Names("The clutches, locks and brakes that hold, whatever their state")),
        "neglect": Key(Names("Elements that the linear model may simplify without a warning")),
        "limits": Key(
            ByName(
                "Each link's permitted vibratory torque, or a bar's stress with its unit; or "
                "[rpm, limit] points. `*` in a name is a wildcard",
                '{ shaft = "40 MPa" }',
                _Limit(""),
            )
        ),
    },
)
Vibration = Mapping[str, Any]


def vibration_problems(
    stated: Vibration, entries: Mapping[str, list[Entry]], names: list[str]
) -> Iterator[str]:
    """`entries` has the model's lists, and `names` those of all its elements."""
    wanted = {
        "reference": (names_in(entries["parts"]), "part"),
        "limits": (names_in(entries["links"]), "link"),
        "locked": (names, "part or link"),
        "neglect": ([*names, *(name + SUFFIX for name in names)], "part or link"),
    }
    for key, (known, what) in wanted.items() if stated else ():
        try:
            matching(stated.get(key, ()), known, what)
        except ModelError as error:
            yield from error.within(f"{VIBRATION}: {key}").problems
