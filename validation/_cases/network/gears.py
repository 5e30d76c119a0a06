"""Shafts and gears: rigid links, whose motion implicit Euler gives exactly."""

from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import exact, zero
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps


def case_shaft() -> Case:
    light, heavy, torque, duration = 1e-3, 1e6, 2e6, 1.0
    # α = τ/(J_a + J_b)
    acceleration = torque / (light + heavy)
    return Case(
        title="Shaft between unequal inertias",
        setup="A torque τ on a very light part (J_a) drives a part (J_b) with a thousand million "
        "times its inertia. A stiff spring in place of the shaft would ring or give way.",
        parts=[part("pinion", inertia=light, torque=torque), part("rotor", inertia=heavy)],
        links=[link("shaft", "shaft", "pinion", "rotor")],
        duration=duration,
        derivation={
            "ω_a = ω_b = α·t,  α = τ/(J_a + J_b)": "The two turn as one body.",
            "T = J_b·α": "The shaft passes what the heavy part needs.",
        },
        checks=[
            exact("parts.pinion.speed", lambda g: acceleration * g.t, plot=True),
            exact("parts.rotor.speed", lambda g: acceleration * g.t),
            exact("links.shaft.torque", lambda g: g.step_torque(heavy * acceleration), plot=True),
            zero("links.shaft.slip", scale=acceleration * duration),
        ],
    )


def _gear_pair(title: str, ratio: float, remark: str) -> Case:
    motor, load, torque, load_torque, duration = 0.5, 8.0, 12.0, -10.0, 1.0
    # α_b = (r·τ_a + τ_b)/(r²·J_a + J_b)
    acceleration = (ratio * torque + load_torque) / (ratio**2 * motor + load)
    # T = τ_a − J_a·r·α_b
    gear_torque = torque - motor * ratio * acceleration

    def energy(g: CaseGrid) -> Array:
        return (ratio**2 * motor + load) * (acceleration * g.t) ** 2 / 2

    return Case(
        title=title,
        setup="A motor (J_a, τ_a) drives a load (J_b, τ_b) from rest through a gear of ratio r. "
        + remark,
        parts=[
            part("motor", inertia=motor, torque=torque),
            part("load", inertia=load, torque=load_torque),
        ],
        links=[link("gear", "gear", "motor", "load", ratio=ratio)],
        duration=duration,
        derivation={
            "ω_b = α·t,  α = (r·τ_a + τ_b)/(r²·J_a + J_b)": (
                "The motor's torque and inertia, reflected to the load."
            ),
            "ω_a = r·ω_b": "The mesh.",
            "T = τ_a − J_a·r·α": "The gear takes what the motor does not use itself.",
            "E = (r²·J_a + J_b)·ω_b²/2": "All the work supplied is kinetic energy.",
        },
        checks=[
            exact("parts.motor.speed", lambda g: ratio * acceleration * g.t, plot=True),
            exact("parts.load.speed", lambda g: acceleration * g.t, plot=True),
            exact("links.gear.torque", lambda g: g.step_torque(gear_torque)),
            exact("parts.load.linkTorque", lambda g: g.step_torque(ratio * gear_torque)),
            zero("links.gear.slip", scale=abs(ratio * acceleration) * duration),
            exact("energy.kinetic", energy),
            exact("energy.supplied", energy),
        ],
    )


def case_gear_ratio() -> Case:
    return _gear_pair("Gear ratio", 3.2, "The load turns the same way, r times slower.")


def case_reverse() -> Case:
    return _gear_pair("Reverse", -2.9, "The ratio is negative, so the load turns backwards.")


