"""A rail's path, as cubics in the distance along it."""

import math
from collections.abc import Sequence
from ctypes import c_double

import numpy as np

from shaftnet.core._base.arrays import Array

from .._bodies.mujoco.engine import call, new
from .._common.geometry import Triple

# Each run between two points is cut into this many cubics, to follow its length closely.
_PIECES = 16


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
        self._starts: Array = distances[:-1]
        self._cubics: Array = np.ascontiguousarray(cubics.transpose(1, 0, 2))
        self.c = new("sn_path", count=len(self._starts), closed=closed, length=self.length)
        self.c.starts, self.c.cubics = self._starts.ctypes.data, self._cubics.ctypes.data
        self._corners: Array = np.vstack([cubics[3], nodes[-1]])
        self._spans: Array = np.diff(distances)

    def point(self, distance: float) -> Triple:
        point = new("sn_vector")
        call("sn_path_point", self.c, float(distance), point)
        return point.x, point.y, point.z

    def nearest(self, point: Sequence[float]) -> float:
        """The distance of the path's nearest point."""
        runs, offsets = np.diff(self._corners, axis=0), np.asarray(point) - self._corners[:-1]
        shares = np.clip((offsets * runs).sum(axis=1) / (runs**2).sum(axis=1), 0, 1)
        best = int(np.linalg.norm(offsets - shares[:, None] * runs, axis=1).argmin())
        rough = float(self._starts[best] + shares[best] * self._spans[best])
        projected = c_double(rough)
        call("sn_path_project", self.c, np.array(point, float), projected)
        fine = projected.value if self.closed else min(max(projected.value, 0.0), self.length)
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
