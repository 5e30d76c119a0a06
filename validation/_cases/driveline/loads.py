"""A torque map, quadratic drag, and backlash."""

import math

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import final
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..both_methods import both_methods_case, last_event, precisely, smooth


def case_torque_map() -> Case:
    inertia, top_rpm = 0.25, 6000
    table = {
        "rpm": [0, top_rpm],
        "throttle": [0, 0.5, 1],
        "torque": [[-10, 120, 200], [-50, 20, 80]],
    }
    # At throttles of 0.75 and 0.1: the torque at rest, and how far it falls up to the top speed.
    (driving, drop), (coasting, coasting_drop) = (160, 110), (16, 52)
    top = top_rpm * math.pi / 30
    rate, coasting_rate = drop / (top * inertia), coasting_drop / (top * inertia)
    at_lift = top * driving / drop * (1 - math.exp(-rate))
    idle = top * coasting / coasting_drop

    def speed(g: CaseGrid) -> Array:
        rising = top * driving / drop * (1 - np.exp(-rate * g.t))
        return np.where(
            g.after(1), idle + (at_lift - idle) * np.exp(coasting_rate * (1 - g.t)), rising
        )

    # The jump in acceleration falls between steps, so it adds no error.
    bend = rate * at_lift + coasting_rate * (at_lift - idle) * (1 - math.exp(-coasting_rate))
    return both_methods_case(
        title="Torque map",
        setup="An engine (J) with a map of two speeds and three throttles runs up at a throttle of "
        "0.75, and down at 0.1.",
        parts=[part("engine", inertia=inertia, map=table)],
        inputs={"engine.throttle": Steps({0: 0.75, 1: 0.1})},
        duration=2,
        derivation={
            "J·ω′ = τ_0 − D·ω/ω_top": (
                "Between the map's columns, τ_0 = 160 and D = 110 N·m at first, then 16 and 52."
            ),
            "ω = ω_∞ + (ω_0 − ω_∞)·exp(−D·t/(J·ω_top)),  ω_∞ = ω_top·τ_0/D": "In each phase.",
        },
        checks=smooth("parts.engine.speed", speed, bend, plot=True),
    )


def case_quadratic_drag() -> Case:
    inertia, drag, start, duration = 2.0, 0.03, 100.0, 3.0
    rate = drag * start / inertia

    def speed(g: CaseGrid) -> Array:
        return start / (1 + rate * g.t)

    bend = rate * start * (1 - (1 + rate * duration) ** -2)
    return both_methods_case(
        title="Quadratic drag",
        setup="Two fans (J) coast against the drag c·ω·|ω|, one forwards and one backwards.",
        parts=[
            part("fan", inertia=inertia, drag=drag, initialSpeed=start),
            part("reversed", inertia=inertia, drag=drag, initialSpeed=-start),
        ],
        duration=duration,
        derivation={
            "ω = ω_0/(1 + λt),  λ = c·|ω_0|/J": "From J·ω′ = −c·ω·|ω|.",
            "φ = (ω_0/λ)·ln(1 + λt),  Q = J·(ω_0² − ω²)/2": "The angle, and the heat.",
        },
        checks=[
            *smooth("parts.fan.speed", speed, bend, plot=True),
            *smooth("parts.reversed.speed", lambda g: -speed(g), bend),
            precisely("parts.fan.angle", lambda g: start / rate * np.log1p(rate * g.t)),
            precisely("parts.fan.loss", lambda g: inertia * (start**2 - speed(g) ** 2) / 2),
        ],
    )


def case_backlash() -> Case:
    inertia, stiffness, play, speed, torque, duration = 0.5, 800.0, 0.2, 1.5, -30.0, 2.0
    frequency = math.sqrt(stiffness / inertia)
    flight, bounce = play / speed, math.pi / frequency
    contacts = np.arange(flight / 2, duration, flight + bounce)
    events = np.sort([time for time in (*contacts, *(contacts + bounce)) if time < duration])

    def windup(g: CaseGrid) -> Array:
        passes, time = np.divmod(g.t + flight / 2, flight + bounce)
        touching = play / 2 + speed / frequency * np.sin(frequency * (time - flight))
        return np.asarray(
            (-1) ** passes * np.where(time < flight, speed * time - play / 2, touching)
        )

    spring = {"stiffness": stiffness, "backlash": play}
    return both_methods_case(
        title="Backlash",
        setup="Two parts (J) are tied to the frame by springs (k) with the play b. One rattles "
        "undamped at the speed v. A torque τ presses the other, which is damped, on one flank.",
        parts=[
            part("rattling", inertia=inertia, initialSpeed=speed),
            part("pressed", inertia=inertia, torque=torque, damping=30),
            part("frame", drivenSpeed=0),
        ],
        links=[
            link("free", "spring", "rattling", "frame", **spring),
            link("loaded", "spring", "pressed", "frame", **spring, damping=5),
        ],
        duration=duration,
        derivation={
            "φ = v·t − b/2 for a time b/v": "Each flight across the play.",
            "φ = b/2 + (v/Ω)·sin(Ωt) for a time π/Ω,  Ω² = k/J": "Each bounce.",
            "φ = −b/2 + τ/k": "Where the pressed part comes to rest.",
        },
        checks=[
            precisely("links.free.windup", windup, plot=True),
            last_event("last contact or release", events[-1]),
            final("links.loaded.windup", -play / 2 + torque / stiffness),
            final("links.loaded.torque", torque),
        ],
    )
