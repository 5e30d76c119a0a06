"""The tables of a scene file. The bodies, tyres, actuators and networks declare their own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shaftnet.adapters._actuators.model.check import ACTUATORS_TABLE
from shaftnet.adapters._bodies.model import BODIES_TABLE, TYRE_SPRING, Body, Suspension
from shaftnet.adapters._joints.model import JOINT
from shaftnet.adapters._mechanisms.meshes import MeshFields
from shaftnet.adapters._mechanisms.winches import WinchFields
from shaftnet.adapters._tyres.model import TYRES_TABLE, Fitment
from shaftnet.core._declaration.document import Key, ListOf, Table, keys_of
from shaftnet.core._declaration.fields import (
    ByName,
    FileName,
    Fractional,
    Name,
    Names,
    Number,
    Switch,
    Text,
)
from shaftnet.core._elements.settings import Settings
from shaftnet.core._elements.vehicle import AnyWheel
from shaftnet.core._language.scope import LANGUAGE_KEYS
from shaftnet.core._model.assemblies import ASSEMBLIES
from shaftnet.core._model.keys import HEADER_KEYS, MACHINE_KEYS, NETWORK

INLINE_NETWORK = "network"
_FMU_NAME = Key(Name("The first word of its variables"), required=True)
_SHAFT_END = "`network.part`, `part`, or a module"
_STEP = Fractional("Length of a step", "s", positive=True)
_SIDE = replace(
    keys_of(Fitment)["side"].field,
    meaning="For an asymmetric tyre; if unset, it follows `position`",
)

_BODY = Table("body", {"tags": Key(Names("Names that a binding's `actor` can ask for"))}, Body)
# The bodies, the tyres and a network each take their share of a wheel's keys.
_WHEEL = Table(
    "sceneWheel",
    {
        **{name: key for name, key in keys_of(Suspension).items() if name not in TYRE_SPRING},
        **keys_of(Fitment, ["tyre"]),
        "side": Key(_SIDE),
        **keys_of(AnyWheel, ["inertia", "motor_torque", "brake_torque"]),
    },
)
NAMED_NETWORK = Table(
    "namedNetwork",
    {
        **{n: replace(key, listed=False) for n, key in NETWORK.keys.items() if not key.internal},
        "name": _FMU_NAME,
        "file": Key(FileName("A network's file, in place of `parts` and `links`")),
    },
)
COMPONENT = Table(
    "component",
    {
        "name": _FMU_NAME,
        "fmu": Key(
            FileName("The path of an FMI 2.0 or 3.0 co-simulation FMU", excluded_by="python")
        ),
        "python": Key(Text('A block or a module, as "file.py:Class"', excluded_by="fmu")),
        "parameters": Key(ByName("Its parameters, and inputs' start values", "{ gain = 2 }")),
    },
)
SHAFT = Table(
    "shaft",
    {
        "name": Key(
            Name("A name that no other shaft, or part or link it joins, has"), required=True
        ),
        "from": Key(Text(f"Its source end: {_SHAFT_END}"), required=True),
        "to": Key(Text(f"Its application end: {_SHAFT_END}"), required=True),
    },
)
# An SSP's connections have these keys.
FACTOR, OFFSET, KEEPS_UNITS = "factor", "offset", "suppressUnitConversion"
CONNECTION = Table(
    "connection",
    {
        "from": Key(Text("An output, or an expression"), required=True),
        "to": Key(Text("An input"), required=True),
        FACTOR: Key(Number("Multiplies the value, once it is in the input's unit"), internal=True),
        OFFSET: Key(Number("Is added after that"), internal=True),
        KEEPS_UNITS: Key(Switch("Whether units are neither checked nor converted"), internal=True),
    },
)
INLINE_NETWORK_KEYS = {
    **keys_of(Settings),
    "chassis": NETWORK.keys["chassis"],
    **MACHINE_KEYS,
    **LANGUAGE_KEYS,
    ASSEMBLIES: NETWORK.keys[ASSEMBLIES],
}
SCENE = Table(
    "scene",
    {
        **HEADER_KEYS,
        **BODIES_TABLE.keys,
        "bodies": Key(ListOf("Rigid and soft bodies", _BODY)),
        "wheels": Key(ListOf("The wheels under bodies", _WHEEL)),
        "tyres": TYRES_TABLE.keys["tyres"],
        "joints": Key(ListOf("What ties bodies together", JOINT)),
        "winches": Key(ListOf("Ropes that hinges wind in", WinchFields)),
        "meshes": Key(ListOf("Pairs of gears that are bodies", MeshFields)),
        **INLINE_NETWORK_KEYS,
        "networks": Key(
            ListOf("More networks, whose variables start with their names", NAMED_NETWORK)
        ),
        "components": Key(ListOf("Your own blocks, and anyone's FMUs", COMPONENT)),
        "shafts": Key(ListOf("What joins networks and modules into a driveline", SHAFT)),
        "connections": Key(ListOf("Signals from outputs to inputs", CONNECTION)),
        "fmu": NETWORK.keys["fmu"],
        "steps": Key(
            ByName(
                'A step of its own for any FMU: `{ bodies = "1/120", ecu = 0.01 }`',
                '{ bodies = "1/120" }',
                _STEP,
            )
        ),
        **{name: replace(key, required=False) for name, key in ACTUATORS_TABLE.keys.items()},
    },
    python_keys=("max_step",),
)


def entries_under(data: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    """The tables of a list that is not checked yet. Its own check reports whatever is none."""
    entries = given if isinstance(given := data.get(key), list | tuple) else ()
    return [entry for entry in entries if isinstance(entry, Mapping)]


def is_scene_data(data: Mapping[str, Any]) -> bool:
    """A file is a scene if it has a key that no network has."""
    return any(name in data and name not in NETWORK.keys for name in SCENE.keys)
