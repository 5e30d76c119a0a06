"""The elements that vary with an angle, and springs that are not linear, in runs over time."""

import math

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Only, Values, column, exact, last
from ..._harness.grid import CaseGrid
from ..both_methods import PRECISE, PRECISE_SHARE, TICK, both_methods_case, precisely


def _behind_a_joint(angle: Array, bend: float) -> Array:
    return np.asarray(np.unwrap(np.arctan2(np.sin(angle), np.cos(angle) * math.cos(bend))))


def case_cardan_ratio() -> Case:
    speed, bend = 7.0, math.radians(30)

    def ratio(grid: CaseGrid) -> Array:
        return np.asarray(math.cos(bend) / (1 - (math.sin(bend) * np.cos(speed * grid.t)) ** 2))

    def middle_angle(grid: CaseGrid) -> Array:
        return _behind_a_joint(speed * grid.t, bend)

    return both_methods_case(
        title="Two Cardan joints",
        setup="A steady shaft drives another through two joints, bent by β and 90° apart.",
        parts=[part("in", drivenSpeed=speed), part("middle", inertia=0.1), part("out", inertia=1)],
        links=[
            link("first", "cardan", "in", "middle", bend=bend),
            link("second", "cardan", "middle", "out", bend=bend, phase=math.pi / 2),
        ],
        duration=3,
        derivation={
            "tan θ_m = tan θ/cos β": "The cross keeps the two yokes' pins at a right angle.",
            "ω_m/ω = cos β/(1 − sin²β·cos²θ)": "Its derivative.",
            "ω_out = ω": "The second joint undoes the first.",
        },
        checks=[
            precisely("parts.middle.speed", lambda grid: speed * ratio(grid), plot=True),
            precisely("parts.middle.angle", middle_angle),
            Only(TICK, exact("parts.middle.angle", middle_angle)),
            precisely("parts.out.speed", lambda grid: speed + 0 * grid.t),
        ],
    )


def case_friction_damper_loop() -> Case:
    stiffness, friction, speed, turn = 400.0, 12.0, 0.2, 0.5
    swing = speed * turn

    def way(grid: CaseGrid) -> Array:
        return np.where((grid.t > turn + 1e-9) & (grid.t < 3 * turn + 1e-9), -1.0, 1.0)

    def torque(grid: CaseGrid) -> Array:
        windup = swing - speed * np.abs((grid.t + turn) % (4 * turn) - 2 * turn)
        return np.asarray(stiffness * windup + friction * way(grid) * (grid.t > 0))

    def area(result: xr.Dataset) -> float:
        # A tick reports the torque that it ends with, so half its rise comes off.
        turned = np.diff(column(result, "links.damper.windup"))
        return float((column(result, "links.damper.torque")[1:] - stiffness * turned / 2) @ turned)

    return Case(
        title="A friction damper's loop",
        setup="A spring with dry friction F across it is wound steadily to +φ_0, to −φ_0 and back.",
        runs=TICK,
        parts=[
            part("rig", drivenSpeed=f"{speed} * (1 - 2 * (0.499 < time < 1.499))"),
            part("frame", drivenSpeed=0),
        ],
        links=[link("damper", "spring", "rig", "frame", stiffness=stiffness, friction=friction)],
        duration=4 * turn,
        derivation={
            "T = k·φ + F·sign φ′": "The loop is a parallelogram.",
            "∮T dφ = 4·F·φ_0": "Its area.",
        },
        checks=[
            exact("links.damper.torque", torque, plot=True),
            Values("area of the loop", area, 4 * friction * swing, relative=1e-9, units="J"),
        ],
    )


def case_friction_damper_decay() -> Case:
    inertia, stiffness, friction, start = 0.5, 200.0, 3.0, 0.1
    frequency, dead = math.sqrt(stiffness / inertia), friction / stiffness
    swings = math.ceil((start - dead) / (2 * dead))
    rest = (start - 2 * swings * dead) * (-1) ** swings

    def windup(grid: CaseGrid) -> Array:
        done = np.floor(frequency * grid.t / math.pi)
        free = (start - (2 * done + 1) * dead) * np.cos(frequency * grid.t) + dead * (-1) ** done
        return np.asarray(np.where(done < swings, free, rest))

    damper = {"stiffness": stiffness, "friction": friction, "initialWindup": start}
    return Case(
        title="A friction damper rings down",
        setup="A part is let go on a wound spring with dry friction F across it.",
        runs=PRECISE,
        parts=[part("disc", inertia=inertia), part("frame", drivenSpeed=0)],
        links=[link("damper", "spring", "disc", "frame", **damper)],
        duration=1,
        derivation={
            "φ = (φ_0 − (2n + 1)·F/k)·cos Ωt + (−1)ⁿ·F/k": "In half swing n, until |k·φ| ≤ F.",
            "Q = k·(φ_0² − φ_end²)/2": "The heat.",
        },
        checks=[
            precisely("links.damper.windup", windup, plot=True),
            Values(
                "heat",
                last("links.damper.loss"),
                stiffness * (start**2 - rest**2) / 2,
                relative=PRECISE_SHARE,
                units="J",
            ),
        ],
    )


