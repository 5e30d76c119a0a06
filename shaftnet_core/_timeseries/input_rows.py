"""A run's inputs, sampled all at once or a window of rows at a time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .._base.arrays import Array
from .._base.variable import Variable
from .input_timing import tables_among
from .input_warnings import driving_values
from .time_grid import InputSignal, TimeGrid, sample_inputs

_NUMBERS_PER_WINDOW = 500_000


def _near_table_rows(grid: TimeGrid, inputs: Mapping[str, InputSignal]) -> TimeGrid:
    """The grid without the steps where every table is a straight line, which hide nothing."""
    is_near = np.zeros(len(grid.times), bool)
    for times in (grid.times[[0, -1]], *tables_among(inputs).values()):
        following = np.searchsorted(grid.times, times)
        for offset in range(-2, 3):
            is_near.put(following + offset, True, mode="clip")
    return replace(grid, times=grid.times[is_near])


class InputRows:
    """The inputs at the times of `grid`. Making one checks them."""

    def __init__(
        self,
        inputs: Mapping[str, InputSignal],
        settable: Mapping[str, Variable],
        grid: TimeGrid,
        *,
        in_windows: bool,
        warns: bool,
    ) -> None:
        self._inputs, self._settable, self._grid = inputs, settable, grid
        self._window = _NUMBERS_PER_WINDOW // (len(inputs) + 1)
        check = driving_values if warns else sample_inputs
        if in_windows and len(grid.times) > self._window:
            check(inputs, settable, _near_table_rows(grid, inputs))
            self._sample(0, 1)
        else:
            self._first, self._stop = 0, len(grid.times)
            self._values = check(inputs, settable, grid)

    def _sample(self, first: int, stop: int) -> None:
        self._first, self._stop = first, max(stop, first + self._window)
        # With one more time, the window's last row has its whole step.
        window = replace(self._grid, times=self._grid.times[first : self._stop + 1])
        self._values = sample_inputs(self._inputs, self._settable, window)

    def rows(self, first: int, stop: int) -> Array:
        if first < self._first or stop > self._stop:
            self._sample(first, stop)
        return self._values[first - self._first : stop - self._first]
