"""The instants at which a run is compared with its closed form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Grid:
    """Rows `n` = 0, 1, … at times `t` = n·h, named as in the equations.

    It follows from the case alone, so no closed form reads anything from the solver.
    """

    h: float
    steps: int

    @classmethod
    def spanning(cls, duration: float, rate: int) -> "Grid":
        return cls(h=1 / rate, steps=round(duration * rate))

    @property
    def n(self) -> Array:
        return np.arange(self.steps + 1, dtype=np.float64)

    @property
    def t(self) -> Array:
        return self.n * self.h

    def after(self, time: float) -> NDArray[np.bool_]:
        """The rows later than `time`, however n·h happens to round."""
        return self.t > time + 1e-6 * self.h

    def step_torque(self, torque: float | Array) -> Array:
        """A torque as a run reports it: no step ends in the first row, so it is 0 there."""
        return np.where(self.n > 0, torque, 0.0)

    def mean_torque(self, impulse: Array) -> Array:
        """Each step's mean torque, from the torque's integral over time."""
        return np.diff(impulse, prepend=impulse[0]) / self.h
