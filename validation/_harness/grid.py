"""The instants at which a run is compared with its closed form."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array


@dataclass(frozen=True)
class RunSpec:
    """One way of stepping a case: its rate in Hz and, if it has several FMUs, their master."""

    rate: float
    master: Literal["ordered", "jacobi"] | None = None
    # These two replace the keys of the same names in the case's model.
    method: str | None = None
    tolerance: float | None = None

    @property
    def settings(self) -> tuple[tuple[str, object], ...]:
        given = (("method", self.method), ("tolerance", self.tolerance))
        return tuple((key, value) for key, value in given if value is not None)

    def __str__(self) -> str:
        if not self.rate:
            return "result"
        rate = f"{self.rate / 1000:g} kHz" if self.rate >= 1000 else f"{self.rate:g} Hz"
        master = self.master and self.master.replace("jacobi", "Jacobi")
        tolerance = self.tolerance and f"to {self.tolerance:g}"
        return " ".join(word for word in (rate, master, self.method, tolerance) if word)


ONCE = RunSpec(0)
"""The run of something that takes no steps."""


@dataclass(frozen=True)
class CaseGrid:
    """Rows `n` = 0, 1, … at times `t` = n·h, named as in the equations.

    It follows from the case alone, so no closed form reads anything from the solver.
    """

    h: float
    steps: int
    # How long a body trails its drivetrain: one step under the Jacobi master.
    lag: float = 0.0

    @classmethod
    def spanning(cls, duration: float, run: RunSpec) -> "CaseGrid":
        h = 1 / run.rate if run.rate else 0.0
        return cls(h, round(duration * run.rate), lag=h if run.master == "jacobi" else 0.0)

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
