"""Estimates a model's fields from measurements, by least squares."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import collected, warn, within
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.time_limit import time_limit
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.input_timing import Sampling
from shaftnet.core._timeseries.inputs import Inputs
from shaftnet.core._timeseries.time_grid import STEP, checked_timeout

from .._runners.base import ModelRunner
from .._runners.choose import AnyModel, runner_for
from .._runners.network import NetworkRunner
from .least_squares import Estimate, FitProblem
from .log import Log
from .log_run import LogRun
from .measurements import AnyMeasured
from .ranges import search_range

Fields = Iterable[str] | Mapping[str, float | tuple[float, float]]

# The step is short enough once it moves no estimate by this fraction of its standard error,
_BIAS_PER_ERROR = 0.25
# or by this fraction of itself.
_BIAS_PER_VALUE = 1e-5
# It must also move no signal by this fraction of its misfit.
_STEP_PER_MISFIT = 0.25
# At half a standard error, a 95 % interval still holds the truth 92 times in 100.
_HARMFUL_EXCESS = 2
_MOST_STEPS = {True: 200_000, False: 5_000}  # by whether the model runs in the kernel
# About how many ticks cost as much as one step of the precise method.
_TICKS_PER_PRECISE_STEP = 30
_FIRST_TRIES = 30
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
            Several logs follow each other along `time`, and `sel(log=0)` gives the first.
        network: The network with the fitted values, or None for a scene or an FMU.
        starts: For each log, the values that were stated or estimated for that log alone.
        sensitivities: The derivative of each measured output by each `field`, over `time`, in the
            output's unit per the field's.
        identifiability: A row for each field. `effect` is the rms change of the signals for 1 % of
            the field, in units of their noise. `distinct` is the share of that which no other
            fields can mimic. `confounded_with` names those that the data cannot tell it from.
        warnings: Whatever makes the estimates doubtful.
    """

    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    correlation: pd.DataFrame
    signals: xr.Dataset
    network: ShaftNetwork | None
    starts: list[dict[str, float]] = field(default_factory=list)
    sensitivities: xr.Dataset = field(default_factory=xr.Dataset)
    identifiability: pd.DataFrame = field(default_factory=pd.DataFrame)
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        level = f"{100 * self.confidence:g} %"
        rows = {name: (value, *self.intervals[name]) for name, value in self.values.items()}
        table = pd.DataFrame(rows, index=["estimate", f"{level} from", "to"]).T
        if "per" in self.sensitivities.coords:
            table["unit"] = self.sensitivities["per"].values
        lines = [table.to_string(float_format="{:.6g}".format)]
        for name, others in self.identifiability.get("confounded_with", {}).items():
            lines += [f"{name}: cannot be told from {', '.join(others)}"] if others else []
        for number, start in enumerate(self.starts):
            values = ", ".join(f"{name} = {value:.6g}" for name, value in start.items())
            lines += [f"log {number} starts with {values}"] if start else []
        for name, signal in self.signals.items():
            misfit = math.sqrt((signal.diff("source") ** 2).mean())
            lines.append(f"{name}: rms misfit {misfit:.3g} {signal.attrs['units']}".rstrip())
        return "\n".join(lines)


def fit(
    model: AnyModel,
    measured: AnyMeasured | Log | Sequence[AnyMeasured | Log],
    fields: Fields,
    inputs: Inputs = None,
    *,
    step: float | None = None,
    confidence: float = 0.95,
    columns: Columns = None,
    sampling: Sampling = "start",
    from_first_row: bool = False,
    timeout: float | str | None = None,
) -> Fit:
    """Finds the values of some fields with which a model best matches measurements.

    Whatever makes the estimates doubtful gives a RuntimeWarning.

    Args:
        model: A ShaftNetwork, a Scene, or the path of a model file, scene file or FMU.
        measured: A table's path, a DataFrame, a Dataset or a dict; a `Log`; or a list of these,
            which share the fields. A table has `time`, and columns that are named as the model's
            outputs. A column that names a field is an input. If it starts in motion where a
            network states no speed and would be at rest, the network starts as the log does.
        fields: The names of the fields to fit, which start from the model's values. A dict gives
            each a first guess, or a (low, high) range to search, in the field's unit.
        inputs: Further inputs for every log, as for `ShaftNetwork.simulate`, on the log's clock.
        step: The step, in s. By default the fit shortens it, or takes the precise method, until it
            no longer moves the estimates. An FMU that was made for one step takes that.
        confidence: The confidence level of the intervals, between 0 and 1.
        columns: Picks and renames the measured columns, as for `ShaftNetwork.simulate`.
        sampling: What a given `step` gets of an input table, as for `ShaftNetwork.simulate`. A
            step that the fit chooses gets the table's mean.
        from_first_row: Whether the model starts at each log's first row, and not at its time 0.
        timeout: The clock time after which one run of a scene or an FMU fails, in s. By default
            there is none.

    Returns:
        The estimates with their intervals, and the fitted signals with their sensitivities.

    Raises:
        ModelError: The measurements or an argument are not valid.
        SimulationError: A run that the search needs has failed.
    """
    if not 0 < checked("confidence", confidence, Number("")) < 1:
        raise ModelError(
            f"confidence = {short_repr(confidence)}: give a share below 1, such as 0.95"
        )
    with collected() as doubts, time_limit(checked_timeout(timeout)):
        runner = runner_for(model)
        logs = _logs(measured, columns)
        problem = _problem(runner, logs, _starts(fields), inputs, sampling, from_first_row)
        estimate, excess = _search(problem, step)
        estimate = problem.with_input_noise(estimate)
        for number, (run, case) in enumerate(
            zip(problem.runs, problem.cases(estimate), strict=True)
        ):
            about = [*run.late_start(), *run.set_step(estimate.step)]
            about += "\n".join(run.simulated(case[None])[1].warnings.values()).splitlines()
            warn(*(within(f"log {number}", about) if len(logs) > 1 else about))
        warn(*_warnings(problem, estimate, excess))
        found = _found(runner, problem, estimate, confidence)
    warn(*doubts)
    return replace(found, warnings=tuple(doubts))


