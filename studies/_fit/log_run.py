"""The model as it ran in one log: its clock, its inputs and its start."""

import contextlib
import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import collected
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._elements.parts import RPM_PER_RAD_PER_S
from shaftnet.core._timeseries.input_timing import (
    LEAST_DATE,
    Sampling,
    earlier_by,
    moved_earlier,
    tables_among,
    timed_inputs,
)
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.sampling import InputTable
from shaftnet.core._timeseries.time_grid import make_grid, whole_steps

from .._runners.base import BatchResult, ModelRunner, Recording
from .._runners.network import NetworkRunner
from .._signals import is_step_mean
from .input_noise import white_noise
from .log import Log
from .measurements import read_measured
from .ranges import SearchRange, search_range

# What a measured speed is divided by, to give an `initialSpeed`.
_SPEEDS = {"speed": 1.0, "rpm": RPM_PER_RAD_PER_S}
_START_SPEED = "initialSpeed"
# A first sample shows motion if it is over this share of the fastest, and this many times noise.
_LEAST_MOTION, _LEAST_OVER_NOISE = 0.02, 5
_STEPS_TO_FIRST_SAMPLE = 200
# A wait for the first sample is brief if it is under this share of the log.
_BRIEF = 0.05
# A first sample shows a load if it is over this share of the largest.
_LEAST_LOAD = 0.1
# Speeds that differ by less than this share are taken for the same start.
_SAME_SPEED = 0.1
# How far beyond its first guess a field is tried, to learn whether it can move a network at rest.
_FAR = 1e6
_AT_REST = 1e-9
_DEFLECTIONS = ("windup", "stretch")
_RELAXED, _EQUILIBRIUM = 0, 1
_START_HINT = "give from_first_row=True, or the Log a `start_time`"


