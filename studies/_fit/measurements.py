"""Measurements to fit to, parted into what the machine did and what was done to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.variable import Variable
from shaftnet.core._tables.columns import Columns
from shaftnet.core._tables.headings import normalised
from shaftnet.core._tables.logs import Log, read_log
from shaftnet.core._tables.sources import Source
from shaftnet.core._timeseries.input_tables import input_table
from shaftnet.core._timeseries.input_warnings import milliseconds
from shaftnet.core._timeseries.sampling import Signal
from shaftnet.core._timeseries.time_grid import InputSignal

from .input_noise import OVER_NOISE, Redraw, redraws, white_noise

AnyMeasured: TypeAlias = Source | Mapping[str, Any]

# An input with fewer samples is a schedule, which has neither noise nor gaps.
_LEAST_SAMPLES = 20
# A gap hides something if it is this many samples long, and the input changes over it by this
# share of its range.
_LONG_GAP, _LARGE_CHANGE = 5, 0.2


@dataclass(frozen=True)
class Measured:
    times: Array
    outputs: Mapping[str, Array]  # NaN where a sample is missing
    # Columns that name a field: what was done to the machine.
    inputs: Mapping[str, InputSignal]
    # By the cause of doubt, and then by input.
    redraws: Mapping[str, Mapping[str, Redraw]]


def read_measured(
    measured: AnyMeasured,
    settable: Mapping[str, Variable],
    outputs: Mapping[str, Variable],
    columns: Columns,
) -> Measured:
    # A sensor's noise may cross any bound that the model's own values keep.
    known = {**settable, **{n: replace(v, minimum=-np.inf) for n, v in outputs.items()}}
    log = read_log(measured, known, columns, "output or input")
    signals = {name: values for name, values in log.values.items() if name in outputs}
    if not signals:
        example = next(iter(outputs), "an output")
        raise ModelError(f"measured: has no output to fit to; head a column as in `{example}`")
    # A dict is written for the fit, so it is in SI units.
    if not isinstance(measured, dict):
        warn(*milliseconds(input_table(log, next(iter(signals))), log.times))
        warn(*_speeds_without_unit(log, known))
    inputs = {name: input_table(log, name) for name in log.values if name not in outputs}
    by_cause: dict[str, dict[str, Redraw]] = {}
    for name, table in inputs.items():
        signal = Signal.of(table, settable[name])
        if signal.has_mean and len(signal.times) >= _LEAST_SAMPLES:
            warn(*_hidden_change(name, signal))
            for cause, redraw in redraws(signal):
                by_cause.setdefault(cause, {})[name] = redraw
    return Measured(log.times, signals, inputs, by_cause)


def _speeds_without_unit(log: Log, known: Mapping[str, Variable]) -> Iterator[str]:
    """A logger's own channel is seldom in rad/s, and a fit to rpm looks just as good."""
    for name, heading in log.without_unit.items():
        if known[name].unit == "rad/s" and normalised(heading) != normalised(name):
            yield (
                f"the column for {name} has no unit, so it counts as rad/s. If it is in rpm, add "
                "[rpm] to its heading or in `columns`; if not, [rad/s]"
            )


def _hidden_change(name: str, signal: Signal) -> Iterator[str]:
    gaps, changes = np.diff(signal.times), np.abs(np.diff(signal.values))
    if signal.holds or not gaps.any():
        return
    changes *= gaps > _LONG_GAP * np.median(gaps[gaps > 0])
    row = changes.argmax()
    if changes[row] > max(
        _LARGE_CHANGE * np.ptp(signal.values), OVER_NOISE * white_noise(signal.values)
    ):
        yield (
            f"{name} changes by {changes[row]:.3g} in a gap from {signal.times[row]:.12g} to "
            f"{signal.times[row + 1]:.12g} s. The fit takes that for a ramp, and the intervals "
            "leave out any error in it; fill the gap, or fit each side as a log of its own"
        )
