"""A run's choices about its input tables: where their clock starts, and how steps sample them."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError, check_choice
from .sampling import InputTable, table_columns
from .time_grid import DEFAULT_DURATION, InputSignal, takes_state

Sampling = Literal["start", "mean"]

# Three years in seconds. No run is that long, so a later time is a date.
LEAST_DATE = 1e8
FIRST_ROW_HINT = "to start at its first row, give from_first_row=True or --from-first-row"


def tables_among(inputs: Mapping[str, Any]) -> dict[str, Array]:
    """The times of each input that is a valid table. Sampling reports the invalid ones."""
    times = {}
    for name, given in inputs.items():
        if isinstance(given, tuple | list):
            with contextlib.suppress(ValueError):
                times[name] = table_columns(given)[0]
    return times


def time_column(table: object) -> str:
    return f"the table's column {getattr(table, 'time_column', None) or 'time'!r}"


def earlier_by(times: Array, offset: float) -> Array:
    """Rounded, since a date in seconds has lost its digits below a microsecond."""
    if not offset:
        return times
    digits = math.floor(-math.log10(4 * math.ulp(max(abs(offset), np.abs(times).max()))))
    return np.round(times - offset, digits)


def moved_earlier(inputs: Mapping[str, Any], offset: float) -> dict[str, Any]:
    """The inputs on a clock that reads `offset` (s) less."""
    moved = dict(inputs)
    if offset:
        for name, times in tables_among(inputs).items():
            moved[name] = InputTable.like(inputs[name], earlier_by(times, offset))
        for name, given in inputs.items():
            if callable(given) and not takes_state(given):
                moved[name] = lambda time, given=given: given(time + offset)
    return moved


def timed_inputs(
    inputs: Mapping[str, InputSignal],
    sampling: str = "start",
    from_first_row: bool = False,
    start: float = 0.0,
) -> dict[str, InputSignal]:
    """The inputs with those choices made. `start` is the time at which the run starts (s)."""
    check_choice("sampling", sampling, get_args(Sampling))
    timed: dict[str, Any] = dict(inputs)
    if from_first_row or sampling == "mean":
        tables = tables_among(inputs)
        # One offset for all, so that they stay in time with each other.
        first = min((times[0] for times in tables.values()), default=start)
        for name, times in tables.items():
            moved = earlier_by(times, first - start) if from_first_row else times
            timed[name] = InputTable.like(timed[name], moved, is_averaged=sampling == "mean")
    return timed


def duration_for(
    inputs: Mapping[str, InputSignal], usual: float = DEFAULT_DURATION, start: float = 0.0
) -> float:
    """The usual duration, or the time to the end of a longer table (s)."""
    tables = tables_among(inputs)
    for name, times in tables.items():
        if times[0] > LEAST_DATE:
            raise ModelError(
                f"{time_column(inputs[name])} starts at {times[0]:.0f} s, which looks like a date; "
                + FIRST_ROW_HINT
            )
    return max([usual, *(float(times[-1]) - start for times in tables.values())])
