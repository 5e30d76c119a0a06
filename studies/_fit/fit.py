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
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._timeseries.inputs import Inputs
from shaftnet.core._timeseries.time_grid import STEP

from .._runners.choose import AnyModel, runner_for
from .._runners.network import NetworkRunner
from .least_squares import Estimate, FitProblem
from .measurements import AnyMeasured, read_measured

Fields = Iterable[str] | Mapping[str, float | tuple[float, float]]

# The step is short enough once it moves no estimate by this fraction of its standard error,
_BIAS_PER_ERROR = 0.25
# or by this fraction of itself.
_BIAS_PER_VALUE = 1e-5
# At half a standard error, a 95 % interval still holds the truth 92 times in 100.
_HARMFUL_EXCESS = 2
_MOST_STEPS = {True: 200_000, False: 5_000}  # by whether the model runs in the kernel
# About how many ticks cost as much as one step of the precise method.
_TICKS_PER_PRECISE_STEP = 30
# Neighbouring residuals that correlate by more than this are no noise.
_MOST_SERIAL_CORRELATION = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What `fit` found.

    Attributes:
        values: The estimate of each field by name, in the field's unit.
        intervals: The (low, high) confidence interval of each. It is unbounded for a field that
            the measurements do not determine.
        confidence: The confidence level of the intervals, between 0 and 1.
        correlation: The correlation of each estimate with each other one.
        signals: Each measured output over `time`, for the `source` "measured" and "fitted".
        network: The network with the fitted values, or None for a scene or an FMU.
    """

    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    correlation: pd.DataFrame
    signals: xr.Dataset
    network: ShaftNetwork | None

    def __repr__(self) -> str:
        level = f"{100 * self.confidence:g} %"
        rows = {name: (value, *self.intervals[name]) for name, value in self.values.items()}
        table = pd.DataFrame(rows, index=["estimate", f"{level} from", "to"]).T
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
    """Finds the values of some fields with which a model best matches measurements.

    Whatever makes the estimates doubtful gives a RuntimeWarning.

    Args:
        model: A ShaftNetwork, a Scene, or the path of a model file, scene file or FMU.
        measured: A CSV file's path, a DataFrame, a Dataset or a dict. It has `time` in s on the
            model's clock, and columns that are named as the model's outputs and have their units.
            A column that names a field is an input.
        fields: The names of the fields to fit, which start from the model's values. A dict gives
            each a first guess, or a (low, high) range to search, in the field's unit.
        inputs: Further inputs, as for `ShaftNetwork.simulate`.
        step: The step, in s. By default the fit shortens it, or takes the precise method, until it
            no longer moves the estimates.
        confidence: The confidence level of the intervals, between 0 and 1.

    Returns:
        The estimates, their intervals and correlations, and the fitted signals.

    Raises:
        ModelError: The measurements or an argument are not valid.
        SimulationError: A run that the search needs has failed.
    """
    if not 0 < checked("confidence", confidence, Number("")) < 1:
        raise ModelError(
            f"confidence = {short_repr(confidence)}: give a share below 1, such as 0.95"
        )
    runner = runner_for(model)
    data = read_measured(measured, runner.settable, runner.outputs)
    problem = FitProblem(runner, data, _starts(fields), inputs)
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

    late = _late_start(data.times, runner.start_time)
    for message in (*late, *_warnings(problem, estimate, excess)):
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


def _excess_bias(problem: FitProblem, estimate: Estimate) -> Array:
    """Each estimate's bias from the step's length, as a multiple of the bias allowed."""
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


def _warnings(problem: FitProblem, estimate: Estimate, excess: Array) -> Iterator[str]:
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
    serial = estimate.uncertainty.serial_correlation
    if serial > _MOST_SERIAL_CORRELATION and not estimate.is_exact:
        yield (
            f"the misfit follows a pattern (neighbouring samples correlate by {serial:.2f}), and "
            "the intervals are widened for it. Unless the data were filtered, the model lacks "
            "something or the search ended in a false minimum; plot `signals`"
        )