def case_neutral() -> Case:
    motor, load, torque, ratio, release = 0.5, 8.0, 12.0, 3.2, 0.6
    # α = r·τ/(r²·J_a + J_b)
    acceleration = ratio * torque / (ratio**2 * motor + load)

    def load_speed(g: CaseGrid) -> Array:
        return acceleration * np.minimum(g.t, release)

    def motor_speed(g: CaseGrid) -> Array:
        return ratio * load_speed(g) + torque / motor * np.maximum(g.t - release, 0)

    return Case(
        title="Neutral",
        setup="A motor (J_a, τ) drives a load (J_b) through ratio r until t_1, "
        "when the ratio is set to 0.",
        parts=[part("motor", inertia=motor, torque=torque), part("load", inertia=load)],
        links=[link("gear", "gear", "motor", "load", ratio=ratio)],
        inputs={"gear.ratio": Steps({0: ratio, release: 0})},
        duration=1.2,
        derivation={
            "ω_b = α·min(t, t_1),  α = r·τ/(r²·J_a + J_b)": (
                "The load gains speed in gear, then coasts."
            ),
            "ω_a = r·ω_b + (τ/J_a)·max(t − t_1, 0)": "In neutral the motor runs free.",
            "T = J_b·α/r until t_1, then 0": "Neutral couples nothing.",
        },
        checks=[
            exact("parts.motor.speed", motor_speed, plot=True),
            exact("parts.load.speed", load_speed, plot=True),
            exact("links.gear.torque", lambda g: g.mean_torque(load * load_speed(g) / ratio)),
        ],
    )


def case_shift_impact() -> Case:
    engine, load, low, high, load_start, shift = 0.5, 8.0, 3.2, 1.9, 100.0, 0.5
    engine_start = low * load_start
    # ω_b⁺ = (r_2·J_a·ω_a + J_b·ω_b)/(r_2²·J_a + J_b)
    load_end = (high * engine * engine_start + load * load_start) / (high**2 * engine + load)
    # Q = (ω_a − r_2·ω_b)²/(2·(1/J_a + r_2²/J_b))
    heat = (engine_start - high * load_start) ** 2 / (2 * (1 / engine + high**2 / load))

    def engine_speed(g: CaseGrid) -> Array:
        return np.where(g.after(shift), high * load_end, engine_start)

    return Case(
        title="Shift impact",
        setup="An engine (J_a) and a load (J_b) coast in ratio r_1. The ratio jumps to r_2 with "
        "no clutch: an inelastic impact.",
        parts=[
            part("engine", inertia=engine, initialSpeed=engine_start),
            part("load", inertia=load, initialSpeed=load_start),
        ],
        links=[link("gear", "gear", "engine", "load", ratio=low)],
        inputs={"gear.ratio": Steps({0: low, shift: high})},
        duration=1.0,
        derivation={
            "ω_b⁺ = (r_2·J_a·ω_a + J_b·ω_b)/(r_2²·J_a + J_b),  ω_a⁺ = r_2·ω_b⁺": (
                "The speeds after the shift. The new mesh gives an impulse −P to a and r_2·P to b, "
                "so r_2·J_a·ω_a + J_b·ω_b is conserved."
            ),
            "T = P/h,  P = J_a·(ω_a − ω_a⁺)": "The impulse falls within one step.",
            "Q = (ω_a − r_2·ω_b)²/(2·(1/J_a + r_2²/J_b))": (
                f"The kinetic energy of the mismatch, {heat:.6g} J, is the gear's loss."
            ),
        },
        checks=[
            exact("parts.engine.speed", engine_speed, plot=True),
            exact("parts.load.speed", lambda g: np.where(g.after(shift), load_end, load_start)),
            exact("links.gear.torque", lambda g: g.mean_torque(-engine * engine_speed(g))),
            exact("links.gear.loss", lambda g: heat * g.after(shift), plot=True),
            exact("energy.dissipated", lambda g: heat * g.after(shift)),
        ],
    )


def _ring(first: float, second: float, closing: float) -> list[dict[str, Any]]:
    return [
        link("first", "gear", "a", "b", ratio=first),
        link("second", "gear", "b", "c", ratio=second),
        link("closing", "gear", "a", "c", ratio=closing),
    ]


