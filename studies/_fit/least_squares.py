"""The least-squares problem of a fit: its residuals, and their minimum at one step length."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import stdtrit

from shaftnet.core import SimulationError
from shaftnet.core._base.arrays import Array

from .._sampling import latin_hypercube
from .compare import over_logs
from .input_noise import DRAWS, covariance_from
from .log_run import LogRun
from .ranges import SearchRange
from .sensitivity import identifiability
from .uncertainty import Uncertainty, uncertainty

# For central differences, as a fraction of a field's scale.
_DIFFERENCE_STEP = 1e-5
_STARTS_PER_FIELD = 24
_REWEIGHTING_ROUNDS = 5
# Noise below this fraction of a signal is rounding.
_NO_NOISE = 1e-9
# No shorter step is spent on a misfit below this fraction of a signal.
_NO_MISFIT = 1e-4
# Of normal noise, the worst sample in so many makes a seventh of the sum of squares.
_SAMPLES_PER_OUTLIER = 50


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
    """Its unknowns are the shared fields, and then each log's own."""

    def __init__(self, runs: Sequence[LogRun], shared: Mapping[str, SearchRange]) -> None:
        self.runs, self.names, ranges = runs, list(shared), list(shared.values())
        # For each log, the unknowns that make up one of its cases.
        self._unknowns: list[list[int]] = []
        for number, run in enumerate(runs):
            run.vary(shared)
            own = range(len(ranges), len(ranges) + len(run.own))
            self._unknowns.append([*range(len(shared)), *own])
            self.names += (f"{name} of log {number}" if len(runs) > 1 else name for name in run.own)
            ranges += run.own.values()
        self._guess, self._low, self._high = np.array(ranges).T
        self._shared_count = len(shared)
        # Each signal of each log has a noise of its own.
        self._signals = [(n, name) for n, run in enumerate(runs) for name in run.signals]
        counts = [int(runs[n].is_given[name].sum()) for n, name in self._signals]
        self._ends, self._degrees_of_freedom = np.cumsum(counts)[:-1], sum(counts) - len(ranges)
        sizes = (np.nanmax(np.abs(runs[n].signals[name])) for n, name in self._signals)
        self._sizes = np.array([size or 1.0 for size in sizes])
        self.duration = max(run.duration for run in runs)
        self.sample_step = min(run.sample_step for run in runs)

    def _set_step(self, step: float) -> None:
        for run in self.runs:
            run.set_step(step)

    def _perturbed(self, values: Array, deltas: Array | float) -> tuple[Array, Array]:
        """The values moved down and up, but never onto a bound: 0 may have a meaning of its own."""
        below, above = values - deltas, values + deltas
        below = np.where(below > self._low, below, values)
        return below, np.where(above < self._high, above, values)

    def _simulated(self, log: int, cases: Array, may_fail: bool = False) -> dict[str, Array]:
        """One log's signals, with a row for each case. That of a failed case is infinite."""
        signals, batch = self.runs[log].simulated(cases[:, self._unknowns[log]])
        if batch.failures and not may_fail:
            case, reason = min(batch.failures.items())
            at = ", ".join(f"{n} = {v:g}" for n, v in zip(self.names, cases[case], strict=True))
            raise SimulationError(f"the run at {at} failed: {reason}")
        for signal in signals.values():
            signal[list(batch.failures)] = np.inf
        return signals

    def _weighted(self, by_log: Sequence[Mapping[str, Array]], noise: Array) -> Array:
        """Side by side: each signal's columns that have a sample, over its noise."""
        signals = zip(self._signals, noise, strict=True)
        return np.hstack(
            [by_log[n][name][:, self.runs[n].is_given[name]] / size for (n, name), size in signals]
        )

    def _residuals(self, cases: Array, noise: Array, may_fail: bool = False) -> Array:
        misfits = []
        for log, run in enumerate(self.runs):
            simulated = self._simulated(log, cases, may_fail)
            misfits.append({name: simulated[name] - run.signals[name] for name in simulated})
        return self._weighted(misfits, noise)

    def _slopes(self, values: Array, scales: Array) -> list[dict[str, Array]]:
        """For each log, the derivative of each signal, with a row for each unknown."""
        below, above = self._perturbed(values, _DIFFERENCE_STEP * scales)
        by_log = []
        for log, run in enumerate(self.runs):
            slopes = {name: np.zeros((len(values), len(run.times))) for name in run.signals}
            for n in self._unknowns[log]:
                cases = np.where(np.arange(len(values)) == n, [below, above], values)
                for name, (low, high) in self._simulated(log, cases).items():
                    slopes[name][n] = (high - low) / (above[n] - below[n] or 1.0)
            by_log.append(slopes)
        return by_log

    def _jacobian(self, values: Array, scales: Array, noise: Array) -> Array:
        return self._weighted(self._slopes(values, scales), noise).T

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

    def solve(
        self, step: float, earlier: Estimate | None = None, tries: int | None = None
    ) -> Estimate:
        """`tries` limits each search, for an estimate that need only be rough."""
        self._set_step(step)
        noise = earlier.noise if earlier else self._sizes
        values = earlier.values if earlier else self._best_start(noise)
        # Each signal weighs by the inverse of its noise, which is known only from a fit.
        for _ in range(_REWEIGHTING_ROUNDS):
            values, has_converged = self._minimise(values, noise, tries)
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

    # Where no field moves a signal, the search divides by 0, and the fit warns in its own words.
    @np.errstate(divide="ignore", invalid="ignore")
    def _minimise(self, start: Array, noise: Array, tries: int | None) -> tuple[Array, bool]:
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
            # A field that starts near 0 may have to grow by orders of magnitude.
            x_scale="jac",
            max_nfev=tries,
        )
        return np.clip(found.x * scales, self._low, self._high), bool(found.success)

    def take_precise_method(self) -> bool:
        """Switches a network to the precise method if it can, and returns whether it did."""
        runner = self.runs[0].runner
        method = runner.settable.get("method") if runner.runs_in_kernel else None
        if not method or method.start or any(run.states("method") for run in self.runs):
            return False
        for run in self.runs:
            run.override("method", 1)
        return True

    def step_errors(self, estimate: Estimate) -> tuple[Array, float]:
        """How far each estimate would move if the step's length caused no error, and how far the
        signals would, as a share of their misfit.

        In a first-order method, that is twice as far as it moves when the step is halved.
        """
        by_step = []
        for step in (estimate.step / 2, estimate.step):
            self._set_step(step)
            by_step.append(self._residuals(estimate.values[None], estimate.noise)[0])
        change = 2 * (by_step[0] - by_step[1])
        weights = np.minimum(1, estimate.noise / (_NO_MISFIT * self._sizes))
        shares = weights * [np.sqrt(np.mean(each**2)) for each in np.split(change, self._ends)]
        return estimate.uncertainty.gain @ change, float(shares.max())

    def with_input_noise(self, estimate: Estimate) -> Estimate:
        """The estimate, less certain by what the noise of the logs' inputs does to it."""
        causes = sorted({cause for run in self.runs for cause in run.redraws})
        if estimate.is_exact or not causes:
            return estimate
        case, noise, known = estimate.values[None], estimate.noise, estimate.uncertainty
        residuals = self._residuals(case, noise)[0]
        jacobian = self._jacobian(estimate.values, estimate.scales, noise)

        def changes(cause: str) -> Iterator[Array]:
            random = np.random.default_rng(0)
            for _ in range(DRAWS):
                for run in self.runs:
                    run.set_step(estimate.step, run.redrawn(cause, random))
                yield self._residuals(case, noise, True)[0] - residuals

        for cause in causes:
            known = known.widened(covariance_from(changes(cause), residuals, jacobian, known.gain))
        self._set_step(estimate.step)
        return replace(estimate, uncertainty=known)

    def outliers(self, estimate: Estimate) -> Iterator[str]:
        """Names each signal whose misfit comes mostly from a few samples."""
        by_signal = np.split(self._residuals(estimate.values[None], estimate.noise)[0], self._ends)
        is_off = estimate.noise > _NO_MISFIT * self._sizes
        for (log, name), residuals, counts in zip(self._signals, by_signal, is_off, strict=True):
            squares, run = np.sort(residuals**2)[::-1], self.runs[log]
            if counts and squares[: len(squares) // _SAMPLES_PER_OUTLIER].sum() > squares.sum() / 2:
                time = run.times[run.is_given[name]][np.abs(residuals).argmax()]
                yield (
                    f"a few samples make most of the misfit of {name}, the worst at {time:.12g} s"
                    f"{f' in log {log}' if len(self.runs) > 1 else ''}. If they are spikes or "
                    "dropouts, empty their cells, since they pull the estimates"
                )

    def intervals(self, estimate: Estimate, confidence: float) -> list[tuple[float, float]]:
        quantile = stdtrit(self._degrees_of_freedom, (1 + confidence) / 2)
        half_width = quantile * estimate.uncertainty.errors
        low = np.maximum(estimate.values - half_width, self._low)
        high = np.minimum(estimate.values + half_width, self._high)
        return list(zip(low.tolist(), high.tolist(), strict=True))

    def cases(self, estimate: Estimate) -> list[Array]:
        """Each log's case at the estimate."""
        return [estimate.values[unknowns] for unknowns in self._unknowns]

    def compared(self, estimate: Estimate) -> xr.Dataset:
        by_log = []
        for log, run in enumerate(self.runs):
            fitted = self._simulated(log, estimate.values[None])
            by_log.append({name: np.vstack([run.signals[name], fitted[name]]) for name in fitted})
        return over_logs(self.runs, by_log, "source", ["measured", "fitted"])

    def sensitivities(self, estimate: Estimate) -> tuple[xr.Dataset, pd.DataFrame]:
        """The signals' derivatives by the shared fields, and what they show of those fields."""
        count, slopes = self._shared_count, self._slopes(estimate.values, estimate.scales)
        shared = [{name: rows[:count] for name, rows in own.items()} for own in slopes]
        over_time = over_logs(self.runs, shared, "field", self.names[:count])
        units = [field.unit or "" for field in self.runs[0].runner.fields[:count]]
        jacobian = self._weighted(slopes, estimate.noise).T
        table = identifiability(self.names, jacobian, estimate.scales, estimate.uncertainty.errors)
        return over_time.assign_coords(per=("field", units)), table[:count]
