"""A rail's path, as cubics in the distance along it.

A point held to a path on the connected body.

Each sub-step runs along a chord of the path. The rail pushes square to the mean direction of the
last chord and the next, so it does no work, even across a corner.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.variable import Variable

from .._bodies.mujoco.constraints import Row
from .._common.events import EventOutput
from .._common.geometry import (
    ZERO,
    Pose,
    Rotation,
    Triple,
    cross,
    dot,
    minus,
    plus,
    product,
    shortest_turn,
    stretched,
    to_world,
    transposed,
    unit,
)
from .._common.variable_list import VariableList, counter, flag, output
from .joint import Joint
from .limits_and_motors import Axis, Freedom, Grip, lock

# Each run between two points is cut into this many cubics, to follow its length closely.
_PIECES = 16
_ROUNDS = 30


class Path:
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
        return (
            self._cubics[number],
            on - self._starts[number],
            0.0 if self.closed else distance - on,
        )

    def point(self, distance: float) -> Triple:
        cubic, s, beyond = self._piece(distance)
        x, y, z = [((a * s + b) * s + c) * s + d for a, b, c, d in cubic]
        return plus((x, y, z), self.tangent(distance), beyond) if beyond else (x, y, z)

    def tangent(self, distance: float) -> Triple:
        cubic, s, _ = self._piece(distance)
        return unit([(3 * a * s + 2 * b) * s + c for a, b, c, _ in cubic])

    def bend(self, distance: float) -> Triple:
        """The curvature, as a vector toward the bend's centre."""
        cubic, s, beyond = self._piece(distance)
        second, tangent = [6 * a * s + 2 * b for a, b, _, _ in cubic], self.tangent(distance)
        return ZERO if beyond else plus(second, tangent, -dot(second, tangent))

    def heading(self, first: float, second: float) -> Triple:
        """The direction of the chord between two distances, toward the path's end."""
        if abs(second - first) < 1e-6:
            return self.tangent(first)
        chord = minus(self.point(second), self.point(first))
        return unit(stretched(chord, 1 / (second - first)), self.tangent(first))

    def stride(self, distance: float, chord: float) -> float:
        """The distance on, or back if negative, whose chord is as long as `chord`."""
        start, stride = self.point(distance), chord
        for _ in range(_ROUNDS):
            short = abs(chord) - math.dist(self.point(distance + stride), start)
            if abs(short) < 1e-12:
                break
            stride += math.copysign(1, chord) * short
        return stride

    def project(self, point: Sequence[float], near: float) -> float:
        """The distance of the point's foot on the path, found from one close to it."""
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


_START, _END = 1, 2
_SEATED = 1e-6
# Friction takes the holding force of the last solve. The sub-step is tried again, this many times
# at most, while that is out by more than this share.
_FRICTION_TRIES, _FRICTION_SHARE = 3, 0.05
_OUTPUTS = (
    output("progress", "m", "Distance from the path's start"),
    output("speed", "m/s", "Speed along the path, toward its end"),
    output("length", "m", "Length of the path"),
    flag("closed", "Whether the path is a loop"),
    counter("laps", "Whole times round the loop; negative if backward"),
    flag("onPath", "Whether the rail holds the point"),
    counter("left", "The end that it ran off: 0 none, 1 the start, 2 the end"),
    counter("atEnd", "The capped end that holds it: 0 none, 1 the start, 2 the end"),
    output("offset", "m", "Distance from the path"),
    output("railMotorForce", "N", "Force of the motor along the path"),
    output("frictionForce", "N", "Force of friction along the path"),
    *(output(f"tangent{axis}", None, "The path's direction, in the world") for axis in "XYZ"),
    *(output(f"normal{axis}", None, "Toward the bend's centre, in the world") for axis in "XYZ"),
    output("curvature", "1/m", "Curvature of the path at the point"),
)


