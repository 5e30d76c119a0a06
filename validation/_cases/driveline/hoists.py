"""Parts that travel: racks and ropes."""

import math

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import exact, zero
from ..._harness.grid import CaseGrid
from ..both_methods import PRECISE, both_methods_case, precisely
from ..common import GRAVITY


def case_rack() -> Case:
    inertia, radius, mass, torque, friction, gravity = 0.3, 0.1, 50.0, 45.0, 40.0, 3.71
    acceleration = (torque / radius - mass * gravity - friction) / (mass + inertia / radius**2)
    force = mass * (acceleration + gravity) + friction
    return both_methods_case(
        title="Rack and hanging mass",
        setup="On Mars, a torque τ on a pinion (J, r) lifts a mass m against the friction F.",
        parts=[
            part("pinion", inertia=inertia, torque=torque),
            part("slide", mass=mass, hangs=True, gravity=gravity, friction=friction),
        ],
        links=[link("rack", "rack", "pinion", "slide", radius=radius)],
        duration=1,
        derivation={
            "a = (τ/r − m·g − F) / (m + J/r²)": "With v = r·ω.",
            "F_rack = m·(a + g) + F,  x = a·t²/2": "The force of the teeth; the travel.",
        },
        checks=[
            exact("parts.slide.speed", lambda g: acceleration * g.t, plot=True),
            exact("links.rack.force", lambda g: g.step_torque(force)),
            precisely("parts.slide.position", lambda g: acceleration * g.t**2 / 2),
        ],
    )


def case_equilibrium() -> Case:
    j_motor, j_drum, mass, radius, falls, torque = 0.4, 1.2, 600.0, 0.2, 3.0, 500.0
    shaft, play, rope, slack = 5e4, 0.02, 3e5, 0.05
    arm, reeving = radius / falls, {"radius": radius, "falls": falls}
    acceleration = (torque / arm - mass * GRAVITY) / (mass + (j_motor + j_drum) / arm**2)
    tension = mass * (GRAVITY + acceleration) / falls
    passed = torque - j_motor * acceleration / arm
    return both_methods_case(
        title="Start in equilibrium",
        setup="A torque τ starts to lift a mass m through an undamped shaft (k_s) with the play b, "
        'and a rope (k) in n falls. With start = "equilibrium", neither rings.',
        keys={"start": "equilibrium"},
        parts=[
            part("motor", inertia=j_motor, torque=torque),
            part("drum", inertia=j_drum),
            part("load", mass=mass, hangs=True),
        ],
        links=[
            link("shaft", "spring", "motor", "drum", stiffness=shaft, backlash=play),
            link("rope", "drum", "drum", "load", **reeving, stiffness=rope, slack=slack),
        ],
        duration=1,
        derivation={
            "a = (τ·n/r − m·g) / (m + (J_m + J_d)·n²/r²)": "As if all were rigid.",
            "S = m·(g + a)/n,  δ = S/k": "The rope's tension and stretch.",
            "φ = b/2 + (τ − J_m·a·n/r)/k_s": "The shaft's windup.",
        },
        checks=[
            exact("parts.load.speed", lambda g: acceleration * g.t),
            exact("links.rope.tension", tension, plot=True),
            exact("links.rope.stretch", tension / rope),
            exact("links.shaft.windup", play / 2 + passed / shaft),
            zero("energy.numerical", scale=tension**2 / rope),
        ],
    )


def case_slack_rope() -> Case:
    mass, stiffness, slack = 100.0, 2e4, 0.3
    fall, frequency = math.sqrt(2 * slack / GRAVITY), math.sqrt(stiffness / mass)
    sag, reach = GRAVITY / frequency**2, GRAVITY * fall / frequency
    taut = 2 * (math.pi - math.atan2(reach, sag)) / frequency

    def stretch(g: CaseGrid) -> Array:
        # The motion repeats, and is the same backwards in time.
        period = 2 * fall + taut
        time = period / 2 - np.abs(g.t % period - period / 2)
        phase = frequency * (time - fall)
        pulled = sag * (1 - np.cos(phase)) + reach * np.sin(phase)
        return np.where(time < fall, GRAVITY * time**2 / 2 - slack, pulled)

    return Case(
        title="Slack rope",
        setup="A mass m drops through the slack s of an undamped rope (k), and is thrown back up.",
        runs=PRECISE,
        parts=[part("drum", drivenSpeed=0), part("load", mass=mass, hangs=True)],
        links=[link("rope", "drum", "drum", "load", radius=0.2, stiffness=stiffness, slack=slack)],
        duration=2,
        derivation={
            "δ = g·t²/2 − s": "The stretch in free fall, until t_1 = √(2·s/g).",
            "δ = (g/Ω²)·(1 − cos Ωt) + (g·t_1/Ω)·sin Ωt,  Ω² = k/m": (
                "While taut. A rope cannot push, so the mass then flies back to where it started."
            ),
        },
        checks=[precisely("links.rope.stretch", stretch, plot=True)],
    )
