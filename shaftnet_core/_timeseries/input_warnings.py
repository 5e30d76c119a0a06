"""Warns of inputs that are valid, but that a run is unlikely to take as they were meant."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._base.arrays import Array
from .._base.doubts import warn, within
from .._base.shares import share_warning
from .._base.variable import Variable
from .input_timing import FIRST_ROW_HINT, LEAST_DATE, tables_among, time_column
from .sampling import Signal
from .time_grid import InputSignal, TimeGrid, sample_inputs

# A table with this many rows is a log. One with fewer is a schedule, which may well start late.
_ROWS_OF_A_LOG = 20
_ROWS_OF_ONE_CHANGE = 3
_LONGEST_WAIT_OF_A_LOG = 1.0  # s
_LONGEST_WAIT_OF_A_SCHEDULE = 60.0  # s
# The standard drive cycles have a row each second, and are shorter than this.
_LONGEST_CYCLE = 3600.0

# As shares of the signal's size: what one step may miss, how far one sample may stand out from
# the steps beside it, and what all steps together may miss in one direction.
_MOST_MISSED, _MOST_SPIKE, _MOST_DRIFT = 0.05, 0.2, 0.02


def driving_values(
    inputs: Mapping[str, InputSignal], settable: Mapping[str, Variable], grid: TimeGrid
) -> Array:
    """`sample_inputs` for the steps that a model takes, with a warning of whatever is doubtful."""
    samples = sample_inputs(inputs, settable, grid)
    tables = tables_among(inputs)
    for name, values in zip(inputs, samples.T, strict=True):
        table: Any = inputs[name]
        if settable[name].is_share:
            warn(*share_warning(f"input {name!r}", values))
        if name in tables:
            warn(*_late_start(table, tables[name], grid), *milliseconds(table, tables[name]))
            signal = Signal.of(table, settable[name])
            if not (signal.has_mean and getattr(table, "is_averaged", False)):
                warn(*within(f"input {name!r}", _skipped(signal, grid, values)))
    return samples


def _spacing(times: Array) -> float:
    gaps = np.diff(times)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def _late_start(table: object, times: Array, grid: TimeGrid) -> Iterator[str]:
    wait = times[0] - grid.times[0]
    if wait <= 0:
        return
    if len(times) >= _ROWS_OF_A_LOG:
        is_late = wait > max(_LONGEST_WAIT_OF_A_LOG, 10 * _spacing(times))
    else:
        is_timed_change = len(times) <= _ROWS_OF_ONE_CHANGE and times[0] < grid.times[-1]
        is_late = wait > max(_LONGEST_WAIT_OF_A_SCHEDULE, np.ptp(times)) and not is_timed_change
    if not is_late:
        return
    date = ", which looks like a date" if times[0] > LEAST_DATE else ""
    yield (
        f"{time_column(table)} starts at {times[0]:.10g} s{date}, and its first row is held until "
        f"then; {FIRST_ROW_HINT}"
    )


def milliseconds(table: object, times: Array) -> Iterator[str]:
    """Warns of times without a unit that make more sense as milliseconds."""
    if getattr(table, "has_time_unit", True):
        return
    span, spacing = np.ptp(times), _spacing(times)
    if (span > _LONGEST_CYCLE and spacing > 0.5) or (span >= 1000 and spacing >= 2):
        yield (
            f"{time_column(table)} has no unit, so it counts as {span:g} s with rows {spacing:g} s "
            "apart. If these are milliseconds, add [ms] to its heading or in `columns`; if not, [s]"
        )


def _beyond(values: Array, one: Array, other: Array) -> Array:
    """How far each value lies outside the range between two others."""
    beyond: Array = values - np.clip(values, np.minimum(one, other), np.maximum(one, other))
    return beyond


def _skipped(signal: Signal, grid: TimeGrid, samples: Array) -> Iterator[str]:
    """Where a table only rises or only falls, samples and steps' means lie between each other.

    The run then follows it, less than a step late. Whatever breaks that order is lost.
    """
    gaps = np.diff(signal.times)
    brief = np.flatnonzero((gaps > 0) & (gaps < grid.step * (1 - 1e-3)))
    if not brief.size or len(samples) < 2:
        return
    means = signal.means(grid.times)
    # Rows that are a step or more apart each reach the run.
    is_near = np.zeros(len(means) + 2, bool)
    for rows in (brief, brief + 1):
        is_near[np.searchsorted(grid.times, signal.times[rows], side="right")] = True
    is_near = is_near[1:-1]

    missed = _beyond(means, samples[:-1], samples[1:]) * is_near
    spikes = _beyond(samples[:-1], np.r_[samples[0], means[:-1]], means) * is_near
    seen, total = np.r_[samples, means], np.abs(means) @ np.diff(grid.times) / grid.step
    size = max(np.ptp(seen), np.abs(seen).max(), 1e-6 * np.ptp(signal.values))
    is_lost = (np.abs(missed) > _MOST_MISSED * size) | (np.abs(spikes) > _MOST_SPIKE * size)
    # The first sample has no step before it, so a pulse there shows only against the whole.
    is_lost[0] |= is_near[0] and abs(samples[0]) - abs(means[0]) > _MOST_SPIKE * max(total, size)
    if is_lost.any():
        step = int(is_lost.argmax())
    elif abs(missed.sum()) > _MOST_DRIFT * max(total, size):
        step = int(np.abs(missed).argmax())
    else:
        return
    cure = ', or give each step the mean with sampling="mean" or --sampling mean'
    yield (
        f"steps of {grid.step:.3g} s skip what its table says: the step from t = "
        f"{grid.times[step]:g} s gets {samples[step]:.4g}, where the table's mean is "
        f"{means[step]:.4g}; shorten the step{cure if signal.has_mean else ''}"
    )
