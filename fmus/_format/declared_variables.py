"""The variables of a model description, as single numbers with the names that users give."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.variable import Role, Variable, decode_name

from .model_description import SHARE

# Ends the name under which the start value of a state or an output is set.
START = ".start"
_MOST_ELEMENTS = 1_000_000
_NOT_NUMBERS = ("String", "Binary", "Clock")


class Place(NamedTuple):
    """Where an FMU keeps a number."""

    # As in the name of the function that gets it, such as "Real" or "UInt8".
    type: str
    reference: int
    # In FMI 3.0 a whole array has one reference.
    element: int = 0
    length: int = 1

    @property
    def kind(self) -> str:
        """Its type in FMI 2.0's words."""
        return "Integer" if "Int" in self.type else "Real" if "Float" in self.type else self.type

    @property
    def bits(self) -> int:
        """Of an integer."""
        return int(self.type.partition("Int")[2].replace("eger", "32"))

    def holds(self, value: float) -> bool:
        """Whether an integer's type has room for the value."""
        least = 0 if self.type.startswith("U") else -(1 << self.bits - 1)
        return least <= value < least + (1 << self.bits)


@dataclass(frozen=True)
class DeclaredVariables:
    # The numbers, by name. Whatever can only be read has the role of an output.
    variables: dict[str, Variable] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    # The reference of each string that can be set before the start, and whether it is an input.
    texts: dict[str, tuple[int, bool]] = field(default_factory=dict)
    # Names that cannot be set themselves, and the variable that is set in their place.
    spellings: dict[str, str] = field(default_factory=dict)
    # The values of each enumeration, by the names of its items.
    items: dict[str, dict[str, int]] = field(default_factory=dict)
    # The outputs that the FMU does not declare as such.
    local_names: set[str] = field(default_factory=set)
    # FMI 3.0's structural parameters, and the values of those that give arrays their sizes.
    structural: set[str] = field(default_factory=set)
    sizes: dict[str, int] = field(default_factory=dict)


def _role(scalar: Any) -> Role:
    if scalar.causality == "parameter":
        return "tunable" if scalar.variability == "tunable" else "fixed"
    roles: dict[str, Role] = {"input": "input", "structuralParameter": "fixed"}
    return roles.get(scalar.causality, "output")


def _has_free_start(scalar: Any) -> bool:
    return scalar.initial in ("exact", "approx") and scalar.variability != "constant"


def _shape(scalar: Any, sizes: Mapping[str, int]) -> list[int]:
    pairs = zip(scalar.dimensions, scalar.shape, strict=True)
    return [sizes.get(each.variable.name, size) if each.variable else size for each, size in pairs]


def _elements(scalar: Any, shape: list[int]) -> Iterator[tuple[str, float | None]]:
    """The name and the start value of each, in the FMU's order. Indices count from 1."""
    words = (scalar.start or "").replace("true", "1").replace("false", "0").split()
    starts: list[float | None] = [*map(float, words)]
    if len(starts) != math.prod(shape):
        starts = [starts[0] if len(set(starts)) == 1 else None] * math.prod(shape)
    indices = itertools.product(*(map(str, range(1, size + 1)) for size in shape))
    names = (f"{scalar.name}[{','.join(index)}]" if shape else scalar.name for index in indices)
    return zip(names, starts, strict=True)


def _variable(scalar: Any, name: str, role: Role, start: float | None, kind: str) -> Variable:
    return replace(
        decode_name(name, role),
        meaning=scalar.description or "",
        unit=scalar.unit or getattr(scalar.declaredType, "unit", None),
        is_boolean=kind == "Boolean",
        is_integer=kind == "Integer",
        is_share=scalar.quantity == SHARE,
        discrete=scalar.variability == "discrete" or kind != "Real",
        start=start,
        minimum=-math.inf if scalar.min is None else float(scalar.min),
        maximum=math.inf if scalar.max is None else float(scalar.max),
    )


def declared_variables(description: Any, sizes: Mapping[str, int]) -> DeclaredVariables:
    """From FMPy's description. `sizes` replace the start values of structural parameters."""
    found = DeclaredVariables()
    scalars = [each for each in description.modelVariables if each.causality != "independent"]
    numbers = [each for each in scalars if each.type not in _NOT_NUMBERS and not each.clocks]
    if sum(math.prod(_shape(each, sizes)) for each in numbers if each.shape) > _MOST_ELEMENTS:
        raise ModelError(f"its arrays hold over {_MOST_ELEMENTS:,} numbers; make them smaller")
    for scalar in scalars:
        if scalar.type == "String" and _has_free_start(scalar) and not scalar.shape:
            found.texts[scalar.name] = scalar.valueReference, scalar.causality == "input"
    has_outputs = any(scalar.causality == "output" for scalar in numbers)
    taken = {scalar.name for scalar in scalars}
    enumeration = "Integer" if description.fmiVersion == "2.0" else "Int64"
    for scalar in numbers:
        role, shape = _role(scalar), _shape(scalar, sizes)
        is_local = role == "output" and scalar.causality != "output"
        if is_local and scalar.name == "time":
            continue
        # Tools start the names of their own helpers with _ or $.
        is_telling = scalar.variability in ("continuous", "discrete") and scalar.name[0] not in "_$"
        is_optional = (is_local and (has_outputs or not is_telling)) or (
            role == "output" and scalar.alias is not None
        )
        type_name = scalar.type.replace("Enumeration", enumeration)
        for element, (name, start) in enumerate(_elements(scalar, shape)):
            place = Place(type_name, scalar.valueReference, element, math.prod(shape))
            found.places[name] = place
            found.variables[name] = _variable(scalar, name, role, start, place.kind)
            found.variables[name].is_optional = is_optional
            if is_local:
                found.local_names.add(name)
            if scalar.causality == "structuralParameter":
                found.structural.add(name)
            if role == "output" and _has_free_start(scalar) and name + START not in taken:
                name += START
                found.places[name] = place
                found.variables[name] = _variable(scalar, name, "fixed", start, place.kind)
                found.variables[name].is_optional = True
            if items := getattr(scalar.declaredType, "items", None):
                found.items[name] = {item.name: int(item.value) for item in items}
        for dimension, size in zip(scalar.dimensions, shape, strict=True):
            if dimension.variable:
                found.sizes[dimension.variable.name] = size
    is_read = {name: variable.role == "output" for name, variable in found.variables.items()}
    setters = {place: name for name, place in reversed(found.places.items()) if not is_read[name]}
    for name, place in found.places.items():
        if is_read[name] and place in setters:
            found.spellings[name] = setters[place]
    return found
