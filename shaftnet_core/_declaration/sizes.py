"""Refuses numbers that can only be mistakes, before they reach the linear algebra."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from pydantic.alias_generators import to_camel

from .._base.errors import short_repr
from .element import Element, element_type, error_in

# Products of ten such numbers still fit a float. LAPACK may never return from an overflow.
LARGEST = 1e30
TOO_LARGE = f"no machine has this; keep it within ±{LARGEST:g}, and check its unit"
_TOO_SMALL = f"no machine has this; give {1 / LARGEST:g} or more, and check its unit"
_Element = TypeVar("_Element", bound=Element)


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, float):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _numbers(item)


def plausible(element: _Element) -> _Element:
    """Raises ModelError if a number in it, or in a table within it, is far too large or small."""
    if problems := list(_size_problems(element)):
        raise error_in(type(element), getattr(element, "name", None), *problems)
    return element


def _size_problems(element: Element) -> Iterator[str]:
    for name, field in element_type(type(element)).fields.items():
        key, value = to_camel(name), getattr(element, name)
        for inner in value.values() if isinstance(value, Mapping) else [value]:
            if isinstance(inner, Element):
                yield from (f"{key}: {problem}" for problem in _size_problems(inner))
        sizes = [abs(number) for number in _numbers(value)]
        is_positive = getattr(field, "positive", False)
        stated = list(value) if isinstance(value, tuple) else value
        if any(size > LARGEST for size in sizes):
            yield f"{key} = {short_repr(stated)}: {TOO_LARGE}"
        elif is_positive and any(0 < size < 1 / LARGEST for size in sizes):
            yield f"{key} = {short_repr(stated)}: {_TOO_SMALL}"


def degrees_for_radians(key: str, angles: float | Sequence[float] | None) -> Iterator[str]:
    """Reports a multiple of 5 beyond a whole turn, which was surely meant in degrees.

    Other large angles pass, since one may be where an earlier run ended.
    """
    if rounds := [angle for angle in _numbers(angles) if abs(angle) > math.tau and not angle % 5]:
        widest = max(rounds, key=abs)
        yield (
            f"{key}: {widest:g} rad is over a whole turn; "
            f"for {widest:g} degrees, give {math.radians(widest):.8g}"
        )
