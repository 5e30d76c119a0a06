"""Checks of things that are no time series: frequencies, a period, the instant of an event."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ._checks import Basis, Comparison
from ._grid import Grid


@dataclass(frozen=True)
class Values:
    """Numbers that a run gives, each within `absolute` + `relative`·|expected| of its answer.

    `measured` names a variable of the result, or computes the numbers from it. With neither
    limit they must be equal. Too many or too few numbers are a miss.
    """

    label: str
    measured: str | Callable[[xr.Dataset], ArrayLike]
    expected: ArrayLike
    _: KW_ONLY
    absolute: ArrayLike = 0.0
    relative: float = 0.0
    units: str = ""
    # What the report calls each number.
    names: Sequence[str] = ()
    basis: Basis = Basis.LIMIT
    plot: bool = False

    def compare(self, result: xr.Dataset, grid: Grid) -> Comparison:
        found = result[self.measured] if isinstance(self.measured, str) else self.measured(result)
        simulated = np.asarray(found, np.float64).ravel()
        expected = np.asarray(self.expected, np.float64).ravel()
        if simulated.size != expected.size:
            raise ValueError(f"{self.label}: {simulated.size} values, expected {expected.size}")
        if not expected.size:
            raise ValueError(f"{self.label}: has no values, so it could not miss")
        limits = np.asarray(self.absolute, np.float64) + self.relative * np.abs(expected)
        numbers = [f"no. {n + 1}" * (expected.size > 1) for n in range(expected.size)]
        names = (*self.names, *numbers[len(self.names) :])[: expected.size]
        no_times = np.full_like(expected, np.nan)
        return Comparison(no_times, simulated, expected, limits, self.units, names)
