"""Joints that act along the line between their anchors: ropes and springs."""

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.constraints import ConstraintRow
from .._common.geometry import Pose, align_x, dot, minus, unit
from .._common.variable_list import VariableList, flag, output
from .joint import Joint
from .limits_and_motors import CORRECTION_SPEED, Coordinate, closing_speed, spring
from .mass_scaling import add_sway_inertia

_SPRING_STIFFNESS, _SPRING_DAMPING = 100.0, 10.0
_ARRIVED = 1e-6
# In m. A rope that starts short by up to this has had its length rounded.
_ROUNDED = 2e-3
_OVERSHOOT_TIME = 0.1


class _LineJoint(Joint):
    max_rows = 3
    own_state: ClassVar[tuple[str, ...]] = ("_free_length",)
    # A rope's full length, or a spring's at rest.
    _free_length = 0.0

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        yield output("length", "m", "Distance between its anchors")
        yield output("velocity", "m/s", "Rate of its length")
        yield output("tension", "N", "Force with which it pulls its anchors together")

    def coordinate(self) -> Coordinate:
        near, far = (frame.position for frame in self.frames)
        jacobian = self.sliding(unit(minus(near, far)), near, far)
        return Coordinate(math.dist(near, far), self.world.speed(jacobian), 0.0, jacobian)

    def _length(self, h: float) -> Coordinate:
        """The length as a coordinate, with its convective term. Also adds the sway inertia."""
        length, rate, _, jacobian = self.coordinate()
        direction = jacobian[0][1][:3]
        add_sway_inertia(self, direction, length, h)
        near, far = self.frames_in(self.world.predict(h))
        # Anchors that pass each other come out at a negative length, not at a kink.
        line = minus(near.position, far.position)
        later = math.copysign(math.hypot(*line), dot(line, direction))
        return Coordinate(length, rate, (later - length) / h - rate, jacobian)

    def _reaction_frame(self, near: Pose, far: Pose) -> Pose:
        return Pose(near.position, align_x(minus(far.position, near.position)))

    def _output_values(self) -> Sequence[float]:
        length, rate, _, _ = self.coordinate()
        return length, rate, 0.0 - sum(row.force for row in self.rows), self._free_length


class SpringJoint(_LineJoint):
    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        yield from super()._set_up(variables)
        yield output("restLength", "m", "Length at which it rests now")

    def _on_engage(self, at_start: bool) -> None:
        near, far = self.frames
        self._free_length = math.dist(near.position, far.position)
        self._on_settings_change(self.settings)

    def _on_settings_change(self, before: dict[str, float]) -> None:
        if self.settings["restLength"] >= 0:
            self._free_length = self.settings["restLength"]

    def _add_rows(self, h: float) -> list[ConstraintRow]:
        stiffness, damping = self.settings["stiffness"], self.settings["damping"]
        stiffness = stiffness if stiffness >= 0 else _SPRING_STIFFNESS
        damping = damping if damping >= 0 else _SPRING_DAMPING
        if not (stiffness or damping):
            return []
        coord = self._length(h)
        stretch = coord._replace(value=coord.value - self._free_length)
        mobility = self.world.free_mobility(coord.jacobian)
        return [self.world.add_row(spring(stretch, h, stiffness, damping, mobility))]


class RopeJoint(_LineJoint):
    own_state = (*_LineJoint.own_state, "_was_changed")
    _slipped = _was_changed = False
    # The rate at which its full length follows the input through this step.
    _feed = 0.0

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        yield from super()._set_up(variables)
        self._free_length = self.fields.max_distance or 0.0
        yield output("maxDistance", "m", "Its full length, with what it has paid out")
        yield flag("slipping", "Whether it paid out in the last step")

    def _on_engage(self, at_start: bool) -> None:
        self._free_length, self._seated = self.settings["maxDistance"], False
        near, far = self.frames
        gap = math.dist(near.position, far.position)
        if at_start and gap > self._free_length + _ROUNDED:
            place = ", ".join(f"{part:.6g}" for part in far.position)
            raise ModelError(
                f"its anchors start {gap:.6g} m apart, beyond maxDistance = {self._free_length:g}; "
                f"lengthen it, or move a body or `remoteAnchor`, which is at [{place}] in the world"
            )

    def begin_step(self, step: float) -> None:
        """A length that changes in consecutive steps is ramped, since jumps would jerk the load."""
        before = self.settings["maxDistance"]
        super().begin_step(step)
        change = self.settings["maxDistance"] - before
        self._feed = change / step if self._was_changed else 0.0
        self._slipped, self._was_changed = False, bool(change)
        if change:
            self._free_length, self._seated = before if self._feed else before + change, False

    def _add_rows(self, h: float) -> list[ConstraintRow]:
        length, _, self._convective, jacobian = self._length(h)
        strength = self.settings["yieldForce"]
        reeling = self.settings["reelSpeed"] if strength else CORRECTION_SPEED
        slack = self._free_length + self._feed * h - length
        speed = closing_speed(slack, h, reeling) - self._convective
        if self._seated and length > self._free_length:
            # It is stretched. The speed that corrects this stays with the load, so keep it low.
            speed = (self._free_length - length) / _OVERSHOOT_TIME - self._convective
        row = ConstraintRow(
            jacobian, speed, -strength or -math.inf, 0.0, structural=True, workless=self._seated
        )
        return [self.world.add_row(row)]

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        self._free_length += self._feed * h
        if not (self._seated or self._feed):
            self._seated = self.coordinate().value <= self._free_length + _ARRIVED
        for row in self.rows:
            # A rope at its yield force pays out only if its anchors are moving apart.
            if row.saturated and row.force < row.low / 2 and row.end_speed + self._convective > 0:
                self._free_length = max(self._free_length, self.coordinate().value)
                self._slipped = True

    def _output_values(self) -> Sequence[float]:
        return *super()._output_values(), self._slipped
