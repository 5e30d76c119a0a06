"""Estimates a model's fields from measurements, by least squares."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr
from shaftnet.core._declaration.fields import Number
from shaftnet.core._timeseries.inputs import Inputs
from shaftnet.core._timeseries.time_grid import STEP, checked

from .._runners.choose import AnyModel, runner_for
from .._runners.network import NetworkRunner
from .least_squares import Estimate, Problem
from .measurements import AnyMeasured, read_measured

Fields = Iterable[str] | Mapping[str, float | tuple[float, float]]

# The step is short enough once it moves no estimate by this share of its standard error,
_BIAS_PER_ERROR = 0.25
# or by this share of itself.
_BIAS_PER_VALUE = 1e-5
# At half a standard error, a 95 % interval still holds the truth 92 times in 100.
_HARMFUL_EXCESS = 2
_MOST_STEPS = {True: 200_000, False: 5_000}  # by whether the model runs in the kernel
# About how many ticks cost as much as one step of the precise method.
_TICKS_PER_PRECISE_STEP = 30
_PATTERN = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What `fit` found."""

    values: dict[str, float]
    # (low, high), infinite for a field that the measurements do not determine.
    intervals: dict[str, tuple[float, float]]
    confidence: float
    correlation: pd.DataFrame
    # Each signal over `time`, for the `source` "measured" and "fitted".
    signals: xr.Dataset
    # With the fitted values, if the model is a network.
    network: ShaftNetwork | None

    def __repr__(self) -> str:
        share = f"{100 * self.confidence:g} %"
        rows = {name: (value, *self.intervals[name]) for name, value in self.values.items()}
        table = pd.DataFrame(rows, index=["estimate", f"{share} from", "to"]).T
        lines = [table.to_string(float_format="{:.6g}".format)]
        for name, signal in self.signals.items():
            misfit = math.sqrt((signal.diff("source") ** 2).mean())
            lines.append(f"{name}: rms misfit {misfit:.3g} {signal.attrs['units']}".rstrip())
        return "\n".join(lines)


def fit(
    model: AnyModel,
    measured: AnyMeasured,
    fields: Fields,
    inputs: Inputs = None,
    *,
    step: float | None = None,
    confidence: float = 0.95,
) -> Fit:
    """Finds the values of `fields` with which a network, a scene or an FMU best matches `measured`.

    `measured` is a CSV file's path, a DataFrame or a Dataset, with `time` on the model's clock and
    columns named as its outputs. A column that names a field is an input, as are `inputs`.

    `fields` is a list of names, which start from the model's values; or a dict that gives each a
    first guess, or a (low, high) range to search.

    Unless `step` is given, the fit shortens it, or takes the precise method, until the step no
    longer moves the estimates. Whatever makes them doubtful gives a RuntimeWarning.
    """
    if not 0 < checked("confidence", confidence, Number("")) < 1:
        raise ModelError(
            f"confidence = {short_repr(confidence)}: give a share below 1, such as 0.95"
        )
    runner = runner_for(model)
    data = read_measured(measured, runner.settable, runner.outputs)
    problem = Problem(runner, data, _starts(fields), inputs)
    shortest = problem.duration / _MOST_STEPS[runner.runs_in_kernel]
    length = problem.sample_step if step is None else checked("step", step, STEP)

    estimate = problem.solve(length)
    excess = _excess_bias(problem, estimate)
    while step is None and excess.max() > 1 and length / 2 >= shortest:
        # A whole divisor keeps the steps on the samples.
        divisor = math.ceil(1.5 * excess.max())
        if divisor < _TICKS_PER_PRECISE_STEP or not problem.take_precise_method():
            length /= min(divisor, int(length / shortest))
        estimate = problem.solve(length, estimate)
        excess = _excess_bias(problem, estimate)

    for message in (
        *_late_start(data.times, runner.start_time),
        *_doubts(problem, estimate, excess),
    ):
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    names, values = problem.names, estimate.values.tolist()
    return Fit(
        values=dict(zip(names, values, strict=True)),
        intervals=dict(zip(names, problem.intervals(estimate, confidence), strict=True)),
        confidence=confidence,
        correlation=pd.DataFrame(estimate.uncertainty.correlation, index=names, columns=names),
        signals=problem.compared(estimate),
        network=runner.network_at(values) if isinstance(runner, NetworkRunner) else None,
    )


def _starts(fields: Any) -> dict[str, Any]:
    if isinstance(fields, str):
        fields = [fields]
    if isinstance(fields, Iterable):
        starts = dict(fields) if isinstance(fields, Mapping) else dict.fromkeys(map(str, fields))
        if starts:
            return starts
    raise ModelError(
        f'fields = {short_repr(fields)}: give names, as ["rotor.inertia", "rotor.friction"]'
    )


def _excess_bias(problem: Problem, estimate: Estimate) -> Array:
    """How far the step moves each estimate, over what is allowed."""
    allowed = np.maximum(
        _BIAS_PER_ERROR * estimate.uncertainty.errors, _BIAS_PER_VALUE * estimate.scales
    )
    excess: Array = np.abs(problem.step_bias(estimate)) / allowed
    return excess


def _late_start(times: Array, start_time: float) -> Iterator[str]:
    """A logger's clock seldom starts with the test."""
    if times[0] - start_time > times[-1] - times[0]:
        yield (
            f"the measurements start at {times[0]:g} s, and the model runs from {start_time:g} s "
            "until then. If its initial state is that of the first sample, shift the times"
        )


def _doubts(problem: Problem, estimate: Estimate, excess: Array) -> Iterator[str]:
    def listed(chosen: Iterable[bool]) -> str:
        return ", ".join(name for name, is_in in zip(problem.names, chosen, strict=True) if is_in)

    if not estimate.has_converged:
        yield "the search did not converge; give closer first guesses, or fit fewer fields"
    if names := listed(estimate.uncertainty.undetermined):
        yield (
            f"the measurements do not determine {names}: other values fit as well. Fit fewer "
            "fields, or measure under a known torque too; a coast-down gives only loss over inertia"
        )
    if names := listed(estimate.at_bound):
        yield f"{names} ended at the edge of the allowed range, which cuts the interval short"
    if names := listed(excess > _HARMFUL_EXCESS):
        bias = np.abs(problem.step_bias(estimate) / estimate.scales)[excess > _HARMFUL_EXCESS]
        yield (
            f"the step of {estimate.step:.3g} s moves {names} by up to about "
            f"{100 * bias.max():.2g} %, which the intervals leave out; give a shorter "
            '`step`, or the model method = "precise"'
        )
    if (serial := estimate.uncertainty.serial_correlation) > _PATTERN and not estimate.is_exact:
        yield (
            f"the misfit follows a pattern (neighbouring samples correlate by {serial:.2f}), and "
            "the intervals are widened for it. Unless the data were filtered, the model lacks "
            "something or the search ended in a false minimum; plot `signals`"
        )
