"""Where the search for a field's value starts, and the bounds that it keeps."""

from typing import Any, NamedTuple

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._declaration.fields import Number, checked

from .._runners.base import ModelRunner
from .._sampling import checked_range


class SearchRange(NamedTuple):
    guess: float
    low: float
    high: float

    @property
    def nearby(self) -> float:
        """Another value within the bounds, if there is one 1 higher."""
        return self.guess + 1 if self.guess + 1 < self.high else self.guess


def search_range(runner: ModelRunner, name: str, start: Any) -> SearchRange:
    """`start` is a first guess, a (low, high) range, or None for the model's value."""
    field = runner.field(name)
    if field.is_boolean or field.is_integer:
        raise ModelError(f"{name}: takes only whole values, so it cannot be fitted; sweep it")
    least, most = runner.limits(field)
    if np.ndim(start):
        low, high = checked_range(name, start, field.unit)
        if not least <= low < high <= most:
            raise ModelError(f"{name} = {start!r}: keep within {least:g} to {most:g}")
        return SearchRange((low + high) / 2, low, high)
    if start is None and (start := runner.present_value(field)) is None:
        raise ModelError(f"{name}: has no value in the model; give a first guess in a dict")
    guess = checked(name, start, Number("", field.unit))
    if not least <= guess <= most:
        raise ModelError(f"{name} = {guess:g}: give a guess within {least:g} to {most:g}")
    return SearchRange(guess, least, most)
