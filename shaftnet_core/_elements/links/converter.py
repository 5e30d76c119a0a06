"""The hydrodynamic torque converter."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from os import PathLike
from typing import Annotated, Any, Literal, cast

import numpy as np

from ..._declaration.equations import KindEquations, end_speed
from ..._declaration.fields import PAIR_SCHEMA, Lookup, Number, Points, TextError, item_in
from ..._declaration.formula import maximum, minimum, where
from ..._tables.columns import Columns
from ..._tables.lookups import FILE_SCHEMAS, file_and_columns
from .base import PairLink
from .converter_table import read_capacity_factors, read_torque_ratios

# No torque passes at a speed ratio of 1. A table that has a point there holds up to this near it.
_LAST_FADE = 0.01
# A table that goes beyond this, with only one point up to 1, is in per cent.
_MOST_RATIO = 10


class _OverSpeedRatio(Lookup):
    is_read_from_path = True
    read: Callable[[object, Columns], list[list[float]]]

    def check(self, value: Any) -> Points:
        if table := file_and_columns(value):
            value = self.read(*table)
        (unit,) = self.item.text_units or (None,)
        try:
            pairs = [(item_in(None, x), item_in(unit, y)) for x, y in value]
        except TextError:
            raise
        except (TypeError, ValueError):
            pairs = []
        if not pairs:
            raise ValueError("give a list of [speed ratio, value] pairs of finite numbers")
        if any(after[0] <= before[0] for before, after in pairwise(pairs)):
            raise ValueError("give the points in rising speed ratio")
        if not -1 <= pairs[0][0] <= 1 or (pairs[-1][0] > _MOST_RATIO and pairs[1][0] > 1):
            raise ValueError("give speed ratios of -1 to 1; overrun follows from those")
        return tuple((x, self.item.check(y) if x <= 1 else y) for x, y in pairs)

    def points(self, value: Points) -> list[tuple[float, float]]:
        return [point for point in value if point[0] <= 1]

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "array", "items": PAIR_SCHEMA, "minItems": 1}, *FILE_SCHEMAS]}


class Converter(PairLink):
    """`a` is the pump and `b` the turbine. Lock it up with a clutch beside it."""

    kind: Literal["converter"] = "converter"
    capacity_factor: Annotated[
        Sequence[Sequence[float]] | Mapping[str, Any] | str | PathLike[str],
        _OverSpeedRatio(
            "[speed ratio, K] points, with K the pump's rad/s over the root of its N.m",
            Number(
                "Capacity factor at one speed ratio, in rad/s per root N.m",
                positive=True,
                text_units=("rad/s/sqrt(N.m)",),
            ),
            read_capacity_factors,
        ),
    ]
    torque_ratio: Annotated[
        Sequence[Sequence[float]] | Mapping[str, Any] | str | PathLike[str],
        _OverSpeedRatio(
            "[speed ratio, turbine torque over pump torque] points",
            Number("Torque ratio at one speed ratio", positive=True),
            read_torque_ratios,
        ),
    ] = ((0.0, 1.0),)

    @property
    def _factors(self) -> Points:
        return tuple(point for point in cast(Points, self.capacity_factor) if point[0] <= 1)

    def conflicts(self) -> Iterator[str]:
        if self._factors[0][0] >= 1:
            yield "capacityFactor: no torque passes at a speed ratio of 1; give a point below 1"
        points = np.array([point for point in cast(Points, self.torque_ratio) if point[0] <= 1]).T
        speed_ratios = np.union1d(np.linspace(0, 1, 1001), points[0])
        efficiency = speed_ratios * np.interp(speed_ratios, *points)
        if efficiency.max() > 1 + 1e-9:
            yield (
                f"torqueRatio: at a speed ratio of {speed_ratios[efficiency.argmax()]:.3g} the "
                f"efficiency would be {efficiency.max():.3g}; bring the torque ratio down to 1 "
                "at the coupling point"
            )

    def constants(self) -> Mapping[str, float]:
        below = max(ratio for ratio, _ in self._factors if ratio < 1)
        reaches_one = self._factors[-1][0] == 1
        return {"fading_range": min(1 - below, _LAST_FADE) if reaches_one else 1 - below}

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        pump, turbine = end_speed(a), end_speed(b)
        # The faster side drives the fluid. The speed ratio is  s = slower speed / faster speed.
        overruns = abs(turbine) > abs(pump)
        faster = where(overruns, turbine, pump)
        s = where(faster, where(overruns, pump, turbine) / faster, 0)
        # T = (speed / K(s))², fading to 0 between the last point and s = 1
        factor = eq.look_up("capacity_factor", s)
        fade = minimum((-s + 1) / eq.derived("fading_range"), 1)
        torque = where(overruns, -faster, faster) * abs(faster) * fade / (factor * factor)
        # The stator adds (torque ratio - 1) T on the turbine, with the ratio capped at 1 / s so
        # that no power is made. It freewheels in overrun, and takes hold again gradually as the
        # pump is turned backwards, which keeps the law continuous.
        multiplied = minimum(eq.look_up("torque_ratio", s), 1 / maximum(s, 1e-9)) - 1
        extra = where(overruns, maximum(-s, 0) * multiplied, multiplied)
        fluid, stator = eq.nonlinear(({a: 1, b: -1}, torque), ({b: -1}, torque * extra))
        eq.output(
            torque=fluid.torque,
            output_torque=fluid.torque + stator.torque,
            slip=a.speed - b.speed,
            speed_ratio=where(a.speed, b.speed / a.speed, 0),
            loss=stator.loss,
            power=fluid.power,
        )


def overrun_warnings(links: Iterable[object]) -> Iterator[str]:
    for link in (link for link in links if isinstance(link, Converter)):
        tables = cast(tuple[Points, ...], (link.capacity_factor, link.torque_ratio))
        if any(points[-1][0] > 1 for points in tables):
            yield (
                f"{link.label(link.name)}: its points above a speed ratio of 1 are not used, since "
                "in overrun the pump and turbine swap roles under the points up to 1; remove them "
                "to accept that"
            )
