"""Forced responses, against closed forms."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Values, exact_values
from ..._harness.rigs import Rig, procedure
from ..._harness.traces import Trace
from ..common import RPM

OVER_RPM = "rpm", "speed (rpm)"


def response_rig(reference: str, rpm: ArrayLike, excitations: Any, **damping: Any) -> Rig:
    return procedure(
        "its forced response",
        lambda model, *_: ShaftNetwork(**model).forced_response(
            reference, rpm, excitations, **damping
        ),
    )


def _with_phase(label: str, name: str, rpm: Array, expected: ArrayLike, units: str) -> Values:
    def parts_of(numbers: ArrayLike) -> np.ndarray:
        return np.concatenate([np.real(numbers), np.imag(numbers)], axis=None)

    def measured(response: xr.Dataset) -> np.ndarray:
        return parts_of(response[name].values)

    names = [f"{side} part at {speed:g} rpm" for side in ("real", "imaginary") for speed in rpm]
    check = exact_values(label, measured, parts_of(expected), units, names)
    sizes = rpm, np.abs(expected)
    return replace(check, trace=Trace(f"{name}.sum", units=units, over=OVER_RPM, reference=sizes))


def case_two_mass_response() -> Case:
    first, second, stiffness, damping, torque, order, loss = 0.2, 0.6, 6000.0, 3.0, 150.0, 2, 0.05
    rpm = np.linspace(300, 2100, 121)
    omega, reduced = order * rpm * RPM, first * second / (first + second)
    spring = stiffness * (1 + 1j * loss) + 1j * omega * damping
    passed = torque * (reduced / first) * spring / (spring - reduced * omega**2)
    excitation = {"part": "engine", "order": order, "amplitude": torque}
    return Case(
        title="A damped two-mass system over its speed range",
        setup=f"A torque T of order {order} acts on J_1, which drives J_2 through a spring k with "
        f"a damper c and a loss factor η = {loss}.",
        rig=response_rig("engine", rpm, [excitation], loss_factor=loss),
        parts=[part("engine", inertia=first), part("load", inertia=second)],
        links=[link("shaft", "spring", "engine", "load", stiffness=stiffness, damping=damping)],
        derivation={
            "Z = k·(1 + iη) + iωc,  J = J_1·J_2/(J_1 + J_2)": "The spring, and what it swings.",
            "T_s = T·(J/J_1)·Z/(Z − J·ω²)": "From the equation of the windup.",
            "θ_2 = −T_s/(J_2·ω²)": "Only the spring acts on J_2.",
        },
        checks=[
            _with_phase("shaft torque", "links.shaft.torque", rpm, passed, "N.m"),
            _with_phase(
                "load's angle", "parts.load.angle", rpm, -passed / second / omega**2, "rad"
            ),
            exact_values(
                "critical speed",
                "criticalSpeed",
                math.sqrt(stiffness / reduced) / order / RPM,
                "rpm",
            ),
        ],
    )


def case_tuned_absorber() -> Case:
    inertia, stiffness, share, torque = 2.0, 8e4, 0.1, 100.0
    natural, tuning = math.sqrt(stiffness / inertia), 1 / (1 + share)
    zeta = math.sqrt(3 * share / (8 * (1 + share) ** 3))
    fixed = np.sqrt((1 + np.array([-1, 1]) * math.sqrt(share / (2 + share))) / (1 + share))
    g = np.sort(np.r_[fixed, np.linspace(0.5, 1.5, 101)])
    rpm = g * natural / RPM
    drag, apart = (2 * zeta * g) ** 2, g**2 - tuning**2
    gain = np.sqrt(
        (drag + apart**2)
        / (
            drag * (g**2 * (1 + share) - 1) ** 2
            + (share * (tuning * g) ** 2 - (g**2 - 1) * apart) ** 2
        )
    )
    ring = {
        "stiffness": share * inertia * (tuning * natural) ** 2,
        "damping": 2 * zeta * share * inertia * natural,
    }

    def magnified(at: Array) -> Callable[[xr.Dataset], xr.DataArray]:
        return lambda response: response[swing][np.isin(g, at)] * stiffness / torque

    swing = "parts.hub.angle.sum"
    trace = Trace(swing, units="rad", over=OVER_RPM, reference=(rpm, gain * torque / stiffness))
    names = [f"at g = {each:.4g}" for each in g]
    excitation = {"part": "hub", "order": 1, "amplitude": torque}
    return Case(
        title="A tuned absorber",
        setup=f"A hub on a spring to the frame carries a ring of μ = {share} times its inertia, at "
        "Den Hartog's best tuning f and damping ζ. The frequency is g times the hub's own.",
        rig=response_rig("hub", rpm, [excitation]),
        parts=[
            part("frame", drivenSpeed=0),
            part("hub", inertia=inertia),
            part("ring", inertia=share * inertia),
        ],
        links=[
            link("shaft", "spring", "frame", "hub", stiffness=stiffness),
            link("rubber", "spring", "hub", "ring", **ring),
        ],
        derivation={
            "a = (2ζg)²,  b = g² − f²": "The ring's damping and its mistuning.",
            "V² = (a + b²)/(a·(g²·(1 + μ) − 1)² + (μf²g² − (g² − 1)·b)²)": "The hub's swing over "
            "its static twist.",
            "V = √(1 + 2/μ)  at  g² = (1 ± √(μ/(2 + μ)))/(1 + μ)": "The two points that no damping "
            "moves, which f = 1/(1 + μ) makes equally high.",
        },
        checks=[
            replace(exact_values("magnification", magnified(g), gain, names=names), trace=trace),
            exact_values("fixed points", magnified(fixed), [math.sqrt(1 + 2 / share)] * 2),
        ],
    )
