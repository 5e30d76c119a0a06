"""The field types that actuators add: numbers with units, counts and directions."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from shaftnet.core._base.errors import suggest
from shaftnet.core._declaration.fields import Field, Number, Text, Vector, finite

from ..._common.geometry import Triple

_FACTORS = {
    "rad/s": {"rpm": math.pi / 30, "rad/s": 1.0, "deg/s": math.pi / 180},
    "rad": {"deg": math.pi / 180, "rad": 1.0, "turn": math.tau, "turns": math.tau},
    "s": {"s": 1.0, "ms": 1e-3, "min": 60.0, "h": 3600.0},
}
_WRITTEN = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S+)\s*")


def _parse(text: str, *units: str) -> tuple[float, str]:
    """The number in SI, and which of the SI `units` it is in."""
    if match := _WRITTEN.fullmatch(text):
        for unit in units:
            if factor := _FACTORS[unit].get(match[2]):
                return finite(float(match[1]) * factor), unit
    known = ", ".join(written for unit in units for written in _FACTORS[unit])
    raise ValueError(f"give a number without quotes, or in quotes with one of the units {known}")


def _text_schema(*units: str) -> dict[str, Any]:
    written = "|".join(name for unit in units for name in _FACTORS[unit])
    return {"type": "string", "pattern": rf"^\s*[-+.\deE]+\s*({written})\s*$"}


@dataclass(frozen=True)
class Quantity(Number):
    """A number in SI, or text such as "30rpm"."""

    def check(self, value: object) -> float:
        return super().check(_parse(value, self.unit or "")[0] if isinstance(value, str) else value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [super().json_schema(), _text_schema(self.unit or "")]}


class Amount(NamedTuple):
    number: float
    # "rad", "s", or None for the unit of whatever it measures.
    unit: str | None = None


@dataclass(frozen=True)
class Shift(Field):
    """A distance along a profile."""

    units: tuple[str, ...]

    def check(self, value: object) -> Amount:
        return (
            Amount(*_parse(value, *self.units)) if isinstance(value, str) else Amount(finite(value))
        )

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "number"}, _text_schema(*self.units)]}


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Arc(Field):
    def check(self, value: object) -> tuple[float, float]:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError('give two angles, such as ["-50deg", "35deg"]')
        first, second = map(Quantity("", "rad").check, value)
        return first, second

    def json_schema(self) -> dict[str, Any]:
        angle = Quantity("", "rad").json_schema()
        return {"type": "array", "items": angle, "minItems": 2, "maxItems": 2}


@dataclass(frozen=True)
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
