"""Springs: where implicit Euler is first order, and removes energy of its own."""

import math

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import exact, final, first_order, recurrence, weighted_sum, zero
from ..._harness.convergence import Convergence
from ..._harness.grid import CaseGrid
from .exponentials import Mode, mode_bound

# Every case joins the same two parts. Their relative motion has J = J_a·J_b/(J_a + J_b).
_J_A, _J_B = 1.0, 3.0
_REDUCED = _J_A * _J_B / (_J_A + _J_B)

_MOMENTUM = weighted_sum(
    "total angular momentum", "N.m.s", {"parts.a.speed": _J_A, "parts.b.speed": _J_B}
)

_STEP_RESPONSE = {
    "J·φ″ + c·φ′ + k·φ = k·Φ,  J = J_a·J_b/(J_a + J_b),  Φ = τ·J/(k·J_a)": (
        "The windup φ, and its steady value Φ."
    ),
    "φ = Φ − Re[A·exp(μt)],  μ = −σ + iΩ,  A = Φ·(1 − iσ/Ω)": (
        "From rest, with σ = c/(2·J) and Ω² = k/J − σ²."
    ),
    "φ_n = Φ − Re[A·(1 − μh)⁻ⁿ]": "Recurrence: implicit Euler with step h.",
    "T = k·φ + c·φ′,  J_a·ω_a + J_b·ω_b = τ·t": "The torque, and the total momentum.",
}


def _step_response(torque: float, stiffness: float, damping: float) -> Mode:
    """The windup, which dies away to its steady value: see `_STEP_RESPONSE`."""
    steady = torque * _REDUCED / (stiffness * _J_A)
    decay = damping / (2 * _REDUCED)
    frequency = math.sqrt(stiffness / _REDUCED - decay**2)
    return Mode(complex(-decay, frequency), -steady * complex(1, -decay / frequency), steady)


def case_spring() -> Case:
    stiffness, start = 7.5, 0.4
    frequency = math.sqrt(stiffness / _REDUCED)
    windup = Mode(mu=1j * frequency, amplitude=start)
    energy = stiffness * start**2 / 2

    swing = first_order("links.spring.windup", windup.continuous, windup.error_bound, plot=True)

    def removed(g: CaseGrid) -> Array:
        return energy * (1 - (1 + (frequency * g.h) ** 2) ** -g.n)

    return Case(
        title="Undamped spring",
        setup="Two free parts (J_a, J_b) are released with their spring (k) wound to φ_0. Implicit "
        "Euler damps the swing, and the ledger must book that as numerical, not as heat.",
        parts=[part("a", inertia=_J_A), part("b", inertia=_J_B)],
        links=[link("spring", "spring", "a", "b", stiffness=stiffness, initialWindup=start)],
        duration=2.0,
        derivation={
            "φ = φ_0·cos(Ωt),  Ω² = k·(1/J_a + 1/J_b)": (
                f"One mode, μ = iΩ, at {frequency / math.tau:.4g} Hz."
            ),
            "φ_n = φ_0·Re[(1 − μh)⁻ⁿ]": "Recurrence: implicit Euler with step h.",
            "numerical = (k·φ_0²/2)·(1 − (1 + Ω²h²)⁻ⁿ)": (
                "Each step divides the energy by |1 − μh|²."
            ),
            **mode_bound("|φ_n − φ| ≤ φ_0·ε = φ_0·Ω²·h·t_end/2"),
        },
        checks=[
            swing,
            recurrence("links.spring.windup", windup.stepped),
            recurrence("links.spring.slip", windup.derivative().stepped),
            recurrence("energy.elastic", lambda g: stiffness * windup.stepped(g) ** 2 / 2),
            recurrence("energy.numerical", removed, plot=True),
            zero("energy.dissipated", scale=energy),
            zero(_MOMENTUM, scale=_REDUCED * frequency * start),
        ],
        convergence=[Convergence(swing, order=1)],
    )


def case_damped_spring() -> Case:
    torque, stiffness, damping = 8.0, 30.0, 3.0
    mode = _step_response(torque, stiffness, damping)
    return Case(
        title="Damped spring",
        setup="A constant torque τ on one part (J_a) drives another (J_b) from rest through a "
        "spring with stiffness k and damping c.",
        parts=[part("a", inertia=_J_A, torque=torque), part("b", inertia=_J_B)],
        links=[link("spring", "spring", "a", "b", stiffness=stiffness, damping=damping)],
        duration=2.5,
        derivation={**_STEP_RESPONSE, **mode_bound("|φ_n − φ| ≤ |A|·ε")},
        checks=[
            first_order("links.spring.windup", mode.continuous, mode.error_bound, plot=True),
            recurrence("links.spring.windup", mode.stepped),
            recurrence(
                "links.spring.torque",
                lambda g: stiffness * mode.stepped(g) + damping * mode.derivative().stepped(g),
                plot=True,
            ),
            exact(_MOMENTUM, lambda g: torque * g.t),
        ],
    )


def case_stiff_spring() -> Case:
    torque, stiffness = 8.0, 1e6
    mode = _step_response(torque, stiffness, damping=0)
    return Case(
        title="Stiff spring",
        setup="A constant torque τ on one part (J_a) drives another (J_b) through an undamped "
        f"spring (k) whose mode, at {abs(mode.mu) / math.tau:.0f} Hz, is too fast for the step. "
        "The method must settle on the steady windup, where an explicit one would diverge.",
        parts=[part("a", inertia=_J_A, torque=torque), part("b", inertia=_J_B)],
        links=[link("spring", "spring", "a", "b", stiffness=stiffness)],
        duration=0.3,
        derivation=_STEP_RESPONSE,
        checks=[
            recurrence("links.spring.windup", mode.stepped),
            recurrence("links.spring.torque", lambda g: stiffness * mode.stepped(g), plot=True),
            final("links.spring.windup", mode.steady),
            exact(_MOMENTUM, lambda g: torque * g.t, plot=True),
        ],
    )
