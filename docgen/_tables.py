"""Every table that a file can hold. Most are a declared element; the rest are spelt out here."""

from dataclasses import replace

from shaftnet.adapters._actuators.model import actuators, profiles
from shaftnet.adapters._actuators.model import commands as orders
from shaftnet.adapters._bodies.model import (
    Body,
    Ground,
    Marker,
    Patch,
    Softness,
    Suspension,
    WorldSettings,
)
from shaftnet.adapters._joints.check import VECTORS
from shaftnet.adapters._joints.model import (
    AXES,
    FIELDS_OF,
    AxisLimit,
    AxisMotor,
    Box,
    JointFields,
    Region,
)
from shaftnet.adapters._mechanisms.meshes import MeshFields
from shaftnet.adapters._mechanisms.winches import WinchFields
from shaftnet.adapters._tyres.model import Fitment, Tyre
from shaftnet.core._coupling.flanges import Load, SpeedFlange, TorqueFlange
from shaftnet.core._coupling.shaft_ports import ShaftPort
from shaftnet.core._declaration.fields import Field, Name, Number, Text, Vector
from shaftnet.core._elements.links.registry import LINK_KINDS
from shaftnet.core._elements.outputs import PROBLEMS
from shaftnet.core._elements.parts import Part
from shaftnet.core._elements.port_chassis import PortChassis, PortWheel
from shaftnet.core._elements.settings import Settings
from shaftnet.core._elements.vehicle import AnyWheel, Chassis, Wheel
from shaftnet.core._model.model import FORMAT
from shaftnet.core._timeseries.time_grid import STEP

from ._outline import (
    Holder,
    Key,
    Kinds,
    Plain,
    Schema,
    Table,
    keys_of,
    reworded,
    table_name,
    table_of,
)

_NAMES = {"type": "array", "items": {"type": "string"}}
_STEP = {"anyOf": [STEP.json_schema(), {"type": "string"}]}
_MASTER = {"enum": ["ordered", "jacobi"]}


def _required(declared: Field) -> Key:
    return Key(declared, required=True)


def _list(meaning: str, table: str) -> Key:
    return Key(Holder(meaning, table, is_list=True))


def _one_or_more(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}


def _by_name(schema: Schema) -> Schema:
    return {"type": "object", "additionalProperties": schema}


_HEAD = {
    "format": Key(Plain("The version of the file format", {"enum": [FORMAT]}), FORMAT),
    "name": Key(Text("Names its results and exports; if unset, the file's name")),
}
_MACHINE = {
    **keys_of(Settings),
    "parts": _list("What turns or travels", "part"),
    "links": _list("What joins the parts", "link"),
}
_NETWORK = {
    **_HEAD,
    **_MACHINE,
    "chassis": Key(Holder("The vehicle that the wheels carry", "chassis")),
    "wheels": _list("The wheels under the chassis", "wheel"),
    "shaftPorts": _list("Where another FMU's shaft joins a part", "shaftPort"),
    "fmu": Key(Holder("Narrows the ports of its FMU", "fmu")),
    "unavailableWheels": Key(
        Plain(
            "Under a port chassis: why each of these names is no wheel of this network",
            _by_name({"enum": list(PROBLEMS)}),
        )
    ),
}
_WRITTEN_BY_SCENES = {
    name: Key(Plain("A scene writes this into its networks", {}))
    for name in ("bodyPorts", "unavailableJoints", "drives")
}
_SCENE = {
    **_HEAD,
    **keys_of(WorldSettings),
    "ground": Key(
        Holder("Level if unset; false leaves none", "ground", otherwise={"type": "boolean"})
    ),
    "bodies": _list("Rigid and soft bodies", "body"),
    "markers": _list("Named frames on bodies", "marker"),
    "wheels": _list("The wheels under bodies", "sceneWheel"),
    "tyres": _list("The kinds of tyre that wheels wear", "tyre"),
    "joints": _list("What ties bodies together", "joint"),
    "winches": _list("Ropes that hinges wind in", "winch"),
    "meshes": _list("Pairs of gears that are bodies", "mesh"),
    **_MACHINE,
    "networks": _list("More networks, whose variables start with their names", "namedNetwork"),
    "components": _list("Your own blocks, and anyone's FMUs", "component"),
    "shafts": _list("What joins networks and modules into a driveline", "shaft"),
    "connections": _list("Signals from outputs to inputs", "connection"),
    "steps": Key(
        Plain('A step of its own for any FMU: `{ bodies = "1/120", ecu = 0.01 }`', _by_name(_STEP))
    ),
    "actuators": _list("Forces, torques and motors on a schedule", "actuator"),
    "commands": _list("Commands to actuators at set times", "timedCommand"),
    "bindings": _list("What else commands actuators", "binding"),
    "zones": _list("Regions that raise events as bodies pass", "zone"),
    "water": Key(Holder("What blades row in", "water")),
    "air": Key(Holder("What blades meet out of the water", "air")),
}
_CASE = {
    "name": _required(Text("Its title in the report")),
    "model": _required(Text("The path of a network, a scene or an FMU")),
    "expected": _required(Text("The path of a CSV file with `time` and a column for each signal")),
    "tolerance": _required(
        Plain(
            'A number in the signal\'s unit, a share such as "0.5%", or a table of those by column',
            {"type": ["number", "string", "object"], "minimum": 0, "pattern": r"%\s*$"},
        )
    ),
    "inputs": Key(Text("The path of an input table")),
    "set": Key(Plain("Fields held at one value", {"type": "object"})),
    "step": Key(Plain("In seconds; a list makes a run for each", _one_or_more(_STEP)), "1/60"),
    "master": Key(Plain("For a scene; a list makes a run for each", _one_or_more(_MASTER))),
    "description": Key(Plain("Shown with the case", {"type": "string"})),
}


