"""What drives a machine: torque curves with their rev limits, and parts driven at a set speed."""

import math

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Derived, column, exact, final, first_order, recurrence, zero
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..common import RPM
from .exponentials import BOUND_DERIVATION, Mode

_RUN_UP = {
    "ω = τ·t/J until t_1 = J·ω_1/τ": "The curve is flat at τ up to the speed ω_1.",
    "ω = ω_2 − (ω_2 − ω_1)·exp(μ·(t − t_1)),  μ = −τ/(J·(ω_2 − ω_1))": (
        "Then it falls in a straight line to 0 at the limit ω_2, which is never passed."
    ),
    "ω_n = ω_2 − (ω_2 − τ·m·h/J)·(1 − μh)ᵐ⁻ⁿ,  m = ⌊t_1/h⌋": (
        "Recurrence: m steps end on the flat part, and all later ones on the slope."
    ),
}


class _RunUp:
    """An inertia run up from rest by a flat torque curve that falls to zero: see `_RUN_UP`."""

    def __init__(self, inertia: float, torque: float, knee_rpm: float, limit_rpm: float) -> None:
        self.inertia = inertia
        self.curve = [[0, torque], [knee_rpm, torque], [limit_rpm, 0]]
        self.limit, self.gap = limit_rpm * RPM, (limit_rpm - knee_rpm) * RPM
        self.acceleration = torque / inertia
        self.knee_time = knee_rpm * RPM / self.acceleration
        self.mu = -self.acceleration / self.gap

    def continuous(self, g: CaseGrid) -> Array:
        approach = self.limit - self.gap * np.exp(self.mu * np.maximum(g.t - self.knee_time, 0))
        return np.where(g.t < self.knee_time, self.acceleration * g.t, approach)

    def stepped(self, g: CaseGrid) -> Array:
        flat_steps = math.floor(self.knee_time / g.h)
        gap = self.limit - self.acceleration * flat_steps * g.h
        approach = self.limit - gap * (1 - self.mu * g.h) ** np.minimum(flat_steps - g.n, 0)
        return np.where(g.n <= flat_steps, self.acceleration * g.t, approach)

    def error_bound(self, g: CaseGrid) -> float:
        # (ω_2 − ω_1)·(|μh|²/2 + ε)
        return self.gap * (self.mu * g.h) ** 2 / 2 + Mode(self.mu, self.gap).error_bound(g)


def _overshoot(limit: float) -> Derived:
    return Derived(
        "engine speed past the limit",
        "rad/s",
        lambda run: np.maximum(np.abs(column(run, "parts.engine.speed")) - limit, 0),
    )


def case_rev_limit() -> Case:
    engine = _RunUp(inertia=0.3, torque=200, knee_rpm=6000, limit_rpm=7200)
    return Case(
        title="Rev limit",
        setup="An unloaded engine (J) runs up from rest at full throttle, on a torque curve that "
        "ends at 0 N·m.",
        parts=[part("engine", inertia=engine.inertia, curve=engine.curve, throttle=1)],
        duration=2.5,
        derivation={
            **_RUN_UP,
            **BOUND_DERIVATION,
            "|ω_n − ω| ≤ (ω_2 − ω_1)·(|μh|²/2 + ε)": (
                "Bound: the step across ω_1 adds at most h²/2 times the largest |ω″|, "
                "and no later step enlarges that."
            ),
        },
        checks=[
            first_order("parts.engine.speed", engine.continuous, engine.error_bound, plot=True),
            recurrence("parts.engine.speed", engine.stepped),
            recurrence("parts.engine.rpm", lambda g: engine.stepped(g) / RPM),
            recurrence(
                "parts.engine.torque",
                lambda g: g.mean_torque(engine.inertia * engine.stepped(g)),
                plot=True,
            ),
            zero(_overshoot(engine.limit), scale=engine.limit),
        ],
    )


def _sharp_limit(title: str, remark: str, throttle: float, ratio: float) -> Case:
    crank, load = 0.2, 1.0
    # J = J_a + J_b/r²
    engine = _RunUp(inertia=crank + load / ratio**2, torque=200, knee_rpm=7150, limit_rpm=7200)
    return Case(
        title=title,
        setup="An engine (J_a) drives a load (J_b) through ratio r. Its curve falls to 0 within "
        "50 rpm, far less than one step gains at 30 or 60 Hz. " + remark,
        parts=[
            part("engine", inertia=crank, curve=engine.curve, throttle=throttle),
            part("load", inertia=load),
        ],
        links=[link("gear", "gear", "engine", "load", ratio=ratio)],
        duration=2.0,
        derivation={
            "ω_a = throttle·ω,  ω_b = ω_a/r,  J = J_a + J_b/r²": (
                "The throttle is ±1, and the load is reflected to the engine."
            ),
            **_RUN_UP,
        },
        checks=[
            recurrence("parts.engine.speed", lambda g: throttle * engine.stepped(g), plot=True),
            recurrence(
                "parts.load.speed", lambda g: throttle * engine.stepped(g) / ratio, plot=True
            ),
            zero(_overshoot(engine.limit), scale=engine.limit),
            final("parts.load.speed", throttle * engine.limit / ratio),
        ],
    )


def case_rev_limit_reverse() -> Case:
    remark = "The gear is in reverse."
    return _sharp_limit("Sharp rev limit in reverse gear", remark, throttle=1, ratio=-3.2)


def case_rev_limit_negative_throttle() -> Case:
    remark = "Negative throttle mirrors the curve, and the limit with it."
    return _sharp_limit("Sharp rev limit under negative throttle", remark, throttle=-1, ratio=3.2)


def case_immovable_parts() -> Case:
    inertia, fast, slow, agreement = 2.0, 10.0, 4.0, 0.6
    second = Steps({0: slow, agreement: fast})

    def speed(g: CaseGrid) -> Array:
        return np.where(g.n > 0, (fast + second.held(g)) / 2, (fast + slow) / 2)

    return Case(
        title="Two immovable parts that disagree",
        setup="A rotor (J) is shafted to two parts driven at different speeds, ω_1 and ω_2. No "
        "motion satisfies both shafts until ω_2 is raised to ω_1.",
        parts=[
            part("first", drivenSpeed=fast),
            part("rotor", inertia=inertia, initialSpeed=(fast + slow) / 2),
            part("second", drivenSpeed=slow),
        ],
        links=[link("left", "shaft", "first", "rotor"), link("right", "shaft", "rotor", "second")],
        inputs={"second.drivenSpeed": second},
        duration=1.0,
        derivation={
            "ω = (ω_1 + ω_2)/2": "The speed with the least (ω_1 − ω)² + (ω − ω_2)².",
            "net link torque = J·Δω/h": "The torques stay finite, and balance the rotor.",
            "settled ⇔ ω_1 = ω_2": "The conflict is reported for as long as it lasts.",
        },
        checks=[
            exact("parts.rotor.speed", speed, plot=True),
            exact("links.left.slip", lambda g: fast - speed(g), plot=True),
            exact("links.right.slip", lambda g: fast - speed(g)),
            exact("parts.first.speed", fast),
            exact("parts.rotor.linkTorque", lambda g: g.mean_torque(inertia * speed(g))),
        ],
        settled=lambda g: g.after(agreement),
    )
