"""Nine examples of Modelica.Mechanics.Rotational, as networks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._harness.case import link, part

# What stands for a part that the example gives no inertia.
_NO_INERTIA = 1e-9

# A sum of a run's variables, each with its factor.
WeightedSum = Mapping[str, float]


@dataclass(frozen=True)
class Contact:
    """Something that sticks or touches: its name here, and the reference's column that shows it."""

    name: str
    column: str
    # While it holds, that column and this variable are 0, or else at least `play`.
    variable: str
    play: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Example:
    name: str
    setup: str
    duration: float
    parts: Sequence[dict[str, Any]]
    links: Sequence[dict[str, Any]]
    # By the reference's column.
    signals: Mapping[str, WeightedSum]
    contacts: Sequence[Contact] = ()
    # The rate at which `tick` runs; None if it needs a far shorter step, as for springs that ring.
    tick_rate: float | None = 20_000
    # For `precise`, where the default is too loose.
    tolerance: float | None = None


def _sine(amplitude: float, frequency: float) -> str:
    return f"{amplitude} * sin(2 * pi * {frequency} * time)"


def _motion(name: str, sign: float = 1, suffix: str = "", of: str = "") -> dict[str, WeightedSum]:
    own = f"parts.{of or name}"
    return {
        f"{name}.phi{suffix}": {f"{own}.angle": sign},
        f"{name}.w{suffix}": {f"{own}.speed": sign},
    }


def _relative(name: str, first: str, second: str) -> dict[str, WeightedSum]:
    return {
        f"{name}.{theirs}_rel": {f"parts.{second}.{ours}": 1, f"parts.{first}.{ours}": -1}
        for theirs, ours in (("phi", "angle"), ("w", "speed"))
    }


def _coupled_clutches() -> Example:
    pairs = {f"clutch{n}": (f"J{n}", f"J{n + 1}") for n in (1, 2, 3)}
    capacities = {
        "clutch1": "10 * max(cos(2 * pi * 0.2 * time), 0)",
        "clutch2": "10 * (time >= 0.4)",
        "clutch3": "10 * (time >= 0.9)",
    }
    return Example(
        name="CoupledClutches",
        setup="Four inertias in a row, joined by three clutches that close and open in turn.",
        duration=1.5,
        parts=[
            part("J1", inertia=1, initialSpeed=10, torque=_sine(10, 5)),
            *(part(f"J{n}", inertia=1, initialSpeed=0) for n in (2, 3, 4)),
        ],
        links=[
            link(name, "clutch", *ends, capacity=capacities[name], peak=1.1)
            for name, ends in pairs.items()
        ],
        signals=_motion("J1")
        | {k: v for name, ends in pairs.items() for k, v in _relative(name, *ends).items()},
        contacts=[Contact(name, f"{name}.mode", f"links.{name}.slip") for name in pairs],
    )


def _first() -> Example:
    return Example(
        name="First",
        setup="A motor drives a gear, a damped inertia, a spring and a load.",
        duration=1,
        parts=[
            part("inertia1", inertia=0.1, torque=_sine(10, 5)),
            part("inertia2", inertia=2, damping=10),
            part("inertia3", inertia=2),
        ],
        links=[
            link("gear", "gear", "inertia1", "inertia2", ratio=10),
            link("spring", "spring", "inertia2", "inertia3", stiffness=1e4),
        ],
        signals=_motion("inertia3") | _motion("damper", -1, "_rel", of="inertia2"),
        tick_rate=None,
    )


def _rolling_wheel() -> Example:
    return Example(
        name="RollingWheel",
        setup="A wheel rolls a mass against quadratic drag.",
        duration=5,
        parts=[
            part("inertia", inertia=1, torque="10 * (time >= 0.1)"),
            part("mass", mass=1, drag=10 / 5**2),
        ],
        links=[link("wheel", "rack", "inertia", "mass", radius=1)],
        signals=_motion("inertia"),
    )


def _gear_shift() -> Example:
    closing = "clamp((time - 2) / 0.1, 0, 1)"
    gears = {"sun": "engine", "ring": "ring", "carrier": "load", "ratio": 1.5}
    return Example(
        name="SimpleGearShift",
        setup="A planetary set shifts from its brake to its clutch. Its ring has no inertia.",
        duration=5,
        parts=[
            part("engine", inertia=1, torque="20 * (time >= 0.5)"),
            part("ring", inertia=_NO_INERTIA, brake=f"100 * (1 - {closing})"),
            part("load", inertia=10, drag=20 / (100 * math.pi / 30) ** 2),
        ],
        links=[
            {"name": "planet", "kind": "planetary", **gears},
            link("clutch", "clutch", "engine", "ring", capacity=f"100 * {closing}"),
        ],
        signals=_motion("engine") | _motion("load") | _relative("clutch", "engine", "ring"),
        contacts=[
            Contact("ring", "brake.mode", "parts.ring.speed"),
            Contact("clutch", "clutch.mode", "links.clutch.slip"),
        ],
    )


