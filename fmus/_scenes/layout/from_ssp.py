"""Lays out an SSP's system as a scene of other people's FMUs.

A variable keeps its hierarchical name in the system: `component.variable`, or the bare name of one
of the system's own connectors.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable, decode_name
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._language.scope import INPUTS, SIGNALS, WIRED

from ..._format.archive import open_archive
from ..._ssp.bindings import Bound
from ..._ssp.elements import Transformation
from ..._ssp.system import Connection, End, System, read_system
from ..keys import FACTOR, KEEPS_UNITS, OFFSET
from ..subsystems import PublicVariable, Subsystem, foreign_subsystem, network_subsystem
from .check import Layout
from .connections import ConnectionEnd, check_connections, unit_conversion

# The members that hold the system's own inputs and outputs.
_RELAYS = {"input": "system inputs", "output": "system outputs"}
_TAKEN, _GIVEN = f"{INPUTS}.u", f"{SIGNALS}.y"
_KINDS = {"calculatedParameter": "output"}
_TYPES = {"Real": "Real", "Boolean": "Boolean", "Integer": "Integer", "Enumeration": "Integer"}


def is_ssp(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".ssp"


def _name(end: End) -> str:
    return ".".join(filter(None, end))


def _kind(system: System, connector: str) -> str:
    kind = system.connectors[connector].kind
    return _KINDS.get(kind, kind)


def _component(system: System, name: str, parameters: Mapping[str, Any]) -> Subsystem:
    """A unit that a connector states replaces its variable's."""
    component = system.components[name]
    subsystem = foreign_subsystem(name, component.fmu, parameters)
    variables, units = dict(subsystem.variables), dict(subsystem.units)
    for own, connector in component.connectors.items():
        if (unit := connector.unit) and own in variables:
            variables[own] = replace(variables[own], unit=unit)
            units |= {unit: system.units[unit]} if unit in system.units else {}
    return replace(subsystem, variables=variables, units=units)


def _components(
    system: System, parameters: Mapping[str, Mapping[str, Any]]
) -> dict[str, Subsystem]:
    checker, found = Checker(), {}
    for name, given in parameters.items():
        with checker.collecting(f"component {name!r}"):
            found[name] = _component(system, name, given)
    checker.finish()
    return found


def _directed(system: System, members: Mapping[str, Subsystem]) -> Iterator[Connection]:
    """Its connections, each starting at the end that gives the value."""

    def gives(end: End) -> bool:
        element, connector = end
        if element and element not in members:
            raise ModelError(f"{element!r}: no such component; {suggest(element, members)}")
        known = members[element].variables if element else system.connectors
        if connector not in known:
            raise ModelError(
                f"{_name(end)}: is no number that can be connected; {suggest(connector, known)}"
            )
        if element:
            return members[element].variables[connector].role == "output"
        return _kind(system, connector) != "output"

    checker = Checker()
    for number, each in enumerate(system.connections, start=1):
        with checker.collecting(f"connection {number}"):
            is_reversed = (gives(each.start), gives(each.end)) == (False, True)
            yield each._replace(start=each.end, end=each.start) if is_reversed else each
    checker.finish()


def _in_unit(bound: Bound, target: ConnectionEnd) -> float | str:
    if isinstance(value := bound.value, str):
        return value
    factor, offset, converts_units = bound.transformation
    if converts_units and bound.unit:
        variable = replace(target.subsystem.variables[target.name], unit=bound.unit)
        giver = replace(target.subsystem, variables={target.name: variable}, units=bound.units)
        try:
            value = unit_conversion(ConnectionEnd(giver, target.name), target)(value)
        except ValueError:
            raise ModelError(
                f"parameter {bound.name!r}: is in {bound.unit}, and its variable in {target.unit}; "
                "give a unit of that dimension"
            ) from None
    return factor * value + offset


def _own_variable(system: System, name: str) -> Variable:
    _, type_name, unit = system.connectors[name]
    variable = decode_name(name, "output" if _kind(system, name) == "output" else "input")
    is_boolean, is_integer = (_TYPES.get(type_name) == each for each in ("Boolean", "Integer"))
    discrete = is_boolean or is_integer
    return replace(
        variable, unit=unit, is_boolean=is_boolean, is_integer=is_integer, discrete=discrete
    )


def _start_values(
    system: System, members: Mapping[str, Subsystem], connections: Iterable[Connection]
) -> dict[str, dict[str, Any]]:
    """What the bindings give, by the name of each component, and under "" for the system itself."""
    own = {name: _own_variable(system, name) for name in system.connectors}
    holders = {
        **members,
        "": replace(next(iter(members.values())), variables=own, units=system.units),
    }
    # Two variables may have one hierarchical name, and then both get its value.
    named: dict[str, list[End]] = defaultdict(list, {name: [("", name)] for name in own})
    for element, member in members.items():
        contents = member.contents
        assert contents
        for name in (*contents.settable, *contents.spellings, *contents.texts):
            named[f"{element}.{name}"].append((element, name))
    fed: dict[End, list[Connection]] = defaultdict(list)
    for each in connections:
        if not each.start[0] and _kind(system, each.start[1]) == "parameter":
            fed[each.start].append(each)
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    unused: list[str] = []

    def bind(bound: Bound, name: str, element: str | None = None) -> None:
        if not (ends := [end for end in named.get(name, ()) if element in (None, end[0])]):
            unused.append(name)
        for owner, variable in ends:
            is_number = variable in holders[owner].variables
            target = ConnectionEnd(holders[owner], variable)
            value = values[owner][variable] = _in_unit(bound, target) if is_number else bound.value
            for _, end, transformation in fed.get((owner, variable), ()):
                unit, units = (target.unit, system.units) if target.unit else bound[2:4]
                if end[0]:
                    bind(Bound(_name(end), value, unit, units, transformation), _name(end), end[0])

    for element, component in system.components.items():
        for bound in component.bound:
            bind(bound, f"{element}.{bound.name}", element)
    for bound in system.bound:
        bind(bound, bound.name)
    if unused:
        warn(
            f"parameter bindings name {short_repr(unused)}, which cannot be set, so they are "
            "ignored; correct the names, or remove them"
        )
    return values