class Rail(Joint):
    most_rows = 3 + Freedom.most_rows
    # Whether no other joint is on its body, which may then be moved on to the path at once.
    is_alone = False

    def _prepare(self, listing: VariableList) -> Iterable[Variable]:
        fields = self.fields
        self._path = Path(fields.path, fields.closed, fields.curve == "smooth")
        self._freedom, self._grip = Freedom(self.world, is_angle=False), Grip()
        self._friction: Row | None = None
        if not fields.closed and fields.path_ends == "capped":
            self._freedom.set_range((0.0, self._path.length))
        self._leave_event = None
        if fields.path_ends == "open":
            self._leave_event = EventOutput(
                listing, fields.name, "leave", "m/s", "Speed at the end"
            )
        # Distances along the path, unwrapped: now, a sub-step ago, and where it was put on.
        self._progress = self._last = self._origin = 0.0
        self._holding = self._left = 0.0
        self._tries = 0
        return _OUTPUTS

    def _take_settings(self) -> None:
        self._freedom.set_drive(self.settings, "", 0.0)

    def _point(self) -> Triple:
        near, far = self.frames
        return far.local(near.position)

    def _offset(self) -> Triple:
        return minus(self._point(), self._path.point(self._progress))

    def _make(self, at_start: bool) -> None:
        self._progress = self._last = self._origin = self._path.nearest(self._point())
        self._left, self._seated = 0.0, False

    def _react_to(self, before: dict[str, float]) -> None:
        is_asked = self.settings["reattach"] and not before["reattach"]
        if is_asked and self.settings["active"] and not self.engaged:
            self._engage()

    def put_back(self) -> None:
        if not self.engaged:
            return
        offset = self._offset()
        self._seated = self._seated and math.hypot(*offset) <= self.settings["tolerance"]
        if not self._seated and self.is_alone:
            self.world.shift(
                self.near.body, to_world(self.frames[1].rotation, minus((0, 0, 0), offset))
            )
            self._seated = True

    def begin_step(self, step: float) -> None:
        super().begin_step(step)
        self.put_back()

    def _along(self, direction: Triple, value: float) -> Axis:
        near, far = self.frames
        lever = self.sliding(to_world(far.rotation, direction), near.position, near.position)
        return Axis(value, self.world.speed(lever), 0.0, lever)

    def main(self) -> Axis:
        return self._along(self._path.heading(self._last, self._progress), self._progress)

    def _act(self, h: float) -> list[Row]:
        path, progress, add = self._path, self._progress, self.world.add
        near, far = self.frames_in(self.world.ahead(h))
        coasted, offset = far.local(near.position), self._offset()
        behind = path.heading(self._last, progress)
        self._stride = path.stride(progress, dot(minus(coasted, self._point()), behind))
        onward = path.heading(progress, progress + self._stride)
        free, *held = transposed(shortest_turn(unit(plus(behind, onward), onward)))

        rows = []
        drift = minus(minus(coasted, path.point(progress + self._stride)), offset)
        for direction in held:
            axis = self._along(direction, dot(offset, direction))
            axis = axis._replace(bend=dot(drift, direction) / h - axis.rate)
            rows.append(
                lock(self.world, axis._replace(rate=axis.rate + axis.bend), h, self._seated)
            )
        axis = self._along(free, progress)
        axis = axis._replace(bend=self._stride / h - axis.rate)
        self._freedom.act(axis, h)
        self._friction = None
        if cap := self.settings["friction"] * self._holding:
            rows.append(friction := add(self._grip.row(axis, h, 0.0, cap)))
            self._friction = friction
        return rows + self._freedom.rows

    def wants_retry(self) -> bool:
        if not (self.engaged and self.settings["friction"]):
            return False
        used, self._holding = self._holding, math.hypot(self.rows[0].force, self.rows[1].force)
        self._tries += 1
        return self._tries < _FRICTION_TRIES and abs(self._holding - used) > _FRICTION_SHARE * used

    def follow(self, h: float) -> None:
        super().follow(h)
        self._tries = 0
        if not self.engaged:
            self._friction = None
            self._freedom.forget_rows()
        self._freedom.follow(h)
        self._grip.follow(self._friction, h)
        if not self.engaged:
            return
        self._last = self._progress
        self._progress = self._path.project(self._point(), self._progress + self._stride)
        self._seated = self._seated or math.hypot(*self._offset()) < _SEATED
        if self._leave_event and not -_SEATED <= self._progress <= self._path.length + _SEATED:
            self._left = _START if self._progress < 0 else _END
            self._leave_event.fire(self.world.time, self.main().rate)
            self._progress = self._last = 0.0 if self._progress < 0 else self._path.length
            self.let_go()

    def _path_axes(self, far: Pose) -> Rotation:
        """Along the path, toward the bend's centre, and across. A straight takes any normal."""
        tangent, bend = self._path.tangent(self._progress), self._path.bend(self._progress)
        normal = unit(bend) if math.hypot(*bend) > 1e-9 else transposed(shortest_turn(tangent))[1]
        return product(far.rotation, transposed((tangent, normal, cross(tangent, normal))))

    def _reaction_frame(self, near: Pose, far: Pose) -> Pose:
        return Pose(near.position, self._path_axes(far))

    def _state_now(self) -> Sequence[float]:
        path, progress, stop = self._path, self._progress, self._freedom.limit_force
        tangent, normal, _ = transposed(self._path_axes(self.frames[1]))
        is_inside = -_SEATED < progress < path.length
        return (
            progress % path.length if path.closed and not is_inside else progress,
            self.main().rate if self.engaged else 0.0,
            path.length,
            path.closed,
            math.trunc((progress - self._origin) / path.length) if path.closed else 0,
            self.engaged,
            self._left,
            _START if stop > 0 else _END if stop < 0 else 0,
            math.hypot(*self._offset()),
            self._freedom.motor_force,
            self._friction.force if self._friction else 0.0,
            *tangent,
            *normal,
            math.hypot(*path.bend(progress)),
        )

    @property
    def _own_memory(self) -> list[float]:
        lags = self._freedom.grip.lag, self._grip.lag
        return [self._progress, self._last, self._origin, self._holding, self._left, *lags]

    @_own_memory.setter
    def _own_memory(self, numbers: list[float]) -> None:
        self._progress, self._last, self._origin, self._holding, self._left = numbers[:5]
        self._freedom.grip.lag, self._grip.lag = numbers[5:]
        self._tries = 0
