"""A scene's actuators: the bodies and parts that they act on, their drives, FMU and wires."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from shaftnet.adapters._actuators.component import Actuators
from shaftnet.adapters._actuators.control.sensors import HEARD, is_event_counter
from shaftnet.adapters._actuators.laws.signals import DRIVE, GAUGE, GROUP
from shaftnet.adapters._actuators.model.actuators import Actuator, Motor, Spin, watched_name
from shaftnet.adapters._actuators.model.check import KEYS, ActuatorModel, check_actuators
from shaftnet.adapters._bodies.model import Body
from shaftnet.adapters._common.geometry import (
    angles_of,
    from_angles,
    product,
    rotation_of,
    to_body,
    turn,
)
from shaftnet.core import ModelError, Part
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._network import model_of

from ..._master.task import Address
from ..fmus import Member, PublicVariable, network_member, python_member
from .vehicles import BODIES, Table

_ONLY_ON_BODIES = ("at", "point", "dir")


class Node(NamedTuple):
    """A body or a part that an actuator acts on or watches."""

    fmu: str
    name: str
    part: Part | None = None


def _nodes_by_name(
    bodies: Sequence[Table], members: Mapping[str, Member], inline: str
) -> dict[str, list[tuple[str, Node]]]:
    """For each way to write a node's name, the nodes that it may mean, with their full names."""
    nodes = [(f"{BODIES}.{b.get('name')}", Node(BODIES, str(b.get("name")))) for b in bodies]
    for fmu, member in members.items():
        prefix = "" if fmu == inline else fmu + "."
        parts = member.network.parts if member.network else ()
        nodes += [(f"{prefix}parts.{part.name}", Node(fmu, part.name, part)) for part in parts]
    found = defaultdict(list)
    for full_name, node in nodes:
        for spelling in dict.fromkeys((node.name, f"{node.fmu}.{node.name}", full_name)):
            found[spelling].append((full_name, node))
    return dict(found)


def _starting_speed(spin: Spin) -> float:
    return 0.0 if spin.ramp_up else spin.speed * spin.command * spin.on


def _with_initial_spin(table: Table, spin: Spin) -> Table:
    """A body that turns by the clock starts at its spin's angle and speed."""
    try:
        body = Body(**table)
    except ModelError:
        return table
    if spin.axis is None or body.static:
        return table
    if spin.axis.frame not in ("body", "world"):
        raise ModelError(
            "axis: a spin on the clock keeps its axis; give it in the body or the world"
        )
    rotation = rotation_of(from_angles(*body.orientation or (0.0, 0.0, body.initial_yaw)))
    axis = to_body(rotation, spin.axis.vector) if spin.axis.frame == "world" else spin.axis.vector
    started = dict(table)
    if "initial_spin" not in body.model_fields_set:
        started["initialSpin"] = [_starting_speed(spin) * share for share in axis]
    if spin.initial_angle:
        started.pop("heading", None)
        turned = product(rotation, rotation_of(turn(axis, spin.initial_angle)))
        started["orientation"] = list(angles_of(turned))
    return started


def _part_problems(actuator: Actuator, part: Part) -> Iterator[str]:
    node = f"node = {actuator.node!r}"
    if part.mass and actuator.kind not in ("force", "impulse"):
        yield f"{node}: has a `mass`, so it travels; use a force, or act on the part that moves it"
    elif not part.mass and actuator.kind in ("force", "blade"):
        yield f"{node}: is a part, which only turns; name a body, or use a torque"
    elif given := [key for key in _ONLY_ON_BODIES if getattr(actuator, key, None)]:
        yield f"`{given[0]}` is for a body, and {part.name!r} is a part; leave it out"
    if part.driven_speed is not None:
        yield f"{node}: its `drivenSpeed` makes it immovable; remove that"


def _drive(actuator: Actuator, part: str) -> dict[str, Any]:
    drive: dict[str, Any] = {"name": actuator.name + DRIVE, "kind": actuator.law, "part": part}
    if isinstance(actuator, Spin) and actuator.law == "turn":
        angle = {} if actuator.initial_angle is None else {"initialAngle": actuator.initial_angle}
        return drive | angle | {"initialSpeed": _starting_speed(actuator)}
    if isinstance(actuator, Motor | Spin) and actuator.gain:
        return drive | {"compliance": 1 / actuator.gain}
    return drive


