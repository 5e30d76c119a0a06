"""Inputs that a case can both feed to an FMU and describe to a reader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from shaftnet.core._base.arrays import Array

from .grid import CaseGrid

Samples = tuple[list[float], list[float]]


class CaseInput(Protocol):
    def table(self) -> Samples:
        """Times and values, as `simulate_fmu` takes them."""

    def describe(self) -> str: ...


@dataclass(frozen=True)
class Steps:
    """A piecewise-constant signal: each level holds from its time on, the first from 0.

    Times are multiples of 0.1 s, where a step starts at every rate.
    """

    levels: Mapping[float, float]

    def table(self) -> Samples:
        times, values = [0.0], [self.levels[0]]
        for (_, before), (time, after) in pairwise(self.levels.items()):
            times += [time, time]
            values += [before, after]
        return times, values

    def describe(self) -> str:
        return ", ".join(f"{level:g} from {time:g} s" for time, level in self.levels.items())

    def held(self, grid: CaseGrid) -> Array:
        """The level during the step that ends in each row, and 0 in the first row."""
        values = np.zeros_like(grid.t)
        for time, level in self.levels.items():
            values[grid.after(time)] = level
        return values


@dataclass(frozen=True)
class RampInput:
    """A signal that rises from 0 at a constant slope."""

    slope: float
    until: float

    def table(self) -> Samples:
        return [0.0, self.until], [0.0, self.slope * self.until]

    def describe(self) -> str:
        return f"rising from 0 by {self.slope:g} per second"


def integral(grid: CaseGrid, held: Array) -> Array:
    """The integral over time of a signal that is constant within each step. It is exact."""
    return grid.h * np.cumsum(grid.step_torque(held))


@dataclass(frozen=True)
class Sampled:
    """A table with a row for each step at `rate`."""

    text: str
    function: Callable[[Array], Array]
    until: float
    rate: float
    # The share of a step at which its value is taken. Holding the middle one adds no lag.
    lead: float = 0.0

    def table(self) -> Samples:
        times = np.arange(round(self.until * self.rate) + 1) / self.rate
        return times.tolist(), self.function(times + self.lead / self.rate).tolist()

    def describe(self) -> str:
        return self.text
