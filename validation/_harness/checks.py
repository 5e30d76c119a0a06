"""The ways in which a run is compared with a known answer, and their tolerances."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Protocol

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array
from shaftnet.core._timeseries.results import variables_over

from .grid import CaseGrid, RunSpec
from .traces import Curves, Trace

ROUNDING = 1e-9
"""The share of a signal's size that is allowed for rounding."""

ClosedForm = Callable[[CaseGrid], ArrayLike]
# A closed form, or the values themselves: one for all rows, or one for each.
Expected = ClosedForm | ArrayLike
# The name of a result's variable, or a function that computes numbers from the result.
Measured = str | Callable[[xr.Dataset], ArrayLike]


class Basis(StrEnum):
    """What a check compares with, which decides its tolerance."""

    EXACT = "exact"
    RECURRENCE = "recurrence"
    FIRST_ORDER = "first order"
    EVENT = "event"
    FLAG = "flag"
    LIMIT = "stated limit"
    ORDER = "order"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Simulated and expected values of one check in one run."""

    time: Array
    simulated: Array
    expected: Array
    # One for all rows, or one for each.
    limits: float | Array
    units: str
    # What each row is, where the rows are not instants.
    names: tuple[str, ...] = ()
    curves: Curves | None = None

    @property
    def errors(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.abs(self.simulated - self.expected)

    @property
    def tolerances(self) -> Array:
        return np.broadcast_to(self.limits, self.expected.shape)

    @cached_property
    def shares(self) -> Array:
        """Error over tolerance. Infinite where either is not finite, so that NaN is a miss."""
        errors, tolerances = self.errors, self.tolerances
        with np.errstate(all="ignore"):
            shares = np.where(errors > 0, errors / np.maximum(tolerances, 0), 0.0)
        return np.where(np.isfinite(errors) & np.isfinite(tolerances), shares, math.inf)

    @cached_property
    def worst_row(self) -> int:
        """The row that comes nearest to missing; of equals, the one with the largest error."""
        rows = np.flatnonzero(self.shares == self.shares.max())
        return int(rows[np.argmax(self.errors[rows])])

    @property
    def error(self) -> float:
        return abs(float(self.simulated[self.worst_row]) - float(self.expected[self.worst_row]))

    @property
    def tolerance(self) -> float:
        return float(self.tolerances[self.worst_row])

    @property
    def share(self) -> float:
        return float(self.shares[self.worst_row])

    @property
    def passed(self) -> bool:
        return self.share <= 1

    @property
    def worst_values(self) -> str:
        row = self.worst_row
        place = self.names[row] if self.names else f"{self.time[row]:.6g} s"
        values = f"{self.simulated[row]:.12g}, expected {self.expected[row]:.12g}"
        return f"{values} at {place}" if place else values


class Check(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def basis(self) -> Basis: ...

    @property
    def plot(self) -> bool:
        """Whether the report draws this check as well as listing it."""

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison: ...


@dataclass(frozen=True)
class Only:
    """A check that holds in some of its case's runs."""

    runs: Sequence[RunSpec]
    check: Check
    # Of its limit. It is shown once, after the case's own.
    derivation: Mapping[str, str] = field(default_factory=dict)


def column(result: xr.Dataset, name: str) -> Array:
    return np.asarray(result.variables[name].values, dtype=np.float64)


@dataclass(frozen=True)
class Derived:
    """A signal computed from a run's variables."""

    label: str
    units: str
    compute: Callable[[xr.Dataset], Array]


def weighted_sum(label: str, units: str, factors: Mapping[str, float]) -> Derived:
    """The sum of some of a run's variables, each times its factor."""

    def total(result: xr.Dataset) -> Array:
        return np.asarray(sum(factor * column(result, name) for name, factor in factors.items()))

    return Derived(label, units, total)


def last(*variables: str) -> Measured:
    """Reads the value that each variable ends with."""
    return lambda result: [column(result, name)[-1] for name in variables]


