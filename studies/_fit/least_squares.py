"""The least-squares problem of a fit: its residuals, and their minimum at one step length."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import stdtrit

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._timeseries.inputs import Inputs, named_inputs

from .._runners.base import ModelRunner, Recording
from .._sampling import checked_range, latin_hypercube
from .measurements import Measured
from .uncertainty import Uncertainty, uncertainty

# For central differences, as a fraction of a field's scale.
_DIFFERENCE_STEP = 1e-5
_STARTS_PER_FIELD = 24
_REWEIGHTING_ROUNDS = 5
# Noise below this fraction of a signal is rounding.
_NO_NOISE = 1e-9


@dataclass(frozen=True)
class Estimate:
    values: Array
    scales: Array  # each field's size, which is not 0 where its value is
    step: float
    noise: Array  # of each signal
    uncertainty: Uncertainty
    at_bound: NDArray[np.bool_]
    has_converged: bool
    is_exact: bool


class FitProblem:
    def __init__(
        self, runner: ModelRunner, data: Measured, starts: Mapping[str, Any], inputs: Inputs
    ) -> None:
        self._runner, self._data = runner, data
        self._inputs = named_inputs(inputs, runner.settable)
        if both := self._inputs.keys() & data.inputs.keys():
            raise ModelError(f"{min(both)}: is in `measured` and in `inputs`; keep one")
        self._inputs |= data.inputs
        self._is_given = [np.isfinite(signal) for signal in data.outputs.values()]
        counts = [int(given.sum()) for given in self._is_given]
        if min(counts) <= len(starts) or not np.ptp(data.times):
            raise ModelError(
                f"measured: has {min(counts)} samples of a signal for {len(starts)} fields; give "
                "more, at different times"
            )
        if data.times[0] < runner.start_time:
            raise ModelError(
                f"measured: starts at {data.times[0]:g} s, before the model's "
                f"{runner.start_time:g} s; shift or cut the times"
            )
        self._ends, self._degrees_of_freedom = np.cumsum(counts)[:-1], sum(counts) - len(starts)
        self._sizes = np.array([np.nanmax(np.abs(s)) or 1.0 for s in data.outputs.values()])
        self.duration = float(data.times[-1]) - runner.start_time
        gaps = np.diff(data.times)
        self.sample_step = float(f"{np.median(gaps[gaps > 0]):.12g}")

        ranges = np.array([self._range(name, start) for name, start in starts.items()])
        self._guess, self._low, self._high = ranges.T
        runner.set_run(self.duration, self.sample_step, self._inputs)
        runner.vary(starts, np.array([self._guess, self._perturbed(self._guess, 1.0)[1]]))
        self.names = [field.name for field in runner.fields]

    def _range(self, name: str, start: Any) -> tuple[float, float, float]:
        """The first guess, and the bounds."""
        field = self._runner.field(name)
        if field.is_boolean or field.is_integer:
            raise ModelError(f"{name}: takes only whole values, so it cannot be fitted; sweep it")
        least, most = self._runner.limits(field)
        if np.ndim(start):
            low, high = checked_range(name, start)
            if not least <= low < high <= most:
                raise ModelError(f"{name} = {start!r}: keep within {least:g} to {most:g}")
            return (low + high) / 2, low, high
        if start is None and (start := self._runner.present_value(field)) is None:
            raise ModelError(f"{name}: has no value in the model; give a first guess in a dict")
        guess = checked(name, start, Number(""))
        if not least <= guess <= most:
            raise ModelError(f"{name} = {guess:g}: give a guess within {least:g} to {most:g}")
        return guess, least, most

    def _perturbed(self, values: Array, deltas: Array | float) -> tuple[Array, Array]:
        """The values moved down and up, but never onto a bound: 0 may have a meaning of its own."""
        below, above = values - deltas, values + deltas
        below = np.where(below > self._low, below, values)
        return below, np.where(above < self._high, above, values)

    def _simulated(self, cases: Array) -> tuple[list[Array], Mapping[int, str]]:
        """Each signal at the measured times, with a row for each case."""
        data, times = self._data, self._runner.grid.times
        batch = self._runner.run(cases, Recording(list(data.outputs)))
        signals = [
            np.array([np.interp(data.times, times, run) for run in batch.series[name]])
            for name in data.outputs
        ]
        return signals, batch.failures

    def _residuals(self, cases: Array, noise: Array, may_fail: bool = False) -> Array:
        simulated, failures = self._simulated(cases)
        if failures and not may_fail:
            case, reason = min(failures.items())
            at = ", ".join(f"{n} = {v:g}" for n, v in zip(self.names, cases[case], strict=True))
            raise SimulationError(f"the run at {at} failed: {reason}")
        signals = zip(simulated, self._data.outputs.values(), self._is_given, noise, strict=True)
        residuals: Array = np.hstack([(a - b)[:, given] / size for a, b, given, size in signals])
        residuals[list(failures)] = np.inf
        return residuals

    def _jacobian(self, values: Array, scales: Array, noise: Array) -> Array:
        below, above = self._perturbed(values, _DIFFERENCE_STEP * scales)
        columns = []
        for own, width in zip(np.eye(len(values), dtype=bool), above - below, strict=True):
            low, high = self._residuals(np.where(own, [below, above], values), noise)
            columns.append((high - low) / (width or 1.0))
        return np.asarray(columns, np.float64).T

    def _best_start(self, noise: Array) -> Array:
        """The best of many first guesses: a stiffness has a local minimum for each cycle missed."""
        ranged = np.isfinite(self._high - self._low)
        self._residuals(self._guess[None], noise)
        starts = np.tile(self._guess, (1 + _STARTS_PER_FIELD * ranged.sum(), 1))
        if ranges := {str(n): (self._low[n], self._high[n]) for n in np.flatnonzero(ranged)}:
            samples = latin_hypercube(ranges, len(starts) - 1)
            starts[1:, ranged] = [list(sample.values()) for sample in samples]
        costs = [np.square(self._residuals(start[None], noise, True)).sum() for start in starts]
        best: Array = starts[np.argmin(costs)]
        return best

    def solve(self, step: float, earlier: Estimate | None = None) -> Estimate:
        self._runner.set_run(self.duration, step, self._inputs)
        noise = earlier.noise if earlier else self._sizes
        values = earlier.values if earlier else self._best_start(noise)
        # Each signal weighs by the inverse of its noise, which is known only from a fit.
        for _ in range(_REWEIGHTING_ROUNDS):
            values, has_converged = self._minimise(values, noise)
            by_signal = np.split(self._residuals(values[None], noise)[0], self._ends)
            rms = np.array([np.sqrt(np.mean(residuals**2)) for residuals in by_signal])
            last, noise = noise, np.maximum(noise * rms, _NO_NOISE * self._sizes)
            if np.ptp(np.log(noise / last)) < 0.05:
                break
        scales = self._scales(values, noise)
        by_signal = np.split(self._residuals(values[None], noise)[0], self._ends)
        known = uncertainty(self._jacobian(values, scales, noise), by_signal)
        at_bound = np.minimum(values - self._low, self._high - values) < 1e-6 * scales
        is_exact = bool((noise < 1e3 * _NO_NOISE * self._sizes).all())
        return Estimate(values, scales, step, noise, known, at_bound, has_converged, is_exact)

    def _scales(self, values: Array, noise: Array) -> Array:
        """A field at 0 takes its size from the change that would move a signal by 1 %."""
        rough = np.maximum(np.abs(values), np.abs(self._guess))
        rough[rough < 1e-6] = 1
        slopes = np.abs(self._jacobian(values, rough, self._sizes)).max(axis=0)
        noticeable = np.minimum(rough, 0.01 / np.maximum(slopes, 1e-300))
        scales: Array = np.maximum(np.abs(values), noticeable)
        return scales

    def _minimise(self, start: Array, noise: Array) -> tuple[Array, bool]:
        scales = self._scales(start, noise)

        def residuals(x: Array) -> Array:
            return self._residuals(x[None] * scales, noise, True).ravel()

        def jacobian(x: Array) -> Array:
            return self._jacobian(x * scales, np.maximum(np.abs(x), 1) * scales, noise) * scales

        # On a bound, the search could not move off it.
        start = np.clip(start, self._low + 1e-3 * scales, self._high - 1e-3 * scales)
        found = least_squares(
            residuals,
            np.clip(start, self._low, self._high) / scales,
            jacobian,
            bounds=(self._low / scales, self._high / scales),
            ftol=1e-10,
            xtol=1e-10,
            gtol=None,
        )
        return np.clip(found.x * scales, self._low, self._high), bool(found.success)

    def take_precise_method(self) -> bool:
        """Switches a network to the precise method if it can, and returns whether it did."""
        method = self._runner.settable.get("method") if self._runner.runs_in_kernel else None
        if not method or method.start or "method" in (*self._inputs, *self.names):
            return False
        self._inputs["method"] = 1
        return True

    def step_bias(self, estimate: Estimate) -> Array:
        """How far each estimate would move if the step's length caused no error.

        In a first-order method, that is twice as far as it moves when the step is halved.
        """
        by_step = []
        for step in (estimate.step / 2, estimate.step):
            self._runner.set_run(self.duration, step, self._inputs)
            by_step.append(self._residuals(estimate.values[None], estimate.noise)[0])
        bias: Array = 2 * estimate.uncertainty.gain @ (by_step[0] - by_step[1])
        return bias

    def intervals(self, estimate: Estimate, confidence: float) -> list[tuple[float, float]]:
        quantile = stdtrit(self._degrees_of_freedom, (1 + confidence) / 2)
        half_width = quantile * estimate.uncertainty.errors
        low = np.maximum(estimate.values - half_width, self._low)
        high = np.minimum(estimate.values + half_width, self._high)
        return list(zip(low.tolist(), high.tolist(), strict=True))

    def compared(self, estimate: Estimate) -> xr.Dataset:
        simulated, _ = self._simulated(estimate.values[None])
        signals = {
            name: (
                ("source", "time"),
                np.vstack([measured, fitted]),
                {"units": self._runner.outputs[name].unit or ""},
            )
            for (name, measured), fitted in zip(self._data.outputs.items(), simulated, strict=True)
        }
        time = ("time", self._data.times, {"units": "s"})
        return xr.Dataset(signals, {"source": ["measured", "fitted"], "time": time})
