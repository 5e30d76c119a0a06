"""A side force that builds up over a tyre's relaxation length."""

import math

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case
from ..._harness.checks import first_order, within
from ..._harness.grid import CaseGrid
from .saloon import COUPLED

_SPEED, _LENGTH, _TOE, _SHARE = 3.0, 0.6, 0.001, 0.001
_FORCE = "wheels.fl.sideForce"


def toe_in() -> Case:
    steer = {"fl": -_TOE, "fr": _TOE}
    keys = COUPLED.keys(speed=_SPEED, drag=0, rolling=0, steer=steer)
    (tyre,) = keys["tyres"]
    tyre["relaxationLength"] = _LENGTH
    steady, lag = -tyre["corneringStiffness"] * math.tan(_TOE), _LENGTH / _SPEED

    def continuous(grid: CaseGrid) -> Array:
        return np.asarray(steady * (1 - np.exp(-grid.t / lag)))

    def stepped(grid: CaseGrid) -> Array:
        steps = np.maximum(grid.t - grid.lag, 0) / grid.h
        return np.asarray(steady * (1 - (1 + grid.h / lag) ** -steps))

    def bound(grid: CaseGrid) -> float:
        return float(abs(steady) * (_SHARE + (grid.h / (2 * math.e) + grid.lag) / lag))

    return Case(
        name="coupled_relaxation",
        title="Relaxation length",
        setup="The car rolls at u with its front wheels toed in by δ. Their side forces cancel, so "
        "each slip angle stays at δ while its force builds up over the length σ.",
        rig=COUPLED.rig,
        keys=keys,
        duration=1.0,
        derivation={
            "F = C·tan δ·(1 − exp(−u·t/σ))": "The solution of (σ/u)·dF/dt + F = C·tan δ.",
            "F_n = C·tan δ·(1 − (1 + u·h/σ)^−n)": (
                "The same by implicit Euler. Under the Jacobi master it starts a step later."
            ),
            "|ΔF| ≤ C·tan δ·u·h/(2·e·σ)": "The largest gap between the two, without that step.",
            f"|ΔF_n| ≤ {_SHARE}·C·tan δ": "Limit: the toe's drag slows the car a little.",
        },
        checks=[
            first_order(_FORCE, continuous, bound, plot=True),
            within(_FORCE, stepped, _SHARE * abs(steady)),
        ],
    )
