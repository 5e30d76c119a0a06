"""What a sweep keeps of a run, in place of the run: one number for each metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array, Mask
from shaftnet.core._base.units import is_quantity
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.fields import Number, checked


@dataclass(frozen=True)
class Extremes:
    """The lowest and the highest value of one variable, in a row for each case."""

    values: Array
    from_impact: Mask


@dataclass(frozen=True)
class Metric:
    kind: Literal["final", "peak", "highest", "lowest", "time_to"]
    variable: str
    # A quantity, until `in_unit_of` knows the output's unit.
    level: float | str = 0.0

    @property
    def is_extreme(self) -> bool:
        return self.kind in ("peak", "highest", "lowest")

    def __repr__(self) -> str:
        level = f", {self.level!r}" if self.kind == "time_to" else ""
        return f"{self.kind}({self.variable!r}{level})"

    def described(self, name: str, source: Variable) -> Variable:
        unit = "s" if self.kind == "time_to" else source.unit
        return Variable(name, "output", meaning=repr(self), unit=unit)

    def of_series(self, times: Array, series: Array) -> Array:
        """`series` has a row for each case."""
        if self.kind != "final":
            return _first_crossing(times, series, float(self.level))
        # A run that an FMU ended early has NaN from then on.
        last: Array = series[np.arange(len(series)), -1 - np.isnan(series[:, ::-1]).argmin(axis=1)]
        return last

    def of_extremes(self, extremes: Extremes) -> tuple[Array, Mask]:
        values = np.abs(extremes.values) if self.kind == "peak" else extremes.values
        side = values.argmax(axis=1) if self.kind == "peak" else int(self.kind == "highest")
        cases = np.arange(len(values))
        return values[cases, side], extremes.from_impact[cases, side]


AnyMetric = Metric | Callable[[xr.Dataset], Any]


def in_unit_of(source: Variable, metric: Metric) -> Metric:
    return replace(metric, level=checked("level", metric.level, Number("", source.unit)))


def _first_crossing(times: Array, series: Array, level: float) -> Array:
    start = series[:, :1]
    reached = np.where(start <= level, series >= level, series <= level)
    cases, after = np.arange(len(series)), reached.argmax(axis=1)
    before = np.maximum(after - 1, 0)
    last, first = series[cases, before], series[cases, after]
    # The fraction of the step that was left, so that a level met at its end gives that very time.
    left = (first - level) / np.where(after > 0, first - last, np.inf)
    crossing = times[after] - left * (times[after] - times[before])
    return np.where(reached[cases, after], crossing, np.nan)


def final(variable: str) -> Metric:
    """The value that a run ends with. That of `links.clutch.loss` is the clutch's heat.

    Args:
        variable: The name of an output.

    Returns:
        A metric for `sweep`, in the unit of the output.
    """
    return Metric("final", variable)


def peak(variable: str) -> Metric:
    """The largest magnitude in a run, over a network's inner steps too.

    The sweep's result also gets `<metric>.impact`. It is true where the peak comes from a rigid
    impact, and so depends on the step.

    Args:
        variable: The name of an output.

    Returns:
        A metric for `sweep`, in the unit of the output.
    """
    return Metric("peak", variable)


def highest(variable: str) -> Metric:
    """The highest value in a run, found and flagged for impacts as by `peak`.

    Args:
        variable: The name of an output.

    Returns:
        A metric for `sweep`, in the unit of the output.
    """
    return Metric("highest", variable)


def lowest(variable: str) -> Metric:
    """The lowest value in a run, found and flagged for impacts as by `peak`.

    Args:
        variable: The name of an output.

    Returns:
        A metric for `sweep`, in the unit of the output.
    """
    return Metric("lowest", variable)


def time_to(variable: str, level: float | str) -> Metric:
    """When an output first reaches a level from either side, or NaN if it never does.

    The time is interpolated between steps.

    Args:
        variable: The name of an output.
        level: The value to reach, in the unit of the output, or a quantity such as "100 km/h".

    Returns:
        A metric for `sweep`, in s.
    """
    if isinstance(level, str) and is_quantity(level):
        return Metric("time_to", variable, level)
    return Metric("time_to", variable, checked("level", level, Number("")))


METRIC_FUNCTIONS = (final, peak, highest, lowest, time_to)
