"""A model's shaft ports and body ports, and which part turns with which joint."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import suggest
from .._coupling.joint_ports import JOINT_KINDS, BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.document import Entry
from .._elements.parts import Part

SHAFT_PORTS, BODY_PORTS = "shaftPorts", "bodyPorts"
# A scene writes this one, about the joints that cannot be ports of this network.
UNAVAILABLE_JOINTS = "unavailableJoints"


@dataclass(frozen=True)
class PortLists:
    shafts: tuple[ShaftPort, ...] = ()
    bodies: tuple[BodyPort, ...] = ()
    unavailable_joints: Mapping[str, str] = field(default_factory=dict)

    def as_data(self) -> dict[str, Any]:
        return {
            SHAFT_PORTS: [port.stated_fields() for port in self.shafts],
            BODY_PORTS: [port.stated_fields() for port in self.bodies],
            UNAVAILABLE_JOINTS: dict(self.unavailable_joints),
        }

    def joint_problems(self, parts: Sequence[Part]) -> dict[str, str]:
        """The key in PROBLEMS for each part that cannot turn with the joint that it names."""
        first = self.joint_parts(parts)
        return {
            part.name: self.unavailable_joints.get(part.joint, "jointTaken")
            for part in parts
            if part.joint and first.get(part.joint) != part.name
        }

    def joint_parts(self, parts: Sequence[Part]) -> dict[str, str]:
        """The part that turns with each joint: the first to name it."""
        joints = {port.name for port in self.bodies if port.kind in JOINT_KINDS}
        return {part.joint: part.name for part in reversed(parts) if part.joint in joints}


def port_problems(ports: PortLists, parts: Sequence[Entry], names: Sequence[str]) -> Iterator[str]:
    """`names` are those of everything else in the network."""
    by_name = {str(part.get("name")): part for part in parts}
    taken = Counter([*names, *(port.name for port in ports.shafts)])
    for port in ports.shafts:
        label = port.label(port.name)
        if taken[port.name] > 1:
            yield f"{label}: the network has this name already; choose another"
        if port.part not in by_name:
            yield f"{label}: part = {port.part!r}: no such part; {suggest(port.part, by_name)}"
        elif "mass" in by_name[port.part]:
            yield f"{label}: part = {port.part!r}: has a `mass`; name a part that turns"

    is_used = {port.name: False for port in ports.bodies if port.kind in JOINT_KINDS}
    for part in parts:
        if not isinstance(joint := part.get("joint"), str):
            continue
        label = Part.label(part.get("name"))
        if part.get("wheel") is not None:
            yield f"{label}: `wheel` and `joint` are both given; keep one"
        if joint in is_used:
            is_used[joint] = True
        elif joint not in ports.unavailable_joints:
            yield f"{label}: joint = {joint!r}: no such joint; a scene has them, among its `joints`"
    for name, count in Counter(port.name for port in ports.bodies).items():
        if count > 1:
            yield f"{BodyPort.label(name)}: is listed {count} times; keep one"
        elif not is_used.get(name, True):
            yield f"{BodyPort.label(name)}: no part turns with it; give one joint = {name!r}"
