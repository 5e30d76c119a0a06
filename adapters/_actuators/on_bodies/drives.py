"""The drives that apply actuators' laws to bodies, and account for their impulse and work."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shaftnet.core._base.errors import ModelError, SimulationError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.equations import UNLIMITED

from ..._bodies.constraints import ConstraintRow, JacobianRow
from ..._bodies.extension import StepHooks
from ..._bodies.media import Air, Water
from ..._bodies.mujoco.jointed_stepper import JointedStepper
from ..._bodies.substeps import ROUNDING
from ..._bodies.variables import WIND
from ..._common.geometry import (
    IDENTITY,
    ZERO,
    Triple,
    align_x,
    cross,
    dot,
    minus,
    plus,
    scaled,
    to_body,
    to_world,
)
from ..._common.variable_list import VariableList, output
from ..laws.oar import plate_law, stroke_pose
from ..laws.signals import DRIVE, GAUGE, demands, feedback, motion, receiving, sending
from ..model.actuators import Actuator, Blade, Motor, Pointed, Spin, Torque
from ..model.fields import Aim
from ..model.waveforms import TOLERANCE


class Site(NamedTuple):
    """Where a drive is built: its world and variables, and the body or marker that it is on."""

    world: JointedStepper
    variables: VariableList
    node: str


def _summed(total: float, more: float) -> tuple[float, float]:
    """Kahan summation: the sum, and what rounding added to it."""
    return total + more, ((total + more) - total) - more


class SpinTracker(StepHooks):
    """Integrates a body's rotation about an axis. Its totals count from the start of the run."""

    # The last two compensate the rounding in the first two.
    saved = ("_time", "_angle", "_work", "_received", "_received_time", "_time_err", "_angle_err")
    _time = _angle = _work = _received = _received_time = _time_err = _angle_err = 0.0

    def __init__(self, site: Site, axis: Aim | None) -> None:
        self.world, self.body = site.world, site.world.frame("node", site.node).body
        aim = axis or Aim("body", (1.0, 0.0, 0.0))
        frame = site.world.frame("frame", site.node if aim.frame == "body" else aim.frame)
        self._carrier, self._carried_axis = frame.body, to_world(frame.rotation, aim.vector)

    def fixed_direction(self) -> Triple:
        """Its axis in the world. It is fixed in a body, in a marker or in the world itself."""
        return to_world(self.world.poses[self._carrier].rotation, self._carried_axis)

    @property
    def spin(self) -> float:
        return dot(self.world.twists[self.body][3:], self.fixed_direction())

    def begin(self) -> None:
        self.end_step(math.inf)

    def after_substep(self, h: float) -> None:
        self._time, self._time_err = _summed(self._time, h - self._time_err)
        self._angle, self._angle_err = _summed(self._angle, h * self.spin - self._angle_err)


class AngleSensor(SpinTracker):
    def __init__(self, site: Site, name: str, axis: Aim) -> None:
        super().__init__(site, axis)
        self._outputs = sending(site.variables, name + GAUGE, motion())

    def end_step(self, step: float) -> None:
        self._outputs.write(speed=self.spin, angle=self._angle, time=self._time)


def _effort_outputs(effort: str, unit: str) -> list[Variable]:
    return [
        output(effort, unit, f"Mean {effort} over the last step"),
        *(output(f"{effort}{a}", unit, f"Mean along the world's {a.lower()}") for a in "XYZ"),
        *(output(f"point{a}", "m", f"Where it acts, along the world's {a.lower()}") for a in "XYZ"),
    ]


