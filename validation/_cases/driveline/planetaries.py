"""Planetary sets, alone and in gearboxes, and a gear whose housing turns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._harness.case import Case, link, part
from ..._harness.checks import Values, exact, to_rounding, zero
from ..._harness.inputs import Steps
from ..._harness.traces import Trace
from ..both_methods import at, both_methods_case, ramps

_INPUT_SPEED, _LOAD, _CAPACITY, _SECONDS_IN_GEAR = 100.0, 60.0, 400.0, 0.5


def _planetary(name: str, sun: str, ring: str, carrier: str, ratio: float) -> dict[str, Any]:
    ends = {"sun": sun, "ring": ring, "carrier": carrier}
    return {"name": name, "kind": "planetary", **ends, "ratio": ratio}


def case_planetary() -> Case:
    j_s, j_r, j_c, k, torque = 0.2, 1.5, 4.0, 2.6, 12.0
    mesh = torque / j_s / (1 / j_s + k**2 / j_r + (1 + k) ** 2 / j_c)
    return both_methods_case(
        title="Planetary set",
        setup="A torque τ drives the sun of a set (k ring teeth to each sun tooth) whose ring and "
        "carrier are free.",
        parts=[
            part("sun", inertia=j_s, torque=torque),
            part("ring", inertia=j_r),
            part("carrier", inertia=j_c),
        ],
        links=[_planetary("set", "sun", "ring", "carrier", k)],
        duration=1,
        derivation={
            "J_s·α_s = τ − T,  J_r·α_r = −k·T,  J_c·α_c = (1 + k)·T": (
                "A planet's two tooth forces are equal, and its pin takes both."
            ),
            "T = (τ/J_s) / (1/J_s + k²/J_r + (1 + k)²/J_c)": (
                "From Willis's equation, α_s + k·α_r = (1 + k)·α_c."
            ),
        },
        checks=[
            exact("parts.sun.speed", lambda g: (torque - mesh) / j_s * g.t),
            exact("parts.ring.speed", lambda g: -k * mesh / j_r * g.t, plot=True),
            exact("parts.carrier.speed", lambda g: (1 + k) * mesh / j_c * g.t),
            exact("links.set.torque", lambda g: g.step_torque(mesh)),
            exact("links.set.outputTorque", lambda g: g.step_torque((1 + k) * mesh)),
            zero("links.set.loss", scale=torque**2 / j_s),
        ],
    )


def _box(
    name: str,
    setup: str,
    sets: Sequence[dict[str, Any]],
    gears: Mapping[str, tuple[float, str]],
    ratios: Mapping[str, str],
) -> Case:
    """For each gear: its ratio, and its members that are clutched to the input (+) or braked."""
    members = dict.fromkeys(each[end] for each in sets for end in ("sun", "ring", "carrier"))
    applied = [words.split() for _, words in gears.values()]
    controls = dict.fromkeys(word for words in applied for word in words)
    starts = [n * _SECONDS_IN_GEAR for n in range(len(gears))]
    ends = [start + _SECONDS_IN_GEAR for start in starts]

    def schedule(control: str, level: float) -> Steps:
        return Steps({t: level * (control in now) for t, now in zip(starts, applied, strict=True)})

    def in_each_gear(variable: str, expected: list[float], units: str) -> Values:
        label = f"{variable} in each gear"
        check = to_rounding(label, at(variable, ends), expected, units, list(gears))
        levels = np.c_[starts, ends].ravel(), np.repeat(expected, 2)
        return replace(check, trace=Trace(variable, units=units, reference=levels))

    clutched = [control[1:] for control in controls if control.startswith("+")]
    braked = [control for control in controls if not control.startswith("+")]
    return both_methods_case(
        title=f"{name} gearbox",
        setup=f"{setup} Clutches to a driven input, and brakes, take it through every gear "
        "against a friction L.",
        parts=[
            part("input", drivenSpeed=_INPUT_SPEED),
            *(part(m, inertia=0.02, friction=_LOAD * (m == "output")) for m in members),
        ],
        links=[
            *sets,
            *(link(f"to {m}", "clutch", "input", m, capacity=_CAPACITY) for m in clutched),
        ],
        inputs={f"to {member}.engage": schedule("+" + member, 1) for member in clutched}
        | {f"{member}.brake": schedule(member, _CAPACITY) for member in braked},
        duration=ends[-1],
        derivation={
            **ratios,
            "ω_out = ω_in/i,  τ_in = L/|i|": "Once a shift is over, no power is lost.",
        },
        checks=[
            in_each_gear(
                "parts.output.speed", [_INPUT_SPEED / i for i, _ in gears.values()], "rad/s"
            ),
            in_each_gear("parts.input.torque", [_LOAD / abs(i) for i, _ in gears.values()], "N.m"),
        ],
    )


def case_simpson() -> Case:
    k_1, k_2 = 72 / 33, 70 / 30
    return _box(
        "Simpson",
        "Two sets share a sun, and the front carrier and the rear ring are the output.",
        [
            _planetary("front", "sun", "ring", "output", k_1),
            _planetary("rear", "sun", "output", "carrier", k_2),
        ],
        {
            "first": ((1 + k_1 + k_2) / k_1, "+ring carrier"),
            "second": ((1 + k_1) / k_1, "+ring sun"),
            "third": (1, "+ring +sun"),
            "reverse": (-k_2, "+sun carrier"),
        },
        {
            "i = (1 + k_1 + k_2)/k_1,  (1 + k_1)/k_1,  1,  −k_2": (
                "Willis's equation for both sets, with the rear carrier held, the sun held, both "
                "clutches closed, and the sun driven against the held carrier."
            )
        },
    )


def case_ravigneaux() -> Case:
    k_1, k_2 = 74 / 26, 74 / 34
    return _box(
        "Ravigneaux",
        "Two suns share a carrier and the output's ring. The small sun meshes through two planets, "
        "so its set has the ratio −k_1.",
        [
            _planetary("double", "smallSun", "output", "carrier", -k_1),
            _planetary("single", "largeSun", "output", "carrier", k_2),
        ],
        {
            "first": (k_1, "+smallSun carrier"),
            "second": ((k_1 + k_2) / (1 + k_2), "+smallSun largeSun"),
            "third": (1, "+smallSun +carrier"),
            "fourth": (k_2 / (1 + k_2), "+carrier largeSun"),
            "reverse": (-k_2, "+largeSun carrier"),
        },
        {
            "i = k_1,  (k_1 + k_2)/(1 + k_2),  1,  k_2/(1 + k_2),  −k_2": (
                "Willis's equation for both sets, with one member driven and one held or driven "
                "too."
            )
        },
    )


def case_housing() -> Case:
    j_a, j_b, j_h, ratio, torque = 0.1, 3.0, 2.0, 4.0, 6.0
    mesh = torque / j_a / (1 / j_a + ratio**2 / j_b + (ratio - 1) ** 2 / j_h)
    return both_methods_case(
        title="Gear in a free housing",
        setup="A torque τ drives a coaxial gear (r) whose housing is free to turn.",
        parts=[
            part("a", inertia=j_a, torque=torque),
            part("b", inertia=j_b),
            part("h", inertia=j_h),
        ],
        links=[link("gear", "gear", "a", "b", ratio=ratio, housing="h")],
        duration=1,
        derivation={
            "J_a·α_a = τ − T,  J_b·α_b = r·T,  J_h·α_h = (1 − r)·T": (
                "The gear's three torques add up to 0."
            ),
            "T = (τ/J_a) / (1/J_a + r²/J_b + (r − 1)²/J_h)": "From α_a − α_h = r·(α_b − α_h).",
        },
        checks=[
            exact("parts.b.speed", lambda g: ratio * mesh / j_b * g.t),
            exact("parts.h.speed", lambda g: (1 - ratio) * mesh / j_h * g.t, plot=True),
            exact("parts.h.linkTorque", lambda g: g.step_torque((1 - ratio) * mesh)),
            zero("links.gear.slip", scale=torque / j_a),
        ],
    )


def case_planetary_efficiency() -> Case:
    k, basic, speed, load = 2.5, 0.9, 70.0, 140.0
    # The sun's torque while it drives, and while the carrier does.
    torques: dict[float, float] = {0: load / (1 + basic * k), 1: -load / (1 + k / basic)}
    powers = [
        torques[0] * speed - load * speed / (1 + k),
        torques[1] * speed + load * speed / (1 + k),
    ]
    ends = [("sun", "ring", "carrier"), ("lockedSun", "lockedRing", "lockedCarrier")]
    return both_methods_case(
        title="Planetary set's efficiency",
        setup="The sun turns steadily and the ring is held, in a set with the efficiency η₀ "
        "between those two. A load L on the carrier first resists and then drives. A second such "
        "set turns as one under that load.",
        parts=[
            part("sun", drivenSpeed=speed),
            part("ring", drivenSpeed=0),
            part("carrier", inertia=1),
            part("lockedSun", drivenSpeed=speed),
            part("lockedRing", drivenSpeed=speed),
            part("lockedCarrier", inertia=1, torque=-load),
        ],
        links=[
            _planetary(name, *members, k) | {"efficiency": basic}
            for name, members in zip(("set", "locked"), ends, strict=True)
        ],
        inputs={"carrier.torque": Steps({0: -load, 1: load})},
        duration=2,
        derivation={
            "η = (1 + η₀·k) / (1 + k)": "The sun drives: the ring takes η₀·k times its torque.",
            "η = (1 + k) / (1 + k/η₀)": "The carrier drives: the ring takes k/η₀ times it.",
            "Q = 0": "With no motion relative to the carrier, no teeth roll.",
        },
        checks=[
            exact("links.set.torque", lambda g: g.mean_torque(ramps(0, torques)(g)), plot=True),
            exact("links.set.loss", ramps(0, dict(enumerate(powers)))),
            zero("links.locked.loss", scale=load * speed),
        ],
    )
