"""An input that is a function of time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ._grid import Array
from ._inputs import Table


@dataclass(frozen=True)
class Sampled:
    """A table with a row for each step at `rate`."""

    text: str
    function: Callable[[Array], Array]
    until: float
    rate: float
    # The share of a step at which its value is taken. Holding the middle one adds no lag.
    lead: float = 0.0

    def table(self) -> Table:
        times = np.arange(round(self.until * self.rate) + 1) / self.rate
        return times.tolist(), self.function(times + self.lead / self.rate).tolist()

    def describe(self) -> str:
        return self.text
