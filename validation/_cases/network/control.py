"""Loops that expressions and charts close inside the model."""

import math
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, part
from ..._harness.checks import Basis, Values, column, exact, exact_values, recurrence, within
from ..._harness.convergence import Convergence
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..._harness.rigs import procedure
from ..._harness.traces import Trace

# A PI loop that is critically damped, with both poles at −_POLE.
_INERTIA, _POLE, _TARGET = 2.0, 2.0, 10.0
_GAINS = {"target": _TARGET, "p": 2 * _INERTIA * _POLE, "i": _INERTIA * _POLE**2}
_SAMPLED_PI = {
    "e[n+1] = (2 − α − β)·e[n] − (1 − α)·e[n−1]": (
        "Each tick holds p·e + i·h·Σe. Here α = p·h/J and β = i·h²/J."
    ),
    "e[n] = A·z_1ⁿ + B·z_2ⁿ": "With that recurrence's roots z, and A and B from two errors.",
}


def _sampled_error(h: float, n: Array, first: float, second: float) -> Array:
    alpha, beta = 2 * _POLE * h, (_POLE * h) ** 2
    mean, gap = 1 - (alpha + beta) / 2, math.sqrt(((alpha + beta) / 2) ** 2 - beta)
    slow, fast = mean + gap, mean - gap
    share = (second - fast * first) / (slow - fast)
    return np.asarray(share * slow**n + (first - share) * fast**n)


def _continuous_error(t: Array, first: float) -> Array:
    return np.asarray(first * (1 - _POLE * t) * np.exp(-_POLE * t))


def case_pi_speed_loop() -> Case:
    def sampled(g: CaseGrid) -> Array:
        second = _TARGET * (1 - 2 * _POLE * g.h - (_POLE * g.h) ** 2)
        return _TARGET - _sampled_error(g.h, g.n, _TARGET, second)

    speed = "parts.rotor.speed"
    continuous = exact(speed, lambda g: _TARGET - _continuous_error(g.t, _TARGET))
    return Case(
        title="A PI speed loop",
        setup="A critically damped PI controller takes a rotor from rest to 10 rad/s.",
        parts=[part("rotor", inertia=_INERTIA, torque=f"pid(target - {speed}, p, i, 0)")],
        keys={"parameters": _GAINS},
        duration=4,
        derivation={
            "e = r·(1 − a·t)·exp(−a·t)": "J·e″ + p·e′ + i·e = 0, with p = 2·J·a and i = J·a².",
            **_SAMPLED_PI,
        },
        checks=[recurrence(speed, sampled, plot=True)],
        convergence=[Convergence(continuous, 1)],
    )


def case_anti_windup() -> Case:
    limit = 16.0
    band = limit / _GAINS["p"]
    leaves = _INERTIA * (_TARGET - band) / limit

    def sampled(g: CaseGrid) -> Array:
        since = np.maximum(g.n - round(leaves / g.h), 0)
        error = _sampled_error(g.h, since, band, band - limit * g.h / _INERTIA)
        return np.where(since > 0, _TARGET - error, limit * g.t / _INERTIA)

    def continuous(g: CaseGrid) -> Array:
        error = _continuous_error(g.t - leaves, band)
        return np.where(g.after(leaves), _TARGET - error, limit * g.t / _INERTIA)

    speed = "parts.rotor.speed"
    torque = f"pid(target - {speed}, p, i, 0, -limit, limit)"
    return Case(
        title="A PI loop that saturates",
        setup="The same loop has only 16 N·m, so it spends its first second at that limit.",
        parts=[part("rotor", inertia=_INERTIA, torque=torque)],
        keys={"parameters": _GAINS | {"limit": limit}},
        duration=5,
        derivation={
            "ω = L·t/J, until e = L/p": "The integral stays at 0 while p·e alone is past L.",
            "e = (L/p)·(1 − a·s)·exp(−a·s)": (
                "At the time s after that. The overshoot is exp(−2)·L/p, however large the step."
            ),
            **_SAMPLED_PI,
        },
        checks=[recurrence(speed, sampled, plot=True)],
        convergence=[Convergence(exact(speed, continuous), 1)],
    )


