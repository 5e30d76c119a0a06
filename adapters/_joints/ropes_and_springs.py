"""Keeps light links stable under heavy loads.

A force F on an arm r resists its body's turning like a spring of k = F·r, and a rope resists its
ends' swaying with k = F/length. MuJoCo takes such springs explicitly, so they need an inertia of
more than k·h²/4. A body with less is given more. That is of second order in the sub-step h, and
slight beside the inertia of the load that makes the force.

Joints that act along the line between their anchors: ropes and springs.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.mujoco.constraints import Row
from .._bodies.mujoco.jointed_stepper import Mechanics
from .._common.geometry import Pose, dot, minus, shortest_turn, to_body, to_world, transposed, unit
from .._common.variable_list import VariableList, flag, output
from .joint import Joint
from .limits_and_motors import CORRECTION_SPEED, Axis, closing_speed, spring

_MARGIN = 2
_SHORTEST = 1e-3


class Ballast:
    """Raises the bodies' moments to suit the forces of the last sub-step."""

    def __init__(self, world: Mechanics, joints: Sequence[Joint]) -> None:
        self._world, self._joints = world, joints
        bodies = world.body_model.bodies
        self._bodies = [n for n, b in enumerate(bodies, start=1) if not (b.static or b.soft)]
        self._own = np.array([bodies[n - 1].moments for n in self._bodies]).reshape(-1, 3)
        # Those of the last sub-step that stood.
        self.moments = self._own
        self.follow_anchors()

    def follow_anchors(self) -> None:
        anchors = np.zeros((len(self._world.names), 3, len(self._joints)))
        for number, joint in enumerate(self._joints):
            for end in (joint.near, joint.far):
                anchors[end.body, :, number] = end.position
        squares = anchors[self._bodies] ** 2
        # Each anchor's distance from each principal axis.
        self._arms = np.sqrt(np.roll(squares, 1, axis=1) + np.roll(squares, 2, axis=1))

    def act(self, h: float) -> None:
        world = self._world
        needed = _MARGIN * h * h / 4 * (self._arms @ [joint.carried for joint in self._joints])
        self._tried = moments = np.maximum(self._own, needed)
        world.model.body_inertia[world.ids[self._bodies]] = moments
        for row in np.flatnonzero((moments > self.moments).any(axis=1)):
            # Added inertia must bring no energy with it, so it slows the spin: J ω² stays.
            body, slowing = self._bodies[row], np.sqrt(self.moments[row] / moments[row]) - 1
            rotation = world.poses[body].rotation
            impulse = moments[row] * slowing * to_body(rotation, world.twists[body][3:])
            world.push(world.about(body, to_world(rotation, impulse)), 1 / h)

    def follow(self) -> None:
        self.moments = self._tried


def steady_line(joint: Joint, direction: Sequence[float], length: float, h: float) -> None:
    """Adds inertia to the sway of a taut rope's or spring's ends, if they are too light."""
    world, (near, far) = joint.world, joint.frames
    mass = 1 / (world.mobility[joint.near.body][0] + world.mobility[joint.far.body][0])
    # A body may be shared between two ropes.
    lacking = _MARGIN * h * h / 2 * joint.carried / max(length, _SHORTEST) - mass / 2
    if lacking > 0:
        for across in transposed(shortest_turn(direction))[1:]:
            lever = joint.sliding(across, near.position, far.position)
            world.add(Row(lever, world.speed(lever), slope=lacking / h, idle=True))


_SPRING_STIFFNESS, _SPRING_DAMPING = 100.0, 10.0
_ARRIVED = 1e-6
# In m. A rope that starts short by up to this has had its length rounded.
_ROUNDED = 2e-3
_OVERSHOOT_TIME = 0.1


class _LineJoint(Joint):
    most_rows = 3
    # A rope's full length, or a spring's at rest.
    _natural = 0.0

    def _prepare(self, listing: VariableList) -> Iterable[Variable]:
        yield output("length", "m", "Distance between its anchors")
        yield output("velocity", "m/s", "Rate of its length")
        yield output("tension", "N", "Force with which it pulls its anchors together")

    def main(self) -> Axis:
        near, far = (frame.position for frame in self.frames)
        lever = self.sliding(unit(minus(near, far)), near, far)
        return Axis(math.dist(near, far), self.world.speed(lever), 0.0, lever)

    def _steadied(self, h: float) -> Axis:
        length, rate, _, lever = self.main()
        direction = lever[0][1][:3]
        steady_line(self, direction, length, h)
        near, far = self.frames_in(self.world.ahead(h))
        # Anchors that pass each other come out at a negative length, not at a kink.
        line = minus(near.position, far.position)
        later = math.copysign(math.hypot(*line), dot(line, direction))
        return Axis(length, rate, (later - length) / h - rate, lever)

    def _reaction_frame(self, near: Pose, far: Pose) -> Pose:
        return Pose(near.position, shortest_turn(minus(far.position, near.position)))

    def _state_now(self) -> Sequence[float]:
        length, rate, _, _ = self.main()
        return length, rate, 0.0 - sum(row.force for row in self.rows), self._natural

    @property
    def _own_memory(self) -> list[float]:
        return [self._natural]

    @_own_memory.setter
    def _own_memory(self, numbers: list[float]) -> None:
        (self._natural,) = numbers


