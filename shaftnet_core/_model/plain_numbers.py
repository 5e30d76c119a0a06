"""Warns of a data sheet's figure that was typed without its unit, and so is read in another.

Each limit is far from any usual machine, and each message says how to write what is really meant.
"""

import ast
import math
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from .._base.units import split_quantity
from .._base.variable import NamePath, name_path
from .._declaration.element import expressions_of, quantities_of, type_in_use
from .._declaration.expression import is_meant_as_expression, is_quantity_node, parse, path_of
from .._declaration.fields import Number
from .._elements.excitations.base import Excitation
from .._elements.links.bar import Bar
from .._elements.links.base import Link
from .._elements.links.cardan import Cardan
from .._elements.links.springs import Spring
from .._elements.sources.base import Source
from .._elements.sources.battery import Battery, is_rated_by_energy
from .._elements.sources.engine import Engine
from .._elements.sources.motor import Motor
from .._language.scope import PARAMETERS, Constants, Scope
from .._tables.headings import converts
from .model import Model

_HOUR = 3600
_TWO_TURNS = 2 * math.tau
_Named = Source | Link | Excitation
# For a field: the unit that was likely meant, and the range of SI values that are taken on trust.
_Ranges = dict[str, tuple[str, float, float]]
# A.s, far above any cell's charge. As many joules are 10 kWh.
_MOST_CHARGE = 10_000 * _HOUR
_POUND = 0.45359237  # kg
# A road load's A over the weight. Tyres on a road give 0.005 to 0.015, and a lbf is 4.4 N.
_MOST_ROLLING = 0.02
# A car's front has over 2 m². So has the drag area of a box van, which is heavier than this (kg).
_LEAST_FRONT, _LIGHTEST_BOX_VAN = 2, 2300
# The drag area (m²) of a C of 1 lbf/mph², and a mass (kg) for each m² that even lorries pass.
_AREA_OF_C, _LEAST_MASS_PER_AREA = 37.1, 400


def _ranges(element: _Named) -> _Ranges:
    if isinstance(element, Cardan | Excitation):
        return {"phase": ("deg", -_TWO_TURNS, _TWO_TURNS)}
    if isinstance(element, Spring):
        return {"stop": ("deg", 0, math.tau)}
    if isinstance(element, Bar):
        return {"diameter": ("mm", 0, 5), "shear_modulus": ("GPa", 1e4, math.inf)}
    if isinstance(element, Motor):
        return {
            # Its full torque would end below 3 rad/s.
            "max_power": ("kW", 3 * (element.max_torque or 0), math.inf),
            "max_speed": ("rpm", 0, 3000),
        }
    if isinstance(element, Engine):
        return {
            "tank": ("L", 0, 5),
            "load": ("kW", 10, math.inf),
            "idle_fuel": ("g/s", 0, 0.05),
            "density": ("kg/L", 10, math.inf),
        }
    if not isinstance(element, Battery):
        return {}
    energy = element.capacity
    if not is_rated_by_energy(element):
        energy *= element.parallel * element.series * _top_voltage(element)
    return {
        "capacity": ("kWh" if is_rated_by_energy(element) else "Ah", 1000, math.inf),
        "max_power": ("kW", energy / (50 * _HOUR), math.inf),
        "max_charge_power": ("kW", energy / (50 * _HOUR), math.inf),
        "load": ("kW", min(energy / (2000 * _HOUR), 10), math.inf),
    }


def _top_voltage(battery: Battery) -> float:
    """Of a cell; 0 where it is not known before the run."""
    voltage: Any = 0.0 if "voltage" in expressions_of(battery) else battery.voltage
    return voltage if isinstance(voltage, float) else max(volts for _, volts in voltage)


def plain_number_warnings(model: Model) -> Iterator[str]:
    constants = Constants(model.scopes)
    travelling = {part.name for part in model.parts if part.mass}
    links = (k for k in model.links if not (isinstance(k, Spring) and k.a in travelling))
    sources: tuple[Source, ...] = (*model.batteries, *model.motors, *model.engines)
    elements: tuple[_Named, ...] = (*sources, *links, *model.excitations)
    for element in elements:
        for name in _ranges(element):
            if name not in quantities_of(element) and name not in expressions_of(element):
                yield from plain_number_warning(element, name, getattr(element, name))
    for battery in model.batteries:
        if not is_rated_by_energy(battery) and _takes_energy_for_charge(battery, constants):
            yield (
                f"{battery.label(battery.name)}: capacity: a number or an expression is a cell's "
                f"charge, here {battery.capacity / _HOUR:.5g} Ah; write an energy as one "
                'quantity, such as "58 kWh", or divide it by the voltage'
            )
    for path, road in _road_loads(model):
        for doubt in _road_load_doubts(road, path, constants):
            yield f"assembly {'.'.join(path)!r}: {doubt}"


