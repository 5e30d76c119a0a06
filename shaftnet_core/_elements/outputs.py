"""The state that a network reports: each reading's name, unit and meaning, declared once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Annotated, get_args, get_type_hints

from .._base.struct import Struct
from .._declaration.docstrings import add_section, described


class Reading(Struct):
    """Declares one output: a field of a state class, an FMU variable and a result column."""

    meaning: str
    unit: str | None = None
    is_boolean: bool = False
    # What each value of an integer code stands for.
    codes: tuple[str | bool | None, ...] = ()
    is_integer: bool = False
    is_internal: bool = False


# A reading that only the other side of a coupling needs.
_wiring = partial(Reading, is_internal=True)

_UNRESOLVED = Reading(
    "1 once a tick has been too long to follow how it varies with angle", codes=(None, "unresolved")
)


# Why a part may fail to turn with its wheel or joint. The order gives the codes that an FMU shows.
PROBLEMS = {
    "notAWheel": "what it names is no wheel",
    "taken": "the wheel already turns with another part",
    "otherBody": "the wheel is under another body than the network's",
    "notAHinge": "what it names is no hinge or slider",
    "jointTaken": "the joint already turns with another part",
}


@dataclass(frozen=True, kw_only=True)
class PartState:
    """A part's state. Over a step, inertia × Δspeed / step = torque + brake_torque + link_torque.

    A part with a mass has a position and forces instead, and its angle and torques are NaN.
    """

    speed: Annotated[float, Reading("Speed", "rad/s")]
    rpm: Annotated[float, Reading("Speed in revolutions per minute", "rpm")] = math.nan
    angle: Annotated[float, Reading("Angle turned, unwrapped", "rad")] = math.nan
    torque: Annotated[
        float, Reading("From its torque, curve or map; or all that holding drivenSpeed took", "N.m")
    ] = math.nan
    brake_torque: Annotated[
        float, Reading("Torque from its friction, brake, damping and drag", "N.m")
    ] = math.nan
    brake_only_torque: Annotated[float, Reading("The brake's own share of brakeTorque", "N.m")] = (
        math.nan
    )
    link_torque: Annotated[
        float, Reading("Torque from its links, its flange, and its wheel's tyre and brake", "N.m")
    ] = math.nan
    throttle: Annotated[float, Reading("Throttle in effect")] = 0.0
    position: Annotated[float | None, Reading("Position; upwards if it hangs", "m")] = None
    force: Annotated[
        float | None, Reading("Its force and weight, or what holding drivenSpeed took", "N")
    ] = None
    brake_force: Annotated[
        float | None, Reading("Force of its friction, brake, damping and drag", "N")
    ] = None
    brake_only_force: Annotated[
        float | None, Reading("The brake's own share of brakeForce", "N")
    ] = None
    link_force: Annotated[float | None, Reading("Force of its links", "N")] = None
    brake: Annotated[float, Reading("Brake in effect", "N.m")]
    loss: Annotated[float, Reading("Heat so far in its friction, brake, damping and drag", "J")]
    brake_heat: Annotated[float, Reading("The brake's own share of loss", "J")]
    temperature: Annotated[float | None, Reading("Temperature of its brake", "K")] = None
    problem: Annotated[
        str | None,
        Reading(
            "Why it turns on its own and not with its wheel or joint: 0 no problem, "
            + ", ".join(f"{code} {text}" for code, text in enumerate(PROBLEMS.values(), start=1)),
            codes=(None, *PROBLEMS.values()),
        ),
    ] = None
    acceleration: Annotated[
        float, Reading("Change of speed over the step, per second", "rad/s2")
    ] = 0.0
    power: Annotated[
        float, Reading("Mean power of its torque or force; above 0 while it drives", "W")
    ] = 0.0
    drag_loss: Annotated[float, Reading("The drag's own share of loss", "J")] = 0.0


@dataclass(frozen=True)
class LinkState:
    """A link's state. An output that its kind does not have keeps the default."""

    kind: Annotated[str, "Its kind, as a file names it"]
    torque: Annotated[float, Reading("Torque taken from a, an input or a sun", "N.m")]
    slip: Annotated[
        float, Reading("Speed of a less that of b, with any ratio or radius counted in", "rad/s")
    ]
    loss: Annotated[float, Reading("Heat so far, impacts included", "J")]
    ratio: Annotated[float | None, Reading("Ratio in effect")] = None
    engage: Annotated[float | None, Reading("Engagement in effect")] = None
    locked: Annotated[bool | None, Reading("Whether it is locked", is_boolean=True)] = None
    lock_torque: Annotated[
        float, Reading("Torque that a lock or spring passes from a to b", "N.m")
    ] = 0.0
    slipping: Annotated[
        bool, Reading("Whether its sides slip, or it is an open differential", is_boolean=True)
    ] = False
    windup: Annotated[float, Reading("Angle wound up", "rad")] = 0.0
    output_torque: Annotated[float | None, Reading("Torque put on b, or a carrier", "N.m")] = None
    temperature: Annotated[float | None, Reading("Temperature of its plates", "K")] = None
    speed_ratio: Annotated[float | None, Reading("Speed of b over speed of a")] = None
    engaged_gear: Annotated[
        int | None, Reading("The gear whose dog is in; 0 in neutral or a shift", is_integer=True)
    ] = None
    synchronising: Annotated[
        bool, Reading("Whether it is matching speeds for a new gear", is_boolean=True)
    ] = False
    force: Annotated[float | None, Reading("Force put on b", "N")] = None
    tension: Annotated[float | None, Reading("Force in the rope", "N")] = None
    stretch: Annotated[
        float | None, Reading("Stretch of the rope; below 0 while it is slack", "m")
    ] = None
    power: Annotated[float, Reading("Mean power taken from a, an input or a sun", "W")] = 0.0
    stress: Annotated[float | None, Reading("Shear stress in its surface at a", "Pa")] = None
    output_stress: Annotated[float | None, Reading("Shear stress in its surface at b", "Pa")] = None
    max_stress: Annotated[
        float | None, Reading("Size of the shear stress in its most loaded section", "Pa")
    ] = None
    alarm: Annotated[str | None, _UNRESOLVED] = None


