"""Profiles as functions of one variable x, each with its exact integral and its rising edges.

Integrals and counts of edges are running totals, so their sum over a run does not depend on the
length of the steps.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

# Times (s) or phases (cycles) closer than this count as equal.
TOLERANCE = 1e-10


class Waveform:
    """The base class, which is 1 everywhere."""

    # The length of one pass, which is what a firing plays.
    span = math.inf
    # The x at which it is finished.
    end = math.inf
    repeats = False

    def value(self, x: float) -> float:
        return 1.0

    def area(self, x: float) -> float:
        """An antiderivative of `value`."""
        return x

    def edges(self, x: float) -> int:
        """How often it has risen above 0 before x, plus any constant."""
        return 0

    def cycles(self, x: float) -> float:
        """The passes that it has made."""
        return x / self.span if self.repeats else min(max(x / self.span, 0), 1 - TOLERANCE)

    def rises_at(self, x: float) -> bool:
        return self.edges(x + TOLERANCE) > self.edges(x - TOLERANCE)


def bisect_first(holds: Callable[[float], bool], low: float, high: float) -> float:
    """The least x for which `holds` is true, given that it stays true from there to `high`."""
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


# Over s from 0 to 1: the value, and its integral from 0.
WAVES: dict[str, tuple[Callable[[float], float], Callable[[float], float]]] = {
    "square": (lambda s: 1.0, lambda s: s),
    "sine": (lambda s: math.sin(math.tau * s), lambda s: math.sin(math.pi * s) ** 2 / math.pi),
    "half-sine": (lambda s: math.sin(math.pi * s), lambda s: (1 - math.cos(math.pi * s)) / math.pi),
    "triangle": (
        lambda s: 1 - abs(2 * s - 1),
        lambda s: s * s if s < 0.5 else 0.5 - (1 - s) ** 2,
    ),
    "saw": (lambda s: s, lambda s: s * s / 2),
}


class Wave(Waveform):
    """One of WAVES over the first `duty` of each period, and 0 over the rest."""

    repeats = True

    def __init__(self, period: float, duty: float, phase: float, wave: str) -> None:
        self.span, self._duty, self._phase = period, duty, phase
        self._value, self._area = WAVES[wave]

    def value(self, x: float) -> float:
        share = (x / self.span + self._phase) % 1 / self._duty
        return self._value(share) if share < 1 else 0.0

    def area(self, x: float) -> float:
        cycles, rest = divmod(x / self.span + self._phase, 1)
        within = self._area(min(rest / self._duty, 1))
        return self.span * self._duty * (cycles * self._area(1) + within)

    def edges(self, x: float) -> int:
        return math.ceil(self.cycles(x))

    def cycles(self, x: float) -> float:
        return x / self.span + self._phase


class Spline(Waveform):
    """Polynomials between knots, and flat beyond the ends. No piece has a turning point."""

    def __init__(self, keys: Sequence[tuple[float, float]], interpolation: str) -> None:
        self._knots = [x for x, _ in keys]
        self._first = keys[0][1]
        # In rising powers of the distance from each knot.
        self._pieces = [*_pieces(keys, interpolation), (keys[-1][1],)]
        widths = [after - before for before, after in pairwise(self._knots)]
        self._areas = list(accumulate(map(_integral, self._pieces, widths), initial=0.0))
        self._rises = [
            bisect_first(lambda x: self.value(x) > 0, start, end)
            for (start, before), (end, after) in pairwise(keys)
            if before <= 0 < after
        ]
        if self._knots[-1] > 0:
            self.span = self._knots[-1]

    def value(self, x: float) -> float:
        if (piece := bisect_right(self._knots, x) - 1) < 0:
            return self._first
        past = x - self._knots[piece]
        return sum(c * past**power for power, c in enumerate(self._pieces[piece]))

    def area(self, x: float) -> float:
        if (piece := bisect_right(self._knots, x) - 1) < 0:
            return self._first * (x - self._knots[0])
        return self._areas[piece] + _integral(self._pieces[piece], x - self._knots[piece])

    def edges(self, x: float) -> int:
        return bisect_left(self._rises, x)


def _integral(piece: Sequence[float], width: float) -> float:
    return sum(c * width**power / power for power, c in enumerate(piece, start=1))


def _pieces(keys: Sequence[tuple[float, float]], interpolation: str) -> list[tuple[float, ...]]:
    if interpolation == "step":
        return [(value,) for _, value in keys[:-1]]
    if interpolation == "linear" or len(keys) < 3:
        return [(a, (b - a) / (end - start)) for (start, a), (end, b) in pairwise(keys)]
    from scipy.interpolate import PchipInterpolator

    cubic = PchipInterpolator([x for x, _ in keys], [value for _, value in keys])
    return [tuple(piece) for piece in cubic.c[::-1].T.tolist()]


class Window(Waveform):
    """`inner`, begun at `start` and cut off after `length`; 0 outside."""

    def __init__(self, inner: Waveform, start: float = 0.0, length: float = math.inf) -> None:
        self._inner, self._start, self._length = inner, start, length
        self.end = start + min(length, inner.end)
        self.span = self.end if self.end < math.inf else start + inner.span
        self._area_before = inner.area(0)
        opens_high = inner.value(0) > 0 and not inner.rises_at(0)
        self._edges_before = inner.edges(-TOLERANCE) - opens_high

    def value(self, x: float) -> float:
        return self._inner.value(x - self._start) if 0 <= x - self._start < self._length else 0.0

    def area(self, x: float) -> float:
        return self._inner.area(min(max(x - self._start, 0), self._length)) - self._area_before

    def edges(self, x: float) -> int:
        if x <= self._start:
            return 0
        within = min(x - self._start, self._length - TOLERANCE)
        return self._inner.edges(within) - self._edges_before

    def cycles(self, x: float) -> float:
        if self._inner.span == math.inf:
            return super().cycles(x)
        return self._inner.cycles(min(max(x - self._start, 0), self._length))


class Loop(Waveform):
    """`inner` from 0 to `period`, again and again."""

    repeats = True

    def __init__(self, inner: Waveform, period: float) -> None:
        self._inner, self.span = inner, period
        self._cycle_area = inner.area(period) - inner.area(0)
        rises_at_seam = inner.value(0) > 0 >= inner.value(period - TOLERANCE) or (
            inner.value(0) > 0 >= inner.value(period) and inner.end > period
        )
        self._edges_before = inner.edges(-TOLERANCE) - (rises_at_seam and not inner.rises_at(0))
        self._cycle_edges = inner.edges(period - TOLERANCE) - self._edges_before

    def value(self, x: float) -> float:
        return self._inner.value(x % self.span)

    def area(self, x: float) -> float:
        cycles, rest = divmod(x, self.span)
        return cycles * self._cycle_area + self._inner.area(rest)

    def edges(self, x: float) -> int:
        cycles, rest = divmod(x, self.span)
        within = (
            self._inner.edges(min(rest, self.span - TOLERANCE)) - self._edges_before if rest else 0
        )
        return int(cycles) * self._cycle_edges + within
