"""Checks the connections that a scene states."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shaftnet.core._base.units import Conversion, conversion
from shaftnet.core._base.variable import suggest_settable
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._language.scope import INPUTS, SIGNALS

from ..._master.task import Endpoint
from ..keys import CONNECTION, FACTOR, KEEPS_UNITS, OFFSET
from ..subsystems import Subsystem

_ENDS = ("from", "to")
_AS_IT_IS = Conversion()
_TURNING = ("rad/s", "deg/s", "rpm", "rev/min")
_SCALE_IT = (
    "write the factor into `from` as an expression or, in an SSP, set suppressUnitConversion and "
    "give a LinearTransformation"
)


class ConnectionEnd(NamedTuple):
    subsystem: Subsystem
    name: str

    @property
    def type(self) -> str:
        return self.subsystem.types[self.name]

    @property
    def unit(self) -> str | None:
        return self.subsystem.variables[self.name].unit

    @property
    def fits_any_unit(self) -> bool:
        """Anywhere but in a component or an actuator, no unit means a pure number."""
        return self.unit is None and self.subsystem.kind in ("component", "actuators")

    @property
    def is_difference(self) -> bool:
        return bool((contents := self.subsystem.contents) and self.name in contents.differences)

    @property
    def base_unit(self) -> tuple[dict[str, float], Conversion] | None:
        """The exponents of its unit and the way to SI, if its FMU defines them."""
        stated = {} if self.unit in (None, "1") else self.subsystem.units.get(self.unit or "")
        if stated is None:
            return None
        powers = dict(stated)
        return powers, Conversion(powers.pop("factor", 1.0), powers.pop("offset", 0.0))


def unit_conversion(source: ConnectionEnd, target: ConnectionEnd) -> Conversion:
    """By the units' definitions or, where those are missing or differ in radians, their names."""
    if source.fits_any_unit or target.fits_any_unit or source.unit == target.unit:
        return _AS_IT_IS
    is_difference = source.is_difference or target.is_difference
    given, taken = source.base_unit, target.base_unit
    for hertz, other in ((source, target), (target, source)):
        # Some tools define both as 1/s, which would lose the 2π.
        counts_turns = hertz.base_unit and "rad" in hertz.base_unit[0]
        if str(hertz.unit).endswith("Hz") and other.unit in _TURNING and not counts_turns:
            raise ValueError(
                f"joins {source.unit} to {target.unit}, and {hertz.unit} could count turns or "
                f"radians; {_SCALE_IT}"
            )
    if given and taken and given[0] == taken[0]:
        (factor, offset), (to_factor, to_offset) = given[1], taken[1]
        # factor·x + offset = to_factor·y + to_offset
        if math.isclose(factor, to_factor, rel_tol=1e-9):
            factor = to_factor
        shift = 0.0 if is_difference else offset - to_offset
        return Conversion(factor / to_factor, shift / to_factor)
    if not (given and taken) or given[0] | {"rad": 0} == taken[0] | {"rad": 0}:
        with contextlib.suppress(ValueError):
            return conversion(source.unit or "1", target.unit, difference=is_difference)
    cure = "connect a variable of the same dimension, or convert it in a component"
    for end, other in ((source, target), (target, source)):
        if end.unit is None and end.subsystem.variables[end.name].group in (INPUTS, SIGNALS):
            cure = f'give `{end.name}` its unit, as in {{ value = …, unit = "{other.unit}" }}'
    raise ValueError(
        f"joins {source.unit or 'a pure number'} to {target.unit or 'a pure number'}; {cure}"
    )


def _conversion(
    source: ConnectionEnd, target: ConnectionEnd, entry: Mapping[str, Any], found: list[str]
) -> Conversion:
    """What the connection does to a value. Adds to `found` what does not match."""
    place, units = f"{entry['from']} → {entry['to']}", _AS_IT_IS
    if source.type != target.type:
        found.append(
            f"{place}: joins the type {source.type} to {target.type}; convert it in a component"
        )
    try:
        units = units if entry.get(KEEPS_UNITS) else unit_conversion(source, target)
    except ValueError as mismatch:
        found.append(f"{place}: {mismatch}")
    stated = Conversion(entry.get(FACTOR, 1.0), entry.get(OFFSET, 0.0))
    whole = Conversion(stated.scale * units.scale, stated(units.offset))
    if whole != _AS_IT_IS and source.type == target.type != "Real":
        found.append(f"{place}: only a Real can be scaled; convert it in a component")
    return whole


def check_connections(
    entries: Sequence[Mapping[str, Any] | None],
    subsystems: Mapping[str, Subsystem],
    names: Mapping[str, Endpoint],
    problems: list[str],
) -> tuple[dict[Endpoint, Endpoint], dict[Endpoint, Conversion]]:
    """Returns the output that feeds each connected input, and any conversion on the way there.

    Among the entries, None only holds a number.
    """
    # An FMU with a problem has no variables, so each of its connections would be reported too.
    all_are_known = not problems
    roles = {name: subsystems[fmu].variables[own].role for name, (fmu, own) in names.items()}

    def end_problems(key: str, name: object) -> Iterator[str]:
        wanted = "output" if key == "from" else "input"
        if not isinstance(name, str):
            yield f"give `{key}` the name of an {wanted}, in quotes"
        elif name not in roles:
            if all_are_known:
                known = [other for other, role in roles.items() if role == wanted]
                yield f"{key} = {name!r}: no such {wanted}; {suggest_settable(name, known)}"
        elif roles[name] in ("tunable", "fixed"):
            yield f"{key} = {name!r}: is a parameter, which FMI does not connect; name an {wanted}"
        elif roles[name] != wanted:
            yield f"{key} = {name!r}: is an {roles[name]}; connect `from` an output `to` an input"

    sources: dict[Endpoint, Endpoint] = {}
    conversions: dict[Endpoint, Conversion] = {}
    fed_by: dict[str, str] = {}
    for number, entry in enumerate(entries, start=1):
        if entry is None:
            continue
        checker = Checker()
        stated = checker.read(CONNECTION, entry, skip=_ENDS)
        found = checker.problems
        found += [problem for key in _ENDS for problem in end_problems(key, entry.get(key))]
        if not found and entry["from"] in names and entry["to"] in names:
            source, target = entry["from"], entry["to"]
            giver, taker = (
                ConnectionEnd(subsystems[fmu], own) for fmu, own in (names[source], names[target])
            )
            if (line := _conversion(giver, taker, {**entry, **stated}, found)) != _AS_IT_IS:
                conversions[names[target]] = line
            if target in fed_by:
                found.append(f"to = {target!r}: {fed_by[target]} feeds it already; keep one")
            fed_by.setdefault(target, source)
            sources[names[target]] = names[source]
        problems += [f"connection {number}: {problem}" for problem in found]
    return sources, conversions
