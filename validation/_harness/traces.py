"""The signals from which a check reads its numbers. The report draws them, with no verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array


@dataclass(frozen=True, eq=False)
class Curves:
    """What one run gave for a trace."""

    trace: "Trace"
    x: Array
    lines: Mapping[str, Array]


class Trace:
    """Up to four of a run's variables, all in `units`, over another.

    `over` is that variable's name and its axis's label. `reference` holds the x and the y of what
    the case's answer was read from.
    """

    def __init__(
        self,
        *variables: str,
        units: str,
        over: tuple[str, str] = ("time", "time (s)"),
        reference: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        self.variables, self.units, self.reference = variables, units, reference
        self.x_variable, self.x_label = over

    def read(self, result: xr.Dataset) -> Curves:
        x, *lines = (np.array(result[name], float) for name in (self.x_variable, *self.variables))
        return Curves(self, x, dict(zip(self.variables, lines, strict=True)))
