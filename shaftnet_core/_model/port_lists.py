"""A model's shaft ports and body ports: their keys in a file, and which part has which joint."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .._base.errors import ModelError, short_repr, suggest
from .._coupling.joint_ports import JOINT_KINDS, BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.element import Element
from .._elements.outputs import PROBLEMS
from .._elements.parts import Part

SHAFT_PORTS, BODY_PORTS = "shaftPorts", "bodyPorts"
# A scene writes this one, about the joints that cannot be ports of this network.
UNAVAILABLE_JOINTS = "unavailableJoints"
PORT_KEYS = (SHAFT_PORTS, "shaft_ports", BODY_PORTS, UNAVAILABLE_JOINTS)

_Built = TypeVar("_Built", bound=Element)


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


def _built(key: str, given: object, element: type[_Built], problems: list[str]) -> Iterator[_Built]:
    if not isinstance(given, list | tuple) or not all(isinstance(e, Mapping) for e in given):
        problems.append(f"{key} = {short_repr(given)}: give a list of tables, each with its `name`")
        return
    for entry in given:
        try:
            yield element(**{str(name): value for name, value in entry.items()})
        except ModelError as error:
            problems += error.problems


def check_ports(
    data: Mapping[str, Any],
    parts: Sequence[Mapping[str, Any]],
    others: Sequence[Mapping[str, Any]],
    problems: list[str],
) -> PortLists:
    """Reads the raw entries of parts, and of the other things that have a name."""
    given = data.get(SHAFT_PORTS, data.get("shaft_ports", ()))
    shafts = tuple(_built(SHAFT_PORTS, given, ShaftPort, problems))
    bodies = tuple(_built(BODY_PORTS, data.get(BODY_PORTS, ()), BodyPort, problems))
    unavailable = data.get(UNAVAILABLE_JOINTS, {})
    if not isinstance(unavailable, Mapping) or {*map(str, unavailable.values())} - PROBLEMS.keys():
        problems.append(
            f"{UNAVAILABLE_JOINTS} = {short_repr(unavailable)}: {suggest('', PROBLEMS)}"
        )
        unavailable = {}

    part_names = [str(part.get("name")) for part in parts]
    taken = Counter([*part_names, *(str(e.get("name")) for e in others), *(p.name for p in shafts)])
    for port in shafts:
        label = port.label(port.name)
        if taken[port.name] > 1:
            problems.append(f"{label}: the network has this name already; choose another")
        if port.part not in part_names:
            hint = suggest(port.part, part_names)
            problems.append(f"{label}: part = {port.part!r}: no such part; {hint}")
        elif "mass" in parts[part_names.index(port.part)]:
            problems.append(f"{label}: part = {port.part!r}: has a `mass`; name a part that turns")
    problems += _joint_faults(parts, bodies, unavailable)
    return PortLists(shafts, bodies, dict(unavailable))


def _joint_faults(
    parts: Sequence[Mapping[str, Any]], ports: Sequence[BodyPort], unavailable: Mapping[str, str]
) -> Iterator[str]:
    joints = dict.fromkeys((port.name for port in ports if port.kind in JOINT_KINDS), False)
    for part in parts:
        if not isinstance(joint := part.get("joint"), str):
            continue
        label = Part.label(part.get("name"))
        if part.get("wheel") is not None:
            yield f"{label}: `wheel` and `joint` are both given; keep one"
        if joint in joints:
            joints[joint] = True
        elif joint not in unavailable:
            yield f"{label}: joint = {joint!r}: no such joint; a scene has them, among its `joints`"
    for name, count in Counter(port.name for port in ports).items():
        if count > 1:
            yield f"{BodyPort.label(name)}: is listed {count} times; keep one"
        elif not joints.get(name, True):
            yield f"{BodyPort.label(name)}: no part turns with it; give one joint = {name!r}"
