"""The keys of a network file."""

from collections.abc import Mapping
from typing import Any

from .._coupling.actuator_ports import DRIVE, DRIVES
from .._coupling.joint_ports import BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.document import Key, Kinds, ListOf, Nested, Table
from .._declaration.fields import ByName, Field, Names, Text, Word, checked
from .._elements.links.registry import LINK_KINDS, LinkKinds
from .._elements.outputs import PROBLEMS
from .._elements.parts import Part
from .._elements.port_chassis import PortChassis, PortWheel
from .._elements.settings import Settings
from .._elements.vehicle import Chassis, Wheel
from .._language.scope import (
    LANGUAGE_KEYS,
)
from .assemblies import (
    ASSEMBLIES,
    ASSEMBLY,
    ASSEMBLY_KEYS,
    INLINE,
)
from .port_lists import BODY_PORTS, SHAFT_PORTS, UNAVAILABLE_JOINTS
from .source_lists import SOURCE_KEYS
from .vibration import VIBRATION, VIBRATION_TABLE

FORMAT = 1
UNAVAILABLE_WHEELS = "unavailableWheels"


class _Format(Field):
    def check(self, value: object) -> int:
        if value != FORMAT or isinstance(value, bool):
            raise ValueError(
                f"this shaftnet reads format {FORMAT}; "
                "write that number without quotes, or upgrade shaftnet if the file is newer"
            )
        return FORMAT

    def json_schema(self) -> dict[str, Any]:
        return {"enum": [FORMAT]}


_BRAKE_HINT = "give the part a `brake`, or join it by a `clutch` to one whose `drivenSpeed` is 0"
LINK = LinkKinds.of("link", LINK_KINDS, elsewhere={"brake": _BRAKE_HINT})
_CHASSIS = Kinds.of("chassis", {"line": Chassis, "port": PortChassis}, default="line")
WHEEL = Kinds.of("wheel", {"line": Wheel, "port": PortWheel}, default="line", chosen_by="chassis")
_FMU = Table(
    "fmu",
    {
        "inputs": Key(Names("The fields that are inputs, with `*` as a wildcard")),
        "outputs": Key(Names("The state that it shows, with `*` as a wildcard")),
    },
)


def _reasons(meaning: str) -> ByName:
    return ByName(meaning, '{ left = "taken" }', Word("", tuple(PROBLEMS)))


# What every network, scene and case file starts with.
HEADER_KEYS = {
    "format": Key(_Format("The version of the file format"), FORMAT),
    "name": Key(Text("Names its results and exports; if unset, the file's name")),
}
# With the Settings, what a scene may also state at its top, for its one unnamed network.
MACHINE_KEYS = {
    "parts": Key(ListOf("What turns or travels", Part)),
    "links": Key(ListOf("What joins the parts", LINK)),
    **SOURCE_KEYS,
}
NETWORK = Table(
    "network",
    {
        **HEADER_KEYS,
        **MACHINE_KEYS,
        **LANGUAGE_KEYS,
        ASSEMBLIES: Key(ListOf("Other networks, which are solved as part of this one", ASSEMBLY)),
        "chassis": Key(Nested("The vehicle that the wheels carry", _CHASSIS)),
        "wheels": Key(ListOf("The wheels under the chassis", WHEEL)),
        SHAFT_PORTS: Key(ListOf("Where another FMU's shaft joins a part", ShaftPort)),
        "fmu": Key(Nested("Narrows the ports of its FMU", _FMU)),
        VIBRATION: Key(Nested("The settings of its forced response", VIBRATION_TABLE)),
        UNAVAILABLE_WHEELS: Key(
            _reasons("Under a port chassis: why each of these names is no wheel of this network")
        ),
        BODY_PORTS: Key(ListOf("The joints that its parts turn with", BodyPort), internal=True),
        UNAVAILABLE_JOINTS: Key(_reasons("Why each joint cannot be its port"), internal=True),
        DRIVES: Key(ListOf("Where actuators act on its parts", DRIVE), internal=True),
    },
    Settings,
    python_keys=("max_step", "shaft_ports"),
)
ASSEMBLY_KEYS[INLINE] = Key(
    Nested("A network's keys, or in Python a `ShaftNetwork`, in place of `file`", NETWORK)
)


def check_format(data: Mapping[str, Any]) -> None:
    """Comes before all other checks, which would only mislead about a newer format."""
    checked("format", data.get("format", FORMAT), HEADER_KEYS["format"].field)
