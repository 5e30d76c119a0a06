"""Differentials: open, locked, and the three kinds of limited slip."""

from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import EventCheck, exact, first_order, flag, recurrence, zero
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps, integral
from .exponentials import Mode, mode_bound

# Every case drives the same input shaft (J_0, τ) through the same ratio r.
_INPUT_INERTIA, _TORQUE, _RATIO = 0.05, 40.0, 3.9
_INPUT = part("shaft", inertia=_INPUT_INERTIA, torque=_TORQUE)
_LAYOUT = "A shaft (J_0, τ) drives the left (a) and right (b) sides through ratio r. "

_BALANCE = {
    "J_0·α_0 = τ − T,  J_a·α_a = r·T/2 − L,  J_b·α_b = r·T/2 + L − D,  α_0 = r·(α_a + α_b)/2": (
        "Each part's balance, with input torque T, lock torque L and any load D on the right."
    )
}
_MEAN_MOTION = {
    "ω_0 = r·α·t,  α = (r·τ − D)/(r²·J_0 + 2·J)": (
        "With equal sides J, the lock torque drops out of their mean motion."
    )
}


def _differential(**fields: Any) -> dict[str, Any]:
    return link("diff", "differential", "left", "right", input="shaft", ratio=_RATIO, **fields)


def _mean_acceleration(both_sides: float, load: float) -> float:
    # α = (r·τ − D)/(r²·J_0 + J_a + J_b)
    return (_RATIO * _TORQUE - load) / (_RATIO**2 * _INPUT_INERTIA + both_sides)


def case_open_differential() -> Case:
    left, right, duration = 1.0, 6.0, 1.0
    # T = τ/(1 + J_0·r²·(1/J_a + 1/J_b)/4)
    torque = _TORQUE / (1 + _INPUT_INERTIA * _RATIO**2 * (1 / left + 1 / right) / 4)
    side = _RATIO * torque / 2
    return Case(
        title="Open differential",
        setup=_LAYOUT + "The left side is the lighter, like a wheel on ice.",
        parts=[_INPUT, part("left", inertia=left), part("right", inertia=right)],
        links=[_differential()],
        duration=duration,
        derivation={
            **_BALANCE,
            "T = τ/(1 + J_0·r²·(1/J_a + 1/J_b)/4)": "Open means L = 0.",
            "ω_a = r·T·t/(2·J_a),  ω_b = r·T·t/(2·J_b)": "Both get the same torque.",
        },
        checks=[
            exact("parts.left.speed", lambda g: side / left * g.t, plot=True),
            exact("parts.right.speed", lambda g: side / right * g.t, plot=True),
            exact("parts.shaft.speed", lambda g: (_TORQUE - torque) / _INPUT_INERTIA * g.t),
            exact("links.diff.torque", lambda g: g.step_torque(torque)),
            zero("links.diff.lockTorque", scale=side),
            flag("links.diff.slipping", True),
        ],
    )


def _holding(title: str, remark: str, right: float, **lock: Any) -> Case:
    left, duration = 1.0, 1.0
    acceleration = _mean_acceleration(left + right, load=0)
    # T = (J_a + J_b)·α/r,  L = (J_b − J_a)·α/2
    torque = (left + right) * acceleration / _RATIO
    lock_torque = (right - left) * acceleration / 2
    return Case(
        title=title,
        setup=_LAYOUT + remark,
        parts=[_INPUT, part("left", inertia=left), part("right", inertia=right)],
        links=[_differential(**lock)],
        duration=duration,
        derivation={
            **_BALANCE,
            "ω_a = ω_b = α·t,  α = r·τ/(r²·J_0 + J_a + J_b)": "The sides turn as one.",
            "T = (J_a + J_b)·α/r,  L = (J_b − J_a)·α/2": (
                "The lock moves torque to the heavier side."
            ),
        },
        checks=[
            exact("parts.left.speed", lambda g: acceleration * g.t, plot=True),
            exact("parts.right.speed", lambda g: acceleration * g.t),
            zero("links.diff.slip", scale=acceleration * duration),
            exact("links.diff.torque", lambda g: g.step_torque(torque)),
            exact("links.diff.lockTorque", lambda g: g.step_torque(lock_torque), plot=True),
            flag("links.diff.slipping", False),
        ],
    )


def case_locked_differential() -> Case:
    remark = "The sides are those of the open case, locked together."
    return _holding("Locked differential", remark, right=6.0, locked=True)