@dataclass(frozen=True)
class WheelState:
    """The state of a wheel and its tyre."""

    speed: Annotated[float, Reading("Spin", "rad/s")]
    ground_speed: Annotated[float, Reading("Speed over the ground, along its heading", "m/s")]
    slip_speed: Annotated[float, Reading("Spin times radius, less the ground speed", "m/s")]
    force: Annotated[float, Reading("Force of the ground on it, along its heading", "N")]
    slipping: Annotated[bool, Reading("Whether the tyre is past its limit", is_boolean=True)]
    loss: Annotated[float, Reading("Heat so far in its tyre and brake", "J")]
    side_speed: Annotated[float, Reading("Speed over the ground, to its left", "m/s")] = 0.0
    side_force: Annotated[float, Reading("Force of the ground on it, to its left", "N")] = 0.0
    slip_loss: Annotated[float | None, Reading("The share of loss in its tyre's slip", "J")] = None
    brake_heat: Annotated[float | None, Reading("The brake's own share of loss", "J")] = None
    load: Annotated[float | None, Reading("Force normal to the road", "N")] = None


@dataclass(frozen=True)
class BodyState:
    """The state of a straight-line chassis."""

    x: Annotated[float, Reading("Distance along the road", "m")]
    speed: Annotated[float, Reading("Forward speed", "m/s")]
    loss: Annotated[float, Reading("Heat so far in its air drag", "J")]


@dataclass(frozen=True)
class PortState:
    """The state of a port, through which the network pushes on a body in another FMU.

    A rotary port has radians and newton metres in place of metres and newtons.
    """

    sent: Annotated[float, Reading("Running total of the impulse sent", "N.s")]
    sent_time: Annotated[float, Reading("The time that the total covers", "s")]
    force: Annotated[float, Reading("Mean force or torque over the last step", "N")]
    position: Annotated[float, Reading("Travel, as the network computes it", "m")]
    work: Annotated[float, Reading("Work done, as the network computes it", "J")]
    loss: Annotated[float, Reading("Heat so far in a rope's or a mesh's impacts", "J")] = 0.0


