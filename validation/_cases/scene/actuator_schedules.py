"""Profiles, spins and motors on a network's parts."""

import math
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import (
    Measured,
    Values,
    column,
    exact,
    first_order,
    last,
    to_rounding,
    within,
)
from ..._harness.grid import CaseGrid, RunSpec
from ..._harness.inputs import Steps
from ..common import BOTH_MASTERS, scene_case

_BOTH_RATES = (*BOTH_MASTERS, RunSpec(1000, "ordered"))


def actuator(name: str, kind: str, node: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, "kind": kind, "node": node, **fields}


def case_actuator_profiles() -> Case:
    off, period, duty = 1.87, 0.34, 0.8
    # It is switched off after five and a half periods, this far through the sixth wave.
    s = 0.5 / duty
    waves = {
        "square": 5 + s,
        "sine": (1 - math.cos(math.tau * s)) / math.tau,
        "half-sine": (10 + 1 - math.cos(math.pi * s)) / math.pi,
        "triangle": 2.5 + 0.5 - (1 - s) ** 2,
        "saw": 2.5 + s * s / 2,
    }
    keys, one_pass = [[0, 0], [0.2, 1], [0.5, 0.25]], 0.2 / 2 + 0.3 * 1.25 / 2
    profiles: dict[str, tuple[Any, float]] = {
        "const": ("const", off),
        "for": ({"for": {"duration": 0.0123}}, 0.0123),
        "delay": ({"delay": {"after": 0.5004, "inner": {"for": {"duration": 4e-4}}}}, 4e-4),
        **{
            wave: ({"periodic": {"period": period, "duty": duty, "shape": wave}}, period * duty * a)
            for wave, a in waves.items()
        },
        "pulse": ({"pulse": {"period": 0.007, "count": 100, "width": 3e-4}}, 100 * 3e-4),
        "curve": ({"curve": {"keys": keys}}, one_pass + (off - 0.5) * 0.25),
        "loop": (
            {"curve": {"keys": keys, "loop": True}},
            3 * one_pass + 0.2 / 2 + 0.17 * (1 - 0.75 * 0.17 / 0.3 / 2),
        ),
        "steps": ({"curve": {"keys": keys, "interp": "step"}}, 0.3 + (off - 0.5) * 0.25),
        "smooth": ({"curve": {"keys": [[0, 0], [0.5, 1], [1, 0]], "interp": "smooth"}}, 2 / 3),
        "ramp": ({"ramp": {"time": 0.7}}, off - 0.7 / 2),
        "blows": ({"pulse": {"period": 0.013}}, math.ceil(off / 0.013)),
    }
    areas = np.array([area for _, area in profiles.values()])
    speeds = last(*(f"parts.{name}.speed" for name in profiles))
    works = last(*(f"actuators.{name}.work" for name in profiles))
    kinds = dict.fromkeys(profiles, "torque") | {"blows": "impulse"}
    return scene_case(
        title="Every profile's impulse",
        setup="Each profile drives a flywheel of 1 kg·m² with 1 N·m, until a timed command "
        "switches it off between two steps. Some pulses are far shorter than a step; the blows are "
        "impulses of 1 N·m·s, several to a step.",
        runs=_BOTH_RATES,
        parts=[part(name, inertia=1) for name in profiles],
        actuators=[
            actuator(name, kinds[name], name, magnitude=1, profile=given)
            for name, (given, _) in profiles.items()
        ],
        commands=[{"at": off, "actuator": name, "do": "off"} for name in profiles],
        duration=2,
        outputs=["parts.*.speed", "actuators.*.work", "energy.*", "settled"],
        derivation={
            "J·ω = ∫ p(t) dt": f"From 0 to {off} s, whatever the step.",
            "W = J·ω²/2": "All the work is in the flywheel.",
        },
        checks=[
            to_rounding("total impulse", speeds, areas, "N.m.s", list(profiles)),
            to_rounding("work", works, areas**2 / 2, "J", list(profiles)),
        ],
    )


def case_actuator_ten_hours() -> Case:
    speed, start, duration, ratio, friction = 12 * math.pi / 30, math.radians(30), 36000, 0.2, 5
    last_bits = 4 * math.ulp(speed * duration)
    return scene_case(
        title="An unstoppable spin for ten hours",
        setup="A mill at 12 rpm turns a stone with dry friction through a gear. The FMUs exchange "
        "values every 7.2 s, and the network ticks at 30 Hz.",
        runs=[RunSpec(1 / 7.2, "jacobi")],
        parts=[part("mill", inertia=50), part("stone", inertia=2, friction=friction)],
        links=[link("gear", "gear", "mill", "stone", ratio=ratio)],
        actuators=[actuator("wind", "spin", "mill", speed="12rpm", initialAngle="30deg")],
        duration=duration,
        derivation={
            "θ = θ_0 + ω·t": "To four units in the last place of the final angle.",
            "T = T_f / r": "The spin feels the load behind the gear.",
        },
        checks=[
            *(
                within(name, lambda g: start + speed * g.t, last_bits, plot=True)
                for name in ("actuators.wind.angle", "parts.mill.angle")
            ),
            exact("actuators.wind.torque", lambda g: g.step_torque(friction / ratio)),
            exact("actuators.wind.work", lambda g: friction / ratio * speed * g.t),
        ],
    )