def plain_number_warning(element: _Named, name: str, value: float | None) -> Iterator[str]:
    """For a value of the attribute `name` that was given without a unit."""
    meant, least, most = _ranges(element).get(name, ("", -math.inf, math.inf))
    if value and not least <= value <= most:
        field = type_in_use(element).fields[name]
        assert isinstance(field, Number)
        energy = f' or "{value:g} kWh"' if meant == "Ah" else ""
        yield (
            f"{element.label(element.name)}: {to_camel(name)} = {value:g}: a plain number is "
            f'in {field.unit}; write "{value:g} {meant}"{energy}, or '
            f'"{value:g} {field.unit}" if you mean that'
        )


def plain_parameter_warnings(given: Mapping[str, Any], assembly: Scope) -> Iterator[str]:
    """For a plain number that is near its default's, where that is written in another unit."""
    for name, default in assembly.definitions.get(PARAMETERS, {}).items():
        value, usual = given.get(name), default.value
        written = default.unit and split_quantity(str(default.written_value))
        if not (written and isinstance(value, int | float) and isinstance(usual, float)):
            continue
        number, unit = written
        # Units that differ less, as km/h and m/s do, cannot be told apart by size.
        if min(value, usual, number) <= 0 or 1 / 9 < usual / number < 9:
            continue
        if 2 * abs(math.log(value / number)) < abs(math.log(value / usual)):
            yield (
                f"{name} = {value:g}: a plain number is in {default.unit}; write "
                f'"{value:g} {unit}", or "{value:g} {default.unit}" if you mean that'
            )


def _has_unit(text: str) -> bool:
    return not is_meant_as_expression(text) and bool(split_quantity(text))


def _takes_energy_for_charge(battery: Battery, constants: Constants) -> bool:
    """Whether its capacity is that large, or comes from an energy that nothing divides."""
    text = {**quantities_of(battery), **expressions_of(battery)}.get("capacity", "0")
    if _has_unit(text):
        return False
    reached, units = [(name_path(battery.name)[:-1], text)], []
    for scope, each in reached:
        for node in ast.walk(parse(each)):
            if isinstance(node, ast.Div):
                return battery.capacity > _MOST_CHARGE
            if is_quantity_node(node) and (parts := split_quantity(vars(node)["value"])):
                units.append(parts[1])
            elif isinstance(node, ast.Name | ast.Attribute) and (
                found := constants.parameter(scope, path_of(each, node))
            ):
                home, entry = found
                units += [entry.unit] if entry.unit else []
                if isinstance(entry.value, str) and (home, entry.value) not in reached:
                    reached.append((home, entry.value))
    return battery.capacity > _MOST_CHARGE or any(converts(unit, "J") for unit in units)


def _road_loads(model: Model, path: NamePath = ()) -> Iterator[tuple[NamePath, Model]]:
    """By their name, which a copy of the library's keeps."""
    for assembly in model.assemblies:
        if assembly.model.name == "road-load":
            yield (*path, assembly.name), assembly.model
        yield from _road_loads(assembly.model, (*path, assembly.name))


def _road_load_doubts(road: Model, path: NamePath, constants: Constants) -> Iterator[str]:
    entries = road.scopes[0].definitions.get(PARAMETERS, {})
    mass, a, c, area = (constants.value(path, n) or 0 for n in ("mass", "A", "C", "dragArea"))

    def written(name: str) -> str:
        return str(entries[name].value if entries[name].is_bound else entries[name].written_value)

    if 0 < _MOST_ROLLING * mass < a * _POUND and not _has_unit(written("A")):
        yield (
            f"A = {a:g}: a plain number is in lbf, which is too much for {mass:g} kg; write "
            f'"{a:g} N", or "{a:g} lbf" if you mean that, and give B and C their units too'
        )
    most_area = max(_LEAST_FRONT, mass / _LEAST_MASS_PER_AREA)
    if c * _AREA_OF_C > most_area and not _has_unit(written("C")):
        yield (
            f"C = {c:g}: a plain number is in lbf/mph^2, which is too much for {mass:g} kg; write "
            f'"{c:g} N/(m/s)^2", or "{c:g} lbf/mph^2" if you mean that. A Cd goes into `dragArea`'
        )
    # A frontal area has the same unit, so only a product shows that the Cd is in it.
    if area >= _LEAST_FRONT and mass < _LIGHTEST_BOX_VAN and "*" not in written("dragArea"):
        yield (
            f"dragArea = {area:g}: looks like the frontal area alone; multiply it by the Cd, as in "
            f'"0.3 * {area:g}", or write "1 * {area:g}" if you mean that'
        )