def case_lag() -> Case:
    rises, falls, height = 0.2, 1.0, 5.0
    seconds = {"slow": 0.3, "quick": 0.002}

    def response(tau: float, g: CaseGrid) -> Array:
        up, down = (-np.expm1(-np.maximum(g.t - start, 0) / tau) for start in (rises, falls))
        return np.asarray(height * (up - down))

    return Case(
        title="First-order lags",
        setup="A pulse of torque passes through lags of 0.3 s and of 2 ms, far under the step.",
        parts=[part(name, inertia=1, torque=f"lag(u, {tau})") for name, tau in seconds.items()],
        keys={"inputs": {"u": 0}},
        inputs={"inputs.u": Steps({0: 0, rises: height, falls: 0})},
        duration=2,
        derivation={"y = u·(1 − exp(−t/τ))": "For each edge. It is exact for a held input."},
        checks=[
            exact(f"parts.{name}.torque", partial(response, tau), plot=True)
            for name, tau in seconds.items()
        ],
    )


def case_thermostat() -> Case:
    ambient, low, high = 293.15, 323.15, 343.15
    capacity, cooling, power, period = 50.0, 10.0, 1000.0, 0.001
    tau, hottest = capacity / cooling, ambient + power / cooling
    heats = tau * math.log((hottest - low) / (hottest - high))
    cools = tau * math.log((high - ambient) / (low - ambient))
    # A spell starts past its threshold by up to a period at the other spell's slope.
    slopes = ((low - ambient) / (hottest - low), (hottest - high) / (high - ambient))
    limits = [
        period * (1 + slope + spell / (2 * tau))
        for slope, spell in zip(slopes, (heats, cools), strict=True)
    ]
    cycles = 4

    def spells(result: xr.Dataset) -> Array:
        """Each began its own time before the row that is the first to show it."""
        time, spent = column(result, "time"), column(result, "charts.thermostat.time")
        rows = np.flatnonzero(np.diff(column(result, "charts.thermostat.state"))) + 1
        return np.diff(time[rows] - spent[rows], prepend=period)

    transitions = [
        {"from": "on", "to": "off", "when": "parts.disc.temperature > '70 degC'"},
        {"from": "off", "to": "on", "when": "parts.disc.temperature < '50 degC'"},
    ]
    heat = {"heatCapacity": capacity, "cooling": cooling, "initialTemperature": low}
    return Case(
        title="A thermostat's cycle",
        setup="A chart applies a brake of 1 kW until its disc is at 70 °C, and again at 50 °C.",
        parts=[part("disc", drivenSpeed=100, brake="10 * charts.thermostat.on", **heat)],
        keys={
            "period": period,
            "charts": [{"name": "thermostat", "states": ["on", "off"], "transitions": transitions}],
        },
        duration=18,
        derivation={
            "t_on = τ·ln((T_∞ − T_low)/(T_∞ − T_high))": "With τ = C/G and T_∞ = T_0 + P/G.",
            "t_off = τ·ln((T_high − T_0)/(T_low − T_0))": "It cools towards the ambient T_0.",
            "|Δt| ≤ h·(1 + s + t/2τ)": (
                "A threshold is seen up to a period h late, which the next spell makes up at the "
                "ratio s of their slopes. Implicit Euler lengthens τ by h/2 at most."
            ),
        },
        checks=[
            Values(
                "length of each spell",
                spells,
                [heats, cools] * cycles,
                absolute=limits * cycles,
                units="s",
                names=["on", "off"] * cycles,
                basis=Basis.FIRST_ORDER,
            ),
            within(
                "parts.disc.temperature",
                (low + high) / 2,
                (high - low) / 2 + period * (hottest - high) / tau,
                plot=True,
            ),
        ],
    )