def _logs(measured: Any, columns: Columns) -> list[Log]:
    given = measured if isinstance(measured, list | tuple) and measured else [measured]
    logs = (each if isinstance(each, Log) else Log(each) for each in given)
    return [replace(log, columns=columns) if log.columns is None else log for log in logs]


def _problem(
    runner: ModelRunner,
    logs: Sequence[Log],
    starts: Mapping[str, Any],
    inputs: Inputs,
    sampling: Sampling,
    from_first_row: bool,
) -> FitProblem:
    shared = {runner.field(name).name: search_range(runner, name, s) for name, s in starts.items()}
    if len(shared) < len(starts):
        raise ModelError("fields: names one field in two spellings; keep one")
    runs = []
    for number, log in enumerate(logs):
        try:
            runs.append(LogRun(runner, log, shared, inputs, sampling, from_first_row))
        except ModelError as error:
            raise (error.within(f"log {number}") if len(logs) > 1 else error) from None
    for name in (runner.field(name).name for name, start in starts.items() if start is None):
        shared[name] = shared[name]._replace(
            guess=runs[0].first_speeds.get(name, shared[name].guess)
        )
    return FitProblem(runs, shared)


def _search(problem: FitProblem, step: float | None) -> tuple[Estimate, Array]:
    """The estimate at `step` or else at one that is short enough, and its `_excess_bias`."""
    shortest = problem.duration / _MOST_STEPS[problem.runs[0].runner.runs_in_kernel]
    fixed = problem.runs[0].runner.fixed_step
    length = (fixed or problem.sample_step) if step is None else checked("step", step, STEP)
    if length == fixed:
        # That step is part of the model.
        estimate = problem.solve(length)
        return estimate, np.zeros(len(estimate.values))
    for run in problem.runs:
        run.tie_ticks_to(length)
        if step is None:
            run.remove_lags()
    # At too long a step, the search can crawl along a bound to a minimum that is of no use.
    rough = estimate = problem.solve(length, tries=_FIRST_TRIES if step is None else None)
    (excess, worst), order = _excess_bias(problem, estimate), 1
    while step is None:
        if worst > 1 and length / 2 >= shortest:
            # A whole divisor keeps the steps on the samples.
            divisor = math.ceil((1.5 * worst) ** (1 / order))
            is_dearer = divisor * rough.step / length >= _TICKS_PER_PRECISE_STEP
            if is_dearer and problem.take_precise_method():
                # What is left is the error of holding each input at its mean.
                length, order = rough.step, 2
            else:
                length /= min(divisor, int(length / shortest))
        elif estimate.has_converged or estimate is not rough:
            break
        estimate = problem.solve(length, estimate)
        excess, worst = _excess_bias(problem, estimate)
    return estimate, excess


def _found(runner: ModelRunner, problem: FitProblem, estimate: Estimate, confidence: float) -> Fit:
    sensitivities, table = problem.sensitivities(estimate)
    names, count = list(table.index), len(table)
    values, first = estimate.values[:count].tolist(), problem.runs[0].runner
    starts = [
        dict(zip(run.own, case[count:].tolist(), strict=True)) | run.fixed
        for run, case in zip(problem.runs, problem.cases(estimate), strict=True)
    ]
    network = None
    # With several logs, no one start is the network's.
    fitted = copy.copy(first if len(starts) == 1 else runner)
    if isinstance(fitted, NetworkRunner):
        kept = [*values, *(starts[0].values() if len(starts) == 1 else ())]
        fitted.fields = first.fields[: len(kept)]
        network = fitted.network_at(kept)
    correlation = estimate.uncertainty.correlation[:count, :count]
    return Fit(
        values=dict(zip(names, values, strict=True)),
        intervals=dict(zip(names, problem.intervals(estimate, confidence)[:count], strict=True)),
        confidence=confidence,
        correlation=pd.DataFrame(correlation, index=names, columns=names),
        signals=problem.compared(estimate),
        network=network,
        starts=starts,
        sensitivities=sensitivities,
        identifiability=table,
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


def _excess_bias(problem: FitProblem, estimate: Estimate) -> tuple[Array, float]:
    """Each estimate's bias from the step's length, as a multiple of the bias allowed.

    Then the worst of those and of the step's share of the misfit. That counts too, since a misfit
    which the step causes widens the errors that the bias is judged by.
    """
    allowed = np.maximum(
        _BIAS_PER_ERROR * estimate.uncertainty.errors, _BIAS_PER_VALUE * estimate.scales
    )
    bias, share = problem.step_errors(estimate)
    excess: Array = np.abs(bias) / allowed
    return excess, max(float(excess.max()), share / _STEP_PER_MISFIT)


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
        bias = np.abs(problem.step_errors(estimate)[0] / estimate.scales)[excess > _HARMFUL_EXCESS]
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
            "something, an input is noisy, or the search ended in a false minimum; see "
            "`reports.plot(fit)`"
        )
    else:
        yield from problem.outliers(estimate)
