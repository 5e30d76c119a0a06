"""A linear mode y' = μ·y: its solution, its implicit Euler solution, and the gap between them."""

import cmath
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array

from ..._harness.grid import CaseGrid

BOUND_DERIVATION = {
    "|R − exp(μh)| ≤ |R|·|μh|²/2,  R = 1/(1 − μh)": (
        "Error of one step: 1 − (1 − z)·exp(z) is the integral of u·exp(u) from 0 to z = μh, "
        "and |exp(u)| ≤ 1."
    ),
    "|Rⁿ − exp(μt)| ≤ ε = max over n of n·|μh|²/2·(1 − h·Re μ)⁻ⁿ": (
        "Each of n such errors is carried on by factors R or exp(μh), "
        "neither larger than 1/(1 − h·Re μ)."
    ),
}


def mode_bound(formula: str) -> dict[str, str]:
    """The derivation of `Mode.error_bound`, ending in a case's own `formula` for it."""
    return {**BOUND_DERIVATION, formula: "Bound: ε times the amplitude of the mode."}


@dataclass(frozen=True)
class Mode:
    """y(t) = steady + Re[amplitude·exp(μt)], with Re μ ≤ 0."""

    mu: complex
    amplitude: complex
    steady: float = 0.0

    def continuous(self, grid: CaseGrid) -> Array:
        return self._at(self.mu * grid.t)

    def stepped(self, grid: CaseGrid) -> Array:
        # y_n = y_(n−1) + h·μ·y_n, so y_n = y_0·(1 − μh)⁻ⁿ
        return self._at(-grid.n * cmath.log(1 - self.mu * grid.h))

    def error_bound(self, grid: CaseGrid) -> float:
        """|amplitude|·ε, with ε as in `BOUND_DERIVATION`."""
        z = self.mu * grid.h
        epsilon = np.max(grid.n * abs(z) ** 2 / 2 * (1 - z.real) ** -grid.n)
        return abs(self.amplitude) * float(epsilon)

    def derivative(self) -> "Mode":
        return Mode(self.mu, self.mu * self.amplitude)

    def _at(self, exponent: ArrayLike) -> Array:
        return np.asarray(self.steady + np.real(self.amplitude * np.exp(exponent)))