def _joint(kind: str) -> Table:
    keys = keys_of(JointFields, [name for name in FIELDS_OF[kind] if name != "kind"])
    keys = {"ends" if name == "pathEnds" else name: key for name, key in keys.items()}
    for name in keys.keys() & {"maxDistance", "path"}:
        keys[name] = replace(keys[name], required=True)
    other_names = {
        name + axis: Key(Number(f"The {axis.lower()} of `{name}`"))
        for name in VECTORS
        if name in keys
        for axis in "XYZ"
    }
    if kind == "hinge":
        other_names |= {"minAngle": keys["limitMin"], "maxAngle": keys["limitMax"]}
    return Table(keys, unlisted=other_names)


def _scene_wheel() -> Table:
    spin = keys_of(AnyWheel, ("inertia", "motor_torque", "brake_torque"))
    tyre = keys_of(Fitment, ("tyre", "side"))
    side = reworded(tyre["side"], "For an asymmetric tyre; if unset, it follows `position`")
    return Table(keys_of(Suspension) | tyre | spin | {"side": replace(side, default=None)})


def _by_axis(table: str, otherwise: Schema | None = None) -> Table:
    return Table({axis: Key(Holder(f"Of {axis}", table, otherwise=otherwise)) for axis in AXES})


_DECLARED = (
    *(Part, Load, Wheel, PortWheel, ShaftPort, Patch, Softness, Marker, Tyre),
    *(AxisLimit, AxisMotor, Region, Box, WinchFields, MeshFields),
    *(actuators.Over, actuators.Oar, actuators.Water, actuators.Air),
    *(orders.TimedCommand, orders.Zone, orders.Binding, orders.Animate),
)
TABLES: dict[str, Table | Kinds] = {
    **{table_name(element): table_of(element) for element in _DECLARED},
    "network": Table(_NETWORK, unlisted=_WRITTEN_BY_SCENES),
    "link": Kinds("kind", {kind: table_of(link) for kind, link in LINK_KINDS.items()}),
    "flange": Kinds("input", {"torque": table_of(TorqueFlange), "speed": table_of(SpeedFlange)}),
    "chassis": Kinds("kind", {"line": table_of(Chassis), "port": table_of(PortChassis)}, "line"),
    "fmu": Table(
        {
            "inputs": Key(Plain("The fields that are inputs, with `*` as a wildcard", _NAMES)),
            "outputs": Key(Plain("The state that it shows, with `*` as a wildcard", _NAMES)),
        }
    ),
    "scene": Table(_SCENE),
    "ground": table_of(Ground, patches=_list("Where the grip differs; the last wins", "patch")),
    "body": table_of(Body, tags=Key(Plain("Names that a binding's `actor` can ask for", _NAMES))),
    "sceneWheel": _scene_wheel(),
    "joint": Kinds("kind", {kind: _joint(kind) for kind in FIELDS_OF}),
    "axisLimits": _by_axis("axisLimit", Vector("", lengths=(2,)).json_schema()),
    "axisMotors": _by_axis("axisMotor"),
    "namedNetwork": Table(
        {
            "name": _required(Name("The first word of its variables")),
            "file": Key(Text("A network's file, in place of `parts` and `links`")),
        },
        unlisted={name: key for name, key in _NETWORK.items() if name != "name"},
    ),
    "component": Table(
        {
            "name": _required(Name("The first word of its variables")),
            "fmu": Key(Text("The path of an FMI 2.0 co-simulation FMU", excluded_by="python")),
            "python": Key(Text('A block or a module, as "file.py:Class"', excluded_by="fmu")),
            "parameters": Key(Plain("Its parameters, and inputs' start values", _by_name({}))),
        }
    ),
    "shaft": Table(
        {
            "name": _required(Name("A name that no other shaft, or part or link it joins, has")),
            "from": _required(Text("Its source end: `network.part`, `part`, or a module")),
            "to": _required(Text("Its application end: `network.part`, `part`, or a module")),
        }
    ),
    "connection": Table({"from": _required(Text("An output")), "to": _required(Text("An input"))}),
    "actuator": Kinds("kind", {kind: table_of(each) for kind, each in actuators.KINDS.items()}),
    "profile": Table(
        {kind: Key(Holder("One kind of profile", f"{kind}Profile")) for kind in profiles._KINDS}
    ),
    **{f"{kind}Profile": table_of(profile) for kind, profile in profiles._KINDS.items()},
    "cases": Table(
        {**_HEAD, "cases": replace(_list("Runs to compare with tables", "case"), required=True)}
    ),
    "case": Table(_CASE),
}


def table(name: str) -> Table:
    """One that has no kinds."""
    found = TABLES[name]
    assert isinstance(found, Table)
    return found
