"""The `precise` method: vibration, the instants of events, and both methods' orders."""

import math

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Basis, SeriesCheck, Values, column, flag, last, within
from ..._harness.convergence import Convergence
from ..._harness.grid import CaseGrid, RunSpec
from ..._harness.rigs import IN_PYTHON
from ..._harness.traces import Trace
from ..both_methods import PRECISE, precisely, ramps

_RATES = (60, 120, 240, 480, 960)
# With no error to control, each step is one inner step.
_FIXED_STEPS = tuple(RunSpec(rate, method="precise", tolerance=1) for rate in _RATES)


def case_ten_hertz() -> Case:
    j_a, j_b, start, hertz, limit = 1.0, 3.0, 0.05, 10.0, 1e-3
    frequency = math.tau * hertz
    stiffness = frequency**2 * j_a * j_b / (j_a + j_b)

    def phasor(result: xr.Dataset) -> np.typing.NDArray[np.complex128]:
        windup, slip = column(result, "links.shaft.windup"), column(result, "links.shaft.slip")
        return np.asarray(windup - 1j * slip / frequency, np.complex128)

    def measured_hertz(result: xr.Dataset) -> float:
        turned = np.unwrap(np.angle(phasor(result)))[-1]
        return float(turned / math.tau / result["time"][-1])

    return Case(
        title="An undamped 10 Hz mode",
        setup="Two parts swing on an undamped spring for 10 s, with six steps to a period.",
        runs=PRECISE,
        parts=[part("a", inertia=j_a), part("b", inertia=j_b)],
        links=[link("shaft", "spring", "a", "b", stiffness=stiffness, initialWindup=start)],
        duration=10,
        derivation={
            "φ − i·φ′/Ω = φ_0·exp(iΩt),  Ω² = k·(1/J_a + 1/J_b)": "The windup φ.",
            "|ΔA| ≤ 0.1 %,  |Δf| ≤ 0.1 %": (
                "Limits, for the size of that at every step, and for the rate at which it turns."
            ),
        },
        checks=[
            within(
                "links.shaft.windup",
                lambda g: start * np.cos(frequency * g.t),
                limit * start,
                plot=True,
            ),
            Values(
                "least and largest amplitude",
                lambda result: np.sort(np.abs(phasor(result)))[[0, -1]],
                [start, start],
                relative=limit,
                units="rad",
            ),
            Values("frequency", measured_hertz, hertz, relative=limit, units="Hz"),
        ],
    )


def case_lock_up() -> Case:
    engine, inertia, capacity, damping = 150.0, 1.3, 220.0, 0.9
    rate, free_speed = damping / inertia, capacity / damping
    lock_up = -math.log(1 - engine / free_speed) / rate

    def speed(g: CaseGrid) -> Array:
        return np.asarray(np.minimum(-free_speed * np.expm1(-rate * g.t), engine))

    def impulse(g: CaseGrid) -> Array:
        return ramps(0, {0: capacity, lock_up: damping * engine})(g)

    return Case(
        title="The instant of a lock-up",
        setup="A clutch (C) brings a damped load (J, c) up to the speed Ω of a driven part, and "
        "then holds it without ringing.",
        runs=PRECISE,
        parts=[part("engine", drivenSpeed=engine), part("load", inertia=inertia, damping=damping)],
        links=[link("clutch", "clutch", "engine", "load", capacity=capacity)],
        duration=2,
        derivation={
            "ω = (C/c)·(1 − exp(−c·t/J))": "While it slips.",
            "t_1 = −(J/c)·ln(1 − c·Ω/C)": "When ω reaches Ω. Limit: 1 µs.",
            "T = c·Ω": "From then on.",
        },
        checks=[
            Values("lock-up time", last("eventTime"), lock_up, absolute=1e-6, units="s"),
            flag("eventCount", lambda g: g.after(lock_up)),
            precisely("parts.load.speed", speed),
            precisely("links.clutch.torque", lambda g: g.mean_torque(impulse(g)), plot=True),
        ],
    )