@dataclass(frozen=True)
class ShaftState:
    """The state of a shaft port, which joins a part to another network or to a module.

    All but `torque`, `angle` and `work` are the model of this side that the other side reads.
    """

    speed: Annotated[float, Reading("Speed", "rad/s")]
    inertia: Annotated[float, _wiring("Inertia that a torque will meet in the next step", "kg.m2")]
    own_torque: Annotated[float, _wiring("All other torques in that step, as felt here", "N.m")]
    held_speed: Annotated[float, _wiring("Speed at which friction will hold it", "rad/s")]
    least_torque: Annotated[float, _wiring("Least torque at which it will be held", "N.m")]
    most_torque: Annotated[float, _wiring("Most torque at which it will be held", "N.m")]
    received: Annotated[float, _wiring("Running total of the impulse taken", "N.m.s")]
    received_time: Annotated[float, _wiring("The time that the total covers", "s")]
    torque: Annotated[float, Reading("Mean torque of the other side over the last step", "N.m")]
    angle: Annotated[float, Reading("Angle turned since the start", "rad")]
    work: Annotated[float, Reading("Work that the other side has done on this one", "J")]
    loss: Annotated[float, _wiring("Heat so far at a joint's stops, as foreseen here", "J")] = 0.0


@dataclass(frozen=True)
class DriveState:
    """The state of a drive, through which a scene's actuator acts on a part or measures it."""

    speed: Annotated[float, Reading("Speed of the part", "rad/s")]
    angle: Annotated[float, Reading("Unwrapped angle, or position, of the part", "rad")]
    time: Annotated[float, _wiring("When that was, from the start of the run", "s")]
    torque: Annotated[float, Reading("Mean torque or force over the last step", "N.m")] = 0.0
    work: Annotated[float, Reading("Work done so far", "J")] = 0.0
    power: Annotated[float, Reading("Mean power over the last step", "W")] = 0.0
    lag: Annotated[float, _wiring("How long after its time an impulse is applied", "s")] = 0.0
    limited: Annotated[
        bool, _wiring("Whether it ended the step at its torque limit", is_boolean=True)
    ] = False


@dataclass(frozen=True)
class FlangeState:
    """The state of a flange, which joins a part to a host's model by speed and torque signals."""

    speed: Annotated[float, Reading("Speed", "rad/s")]
    angle: Annotated[float, Reading("Angle turned, unwrapped", "rad")]
    torque: Annotated[float, Reading("Mean torque on the host over the last step", "N.m")]
    work: Annotated[float, Reading("Work done on the host, as the network computes it", "J")]
    energy_residual: Annotated[
        float, Reading("Its work, less what the host must have taken under Jacobi", "J")
    ]
    alarm: Annotated[
        str | None,
        Reading(
            "The worst so far: 0 sound, 1 the coupling gains energy, 2 it chatters or diverges",
            codes=(None, "gains energy", "chatters or diverges"),
        ),
    ]


@dataclass(frozen=True)
class TransmissionState:
    """The state of a transmission."""

    gear: Annotated[
        int, Reading("The gear in force; the old one until it has handed over", is_integer=True)
    ]
    shifting: Annotated[bool, Reading("Whether it is handing over", is_boolean=True)]
    shifts: Annotated[int, Reading("Shifts begun so far", is_integer=True)]


