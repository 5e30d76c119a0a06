"""Batteries, motors and engines."""

import math

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, part
from ..._harness.checks import Basis, Only, SeriesCheck, final, steady, within
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..both_methods import PRECISE, TICK, both_methods_case


def case_battery_at_constant_power() -> Case:
    empty, rise, ohms, capacity, torque, speed, efficiency = 300, 100, 0.2, 3600, 180, 300, 0.9
    load = 500
    power, full = torque * speed / efficiency + load, empty + rise
    floor = 4 * ohms * power

    def time_to_fall_to(volts: Array | float) -> Array:
        root = np.sqrt(volts**2 - floor)
        return np.asarray(
            -capacity
            / (4 * power * rise)
            * (volts**2 + volts * root - floor * np.log(volts + root))
        )

    def open_circuit(g: CaseGrid) -> Array:
        volts = np.linspace(full, empty, 200_001)
        return np.interp(g.t, time_to_fall_to(volts) - time_to_fall_to(full), volts)

    battery = {"capacity": capacity, "voltage": [empty, full], "resistance": ohms, "load": load}
    motor = {"maxTorque": torque, "demand": 1, "efficiency": efficiency}
    return both_methods_case(
        title="Battery under constant power",
        setup="A motor (τ, η) on a dynamometer (ω) and a load drain a battery (Q, R), whose "
        "open-circuit voltage E rises by k from empty to full.",
        parts=[part("dyno", drivenSpeed=speed)],
        keys={
            "batteries": [{"name": "pack", **battery}],
            "motors": [{"name": "motor", "part": "dyno", "battery": "pack", **motor}],
        },
        duration=15,
        derivation={
            "P = τ·ω/η + load = (E − R·I)·I": "The power at the terminals.",
            "E′ = −k·I/Q,  1/I = (E + S)/(2P),  S² = E² − 4R·P": "The cells' discharge.",
            "t = −Q/(4P·k)·[E² + E·S − 4R·P·ln(E + S)]": "Its integral, from the full voltage.",
            "W = Q·(E_0² − E²)/(2k)": "The energy drawn from the cells.",
        },
        checks=[
            within(
                "batteries.pack.charge", lambda g: (open_circuit(g) - empty) / rise, 1e-6, plot=True
            ),
            within(
                "batteries.pack.energy",
                lambda g: capacity * (full**2 - open_circuit(g) ** 2) / (2 * rise),
                1e-6 * capacity * full,
            ),
            final("batteries.pack.power", power),
        ],
    )


def case_rc_pulse() -> Case:
    volts, ohms, amperes, start, end = 3.7, 0.002, 30, 1, 3
    pairs = {0.5: 0.001, 4.0: 0.003}

    def voltage(g: CaseGrid) -> Array:
        on, off = np.maximum(g.t - start, 0), np.maximum(g.t - end, 0)
        slow = sum(r * (np.exp(-off / time) - np.exp(-on / time)) for time, r in pairs.items())
        return np.asarray(volts - amperes * (ohms * (g.after(start) & ~g.after(end)) + slow))

    cell = {"name": "cell", "capacity": 1000, "voltage": volts, "resistance": ohms}
    return both_methods_case(
        title="Current pulse through RC pairs",
        setup="A cell (E, R_0) with two RC pairs (R_i, τ_i) gives a pulse of the current I.",
        keys={"batteries": [cell | {"rcResistance": [*pairs.values()], "rcTime": [*pairs]}]},
        inputs={"cell.current": Steps({0: 0, start: amperes, end: 0})},
        duration=6,
        derivation={
            "U = E − I·R_0 − I·Σ R_i·(1 − exp(−t/τ_i))": "During the pulse.",
            "U = E − Σ U_i·exp(−t/τ_i)": "After it, each pair decays from where it stood.",
        },
        checks=[
            SeriesCheck("batteries.cell.voltage", voltage, Basis.EXACT, plot=True),
            final("batteries.cell.charge", 1 - amperes * (end - start) / 1000),
        ],
    )


def case_regeneration_at_the_power_limit() -> Case:
    inertia, start, efficiency, limit, duration = 4.0, 600.0, 0.9, 30e3, 10
    power = limit / efficiency
    end = math.sqrt(start**2 - 2 * power * duration / inertia)

    def speed(g: CaseGrid) -> Array:
        return np.sqrt(start**2 - 2 * power * g.t / inertia)

    battery = {"capacity": 36e3, "voltage": 350, "initialCharge": 0.5, "maxChargePower": limit}
    motor = {"maxTorque": 250, "demand": -1, "efficiency": efficiency}
    # h/2·∫|ω″| dt, enlarged by at most ω_0/ω, since a slower flywheel is braked harder.
    error = power / inertia * (1 / end - 1 / start) * start / end / 2 / 30
    return both_methods_case(
        title="Regeneration at the power limit",
        setup="Two motors (η) brake flywheels (J) with all that they have. One is held to the "
        "power P by its own envelope, and the other by a battery that takes only η·P.",
        parts=[part(name, inertia=inertia, initialSpeed=start) for name in ("first", "second")],
        keys={
            "batteries": [{"name": "pack", **battery}],
            "motors": [
                {"name": "small", "part": "first", "maxPower": power, **motor},
                {"name": "large", "part": "second", "battery": "pack", **motor},
            ],
        },
        duration=duration,
        derivation={
            "ω² = ω_0² − 2P·t/J": "From J·ω·ω′ = −P.",
            "|ω_n − ω| ≤ (h/2)·(ω_0/ω)·∫|ω″| dt": (
                "A torque that is taken at one end of a tick is of first order. A battery shares "
                "out its limit at the start of each tick or inner step."
            ),
        },
        checks=[
            Only(TICK, within("parts.first.speed", speed, 1.05 * error)),
            Only(PRECISE, within("parts.first.speed", speed, 1e-5 * start)),
            within("parts.second.speed", speed, 1.05 * error, plot=True),
            within("batteries.pack.power", -limit, 1e-3 * limit, since=0.1),
        ],
    )


def case_idle() -> Case:
    idle, drag, brake, efficiency, heating_value = 80.0, 20.0, 40.0, 0.35, 43e6
    engine = {"curve": [[1000, 150], [4000, 230], [6000, 200]], "motoring": drag}
    engine_keys = {"idleSpeed": idle, "efficiency": efficiency, "heatingValue": heating_value}
    return both_methods_case(
        title="Idle",
        setup="An engine (motoring drag D, efficiency η) is let go at a high speed, with its "
        "throttle closed and a load τ. It burns nothing until its governor catches it.",
        parts=[part("crank", inertia=0.3, initialSpeed=idle + 200, brake=brake)],
        keys={"engines": [{"name": "engine", "part": "crank", **engine, **engine_keys}]},
        duration=4,
        derivation={
            "ω = max(ω_0 − (D + τ)·t/J, ω_idle)": "The governor's droop is under 0.1 %.",
            "m′ = (D + τ)·ω_idle/(η·H)": "The flow of fuel at idle, by the Willans line.",
        },
        checks=[
            within(
                "parts.crank.speed",
                lambda g: np.maximum(idle + 200 * (1 - g.t), idle),
                1e-3 * idle,
                plot=True,
            ),
            steady(
                "engines.engine.fuelRate",
                (drag + brake) * idle / (efficiency * heating_value),
                1e-3,
                since=1.2,
            ),
        ],
    )
