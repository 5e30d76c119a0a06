"""A rail's path, as cubics in the distance along it."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from shaftnet.core._base.arrays import Array

from .._common.geometry import ZERO, Triple, dot, minus, perpendicular_part, plus, scaled, unit

# Each run between two points is cut into this many cubics, to follow its length closely.
_PIECES = 16
_ROUNDS = 30


class RailPath:
    """Beyond its ends, a loop repeats and an open path runs straight on."""

    def __init__(self, points: Sequence[Sequence[float]], closed: bool, smooth: bool) -> None:
        nodes = np.array([*points, points[0]] if closed else points, dtype=float)
        chords = np.linalg.norm(np.diff(nodes, axis=0), axis=1)
        distances = np.concatenate([[0.0], np.cumsum(chords)])
        if smooth:
            distances, cubics = _smoothed(nodes, distances, closed)
        else:
            flat = np.zeros((len(chords), 3))
            cubics = np.array([flat, flat, np.diff(nodes, axis=0) / chords[:, None], nodes[:-1]])
        self.closed = closed
        self.length = float(distances[-1])
        self._starts: list[float] = distances[:-1].tolist()
        self._cubics: list[list[list[float]]] = cubics.transpose(1, 2, 0).tolist()
        self._corners: Array = np.vstack([cubics[3], nodes[-1]])
        self._spans: Array = np.diff(distances)

    def _piece(self, distance: float) -> tuple[list[list[float]], float, float]:
        """The cubic, the distance into it, and the distance beyond the path's end."""
        on = distance % self.length if self.closed else min(max(distance, 0.0), self.length)
        number = bisect_right(self._starts, on) - 1
        beyond = 0.0 if self.closed else distance - on
        return self._cubics[number], on - self._starts[number], beyond

    def point(self, distance: float) -> Triple:
        cubic, s, beyond = self._piece(distance)
        x, y, z = [((a * s + b) * s + c) * s + d for a, b, c, d in cubic]
        return plus((x, y, z), self.tangent(distance), beyond) if beyond else (x, y, z)

    def tangent(self, distance: float) -> Triple:
        cubic, s, _ = self._piece(distance)
        return unit([(3 * a * s + 2 * b) * s + c for a, b, c, _ in cubic])

    def curvature(self, distance: float) -> Triple:
        """The curvature, as a vector toward the bend's centre."""
        cubic, s, beyond = self._piece(distance)
        second, tangent = [6 * a * s + 2 * b for a, b, _, _ in cubic], self.tangent(distance)
        return ZERO if beyond else perpendicular_part(second, tangent)

    def heading(self, first: float, second: float) -> Triple:
        """The direction of the chord between two distances, toward the path's end."""
        if abs(second - first) < 1e-6:
            return self.tangent(first)
        chord = minus(self.point(second), self.point(first))
        return unit(scaled(chord, 1 / (second - first)), self.tangent(first))

    def arc_for_chord(self, distance: float, chord: float) -> float:
        """The signed arc length from `distance` whose chord is as long as `chord`."""
        start, arc = self.point(distance), chord
        for _ in range(_ROUNDS):
            short = abs(chord) - math.dist(self.point(distance + arc), start)
            if abs(short) < 1e-12:
                break
            arc += math.copysign(1, chord) * short
        return arc

    def project(self, point: Sequence[float], near: float) -> float:
        """The distance along the path of the point's projection, iterated from the guess `near`."""
        for _ in range(_ROUNDS):
            near += (move := dot(minus(point, self.point(near)), self.tangent(near)))
            if abs(move) < 1e-11:
                break
        return near

    def nearest(self, point: Sequence[float]) -> float:
        """The distance of the path's nearest point."""
        runs, offsets = np.diff(self._corners, axis=0), np.asarray(point) - self._corners[:-1]
        shares = np.clip((offsets * runs).sum(axis=1) / (runs**2).sum(axis=1), 0, 1)
        best = int(np.linalg.norm(offsets - shares[:, None] * runs, axis=1).argmin())
        rough = self._starts[best] + float(shares[best] * self._spans[best])
        fine = self.project(point, rough)
        fine = fine if self.closed else min(max(fine, 0.0), self.length)
        found = min(rough, fine, key=lambda distance: math.dist(self.point(distance), point))
        # The seam of a loop is its start.
        return found - self.length if self.closed and found > self.length - 1e-6 else found


def _smoothed(nodes: Array, knots: Array, closed: bool) -> tuple[Array, Array]:
    """A cubic spline through the nodes, cut into cubics of its own arc length."""
    from scipy.interpolate import CubicHermiteSpline, CubicSpline

    spline = CubicSpline(knots, nodes, bc_type="periodic" if closed else "natural")
    cuts = np.interp(np.arange(_PIECES * (len(knots) - 1) + 1) / _PIECES, range(len(knots)), knots)
    places, weights = np.polynomial.legendre.leggauss(5)
    halves = np.diff(cuts) / 2
    speeds = np.linalg.norm(spline(cuts[:-1, None] + halves[:, None] * (1 + places), 1), axis=2)
    distances = np.concatenate([[0.0], np.cumsum(halves * (speeds @ weights))])
    slopes = spline(cuts, 1)
    tangents = slopes / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-300)
    return distances, np.array(CubicHermiteSpline(distances, spline(cuts), tangents).c)