def case_preloaded_differential() -> Case:
    side, load, preload, start_slip = 2.0, 30.0, 38.0, 20.0
    # s' = −(2·P − D)/J
    closing_rate = (2 * preload - load) / side
    lock_time = start_slip / closing_rate
    acceleration = _mean_acceleration(2 * side, load)

    def slip(g: CaseGrid) -> Array:
        return closing_rate * np.maximum(lock_time - g.t, 0)

    def lock_impulse(g: CaseGrid) -> Array:
        return preload * np.minimum(g.t, lock_time) + load / 2 * np.maximum(g.t - lock_time, 0)

    def heat(g: CaseGrid) -> Array:
        return preload * (start_slip**2 - slip(g) ** 2) / (2 * closing_rate)

    return Case(
        title="Preloaded differential",
        setup=_LAYOUT + "The sides start with a slip s_0, and a load D drags on the right. "
        "The preload P is more than D/2, so it closes the slip and then holds.",
        parts=[
            _INPUT,
            part("left", inertia=side, initialSpeed=start_slip / 2),
            part("right", inertia=side, initialSpeed=-start_slip / 2, torque=-load),
        ],
        links=[_differential(preload=preload)],
        duration=1.5,
        derivation={
            **_BALANCE,
            **_MEAN_MOTION,
            "s = κ·max(t_1 − t, 0),  κ = (2·P − D)/J,  t_1 = s_0/κ": (
                f"J·s′ = D − 2·L, with L = P until {lock_time:.6g} s and L = D/2 after."
            ),
            "Q = P·(s_0² − s²)/(2·κ)": "Heat is the integral of P·s.",
            "|Q_n − Q| = D·κ·δ·(h − δ)/4 ≤ D·κ·h²/16": (
                "Bound: only the step that locks, after a time δ, errs. It books its mean torque "
                "against its mean slip."
            ),
        },
        checks=[
            EventCheck("lock-up time", lock_time, "links.diff.slipping", False),
            exact("links.diff.slip", slip, plot=True),
            exact("links.diff.lockTorque", lambda g: g.mean_torque(lock_impulse(g)), plot=True),
            exact("parts.shaft.speed", lambda g: _RATIO * acceleration * g.t),
            first_order("links.diff.loss", heat, lambda g: load * closing_rate * g.h**2 / 16),
        ],
    )


def case_biased_differential() -> Case:
    left, right, bias = 1.0, 6.0, 3.0
    drive = Steps({0: _TORQUE, 1.0: -_TORQUE / 8})

    def left_share(g: CaseGrid) -> Array:
        return np.where(drive.held(g) > 0, 1, bias) / (1 + bias)

    def axle_torque(g: CaseGrid) -> Array:
        # r·T = r·τ/(1 + J_0·r²·(q/J_a + (1 − q)/J_b)/2)
        mobility = left_share(g) / left + (1 - left_share(g)) / right
        return _RATIO * drive.held(g) / (1 + _INPUT_INERTIA * _RATIO**2 * mobility / 2)

    def left_torque(g: CaseGrid) -> Array:
        return left_share(g) * axle_torque(g)

    def right_torque(g: CaseGrid) -> Array:
        return axle_torque(g) - left_torque(g)

    return Case(
        title="Biased differential, slipping",
        setup=_LAYOUT + "The sides' inertias differ by more than the bias B, so the left runs "
        "ahead. Then the torque reverses, as in engine braking, with the left still the faster.",
        parts=[_INPUT, part("left", inertia=left), part("right", inertia=right)],
        links=[_differential(bias=bias)],
        inputs={"shaft.torque": drive},
        duration=1.5,
        derivation={
            **_BALANCE,
            "q = 1/(1 + B) for τ > 0,  q = B/(1 + B) for τ < 0": (
                "The faster side's share of r·T: friction drives the slower side B times harder, "
                "and brakes the faster side B times harder."
            ),
            "T = τ/(1 + J_0·r²·(q/J_a + (1 − q)/J_b)/2)": "The balance, with those shares.",
            "ω_a = ∫q·r·T/J_a dt,  ω_b = ∫(1 − q)·r·T/J_b dt": "Each side's speed.",
        },
        checks=[
            exact("parts.left.linkTorque", left_torque, plot=True),
            exact("parts.right.linkTorque", right_torque, plot=True),
            exact("links.diff.lockTorque", lambda g: (right_torque(g) - left_torque(g)) / 2),
            exact("parts.left.speed", lambda g: integral(g, left_torque(g)) / left),
            exact("parts.right.speed", lambda g: integral(g, right_torque(g)) / right),
            flag("links.diff.slipping", True),
        ],
    )


def case_biased_differential_holding() -> Case:
    remark = "The sides' inertias differ by less than the bias, so the lock holds."
    return _holding("Biased differential, holding", remark, right=2.5, bias=3.0)


def case_viscous_differential() -> Case:
    side, load, damping = 2.0, 30.0, 3.0
    # J·s' = D − 2·c·s
    steady = load / (2 * damping)
    mode = Mode(mu=-2 * damping / side, amplitude=-steady, steady=steady)
    acceleration = _mean_acceleration(2 * side, load)
    return Case(
        title="Viscous differential",
        setup=_LAYOUT + "A load D drags on the right, and a viscous coupling c resists the slip s.",
        parts=[_INPUT, part("left", inertia=side), part("right", inertia=side, torque=-load)],
        links=[_differential(damping=damping)],
        duration=2.0,
        derivation={
            **_BALANCE,
            **_MEAN_MOTION,
            "s = S·(1 − exp(μt)),  S = D/(2·c),  μ = −2·c/J": "J·s′ = D − 2·L, with L = c·s.",
            "s_n = S·(1 − (1 − μh)⁻ⁿ)": "Recurrence: implicit Euler with step h.",
            **mode_bound("|s_n − s| ≤ S·ε"),
        },
        checks=[
            first_order("links.diff.slip", mode.continuous, mode.error_bound, plot=True),
            recurrence("links.diff.slip", mode.stepped, plot=True),
            recurrence("links.diff.lockTorque", lambda g: damping * mode.stepped(g)),
            exact("parts.shaft.speed", lambda g: _RATIO * acceleration * g.t),
        ],
    )
