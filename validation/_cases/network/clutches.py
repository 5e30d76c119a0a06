"""Clutches: slipping, locking up, holding at the limit, and breaking away."""

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import EventCheck, exact, final, first_order, flag, recurrence
from ..._harness.grid import CaseGrid
from ..._harness.inputs import RampInput, Steps, integral


def case_clutch_lock_up() -> Case:
    engine, load, start, capacity, engage = 1.0, 3.0, 100.0, 160.0, 0.5
    limit = capacity * engage
    reduced = engine * load / (engine + load)
    # t_1 = J·ω_0/C, which falls inside a step at every rate
    lock_time = reduced * start / limit
    common = engine * start / (engine + load)
    total_heat = reduced * start**2 / 2

    def impulse(g: CaseGrid) -> Array:
        return limit * np.minimum(g.t, lock_time)

    def heat(g: CaseGrid) -> Array:
        # Q = P·ω_0 − P²/(2·J)
        return impulse(g) * start - impulse(g) ** 2 / (2 * reduced)

    return Case(
        title="Clutch lock-up: time, final speed and heat",
        setup="A flywheel (J_a) at ω_0 picks up a load (J_b) at rest through a half-engaged "
        "clutch, which passes C = capacity × engage while it slips.",
        parts=[
            part("flywheel", inertia=engine, initialSpeed=start),
            part("load", inertia=load, initialSpeed=0),
        ],
        links=[link("clutch", "clutch", "flywheel", "load", capacity=capacity, engage=engage)],
        duration=1.5,
        derivation={
            "t_1 = J·ω_0/C,  J = J_a·J_b/(J_a + J_b)": (
                f"The slip falls at C/J, and reaches 0 at {lock_time:.6g} s."
            ),
            "ω_a = ω_0 − P/J_a,  ω_b = P/J_b,  P = C·min(t, t_1)": (
                "P is the impulse that the clutch has passed."
            ),
            "ω_end = J_a·ω_0/(J_a + J_b)": f"Momentum is conserved: {common:.6g} rad/s.",
            "Q = P·ω_0 − P²/(2·J),  Q_end = J·ω_0²/2": (
                f"Heat is the integral of torque × slip: {total_heat:.6g} J in all."
            ),
        },
        checks=[
            EventCheck("lock-up time", lock_time, "links.clutch.slipping", False),
            exact("parts.flywheel.speed", lambda g: start - impulse(g) / engine, plot=True),
            exact("parts.load.speed", lambda g: impulse(g) / load),
            exact("links.clutch.slip", lambda g: start - impulse(g) / reduced),
            exact("links.clutch.torque", lambda g: g.mean_torque(impulse(g))),
            exact("links.clutch.loss", heat, plot=True),
            final("parts.load.speed", common),
            final("energy.dissipated", total_heat),
        ],
    )


def case_clutch_at_capacity() -> Case:
    motor, load, capacity = 1.0, 3.0, 60.0
    # τ_1 = C·(J_a + J_b)/J_b
    threshold = capacity * (motor + load) / load
    overload = 1.2
    drive = Steps({0: threshold / 2, 0.4: threshold, 0.8: -threshold, overload: 1.5 * threshold})

    def clutch_torque(g: CaseGrid) -> Array:
        return np.minimum(drive.held(g) * load / (motor + load), capacity)

    return Case(
        title="Clutch loaded exactly to capacity",
        setup="A motor (J_a) drives a load (J_b) through a clutch of capacity C. Its torque τ "
        "loads the clutch to half its capacity, exactly to it in each direction, then past it.",
        parts=[part("motor", inertia=motor), part("load", inertia=load)],
        links=[link("clutch", "clutch", "motor", "load", capacity=capacity)],
        inputs={"motor.torque": drive},
        duration=1.6,
        derivation={
            "T = min(τ·J_b/(J_a + J_b), C)": (
                "The clutch passes the load's share of the torque, up to its capacity."
            ),
            "ω_a = ∫(τ − T)/J_a dt,  ω_b = ∫T/J_b dt": "Each side's balance.",
            "slipping ⇔ |τ| > C·(J_a + J_b)/J_b": (
                f"A load exactly at the limit, τ = ±{threshold:g} N·m, holds."
            ),
        },
        checks=[
            exact("links.clutch.torque", clutch_torque, plot=True),
            exact(
                "parts.motor.speed",
                lambda g: integral(g, drive.held(g) - clutch_torque(g)) / motor,
                plot=True,
            ),
            exact("parts.load.speed", lambda g: integral(g, clutch_torque(g)) / load),
            flag("links.clutch.slipping", lambda g: g.after(overload)),
        ],
    )


def case_clutch_breakaway() -> Case:
    motor, load, capacity, slope, duration = 1.0, 3.0, 60.0, 95.0, 1.5
    # t_1 = C·(J_a + J_b)/(k·J_b)
    breakaway = capacity * (motor + load) / (slope * load)

    def slip(g: CaseGrid) -> Array:
        slipping_for: Array = np.maximum(g.t - breakaway, 0)
        return slope * slipping_for**2 / (2 * motor)

    def stepped_slip(g: CaseGrid) -> Array:
        # s_n = (k·h/J_a)·N·(m·h − t_1 + (N − 1)·h/2)
        first = np.ceil(breakaway / g.h)
        count = np.maximum(g.n - first, 0)
        mean_excess = first * g.h - breakaway + (count - 1) * g.h / 2
        return np.asarray(slope * g.h / motor * count * mean_excess)

    def slip_bound(g: CaseGrid) -> float:
        return slope * g.h * (duration - breakaway) / (2 * motor)

    def stepped_torque(g: CaseGrid) -> Array:
        return g.step_torque(np.minimum(slope * (g.t - g.h) * load / (motor + load), capacity))

    return Case(
        title="Clutch breakaway",
        setup="A torque τ = k·t on a motor (J_a) drives a load (J_b) through a locked clutch of "
        "capacity C, until it lets go. An FMU holds its inputs over a step h, so it sees the ramp "
        "as a staircase.",
        parts=[part("motor", inertia=motor), part("load", inertia=load)],
        links=[link("clutch", "clutch", "motor", "load", capacity=capacity)],
        inputs={"motor.torque": RampInput(slope, until=duration)},
        duration=duration,
        derivation={
            "T = min(τ·J_b/(J_a + J_b), C),  t_1 = C·(J_a + J_b)/(k·J_b)": (
                f"The load's share of the torque reaches the capacity at {breakaway:.6g} s."
            ),
            "s = k·(t − t_1)²/(2·J_a) after t_1": "The excess torque makes the slip s.",
            "s_n = (k·h/J_a)·N·(m·h − t_1 + (N − 1)·h/2)": (
                "Recurrence: the staircase's sum over N = n − m slipping steps, m = ⌈t_1/h⌉."
            ),
            "|s_n − s| ≤ k·h·(t_end − t_1)/(2·J_a)": (
                "Bound: the staircase misses an impulse k·h²/2 in each whole step, and "
                "k·δ²/2 ≤ k·h·δ/2 in the part δ of a step that follows t_1."
            ),
        },
        checks=[
            EventCheck("breakaway time", breakaway, "links.clutch.slipping", True),
            first_order("links.clutch.slip", slip, slip_bound, plot=True),
            recurrence("links.clutch.slip", stepped_slip),
            recurrence("links.clutch.torque", stepped_torque, plot=True),
        ],
    )
