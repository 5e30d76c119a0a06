"""How well the two sides of each shaft agreed during a run."""

from collections.abc import Iterator, Mapping

import numpy as np

from shaftnet.core._component import Variable
from shaftnet.core._schedule import Array

from .._task import Trace
from ._shafts import Shaft

TRACED = ("work", "angle")
# Chatter is more than so many swaps within so many steps, each by more than this share of the
# shaft's highest speed plus this speed (rad/s).
_MOST_SWAPS, _WINDOW, _FELT_SHARE, _FELT_SPEED = 12, 30, 1e-3, 1e-4


def shaft_variables(shaft: Shaft) -> Iterator[Variable]:
    for name, unit, meaning in (
        ("energyResidual", "J", "Work that the source side gave, less what the other side took"),
        ("drift", "rad", "Angle that the source side has turned, less that of the other side"),
    ):
        yield Variable(f"shafts.{shaft.name}.{name}", "output", meaning=meaning, unit=unit)


def chatter_warning(shaft: Shaft, traces: Mapping[str, Trace]) -> Iterator[str]:
    """The sides' speeds differ after a surprise, but they should not keep swapping places."""
    times = min((traces[end.fmu].times for end in shaft.ends), key=len)
    if len(times) <= _WINDOW:
        return
    _, drift, _ = shaft_gaps(shaft, traces, times)
    near = traces[shaft.ends[0].fmu]
    fastest = np.abs(np.diff(near.columns[shaft.ends[0].output("angle")]) / np.diff(near.times))
    gap = np.diff(drift) / np.diff(times)
    felt = np.flatnonzero(np.abs(gap) > _FELT_SHARE * fastest.max() + _FELT_SPEED)
    swaps = felt[1:][np.diff(np.sign(gap[felt])) != 0]
    if (dense := swaps[_MOST_SWAPS:] - swaps[:-_MOST_SWAPS] <= _WINDOW).any():
        start = times[swaps[dense.argmax()]]
        yield f"{shaft.label}: from t = {start:.6g} s it chatters: {shaft.chatter}"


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
