"""Warns of a data sheet's figure that was typed without its unit, and so is read in SI.

Each limit is far from any usual machine. A number that states its unit is never doubted.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic.alias_generators import to_camel

from ..._base.units import is_quantity
from ..._declaration.element import declared_fields, expressions_of, quantities_of
from ..._declaration.fields import Number
from .base import Source
from .battery import Battery, is_rated_by_energy
from .engine import Engine
from .motor import Motor

_HOUR = 3600
# For a field: the unit that was likely meant, and the range of SI values that are taken on trust.
_Ranges = dict[str, tuple[str, float, float]]
# A.s, far above any cell's charge. As many joules are 10 kWh.
_MOST_CHARGE = 10_000 * _HOUR


def _ranges(source: Source) -> _Ranges:
    if isinstance(source, Motor):
        return {
            # Its full torque would end below 3 rad/s.
            "max_power": ("kW", 3 * (source.max_torque or 0), math.inf),
            "max_speed": ("rpm", 0, 3000),
        }
    if isinstance(source, Engine):
        return {
            "tank": ("L", 0, 5),
            "load": ("kW", 10, math.inf),
            "idle_fuel": ("g/s", 0, 0.05),
            "density": ("kg/L", 10, math.inf),
        }
    assert isinstance(source, Battery)
    energy = source.capacity
    if not is_rated_by_energy(source):
        energy *= source.parallel * source.series * _top_voltage(source)
    return {
        "capacity": ("Ah", 1000, math.inf),
        "max_power": ("kW", energy / (50 * _HOUR), math.inf),
        "max_charge_power": ("kW", energy / (50 * _HOUR), math.inf),
        "load": ("kW", min(energy / (2000 * _HOUR), 10), math.inf),
    }


def _top_voltage(battery: Battery) -> float:
    """Of a cell; 0 where it is not known before the run."""
    voltage: Any = 0.0 if "voltage" in expressions_of(battery) else battery.voltage
    return voltage if isinstance(voltage, float) else max(volts for _, volts in voltage)


def plain_number_warnings(sources: Iterable[Source]) -> Iterator[str]:
    for source in sources:
        for name in _ranges(source):
            if name not in quantities_of(source) and name not in expressions_of(source):
                yield from plain_number_warning(source, name, getattr(source, name))
        if isinstance(source, Battery) and source.capacity > _MOST_CHARGE:
            written = quantities_of(source).get("capacity", "")
            if not is_quantity(written):
                yield (
                    f"{source.label(source.name)}: capacity: a number or an expression is a cell's "
                    f"charge, here {source.capacity / _HOUR:.0f} Ah; write an energy as one "
                    'quantity, such as "58 kWh", or divide it by the voltage'
                )


def plain_number_warning(source: Source, name: str, value: float | None) -> Iterator[str]:
    """For a value of the attribute `name` that was given without a unit."""
    meant, least, most = _ranges(source).get(name, ("", -math.inf, math.inf))
    if value and not least <= value <= most:
        field = declared_fields(type(source))[0][name]
        assert isinstance(field, Number)
        energy = f' or "{value:g} kWh"' if name == "capacity" else ""
        yield (
            f"{source.label(source.name)}: {to_camel(name)} = {value:g}: a plain number is "
            f'in {field.unit}; write "{value:g} {meant}"{energy}, or '
            f'"{value:g} {field.unit}" if you mean that'
        )