class LogRun:
    """Call `vary` once the shared fields' ranges are final, and then `set_step` and `simulated`.

    A case has a value for each shared field, and then for each of `own`.
    """

    def __init__(
        self,
        runner: ModelRunner,
        log: Log,
        shared: Mapping[str, SearchRange],
        inputs: Inputs,
        sampling: Sampling,
        from_first_row: bool,
    ) -> None:
        self.runner = copy.copy(runner)
        self._shared = shared
        data = read_measured(log.measured, runner.settable, runner.outputs, log.columns)
        given = [named_inputs(each, runner.settable) for each in (inputs, log.inputs)]
        if both := (given[0] | given[1]).keys() & data.inputs.keys():
            raise ModelError(f"{min(both)}: is in `measured` and in `inputs`; keep one")
        self._inputs = timed_inputs({**given[0], **given[1], **data.inputs}, sampling)
        self.redraws = data.redraws
        self._overrides: dict[str, float] = {}
        self._is_chosen_step = False
        # Set where `maxStep` has to shrink with the step, for the ticks to do so.
        self.ticks_per_step = 1
        self._read_start(log.start)

        self.times, self.signals = data.times, dict(data.outputs)
        tables = tables_among(self._inputs).values()
        self._first_row = float(min([data.times[0], *(times[0] for times in tables)]))
        # The log's clock, less the model's.
        self._offset = 0.0
        if log.start_time is not None:
            self._start_at(checked("start_time", log.start_time, Number("", "s")))
        elif from_first_row or self._first_row > LEAST_DATE:
            self._start_at(self._first_row)
        elif data.times[0] < runner.start_time:
            raise ModelError(
                f"measured: starts at {data.times[0]:g} s, before the model's "
                f"{runner.start_time:g} s; {_START_HINT}"
            )
        self._check_samples()
        self._has_start_time = log.start_time is not None
        # Nothing tells what drove the machine before a log that holds all of its inputs.
        holds_its_inputs = bool(data.inputs) and not any(given)
        is_late_and_driven = (
            holds_its_inputs
            and not self._fits_a_start_speed
            and (self._is_late or self._joins_in_motion)
        )
        if is_late_and_driven:
            self._start_at(self._first_row)
        # The speeds that the log starts with, where the model would otherwise stand still.
        self.first_speeds: dict[str, float] = {}
        self._take_first_speeds()
        self._is_start_assumed = is_late_and_driven and not self.first_speeds
        if self._is_late and any(map(self._coasts_from_start, self.signals)):
            self._is_start_assumed = True
            self._start_at(self._first_row)
        if self.first_speeds.keys() & self.own.keys():
            self._start_under_load()
        self._drop_loads_before_the_start()

    def _start_under_load(self) -> None:
        """A machine that is already running has its springs loaded, and both their ends moving."""
        runner = self.runner
        if not isinstance(runner, NetworkRunner) or "start" in self.fixed:
            return
        has_springs = any(output.field in _DEFLECTIONS for output in runner.outputs.values())
        if has_springs and runner.present_value(runner.field("start")) == _RELAXED:
            with collected():
                runner.set_run(self.sample_step, self.sample_step, self._model_inputs())
                start = dict(zip(runner.inputs, runner.given[0].tolist(), strict=True))
                start["start"] = _EQUILIBRIUM
                runner.fields = [runner.field(name) for name in start]
                self.runner = NetworkRunner(runner.network_at([*start.values()]))

    def _drop_loads_before_the_start(self) -> None:
        """A relaxed model has no load until its first step, whatever its fields, but a log has."""
        if self._model_times[0] > self.runner.start_time:
            return
        for name, signal in self.signals.items():
            is_loaded = abs(signal[0]) > _LEAST_LOAD * np.nanmax(np.abs(signal))
            is_load = self.runner.outputs[name].is_load
            if is_load and is_loaded and self._run_up_to(name)[0] == 0:
                self.signals[name] = np.concatenate([[np.nan], signal[1:]])
        self._check_samples()

    def _read_start(self, start: Mapping[str, Any]) -> None:
        if not isinstance(start, Mapping):
            raise ModelError(f'start = {short_repr(start)}: give a dict, as {{"car.mass": 1500}}')
        self.own: dict[str, SearchRange] = {}
        self.fixed: dict[str, float] = {}
        for name, value in start.items():
            field = self.runner.field(name)
            if value is None or np.ndim(value):
                self.own[field.name] = search_range(self.runner, name, value)
            else:
                self.fixed[field.name] = checked(name, value, Number("", field.unit))

    def _start_at(self, time: float) -> None:
        self._offset = time - self.runner.start_time
        kept = self.times >= time
        self.times = self.times[kept]
        self.signals = {name: signal[kept] for name, signal in self.signals.items()}

    def _check_samples(self) -> None:
        self.is_given = {name: np.isfinite(signal) for name, signal in self.signals.items()}
        fewest = min(self.is_given, key=lambda name: self.is_given[name].sum())
        count, fields = self.is_given[fewest].sum(), len(self._shared) + len(self.own)
        if count <= fields or not np.ptp(self.times):
            raise ModelError(
                f"measured: has {count} samples of {fewest} for {fields} fields; give more, at "
                "different times"
            )

    @property
    def _model_times(self) -> Array:
        return earlier_by(self.times, self._offset)

    @property
    def duration(self) -> float:
        return float(self._model_times[-1]) - self.runner.start_time

    @property
    def sample_step(self) -> float:
        gaps = np.diff(self._model_times)
        return float(f"{np.median(gaps[gaps > 0]):.12g}")

    @property
    def _is_late(self) -> bool:
        wait = self._model_times[0] - self.runner.start_time
        return bool(wait > np.ptp(self.times)) and not self._has_start_time

    @property
    def _joins_in_motion(self) -> bool:
        """Whether it starts after the model and in motion, where the model states no speed."""
        runner = self.runner
        if self._has_start_time or self._first_row <= self._offset + runner.start_time:
            return False
        speeds = [name for name in self.signals if runner.outputs[name].field in _SPEEDS]
        starts = (field for field in runner.settable.values() if field.field == _START_SPEED)
        return any(_starts_in_motion(self._samples(name)) for name in speeds) and all(
            self._is_unstated(field) and field.name not in self.fixed for field in starts
        )

    def _coasts_from_start(self, name: str) -> bool:
        """Whether a coast-down starts at the model's speed, which the model would not regain."""
        if not self._coasts(name) or self._fits_a_start_speed:
            return False
        first, speeds = self._samples(name)[0], self._run_up_to(name)
        return bool(abs(speeds[0] - first) < _SAME_SPEED * abs(first)) and _never_rises(speeds)

    def _coasts(self, name: str) -> bool:
        """Whether it is a speed that no input drives, and that falls throughout."""
        if self._inputs or self.runner.outputs[name].field not in _SPEEDS:
            return False
        speeds = self._samples(name)
        return _never_rises(speeds) and abs(speeds[-1]) < (1 - 2 * _SAME_SPEED) * abs(speeds[0])

    def _samples(self, name: str) -> Array:
        return self.signals[name][self.is_given[name]]

    @property
    def _fits_a_start_speed(self) -> bool:
        """Such a field is the speed at the model's own time 0, so the clock must stay."""
        return any(self.runner.field(name).field == _START_SPEED for name in self._shared)

    def _take_first_speeds(self) -> None:
        """A log that starts in motion cannot be of a model that is at rest then.

        One sample is noisy, so such a speed is estimated with the fields, from that first guess.
        """
        for name in self.signals:
            output, speeds = self.runner.outputs[name], self._samples(name)
            field = f"{output.owner_name}.{_START_SPEED}"
            if output.field not in _SPEEDS or field in self.fixed or not self._is_unstated(output):
                continue
            if not _starts_in_motion(speeds):
                continue
            gained = np.abs(self._run_up_to(name)).max()
            # The first row is seldom at exactly 0, and channels seldom start together.
            is_sudden = self._wait_for(name) < _BRIEF * np.ptp(self.times)
            is_sudden &= gained < _SAME_SPEED * abs(speeds[0]) and not self._fits_a_start_speed
            if not (is_sudden or gained < _AT_REST):
                continue
            speed = speeds[0] / _SPEEDS[output.field]
            if field in self._shared:
                self.first_speeds[field] = speed
            elif is_sudden or not self._fields_could_move(name):
                self.first_speeds[field] = speed
                self.own[field] = SearchRange(speed, -math.inf, math.inf)
                if not self._has_start_time and not self._fits_a_start_speed:
                    self._start_at(self._first_row)

    def _is_unstated(self, speed: Variable) -> bool:
        runner = self.runner
        if not isinstance(runner, NetworkRunner) or runner.start_time:
            return False
        return runner.leaves_unstated(f"{speed.owner_name}.{_START_SPEED}")

    def _fields_could_move(self, name: str) -> bool:
        """Whether other values of the fitted fields give a speed by its first sample."""
        for field, (guess, low, high) in self._shared.items():
            # A steady force on a network at rest gives no coast-down.
            if self._coasts(name) and self.runner.field(field).field != _START_SPEED:
                continue
            far = _FAR * max(1, abs(guess))
            for value in np.clip([-far, guess / _FAR, far], low, high).tolist():
                # The model may refuse so extreme a value.
                with contextlib.suppress(ModelError):
                    if np.abs(self._run_up_to(name, {field: value})).max() > _AT_REST:
                        return True
        return False

    def _wait_for(self, name: str) -> float:
        return float(self._model_times[self.is_given[name]][0]) - self.runner.start_time

    def _run_up_to(self, name: str, changes: Mapping[str, float] | None = None) -> Array:
        """A signal until its first sample, with the first guesses; or NaN if that run fails."""
        wait = self._wait_for(name)
        guesses = {field: each.guess for field, each in (*self._shared.items(), *self.own.items())}
        # An unstated speed that is varied would be stated as 0.
        guesses = {
            n: v for n, v in guesses.items() if v or self.runner.field(n).field != _START_SPEED
        }
        values = guesses | self.first_speeds | self.fixed | dict(changes or {})
        case = np.array([[*values.values()]])
        with collected():
            self.runner.set_run(wait, wait / _STEPS_TO_FIRST_SAMPLE or 1.0, self._model_inputs())
            self.runner.vary(values, case)
            batch = self.runner.run(case, Recording([name]))
        return np.full(1, np.nan) if batch.failures else batch.series[name][0]

    def _model_inputs(self) -> dict[str, Any]:
        return {**moved_earlier(self._inputs, self._offset), **self._overrides}

    def vary(self, shared: Mapping[str, SearchRange]) -> None:
        self.set_step(self.sample_step)
        ranges = [*shared.values(), *self.own.values()]
        cases = np.array([[each.guess for each in ranges], [each.nearby for each in ranges]])
        self.runner.vary([*shared, *self.own, *self.fixed], self._with_fixed(cases))

    def redrawn(self, cause: str, random: np.random.Generator) -> dict[str, InputTable]:
        """The inputs that this cause leaves in doubt, as the test might also have given them."""
        inputs, tables = self._model_inputs(), {}
        for name, redraw in self.redraws.get(cause, {}).items():
            times, values = redraw(inputs[name][0], inputs[name][1], random)
            limits = self.runner.limits(self.runner.settable[name])
            tables[name] = InputTable.like(inputs[name], times, np.clip(values, *limits))
        return tables

    def set_step(self, step: float, redrawn: Mapping[str, InputTable] | None = None) -> list[str]:
        """Returns the warnings about its inputs at this step."""
        duration = whole_steps(self.duration, step) if self.runner.fixed_step else self.duration
        inputs = {**self._model_inputs(), **(redrawn or {})}
        if self.ticks_per_step > 1:
            inputs["maxStep"] = step / self.ticks_per_step
        with collected() as doubts:
            self.runner.set_run(duration, step, inputs)
        return doubts

    def remove_lags(self) -> None:
        """A step that the fit chooses is no part of the model, so nothing may lag by half of it."""
        self._is_chosen_step = True
        self._inputs = timed_inputs(self._inputs, "mean")

    def tie_ticks_to(self, step: float) -> None:
        """From now on, every step is cut into as many ticks as this one."""
        longest = self.runner.settable.get("maxStep")
        if longest and not self.states("maxStep") and (tick := self.runner.present_value(longest)):
            self.ticks_per_step = len(make_grid(0, step, tick, 1).times) - 1

    def _at_the_rows(self, name: str, rows: Array) -> Array:
        """A sensor reads an instant, and a step's mean is half a step older than its row."""
        if not (self._is_chosen_step and self.runner.runs_in_kernel and is_step_mean(name)):
            return rows
        # value[k] = mean[k] + (mean[k] − mean[k − 1]) / 2
        return np.hstack([rows[:, :2], 1.5 * rows[:, 2:] - 0.5 * rows[:, 1:-1]])

    def states(self, name: str) -> bool:
        """Whether it gives this field as an input, or varies it."""
        return name in self.runner.inputs or any(f.name == name for f in self.runner.fields)

    def override(self, name: str, value: float) -> None:
        """Holds a field at a value, from the next `set_step` on."""
        self._overrides[name] = value

    def _with_fixed(self, cases: Array) -> Array:
        return np.hstack([cases, np.tile([*self.fixed.values()], (len(cases), 1))])

    def simulated(self, cases: Array) -> tuple[dict[str, Array], BatchResult]:
        """Each signal at the measured times, with a row for each case."""
        times, steps = self._model_times, self.runner.grid.times
        batch = self.runner.run(self._with_fixed(cases), Recording(list(self.signals)))
        signals = {
            name: np.array(
                [
                    np.interp(times, steps, run)
                    for run in self._at_the_rows(name, batch.series[name])
                ]
            )
            for name in self.signals
        }
        for name, rows in signals.items():
            for case in np.flatnonzero(np.isnan(rows[:, self.is_given[name]]).any(axis=1)).tolist():
                reason = batch.warnings.get(case, "it is not a number")
                batch.failures.setdefault(case, f"{name} is missing at measured times: {reason}")
        return signals, batch

    def late_start(self) -> Iterator[str]:
        """A logger's clock seldom starts with the test."""
        late = f"the measurements start at {self.times[0]:g} s in their time column"
        if self._is_start_assumed:
            yield (f"{late}, so the model starts there too. To confirm that, {_START_HINT}")
        elif self._is_late:
            yield (
                f"{late}, and the model runs from {self.runner.start_time + self._offset:g} s "
                f"until then. If it starts with the first sample, {_START_HINT}"
            )


def _never_rises(speeds: Array) -> bool:
    sizes = np.abs(speeds)
    return bool((sizes - np.minimum.accumulate(sizes)).max() <= _SAME_SPEED * sizes[0])


def _starts_in_motion(speeds: Array) -> bool:
    least = max(_LEAST_MOTION * np.abs(speeds).max(), _LEAST_OVER_NOISE * white_noise(speeds))
    return bool(abs(speeds[0]) > least)
