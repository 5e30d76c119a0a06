"""How well the two sides of each shaft agreed during a run."""

from collections.abc import Iterator, Mapping

import numpy as np

from shaftnet.core._component import Variable
from shaftnet.core._schedule import Array

from ._master import Trace
from ._scene_shafts import Shaft

TRACED = ("work", "angle")


def shaft_variables(shaft: Shaft) -> Iterator[Variable]:
    for name, unit, meaning in (
        ("energyResidual", "J", "Work that the source side gave, less what the other side took"),
        ("drift", "rad", "Angle that the source side has turned, less that of the other side"),
    ):
        yield Variable(f"shafts.{shaft.name}.{name}", "output", meaning=meaning, unit=unit)


def shaft_gaps(shaft: Shaft, traces: Mapping[str, Trace], times: Array) -> tuple[Array, ...]:
    """At each time: the energy residual, the drift, and the work that the far side has taken."""
    reached = np.minimum(times, min(traces[end.fmu].times[-1] for end in shaft.ends))
    (near_work, near_angle), (far_work, far_angle) = (
        [
            np.interp(reached, traces[end.fmu].times, traces[end.fmu].columns[end.output(field)])
            for field in TRACED
        ]
        for end in shaft.ends
    )
    return -near_work - far_work, near_angle - far_angle, far_work
