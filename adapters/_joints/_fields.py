"""The kinds of field that only joints have."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaftnet.core._element import Element
from shaftnet.core._errors import ModelError, suggest
from shaftnet.core._fields import Field

from .._fields import Nested, Vector

AXES = ("linX", "linY", "linZ", "angX", "angY", "angZ")
# A vector shorter than this has no direction.
NO_LENGTH = 1e-9


@dataclass(frozen=True)
class Direction(Vector):
    def check(self, value: object) -> tuple[float, ...]:
        numbers = super().check(value)
        if math.hypot(*numbers) < NO_LENGTH:
            raise ValueError("give a direction, not zeros")
        return numbers


@dataclass(frozen=True)
class Positions(Field):
    def check(self, value: object) -> tuple[tuple[float, ...], ...]:
        if not isinstance(value, list | tuple | np.ndarray):
            raise ValueError("give a list of [x, y, z] points")
        points = []
        for number, point in enumerate(value, start=1):
            try:
                points.append(Vector("").check(point))
            except ValueError as mend:
                raise ValueError(f"point {number} is no position; {mend}") from None
        return tuple(points)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": Vector("").json_schema(), "minItems": 2}


@dataclass(frozen=True)
class AxisNames(Field):
    def check(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise ValueError('give a list of axes, such as ["linX", "angZ"]')
        for name in value:
            _check_axis(name)
        return tuple(name for name in AXES if name in value)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"enum": list(AXES)}}


@dataclass(frozen=True)
class ByAxis(Field):
    """A table of elements, one for each of some axes."""

    element: type[Element]

    def check(self, value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError("give a table whose keys are axes, such as angZ")
        built = {}
        for name, entry in value.items():
            _check_axis(name)
            keys = list(self.element.model_fields)
            if isinstance(entry, list | tuple) and len(entry) == len(keys) == 2:
                entry = dict(zip(keys, entry, strict=True))
            try:
                built[name] = Nested("", self.element).check(entry)
            except ValueError as error:
                raise ModelError(*str(error).splitlines()).within(name) from None
        return built


def _check_axis(name: object) -> None:
    if not isinstance(name, str) or name not in AXES:
        raise ValueError(f"{name!r} is no axis; {suggest(name, AXES)}")
