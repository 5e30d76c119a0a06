"""Nine examples of Modelica.Mechanics.Rotational, as networks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import link, part
from ..._harness.inputs import CaseInput, Sampled, Steps

RATE = 20_000
# What stands for a part that the example gives no inertia.
_NO_INERTIA = 1e-9

_sampled = partial(Sampled, rate=RATE, lead=0.5)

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
    inputs: Mapping[str, CaseInput] = field(default_factory=dict)
    # By the reference's column.
    signals: Mapping[str, WeightedSum]
    contacts: Sequence[Contact] = ()
    # Whether a first-order method needs a far shorter step, as for springs that ring.
    needs_precise: bool = False


def _sine(amplitude: float, frequency: float, until: float) -> Sampled:
    text = f"{amplitude:g}·sin(2π·{frequency:g}·t)"
    return _sampled(text, lambda t: amplitude * np.sin(math.tau * frequency * t), until)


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
    return Example(
        name="CoupledClutches",
        setup="Four inertias in a row, joined by three clutches that close and open in turn.",
        duration=1.5,
        parts=[part(f"J{n}", inertia=1, initialSpeed=10 * (n == 1)) for n in (1, 2, 3, 4)],
        links=[link(name, "clutch", *ends, capacity=10, peak=1.1) for name, ends in pairs.items()],
        inputs={
            "J1.torque": _sine(10, 5, 1.5),
            "clutch1.engage": _sampled(
                "cos(2π·0.2·t), or 0", lambda t: np.maximum(np.cos(math.tau * 0.2 * t), 0), 1.5
            ),
            "clutch2.engage": Steps({0: 0, 0.4: 1}),
            "clutch3.engage": Steps({0: 0, 0.9: 1}),
        },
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
            part("inertia1", inertia=0.1),
            part("inertia2", inertia=2, damping=10),
            part("inertia3", inertia=2),
        ],
        links=[
            link("gear", "gear", "inertia1", "inertia2", ratio=10),
            link("spring", "spring", "inertia2", "inertia3", stiffness=1e4),
        ],
        inputs={"inertia1.torque": _sine(10, 5, 1)},
        signals=_motion("inertia3") | _motion("damper", -1, "_rel", of="inertia2"),
        needs_precise=True,
    )


def _rolling_wheel() -> Example:
    return Example(
        name="RollingWheel",
        setup="A wheel rolls a mass against quadratic drag.",
        duration=5,
        parts=[part("inertia", inertia=1), part("mass", mass=1, drag=10 / 5**2)],
        links=[link("wheel", "rack", "inertia", "mass", radius=1)],
        inputs={"inertia.torque": Steps({0: 0, 0.1: 10})},
        signals=_motion("inertia"),
    )


def _gear_shift() -> Example:
    def closing(t: Array) -> Array:
        return np.clip((t - 2) / 0.1, 0, 1)

    gears = {"sun": "engine", "ring": "ring", "carrier": "load", "ratio": 1.5}
    return Example(
        name="SimpleGearShift",
        setup="A planetary set shifts from its brake to its clutch. Its ring has no inertia.",
        duration=5,
        parts=[
            part("engine", inertia=1),
            part("ring", inertia=_NO_INERTIA),
            part("load", inertia=10, drag=20 / (100 * math.pi / 30) ** 2),
        ],
        links=[
            {"name": "planet", "kind": "planetary", **gears},
            link("clutch", "clutch", "engine", "ring", capacity=100),
        ],
        inputs={
            "engine.torque": Steps({0: 0, 0.5: 20}),
            "clutch.engage": _sampled("rising from 0 at 2 s to 1 at 2.1 s", closing, 5),
            "ring.brake": _sampled("100 × (1 − that)", lambda t: 100 * (1 - closing(t)), 5),
        },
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
            part("shaft", inertia=1),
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
        inputs={
            "shaft.torque": _sampled("20·t, up to 100", lambda t: np.minimum(20 * t, 100), 10),
        },
        signals=_motion("shaft") | _motion("load") | _motion("springDamper", 1, "_rel", "housing"),
        needs_precise=True,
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
        needs_precise=True,
    )


def _one_way_clutch() -> Example:
    ends = ("inertiaIn", "inertiaOut")
    return Example(
        name="OneWayClutch",
        setup="A freewheel, beside a clutch whose static friction is 25 times its sliding one.",
        duration=2,
        parts=[
            part(ends[0], inertia=1, initialSpeed=-0.5),
            part(ends[1], inertia=1, initialSpeed=0),
        ],
        links=[
            link("freewheel", "freewheel", *ends),
            link("clutch", "clutch", *ends, capacity=1.5, peak=25),
        ],
        inputs={
            "inertiaIn.torque": _sine(10, 3, 2),
            "clutch.engage": Steps({0: 0, 0.3: 1, 0.95: 0, 1.6: 1}),
        },
        signals=_motion("inertiaIn") | _relative("oneWayClutch", *ends),
        contacts=[Contact("freewheel", "oneWayClutch.w_rel", "links.freewheel.slip")],
    )


def _lossy_gear() -> Example:
    return Example(
        name="LossyGearDemo1",
        setup="A gear of efficiency 0.5 is driven to and fro, and sticks twice.",
        duration=0.5,
        parts=[part("Inertia1", inertia=1), part("Inertia2", inertia=1.5)],
        links=[link("gear", "gear", "Inertia1", "Inertia2", ratio=2, efficiency=0.5)],
        inputs={
            "Inertia1.torque": _sine(10, 1, 0.5),
            "Inertia2.torque": _sampled("−10 + 2.5·t", lambda t: 2.5 * t - 10, 0.5),
        },
        signals=_motion("Inertia2"),
        contacts=[Contact("gear", "gear.mode", "parts.Inertia1.speed")],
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
            part("Inertia2", **turning, friction=driving - efficiency * on_a),
        ],
        links=[link("gear", "gear", "Inertia1", "Inertia2", ratio=1, efficiency=efficiency)],
        inputs={"Inertia2.torque": Steps({0: 0, 0.5: 1})},
        signals=_motion("Inertia2"),
        contacts=[Contact("gear", "gear.mode", "parts.Inertia1.speed")],
        needs_precise=True,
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
