"""The kinds of field that bodies and tyres need beyond those of the network."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Field, finite


@dataclass(frozen=True)
class Vector(Field):
    unit: str | None = None
    _: KW_ONLY
    lengths: tuple[int, ...] = (3,)
    positive: bool = False

    def check(self, value: object) -> tuple[float, ...]:
        hint = f"give a list of {' or '.join(map(str, self.lengths))} finite numbers"
        if not isinstance(value, list | tuple | np.ndarray):
            raise ValueError(hint)
        try:
            numbers = tuple(map(finite, value))
        except (TypeError, ValueError):
            raise ValueError(hint) from None
        if len(numbers) not in self.lengths:
            raise ValueError(hint)
        if self.positive and min(numbers) <= 0:
            raise ValueError("give more than 0 for each")
        return numbers

    def json_schema(self) -> dict[str, Any]:
        return {
            "type": "array",
            "items": {"type": "number", **({"exclusiveMinimum": 0} if self.positive else {})},
            "minItems": min(self.lengths),
            "maxItems": max(self.lengths),
        }


@dataclass(frozen=True)
class Interval(Vector):
    _: KW_ONLY
    lengths: tuple[int, ...] = (2,)

    def check(self, value: object) -> tuple[float, ...]:
        low, high = super().check(value)
        if low >= high:
            raise ValueError("give [from, to] with the smaller number first")
        return low, high


@dataclass(frozen=True)
class Nested(Field):
    """A table that is an element of its own."""

    element: type[Element]

    def check(self, value: object) -> Element:
        if not isinstance(value, Mapping):
            raise ValueError("give a table of fields")
        return self.element(**{str(key): entry for key, entry in value.items()})

    def json_schema(self) -> dict[str, Any]:
        return self.element.model_json_schema()
