"""A scene's actuators: their FMU, its wires, and their export without the rest."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from shaftnet.adapters._actuators._component import Actuators
from shaftnet.adapters._actuators._declarations import Spin, watched_name
from shaftnet.adapters._actuators._model import KEYS, ActuatorModel, check_actuators
from shaftnet.adapters._actuators._senses import HEARD, is_event_counter
from shaftnet.adapters._actuators._signals import DRIVE, GAUGE, GROUP
from shaftnet.core import ModelError
from shaftnet.core._errors import shown, suggest

from .._task import Address
from ._drives import (
    Node,
    part_faults,
    spellings,
    spinning_start,
    standing_alone,
    with_drives,
)
from ._members import Member, python_member
from ._vehicles import BODIES, Table

ACTUATORS = GROUP
ACTUATOR_KEYS = KEYS
# What a drive reports only for its actuator's sake.
_PLUMBING = ("time", "lag", "limited")
# By unit, for a part that travels.
_ALONG_A_LINE = {"N": {"torque": "force"}, "m": {"angle": "position"}}


@dataclass(frozen=True)
class ActuatorMember(Member):
    # Of the actuators and the bindings that do nothing.
    faults: Sequence[str] = ()
    # The actuators that have no node, and that no other actuator or binding follows.
    nodeless: Sequence[str] = ()
    # What builds them with no drives, for a host that has their nodes.
    alone: Table = field(default_factory=dict)


def actuators_member(name: str, data: Table, alone: Table) -> ActuatorMember:
    component = Actuators(data)
    member = python_member(name, "actuators", component, "ActuatorsSlave", data)
    return ActuatorMember(
        **vars(member), faults=component.faults, nodeless=component.nodeless, alone=alone
    )


def loose_actuators(
    members: Mapping[str, Member], sources: Mapping[Address, Address]
) -> Iterator[str]:
    """Warnings of those that move nothing, in a scene that has something to move."""
    member = members.get(ACTUATORS)
    if isinstance(member, ActuatorMember) and len(members) > 1:
        wired = {own.split(".")[1] for fmu, own in sources.values() if fmu == ACTUATORS}
        yield from (
            f"actuator {name!r} moves nothing; add its `node`, or connect one of its outputs"
            for name in member.nodeless
            if name not in wired
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    is_plain = value is None or isinstance(value, str | int | float) or hasattr(value, "tolist")
    return value if is_plain else [str(value)]


class Rigging:
    """In the order of the calls: the bodies get their drives, then the networks; and once all other
    names are known, the actuators join."""

    def __init__(self, data: Table, bodies: Sequence[Table], problems: list[str]) -> None:
        self._data = {key: data[key] for key in KEYS if key in data}
        # Bindings go unchecked into the FMU, so each value must at least be one that JSON holds.
        if "bindings" in data:
            self._data["bindings"] = _plain(data["bindings"])
        joints = data.get("joints")
        self._carriers = {
            str(joint.get("name")): str(joint.get("body"))
            for joint in (joints if isinstance(joints, list | tuple) else ())
            if isinstance(joint, Mapping)
        }
        self._problems = problems
        self._model: ActuatorModel | None = None
        self._nodes: dict[str, Node] = {}
        self._watched: dict[str, Node] = {}
        self._faults: dict[str, str] = {}
        self._actors = {str(b.get("name")): self._tags(b) for b in bodies if not b.get("static")}
        self._bodies: list[Table] = [{k: v for k, v in b.items() if k != "tags"} for b in bodies]
        self.fmu_names = [ACTUATORS] * bool(self._data)
        try:
            self._model = check_actuators(self._data) if self._data else None
        except ModelError as error:
            problems += error.problems

    def _tags(self, body: Table) -> list[str]:
        tags = body.get("tags", [])
        if isinstance(tags, list | tuple) and all(isinstance(tag, str) for tag in tags):
            return list(tags)
        label = f"body {body.get('name')!r}"
        self._problems.append(f"{label}: tags = {shown(tags)}: give a list of names, in quotes")
        return []

    @contextlib.contextmanager
    def _blaming(self, actuator: str) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            self._problems += error.within(f"actuator {actuator!r}").problems

    def _locate(self, known: Mapping[str, Sequence[tuple[str, Node]]]) -> None:
        self._nodes, self._watched, self._faults = {}, {}, {}
        for name, actuator in self._model.actuators.items() if self._model else ():
            wanted = ("node", actuator.node), ("over: angle", watched_name(actuator))
            for (key, given), found in zip(wanted, (self._nodes, self._watched), strict=True):
                if given and given not in known:
                    mend = suggest(given, (spelling for spelling in known if "." not in spelling))
                    if given in self._carriers:
                        mend = f'it is a joint, so add a part with joint = "{given}" and name that'
                    self._faults[name] = f"{key} = {given!r}: no such body or part; {mend}"
                elif given:
                    (_, found[name]), *others = known[given]
                    if others:
                        meanings = " or ".join(f'"{full}"' for full, _ in known[given])
                        fault = f"{key} = {given!r}: several have this name; write {meanings}"
                        self._problems.append(f"actuator {name!r}: {fault}")

    def bodies_data(self) -> dict[str, Any]:
        """The keys of the bodies' FMU that actuators change or add."""
        self._locate(spellings(self._bodies, {}, ""))
        if not self._model or not (self._nodes or self._watched):
            return {"bodies": self._bodies}
        bodies = {id(body): body for body in self._bodies}
        for name, node in self._nodes.items():
            if isinstance(spin := self._model.actuators[name], Spin) and spin.law == "turn":
                body = next(body for body in self._bodies if body.get("name") == node.name)
                with self._blaming(name):
                    bodies[id(body)] = spinning_start(body, spin)
        drives: dict[str, Any] = {
            key: self._data[key] for key in ("actuators", "water", "air") if key in self._data
        }
        for key, found in (("nodes", self._nodes), ("watched", self._watched)):
            drives[key] = {name: node.name for name, node in found.items()}
        return {"bodies": list(bodies.values()), "drives": drives}

    def with_drives(self, members: Mapping[str, Member], inline: str) -> dict[str, Member]:
        if not (model := self._model):
            return dict(members)
        self._locate(spellings(self._bodies, members, inline))
        for name, node in self._nodes.items():
            faults = part_faults(model.actuators[name], node.part) if node.part else ()
            self._problems += (f"actuator {name!r}: {fault}" for fault in faults)
        turned = Counter(n[:2] for a, n in self._nodes.items() if model.actuators[a].law == "turn")
        self._problems += [
            f"{count} spins turn {node!r} by the clock; keep one, or make the others jammable"
            for (_, node), count in turned.items()
            if count > 1
        ]
        if self._problems:
            return dict(members)
        return {
            fmu: with_drives(m, model, self._nodes, self._watched) for fmu, m in members.items()
        }

    def join(
        self,
        members: Mapping[str, Member],
        names: dict[str, Address],
        sources: dict[Address, Address],
    ) -> dict[str, Member]:
        """Adds to `names` and to `sources`. Returns the members with the actuators among them."""
        if not self._model or self._problems:
            return dict(members)
        try:
            member = self._member(self._model, members, names)
        except ModelError as error:
            self._problems += error.problems
            return dict(members)
        drives = {name + DRIVE: node.fmu for name, node in self._nodes.items()}
        drives |= {name + GAUGE: node.fmu for name, node in self._watched.items()}
        readouts = _take_drives_names(names, drives, members)
        for own, variable in member.variables.items():
            signal = own.removeprefix(GROUP + ".") if variable.role == "output" else own
            if fmu := drives.get(signal.rpartition(".")[0]):
                ends = (fmu, signal), (ACTUATORS, own)
                if variable.role != "output":
                    ends = (ACTUATORS, own), (fmu, f"{GROUP}.{own}")
                sources.update([ends])
            elif own.startswith(HEARD + ".") and own.partition(".")[2] in names:
                sources[ACTUATORS, own] = names[own.partition(".")[2]]
            elif (other := names.setdefault(own, (ACTUATORS, own))[0]) != ACTUATORS:
                self._problems.append(
                    f"{other!r} and the actuators both have a variable named {own!r}; "
                    "rename what it starts with"
                )
        names |= {name: address for name, address in readouts.items() if name not in names}
        ordered = list(members.values())
        place = next((n for n, m in enumerate(ordered) if m.kind != "component"), len(ordered))
        return {m.name: m for m in (*ordered[:place], member, *ordered[place:])}

    def _member(
        self, model: ActuatorModel, members: Mapping[str, Member], names: Mapping[str, Address]
    ) -> ActuatorMember:
        awaited = {str(binding.get("event")) for binding in model.bindings}
        signals = {
            name: members[fmu].types[own]
            for name, (fmu, own) in names.items()
            if members[fmu].variables[own].role == "output"
            if name in awaited or is_event_counter(name)
        }
        senses = {"actors": self._actors, "signals": signals, "carriers": self._carriers}
        sites = {name: "body" if n.fmu == BODIES else "part" for name, n in self._nodes.items()}
        placed = {"sites": sites, "gauged": list(self._watched), "faults": self._faults}
        tables = [
            standing_alone(table, model.actuators[name], self._nodes[name], self._bodies)
            if name in self._nodes
            else table
            for name, table in zip(model.actuators, self._data["actuators"], strict=True)
        ]
        return actuators_member(
            ACTUATORS,
            self._data | {"surroundings": senses | placed},
            self._data | {"surroundings": senses, "actuators": tables},
        )


def _take_drives_names(
    names: dict[str, Address], drives: Mapping[str, str], members: Mapping[str, Member]
) -> dict[str, Address]:
    """Removes the drives' variables from `names`, and returns those that are their actuators'
    readouts, as `actuators.<name>.<readout>`."""
    readouts = {}
    for public, (fmu, own) in list(names.items()):
        variable = members[fmu].variables[own]
        is_output = variable.role == "output"
        drive, _, reading = (own.removeprefix(GROUP + ".") if is_output else own).rpartition(".")
        if drives.get(drive) == fmu:
            del names[public]
            if is_output and drive.endswith(DRIVE) and reading not in _PLUMBING:
                reading = _ALONG_A_LINE.get(variable.unit or "", {}).get(reading, reading)
                readouts[f"{GROUP}.{drive.removesuffix(DRIVE)}.{reading}"] = fmu, own
    return readouts
