"""The values and ranges that a user gives for fields, and samples of such ranges."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.units import split_quantity
from shaftnet.core._declaration.fields import number_in
from shaftnet.core._elements.settings import choice_named

MOST_CASES = 20_000_000


def checked_value(name: object, value: object, unit: str | None) -> float:
    """A field's value as a number. A word, such as a method's name, gives its place in the list."""
    try:
        if isinstance(value, str) and (choice := choice_named(str(name))):
            return float(choice.options.index(choice.check(value)))
        return float(value) if isinstance(value, bool | np.bool_) else number_in(unit, value)
    except ValueError as hint:
        raise ModelError(f"{name} = {short_repr(value)}: {hint}") from None


def checked_range(name: str, given: Any, unit: str | None) -> tuple[float, float]:
    if np.ndim(given) != 1 or len(given) != 2:
        raise ModelError(f"{name} = {short_repr(given)}: give a range, as (low, high)")
    low, high = (checked_value(name, end, unit) for end in given)
    if not low < high:
        raise ModelError(
            f"{name} = {short_repr(given)}: give the lower end first, and a higher second"
        )
    return low, high


def latin_hypercube(
    ranges: Mapping[str, tuple[float | str, float | str]], count: int, *, seed: int = 0
) -> list[dict[str, Any]]:
    """Samples cases for `sweep`, with one in each of `count` equal slices of every range.

    Args:
        ranges: The (low, high) of each field by name, in the field's unit. If both are
            quantities, such as "800 rpm", its samples are quantities too.
        count: How many cases to make.
        seed: The seed of the random choices. The same seed gives the same cases.

    Returns:
        A dict of values by field name for each case.

    Raises:
        ModelError: A range, the count or the seed is not valid.
    """
    # Importing scipy.stats takes a second, which a sweep over a grid should not pay.
    from scipy.stats import qmc

    if not isinstance(ranges, Mapping) or not ranges:
        raise ModelError(f'ranges = {short_repr(ranges)}: give a dict, as {{"gear.ratio": (2, 4)}}')
    for name, value, least in (("count", count, 1), ("seed", seed, 0)):
        if not isinstance(value, numbers.Integral) or value < least:
            raise ModelError(f"{name} = {short_repr(value)}: give a whole number, {least} or more")
    if count > MOST_CASES:
        raise ModelError(f"count = {count}: give at most {MOST_CASES:,}")
    units = [_written_unit(name, ends) for name, ends in ranges.items()]
    lows, highs = zip(*map(checked_range, ranges, ranges.values(), units), strict=True)
    fractions = qmc.LatinHypercube(len(ranges), seed=seed).random(count)
    return [
        {
            name: f"{value!r} {unit}" if unit else value
            for name, value, unit in zip(ranges, row, units, strict=True)
        }
        for row in qmc.scale(fractions, lows, highs).tolist()
    ]


def _written_unit(name: str, ends: Any) -> str | None:
    """The unit of a range's low end. The field's own is not known without the model."""
    parts = [isinstance(end, str) and split_quantity(end) for end in ends] if np.ndim(ends) else []
    if any(parts) and not all(parts):
        raise ModelError(f"{name} = {short_repr(ends)}: give both ends with a unit")
    return parts[0][1] if parts and parts[0] else None
