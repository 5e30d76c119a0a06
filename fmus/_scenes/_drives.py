"""Finds the bodies and parts that a scene's actuators name, and gives those their drives."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shaftnet.adapters._actuators._declarations import Actuator, Motor, Spin
from shaftnet.adapters._actuators._model import ActuatorModel
from shaftnet.adapters._actuators._signals import DRIVE, GAUGE
from shaftnet.adapters._bodies._model import Body
from shaftnet.adapters._geometry import angles_of, from_angles, product, rotation_of, to_body, turn
from shaftnet.core import ModelError, Part
from shaftnet.core._network import model_of

from ._members import Member, network_member
from ._vehicles import BODIES, Table

_ONLY_ON_BODIES = ("at", "point", "dir")


class Node(NamedTuple):
    fmu: str
    name: str
    part: Part | None = None


def spellings(
    bodies: Sequence[Table], members: Mapping[str, Member], inline: str
) -> dict[str, list[tuple[str, Node]]]:
    """For each way to name a node, what that may mean, with the name that results give it."""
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


def spinning_start(table: Table, spin: Spin) -> Table:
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


def part_faults(actuator: Actuator, part: Part) -> Iterator[str]:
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


def with_drives(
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


def standing_alone(table: Table, actuator: Actuator, node: Node, bodies: Sequence[Table]) -> Table:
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