@dataclass(frozen=True)
class BatteryState:
    """The state of a battery. Current, power and energy are above 0 while it discharges."""

    charge: Annotated[float, Reading("State of charge, from 0 to 1")]
    voltage: Annotated[float, Reading("Voltage at the terminals", "V")]
    current: Annotated[float, Reading("Mean current at the terminals", "A")]
    power: Annotated[float, Reading("Mean power at the terminals", "W")]
    energy: Annotated[float, Reading("Energy drawn from the cells so far", "J")]
    loss: Annotated[float, Reading("Heat so far in the cells", "J")]
    load_energy: Annotated[float, Reading("Energy that its load has taken so far", "J")]
    excess: Annotated[
        float, Reading("Energy that it gave past empty, less that taken past full", "J")
    ]
    full_energy: Annotated[float, Reading("Energy in its cells when they are full", "J")]
    alarm: Annotated[
        str | None,
        Reading(
            "The worst demand so far that it could not meet: 0 none, 1 full, 2 overloaded, 3 empty",
            codes=(None, "full", "overloaded", "empty"),
        ),
    ]
    temperature: Annotated[float | None, Reading("Temperature of the cells", "K")] = None


@dataclass(frozen=True)
class MotorState:
    """The state of a motor."""

    torque: Annotated[float, Reading("Torque on its part", "N.m")]
    power: Annotated[float, Reading("Mean electrical power; below 0 while it generates", "W")]
    loss: Annotated[float, Reading("Heat so far", "J")]
    energy: Annotated[float, Reading("Electrical energy so far, less what it generated", "J")]
    regenerated: Annotated[float, Reading("Electrical energy that it has generated so far", "J")]
    envelope: Annotated[float, Reading("Most torque at its present speed", "N.m")]
    share: Annotated[float, Reading("Share of its demand that its battery granted")] = 1.0


@dataclass(frozen=True)
class EngineState:
    """The state of an engine."""

    torque: Annotated[float, Reading("Torque on its part, its starter's included", "N.m")]
    power: Annotated[float, Reading("Mean power at its shaft", "W")]
    fuel_rate: Annotated[float, Reading("Mean flow of fuel", "kg/s")]
    fuel: Annotated[float, Reading("Fuel burnt so far", "kg")]
    fuel_volume: Annotated[float, Reading("Volume of that fuel", "m3")]
    energy: Annotated[float, Reading("Energy of that fuel", "J")]
    loss: Annotated[float, Reading("Heat so far, with its motoring and its load", "J")]
    envelope: Annotated[float, Reading("Torque of its `curve` at its present speed", "N.m")]
    motoring_torque: Annotated[float, Reading("Its drag without fuel at that speed", "N.m")]
    running: Annotated[bool, Reading("Whether it is on, and fast enough to fire", is_boolean=True)]
    tank_volume: Annotated[float | None, Reading("Volume of its full `tank`", "m3")] = None
    alarm: Annotated[
        str | None,
        Reading(
            "The worst so far: 0 sound, 1 it did not start, 2 it stalled, 3 its tank is empty",
            codes=(None, "no start", "stall", "empty"),
        ),
    ] = None


@dataclass(frozen=True)
class ExcitationState:
    """The state of an excitation: a harmonic torque, or an engine's cylinders."""

    torque: Annotated[float, Reading("Mean torque over the step, on all its parts", "N.m")]
    power: Annotated[float, Reading("Mean power; above 0 while it drives", "W")]
    work: Annotated[float, Reading("Work done so far", "J")]
    alarm: Annotated[str | None, _UNRESOLVED]


@dataclass(frozen=True)
class ChartState:
    """The state of a chart, as of its last evaluation."""

    state: Annotated[int, Reading("The index of the state that it is in, from 0", is_integer=True)]
    time: Annotated[float, Reading("Time spent in that state", "s")]


@dataclass(frozen=True)
class Energy:
    """A network's energy balance.

    kinetic + elastic = their sum at the start + supplied − dissipated − numerical
    """

    kinetic: Annotated[float, Reading("Energy in the moving parts", "J")]
    elastic: Annotated[float, Reading("Energy in the springs", "J")]
    supplied: Annotated[
        float, Reading("Work so far by torques, curves, driven parts, ports and flanges", "J")
    ]
    dissipated: Annotated[float, Reading("Heat so far in all parts and links", "J")]
    numerical: Annotated[float, Reading("Energy that the time steps removed so far", "J")]