@dataclass(frozen=True)
class SeriesCheck:
    """A signal against its closed form, row by row.

    The tolerance is `ROUNDING` times the closed form's largest magnitude, plus `bound`.
    A closed form that is zero throughout takes its size from `scale`.
    """

    signal: str | Derived
    expected: Expected
    basis: Basis
    scale: float | None = None
    bound: Callable[[CaseGrid], float] | None = None
    first_row: int = 0
    # Rows before this time are left out.
    since: float = 0.0
    plot: bool = False

    @property
    def label(self) -> str:
        name = self.signal if isinstance(self.signal, str) else self.signal.label
        if self.since:
            return f"{name} from {self.since:g} s"
        return f"{name} at the end" if self.first_row == -1 else name

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        if isinstance(self.signal, str):
            simulated = column(result, self.signal)
            units = result.variables[self.signal].attrs.get("units") or ""
        else:
            simulated, units = self.signal.compute(result), self.signal.units
        rows = slice(self.first_row or round(self.since / grid.h), None)
        answer = self.expected(grid) if callable(self.expected) else self.expected
        expected = np.broadcast_to(np.asarray(answer, np.float64), grid.t.shape)[rows]
        scale = float(np.abs(expected).max()) if self.scale is None else self.scale
        tolerance = ROUNDING * scale + (float(self.bound(grid)) if self.bound else 0.0)
        return Comparison(grid.t[rows], simulated[rows], expected, tolerance, units)


def exact(
    signal: str | Derived, expected: Expected, *, scale: float | None = None, plot: bool = False
) -> SeriesCheck:
    """A continuous closed form that implicit Euler reproduces at any step."""
    return SeriesCheck(signal, expected, Basis.EXACT, scale=scale, plot=plot)


def zero(signal: str | Derived, *, scale: float, plot: bool = False) -> SeriesCheck:
    """A signal that stays at zero, to rounding in quantities of size `scale`."""
    return exact(signal, 0.0, scale=scale, plot=plot)


def final(signal: str, value: float) -> SeriesCheck:
    """The value that a run ends with."""
    return SeriesCheck(signal, value, Basis.EXACT, first_row=-1)


def recurrence(signal: str, expected: Expected, *, plot: bool = False) -> SeriesCheck:
    """The closed form of the implicit Euler recurrence, which depends on the step."""
    return SeriesCheck(signal, expected, Basis.RECURRENCE, plot=plot)


def first_order(
    signal: str, expected: Expected, bound: Callable[[CaseGrid], float], *, plot: bool = False
) -> SeriesCheck:
    """A continuous closed form, under an a-priori bound on the method's error."""
    return SeriesCheck(signal, expected, Basis.FIRST_ORDER, bound=bound, plot=plot)


def flag(signal: str | Derived, expected: Expected) -> SeriesCheck:
    """A flag or count that must be right after every step, with no tolerance."""
    return SeriesCheck(signal, expected, Basis.FLAG, scale=0.0, first_row=1)


def within(
    signal: str | Derived,
    expected: Expected,
    limit: float,
    *,
    slope: float = 0.0,
    since: float = 0.0,
    plot: bool = False,
) -> SeriesCheck:
    """Within `limit` of a reference, plus the master's lag times its steepest `slope`."""

    def bound(grid: CaseGrid) -> float:
        return limit + grid.lag * slope

    return SeriesCheck(signal, expected, Basis.LIMIT, 0.0, bound, since=since, plot=plot)


def steady(
    signal: str | Derived, value: float, relative: float, since: float, plot: bool = False
) -> SeriesCheck:
    """From the time `since` on, within `relative`·`value` of `value`."""
    return within(signal, value, relative * value, since=since, plot=plot)