class BodyDrive(SpinTracker):
    """A drive along one direction. `apply_forces` sets `effort` if it is known, or else `row`."""

    def __init__(self, site: Site, fields: Actuator, aim: Aim | None) -> None:
        super().__init__(site, aim)
        world, variables, node = site
        if world.is_static(self.body):
            raise ModelError(f"node = {node!r}: is static, so nothing moves it; remove `static`")
        self._label, self._is_linear = fields.label(fields.name), fields.is_linear
        self._effort_name, unit = ("force", "N") if fields.is_linear else ("torque", "N.m")
        self.demands = receiving(variables, fields.name + DRIVE, demands(fields, on_body=True))
        shown = [*feedback(fields), *_effort_outputs(self._effort_name, unit)]
        self.outputs = sending(variables, fields.name + DRIVE, shown)
        # In the body's frame.
        self.at: Sequence[float] = ZERO
        self.effort = 0.0
        self.row: ConstraintRow | None = None
        self._jacobian: JacobianRow = []
        self._direction = self._vector_impulse = ZERO
        self._impulse = self._work_before = self._mean_speed = 0.0

    def jacobian(self, direction: Triple | None = None) -> JacobianRow:
        """Sets the direction and the Jacobian row for this sub-step."""
        world, self._direction = self.world, direction or self.fixed_direction()
        if self._is_linear:
            point = world.poses[self.body].point(self.at)
            self._jacobian = world.along(self.body, point, self._direction)
        else:
            self._jacobian = world.about(self.body, self._direction)
        return self._jacobian

    def begin_step(self, step: float) -> None:
        self._impulse, self._vector_impulse, self._work_before = 0.0, ZERO, self._work

    def rejects_substep(self, h: float) -> bool:
        # work = impulse (start speed + end speed) / 2, which is the kinetic energy that it gives.
        if self.row or self.effort:
            [gain] = self.world.accelerations_of([self._jacobian]).tolist()
            self._mean_speed = self.world.speed(self._jacobian) + gain * h / 2
        return False

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        if self.row and self.row.is_violated(h):
            raise SimulationError(
                f"{self._label} has no limit to its torque, and its body cannot follow; check its "
                "`axis` against the body's joints and other drives, or give it a `maxTorque`"
            )
        impulse = (self.row.force if self.row else self.effort) * h
        self._impulse += impulse
        self._vector_impulse = plus(self._vector_impulse, self._direction, impulse)
        self._work += impulse * self._mean_speed

    def speed(self) -> float:
        return self.world.speed(self.jacobian())

    def end_step(self, step: float) -> None:
        """`step` is infinite at the start."""
        effort = self._effort_name
        values = {
            effort: self._impulse / step,
            "speed": self.speed(),
            "time": self._time,
            "work": self._work,
            "power": (self._work - self._work_before) / step,
        }
        mean = scaled(self._vector_impulse, 1 / step)
        point = self.world.poses[self.body].point(self.at)
        for axis, part, position in zip("XYZ", mean, point, strict=True):
            values |= {effort + axis: part, "point" + axis: position}
        if not self._is_linear:
            values["angle"] = self._angle
        self.outputs.write(**values)


def _needed(fields: Actuator, key: str) -> Aim:
    aim: Aim | None = getattr(fields, key)
    if aim is None:
        raise ModelError(f"`{key}` is missing, and a body needs it; add it, such as [0, 0, 1]")
    return aim


class PushDrive(BodyDrive):
    """An impulse that is sent but not yet applied acts as a constant force over the time that it
    covers. That of an impulse actuator acts in the one sub-step in which it is fired."""

    def __init__(self, site: Site, fields: Pointed | Torque) -> None:
        is_angular = isinstance(fields, Torque) or (fields.axis and not fields.is_linear)
        super().__init__(site, fields, _needed(fields, "axis" if is_angular else "dir"))
        if isinstance(fields, Pointed):
            self.at = self._point(fields)
        self._steady = 0.0

    def _point(self, fields: Pointed) -> Sequence[float]:
        if fields.point is None:
            return fields.at or self.at
        frame = self.world.frame("point", fields.point)
        if frame.body != self.body:
            raise ModelError(f"point = {fields.point!r}: is not on its node; name a marker that is")
        return frame.position

    def begin_step(self, step: float) -> None:
        super().begin_step(step)
        sent_time = self.demands["sentTime"]
        span = sent_time - self._received_time
        is_long = span > step * (1 + ROUNDING)
        self._received_time = self._received_time + step if is_long else sent_time
        self._steady = (self.demands["sent"] - self._received) / (span if is_long else step)

    def apply_forces(self, h: float) -> None:
        self.effort = self._steady
        if "firedAt" in self.demands:
            is_due = self.demands["firedAt"] < self._time + h - TOLERANCE
            self.effort = (self.demands["sent"] - self._received) / h * is_due
        if self.effort:
            self.world.apply_force(self.jacobian(), self.effort)

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        is_impulse = self.effort and "firedAt" in self.demands
        self._received = self.demands["sent"] if is_impulse else self._received + self.effort * h

    def end_step(self, step: float) -> None:
        super().end_step(step)
        self.outputs.write(lag=self._time - self._received_time)