def _network_with_drives(
    member: Member, model: ActuatorModel, nodes: Mapping[str, Node], watched: Mapping[str, Node]
) -> Member:
    """A network with the drives and the gauges on its parts."""
    drives = [_drive(model.actuators[a], n.name) for a, n in nodes.items() if n.fmu == member.name]
    drives += [
        {"name": name + GAUGE, "kind": "gauge", "part": node.name}
        for name, node in watched.items()
        if node.fmu == member.name
    ]
    if not (drives and member.network):
        return member
    return network_member(member.name, model_of(member.network).as_data() | {"drives": drives})


def _standalone_table(
    table: Table, actuator: Actuator, node: Node, bodies: Sequence[Table]
) -> Table:
    """An actuator's table, with what it must know of its node once the host has that."""
    body = None
    with contextlib.suppress(ModelError):
        body = next((Body(**b) for b in bodies if not node.part and b["name"] == node.name), None)
    if actuator.law == "motor":
        inertia = min(body.moments) if body else node.part and node.part.inertia
        return {"inertia": inertia, **table} if inertia else table
    if actuator.law == "blade" and body and len(body.position) == 3:
        x, y, z = table["oar"]["pivot"]
        return {**table, "oar": {**table["oar"], "pivot": [x, y, z + body.position[2]]}}
    return table


ACTUATORS = GROUP
ACTUATOR_KEYS = KEYS
# The names that a drive's readings take on a part that travels, by their unit.
_LINEAR_FIELDS = {"N": {"torque": "force"}, "m": {"angle": "position"}}


@dataclass(frozen=True)
class ActuatorMember(Member):
    # A warning for each actuator and binding that does nothing.
    faults: Sequence[str] = ()
    # The actuators that have no node, and that no other actuator or binding follows.
    nodeless: Sequence[str] = ()
    # What builds them with no drives, for a host that has their nodes.
    alone: Table = field(default_factory=dict)


def actuators_member(name: str, data: Table, alone: Table) -> ActuatorMember:
    component = Actuators(data)
    member = python_member(name, "actuators", component, "ActuatorsSlave", data)
    return ActuatorMember(
        **vars(member), faults=component.problems, nodeless=component.nodeless, alone=alone
    )


def loose_actuators(
    members: Mapping[str, Member], sources: Mapping[Address, Address]
) -> Iterator[str]:
    """Warnings of those that move nothing, in a scene that has something to move."""
    member = members.get(ACTUATORS)
    if isinstance(member, ActuatorMember) and len(members) > 1:
        wired = {
            member.variables[own].owner[0] for fmu, own in sources.values() if fmu == ACTUATORS
        }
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


