"""Saves and restores the attributes that a class lists, as a flat list of numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_NUMBER: tuple[type[Any], ...] = (float, int, np.generic)
_BOOL = (bool, np.bool_)


class Stateful:
    # The attributes that later steps depend on, besides the variables. Each holds a number, a
    # bool, another Stateful, or an array, list or tuple of those whose length never changes.
    saved: tuple[str, ...] = ()

    def save_state(self) -> list[float]:
        return _flattened([getattr(self, name) for name in self.saved])

    def restore_state(self, numbers: Iterator[float]) -> None:
        """Takes from `numbers` as many as `save_state` gives."""
        for name in self.saved:
            setattr(self, name, _refilled(getattr(self, name), numbers))


def _flattened(values: Any) -> list[float]:
    numbers: list[float] = []
    for value in values:
        if isinstance(value, _NUMBER):
            numbers.append(value)
        elif isinstance(value, np.ndarray):
            numbers += value.ravel().tolist()
        else:
            numbers += value.save_state() if isinstance(value, Stateful) else _flattened(value)
    return numbers


def _refilled(like: Any, numbers: Iterator[float]) -> Any:
    """A value with the type and shape of `like`. A Stateful is restored in place."""
    if isinstance(like, _NUMBER):
        return bool(next(numbers)) if isinstance(like, _BOOL) else next(numbers)
    if isinstance(like, Stateful):
        like.restore_state(numbers)
        return like
    if isinstance(like, np.ndarray):
        return np.fromiter(numbers, float, like.size).reshape(like.shape)
    items = [next(numbers) if type(item) is float else _refilled(item, numbers) for item in like]
    # A named tuple is built by its `_make`.
    return getattr(like, "_make", type(like))(items)
