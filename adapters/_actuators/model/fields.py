"""The field types that actuators add: shifts, directions, arcs and choices."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from shaftnet.core._base.errors import suggest
from shaftnet.core._declaration.fields import (
    NUMBER_SCHEMA,
    Field,
    Number,
    Text,
    TextError,
    Vector,
    finite,
    number_in,
)

from ..._common.geometry import Triple


class Amount(NamedTuple):
    number: float
    # "rad", "s", or None for the unit of whatever it measures.
    unit: str | None = None


class Shift(Field):
    """A distance along a profile."""

    units: tuple[str, ...]

    def check(self, value: object) -> Amount:
        if not isinstance(value, str):
            return Amount(finite(value))
        for unit in self.units:
            with contextlib.suppress(TextError):
                return Amount(number_in(unit, value), unit)
        raise ValueError('give a number without quotes, or an angle or a time, such as "90 deg"')

    def json_schema(self) -> dict[str, Any]:
        return NUMBER_SCHEMA


class UnitVector(Vector):
    def check(self, value: object) -> Triple:
        x, y, z = super().check(value)
        if not 0 < (length := math.hypot(x, y, z)) < math.inf:
            raise ValueError("give a vector with some length; only its direction counts")
        return x / length, y / length, z / length


class Aim(NamedTuple):
    # "body", "world" or the name of another body.
    frame: str
    vector: Triple


class Direction(Field):
    def check(self, value: object) -> Aim:
        if not isinstance(value, Mapping):
            return Aim("body", UnitVector("").check(value))
        if "v" not in value or not value.keys() <= {"frame", "v"}:
            raise ValueError('give [x, y, z], or { frame = "world", v = [x, y, z] }')
        return Aim(Text("").check(value.get("frame", "body")), UnitVector("").check(value["v"]))

    def json_schema(self) -> dict[str, Any]:
        vector = Vector("").json_schema()
        framed = {
            "type": "object",
            "properties": {"frame": {"type": "string"}, "v": vector},
            "required": ["v"],
            "additionalProperties": False,
        }
        return {"anyOf": [vector, framed]}


class Arc(Field):
    def check(self, value: object) -> tuple[float, float]:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError('give two angles, such as ["-50deg", "35deg"]')
        first, second = map(Number("", "rad").check, value)
        return first, second

    def json_schema(self) -> dict[str, Any]:
        angle = Number("", "rad").json_schema()
        return {"type": "array", "items": angle, "minItems": 2, "maxItems": 2}


class Choices(Field):
    """One option, or a list of them."""

    options: tuple[str, ...]

    def check(self, value: object) -> tuple[str, ...]:
        given = value if isinstance(value, list | tuple) and value else [value]
        for each in given:
            if not isinstance(each, str) or each not in self.options:
                raise ValueError(suggest(each, self.options))
        return tuple(option for option in self.options if option in given)

    def json_schema(self) -> dict[str, Any]:
        one = {"enum": list(self.options)}
        return {"anyOf": [one, {"type": "array", "items": one}]}
