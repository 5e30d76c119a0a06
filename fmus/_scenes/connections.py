"""Checks the connections that a scene states."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shaftnet.core._base.errors import suggest
from shaftnet.core._declaration.checker import Checker

from .._master.task import Endpoint
from .fmus import Subsystem
from .tables import CONNECTION


def _same_unit(
    source: Subsystem, source_unit: str | None, target: Subsystem, unit: str | None
) -> bool:
    # With no unit, a variable of a component or an actuator fits any other. Elsewhere, no unit
    # means a pure number.
    ends = ((source, source_unit), (target, unit))
    if any(
        name is None and subsystem.kind in ("component", "actuators") for subsystem, name in ends
    ):
        return True
    if source_unit == unit:
        return True
    first, second = ({} if name in (None, "1") else m.units.get(name or "") for m, name in ends)
    return (
        first is not None
        and second is not None
        and first.keys() == second.keys()
        and all(math.isclose(first[term], second[term], rel_tol=1e-9) for term in first)
    )


def _mismatches(
    source: Endpoint, target: Endpoint, subsystems: Mapping[str, Subsystem]
) -> Iterator[str]:
    giver, taker = subsystems[source[0]], subsystems[target[0]]
    given, taken = giver.types[source[1]], taker.types[target[1]]
    if given != taken:
        yield f"joins the type {given} to {taken}; convert it in a component"
    given_unit, taken_unit = giver.variables[source[1]].unit, taker.variables[target[1]].unit
    if not _same_unit(giver, given_unit, taker, taken_unit):
        yield (
            f"joins {given_unit or 'a pure number'} to {taken_unit or 'a pure number'}; connect "
            "a variable in the same unit, or convert it in a component"
        )


def check_connections(
    entries: Sequence[Mapping[str, Any] | None],
    subsystems: Mapping[str, Subsystem],
    names: Mapping[str, Endpoint],
    problems: list[str],
) -> dict[Endpoint, Endpoint]:
    """Returns the output that feeds each connected input. None only holds an entry's number."""
    # An FMU with a problem has no variables, so each of its connections would be reported too.
    all_are_known = not problems
    roles = {name: subsystems[fmu].variables[own].role for name, (fmu, own) in names.items()}

    def end_problems(key: str, name: object) -> Iterator[str]:
        wanted = "output" if key == "from" else "input"
        if not isinstance(name, str):
            yield f"give `{key}` the name of an {wanted}, in quotes"
        elif name not in roles:
            if all_are_known:
                known = (other for other, role in roles.items() if role == wanted)
                yield f"{key} = {name!r}: no such {wanted}; {suggest(name, known)}"
        elif roles[name] in ("tunable", "fixed"):
            yield f"{key} = {name!r}: is a parameter, which FMI does not connect; name an {wanted}"
        elif roles[name] != wanted:
            yield f"{key} = {name!r}: is an {roles[name]}; connect `from` an output `to` an input"

    sources: dict[Endpoint, Endpoint] = {}
    fed_by: dict[str, str] = {}
    for number, entry in enumerate(entries, start=1):
        if entry is None:
            continue
        checker = Checker()
        checker.refuse_unknown_keys(CONNECTION, entry)
        found = checker.problems
        found += [
            problem for key in CONNECTION.keys for problem in end_problems(key, entry.get(key))
        ]
        if not found and entry["from"] in names and entry["to"] in names:
            source, target = entry["from"], entry["to"]
            mismatches = _mismatches(names[source], names[target], subsystems)
            found += [f"{source} → {target}: {mismatch}" for mismatch in mismatches]
            if target in fed_by:
                found.append(f"to = {target!r}: {fed_by[target]} feeds it already; keep one")
            fed_by.setdefault(target, source)
            sources[names[target]] = names[source]
        problems += [f"connection {number}: {problem}" for problem in found]
    return sources