def _relay(name: str, variables: Sequence[Variable], system: System) -> Subsystem:
    """A network that passes each of its `inputs` to one of its `signals`, both by number."""
    inputs, signals = {}, {}
    for number, variable in enumerate(variables):
        kind = {WIRED: _TYPES[system.connectors[variable.name].type]}
        inputs[f"u{number}"] = {"value": variable.start or 0.0, **kind}
        signals[f"y{number}"] = {"value": f"{_TAKEN}{number}", **kind}
    relay = network_subsystem(name, {"name": name, INPUTS: inputs, SIGNALS: signals})
    with_units = {
        own: replace(relay.variables[own], unit=variable.unit)
        for number, variable in enumerate(variables)
        for own in (f"{_TAKEN}{number}", f"{_GIVEN}{number}")
    }
    return replace(relay, kind="component", variables=with_units, units=system.units, is_relay=True)


def _boundary(
    system: System,
    members: Mapping[str, Subsystem],
    connections: Iterable[Connection],
    starts: Mapping[str, Any],
) -> Iterator[Variable]:
    """The system's connected inputs and outputs.

    A unit or a start that one lacks is that of the first variable that it is joined to unchanged.
    """
    joined: dict[str, Variable | None] = {}
    for start, end, transformation in connections:
        for (element, name), (other, own) in ((start, end), (end, start)):
            is_open = not element and joined.setdefault(name) is None
            if is_open and other and transformation == Transformation():
                joined[name] = members[other].variables[own]
    for name, like in joined.items():
        if _kind(system, name) == "parameter":
            continue
        if _kind(system, name) not in _RELAYS or system.connectors[name].type not in _TYPES:
            raise ModelError(f"connector {name!r}: make it an input or an output that is a number")
        if isinstance(bound := starts.get(name), str):
            raise ModelError(f"connector {name!r}: is bound to text; bind it to a number")
        variable = _own_variable(system, name)
        if like and variable.unit in (None, like.unit):
            variable = replace(variable, unit=like.unit, start=like.start)
        yield variable if bound is None else replace(variable, start=bound)


def _lay_out(system: System, folder: Path) -> Layout:
    members = _components(system, {name: {} for name in system.components})
    connections = list(_directed(system, members))
    starts = _start_values(system, members, connections)
    members |= _components(system, {name: starts[name] for name in members if starts[name]})
    public = {
        f"{fmu}.{name}": PublicVariable(variable.within(fmu), (fmu, name))
        for fmu, member in members.items()
        for name, variable in member.variables.items()
    }
    names = {name: each.endpoint for name, each in public.items()}
    if len(names) < sum(len(member.variables) for member in members.values()):
        raise ModelError(
            "two variables have one hierarchical name; take the dots out of the components' names"
        )
    boundary = list(_boundary(system, members, connections, starts[""]))
    for role, fmu in _RELAYS.items():
        if not (variables := [each for each in boundary if each.role == role]):
            continue
        if fmu in members or any(each.name in public for each in variables):
            raise ModelError(f"the system's {role}s clash with a component's names; rename them")
        relay = {fmu: _relay(fmu, variables, system)}
        members = relay | members if role == "input" else members | relay
        shown, inner = (_TAKEN, _GIVEN) if role == "input" else (_GIVEN, _TAKEN)
        for number, variable in enumerate(variables):
            public[variable.name] = PublicVariable(variable, (fmu, f"{shown}{number}"))
            names[variable.name] = fmu, f"{inner}{number}"
    keys = FACTOR, OFFSET, KEEPS_UNITS
    entries = [
        {"from": _name(start), "to": _name(end)}
        | dict(zip(keys, (a, b, not converts), strict=True))
        # A parameter of the system has been passed on already.
        if start[0] or _kind(system, start[1]) != "parameter"
        else None
        for start, end, (a, b, converts) in connections
    ]
    problems: list[str] = []
    sources, conversions = check_connections(entries, members, names, problems)
    if problems:
        raise ModelError(*problems)
    if start := system.start:
        warn(
            f"the system proposes to start at t = {start:g} s, but a scene starts at 0; check "
            "that its FMUs can, or set its startTime to 0"
        )
    stated = {"connections": entries, "starts": dict(starts), "units": system.units}
    return Layout(
        name=system.name,
        subsystems=members,
        steps={},
        vehicles=(),
        sources=sources,
        conversions=conversions,
        public=public,
        shafts=(),
        source=({"ssp": stated}, folder),
        files={name: member.files for name, member in members.items()},
        fmu_lists={},
        duration=system.duration,
        step=system.step,
    )


def ssp_layout(path: FilePath) -> Layout:
    """The layout holds its FMUs' bytes, so it outlives the archive."""
    with open_archive(path) as archive, tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
        try:
            return _lay_out(read_system(archive, Path(folder)), Path(path).absolute().parent)
        except ModelError as error:
            inside = str(Path(folder, "_"))[:-1]
            raise ModelError(*(each.replace(inside, "") for each in error.problems)) from None
