"""The units of a network's outputs, as far as their names show them."""

from collections.abc import Iterable

from pydantic.alias_generators import to_snake

from shaftnet.core._base.variable import ENERGY, Variable, decode_name
from shaftnet.core._elements.outputs import GROUPS, Energy, readings
from shaftnet.core._elements.parts import LINEAR_UNITS

# The groups whose units follow from the name alone.
_FIXED = {ENERGY: Energy, "wheels": GROUPS["wheels"], "bodies": GROUPS["bodies"]}
# Only a part that turns has the former, and only one that travels has the latter.
_OF_TURNING = {"rpm", "angle", "torque", "brakeTorque", "linkTorque"}
_OF_TRAVEL = {"position", "force", "brakeForce", "linkForce"}
_OF_A_MIXED_LINK = {"force", "tension"}


def units_by_name(names: Iterable[str]) -> dict[str, str]:
    """It leaves out a speed or a torque where the other names do not show that its owner turns."""
    variables = [decode_name(name) for name in names]
    parts = [each for each in variables if each.group == "parts"]
    turning = {each.owner_name for each in parts if each.field in _OF_TURNING}
    travelling = {each.owner_name for each in parts if each.field in _OF_TRAVEL}
    # A link travels only between two such parts, which a file of chosen signals may lack.
    is_whole = {"settled", "energy.kinetic", "energy.numerical"} <= {
        each.name for each in variables
    }
    links_turn = is_whole and bool(turning) and len(travelling) < 2
    # A wheel or a rope joins a part that turns to one that travels.
    mixed = {v.owner_name for v in variables if v.group == "links" and v.field in _OF_A_MIXED_LINK}

    def unit_of(variable: Variable) -> str | None:
        group, owner = variable.group, variable.owner_name
        state = GROUPS[group] if group in ("parts", "links") else _FIXED.get(group)
        if not state or not (reading := readings(state).get(to_snake(variable.field))):
            return None
        unit = reading.unit or ""
        if unit not in LINEAR_UNITS or group in _FIXED:
            return unit
        if group == "links":
            return unit if links_turn and owner not in mixed else None
        return unit if owner in turning else LINEAR_UNITS[unit] if owner in travelling else None

    outputs = {each: unit for each in variables if (unit := unit_of(each)) is not None}
    # An input such as `clutch.engage` is in the unit of the output that repeats it.
    inputs = {f"{each.owner_name}.{each.field}": unit for each, unit in outputs.items()}
    return inputs | {each.name: unit for each, unit in outputs.items()}
