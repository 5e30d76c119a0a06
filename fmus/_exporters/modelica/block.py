"""A network's variables as the declarations and the icon of a Modelica block."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from shaftnet.core._base.variable import Variable

from ..._format.identifiers import element_name, structured_names, unique_identifiers
from ..._format.model_description import declared_unit, fmi_type

_UNITS = {"rpm": "rev/min"}
# In icon coordinates.
_PIN_PITCH = 20
_LETTER_WIDTH = 9
_EMBLEM_HALF_WIDTH = 50
_LEAST_HALF_SIZE = 100


def modelica_string(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return '"' + printable.replace("\\", "\\\\").replace('"', '\\"') + '"'


@dataclass(frozen=True)
class BlockVariable:
    """An input, parameter or output. Its properties are Modelica text."""

    name: str
    variable: Variable

    @property
    def type(self) -> str:
        return fmi_type(self.variable)

    def from_real(self, value: str) -> str:
        return {"Boolean": f"{value} > 0.5", "Integer": f"integer({value})"}.get(self.type, value)

    @property
    def start(self) -> str:
        return self._literal(self.variable.start or 0)

    def _literal(self, value: float) -> str:
        as_typed = {"Boolean": bool, "Integer": int}.get(self.type, float)
        return repr(as_typed(value)).lower()

    @property
    def attributes(self) -> str:
        variable, attributes = self.variable, []
        if unit := declared_unit(variable):
            attributes.append(f"unit = {modelica_string(_UNITS.get(unit, unit))}")
        if variable.role == "input":
            attributes.append(f"start = {self.start}")
        elif math.isfinite(variable.minimum) and not variable.is_boolean:
            attributes.append(f"min = {self._literal(variable.minimum)}")
        return f"({', '.join(attributes)})" if attributes else ""

    @property
    def description(self) -> str:
        return modelica_string(f"{self.variable.meaning} ({self.variable.name})")

    @property
    def group(self) -> str:
        return modelica_string(
            ".".join((*self.variable.scope, element_name(self.variable))).rstrip(".")
            or "Parameters"
        )

    @property
    def as_real(self) -> str:
        return f"if {self.name} then 1.0 else 0.0" if self.variable.is_boolean else self.name


def block_variables(*groups: Sequence[Variable]) -> list[list[BlockVariable]]:
    """Each name made from a user's has an underscore, so none clashes with Modelica's or ours."""
    variables = [variable for group in groups for variable in group]
    names = iter(unique_identifiers(structured_names(variables)).values())
    return [[BlockVariable(next(names), variable) for variable in group] for group in groups]


def _extent(left: int, bottom: int, right: int, top: int) -> str:
    return "{{" + f"{left}, {bottom}" + "}, {" + f"{right}, {top}" + "}}"


@dataclass(frozen=True)
class Pin:
    signal: BlockVariable
    connector: str
    side: Literal["Left", "Right"]
    extent: str
    label_extent: str


@dataclass(frozen=True)
class Icon:
    extent: str
    title_extent: str
    support_extent: str
    pins: Sequence[Pin]


def lay_out_icon(
    inputs: Sequence[BlockVariable],
    outputs: Sequence[BlockVariable],
    flanges: Sequence[BlockVariable],
) -> Icon:
    """Inputs down the left edge, flanges and outputs down the right, each with its name inside."""
    sides = (inputs, [*flanges, *outputs])
    longest = max((len(signal.name) for side in sides for signal in side), default=0)
    label_width = _PIN_PITCH * math.ceil(longest * _LETTER_WIDTH / _PIN_PITCH)
    half_pitch = _PIN_PITCH // 2
    right = max(_LEAST_HALF_SIZE, _EMBLEM_HALF_WIDTH + label_width + half_pitch)
    top = max(_LEAST_HALF_SIZE, half_pitch * (max(map(len, sides)) + 1))

    def pin(signal: BlockVariable, row: int, rows: int) -> Pin:
        y = half_pitch * (rows - 1) - _PIN_PITCH * row
        is_flange = signal in flanges
        is_input = signal.variable.role == "input" and not is_flange
        x = -right - _PIN_PITCH if is_input else right
        label_x = -right + half_pitch if is_input else right - half_pitch - label_width
        return Pin(
            signal,
            "Flange" if is_flange else signal.type + ("Input" if is_input else "Output"),
            "Left" if is_input else "Right",
            _extent(x, y - half_pitch, x + _PIN_PITCH, y + half_pitch),
            _extent(label_x, y - half_pitch + 2, label_x + label_width, y + half_pitch - 2),
        )

    return Icon(
        _extent(-right, -top, right, top),
        _extent(-right, top + half_pitch, right, top + half_pitch + 2 * _PIN_PITCH),
        _extent(-half_pitch, -top - half_pitch, half_pitch, -top + half_pitch),
        [pin(s, row, len(side)) for side in sides for row, s in enumerate(side)],
    )
