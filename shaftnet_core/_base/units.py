"""Converts numbers with units. pint is loaded only for a unit other than the one that is wanted.

Unlike pint, this counts the angle as a dimension, so a torque does not pass for a stiffness.
Every ValueError here is a hint, to follow the name and the value that it is about.
"""

import ast
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

from .arrays import Array
from .unit_names import RPM, Powers, powers_of

_Values = TypeVar("_Values", float, Array)

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# The 1 of "3000 1/min" needs the space before it.
_QUANTITY = re.compile(
    rf"([-+]?(?>{_NUMBER}))(?:\s*/\s*((?>{_NUMBER})))?\s*((?:[^\W\d_]|[°%℃℉(/]|(?<=\s)1\s*/).*)"
)
_LONGEST = 200
# In place of a unit: the SI unit of whatever is given.
ANY_SI = "SI"
# The kelvins at the zero of each scale of temperature.
_ZEROS = {
    "kelvin": Fraction(0),
    "delta_degC": Fraction("273.15"),
    "delta_degF": Fraction("459.67") * 5 / 9,
}
# What else datasheets mean by these.
_OTHER_MEANINGS = {"pound": "force_pound", "ounce": "force_ounce"}
# With no field to go by, a unit with two readings is read as the one that measures one of these.
_USUAL = "kg N N.m kg.m2 N/m N.s/m N.s2/m2 N.m/rad N.m.s/rad m/s2 Pa kg/s kg/m3 kg/J J/K"
# Where it is the custom to leave the radian out, or to put it in.
_SAME_WITHOUT_RADIANS = (("N.m.s/rad", "N.m.s"), ("N.m.s2/rad2", "N.m.s2"), ("kg.m2", "N.m.s2/rad"))


class Conversion(NamedTuple):
    """Call it with a number or an array."""

    scale: float = 1.0
    offset: float = 0.0

    def __call__(self, values: _Values) -> _Values:
        return values * self.scale + self.offset if self.offset else values * self.scale


def is_unit(text: str) -> bool:
    """Whether the text is a unit, such as "km/h". It never loads pint."""
    try:
        powers_of(text)
    except ValueError:
        return False
    return bool(text.strip())