def case_consistent_loop() -> Case:
    j_a, j_b, j_c, torque, duration = 0.4, 1.5, 6.0, 9.0, 1.0
    # The closing ratio is typed as a user would type it, so it agrees only to rounding.
    first, second, closing = 2.3, 1.7, 3.91
    # α = τ/(J_a + J_b/r_1² + J_c/r_3²)
    acceleration = torque / (j_a + j_b / first**2 + j_c / closing**2)
    return Case(
        title="Consistent gear loop",
        setup="Three parts are geared in a ring whose ratios agree, r_1·r_2 = r_3, and a torque τ "
        "drives a. One gear is redundant, so only the net torque on each part is determinate.",
        parts=[
            part("a", inertia=j_a, torque=torque),
            part("b", inertia=j_b),
            part("c", inertia=j_c),
        ],
        links=_ring(first, second, closing),
        duration=duration,
        derivation={
            "ω_a = α·t,  α = τ/(J_a + J_b/r_1² + J_c/r_3²)": (
                "The ring moves as the open train would."
            ),
            "ω_b = ω_a/r_1,  ω_c = ω_a/r_3": "The meshes.",
            "E = τ·α·t²/2": "The ring neither makes nor loses energy.",
        },
        checks=[
            exact("parts.a.speed", lambda g: acceleration * g.t, plot=True),
            exact("parts.b.speed", lambda g: acceleration / first * g.t),
            exact("parts.c.speed", lambda g: acceleration / closing * g.t),
            exact("parts.c.linkTorque", lambda g: g.step_torque(j_c * acceleration / closing)),
            zero("links.second.slip", scale=acceleration / first * duration),
            exact("energy.kinetic", lambda g: torque * acceleration * g.t**2 / 2, plot=True),
        ],
    )


def case_jammed_loop() -> Case:
    inertias = {"a": 0.4, "b": 1.5, "c": 6.0}
    first, second, closing, start = 2.0, 1.5, 4.0, 30.0
    speeds = {"a": start, "b": start / first, "c": start / (first * second)}
    energy = sum(inertias[name] * speeds[name] ** 2 / 2 for name in inertias)
    drive = Steps({0: 0, 0.5: 9})

    def first_torque(g: CaseGrid) -> Array:
        # Each part's momentum is taken from it in the first step; call that torque m.
        m_a, m_b, m_c = ((g.n == 1) * inertias[name] * speeds[name] / g.h for name in "abc")
        # T_1 + T_3 = τ + m_a,  T_2 − r_1·T_1 = m_b,  −r_2·T_2 − r_3·T_3 = m_c
        unbalanced: Array = closing * (drive.held(g) + m_a) + second * m_b + m_c
        return unbalanced / (closing - first * second)

    return Case(
        title="Jammed gear loop",
        setup="Three spinning parts are geared in a ring whose ratios disagree, r_1·r_2 ≠ r_3. "
        "Later a torque τ tries to turn a.",
        parts=[part(name, inertia=inertias[name], initialSpeed=speeds[name]) for name in "abc"],
        links=_ring(first, second, closing),
        inputs={"a.torque": drive},
        duration=1.0,
        derivation={
            "ω_a = r_1·r_2·ω_c = r_3·ω_c  ⇒  ω_a = ω_b = ω_c = 0": (
                "Only rest satisfies all three meshes, so the ring stops in its first step."
            ),
            "Q = Σ J·ω(0)²/2": f"All {energy:.6g} J are lost, and none come back.",
            "T_1 = (r_3·(τ + m_a) + r_2·m_b + m_c)/(r_3 − r_1·r_2)": (
                "The balance of the three parts, where m = J·ω(0)/h in the first step and 0 after."
            ),
        },
        checks=[
            exact("parts.a.speed", lambda g: speeds["a"] * (g.n == 0), plot=True),
            exact("parts.b.speed", lambda g: speeds["b"] * (g.n == 0)),
            exact("parts.c.speed", lambda g: speeds["c"] * (g.n == 0)),
            zero("parts.a.angle", scale=1.0),
            exact("links.first.torque", first_torque),
            exact("energy.dissipated", lambda g: energy * (g.n > 0), plot=True),
        ],
    )
