"""Shares a scene's wheels among its FMUs, and wires the ports between those."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shaftnet.adapters._bodies.curves import with_files_read
from shaftnet.adapters._bodies.model import BODIES_TABLE, TYRE_SPRING, Suspension
from shaftnet.adapters._multibody import SCENE_KEYS
from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._declaration.element import element_type
from shaftnet.core._declaration.fields import number_in
from shaftnet.core._elements.port_chassis import AXES
from shaftnet.core._elements.vehicle import AnyWheel
from shaftnet.core._runtime.variables import camel

from ..._master.task import Endpoint
from ..subsystems import Data, Subsystem, c_subsystem, python_subsystem

BODIES, TYRES = "bodies", "tyres"
# Each of these gives a scene the bodies' FMU. The air may be there for a blade alone.
WORLD_KEYS = (*(k for k in BODIES_TABLE.keys if k not in ("bodies", "wheels", "air")), *SCENE_KEYS)
_TYRE_KEYS = ("name", "tyre", "radius", "side")
_LEVER_ARMS = tuple(way + axis.title() for way in ("along", "across") for axis in AXES)
_TYRE_LAW = ("slipStiffness", "corneringStiffness", "limit", "rollingForce")
_PORT_MODEL = ("connected", "speed", "acceleration", "inverseInertia", "received", "receivedTime")
_NETWORK = "network"
# The output <group>.<name>.<field> of one FMU feeds the input <name>.<field> of the other.
_WIRING = (
    (BODIES, _NETWORK, "ports", _PORT_MODEL),
    (BODIES, _NETWORK, "wheels", _LEVER_ARMS),
    (_NETWORK, BODIES, "ports", ("sent", "sentTime")),
    (BODIES, TYRES, "wheels", ("load", "groundGrip")),
    (_NETWORK, TYRES, "wheels", ("groundSpeed", "slipSpeed", "sideSpeed")),
    (TYRES, _NETWORK, "tyres", (*_TYRE_LAW, "connected", "slipOffset", "sideSlipOffset")),
)
# A wheel's output and the input that it feeds, which are wired where the FMUs have both.
_OPTIONAL_WIRING = (
    (_NETWORK, "wheels.{}.force", BODIES, "{}.force"),
    (_NETWORK, "wheels.{}.sideForce", BODIES, "{}.sideForce"),
    (_NETWORK, "wheels.{}.speed", BODIES, "{}.spin"),
    (TYRES, "tyres.{}.aligningMoment", BODIES, "{}.aligningMoment"),
    (BODIES, "wheels.{}.inclination", TYRES, "{}.inclination"),
    (TYRES, "tyres.{}.relaxationLength", _NETWORK, "{}.relaxationLength"),
    (TYRES, "tyres.{}.slipRelaxationLength", _NETWORK, "{}.slipRelaxationLength"),
)


@dataclass
class Vehicle:
    """A body with wheels, and the one network that solves its tyres."""

    body: str
    wheels: list[Data] = field(default_factory=list)
    network: str | None = None

    @property
    def ports(self) -> list[str]:
        return [f"{self.body}.{axis}" for axis in AXES]

    @property
    def wheel_names(self) -> list[str]:
        return [wheel["name"] for wheel in self.wheels]

    def wires(self, subsystems: Mapping[str, Subsystem]) -> Iterator[tuple[Endpoint, Endpoint]]:
        """Each input with the output that feeds it."""
        fmu = {BODIES: BODIES, TYRES: TYRES, _NETWORK: self.network or ""}
        for source, target, group, fields in _WIRING:
            for owner in self.ports if group == "ports" else self.wheel_names:
                for name in (f"{owner}.{each}" for each in fields):
                    yield (fmu[target], name), (fmu[source], f"{group}.{name}")
        for source, given, target, taken in _OPTIONAL_WIRING:
            for wheel in self.wheel_names:
                wire = (fmu[target], taken.format(wheel)), (fmu[source], given.format(wheel))
                if all(
                    end in subsystems and name in subsystems[end].variables for end, name in wire
                ):
                    yield wire


@dataclass(frozen=True)
class BodiesSubsystem(Subsystem):
    # The data that the FMU is built from, and each variable's initial value.
    data: Data = field(default_factory=dict)
    start: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class TyresSubsystem(Subsystem):
    # The scene's wheels, each with what the other FMUs need to know of its tyre.
    wheels: Sequence[Data] = ()


def _only_keys(entry: Data, keys: Mapping[str, str] | Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key in keys}


def find_vehicles(wheels: Sequence[Data]) -> dict[str, Vehicle]:
    """The vehicles, by body. The bodies' own check reports a wheel that is left out here."""
    vehicles: dict[str, Vehicle] = {}
    for wheel in wheels:
        if isinstance(body := wheel.get("body"), str) and isinstance(wheel.get("name"), str):
            vehicles.setdefault(body, Vehicle(body)).wheels.append(wheel)
    return vehicles


def wheel_key_problems(wheels: Sequence[Data]) -> Iterator[str]:
    keys = [*element_type(Suspension).attributes, *element_type(AnyWheel).attributes, *_TYRE_KEYS]
    keys = [key for key in keys if (camel(key) if "_" in key else key) not in TYRE_SPRING]
    for wheel in wheels:
        for key in (key for key in wheel if key not in keys):
            hint = suggest(key, dict.fromkeys(camel(k) if "_" in k else k for k in keys))
            label = AnyWheel.label(wheel.get("name"))
            yield f"{label}: {key} = {short_repr(wheel[key])}: unknown field; {hint}"


