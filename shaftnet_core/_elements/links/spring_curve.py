"""A spring's torque over its windup, as one bounded spring for each straight piece.

The pieces stand side by side. Each takes up its own rise of torque and then holds it, so their sum
is the curve, and the convex solve meets that exactly at any step.
"""

import math
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Array
from ..._declaration.equations import UNLIMITED
from ..maps import Table, Trace

_MOST_POINTS = 100


class WindupCurve(Trace):
    _: KW_ONLY
    kinds: tuple[str, ...] = ("torque",)
    layouts: tuple[tuple[str, ...], ...] = (("windup",),)

    def check(self, value: object) -> Any:
        checked = super().check(value)
        windups, torques = np.array(checked["windup"]), np.array(checked["torque"])
        if len(windups) > _MOST_POINTS:
            raise ValueError(f"give {_MOST_POINTS} points or fewer")
        if (np.diff(windups) == 0).any():
            raise ValueError("give each windup once; for a preload, give a short, steep piece")
        if (np.diff(torques) < 0).any():
            raise ValueError(
                "its torque must not fall as it winds up; of a measured loop, give the middle "
                "line here, and half its height as `friction`"
            )
        if windups[0] >= 0 and (torques[0] < 0 or (torques[0] > 0) > (windups[0] > 0)):
            raise ValueError("a curve with no windup below 0 is mirrored, so start it at [0, 0]")
        if windups[0] < 0 and not torques[0] <= 0 <= torques[-1]:
            raise ValueError("give points on both sides of a torque of 0")
        if len(_both_ways(windups, torques)[0]) < 2:
            raise ValueError("give a point at a windup other than 0")
        if np.abs(windups).max() > math.tau and not (isinstance(value, dict) and "units" in value):
            raise ValueError(
                'its windups are in rad; write "30 deg", or give { windup = […], torque = […], '
                'units = { windup = "deg" } }, with "rad" if they are meant so'
            )
        return checked | {"units": {"windup": "rad"}}


def _both_ways(windups: Array, torques: Array) -> tuple[Array, Array]:
    if windups[0] < 0:
        return windups, torques
    windups, torques = windups[windups > 0], torques[windups > 0]
    return np.r_[-windups[::-1], 0, windups], np.r_[-torques[::-1], 0, torques]


class Piece(NamedTuple):
    """T = stiffness (windup - play),  from low to high"""

    stiffness: float
    play: float
    low: float
    high: float


def pieces_of(table: Table) -> list[Piece]:
    """The first and the last go on without end."""
    windups, torques = _both_ways(*map(np.array, table.columns))
    slopes = np.diff(torques) / np.diff(windups)
    # A point on a straight line would only cost `precise` an event.
    bends = np.r_[True, ~np.isclose(slopes[1:], slopes[:-1], rtol=1e-12, atol=0), True]
    windups, torques = windups[bends].tolist(), torques[bends].tolist()
    pieces = []
    for n in range(len(windups) - 1):
        if slope := (torques[n + 1] - torques[n]) / (windups[n + 1] - windups[n]):
            # Each is relaxed at its point that is nearest to a torque of 0.
            nearest = min(max(0.0, torques[n]), torques[n + 1])
            low = torques[n] - nearest if n else -UNLIMITED
            high = torques[n + 1] - nearest if n + 2 < len(windups) else UNLIMITED
            pieces.append(Piece(slope, windups[n] + (nearest - torques[n]) / slope, low, high))
    return pieces
