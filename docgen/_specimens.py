"""Models with one of everything, which show what variables each thing has.

A thing is named after its kind. `<kind>+<key>` is the same with a key that brings more variables.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.variable import Variable
from shaftnet.core._network import tables_of
from shaftnet.core._runtime.variables import output_bindings
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.scene import layout_of, recorded_outputs, settable_variables

_LINKS: dict[str, dict[str, Any]] = {
    "shaft": {},
    "gear": {"ratio": 2},
    "gear+efficiency": {"ratio": 2, "efficiency": 0.9},
    "clutch": {"capacity": 1},
    "clutch+heatCapacity": {"capacity": 1, "heatCapacity": 1},
    "differential": {"input": "turning+heatCapacity"},
    "differential+efficiency": {"input": "turning+heatCapacity", "efficiency": 0.9},
    "spring": {"stiffness": 1},
    "cardan": {"bend": 0.1},
    "mesh": {"ratio": 2, "radius": 1, "stiffness": 1},
    "mesh+transmissionError": {"ratio": 2, "radius": 1, "stiffness": 1}
    | {"teeth": 20, "transmissionError": 1e-6},
    "freewheel": {},
    "converter": {"capacityFactor": [[0, 10]]},
    "gearbox": {"ratios": [2]},
    "gearbox+efficiency": {"ratios": [2], "efficiency": 0.9},
    "rack": {"radius": 1, "b": "travelling"},
    "drum": {"radius": 1, "stiffness": 1, "b": "travelling"},
    "bar": {"length": 1, "diameter": 0.1},
}
_PLANETARY_ENDS = {"sun": "turning", "ring": "turning+wheel", "carrier": "turning+flange"}
_DRIVEN = {"stiffness": 1, "damping": 1}
_JOINTS: dict[str, dict[str, Any]] = {
    "fixed": {},
    "hinge": {**_DRIVEN, "axis": [0, 0, 1]},
    "ball": _DRIVEN,
    "prismatic": _DRIVEN,
    "spring": {},
    "rope": {"maxDistance": 100},
    "generic": _DRIVEN,
    "rail": {"path": [[0, 0, 5], [100, 0, 5]], "ends": "open"},
    "fixed+latchReach": {"latchReach": 1, "remoteAnchor": [0, 0, 0]},
}
_UP = [0, 0, 1]
_OAR = {"pivot": [0, 0, 0], "reach": [0, 1, 0], "arc": [-1, 1], "period": 1}
_ACTUATORS: dict[str, dict[str, Any]] = {
    "force": {"magnitude": 1, "dir": _UP, "profile": {"for": {"duration": 1}}},
    "impulse": {"magnitude": 1, "dir": _UP},
    "impulse+axis": {"magnitude": 1, "axis": _UP},
    "torque": {"magnitude": 1, "axis": _UP},
    "motor": {"speed": 1, "axis": _UP, "maxTorque": 1},
    "spin": {"speed": 1, "axis": _UP, "mode": "switchable"},
    "spin+mode": {"speed": 1, "axis": _UP, "mode": ["jammable", "switchable"], "maxTorque": 1},
    "blade": {"oar": _OAR},
    "force+node": {"magnitude": 1, "node": "slider"},
}


def _each_kind(fields: dict[str, dict[str, Any]], **shared: Any) -> Iterator[dict[str, Any]]:
    for name, own in fields.items():
        yield {"name": name, "kind": name.partition("+")[0], **shared, **own}


def network_outputs() -> list[Variable]:
    parts: list[dict[str, Any]] = [
        {"name": "turning"},
        {"name": "turning+heatCapacity", "heatCapacity": 1},
        {"name": "turning+wheel", "wheel": "line"},
        {"name": "turning+flange", "flange": {"input": "torque"}, "curve": [[0, 1]]},
        {"name": "travelling", "mass": 1},
        {"name": "turning+drag", "drag": 1},
        {"name": "travelling+drag", "mass": 1, "drag": 1},
        {"name": "travelling+heatCapacity", "mass": 1, "heatCapacity": 1},
    ]
    links = list(_each_kind(_LINKS, a="turning", b="turning+wheel"))
    links.append({"name": "planetary", "kind": "planetary", "ratio": 2, **_PLANETARY_ENDS})
    cells, motor = {"capacity": 1, "voltage": 1}, {"part": "turning", "maxTorque": 1}
    engine = {"part": "turning", "curve": [[0, 1]]}
    machine = ShaftNetwork(
        parts,
        links,
        chassis={"mass": 1},
        wheels=[{"name": "line", "radius": 1}],
        method="precise",
        batteries=[
            {"name": "battery", **cells},
            {"name": "battery+heatCapacity", "heatCapacity": 1, **cells},
        ],
        motors=[
            {"name": "motor", **motor},
            {"name": "motor+battery", "battery": "battery", **motor},
        ],
        engines=[
            {"name": "engine", **engine},
            {"name": "engine+idleSpeed", "idleSpeed": 1, **engine},
            {"name": "engine+tank", "tank": 1, **engine},
        ],
        excitations=[{"name": "excitation", "part": "turning", "order": 1, "amplitude": 1}],
    )
    ported = ShaftNetwork(
        parts[:1],
        chassis={"kind": "port"},
        wheels=[{"name": "port", "radius": 1}],
        shaft_ports=[{"name": "shaft", "part": "turning"}],
    )
    shifted = ShaftNetwork(
        [{"name": "turning"}, {"name": "turning+wheel"}],
        [link for link in links if link["name"] == "clutch"],
        transmissions=[{"name": "transmission", "gears": {1: ["clutch"]}}],
    )
    found = [b.variable for n in (machine, ported) for b in output_bindings(tables_of(n))]
    own = (binding.variable for binding in output_bindings(tables_of(shifted)))
    return found + [variable for variable in own if variable.group == "transmissions"]


@cache
def _scene() -> Scene:
    def body(name: str, x: float) -> dict[str, Any]:
        return {"name": name, "mass": 1, "inertia": [1, 1, 1], "position": [x, 0, 5]}

    carriers = [body(f"on {name}", 2 * n) for n, name in enumerate(_JOINTS, start=1)]
    jelly = {"name": "jelly", "mass": 1, "size": [1, 1, 1], "soft": {"young": 1e5}}
    jelly |= {"position": [-5, 0, 5], "collides": False}
    wheel = {"name": "wheel", "body": "body", "position": [1, 0, 0], "radius": 1, "tyre": "tyre"}
    return Scene(
        ground={"height": {"x": [0], "values": [0]}},
        bodies=[body("body", 0) | {"steering": {"wheels": ["wheel"]}}, *carriers, jelly],
        wheels=[wheel],
        tyres=[{"name": "tyre", "trail": 0.03, "relaxationLength": 0.5}],
        joints=[joint | {"body": f"on {joint['name']}"} for joint in _each_kind(_JOINTS)],
        winches=[{"name": "winch", "drum": "hinge", "radius": 1, "end": "on rope"}],
        meshes=[{"name": "mesh", "a": "on hinge", "b": "on ball", "radiusA": 1, "radiusB": 1}],
        parts=[{"name": "barrel", "joint": "hinge"}, {"name": "slider", "mass": 1}],
        actuators=list(_each_kind(_ACTUATORS, node="body")),
        zones=[{"name": "zone", "x": [0, 1]}],
        bindings=[{"actuator": "motor", "zone": "zone"}],
    )


def scene_outputs() -> list[Variable]:
    """Those that no network has on its own."""
    layout = layout_of(_scene())
    networks = {name for name, member in layout.subsystems.items() if member.network}
    return [
        variable
        for name, variable in recorded_outputs(_scene(), ["*"]).items()
        if variable.group in ("actuators", "winches", "meshes")
        or layout.names.get(name, [""])[0] not in networks
    ]


@cache
def scene_inputs() -> set[tuple[str, str]]:
    """Each kind with each of its inputs."""
    inputs = (variable for variable in settable_variables(_scene()).values() if variable.owner)
    return {(variable.owner[0].partition("+")[0], variable.field) for variable in inputs}