def is_expression(text: str) -> bool:
    """Whether the text parses as Python. Such text is never a quantity: `2 * g` is not 2 grams."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    # Python would take "5 in-lb" for a test of membership, and "5J" for an imaginary number.
    return not split_quantity(text) or not any(
        isinstance(node, ast.In) or isinstance(getattr(node, "value", None), complex)
        for node in ast.walk(tree)
    )


def split_quantity(text: str) -> tuple[float, str] | None:
    """The number and what follows it, if that could be a unit."""
    match = len(text) <= _LONGEST and _QUANTITY.fullmatch(text.strip().replace("−", "-"))
    if not match or not (divisor := float(match[2] or 1)):
        return None
    return float(match[1]) / divisor, match[3]


def is_quantity(text: str) -> bool:
    """Whether the text is a number and a known unit. It never loads pint."""
    return bool((parts := split_quantity(text)) and is_unit(parts[1]))


def quantity(text: str, to_unit: str | None, *, difference: bool = False) -> float:
    """A number with a unit, such as "800 rpm", in `to_unit`. See `conversion`."""
    if not (parts := split_quantity(text)):
        has_comma = re.match(r"\s*[-+]?\d+[,' ]\d\d|\s*[-+]?\d+,\d", text)
        marks = "write decimals with a point, and no mark for thousands"
        raise ValueError(marks if has_comma else wanted_hint(to_unit))
    return _finite(conversion(parts[1], to_unit, difference=difference)(parts[0]))


def si_quantity(text: str) -> float:
    """A number with a unit, in SI: radians for an angle and kelvins for a temperature."""
    if not (parts := split_quantity(text)):
        raise ValueError("give a number and its unit, such as '50 km/h'")
    return _finite(si_conversion(parts[1])(parts[0]))


@lru_cache(maxsize=1024)
def conversion(unit: str, to_unit: str | None, *, difference: bool = False) -> Conversion:
    """From `unit` to `to_unit`, which is None, "" or "1" for a pure number.

    °C or °F on its own is a temperature, unless `difference`. Within J/°C it is a difference.
    """
    if unit == to_unit:
        return Conversion()
    if to_unit == ANY_SI:
        return si_conversion(unit)
    if to_unit and not is_unit(to_unit):
        raise ValueError(f"`{to_unit}`, which this takes, is not a known unit; convert it yourself")
    target = powers_of(to_unit or "")
    try:
        if powers_of(unit) == target:
            return Conversion()
        readings = list(_readings(unit))
    except ValueError as cause:
        raise ValueError(f"{cause}; {wanted_hint(to_unit)}") from None
    for wanted in (_per_minute_as_rpm(target), target):
        size, dimension = _measure(wanted)
        for reading in readings:
            scale, given = _measure(reading)
            if _fits(given, dimension) and not _is_energy_for_torque(reading, wanted):
                offset = 0 if difference else (_zero(reading) - _zero(wanted)) / size
                return Conversion(float(scale / size), float(offset))
    raise ValueError(_mismatch(unit, to_unit))


@lru_cache(maxsize=1024)
def si_conversion(unit: str) -> Conversion:
    """From `unit` to SI, where nothing says what it measures."""
    readings = list(_readings(unit))
    usual = [_dimension(each) for each in _USUAL.split()]
    likely = [each for each in readings if _measure(each)[1] in usual] or readings[:1]
    if len({_measure(each)[0] for each in likely}) > 1:
        raise ValueError(f"`{unit}` has two meanings; write lbf or lbm, ozf, and g0 or kg")
    return Conversion(float(_measure(likely[0])[0]), float(_zero(likely[0])))


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError("give a finite number")
    return number


def _readings(unit: str) -> Iterator[Powers]:
    """What the text may mean. No two readings have the same dimension."""
    groupings = [powers_of(unit)]
    # J/kg.K and Nm/rad/s are written without their brackets.
    above, slash, below = unit.partition("/")
    if slash and is_unit(grouped := f"{above}/({below})") and powers_of(grouped) != groupings[0]:
        groupings.append(powers_of(grouped))
    for powers in groupings:
        yield _per_minute_as_rpm(powers)
        yield powers
        if powers.keys() & _OTHER_MEANINGS:
            yield {_OTHER_MEANINGS.get(name, name): power for name, power in powers.items()}
        if powers == {"gram": 1}:
            yield {"standard_gravity": Fraction(1)}


def _per_minute_as_rpm(powers: Powers) -> Powers:
    return {RPM: Fraction(1)} if powers == {"minute": -1} else powers


def _zero(powers: Powers) -> Fraction | int:
    return next((zero for name, zero in _ZEROS.items() if powers == {name: 1}), 0)


def _fits(given: Powers, wanted: Powers) -> bool:
    return given == wanted or any(
        (wanted, given) == (_dimension(field), _dimension(custom))
        for field, custom in _SAME_WITHOUT_RADIANS
    )


def _is_energy_for_torque(given: Powers, wanted: Powers) -> bool:
    is_energy = any(re.search("joule|watt|calorie|Btu", name) for name in given)
    return is_energy and wanted == powers_of("N.m")


def wanted_hint(unit: str | None) -> str:
    if unit in (None, "", "1", "-"):
        return "give a pure number or a percentage"
    return f'give a number in {unit}, or with a unit that converts to it, such as "2 {unit}"'


def _mismatch(unit: str, to_unit: str | None) -> str:
    given, wanted = _dimension(unit), _dimension(to_unit or "")
    if given == _dimension("1/s") and wanted == _dimension("rad/s"):
        return f"`{unit}` could count turns or radians; write rev/s, rpm or rad/s"
    if given == _dimension("kg.m") and wanted == _dimension("N.m"):
        return f"`{unit}` does not convert to {to_unit}; for kilograms of force write kgf.m"
    if given == _dimension("J") and wanted == _dimension("A.s"):
        cure = 'give Ah, or write the model\'s `capacity` as one quantity, such as "58 kWh"'
        return f"`{unit}` does not convert to a charge; {cure}"
    if given == _dimension("W") and wanted == _dimension("N.m"):
        cure = f"\"'150 {unit}' / '6000 rpm'\""
        return f"`{unit}` does not convert to {to_unit}; divide a power by its speed, as in {cure}"
    if given == _dimension("m/s") and wanted == _dimension("rad/s"):
        return f"`{unit}` does not convert to {to_unit}; multiply by gear ratio over radius"
    if not wanted:
        return f"`{unit}` does not convert to a pure number, which this takes; work that out"
    return f"`{unit}` does not convert to {to_unit}, which this takes; give a unit that does"


def _dimension(unit: str) -> Powers:
    return _measure(powers_of(unit))[1]


def _measure(powers: Powers) -> tuple[Fraction, Powers]:
    """Its size in SI, exactly, and its powers of the base units and the radian."""
    size = Fraction(1)
    dimension: Powers = defaultdict(Fraction)
    for name, power in powers.items():
        factor, bases = _in_base_units(name)
        size *= Fraction(factor**power)
        for base, exponent in bases.items():
            dimension[base] += exponent * power
    return size, {base: power for base, power in dimension.items() if power}


@cache
def _in_base_units(name: str) -> tuple[Fraction, Powers]:
    one = _registry().parse_expression(name).to_base_units()
    return Fraction(one.magnitude), dict(one.unit_items())


@cache
def _registry() -> Any:
    import pint

    # Fractions, so that a scale is rounded once.
    return pint.UnitRegistry(non_int_type=Fraction)
