"""Finds what a scene's actuators act on, gives that a drive, and wires it to their FMU."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from shaftnet.adapters._actuators.component import Actuators
from shaftnet.adapters._actuators.control.sensors import HEARD, is_event_counter, stall_outputs
from shaftnet.adapters._actuators.laws.signals import DRIVE, GAUGE, GROUP
from shaftnet.adapters._actuators.model.actuators import Actuator, Motor, Spin, watched_name
from shaftnet.adapters._actuators.model.check import KEYS, ActuatorModel, check_actuators
from shaftnet.adapters._actuators.model.command_state import SETTINGS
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
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._declaration.fields import number_in
from shaftnet.core._network import model_of

from ..._master.task import Endpoint
from ..keys import INLINE_NETWORK, entries_under
from ..subsystems import Data, PublicVariable, Subsystem, network_subsystem, python_subsystem
from .vehicles import BODIES

ACTUATORS = GROUP
# The names that a drive's readings take on a part that travels, by their unit.
_LINEAR_FIELDS = {("N", "torque"): "force", ("m", "angle"): "position"}
_ONLY_ON_BODIES = ("at", "point", "dir")


class Node(NamedTuple):
    """A body or a part that an actuator acts on or watches."""

    fmu: str
    name: str
    part: Part | None = None


def _nodes_by_name(
    bodies: Sequence[Data], subsystems: Mapping[str, Subsystem]
) -> dict[str, list[tuple[str, Node]]]:
    """For each way to write a node's name, the nodes that it may mean, with their full names."""
    nodes = [(f"{BODIES}.{b.get('name')}", Node(BODIES, str(b.get("name")))) for b in bodies]
    for fmu, subsystem in subsystems.items():
        prefix = "" if fmu == INLINE_NETWORK else fmu + "."
        parts = subsystem.network.parts if subsystem.network else ()
        nodes += [(f"{prefix}parts.{part.name}", Node(fmu, part.name, part)) for part in parts]
    found = defaultdict(list)
    for full_name, node in nodes:
        for spelling in dict.fromkeys((node.name, f"{node.fmu}.{node.name}", full_name)):
            found[spelling].append((full_name, node))
    return dict(found)


def _starting_speed(spin: Spin) -> float:
    return 0.0 if spin.ramp_up else spin.speed * spin.command * spin.on


def _with_initial_spin(table: Data, spin: Spin) -> Data:
    """A body whose rotation a spin prescribes starts at that spin's angle and speed."""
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
    subsystem: Subsystem,
    model: ActuatorModel,
    nodes: Mapping[str, Node],
    watched: Mapping[str, Node],
) -> Subsystem:
    """A network with the drives and the gauges on its parts."""
    drives = [
        _drive(model.actuators[a], n.name) for a, n in nodes.items() if n.fmu == subsystem.name
    ]
    drives += [
        {"name": name + GAUGE, "kind": "gauge", "part": node.name}
        for name, node in watched.items()
        if node.fmu == subsystem.name
    ]
    if not (drives and subsystem.network):
        return subsystem
    return network_subsystem(
        subsystem.name, model_of(subsystem.network).as_data() | {"drives": drives}
    )


def _standalone_table(table: Data, actuator: Actuator, node: Node, bodies: Sequence[Data]) -> Data:
    """An actuator's entry for a standalone FMU, which cannot look up its node's properties."""
    body = None
    with contextlib.suppress(ModelError):
        body = next((Body(**b) for b in bodies if not node.part and b["name"] == node.name), None)
    if actuator.law == "motor":
        inertia = min(body.moments) if body else node.part and node.part.inertia
        return {"inertia": inertia, **table} if inertia else table
    if actuator.law == "blade" and body and len(body.position) == 3:
        x, y, z = (number_in("m", each) for each in table["oar"]["pivot"])
        return {**table, "oar": {**table["oar"], "pivot": [x, y, z + body.position[2]]}}
    return table


@dataclass(frozen=True)
class ActuatorSubsystem(Subsystem):
    # A warning for each actuator and binding that does nothing.
    warnings: Sequence[str] = ()
    # The actuators that have no node, and that no other actuator or binding follows.
    nodeless: Sequence[str] = ()
    # The data for a standalone FMU, whose host simulates the bodies and parts that they act on.
    alone: Data = field(default_factory=dict)
    # The data that the FMU is built from.
    data: Data = field(default_factory=dict)


