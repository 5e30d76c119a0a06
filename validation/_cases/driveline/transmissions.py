"""Gears that lose power, lock themselves, vary their ratio or shift."""

import math
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import (
    Basis,
    SeriesCheck,
    Values,
    exact,
    final,
    flag,
    last,
    recurrence,
    zero,
)
from ..._harness.convergence import Convergence
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Sampled, Steps
from ..both_methods import both_methods_case, last_event, ramps

_J_A, _J_B, _RATIO = 0.05, 2.0, 10.0
_PAIR = (part("a", inertia=_J_A), part("b", inertia=_J_B))


def _lossy_gear(forward: float, backward: float) -> dict[str, Any]:
    return link("gear", "gear", "a", "b", ratio=_RATIO, efficiency=forward, backEfficiency=backward)


def case_efficiency() -> Case:
    forward, backward, on_a, on_b = 0.9, 0.7, 5.0, 40.0
    a_drives = _RATIO * forward * on_a / (_J_B + forward * _RATIO**2 * _J_A)
    b_drives = on_b / (_J_B + _RATIO**2 * _J_A / backward)
    speed = ramps(0, {0: a_drives, 1: b_drives})

    def heat(g: CaseGrid) -> Array:
        first = np.minimum(speed(g), a_drives) ** 2 / 2
        second = speed(g) ** 2 / 2 - first
        gained_by_b, gained_by_a = _J_B * first, _RATIO**2 * _J_A * second
        return np.asarray((1 / forward - 1) * gained_by_b + (1 / backward - 1) * gained_by_a)

    return both_methods_case(
        title="Gear efficiency both ways",
        setup="A gear (r) is sped up from side a with the efficiency η, then from side b with η_b.",
        parts=_PAIR,
        links=[_lossy_gear(forward, backward)],
        inputs={"a.torque": Steps({0: on_a, 1: 0}), "b.torque": Steps({0: 0, 1: on_b})},
        duration=2,
        derivation={
            "α_b = η·r·τ_a / (J_b + η·r²·J_a)": "b gets η of the power that a gives.",
            "α_b = τ_b / (J_b + r²·J_a/η_b)": "a gets η_b of the power that b gives.",
            "Q = (1/η − 1)·ΔE": "In each phase, with ΔE what the driven side gains.",
        },
        checks=[
            exact("parts.b.speed", speed, plot=True),
            exact("links.gear.loss", heat),
            exact(
                "links.gear.outputTorque",
                lambda g: g.mean_torque(_J_B * speed(g) - ramps(0, {1: on_b})(g)),
            ),
        ],
    )


def _under_load(title: str, backward: float) -> Case:
    forward, load = 0.4, 100.0
    least, most, excess = backward * load / _RATIO, load / (forward * _RATIO), 2.0
    lifting = excess / (_RATIO * _J_A + _J_B / (forward * _RATIO))
    lowering = -excess / (_RATIO * _J_A + backward * _J_B / _RATIO)
    # Just inside each end of the band, past one end, back inside it, and past the other.
    torques = {0: least + 1e-6, 0.2: most - 1e-6, 0.4: most + excess, 0.8: most - 3 * excess}
    stop = 0.8 + 0.4 / 3
    torques |= {1.2: least - excess}
    speed = ramps(0, {0.4: lifting, 0.8: -3 * lifting, stop: 0, 1.2: lowering})
    return both_methods_case(
        title=title,
        setup=f"A load L hangs on side b of a gear with η = {forward:g} and η_b = {backward:g}. "
        "The torque τ on side a tries both ends of the band in which it sticks, lifts the load, "
        "lets it stop, and lowers it.",
        parts=[_PAIR[0], _PAIR[1] | {"torque": -load}],
        links=[_lossy_gear(forward, backward)],
        inputs={"a.torque": Steps(torques)},
        duration=1.6,
        derivation={
            "η_b·L/r ≤ τ ≤ L/(η·r)": (
                "It sticks while it could start neither way. With η_b ≤ 0 the band holds τ = 0."
            ),
            "α_b = (τ − L/(η·r)) / (r·J_a + J_b/(η·r))": "While the load rises.",
            "α_b = (τ − η_b·L/r) / (r·J_a + η_b·J_b/r)": "While it sinks.",
        },
        checks=[exact("parts.b.speed", speed, plot=True)],
    )