class ActuatorWiring:
    """Adds a scene's actuators in three calls: `bodies_data` gives the bodies their drives,
    `with_drives` gives the networks theirs, and `join` adds and wires the actuators' own FMU."""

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
        self._problems.append(
            f"{label}: tags = {short_repr(tags)}: give a list of names, in quotes"
        )
        return []

    @contextlib.contextmanager
    def _reporting_for(self, actuator: str) -> Iterator[None]:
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
                    hint = suggest(given, (spelling for spelling in known if "." not in spelling))
                    if given in self._carriers:
                        hint = f'it is a joint, so add a part with joint = "{given}" and name that'
                    self._faults[name] = f"{key} = {given!r}: no such body or part; {hint}"
                elif given:
                    (_, found[name]), *others = known[given]
                    if others:
                        meanings = " or ".join(f'"{full}"' for full, _ in known[given])
                        fault = f"{key} = {given!r}: several have this name; write {meanings}"
                        self._problems.append(f"actuator {name!r}: {fault}")

    def bodies_data(self) -> dict[str, Any]:
        """The keys of the bodies' FMU that actuators change or add."""
        self._locate(_nodes_by_name(self._bodies, {}, ""))
        if not self._model or not (self._nodes or self._watched):
            return {"bodies": self._bodies}
        bodies = {id(body): body for body in self._bodies}
        for name, node in self._nodes.items():
            if isinstance(spin := self._model.actuators[name], Spin) and spin.law == "turn":
                body = next(body for body in self._bodies if body.get("name") == node.name)
                with self._reporting_for(name):
                    bodies[id(body)] = _with_initial_spin(body, spin)
        drives: dict[str, Any] = {
            key: self._data[key] for key in ("actuators", "water", "air") if key in self._data
        }
        for key, found in (("nodes", self._nodes), ("watched", self._watched)):
            drives[key] = {name: node.name for name, node in found.items()}
        return {"bodies": list(bodies.values()), "drives": drives}

    def with_drives(self, members: Mapping[str, Member], inline: str) -> dict[str, Member]:
        if not (model := self._model):
            return dict(members)
        self._locate(_nodes_by_name(self._bodies, members, inline))
        for name, node in self._nodes.items():
            faults = _part_problems(model.actuators[name], node.part) if node.part else ()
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
            fmu: _network_with_drives(m, model, self._nodes, self._watched)
            for fmu, m in members.items()
        }

    def join(
        self,
        members: Mapping[str, Member],
        public: dict[str, PublicVariable],
        sources: dict[Address, Address],
    ) -> dict[str, Member]:
        """Adds to `public` and to `sources`. Returns the members with the actuators among them."""
        if not self._model or self._problems:
            return dict(members)
        try:
            member = self._member(self._model, members, public)
        except ModelError as error:
            self._problems += error.problems
            return dict(members)
        drives = {name + DRIVE: node.fmu for name, node in self._nodes.items()}
        drives |= {name + GAUGE: node.fmu for name, node in self._watched.items()}
        readouts = _take_drive_variables(public, drives)
        for own, variable in member.variables.items():
            address = ACTUATORS, own
            if variable.group in ("", GROUP) and (fmu := drives.get(variable.owner_name)):
                # An output of either side feeds the input of the other that lacks only its group.
                if variable.role == "output":
                    sources[fmu, replace(variable, group="").name] = address
                else:
                    sources[address] = fmu, replace(variable, group=GROUP).name
            elif variable.group == HEARD and variable.field in public:
                sources[address] = public[variable.field].address
            elif (
                other := public.setdefault(own, PublicVariable(variable, address)).address[0]
            ) != ACTUATORS:
                self._problems.append(
                    f"{other!r} and the actuators both have a variable named {own!r}; "
                    "rename what it starts with"
                )
        public |= {name: readout for name, readout in readouts.items() if name not in public}
        ordered = list(members.values())
        place = next((n for n, m in enumerate(ordered) if m.kind != "component"), len(ordered))
        return {m.name: m for m in (*ordered[:place], member, *ordered[place:])}

    def _member(
        self,
        model: ActuatorModel,
        members: Mapping[str, Member],
        public: Mapping[str, PublicVariable],
    ) -> ActuatorMember:
        awaited = {str(binding.get("event")) for binding in model.bindings}
        signals = {
            name: members[fmu].types[own]
            for name, (variable, (fmu, own)) in public.items()
            if variable.role == "output"
            if name in awaited or is_event_counter(name)
        }
        senses = {"actors": self._actors, "signals": signals, "carriers": self._carriers}
        sites = {name: "body" if n.fmu == BODIES else "part" for name, n in self._nodes.items()}
        placed = {"sites": sites, "gauged": list(self._watched), "faults": self._faults}
        tables = [
            _standalone_table(table, model.actuators[name], self._nodes[name], self._bodies)
            if name in self._nodes
            else table
            for name, table in zip(model.actuators, self._data["actuators"], strict=True)
        ]
        return actuators_member(
            ACTUATORS,
            self._data | {"surroundings": senses | placed},
            self._data | {"surroundings": senses, "actuators": tables},
        )


def _take_drive_variables(
    public: dict[str, PublicVariable], drives: Mapping[str, str]
) -> dict[str, PublicVariable]:
    """Removes the drives' and gauges' variables from `public`, and returns the drives' readings as
    their actuators' own. `drives` gives the FMU of each drive and gauge."""
    readouts = {}
    for name, (variable, address) in list(public.items()):
        drive = ".".join(variable.owner)
        if variable.group in ("", GROUP) and drives.get(drive) == address[0]:
            del public[name]
            actuator = variable.owner[0]
            if variable.role == "output" and drive == actuator + DRIVE and not variable.is_internal:
                reading = _LINEAR_FIELDS.get(variable.unit or "", {}).get(
                    variable.field, variable.field
                )
                readout = replace(variable, scope=(), owner=(actuator,), field=reading)
                readouts[readout.name] = PublicVariable(readout, address)
    return readouts
