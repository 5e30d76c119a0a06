"""Brakes, friction and drag: torques between a part and its frame."""

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import EventCheck, exact, first_order, recurrence, weighted_sum, zero
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps, integral
from .exponentials import Mode, mode_bound


def case_brake_stop() -> Case:
    inertia, start, brake, friction = 2.0, 10.0, 12.0, 1.0
    # κ = (brake + friction)/J
    deceleration = (brake + friction) / inertia
    stop_time = start / deceleration
    wheel = {"inertia": inertia, "brake": brake, "friction": friction}

    def speed(g: CaseGrid) -> Array:
        return deceleration * np.maximum(stop_time - g.t, 0)

    def angle(g: CaseGrid) -> Array:
        return (start**2 - speed(g) ** 2) / (2 * deceleration)

    return Case(
        title="Brake stop",
        setup="Two like wheels (J) spin at +ω_0 and −ω_0. Brake and friction together give each "
        "a torque B against its motion.",
        parts=[
            part("forward", initialSpeed=start, **wheel),
            part("backward", initialSpeed=-start, **wheel),
        ],
        duration=2.5,
        derivation={
            "ω = ±κ·max(t_1 − t, 0),  κ = B/J,  t_1 = ω_0/κ": (
                f"Each stops at {stop_time:.6g} s, and stays stopped."
            ),
            "θ = (ω_0² − ω²)/(2·κ),  Q = B·θ": "The angle turned, and the heat.",
            "|θ_n − θ| ≤ h·ω_0/2": (
                "Bound: the angle advances by step × end speed, which falls short by at most "
                "h/2 times the speed lost in that step."
            ),
        },
        checks=[
            EventCheck("stop time", stop_time, "parts.forward.speed", 0.0, scale=start),
            exact("parts.forward.speed", speed, plot=True),
            exact("parts.backward.speed", lambda g: -speed(g)),
            exact("parts.forward.brakeTorque", lambda g: g.mean_torque(inertia * speed(g))),
            exact("parts.forward.loss", lambda g: (brake + friction) * angle(g)),
            first_order("parts.forward.angle", angle, lambda g: g.h * start / 2, plot=True),
        ],
    )


def case_brake_hold() -> Case:
    inertia, brake, duration = 2.0, 30.0, 2.0
    load = Steps({0: 20, 0.5: brake, 1.0: -brake, 1.5: -5})
    # What the brake prevents sets the size of "no motion".
    free_speed = brake / inertia * duration
    return Case(
        title="Brake hold",
        setup="A drum at rest is loaded by a torque τ within its brake's limit B, and exactly at "
        "that limit in each direction.",
        parts=[part("drum", inertia=inertia, brake=brake)],
        inputs={"drum.torque": load},
        duration=duration,
        derivation={
            "ω = 0,  θ = 0  while |τ| ≤ B": "A held part does not creep.",
            "brake torque = −τ": "The brake gives only what is needed.",
        },
        checks=[
            exact("parts.drum.brakeTorque", lambda g: -load.held(g), plot=True),
            zero("parts.drum.speed", scale=free_speed),
            zero("parts.drum.angle", scale=1.0, plot=True),
        ],
    )


def case_redundant_brakes() -> Case:
    inertia, weak, strong = 1.0, 10.0, 30.0
    load = Steps({0: 20, 0.5: 50})

    def braking(g: CaseGrid) -> Array:
        return np.minimum(load.held(g), weak + strong)

    brakes = {"parts.a.brakeTorque": 1, "parts.b.brakeTorque": 1}
    both_brakes = weighted_sum("sum of both brake torques", "N.m", brakes)
    return Case(
        title="Two brakes on one shaft",
        setup="Two parts (J each) on one shaft have brakes B_a and B_b. A torque τ is first "
        "within their sum, then past it.",
        parts=[part("a", inertia=inertia, brake=weak), part("b", inertia=inertia, brake=strong)],
        links=[link("shaft", "shaft", "a", "b")],
        inputs={"a.torque": load},
        duration=1.0,
        derivation={
            "ω = ∫(τ − F)/(2·J) dt,  F = min(τ, B_a + B_b)": (
                "Together they hold up to their sum, and slide at exactly that."
            ),
            "F_a = F·B_a/(B_a + B_b)": (
                "Statics leaves the split open. The convention is the least Σ F²/B."
            ),
        },
        checks=[
            exact(
                "parts.b.speed",
                lambda g: integral(g, load.held(g) - braking(g)) / (2 * inertia),
                plot=True,
            ),
            exact(both_brakes, lambda g: -braking(g), plot=True),
            exact("parts.a.brakeTorque", lambda g: -braking(g) * weak / (weak + strong)),
        ],
    )


def case_viscous_drag() -> Case:
    inertia, damping, start = 0.5, 1.0, 80.0
    # J·ω' = −c·ω
    mode = Mode(mu=-damping / inertia, amplitude=start)
    return Case(
        title="Viscous drag",
        setup="A fan (J) spins down from ω_0 against a viscous drag c.",
        parts=[part("fan", inertia=inertia, damping=damping, initialSpeed=start)],
        duration=2.0,
        derivation={
            "ω = ω_0·exp(μt),  μ = −c/J": "J·ω′ = −c·ω.",
            "ω_n = ω_0·(1 − μh)⁻ⁿ": "Recurrence: implicit Euler with step h.",
            "Q_n = J·(ω_0² − ω_n²)/2": "All the energy that leaves is the fan's loss.",
            **mode_bound("|ω_n − ω| ≤ ω_0·ε"),
        },
        checks=[
            first_order("parts.fan.speed", mode.continuous, mode.error_bound, plot=True),
            recurrence("parts.fan.speed", mode.stepped, plot=True),
            recurrence("parts.fan.loss", lambda g: inertia * (start**2 - mode.stepped(g) ** 2) / 2),
        ],
    )
