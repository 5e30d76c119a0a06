"""What a run makes of an input table: its value at a time, and its mean over a step."""

from typing import Any, Self

import numpy as np

from .._base.arrays import Array
from .._base.struct import Struct
from .._base.variable import Variable

INTERPOLATIONS = ("continuous", "discrete")


class InputTable(tuple[Any, ...]):
    """A (times, values) pair, perhaps with an interpolation, and what else is known of it."""

    # The heading of the column that the times came from, if they came from one.
    time_column: str | None = None
    has_time_unit: bool = True
    # Each step gets its mean over the step, in place of its value at the step's start.
    is_averaged: bool = False

    @classmethod
    def like(
        cls,
        table: tuple[Any, ...] | list[Any],
        times: object = None,
        values: object = None,
        **known: Any,
    ) -> Self:
        """A copy, with any other times, values or attributes."""
        times, values = table[0] if times is None else times, table[1] if values is None else values
        copy = cls((times, values, *table[2:]))
        vars(copy).update(getattr(table, "__dict__", {}), **known)
        return copy


def plain_column(column: Any) -> Array:
    try:
        # Converted to floats, dates would lose their unit and masked values their mask.
        if np.asarray(column).dtype.kind in "mMc" or np.ma.is_masked(column):
            raise TypeError
        return np.asarray(column, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("give lists of plain numbers, with times in seconds and no gaps") from None


def table_columns(table: Any) -> tuple[Array, Array]:
    """The times and values of a table. Raises a ValueError with a hint if it is none."""
    if len(table) not in (2, 3) or (len(table) == 3 and str(table[2]) not in INTERPOLATIONS):
        raise ValueError('give (times, values), and at most "continuous" or "discrete" after them')
    times, values = map(plain_column, table[:2])
    if isinstance(table, list) and times.shape == values.shape == (2,) and times[0] < values[0]:
        raise ValueError(
            "this could also be two (time, value) points; give a tuple (times, values)"
        )
    if times.ndim != 1 or times.shape != values.shape or not len(times):
        raise ValueError(
            f"has {times.size} times and {values.size} values; give two lists of equal length"
        )
    if not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise ValueError("give finite times that never fall; repeat a time for a jump")
    return times, values


class Signal(Struct):
    """A table as a function of time. It is flat beyond its ends."""

    times: Array
    values: Array
    holds: bool  # keeps each value until the next row
    has_mean: bool  # halfway between two gears there is no gear

    @classmethod
    def of(cls, table: Any, variable: Variable) -> Self:
        is_whole = variable.is_boolean or variable.is_integer
        holds = is_whole or (table[2] == "discrete" if len(table) == 3 else variable.discrete)
        return cls(*table_columns(table), holds, not (is_whole or (holds and variable.discrete)))

    def at(self, at: Array, tolerance: Array | float = 0.0) -> Array:
        """A row up to `tolerance` (s) later than a time counts as reached."""
        times, values = self.times, self.values
        following = np.searchsorted(times, at + tolerance, side="right")
        before, after = np.maximum(following - 1, 0), np.minimum(following, len(times) - 1)
        held: Array = values[before]
        if self.holds:
            return held
        span = times[after] - times[before]
        share = np.clip((at - times[before]) / np.where(span > 0, span, np.inf), 0, 1)
        sampled: Array = held + share * (values[after] - held)
        return sampled

    def means(self, edges: Array) -> Array:
        """The exact mean between each two neighbouring times."""
        inside = self.times[(self.times > edges[0]) & (self.times < edges[-1])]
        cuts = np.union1d(edges, inside)
        # Between two cuts it is a straight line, whose mean is its value in the middle.
        middles = self.at((cuts[:-1] + cuts[1:]) / 2)
        steps = np.searchsorted(edges, cuts[:-1], side="right") - 1
        # Summed as differences from the step's start, so that a constant stays exactly itself.
        starts = self.at(edges[:-1])
        areas = np.bincount(steps, (middles - starts[steps]) * np.diff(cuts), len(starts))
        means: Array = np.clip(
            starts + areas / np.diff(edges), self.values.min(), self.values.max()
        )
        return means
