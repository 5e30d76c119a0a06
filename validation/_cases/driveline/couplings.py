"""The freewheel, the converter, static friction, and heat."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Values, exact, exact_values, flag, last, zero
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..._harness.traces import Trace
from ..both_methods import at, both_methods_case, precisely, ramps, smooth


def case_freewheel() -> Case:
    j_a, j_b, torque, ahead = 1.0, 3.0, 8.0, 4.3
    catch, joint = ahead * j_a / torque, torque / (j_a + j_b)
    speed_a = ramps(0, {0: torque / j_a, catch: joint, 1: -torque / j_a})
    speed_b = ramps(ahead, {catch: joint, 1: 0})
    return both_methods_case(
        title="Freewheel",
        setup="A torque τ brings a up to the speed ω_0 of b and drives both. Then it reverses.",
        parts=[part("a", inertia=j_a, initialSpeed=0), part("b", inertia=j_b, initialSpeed=ahead)],
        links=[link("pawl", "freewheel", "a", "b")],
        inputs={"a.torque": Steps({0: torque, 1: -torque})},
        duration=1.5,
        derivation={
            "α_a = τ/J_a,  α_b = 0": "While b overruns, until t = ω_0·J_a/τ and from 1 s.",
            "α_a = α_b = τ/(J_a + J_b)": "In between.",
        },
        checks=[
            exact("parts.a.speed", speed_a, plot=True),
            exact("parts.b.speed", speed_b),
            flag("links.pawl.slipping", lambda g: ~g.after(catch) | g.after(1)),
            zero("links.pawl.loss", scale=j_b * ahead**2),
        ],
    )


def _converter(factors: list[list[float]], ratios: list[list[float]]) -> dict[str, Any]:
    return link("fluid", "converter", "pump", "turbine", capacityFactor=factors, torqueRatio=ratios)


def case_converter() -> Case:
    pump, factor, stall, coupling, inertia = 200.0, 16.0, 2.2, 0.85, 3.0
    torque = (pump / factor) ** 2
    rate = torque * (stall - 1) / (coupling * pump * inertia)
    first = stall * torque / inertia

    def speed(g: CaseGrid) -> Array:
        return -first / rate * np.expm1(-rate * g.t)

    return both_methods_case(
        title="Converter launch",
        setup="A pump driven at Ω starts a turbine (J). K is constant, and the torque ratio falls "
        "in a line from μ_0 at stall to 1 at the speed ratio s_c, which the run stays below.",
        parts=[part("pump", drivenSpeed=pump), part("turbine", inertia=inertia)],
        links=[_converter([[0, factor], [coupling, factor]], [[0, stall], [coupling, 1]])],
        duration=1.5,
        derivation={
            "J·ω′ = T·(μ_0 − (μ_0 − 1)·ω/(s_c·Ω)),  T = (Ω/K)²": "The turbine's balance.",
            "ω = μ_0·T/(J·λ)·(1 − exp(−λt)),  λ = T·(μ_0 − 1)/(s_c·Ω·J)": "From rest.",
            "Q = T·Ω·t − J·ω²/2": "The pump's work, less what the turbine keeps.",
        },
        checks=[
            *smooth("parts.turbine.speed", speed, first * (1 - math.exp(-rate * 1.5)), plot=True),
            exact("links.fluid.torque", lambda g: g.step_torque(torque)),
            precisely(
                "links.fluid.loss", lambda g: torque * pump * g.t - inertia * speed(g) ** 2 / 2
            ),
        ],
    )


def case_converter_rig() -> Case:
    # The pump's and the turbine's speed; then K, the share left by fading, and the torque ratio.
    points = {
        "stall": (150, 0, 15, 1, 2),
        "between points": (200, 50, 15.5, 1, 1.6875),
        "past coupling": (200, 170, 25, 1, 1),
        "fading": (200, 190, 30, 0.5, 1),
        "no slip": (200, 200, 30, 0, 1),
        "overrun": (100, 200, 16, -1, 1),
        "backwards": (-200, -50, 15.5, -1, 1.6875),
    }
    pumps, turbines, factors, shares, ratios = np.array(list(points.values()), float).T
    torques = shares * (np.maximum(abs(pumps), abs(turbines)) / factors) ** 2
    starts = [n / 10 for n in range(len(points))]

    def at_each_point(variable: str, expected: Array) -> Values:
        measured = at(variable, [start + 0.1 for start in starts])
        return exact_values(variable, measured, expected, "N.m", list(points))

    return both_methods_case(
        title="Converter on a test rig",
        setup="Both sides of a converter are driven, at one operating point after another.",
        parts=[part("pump", drivenSpeed=pumps[0]), part("turbine", drivenSpeed=0)],
        links=[_converter([[0, 15], [0.5, 16], [0.8, 20], [0.9, 30]], [[0, 2], [0.8, 1]])],
        inputs={
            f"{name}.drivenSpeed": Steps(dict(zip(starts, speeds.tolist(), strict=True)))
            for name, speeds in (("pump", pumps), ("turbine", turbines))
        },
        duration=len(points) / 10,
        derivation={
            "|T| = (ω/K(s))²·min(1, (1 − s)/(1 − 0.9))": (
                "ω is the faster side's speed, and s the other's over it. 0.9 is the last point."
            ),
            "T_out = μ(s)·T": "With μ = 1 while the turbine overruns.",
        },
        checks=[
            at_each_point("links.fluid.torque", torques),
            at_each_point("links.fluid.outputTorque", torques * ratios),
        ],
    )


def case_peak() -> Case:
    inertia, limit, peak = 2.0, 10.0, 1.5
    torque = Steps({0: 14.9, 0.2: 15.1, 0.4: 12, 0.6: 2, 1: -14.9, 1.2: -15.1})
    stop = 0.6 + (5.1 + 2) * 0.2 / 8
    excess = {0.2: 5.1, 0.4: 2, 0.6: -8, stop: 0, 1.2: -5.1}
    speed = ramps(0, {time: net / inertia for time, net in excess.items()})
    names = ("braked", "rubbing", "clutched")
    return both_methods_case(
        title="Static friction",
        setup="A brake, a friction and a clutch to the frame each slide at 10 N·m, and have a peak "
        "of 1.5. Each is loaded to just under 15 N·m and just over it, both ways.",
        parts=[
            part("braked", inertia=inertia, brake=limit, peak=peak),
            part("rubbing", inertia=inertia, friction=limit, peak=peak),
            part("clutched", inertia=inertia),
            part("frame", drivenSpeed=0),
        ],
        links=[link("clutch", "clutch", "clutched", "frame", capacity=limit, peak=peak)],
        inputs={f"{name}.torque": torque for name in names},
        duration=1.4,
        derivation={
            "ω = 0 while |τ| ≤ 15 N·m": "From rest.",
            "J·α = τ − 10 N·m·sign ω": "Once it slides, also under less than 15 N·m.",
        },
        checks=[exact(f"parts.{name}.speed", speed, plot=name == "braked") for name in names],
    )


def case_brake_temperature() -> Case:
    speed, brake, friction, damping, drag = 50.0, 80.0, 20.0, 0.1, 0.002
    capacity, cooling, ambient, initial, release = 400.0, 60.0, 300.0, 310.0, 4.0
    others = friction + damping * speed + drag * speed**2
    applied = Steps({0: brake, release: 0})

    def temperature(g: CaseGrid) -> Array:
        def decayed(since: float) -> Array:
            return np.exp(-cooling / capacity * np.maximum(g.t - since, 0))

        heated = brake * speed / cooling * (decayed(release) - decayed(0))
        return ambient + (initial - ambient) * decayed(0) + heated

    return both_methods_case(
        title="A brake's own torque, heat and temperature",
        setup="A disc driven at ω has friction, damping and drag. Its brake B is on for 4 s, and "
        "has the heat capacity C and the cooling G.",
        parts=[
            part(
                "disc",
                drivenSpeed=speed,
                friction=friction,
                damping=damping,
                drag=drag,
                heatCapacity=capacity,
                cooling=cooling,
                ambient=ambient,
                initialTemperature=initial,
            )
        ],
        inputs={"disc.brake": applied},
        duration=6,
        derivation={
            "C·Θ′ = B·ω − G·(Θ − Θ_a)": "Only the brake's own heat warms it.",
            "Θ = Θ_a + (Θ_0 − Θ_a)·exp(−G·t/C) + (B·ω/G)·(1 − exp(−G·t/C))": (
                "Until the release; from then on it decays to Θ_a."
            ),
        },
        checks=[
            exact("parts.disc.temperature", temperature, plot=True),
            exact("parts.disc.brakeOnlyTorque", lambda g: -applied.held(g)),
            exact("parts.disc.brakeTorque", lambda g: -applied.held(g) - g.step_torque(others)),
            exact("parts.disc.brakeHeat", ramps(0, {0: brake * speed, release: 0})),
            exact(
                "parts.disc.loss", ramps(0, {0: (brake + others) * speed, release: others * speed})
            ),
        ],
    )


def case_clutch_temperature() -> Case:
    j_a, j_b, slip, capacity = 0.4, 1.6, 250.0, 500.0
    hottest = 293.15 + j_a * j_b / (j_a + j_b) * slip**2 / 2 / capacity
    temperature = "links.clutch.temperature"
    at_the_end = exact_values(f"{temperature} at the end", last(temperature), hottest, "K")
    return both_methods_case(
        title="A clutch's temperature",
        setup="A clutch with the heat capacity C and no cooling takes up the slip s.",
        parts=[part("a", inertia=j_a, initialSpeed=slip), part("b", inertia=j_b)],
        links=[link("clutch", "clutch", "a", "b", capacity=110, heatCapacity=capacity)],
        duration=1,
        derivation={"Θ = 293.15 K + J·s²/(2·C),  J = J_a·J_b/(J_a + J_b)": "All the heat stays."},
        checks=[replace(at_the_end, trace=Trace(temperature, units="K"))],
    )
