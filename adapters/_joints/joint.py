"""What all kinds of joint share: two ends, live settings, switching, latching and breaking."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.sizes import LARGEST, TOO_LARGE

from .._bodies.constraints import ConstraintRow, JacobianRow
from .._bodies.extension import StepHooks
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._bodies.substeps import blow_up
from .._bodies.topology import Branch
from .._common.events import EventOutput
from .._common.geometry import (
    ORIGIN,
    ZERO,
    BodyFrame,
    Pose,
    Triple,
    align_x,
    cross,
    dot,
    minus,
    plus,
    scaled,
)
from .._common.variable_list import VariableList, flag, output
from .inputs import inputs_of
from .limits_and_motors import Coordinate, SpeedHold
from .model import NO_LENGTH, JointFields
from .reaction_loads import LoadGauge, Reaction

_SWITCHES = ("engaged", "_broken", "_armed", "_seated", "in_tree", "excludes_contact")
_RECORDS = ("_at_break", "_fit", "_last_inputs", "_holds")
_STATUS = (
    flag("engaged", "Whether it joins its bodies now"),
    flag("broken", "Whether it broke when it last let go"),
    output("forceAtBreak", "N", "Its force when it last broke"),
    output("torqueAtBreak", "N.m", "Its torque when it last broke"),
    *(output(axis, "m", f"Its anchor along the world's {axis}") for axis in "xyz"),
    *(output(f"remote{a.upper()}", "m", f"The other anchor along the world's {a}") for a in "xyz"),
)


def _nearest_approach(start: Triple, end: Triple) -> float:
    """The least distance from the origin to the segment from `start` to `end`."""
    run = minus(end, start)
    share = -dot(start, run) / (dot(run, run) or 1.0)
    return math.hypot(*plus(start, run, min(max(share, 0), 1)))


class Joint(StepHooks):
    """Joins two frames: `near` is fixed in its `body`, and `far` in the `connected` one."""

    # The attributes that its kind saves, besides those of every joint.
    own_state: ClassVar[tuple[str, ...]] = ()
    _holds: Sequence[SpeedHold] = ()

    def __init__(
        self,
        fields: JointFields,
        ends: tuple[BodyFrame, BodyFrame],
        world: JointedStepper,
        variables: VariableList,
    ) -> None:
        name = fields.name
        self.saved = (*_SWITCHES, "last_force", *self.own_state, *_RECORDS)
        self.fields, self.world, self._ends = fields, world, ends
        self._values = variables.values
        inputs = list(inputs_of(fields))
        self._input_names = [variable.name for variable in inputs]
        self._inputs = variables.add("", name, inputs)
        self._last_inputs = self._values[self._inputs]
        self._status = variables.add("joints", name, _STATUS)
        self._outputs = variables.add("joints", name, self._set_up(variables))
        self.gauge = LoadGauge(variables, name)
        self._break_event = EventOutput(variables, name, "break", "N", "The force that broke it")
        self._latch_event = fields.latch_reach and EventOutput(
            variables, name, "latch", "m/s", "The speed between its anchors"
        )
        self.engaged = self._broken = False
        # A latch that has released is armed again only once its anchors have parted.
        self._armed = True
        # False while it is still pulling its frames together.
        self._seated = True
        self.excludes_contact = False
        self._at_break = [0.0, 0.0]
        # The size of its force in the last accepted sub-step.
        self.last_force = 0.0
        # The correction from the far frame as stated to that which fits the bodies' poses.
        self._fit = ORIGIN
        # The branch of a kinematic tree that it can be, and whether it is one now. If it is not,
        # constraint rows hold it.
        self.branch: Branch | None = None
        self.in_tree = False
        self.rows: list[ConstraintRow] = []
        self._configure()
        if fields.active and not fields.latch_reach:
            self._engage(at_start=True)

    # For each kind to fill in.

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        """Sets up what the kind needs, and gives the outputs of its state."""
        return ()

    def _apply_settings(self) -> None:
        """Follows `self.settings`. A restore calls it too, so it must change no state."""

    def _on_settings_change(self, before: dict[str, float]) -> None:
        """The settings have just changed from `before`."""

    def _on_engage(self, at_start: bool) -> None:
        """It has just engaged, with the bodies in their present poses."""

    def _add_rows(self, h: float) -> list[ConstraintRow]:
        raise NotImplementedError

    def _output_values(self) -> Sequence[float]:
        return ()

    def coordinate(self) -> Coordinate:
        """The only coordinate of a hinge, prismatic, rope, spring or rail; `convective` is 0."""
        raise NotImplementedError

    def _reaction_frame(self, near: Pose, far: Pose) -> Pose:
        return near

    # Geometry.

    def _vector(self, name: str) -> Triple:
        x, y, z = (self.settings.get(name + axis, 0.0) for axis in "XYZ")
        return x, y, z

    def _configure(self) -> None:
        self.settings = dict(zip(self._input_names, self._last_inputs, strict=True))
        for name, value in self.settings.items():
            if abs(value) > LARGEST:
                raise ModelError(f"{name} = {value:g}: {TOO_LARGE}")
        axis, far_axis = self._vector("axis"), self._vector("remoteAxis")
        if "axisX" in self.settings and math.hypot(*axis) < NO_LENGTH:
            raise ModelError("its axis is all zeros; give a direction")
        near, far = self._ends
        own = Pose(self._vector("localAnchor"), align_x(axis))
        other = Pose(self._vector("remoteAnchor"), align_x(far_axis if any(far_axis) else axis))
        self.near = BodyFrame(near.body, *near.pose.then(own))
        self.far = BodyFrame(far.body, *far.pose.then(other).then(self._fit))
        self._near_pose, self._far_pose = self.near.pose, self.far.pose
        self._poses_of_frames: list[Pose] | None = None
        self.gauge.break_force = self.settings["breakForce"]
        self.gauge.break_torque = self.settings.get("breakTorque", 0.0)
        self._apply_settings()

    def frames_in(self, poses: Sequence[Pose]) -> tuple[Pose, Pose]:
        near, far = poses[self.near.body], poses[self.far.body]
        return near.then(self._near_pose), far.then(self._far_pose)

    @property
    def frames(self) -> tuple[Pose, Pose]:
        """The near and the far frame in the world, now."""
        if self._poses_of_frames is not self.world.poses:
            self._poses_of_frames, self._frames = self.world.poses, self.frames_in(self.world.poses)
        return self._frames

    def sliding(self, direction: Triple, at: Triple, far_at: Triple) -> JacobianRow:
        """The speed along `direction` of the near body at `at`, less the far body's at `far_at`."""
        along, back = self.world.along, scaled(direction, -1)
        return [*along(self.near.body, at, direction), *along(self.far.body, far_at, back)]

    # Stepping, breaking and latching.

    def _engage(self, at_start: bool = False) -> None:
        self.engaged, self._broken = True, False
        self._on_engage(at_start)

    def release(self) -> None:
        self.engaged = self.in_tree = self._armed = False
        self.last_force = 0.0

    def begin(self) -> None:
        self.measure()
        self._keep_load()
        self.end_step(0.0)

    def begin_step(self, step: float) -> None:
        self.gauge.forget_read_peaks()
        if (given := self._values[self._inputs]) == self._last_inputs:
            return
        before, frames, seen = self.settings, (self.near, self.far), self._last_inputs
        self._last_inputs = given
        try:
            self._configure()
        except ModelError as error:
            self._last_inputs = seen
            self._configure()
            raise error.within(JointFields.label(self.fields.name)) from None
        if frames != (self.near, self.far):
            self.in_tree = self._seated = False
        if not self.settings["active"]:
            if self.engaged:
                self.release()
        elif not before["active"] and not self.fields.latch_reach:
            self._engage()
        self._on_settings_change(before)

    def apply_forces(self, h: float) -> None:
        self.rows = self._add_rows(h) if self.engaged else []

    def measure(self) -> None:
        """Reads the load of the sub-step that was just solved."""
        if not self.engaged:
            self.gauge.take(Reaction())
            return
        world, (near, far) = self.world, self.frames
        fx = fy = fz = tx = ty = tz = 0.0
        for row in self.rows:
            size, (a, b, c, d, e, f) = row.force, row.jacobian[0][1]
            fx, fy, fz = fx + size * a, fy + size * b, fz + size * c
            tx, ty, tz = tx + size * d, ty + size * e, tz + size * f
        arm = minus(near.position, world.poses[self.near.body].position)
        force, torque = (fx, fy, fz), minus((tx, ty, tz), cross(arm, (fx, fy, fz)))
        if self.in_tree and self.branch:
            is_child = self.branch.child == world.names[self.near.body]
            child, sign = (self.near.body, 1) if is_child else (self.far.body, -1)
            held, turned = world.branch_load(child, near.position)
            force, torque = plus(force, held, sign), plus(torque, turned, sign)
        far_centre = world.poses[self.far.body].position
        far_arm = minus(far.position, far_centre) if self.far.body else ZERO
        frame = self._reaction_frame(near, far)
        self.gauge.take(Reaction(force, torque, frame, arm if self.near.body else ZERO, far_arm))

    def after_substep(self, h: float) -> None:
        self._keep_load()
        for row in self.rows:
            if row.is_violated(h):
                raise blow_up(
                    f"joint {self.fields.name!r} is forced against another, with no cap, yield or "
                    "break force to give way at"
                )

    def _keep_load(self) -> None:
        self.gauge.keep_peaks()
        self.last_force = self.gauge.force

    def break_apart(self) -> None:
        gauge = self.gauge
        gauge.keep_peaks()
        self.release()
        self._broken, self._at_break = True, [gauge.force, gauge.torque]
        self._break_event.fire(self.world.time, gauge.force)

    def would_latch(self, h: float) -> bool:
        if self.engaged or not self._latch_event:
            return False
        reach, ahead = self.settings["latchReach"], self.frames_in(self.world.predict(h))
        now, later = (minus(near.position, far.position) for near, far in (self.frames, ahead))
        in_reach = math.hypot(*now) <= reach
        self._armed = self._armed or not in_reach
        # Anchors that are fast enough come into reach and leave it within the sub-step.
        flies_by = math.hypot(*later) > reach >= _nearest_approach(now, later)
        return (in_reach or flies_by) and self._armed and bool(self.settings["active"])

    def latch(self) -> None:
        near, far = self.frames
        jacobians = (self.sliding(way, near.position, far.position) for way in ORIGIN.rotation)
        if self._latch_event:
            self._latch_event.fire(self.world.time, math.hypot(*map(self.world.speed, jacobians)))
        self._engage()

    def end_step(self, step: float) -> None:
        near, far = self.frames
        flags = float(self.engaged), float(self._broken)
        self._values[self._status] = *flags, *self._at_break, *near.position, *far.position
        self._values[self._outputs] = map(float, self._output_values())
        self.gauge.report()

    def restore_state(self, numbers: Iterator[float]) -> None:
        super().restore_state(numbers)
        self._configure()