class Spring(_LineJoint):
    def _prepare(self, listing: VariableList) -> Iterable[Variable]:
        yield from super()._prepare(listing)
        yield output("restLength", "m", "Length at which it rests now")

    def _make(self, at_start: bool) -> None:
        near, far = self.frames
        self._natural = math.dist(near.position, far.position)
        self._react_to(self.settings)

    def _react_to(self, before: dict[str, float]) -> None:
        if self.settings["restLength"] >= 0:
            self._natural = self.settings["restLength"]

    def _act(self, h: float) -> list[Row]:
        stiffness, damping = self.settings["stiffness"], self.settings["damping"]
        stiffness = stiffness if stiffness >= 0 else _SPRING_STIFFNESS
        damping = damping if damping >= 0 else _SPRING_DAMPING
        if not (stiffness or damping):
            return []
        axis = self._steadied(h)
        stretch = axis._replace(value=axis.value - self._natural)
        mobility = self.world.free_mobility(axis.lever)
        return [self.world.add(spring(stretch, h, stiffness, damping, mobility))]


class Rope(_LineJoint):
    _slipped = _was_changed = False
    # The rate at which its full length follows the input through this step.
    _feed = 0.0

    def _prepare(self, listing: VariableList) -> Iterable[Variable]:
        yield from super()._prepare(listing)
        self._natural = self.fields.max_distance or 0.0
        yield output("maxDistance", "m", "Its full length, with what it has paid out")
        yield flag("slipping", "Whether it paid out in the last step")

    def _make(self, at_start: bool) -> None:
        self._natural, self._seated = self.settings["maxDistance"], False
        near, far = self.frames
        if at_start and (gap := math.dist(near.position, far.position)) > self._natural + _ROUNDED:
            place = ", ".join(f"{part:.6g}" for part in far.position)
            raise ModelError(
                f"its anchors start {gap:.6g} m apart, beyond maxDistance = {self._natural:g}; "
                f"lengthen it, or move a body or `remoteAnchor`, which is at [{place}] in the world"
            )

    def begin_step(self, step: float) -> None:
        """A length that changes step after step is a ramp. Jumps would jerk the load."""
        before = self.settings["maxDistance"]
        super().begin_step(step)
        change = self.settings["maxDistance"] - before
        self._feed = change / step if self._was_changed else 0.0
        self._slipped, self._was_changed = False, bool(change)
        if change:
            self._natural, self._seated = before if self._feed else before + change, False

    def _act(self, h: float) -> list[Row]:
        length, _, self._bend, lever = self._steadied(h)
        strength = self.settings["yieldForce"]
        reeling = self.settings["reelSpeed"] if strength else CORRECTION_SPEED
        speed = closing_speed(self._natural + self._feed * h - length, h, reeling) - self._bend
        if self._seated and length > self._natural:
            # It overshot. Speed that takes this back stays with the load, so there must be little.
            speed = (self._natural - length) / _OVERSHOOT_TIME - self._bend
        row = Row(lever, speed, -strength or -math.inf, 0.0, structural=True, idle=self._seated)
        return [self.world.add(row)]

    def follow(self, h: float) -> None:
        super().follow(h)
        self._natural += self._feed * h
        if not (self._seated or self._feed):
            self._seated = self.main().value <= self._natural + _ARRIVED
        for row in self.rows:
            # At its yield, a rope that is still being wound in has given no way.
            if row.saturated and row.force < row.low / 2 and row.reached + self._bend > 0:
                self._natural, self._slipped = max(self._natural, self.main().value), True

    def _state_now(self) -> Sequence[float]:
        return *super()._state_now(), self._slipped

    @property
    def _own_memory(self) -> list[float]:
        return [self._natural, self._was_changed]

    @_own_memory.setter
    def _own_memory(self, numbers: list[float]) -> None:
        self._natural, self._was_changed = numbers[0], bool(numbers[1])