def case_two_stage_spring() -> Case:
    inertia, speed, knee, soft, stiff = 0.2, 10.0, 0.1, 100.0, 900.0
    first, second = math.sqrt(soft / inertia), math.sqrt(stiff / inertia)
    reach = math.asin(knee * first / speed) / first
    offset, entry = knee * soft / stiff, speed * math.cos(first * reach) / second
    quarter = reach + math.atan2(entry, offset) / second

    def windup(grid: CaseGrid) -> Array:
        time = quarter - np.abs(grid.t % (2 * quarter) - quarter)
        past = second * (time - reach)
        outer = knee + offset * (np.cos(past) - 1) + entry * np.sin(past)
        size = np.where(time < reach, speed / first * np.sin(first * time), outer)
        return np.asarray(size * (-1) ** np.floor(grid.t / (2 * quarter)))

    curve = [[knee, soft * knee], [knee + 1, soft * knee + stiff]]
    return Case(
        title="A spring of two stages",
        setup="A part swings freely on a spring whose stiffness rises from k_1 to k_2 at ±φ_k.",
        runs=PRECISE,
        parts=[part("disc", inertia=inertia, initialSpeed=speed), part("frame", drivenSpeed=0)],
        links=[link("spring", "spring", "disc", "frame", curve=curve)],
        duration=0.3,
        derivation={
            "φ = ω_0/Ω_1·sin Ω_1t": "Up to φ_k, which it reaches with the speed ω_k.",
            "φ = φ_k + φ_k·k_1/k_2·(cos Ω_2τ − 1) + ω_k/Ω_2·sin Ω_2τ": "For the time τ past that.",
        },
        checks=[precisely("links.spring.windup", windup, plot=True)],
    )


def case_slider_crank() -> Case:
    speed, bore, radius, rod, mass, pressure = 30.0, 0.08, 0.045, 0.15, 25.0, 5e5
    engine = {"name": "piston", "kind": "cylinders", "part": "crank", "strokes": 2}
    trace = {"angle": [0, math.tau], "pressure": [pressure] * 2}
    sizes = {"bore": bore, "stroke": 2 * radius, "rod": rod, "reciprocatingMass": mass}
    table = {"pressure": trace | {"units": {"angle": "rad", "pressure": "Pa"}}}

    def work(grid: CaseGrid) -> Array:
        sine, cosine = np.sin(speed * grid.t), np.cos(speed * grid.t)
        along = np.sqrt(rod**2 - (radius * sine) ** 2)
        travel = radius * (1 - cosine) + rod - along
        piston_speed = speed * radius * sine * (1 + radius * cosine / along)
        return np.asarray(pressure * math.pi / 4 * bore**2 * travel - mass * piston_speed**2 / 2)

    return Case(
        title="A slider crank",
        setup="A steady crank has one piston of mass m and area A, under a constant pressure p.",
        runs=PRECISE,
        parts=[part("crank", drivenSpeed=speed)],
        keys={"excitations": [engine | sizes | table]},
        duration=0.5,
        derivation={
            "x = r·(1 − cos θ) + l − √(l² − r²·sin²θ)": "The piston's travel.",
            "W = p·A·x − m·x′²/2": "The crank gets the gas's work, less what the piston keeps.",
        },
        checks=[precisely("excitations.piston.work", work, plot=True)],
    )


def case_transmission_error() -> Case:
    speed, teeth, radius, error, inertia, stiffness = 2.0, 17, 0.03, 1e-5, 0.5, 4e5
    passing, natural = teeth * speed, radius * math.sqrt(stiffness / inertia)

    def deflection(grid: CaseGrid) -> Array:
        swing = natural * np.sin(natural * grid.t) - passing * np.sin(passing * grid.t)
        return np.asarray(error * passing * swing / (passing**2 - natural**2))

    mesh = {"ratio": 1, "radius": radius, "stiffness": stiffness, "teeth": teeth}
    return Case(
        title="Transmission error",
        setup="A steady gear of z teeth drives a free one through a mesh whose error is e·sin zθ.",
        runs=PRECISE,
        parts=[
            part("pinion", drivenSpeed=speed),
            part("wheel", inertia=inertia, initialSpeed=speed),
        ],
        links=[link("mesh", "mesh", "pinion", "wheel", transmissionError=error, **mesh)],
        duration=1,
        derivation={
            "δ″ + Ω²·δ = e·ν²·sin νt,  δ′(0) = −e·ν": "The windup; ν = z·ω and Ω² = k·r²/J.",
            "δ = e·ν·(Ω·sin Ωt − ν·sin νt)/(ν² − Ω²)": "Its solution.",
        },
        checks=[precisely("links.mesh.windup", deflection, plot=True)],
    )