def case_sticking_gear() -> Case:
    return _under_load("Lossy gear that sticks", backward=0.3)


def case_self_locking() -> Case:
    return _under_load("Self-locking gear", backward=-0.5)


def case_cvt() -> Case:
    j_a, j_b, start, rise, rate = 0.5, 2.0, 30.0, 2.0, 960
    energy = (j_a + j_b) * start**2 / 2

    def ratio(t: Array) -> Array:
        return 1 + rise * t

    def stepped(g: CaseGrid) -> Array:
        ratios = np.r_[1, ratio(g.t[:-1])]
        kept = (j_a * ratios[:-1] * ratios[1:] + j_b) / (j_a * ratios[1:] ** 2 + j_b)
        return np.cumprod([start, *kept])

    def most_heat(g: CaseGrid) -> float:
        return j_a * (rise * start) ** 2 * g.h / 2

    heat = SeriesCheck("links.cvt.loss", 0, Basis.FIRST_ORDER, energy, most_heat)
    lossless = SeriesCheck(
        "parts.b.speed",
        lambda g: np.sqrt(2 * energy / (j_a * ratio(g.t) ** 2 + j_b)),
        Basis.FIRST_ORDER,
    )
    return both_methods_case(
        title="Continuously variable ratio",
        setup="Two coasting parts are joined by a gear whose ratio r rises from 1 to 3 in 1 s.",
        parts=[part("a", inertia=j_a, initialSpeed=start), part("b", inertia=j_b)],
        links=[link("cvt", "gear", "a", "b", ratio=1)],
        inputs={"cvt.ratio": Sampled("1 + 2·t", ratio, 1, rate)},
        duration=1,
        derivation={
            "ω_b = √(2·E / (J_a·r² + J_b))": "The limit of small steps: E is kept.",
            "ω_b′ = ω_b·(J_a·r·r′ + J_b) / (J_a·r′² + J_b)": (
                "Recurrence: each step's new ratio r′ is a small impact."
            ),
            "Q ≤ J_a·(ω_0·dr/dt)²·h·t/2": (
                "Bound: an impact takes less than the energy of a's jump in speed at a steady b."
            ),
        },
        checks=[recurrence("parts.b.speed", stepped, plot=True), heat],
        convergence=[Convergence(heat, order=1), Convergence(lossless, order=1)],
    )


