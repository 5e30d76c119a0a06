"""When a run's steps fall, and what its inputs are at those times."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Array
from .._base.errors import ModelError, short_repr
from .._base.limits import MOST_RESULT_BYTES
from .._base.struct import Struct
from .._base.variable import Variable, suggest_settable
from .._declaration.fields import Number, checked, number_in
from .sampling import Signal

InputSignal = (
    float
    | str
    | tuple[ArrayLike, ArrayLike]
    | tuple[ArrayLike, ArrayLike, Literal["continuous", "discrete"]]
    | Callable[[float], float]
    | Callable[[float, Any], float]
)

DEFAULT_DURATION = 10.0


class _Unstated(float):
    """Tells a default from the same number that a caller states."""


# The default of a run that may have a drive cycle, which then decides.
UNSTATED_DURATION: float = _Unstated(DEFAULT_DURATION)
DEFAULT_STEP = 1 / 60
# The default of a run that may have FMUs which propose a step.
UNSTATED_STEP: float = _Unstated(DEFAULT_STEP)
# Times closer than this share of a step are the same time.
_SAME_TIME = 1e-9


STEP = Number("Length of a step", "s", positive=True)
_TIMEOUT = Number("Longest clock time of a run", "s", positive=True)
_DURATION = Number("Length of a run", "s", minimum=0)


class TimeGrid(Struct):
    times: Array  # of the result's rows
    step: float
    last_step: float  # shorter than `step` where the duration is no multiple of it


def whole_steps(duration: float, step: float) -> float:
    """The duration, or else the next longer one that ends in no short step (s)."""
    steps = duration / step
    return duration if abs(steps - round(steps)) <= _SAME_TIME else math.ceil(steps) * step


def make_grid(
    start: float, duration: float | str, step: float | str, column_count: int
) -> TimeGrid:
    duration, step = checked("duration", duration, _DURATION), checked("step", step, STEP)
    steps = duration / step
    if (size := 8 * (steps + 1) * (column_count + 1)) > MOST_RESULT_BYTES:
        raise ModelError(
            f"duration = {duration:g} at step = {step:g} would make {size / 1e9:.3g} GB of "
            f"results, over the limit of {MOST_RESULT_BYTES / 1e9:g}; record fewer `outputs`, or "
            "lengthen the step and keep the accuracy with `maxStep`"
        )
    is_whole = abs(steps - round(steps)) <= _SAME_TIME + 1e-15 * steps and steps > 0.5
    count = round(steps) if is_whole else math.ceil(steps)
    # Worked on in place, since this is the largest array of a run that streams.
    rate, times = 1 / step, np.arange(count + 1, dtype=np.float64)
    if rate == round(rate, 0) and abs(start * rate - round(start * rate, 0)) <= _SAME_TIME:
        # 3 / 10 equals the 0.3 that a user looks up in a result, while 3 * 0.1 does not.
        times += round(start * rate, 0)
        times /= rate
    else:
        times *= step
        times += start
    if not is_whole:
        times[-1] = start + duration
    return TimeGrid(times, step, step if is_whole else duration - (count - 1) * step)


def _sample_table(table: Any, variable: Variable, grid: TimeGrid) -> Array:
    signal = Signal.of(table, variable)
    _check_values(variable, signal.times, signal.values)
    samples = signal.at(grid.times, _SAME_TIME * grid.step + 4 * np.spacing(np.abs(grid.times)))
    if signal.has_mean and getattr(table, "is_averaged", False):
        # The last row starts no step.
        samples[:-1] = signal.means(grid.times)
    return samples


def _number(value: object, unit: str | None) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    return float(value) if isinstance(value, bool | np.bool_) else number_in(unit, value)


def number_for(variable: Variable, given: object) -> float:
    """A number, a Boolean or a quantity as the variable takes it. A ValueError holds a hint."""
    if hint := variable.hint_for(number := _number(given, variable.unit)):
        raise ValueError(hint)
    return number


def returned_number(variable: Variable, given: object, time: float) -> float:
    """`number_for` what an input's function returned at this time (s)."""
    try:
        return number_for(variable, given)
    except ValueError as hint:
        raise ModelError(
            f"input {variable.name!r} is {short_repr(given)} at t = {time:g} s: {hint}"
        ) from None


def takes_state(given: object) -> bool:
    """Whether it is a function with two required positional parameters, the time and the state."""
    if not callable(given):
        return False
    try:
        every = inspect.signature(given).parameters.values()
    except (TypeError, ValueError):
        return False
    return sum(p.kind < p.VAR_POSITIONAL and p.default is p.empty for p in every) == 2


def _sample_function(
    function: Callable[[float], object], unit: str | None, grid: TimeGrid
) -> Array:
    values = np.empty(len(grid.times))
    for row, time in enumerate(grid.times.tolist()):
        value = function(time)
        try:
            values[row] = _number(value, unit)
        except ValueError as hint:
            raise ModelError(f"is {short_repr(value)} at t = {time:g} s: {hint}") from None
    return values


def _check_values(variable: Variable, times: Array, values: Array) -> None:
    # If any value is bad, so is the least, the greatest, the nearest to 0 or the least whole.
    suspects = (values, -values, np.abs(values), -np.abs(values - np.round(values)))
    for row in sorted({int(np.argmin(suspect)) for suspect in suspects}):
        if hint := variable.hint_for(values[row]):
            raise ModelError(f"is {values[row]:g} at t = {times[row]:g} s: {hint}")


def _sample(given: Any, variable: Variable, grid: TimeGrid) -> Array:
    if takes_state(given):
        raise ModelError(
            "is a function of (time, state), which only the simulate() of a network or a scene "
            "takes; in a sweep, a fit or an FMU, write it as an expression in the model"
        )
    if callable(given):
        values = _sample_function(given, variable.unit, grid)
        _check_values(variable, grid.times, values)
        return values
    try:
        if isinstance(given, tuple | list):
            return _sample_table(given, variable, grid)
        if np.ndim(given):
            raise ValueError("give a number, a (times, values) pair or a function of time")
        return np.full(len(grid.times), number_for(variable, given))
    except ModelError:
        raise
    except ValueError as hint:
        raise ModelError(f"= {short_repr(given)}: {hint}") from None


def sample_inputs(
    inputs: Mapping[str, InputSignal], settable: Mapping[str, Variable], grid: TimeGrid
) -> Array:
    """One column for each input, and one row for each of the grid's times."""
    samples = np.empty((len(grid.times), len(inputs)))
    problems = []
    for column, (name, given) in enumerate(inputs.items()):
        variable = settable.get(name)
        if variable is None:
            problems.append(f"input {name!r}: no such field; {suggest_settable(name, settable)}")
        elif variable.role == "fixed":
            problems.append(f"input {name!r}: is read only at the start; give it in the model")
        else:
            try:
                samples[:, column] = _sample(given, variable, grid)
            except ModelError as error:
                problems.append(f"input {name!r} {error}")
    if problems:
        raise ModelError(*problems)
    return samples


def checked_timeout(timeout: object) -> float | None:
    return None if timeout is None else float(checked("timeout", timeout, _TIMEOUT))