def _elastic_bearing() -> Example:
    return Example(
        name="ElasticBearing",
        setup="A gear in a housing on a spring drives a load through another spring.",
        duration=10,
        parts=[
            part("shaft", inertia=1, torque="min(20 * time, 100)"),
            part("housing", inertia=5),
            part("output", inertia=_NO_INERTIA),
            part("load", inertia=50),
            part("frame", drivenSpeed=0),
        ],
        links=[
            link("gear", "gear", "shaft", "output", ratio=3, housing="housing"),
            link("spring", "spring", "output", "load", stiffness=1e3),
            link("mount", "spring", "housing", "frame", stiffness=1e5, damping=5),
        ],
        signals=_motion("shaft") | _motion("load") | _motion("springDamper", 1, "_rel", "housing"),
        tick_rate=None,
    )


def _backlash() -> Example:
    spring = {"stiffness": 2e4, "damping": 50, "initialWindup": math.pi / 2}
    released = {"inertia": 5, "initialAngle": math.pi / 2}
    return Example(
        name="Backlash",
        setup="Two inertias swing on damped springs, one of which has play.",
        duration=1,
        parts=[part("tight", **released), part("loose", **released), part("frame", drivenSpeed=0)],
        links=[
            link("plain", "spring", "tight", "frame", **spring),
            link("play", "spring", "loose", "frame", **spring, backlash=math.pi / 4),
        ],
        signals=_motion("springDamper", 1, "_rel", "tight")
        | _motion("elastoBacklash", 1, "_rel", "loose"),
        contacts=[Contact("play", "elastoBacklash.phi_rel", "links.play.windup", play=math.pi / 8)],
        tolerance=1e-8,
        tick_rate=None,
    )


def _one_way_clutch() -> Example:
    ends = ("inertiaIn", "inertiaOut")
    return Example(
        name="OneWayClutch",
        setup="A freewheel, beside a clutch whose static friction is 25 times its sliding one.",
        duration=2,
        parts=[
            part(ends[0], inertia=1, initialSpeed=-0.5, torque=_sine(10, 3)),
            part(ends[1], inertia=1, initialSpeed=0),
        ],
        links=[
            link("freewheel", "freewheel", *ends),
            link(
                "clutch",
                "clutch",
                *ends,
                capacity="1.5 * (0.3 <= time < 0.95 or time >= 1.6)",
                peak=25,
            ),
        ],
        signals=_motion("inertiaIn") | _relative("oneWayClutch", *ends),
        contacts=[Contact("freewheel", "oneWayClutch.w_rel", "links.freewheel.slip")],
    )


def _lossy_gear() -> Example:
    return Example(
        name="LossyGearDemo1",
        setup="A gear of efficiency 0.5 is driven to and fro, and sticks twice.",
        duration=0.5,
        parts=[
            part("Inertia1", inertia=1, torque=_sine(10, 1)),
            part("Inertia2", inertia=1.5, torque="2.5 * time - 10"),
        ],
        links=[link("gear", "gear", "Inertia1", "Inertia2", ratio=2, efficiency=0.5)],
        signals=_motion("Inertia2"),
        contacts=[Contact("gear", "gear.mode", "parts.Inertia1.speed")],
        tick_rate=100_000,
    )


def _lossy_gear_with_bearings() -> Example:
    # The bearing torques b1 = 0.625 and b2 = 2.5 are η·F and F/η for no one F on side A, but are
    # η·F_a + F_b and F_a/η + F_b for a friction on each side.
    efficiency, driving, driven = 0.25, 0.625, 2.5
    on_a = (driven - driving) / (1 / efficiency - efficiency)
    turning = {"inertia": 0.001, "initialSpeed": 10}
    return Example(
        name="LossyGearDemo3",
        setup="A gear of efficiency 0.25 with bearing friction stops, and stays stuck under load.",
        duration=1,
        parts=[
            part("Inertia1", **turning, friction=on_a),
            part("Inertia2", **turning, friction=driving - efficiency * on_a, torque="time >= 0.5"),
        ],
        links=[link("gear", "gear", "Inertia1", "Inertia2", ratio=1, efficiency=efficiency)],
        signals=_motion("Inertia2"),
        contacts=[Contact("gear", "gear.mode", "parts.Inertia1.speed")],
        tick_rate=None,
    )


EXAMPLES = (
    _first(),
    _coupled_clutches(),
    _rolling_wheel(),
    _gear_shift(),
    _elastic_bearing(),
    _backlash(),
    _one_way_clutch(),
    _lossy_gear(),
    _lossy_gear_with_bearings(),
)