_SWITCH_SPEED, _ON, _UP, _OFF, _DOWN = 10.0, 0.317, 0.4, 1.234, 0.25
SWITCHED = {
    "speed": _SWITCH_SPEED,
    "mode": "switchable",
    "rampUp": _UP,
    "rampDown": _DOWN,
    "command": 0,
}
SWITCHES = [{"at": at, "actuator": "spin", "command": on} for at, on in ((_ON, 1), (_OFF, 0))]
SWITCH_LAW = {
    "θ = ω·[R(t − t_on, t_up) − R(t − t_off, t_down)]": (
        "R(t, d) is the integral of a ramp of length d: t²/2d within it, and t − d/2 after."
    )
}


def switched_angle(grid: CaseGrid) -> Array:
    def ramp_integral(since: float, length: float) -> Array:
        t = np.maximum(grid.t - since, 0)
        return np.where(t < length, t * t / (2 * length), t - length / 2)

    return _SWITCH_SPEED * (ramp_integral(_ON, _UP) - ramp_integral(_OFF, _DOWN))


def case_actuator_timed_switch() -> Case:
    return scene_case(
        title="A timed switch between steps",
        setup=f"A switchable spin on a braked part is switched on at {_ON} s and off at {_OFF} s.",
        runs=_BOTH_RATES,
        parts=[part("shaft", inertia=2, friction=3)],
        actuators=[actuator("spin", "spin", "shaft", **SWITCHED)],
        commands=SWITCHES,
        duration=1.6,
        derivation={**SWITCH_LAW},
        checks=[
            exact("actuators.spin.angle", switched_angle),
            exact("parts.shaft.angle", switched_angle, plot=True),
            Values("switch times", _event_times("spin", "switch"), [_ON, _OFF], units="s"),
        ],
    )


def _event_times(source: str, kind: str) -> Measured:
    def times(result: xr.Dataset) -> Array:
        is_wanted = (result["events.source"] == source) & (result["events.kind"] == kind)
        found: Array = column(result, "events.time")[is_wanted.values]
        return found

    return times


def case_actuator_run_up() -> Case:
    inertia, cap, gain, target = 2.0, 10.0, 5.0, 8.0
    rise, gap, lag = cap / inertia, cap / gain, inertia / gain
    knee = (target - gap) / rise

    def soft(grid: CaseGrid) -> Array:
        closing = target - gap * np.exp(-np.maximum(grid.t - knee, 0) / lag)
        return np.where(grid.t < knee, rise * grid.t, closing)

    def stiff(grid: CaseGrid) -> Array:
        return np.minimum(rise * grid.t, target)

    return scene_case(
        title="A capped motor runs up",
        setup="Two motors with one torque limit run flywheels up. One has a gain of 5 N·m·s/rad; "
        "the other has 10¹², which no explicit method could step.",
        parts=[part(name, inertia=inertia) for name in ("soft", "stiff")],
        actuators=[
            actuator(name, "motor", name, speed=target, maxTorque=cap, gain=each)
            for name, each in (("soft", gain), ("stiff", 1e12))
        ],
        duration=3,
        derivation={
            "ω = T_max·t / J": "While gain·(ω_set − ω) is over the limit.",
            "ω = ω_set − (T_max/gain)·exp(−(t − t_1)/τ),  τ = J/gain": "After that.",
            "|Δω| ≤ (T_max/gain)·h / (2·e·τ)": "Implicit Euler's error on that decay.",
        },
        checks=[
            first_order(
                "parts.soft.speed", soft, lambda g: gap * g.h / (2 * math.e * lag), plot=True
            ),
            exact("parts.stiff.speed", stiff, plot=True),
            exact("actuators.stiff.work", lambda g: inertia * stiff(g) ** 2 / 2),
        ],
    )


def case_actuator_stall() -> Case:
    inertia, cap, target, brake, jam, release = 0.5, 10.0, 10.0, 21.0, 1.0, 2.5
    rise, fall = cap / inertia, (brake - cap) / inertia
    times = [jam + 0.9 * target / fall + 0.5, release + 0.5 * target / rise]

    def speed(grid: CaseGrid) -> Array:
        corners = [0, target / rise, jam, jam + target / fall, release, release + target / rise]
        return np.interp(grid.t, corners, [0, target, target, 0, 0, target])

    return scene_case(
        title="A jammable spin stalls and recovers",
        setup="A brake of more than the spin's torque limit holds it for a while.",
        parts=[part("drum", inertia=inertia)],
        actuators=[actuator("belt", "spin", "drum", mode="jammable", speed=target, maxTorque=cap)],
        inputs={"drum.brake": Steps({0: 0, jam: brake, release: 0})},
        duration=3.2,
        derivation={
            "t_stall = t_jam + 0.9·J·ω_set / (T_b − T_max) + 0.5 s": (
                f"Half a second under a tenth of its speed: {times[0]:.6g} s."
            ),
            "t_free = t_release + 0.5·J·ω_set / T_max": f"Back over half: {times[1]:.6g} s.",
        },
        checks=[
            exact("parts.drum.speed", speed, plot=True),
            to_rounding(
                "event times", _event_times("belt", "stall"), times, "s", ["stall", "recovery"]
            ),
        ],
    )
