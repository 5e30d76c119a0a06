"""Runs and checks for a case that is stepped by `tick` and by `precise`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from .._harness.case import Case
from .._harness.checks import (
    Basis,
    ClosedForm,
    Only,
    SeriesCheck,
    Values,
    column,
    first_order,
    last,
)
from .._harness.grid import CaseGrid, RunSpec

TICK = (RunSpec(30), RunSpec(60))
PRECISE = (RunSpec(60, method="precise"),)
both_methods_case = partial(Case, runs=(*TICK, *PRECISE))

# Ten times the default tolerance, which is of one inner step.
PRECISE_SHARE = 1e-5

_PRECISE_LIMIT = {
    f"|Δy| ≤ {PRECISE_SHARE:g}·max|y|": "Limit for `precise`: ten times its tolerance."
}
_TICK_BOUND = {
    "|y_n − y| ≤ h·∫|y″| dt": (
        "Bound for `tick`: a step's error is at most h·∫|y″| dt over it, and no later step "
        "enlarges it."
    )
}


def precisely(signal: str, expected: ClosedForm, *, plot: bool = False) -> Only:
    """A closed form that `precise` follows to ten times its tolerance."""

    def limit(grid: CaseGrid) -> float:
        return PRECISE_SHARE * float(np.abs(np.asarray(expected(grid))).max())

    check = SeriesCheck(signal, expected, Basis.LIMIT, bound=limit, plot=plot)
    return Only(PRECISE, check, _PRECISE_LIMIT)


def last_event(label: str, time: float) -> Only:
    """The instant of the run's last event, which `precise` finds to a microsecond."""
    return Only(PRECISE, Values(label, last("eventTime"), time, absolute=1e-6, units="s"))


def smooth(signal: str, expected: ClosedForm, bend: float, *, plot: bool = False) -> list[Only]:
    """A smooth closed form y, for both methods. `bend` is ∫|y″| dt."""
    bounded = first_order(signal, expected, lambda grid: grid.h * bend, plot=plot)
    return [Only(TICK, bounded, _TICK_BOUND), precisely(signal, expected)]


def ramps(start: float, slopes: dict[float, float]) -> Callable[[CaseGrid], Array]:
    """A signal with each slope from its time on."""

    def values(grid: CaseGrid) -> Array:
        changes = np.diff(list(slopes.values()), prepend=0)
        since = np.maximum(grid.t[:, None] - np.array(list(slopes)), 0)
        return np.asarray(start + since @ changes)

    return values


def at(variable: str, times: Sequence[float]) -> Callable[[xr.Dataset], Array]:
    """Reads a variable from a result at these times."""
    return lambda result: np.interp(times, column(result, "time"), column(result, variable))