class MotorDrive(BodyDrive):
    max_rows = 1

    def __init__(self, site: Site, fields: Motor | Spin) -> None:
        super().__init__(site, fields, _needed(fields, "axis"))
        self._gain = fields.gain or math.inf

    def apply_forces(self, h: float) -> None:
        self.row = None
        if (limit := self.demands["limit"]) > 0:
            limit = math.inf if limit >= UNLIMITED else limit
            row = ConstraintRow(self.jacobian(), self.demands["target"], -limit, limit, self._gain)
            self.row = self.world.add_row(row)

    def end_step(self, step: float) -> None:
        super().end_step(step)
        self.outputs.write(limited=bool(self.row and self.row.saturated))


class TurnDrive(BodyDrive):
    """Prescribes the angle at the end of each sub-step. It also holds a body that has no joint in
    its other five degrees of freedom, as a bearing would."""

    def __init__(self, site: Site, fields: Spin, jointed_bodies: Collection[int]) -> None:
        super().__init__(site, fields, _needed(fields, "axis"))
        self.max_rows = 1 if self.body in jointed_bodies else 6
        pose, self._axis = self.world.poses[self.body], self.fixed_direction()
        self._centre, self._own_axis = pose.position, to_body(pose.rotation, self._axis)
        self._across = [to_world(align_x(self._axis), way) for way in IDENTITY[1:]]

    def apply_forces(self, h: float) -> None:
        world, demands, speed = self.world, self.demands, self.spin
        if demands["connected"]:
            ahead, owed = demands["turnedTime"] - self._time, demands["turned"] - self._angle
            speed = owed / ahead if ahead > h else (owed + demands["rate"] * (h - ahead)) / h
        self.row = world.add_row(ConstraintRow(self.jacobian(), speed))
        if self.max_rows > 1:
            pose = world.poses[self.body]
            for way, offset in zip(IDENTITY, minus(self._centre, pose.position), strict=True):
                world.add_row(ConstraintRow(world.along(self.body, pose.position, way), offset / h))
            tilt = cross(to_world(pose.rotation, self._own_axis), self._axis)
            for way in self._across:
                world.add_row(ConstraintRow(world.about(self.body, way), dot(tilt, way) / h))


class BladeDrive(BodyDrive):
    max_rows = 1

    def __init__(self, site: Site, fields: Blade, media: tuple[Water | None, Air]) -> None:
        super().__init__(site, fields, None)
        self._blade, self._media = fields, media
        listed = enumerate(site.variables.variables)
        self._wind = [n for n, each in listed if each.name in WIND]
        self._values = site.variables.values

    def _strokes(self, time: float) -> float:
        return self.demands["strokes"] + self.demands["rate"] * (time - self.demands["strokesTime"])

    def apply_forces(self, h: float) -> None:
        self.row = None
        if not (share := self.demands["share"]):
            return
        pose = self.world.poses[self.body]
        self.at, velocity, normal = stroke_pose(self._blade.oar, self._strokes(self._time + h / 2))
        wind = [self._values[n] for n in self._wind]
        drag, flow = plate_law(self._blade, *self._media, pose.point(self.at)[2], wind)
        normal = to_world(pose.rotation, normal)
        jacobian = self.jacobian(normal)
        # force = drag |start flow| (end flow) through the face, which is stable at any size.
        blade_velocity = to_world(pose.rotation, velocity)
        plate_speed = dot(normal, plus(flow, blade_velocity, -self.demands["rate"]))
        if damping := drag * share * abs(plate_speed - self.world.speed(jacobian)):
            self.row = self.world.add_row(ConstraintRow(jacobian, plate_speed, damping=damping))

    def speed(self) -> float:
        """The hull's, along its own x."""
        return dot(self.world.twists[self.body][:3], self.fixed_direction())

    def end_step(self, step: float) -> None:
        self.at = stroke_pose(self._blade.oar, self._strokes(self._time)).point
        super().end_step(step)
        self.outputs.write(force=math.hypot(*self._vector_impulse) / step)