def case_linearised_loop() -> Case:
    from scipy.linalg import expm

    drag, speed, step, period, poles = 0.05, 20.0, 1e-3, 1e-4, np.array([-7.0, -2.0, -1.0])
    # The gains and the lag that put the poles there.
    _, second, first, zeroth = np.poly(poles)
    slope = 2 * drag * speed
    lag = 1 / (second - slope / _INERTIA)
    p, i = first * _INERTIA * lag - slope, zeroth * _INERTIA * lag
    times, output = np.linspace(0, 4, 9), "parts.rotor.speed"
    residues = (p * poles + i) / (
        _INERTIA * lag * poles * np.polyval([3, 2 * second, first], poles)
    )
    response = 1 + np.exp(np.outer(times, poles)) @ residues

    def measure(model: Any, *_: object) -> dict[str, Any]:
        network = ShaftNetwork(**model)
        network.step(30.0)
        a, b, c, _d = network.linearize("inputs.target", output)
        run = column(network.simulate(4, 0.5, {"inputs.target": speed + step}), output)
        linear = [(c @ np.linalg.solve(a, (expm(a * t) - np.eye(3)) @ b)).item() for t in times]
        return {
            "poles": np.sort(np.linalg.eigvals(a).real),
            "linear": linear,
            "gap": (run - run[0]) / step - linear,
        }

    return Case(
        title="A linearised closed loop against its run",
        setup="A PI controller holds a fan at 20 rad/s through a lagging motor. The loop is "
        "linearised there, and then its target rises by 0.001 rad/s.",
        rig=procedure("its linear model and a run", measure),
        parts=[
            part(
                "rotor",
                inertia=_INERTIA,
                drag=drag,
                torque=f"lag(pid(target - {output}, p, i, 0), tau)",
            )
        ],
        keys={
            "period": period,
            "parameters": {"p": p, "i": i, "tau": lag},
            "inputs": {"target": speed},
        },
        derivation={
            "Q = s·(J·s + 2·c·ω)·(τ·s + 1) + p·s + i": "The drag c·ω² has the slope 2·c·ω. The "
            "gains and τ put the roots of Q at −1, −2 and −7.",
            "y = 1 + Σ (p·s_k + i)·exp(s_k·t)/(s_k·Q′(s_k))": "The response to a unit step.",
            "|Δy| ≤ h·max|s_k| + Δω/ω": "The run is sampled at h, and its drag is not linear.",
        },
        checks=[
            exact_values("poles", "poles", poles, "1/s"),
            exact_values("step response of the linear model", "linear", response),
            Values("run less linear model", "gap", 0 * times, absolute=7 * period + step / speed),
        ],
    )


def case_delay_stability() -> Case:
    from scipy.special import lambertw

    period, samples, duration = 0.02, 25, 20
    delay = samples * period
    limit = 2 * math.sin(math.pi / (4 * samples + 2)) / period
    gains = {"under": 0.95 * limit, "at": limit, "over": 1.05 * limit}

    def growth(result: xr.Dataset) -> list[float]:
        # For x = A exp(σ t) cos(ω t + φ),  x(t)² − x(t − s) x(t + s) = (A exp(σ t) sin(ω s))².
        def square(name: str, t: float) -> float:
            speeds = column(result, f"parts.{name}.speed")
            before, x, after = np.interp([t - 0.5, t, t + 0.5], column(result, "time"), speeds)
            return float(x * x - before * after)

        return [math.log(square(name, 19) / square(name, 10)) / (2 * 9) for name in gains]

    def sampled(gain: float) -> float:
        roots = np.roots([1, -1, *[0] * (samples - 1), gain * period])
        return math.log(np.abs(roots).max()) / period

    lag = delay + period / 2
    continuous = [lambertw(-gain * lag).real / lag for gain in gains.values()]
    rates = partial(Values, measured=growth, units="1/s", names=list(gains))
    return Case(
        title="The stability limit of a delay",
        setup="Three rotors are braked by their speed of 0.5 s ago, with gains 5 % under the "
        "limit, at it, and 5 % over it.",
        parts=[
            part(n, inertia=1, initialSpeed=1, torque=f"-{k} * delay(parts.{n}.speed, {delay})")
            for n, k in gains.items()
        ],
        keys={"period": period},
        duration=duration,
        derivation={
            "z^(m+1) − z^m + k·h = 0": "For a delay of m periods h. The growth is ln|z|/h.",
            "k·h = 2·sin(π/(4·m + 2))": "There |z| = 1. It tends to k·D = π/2.",
            "σ = Re W(−k·D)/D": "Unsampled, by Lambert's W. The hold adds h/2 to the delay D.",
            "|Δσ| ≤ k·(k·h)²/24": "The hold also lowers the gain, by (ω·h)²/24 with ω near k.",
        },
        checks=[
            rates(
                "growth rates",
                expected=list(map(sampled, gains.values())),
                absolute=1e-9 * limit,
                trace=Trace(*(f"parts.{name}.speed" for name in gains), units="rad/s"),
                basis=Basis.RECURRENCE,
            ),
            rates(
                "growth rates, against the unsampled loop",
                expected=continuous,
                absolute=limit * (limit * period) ** 2 / 24,
            ),
        ],
    )