@dataclass(frozen=True)
class State:
    """A snapshot of a network as its last step left it."""

    time: Annotated[float, "The time that the network has reached (s)"]
    settled: Annotated[
        bool, Reading("Whether the last step met every link, friction and drive", is_boolean=True)
    ]
    overdamped: Annotated[
        bool,
        Reading("1 once a tick has damped a spring more than its own damping", codes=(False, True)),
    ]
    event_count: Annotated[
        int, Reading("Sticks, slips and contacts that `precise` has located", is_integer=True)
    ]
    event_time: Annotated[
        float, Reading("Time of the latest event that `precise` has located", "s")
    ]
    housing_torque: Annotated[
        float, Reading("Mean torque on the housing, with all axes taken as parallel", "N.m")
    ]
    energy: Annotated[Energy, "The energy balance"]
    parts: Annotated[Mapping[str, PartState], "Each part, by name"]
    links: Annotated[Mapping[str, LinkState], "Each link, by name"]
    wheels: Annotated[Mapping[str, WheelState], "Each wheel, by name"]
    bodies: Annotated[Mapping[str, BodyState], "Each straight-line chassis, by name"]
    ports: Annotated[Mapping[str, PortState], "Each port to a body in another FMU, by name"]
    flanges: Annotated[Mapping[str, FlangeState], "Each flange, by name"]
    shafts: Annotated[Mapping[str, ShaftState], "Each shaft port, by name"]
    actuators: Annotated[Mapping[str, DriveState], "Each actuator's drive, by name"]
    batteries: Annotated[Mapping[str, BatteryState], "Each battery, by name"] = field(
        default_factory=dict, kw_only=True
    )
    motors: Annotated[Mapping[str, MotorState], "Each motor, by name"] = field(
        default_factory=dict, kw_only=True
    )
    engines: Annotated[Mapping[str, EngineState], "Each engine, by name"] = field(
        default_factory=dict, kw_only=True
    )
    excitations: Annotated[Mapping[str, ExcitationState], "Each excitation, by name"] = field(
        default_factory=dict, kw_only=True
    )
    signals: Annotated[Mapping[str, float], "Each signal, by name"] = field(
        default_factory=dict, kw_only=True
    )
    charts: Annotated[Mapping[str, ChartState], "Each chart, by name"] = field(
        default_factory=dict, kw_only=True
    )
    transmissions: Annotated[Mapping[str, TransmissionState], "Each transmission, by name"] = field(
        default_factory=dict, kw_only=True
    )
    # Not an integer, so that an FMU with a curve keeps to the types that its host was set up for.
    past_curve: Annotated[
        float,
        Reading("Above 0 once a curve or map, read past its ends, has given more power than on it"),
    ] = 0.0


# The groups of State, which are also the first word of their variables' names.
GROUPS: dict[str, type] = {
    "parts": PartState,
    "links": LinkState,
    "wheels": WheelState,
    "bodies": BodyState,
    "ports": PortState,
    "flanges": FlangeState,
    "shafts": ShaftState,
    "actuators": DriveState,
    "batteries": BatteryState,
    "motors": MotorState,
    "engines": EngineState,
    "excitations": ExcitationState,
    "transmissions": TransmissionState,
}


@cache
def readings(state_class: type) -> dict[str, Reading]:
    """The outputs that a state class declares, by attribute."""
    return {
        name: note
        for name, hint in get_type_hints(state_class, include_extras=True).items()
        for note in get_args(hint)
        if isinstance(note, Reading)
    }


def _list_attributes(state_class: type) -> None:
    """A field that is no output of an FMU has plain text in place of a Reading."""
    notes = {name: hint.__metadata__[0] for name, hint in state_class.__annotations__.items()}
    entries = {
        name: described(note.meaning, note.unit) if isinstance(note, Reading) else f"{note}."
        for name, note in notes.items()
    }
    add_section(state_class, "Attributes", entries)


for _state_class in (*GROUPS.values(), ChartState, Energy, State):
    _list_attributes(_state_class)
