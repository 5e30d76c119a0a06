"""Checks a model's shaft ports and body ports against its parts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .._base.errors import suggest
from .._coupling.joint_ports import JOINT_KINDS, BodyPort
from .._declaration.document import Entry
from .._elements.parts import Part

SHAFT_PORTS, BODY_PORTS = "shaftPorts", "bodyPorts"
# A scene writes this one, about the joints that cannot be ports of this network.
UNAVAILABLE_JOINTS = "unavailableJoints"


def port_problems(values: Entry, parts: Sequence[Entry], names: Sequence[str]) -> Iterator[str]:
    """`values` are the model's checked keys, and `names` those of all but its ports."""
    shafts, bodies = values[SHAFT_PORTS], values[BODY_PORTS]
    by_name = {str(part.get("name")): part for part in parts}
    taken = Counter([*names, *(port.name for port in shafts)])
    for port in shafts:
        label = port.label(port.name)
        if taken[port.name] > 1:
            yield f"{label}: the network has this name already; choose another"
        if port.part not in by_name:
            yield f"{label}: part = {port.part!r}: no such part; {suggest(port.part, by_name)}"
        elif "mass" in by_name[port.part]:
            yield f"{label}: part = {port.part!r}: has a `mass`; name a part that turns"

    is_used = {port.name: False for port in bodies if port.kind in JOINT_KINDS}
    for part in parts:
        if not isinstance(joint := part.get("joint"), str):
            continue
        label = Part.label(part.get("name"))
        if part.get("wheel") is not None:
            yield f"{label}: `wheel` and `joint` are both given; keep one"
        if joint in is_used:
            is_used[joint] = True
        elif joint not in values.get(UNAVAILABLE_JOINTS, ()):
            yield f"{label}: joint = {joint!r}: no such joint; a scene has them, among its `joints`"
    for name, count in Counter(port.name for port in bodies).items():
        if count > 1:
            yield f"{BodyPort.label(name)}: is listed {count} times; keep one"
        elif not is_used.get(name, True):
            yield f"{BodyPort.label(name)}: no part turns with it; give one joint = {name!r}"