def actuators_subsystem(name: str, data: Data, alone: Data) -> ActuatorSubsystem:
    component = Actuators(data)
    subsystem = python_subsystem(name, "actuators", component, "ActuatorsSlave", data)
    return ActuatorSubsystem(
        **vars(subsystem),
        warnings=component.problems,
        nodeless=component.nodeless,
        alone=alone,
        data=data,
    )


def loose_actuators(
    subsystems: Mapping[str, Subsystem], sources: Mapping[Endpoint, Endpoint]
) -> Iterator[str]:
    """A warning for each actuator that moves nothing, in a scene that has something to move."""
    subsystem = subsystems.get(ACTUATORS)
    if isinstance(subsystem, ActuatorSubsystem) and len(subsystems) > 1:
        wired = {
            subsystem.variables[own].owner[0] for fmu, own in sources.values() if fmu == ACTUATORS
        }
        yield from (
            f"actuator {name!r} moves nothing; add its `node`, or connect one of its outputs"
            for name in subsystem.nodeless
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

    def __init__(self, data: Data, bodies: Sequence[Data], problems: list[str]) -> None:
        self._data = {key: data[key] for key in KEYS if key in data}
        if self._data.keys() == {"air"}:
            self._data = {}
        if "air" in data and not (bodies or self._data):
            warn("`air` does nothing, since only `bodies` and blades feel it; remove it")
        # Bindings go unchecked into the FMU, so each value must at least be one that JSON holds.
        if "bindings" in data:
            self._data["bindings"] = _plain(data["bindings"])
        self._body_of_joint = {
            str(joint.get("name")): str(joint.get("body"))
            for joint in entries_under(data, "joints")
        }
        self._problems = problems
        self._model: ActuatorModel | None = None
        self._nodes: dict[str, Node] = {}
        self._watched: dict[str, Node] = {}
        self._unresolved: dict[str, str] = {}
        self._actors = {str(b.get("name")): self._tags(b) for b in bodies if not b.get("static")}
        self._bodies: list[Data] = [{k: v for k, v in b.items() if k != "tags"} for b in bodies]
        self.fmu_names = [ACTUATORS] * bool(self._data)
        try:
            self._model = check_actuators(self._data) if self._data else None
        except ModelError as error:
            problems += error.problems

    def _tags(self, body: Data) -> list[str]:
        tags = body.get("tags", [])
        if isinstance(tags, list | tuple) and all(isinstance(tag, str) for tag in tags):
            return list(tags)
        label = f"body {body.get('name')!r}"
        self._problems.append(
            f"{label}: tags = {short_repr(tags)}: give a list of names, in quotes"
        )
        return []

    def _locate(self, known: Mapping[str, Sequence[tuple[str, Node]]]) -> None:
        self._nodes, self._watched, self._unresolved = {}, {}, {}
        for name, actuator in self._model.actuators.items() if self._model else ():
            wanted = ("node", actuator.node), ("over: angle", watched_name(actuator))
            for (key, given), found in zip(wanted, (self._nodes, self._watched), strict=True):
                if given and given not in known:
                    hint = suggest(given, (spelling for spelling in known if "." not in spelling))
                    if given in self._body_of_joint:
                        hint = f'it is a joint, so add a part with joint = "{given}" and name that'
                    self._unresolved[name] = f"{key} = {given!r}: no such body or part; {hint}"
                elif given:
                    (_, found[name]), *others = known[given]
                    if others:
                        meanings = " or ".join(f'"{full}"' for full, _ in known[given])
                        problem = f"{key} = {given!r}: several have this name; write {meanings}"
                        self._problems.append(f"actuator {name!r}: {problem}")

    def bodies_data(self) -> dict[str, Any]:
        """The keys of the bodies' FMU that actuators change or add."""
        self._locate(_nodes_by_name(self._bodies, {}))
        if not self._model or not (self._nodes or self._watched):
            return {"bodies": self._bodies}
        bodies = {id(body): body for body in self._bodies}
        for name, node in self._nodes.items():
            if isinstance(spin := self._model.actuators[name], Spin) and spin.law == "turn":
                body = next(body for body in self._bodies if body.get("name") == node.name)
                try:
                    bodies[id(body)] = _with_initial_spin(body, spin)
                except ModelError as error:
                    self._problems += error.within(f"actuator {name!r}").problems
        drives: dict[str, Any] = {
            key: self._data[key] for key in ("actuators", "water", "air") if key in self._data
        }
        for key, found in (("nodes", self._nodes), ("watched", self._watched)):
            drives[key] = {name: node.name for name, node in found.items()}
        return {"bodies": list(bodies.values()), "drives": drives}

    def with_drives(self, subsystems: Mapping[str, Subsystem]) -> dict[str, Subsystem]:
        if not (model := self._model):
            return dict(subsystems)
        self._locate(_nodes_by_name(self._bodies, subsystems))
        for name, node in self._nodes.items():
            found = _part_problems(model.actuators[name], node.part) if node.part else ()
            self._problems += (f"actuator {name!r}: {problem}" for problem in found)
        turned = Counter(n[:2] for a, n in self._nodes.items() if model.actuators[a].law == "turn")
        self._problems += [
            f"{count} spins turn {node!r} by the clock; keep one, or make the others jammable"
            for (_, node), count in turned.items()
            if count > 1
        ]
        if self._problems:
            return dict(subsystems)
        return {
            fmu: _network_with_drives(m, model, self._nodes, self._watched)
            for fmu, m in subsystems.items()
        }

    def join(
        self,
        subsystems: Mapping[str, Subsystem],
        public: dict[str, PublicVariable],
        sources: dict[Endpoint, Endpoint],
    ) -> dict[str, Subsystem]:
        """Adds to `public` and to `sources`. Returns the subsystems, the actuators included."""
        if not self._model or self._problems:
            return dict(subsystems)
        try:
            subsystem = self._subsystem(self._model, subsystems, public)
        except ModelError as error:
            self._problems += error.problems
            return dict(subsystems)
        drives = {name + DRIVE: node.fmu for name, node in self._nodes.items()}
        drives |= {name + GAUGE: node.fmu for name, node in self._watched.items()}
        readouts = _take_drive_variables(public, drives)
        for own, variable in subsystem.variables.items():
            endpoint = ACTUATORS, own
            if variable.group in ("", GROUP) and (fmu := drives.get(variable.owner_name)):
                # The output <group>.<name> of either FMU feeds the input <name> of the other.
                if variable.role == "output":
                    sources[fmu, replace(variable, group="").name] = endpoint
                else:
                    sources[endpoint] = fmu, replace(variable, group=GROUP).name
            elif variable.group == HEARD and variable.field in public:
                sources[endpoint] = public[variable.field].endpoint
            elif own not in public:
                public[own] = PublicVariable(variable, endpoint)
            elif variable.group or variable.field not in SETTINGS:
                # A setting gives way, since an actuator is often named after what it drives.
                other, _ = public[own].endpoint
                self._problems.append(
                    f"{other!r} and the actuators both have a variable named {own!r}; "
                    "rename what it starts with"
                )
        public |= {name: readout for name, readout in readouts.items() if name not in public}
        ordered = list(subsystems.values())
        place = next((n for n, m in enumerate(ordered) if m.kind != "component"), len(ordered))
        return {m.name: m for m in (*ordered[:place], subsystem, *ordered[place:])}

    def _subsystem(
        self,
        model: ActuatorModel,
        subsystems: Mapping[str, Subsystem],
        public: Mapping[str, PublicVariable],
    ) -> ActuatorSubsystem:
        awaited = {str(binding.get("event")) for binding in model.bindings}
        matches = (b["match"] for b in model.bindings if isinstance(b.get("match"), Mapping))
        awaited |= {n for match in matches for v in match.values() for n in stall_outputs(str(v))}
        signals = {
            name: subsystems[fmu].types[own]
            for name, (variable, (fmu, own)) in public.items()
            if variable.role == "output"
            if name in awaited or is_event_counter(name)
        }
        senses = {"actors": self._actors, "signals": signals, "carriers": self._body_of_joint}
        sites = {name: "body" if n.fmu == BODIES else "part" for name, n in self._nodes.items()}
        placed = {"sites": sites, "gauged": list(self._watched), "faults": self._unresolved}
        tables = [
            _standalone_table(table, model.actuators[name], self._nodes[name], self._bodies)
            if name in self._nodes
            else table
            for name, table in zip(model.actuators, self._data["actuators"], strict=True)
        ]
        return actuators_subsystem(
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
    for name, (variable, endpoint) in list(public.items()):
        drive = ".".join(variable.owner)
        if variable.group in ("", GROUP) and drives.get(drive) == endpoint[0]:
            del public[name]
            actuator = variable.owner[0]
            if variable.role == "output" and drive == actuator + DRIVE and not variable.is_internal:
                reading = _LINEAR_FIELDS.get((variable.unit or "", variable.field), variable.field)
                readout = replace(variable, scope=(), owner=(actuator,), field=reading)
                readouts[readout.name] = PublicVariable(readout, endpoint)
    return readouts
