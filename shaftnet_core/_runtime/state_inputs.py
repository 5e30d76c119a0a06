"""Inputs that are functions of the time and the state, so are known only step by step."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._base.arrays import Array
from .._base.doubts import warn
from .._base.errors import SimulationError
from .._base.shares import share_warning
from .._base.variable import Variable
from .._timeseries.recorder import Recorder
from .._timeseries.time_grid import returned_number, takes_state
from .kernel import Kernel
from .snapshot import Snapshots


class StateInputs:
    """All of a run's inputs, at the times of its rows. Call `decide` on reaching each row."""

    def __init__(
        self,
        kernel: Kernel,
        recorder: Recorder,
        inputs: Mapping[str, Any],
        settable: Mapping[str, Variable],
    ) -> None:
        self._times, self._snapshots = recorder.grid.times, Snapshots(kernel)
        self._functions = {
            column: (given, settable[name])
            for column, (name, given) in enumerate(inputs.items())
            if takes_state(given) and name in settable and settable[name].role != "fixed"
        }
        # These include each wrong name, which sampling refuses.
        known = {n: item for n, item in enumerate(inputs.items()) if n not in self._functions}
        sampled = recorder.driving(dict(known.values()), settable, recorder.grid)
        self._values = np.full((len(self._times), len(inputs)), np.nan)
        self._values[:, list(known)] = sampled.rows(0, len(self._times))

    def rows(self, first: int, stop: int) -> Array:
        return self._values[first:stop]

    def decide(self, row: int) -> None:
        time, state = float(self._times[row]), self._snapshots.take()
        for column, (function, variable) in self._functions.items():
            self._values[row, column] = _value(function, variable, time, state)
            if variable.is_share and row == len(self._times) - 1:
                warn(*share_warning(f"input {variable.name!r}", self._values[:, column]))


def _value(
    function: Callable[..., object], variable: Variable, time: float, state: object
) -> float:
    try:
        value = function(time, state)
    except Exception as error:
        raise SimulationError(
            f"input {variable.name!r} failed at t = {time:g} s: {type(error).__name__}: {error}"
        ) from error
    return returned_number(variable, value, time)