@dataclass(frozen=True)
class EventCheck:
    """The time at which `variable` reaches `value` and stays, right to one step.

    The simulated time is the start of the first step that ends at that value. If the variable
    leaves the value again, its last return is compared as well, so chatter is a miss.
    """

    label: str
    time: float
    variable: str
    value: float
    scale: float = 0.0
    basis: Basis = Basis.EVENT
    plot: bool = False

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        step_ends = column(result, self.variable)[1:]
        reached = np.abs(step_ends - self.value) <= ROUNDING * self.scale
        arrivals = np.flatnonzero(np.diff(reached.astype(int), prepend=0) > 0)
        times = grid.t[arrivals] if reached[-1] else np.array([math.nan])
        return Comparison(times, times, np.full_like(times, self.time), grid.h, "s")


@dataclass(frozen=True)
class Values:
    """Numbers that a run gives, each within `absolute` + `relative`·|expected| of its answer.

    With neither limit they must be equal. Too many or too few numbers are a miss.
    """

    label: str
    measured: Measured
    expected: ArrayLike
    _: KW_ONLY
    absolute: ArrayLike = 0.0
    relative: float = 0.0
    units: str = ""
    # What the report calls each number.
    names: Sequence[str] = ()
    basis: Basis = Basis.LIMIT
    trace: Trace | None = None

    @property
    def plot(self) -> bool:
        return self.trace is not None

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        found = result[self.measured] if isinstance(self.measured, str) else self.measured(result)
        simulated = np.asarray(found, np.float64).ravel()
        expected = np.asarray(self.expected, np.float64).ravel()
        if simulated.size != expected.size:
            raise ValueError(f"{self.label}: {simulated.size} values, expected {expected.size}")
        if not expected.size:
            raise ValueError(f"{self.label}: has no values, so it could not miss")
        limits = np.asarray(self.absolute, np.float64) + self.relative * np.abs(expected)
        numbers = [f"no. {n + 1}" * (expected.size > 1) for n in range(expected.size)]
        names = (*self.names, *numbers[len(self.names) :])[: expected.size]
        no_times = np.full_like(expected, np.nan)
        curves = self.trace.read(result) if self.trace else None
        return Comparison(no_times, simulated, expected, limits, self.units, names, curves)


def exact_values(
    label: str, measured: Measured, expected: ArrayLike, units: str = "", names: Sequence[str] = ()
) -> Values:
    """Numbers that are right to rounding in the largest of them."""
    limit = ROUNDING * float(np.abs(expected).max())
    return Values(
        label, measured, expected, absolute=limit, units=units, names=names, basis=Basis.EXACT
    )


def to_rounding(
    label: str, measured: Measured, expected: ArrayLike, units: str, names: Sequence[str]
) -> Values:
    """Numbers that are each right to rounding in their own size."""
    return Values(
        label, measured, expected, relative=ROUNDING, units=units, names=names, basis=Basis.EXACT
    )


@dataclass(frozen=True)
class LedgerCloses:
    """Δ(kinetic + elastic) = supplied − dissipated − numerical, to rounding in the largest term."""

    label: str = "energy ledger closes"
    basis: Basis = Basis.EXACT
    plot: bool = False

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        names = ("kinetic", "elastic", "supplied", "dissipated", "numerical")
        terms = np.array([column(result, f"energy.{name}") for name in names])
        kinetic, elastic, supplied, dissipated, numerical = terms
        stored = kinetic + elastic
        return Comparison(
            time=grid.t,
            simulated=stored - stored[0],
            expected=supplied - dissipated - numerical,
            limits=ROUNDING * float(np.abs(terms).max()),
            units="J",
        )


def _count_non_finite(result: xr.Dataset) -> Array:
    series = variables_over(result, "time").values()
    outputs = np.array([variable.values for variable in series], dtype=np.float64)
    return np.asarray((~np.isfinite(outputs)).sum(axis=0), dtype=np.float64)


# What every time series must pass, whatever its machine.
INVARIANTS: tuple[Check, ...] = (
    flag(Derived("outputs that are not finite", "", _count_non_finite), 0),
    exact(Derived("time", "s", lambda result: column(result, "time")), lambda g: g.t),
)
