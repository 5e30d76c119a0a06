"""Sums harmonics with their phases: half the swing from peak to peak of  Σ Re(A exp(i order θ))."""

import math
from fractions import Fraction

import numpy as np

from ..._base.arrays import Array
from .solver import Complex

# Orders share a period if the highest has no more cycles in it than this.
_MOST_CYCLES = 256
_SAMPLES_PER_CYCLE = 32
_MOST_SAMPLES = 500_000


def _cycles(orders: Array) -> list[int] | None:
    """How many each of these ascending orders has in their common period, if that is short."""
    shares = [Fraction(order / orders[-1]).limit_denominator(_MOST_CYCLES) for order in orders]
    highest = math.lcm(*(share.denominator for share in shares))
    is_exact = np.allclose(np.array(shares, float) * orders[-1], orders, rtol=1e-9, atol=0)
    return [int(s * highest) for s in shares] if is_exact and highest <= _MOST_CYCLES else None


def _highest(waves: Array) -> Array:
    """Of each row: the top of a parabola through the highest sample and its neighbours."""
    around = (waves.argmax(axis=1)[:, None] + np.arange(-1, 2)) % waves.shape[1]
    before, top, after = np.take_along_axis(waves, around, axis=1).T
    bend = 2 * top - before - after
    return np.asarray(top + (after - before) ** 2 / (8 * np.where(bend > 0, bend, np.inf)))


class Synthesis:
    """Orders with no short period in common drift through every phase, so their peaks add."""

    def __init__(self, orders: Array) -> None:
        families: list[list[int]] = []
        for n in range(len(orders)):
            if family := next((each for each in families if _cycles(orders[[*each, n]])), None):
                family.append(n)
            else:
                families.append([n])
        self._alone = [family[0] for family in families if len(family) == 1]
        self._waves = []
        for family in (each for each in families if len(each) > 1):
            cycles = _cycles(orders[family]) or []
            turn = np.linspace(0, 2 * np.pi, _SAMPLES_PER_CYCLE * cycles[-1], endpoint=False)
            phases = np.outer(cycles, turn)
            self._waves.append((family, np.vstack([np.cos(phases), -np.sin(phases)])))

    def __call__(self, amplitudes: Complex) -> Array:
        """`amplitudes` has the orders along its last axis."""
        rows = amplitudes.reshape(-1, amplitudes.shape[-1])
        total: Array = np.abs(rows[:, self._alone]).sum(axis=1)
        for family, basis in self._waves:
            size = _MOST_SAMPLES // basis.shape[1]
            for first in range(0, len(rows), size):
                some = rows[first : first + size, family]
                waves = np.hstack([some.real, some.imag]) @ basis
                total[first : first + size] += _highest(waves) / 2
                total[first : first + size] += _highest(np.negative(waves, out=waves)) / 2
        return total.reshape(amplitudes.shape[:-1])