def case_stick_slip() -> Case:
    inertia, stiffness, belt, sliding, peak, duration = 0.5, 200.0, 0.4, 10.0, 1.4, 1.5
    frequency, extra = math.sqrt(stiffness / inertia), (peak - 1) * sliding / stiffness
    first = peak * sliding / (stiffness * belt)
    slide = 2 * (math.pi - math.atan(extra * frequency / belt)) / frequency
    slips = np.arange(first, duration, slide + 2 * extra / belt)
    events = sorted(time for time in (*slips, *(slips + slide)) if time < duration)
    return Case(
        title="The events of stick-slip",
        setup="A part driven at Ω winds up a spring (k) against a load (J) whose friction slides "
        "at F and holds up to p·F.",
        rig=IN_PYTHON,
        runs=PRECISE,
        parts=[
            part("drive", drivenSpeed=belt),
            part("load", inertia=inertia, friction=sliding, peak=peak),
        ],
        links=[link("shaft", "spring", "drive", "load", stiffness=stiffness)],
        duration=duration,
        derivation={
            "t_1 = p·F/(k·Ω)": "The first slip.",
            "t_slide = 2·(π − atan(e·ω/Ω))/ω,  e = (p − 1)·F/k,  ω² = k/J": (
                "The windup swings about F/k, from e above it to e below."
            ),
            "t_stick = 2·e/Ω": "The drive winds it up again. Limit: 1 µs.",
        },
        checks=[
            Values(
                "event times",
                "events.time",
                events,
                absolute=1e-6,
                units="s",
                trace=Trace("parts.load.speed", "parts.drive.speed", units="rad/s"),
            ),
            Values(
                "slips and sticks take turns",
                lambda result: result["events.kind"] == "slip",
                np.arange(len(events)) % 2 == 0,
                basis=Basis.FLAG,
            ),
        ],
    )


def case_orders() -> Case:
    stiffness, damping, start, torque, drag = 150.0, 2.0, 0.1, 20.0, 0.8
    decay = damping / 2
    frequency = math.sqrt(stiffness - decay**2)

    def windup(g: CaseGrid) -> Array:
        swing = np.cos(frequency * g.t) + decay / frequency * np.sin(frequency * g.t)
        return np.asarray(start * np.exp(-decay * g.t) * swing)

    def speed(g: CaseGrid) -> Array:
        return math.sqrt(torque / drag) * np.tanh(math.sqrt(torque * drag) * g.t)

    signals = {"links.shaft.windup": windup, "parts.fan.speed": speed}
    series = [SeriesCheck(name, expected, Basis.ORDER) for name, expected in signals.items()]
    spring = {"stiffness": stiffness, "damping": damping, "initialWindup": start}
    ticks = [RunSpec(16 * rate, method="tick") for rate in _RATES[:4]]
    return Case(
        title="The order of each method",
        setup="A part of unit inertia swings on a damped spring (k, c), and a torque τ starts "
        "another against quadratic drag (d). With a tolerance of 1, `precise` takes each "
        "step whole.",
        rig=IN_PYTHON,
        runs=PRECISE,
        parts=[
            part("bob", inertia=1),
            part("frame", drivenSpeed=0),
            part("fan", inertia=1, torque=torque, drag=drag),
        ],
        links=[link("shaft", "spring", "bob", "frame", **spring)],
        duration=1,
        derivation={
            "φ = φ_0·exp(−σt)·(cos Ωt + (σ/Ω)·sin Ωt),  σ = c/2,  Ω² = k − σ²": "Linear.",
            "ω = √(τ/d)·tanh(√(τ·d)·t)": "Not linear, so it tries more order conditions.",
        },
        checks=[precisely(name, expected) for name, expected in signals.items()],
        convergence=[
            Convergence(check, order, runs)
            for order, runs in ((1, ticks), (4, _FIXED_STEPS[:4]))
            for check in series
        ],
    )
