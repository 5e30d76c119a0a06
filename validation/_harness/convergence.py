"""The order at which a method's error falls with its step."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from .checks import Check, Comparison
from .grid import CaseGrid, RunSpec


@dataclass(frozen=True)
class OrderFit:
    """The slope of log(error) against log(step), by least squares."""

    steps: Array
    errors: Array
    units: str
    order: float
    expected_order: float


@dataclass(frozen=True)
class Convergence:
    """Over its own `runs`, the worst error of `check` falls as step^`order`.

    The fitted order may be off by `slack`, or higher by any amount if `or_higher`. The tolerance
    of `check` plays no part.
    """

    check: Check
    order: float
    runs: Sequence[RunSpec] = tuple(RunSpec(rate) for rate in (60, 120, 240, 480, 960))
    slack: float = 0.1
    or_higher: bool = False
    # For a method that chooses its own steps: their mean length in a run.
    step: Callable[[xr.Dataset, CaseGrid], float] = lambda _, grid: grid.h

    @property
    def label(self) -> str:
        method = self.runs[0].method
        return f"order of {self.check.label}" + (f", {method}" if method else "")

    @property
    def requirement(self) -> str:
        return (
            f"≥ {self.order - self.slack:g}"
            if self.or_higher
            else f"{self.order:g} ± {self.slack:g}"
        )

    def fit(
        self, results: Mapping[RunSpec, xr.Dataset], grids: Mapping[RunSpec, CaseGrid]
    ) -> OrderFit:
        found = [self.check.compare(results[run], grids[run]) for run in self.runs]
        steps = np.array([self.step(results[run], grids[run]) for run in self.runs])
        errors = np.array([comparison.errors.max() for comparison in found])
        order = math.nan
        if len(set(steps)) > 2 and np.isfinite(errors).all() and (errors > 0).all():
            order = np.polyfit(np.log(steps), np.log(errors), 1)[0]
        return OrderFit(steps, errors, found[0].units, float(order), self.order)

    def compare(self, fit: OrderFit) -> Comparison:
        expected = max(self.order, fit.order) if self.or_higher else self.order
        time, simulated, wanted = np.array([[math.nan], [fit.order], [expected]])
        return Comparison(time, simulated, wanted, self.slack, "", names=("order",))
