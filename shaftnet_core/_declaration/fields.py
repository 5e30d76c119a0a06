"""What a field may hold. Checking, `set`, FMU variables and the JSON Schema all read these."""

import contextlib
import math
import numbers
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from .._base.errors import ModelError, short_repr, suggest
from .._base.struct import Struct
from .._base.units import quantity, wanted_hint
from .expression import constant_in, is_meant_as_expression, names_anything

Points = tuple[tuple[float, float], ...]


class Unchecked(Struct):
    """A list whose items name parameters, so that only a whole model can check it."""

    written: Any


class Field(Struct):
    """Declares what one key holds. A check returns the value, or raises ValueError with a hint."""

    meaning: str
    _: KW_ONLY
    # Another FMU feeds it, so it is an input whatever a model's [fmu] list says.
    wired: bool = False
    # It exists only on an element that gives this field, which may be the field itself.
    needs: str | None = None
    # It does not exist on an element that gives this field.
    excluded_by: str | None = None
    # Text names a file that `check` reads. In a model file it starts from that file's folder.
    is_read_from_path: ClassVar[bool] = False
    # Its value is one or more tables of fields, which keep their own quantities.
    holds_tables: ClassVar[bool] = False

    def check(self, value: object) -> Any:
        raise NotImplementedError

    def check_live(self, value: object) -> Any:
        """Checks a value that is set during a run."""
        return self.check(value)

    def names_a_file(self, text: str) -> bool:
        return self.is_read_from_path

    def renamed(self, value: Any, rename: Callable[[str], str]) -> Any:
        """A checked value, with each name of an element in it as seen from outside its assembly."""
        return value

    def json_schema(self) -> dict[str, Any]:
        raise NotImplementedError

    def __get_pydantic_core_schema__(
        self, source: type, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value.written if type(value) is Unchecked else self.check(value)
        )

    def __get_pydantic_json_schema__(
        self, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {**self.json_schema(), "description": self.meaning}


def checked(name: str, value: object, field: Field) -> Any:
    """`field.check`, with a ModelError that names the key and its value."""
    try:
        return field.check(value)
    except ModelError as error:
        raise error.within(name) from None
    except ValueError as hint:
        raise ModelError(f"{name} = {short_repr(value)}: {hint}") from None


def missing(name: str, field: Field) -> str:
    return f"`{name}` is missing; add it ({field.meaning[0].lower()}{field.meaning[1:]})"


def finite(value: object) -> float:
    if type(value) is not float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            as_text = "give a number without quotes; no unit is read here, so convert it first"
            raise ValueError(as_text if isinstance(value, str) else "give a number")
        try:
            value = float(value)
        except OverflowError:
            value = math.inf
    if not math.isfinite(value):
        raise ValueError("give a finite number")
    return value


class TextError(ValueError):
    """Text that gives no number. Its hint says more than one about the list around it."""


def number_in(unit: str | None, value: object) -> float:
    """A finite number, which is in `unit` already, or a quantity converted to `unit`."""
    return Number("", unit).read(value) if isinstance(value, str) else finite(value)


def item_in(unit: str | None, value: object) -> float:
    """`number_in` for an item of a list, with a hint that says which."""
    try:
        return number_in(unit, value)
    except TextError as hint:
        raise TextError(f"{short_repr(value)}: {hint}") from None


def or_quantity(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON Schema of a number, widened to a number and its unit in quotes."""
    return {**schema, "type": [schema["type"], "string"], "pattern": _QUANTITY_PATTERN}


# A quantity, and an expression that names nothing, both hold a number.
_QUANTITY_PATTERN = r"\d|pi"
NUMBER_SCHEMA = or_quantity({"type": "number"})
PAIR_SCHEMA = {"type": "array", "items": NUMBER_SCHEMA, "minItems": 2, "maxItems": 2}


class Number(Field):
    unit: str | None = None
    _: KW_ONLY
    # What a quantity may convert to, where `unit` does not say. No two have the same dimension.
    text_units: tuple[str | None, ...] = ()
    minimum: float = -math.inf
    maximum: float = math.inf
    positive: bool = False
    nonzero: bool = False
    integer: bool = False
    # 1 stands for 100 %, so a value such as 60 gives a warning.
    share: bool = False
    # A running value outside this range is clamped, not refused, because controllers overshoot.
    clamp: tuple[float, float] | None = None
    zero_means: float | None = None
    # Read once at the start, so not a field that `set` takes.
    initial: bool = False
    # Holds between the rows of an input table.
    discrete: bool = False
    # For an optional feature (`needs` names the field itself): the value that has no effect.
    # With one, `set` can add the feature to a running network.
    neutral: float | None = None

    def read(self, text: str, *units: str | None) -> float:
        """The number that text stands for, in the first of `units`, or of its own, that fits.

        All text that is given for a number comes through here.
        """
        units = units or self.text_units or (self.unit,)
        if is_meant_as_expression(text):
            return _constant(text, units[0])
        hints = []
        for unit in units:
            try:
                return quantity(text, unit)
            except ValueError as hint:
                hints.append(str(hint))
        others = " or ".join(unit or "a pure number" for unit in units[1:])
        raise TextError(hints[0] + (f" (or, where that applies, {others})" if others else ""))

    def check(self, value: object) -> float:
        number = self.read(value) if isinstance(value, str) else finite(value)
        if number < self.minimum:
            raise ValueError(f"give {self.minimum:g} or more")
        if self.positive and number <= 0:
            raise ValueError("give more than 0")
        if number > self.maximum:
            raise ValueError(f"give {self.maximum:g} or less")
        if self.nonzero and number == 0:
            raise ValueError("give a number other than 0")
        if self.integer and not number.is_integer():
            raise ValueError("give a whole number")
        return int(number) if self.integer else number

    def check_live(self, value: object) -> float:
        if self.clamp is None:
            return self.check(value)
        number = self.read(value) if isinstance(value, str) else finite(value)
        return min(max(number, self.clamp[0]), self.clamp[1])

    def json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "integer" if self.integer else "number"}
        if math.isfinite(self.maximum):
            schema["maximum"] = self.maximum
        if self.positive:
            schema["exclusiveMinimum"] = 0
        elif math.isfinite(self.minimum):
            schema["minimum"] = self.minimum
        if self.nonzero:
            schema["not"] = {"const": 0}
        return or_quantity(schema)


def _constant(text: str, unit: str | None) -> float:
    try:
        if not names_anything(text):
            return constant_in(unit, text)
    except ValueError as hint:
        raise TextError(str(hint)) from None
    raise TextError(
        f"this is not a number followed by a unit, and no names are read here; {wanted_hint(unit)}"
    )


class Fractional(Number):
    """A number, or text such as "1/60"."""

    def check(self, value: object) -> float:
        if isinstance(value, str):
            numerator, slash, denominator = value.partition("/")
            with contextlib.suppress(ValueError, ArithmeticError):
                value = float(numerator) / float(denominator if slash else 1)
        return super().check(value)

    def json_schema(self) -> dict[str, Any]:
        return {key: value for key, value in super().json_schema().items() if key != "pattern"}


class Vector(Field):
    unit: str | None = None
    _: KW_ONLY
    lengths: tuple[int, ...] = (3,)
    # What a quantity converts to, where `unit` does not say.
    text_unit: str | None = None
    positive: bool = False

    def check(self, value: object) -> tuple[float, ...]:
        numbers: tuple[float, ...] | None = None
        if isinstance(value, list | tuple | np.ndarray):
            try:
                numbers = tuple(item_in(self.text_unit or self.unit, item) for item in value)
            except (TypeError, ValueError) as hint:
                if isinstance(hint, TextError):
                    raise
        if numbers is None or len(numbers) not in self.lengths:
            raise ValueError(f"give a list of {' or '.join(map(str, self.lengths))} finite numbers")
        if self.positive and min(numbers) <= 0:
            raise ValueError("give more than 0 for each")
        return numbers

    def json_schema(self) -> dict[str, Any]:
        return {
            "type": "array",
            "items": Number("", positive=self.positive).json_schema(),
            "minItems": min(self.lengths),
            "maxItems": max(self.lengths),
        }


class Interval(Vector):
    _: KW_ONLY
    lengths: tuple[int, ...] = (2,)

    def check(self, value: object) -> tuple[float, ...]:
        low, high = super().check(value)
        if low >= high:
            raise ValueError("give [from, to] with the smaller number first")
        return low, high


class Switch(Field):
    def check(self, value: object) -> bool:
        if isinstance(value, numbers.Real | np.bool_) and value in (0, 1):
            return bool(value)
        raise ValueError("give true or false")

    def json_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}


class Word(Field):
    """One of a few words."""

    options: tuple[str, ...]

    def check(self, value: object) -> str:
        if not isinstance(value, str) or value not in self.options:
            raise ValueError(suggest(value, self.options))
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"enum": list(self.options)}


class Choice(Word):
    """A word that reaches the kernel. Where only numbers can go, each is its position."""

    _: KW_ONLY
    initial: bool = False

    def check(self, value: object) -> str:
        if type(value) in (int, float) and value in range(len(self.options)):
            return self.options[int(cast(float, value))]
        return super().check(value)


class Lookup(Field):
    """A list that formulas look up as a table. Its length is fixed; each item is a parameter."""

    item: Number

    def points(self, value: Any) -> list[tuple[float, float]]:
        """(x, y) for each item in turn."""
        raise NotImplementedError


class Curve(Field):
    def check(self, value: object) -> Points:
        try:
            if not isinstance(value, list | tuple | np.ndarray):
                raise TypeError
            points = tuple(map(self._point, value))
        except TextError:
            raise
        except (TypeError, ValueError):
            raise ValueError("give a list of [rpm, torque] pairs of finite numbers") from None
        if not points:
            raise ValueError("give at least one [rpm, torque] point, or leave the curve out")
        for number, (before, after) in enumerate(pairwise(points), start=2):
            if after[0] <= before[0]:
                raise ValueError(
                    f"point {number} is at {after[0]:g} rpm, after {before[0]:g}; give rising rpm"
                )
        return points

    @staticmethod
    def _point(point: Any) -> tuple[float, float]:
        if isinstance(point, Mapping):
            if point.keys() != {"rpm", "torque"}:
                raise ValueError
            point = point["rpm"], point["torque"]
        rpm, torque = point
        return item_in("rpm", rpm), item_in("N.m", torque)

    def json_schema(self) -> dict[str, Any]:
        named = {
            "type": "object",
            "properties": {"rpm": NUMBER_SCHEMA, "torque": NUMBER_SCHEMA},
            "required": ["rpm", "torque"],
            "additionalProperties": False,
        }
        return {"type": "array", "items": {"anyOf": [PAIR_SCHEMA, named]}, "minItems": 1}


class ByName(Field):
    """A table whose keys are users' own names. With no `item`, its values may be anything."""

    example: str
    item: Field | None = None

    def check(self, value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError(f"give a table, such as {self.example}")
        table, problems = {}, list[str]()
        for name, item in value.items():
            try:
                table[str(name)] = checked(name, item, self.item) if self.item else item
            except ModelError as error:
                problems += error.problems
        if problems:
            raise ModelError(*problems)
        return table

    def renamed(self, value: Any, rename: Callable[[str], str]) -> Any:
        return {n: self.item.renamed(v, rename) for n, v in value.items()} if self.item else value

    def json_schema(self) -> dict[str, Any]:
        items = {"additionalProperties": self.item.json_schema()} if self.item else {}
        return {"type": "object", **items}


class Names(Field):
    def check(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) for v in value):
            raise ValueError("give a list of names, in quotes")
        return tuple(value)

    def renamed(self, value: Any, rename: Callable[[str], str]) -> Any:
        return tuple(map(rename, value))

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string"}}


class FileName(Field):
    """A path that is kept as it was written, for its loader to open."""

    def check(self, value: object) -> str | Path:
        if not isinstance(value, str | Path):
            raise ValueError("give a path, in quotes")
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string", "minLength": 1}


class Text(Field):
    def check(self, value: object) -> str:
        if not isinstance(value, str) or not value.strip():
            raise ValueError("give a name, in quotes")
        # An FMU's XML cannot carry these.
        if not value.isprintable() and any(
            unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff" for char in value
        ):
            raise ValueError("remove the tab, line break or other control character")
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string", "minLength": 1}


class FullName(str):
    """An element's name after those of its assemblies, as in `front.motor`."""

    __slots__ = ()


class Name(Text):
    def check(self, value: object) -> str:
        name = super().check(value)
        if "." in name and not isinstance(name, FullName):
            raise ValueError("remove the dot, which separates a name from its fields")
        return name

    def renamed(self, value: Any, rename: Callable[[str], str]) -> Any:
        return rename(value)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string", "pattern": "^[^.]+$"}


class Reference(Text):
    """The name of another element, which may be one of an assembly, as in `front.output`."""

    def renamed(self, value: Any, rename: Callable[[str], str]) -> Any:
        return rename(value)


class End(Reference):
    """Names a part which the element acts on."""