def case_gearbox() -> Case:
    j_a, j_b, start, sync, ratios = 0.1, 8.0, 12.0, 25.0, (4.0, 2.5, -3.0)
    first, second, reverse = ratios

    def shift(fast: float, slow: float, ratio: float) -> tuple[float, float]:
        """Its length and its heat."""
        slip = fast - ratio * slow
        length = slip / (sync * (1 / j_a + ratio**2 / j_b))
        return length, sync * slip * length / 2

    up, up_heat = shift(first * start, start, second)
    in_second = start + second * sync / j_b * up
    back, back_heat = shift(second * in_second, in_second, reverse)

    def engaged(g: CaseGrid) -> Array:
        phases = [g.after(0.8 + back), g.after(0.6), g.after(0.2 + up), g.after(0.2)]
        return np.select(phases, [-1.0, 0.0, 2.0, 0.0], 1.0)

    def synchronising(g: CaseGrid) -> Array:
        return np.asarray((engaged(g) == 0) & (g.after(0.8) | ~g.after(0.6)), np.float64)

    def while_matching(in_upshift: float, in_reversal: float) -> dict[float, float]:
        return {0.2: in_upshift, 0.2 + up: 0, 0.8: in_reversal, 0.8 + back: 0}

    speed_a = ramps(first * start, while_matching(-sync / j_a, -sync / j_a))
    speed_b = ramps(start, while_matching(second * sync / j_b, reverse * sync / j_b))
    return both_methods_case(
        title="Synchronised gearbox",
        setup="Between two coasting parts, a gearbox with the synchroniser torque T_s goes from "
        "first gear to second, to neutral, and to reverse.",
        parts=[part("a", inertia=j_a), part("b", inertia=j_b, initialSpeed=start)],
        links=[link("box", "gearbox", "a", "b", ratios=list(ratios), syncTorque=sync)],
        inputs={"box.gear": Steps({0: 1, 0.2: 2, 0.6: 0, 0.8: -1})},
        duration=1.2,
        derivation={
            "α_a = −T_s/J_a,  α_b = r·T_s/J_b": "While it matches speeds for ratio r.",
            "t = s / (T_s·(1/J_a + r²/J_b)),  Q = T_s·s·t/2": (
                "The length and the heat of a shift that starts with the slip s = ω_a − r·ω_b."
            ),
        },
        checks=[
            exact("parts.a.speed", speed_a, plot=True),
            exact("parts.b.speed", speed_b),
            flag("links.box.engagedGear", engaged),
            flag("links.box.synchronising", synchronising),
            final("links.box.loss", up_heat + back_heat),
            last_event("reverse engages", 0.8 + back),
        ],
    )


def case_clutch_to_clutch() -> Case:
    inertia, torque, capacity, shift_time, output, ratio = 0.4, 100.0, 400.0, 0.8, 100.0, 2.0
    slip, rate = (ratio - 1) * output, capacity / shift_time
    taken_over, matching = torque / rate, math.sqrt(2 * inertia * slip / rate)
    heat = slip * torque * (taken_over / 2 + 2 * matching / 3) + inertia * slip**2 / 2
    # The trapezoid rule's error in τ·∫slip dt, at the longest tick.
    bound = torque * (rate * matching / inertia) * (1 / 30) ** 2 / 12

    def speed(g: CaseGrid) -> Array:
        since = np.clip(g.t - taken_over, 0, matching)
        return np.asarray(ratio * output - rate * since**2 / (2 * inertia))

    box = {
        "name": "box",
        "gears": {"1": ["low"], "2": ["high"]},
        "gear": 1,
        "shiftTime": shift_time,
    }
    return both_methods_case(
        title="Clutch-to-clutch upshift",
        setup="An engine (J, τ) shifts up into an output at a steady speed. The new clutch starts "
        "with the slip Δ, and its torque rises at the rate c.",
        parts=[
            part("engine", inertia=inertia, torque=torque),
            part("pinion", inertia=0.01),
            part("output", drivenSpeed=output),
        ],
        links=[
            link("low", "clutch", "engine", "pinion", capacity=capacity),
            link("mesh", "gear", "pinion", "output", ratio=ratio),
            link("high", "clutch", "engine", "output", capacity=capacity),
        ],
        keys={"transmissions": [box], "start": "engaged"},
        inputs={"box.gear": Steps({0: 2})},
        duration=1,
        derivation={
            "t_1 = τ/c": "Until then the old clutch holds the rest of τ. Then it overruns.",
            "slip = Δ − c·(t − t_1)²/(2·J)": "The excess slows the engine, for t_2 = √(2·J·Δ/c).",
            "Q = Δ·τ·(t_1/2 + 2·t_2/3) + J·Δ²/2": "The new clutch's heat. The old one has none.",
            "|ΔQ| ≤ τ·c·t_2·h²/(12·J)": "The ramp is a staircase of its means over each tick.",
        },
        checks=[
            exact("parts.engine.speed", speed, plot=True),
            Values(
                "heat of the shift",
                last("links.high.loss"),
                heat,
                absolute=bound * (1 + 1e-6),
                units="J",
            ),
            zero("links.low.loss", scale=heat),
        ],
    )