def bodies_subsystem(scene: Data, wheels: Sequence[Data]) -> tuple[Subsystem, dict[str, float]]:
    """The bodies' FMU, and the speed at which each of its ports starts, by the port's name."""
    from shaftnet.adapters._multibody import Bodies, bodies_of

    data = _only_keys(scene, (*WORLD_KEYS, "drives", "ports", "bodies", "air"))
    own = (_only_keys(wheel, element_type(Suspension).attributes) for wheel in wheels)
    data["wheels"] = [with_files_read(BODIES_TABLE.table_under("wheels"), wheel) for wheel in own]
    if "ground" in data:
        data["ground"] = with_files_read(BODIES_TABLE.table_under("ground"), data["ground"])
    bodies = bodies_of(data)
    if isinstance(bodies, Bodies):
        subsystem = python_subsystem(BODIES, "bodies", bodies, "BodiesSlave", data)
        subsystem = replace(subsystem, notes=tuple(bodies.notes()))
    else:
        subsystem = c_subsystem(BODIES, "bodies", bodies.model, data)
    bodies.start(0.0)
    start = {variable.name: bodies.get(n) for n, variable in enumerate(bodies.variables)}
    speeds = (v for v in bodies.variables if (v.group, v.field) == ("ports", "speed"))
    port_speeds = {speed.owner_name: start[speed.name] for speed in speeds}
    return BodiesSubsystem(**vars(subsystem), data=data, start=start), port_speeds


def _side(wheel: Data) -> str:
    try:
        return "right" if number_in("m", wheel["position"][1]) < 0 else "left"
    except (LookupError, TypeError, ValueError):
        return "left"


def tyres_subsystem(tyres: Sequence[Data], wheels: Sequence[Data], folder: Path) -> TyresSubsystem:
    from shaftnet.adapters._tyres.lower import lower_tyres, relaxes, vertical_spring
    from shaftnet.adapters._tyres.model import check_tyres, embed_tyre_files

    data = {
        "tyres": embed_tyre_files([dict(tyre) for tyre in tyres], folder),
        "wheels": [{"side": _side(wheel)} | _only_keys(wheel, _TYRE_KEYS) for wheel in wheels],
    }
    model = check_tyres(data)
    gains = {
        name: dict(zip(TYRE_SPRING, vertical_spring(tyre) or (), strict=False))
        | ({"relaxationLength": 0.0} if relaxes(tyre) else {})
        for name, tyre in model.tyres.items()
    }
    subsystem = replace(c_subsystem(TYRES, "tyres", lower_tyres(model), data), files=data["tyres"])
    return TyresSubsystem(**vars(subsystem), wheels=[{**w, **gains[w["tyre"]]} for w in wheels])


class VehicleWiring:
    """Hands each vehicle to the first network that names one of its wheels."""

    def __init__(
        self, vehicles: Mapping[str, Vehicle], speeds: Mapping[str, float], other_names: set[str]
    ) -> None:
        self._speeds = speeds
        self._other_names = other_names
        self._vehicle_of = {name: v for v in vehicles.values() for name in v.wheel_names}

    def attach(self, network: str, data: Data) -> dict[str, Any]:
        """The network's model, with the chassis and the wheels that its parts give it."""
        if "chassis" in data:
            if isinstance(data["chassis"], Mapping) and data["chassis"].get("kind") == "port":
                raise ModelError("chassis: a scene adds the port chassis itself; leave it out")
            return dict(data)
        parts = data.get("parts")
        wheels = map(_wheel_of, parts if isinstance(parts, list | tuple) else ())
        # A name with a dot is that of an assembly's wheel.
        named = [wheel for wheel in wheels if isinstance(wheel, str) and "." not in wheel]
        wanted = [self._vehicle_of[name] for name in named if name in self._vehicle_of]
        own = next((vehicle for vehicle in wanted if vehicle.network is None), None)
        unavailable = {}
        for name in named:
            vehicle = self._vehicle_of.get(name)
            if vehicle is None and name in self._other_names:
                unavailable[name] = "notAWheel"
            elif vehicle and vehicle is not own:
                unavailable[name] = "taken" if vehicle.network else "otherBody"
        model = {**data, "unavailableWheels": unavailable}
        if own:
            return model | self.assign(own, network)
        # A network with no wheels has no names to suggest, so an unknown wheel is reported here.
        if unknown := [name for name in named if name not in unavailable]:
            known = self._vehicle_of
            raise ModelError(
                *(f"wheel = {n!r}: no such wheel; {suggest(n, known)}" for n in unknown)
            )
        return model

    def assign(self, vehicle: Vehicle, network: str) -> dict[str, Any]:
        """Makes a network solve the vehicle's tyres, and returns the keys that its model gains."""
        vehicle.network = network
        speed = self._speeds.get(f"{vehicle.body}.surge", 0.0)
        return {
            "chassis": {"name": vehicle.body, "kind": "port", "initialSpeed": speed},
            "wheels": [
                _only_keys(wheel, [*element_type(AnyWheel).attributes, "relaxationLength"])
                for wheel in vehicle.wheels
            ],
        }


def _wheel_of(part: object) -> object:
    return part.get("wheel") if isinstance(part, Mapping) else getattr(part, "wheel", None)
