"""What every drive on a body has: a lever, and the account of what it did through that.

The drives that act on bodies, one for each law.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shaftnet.core._base.errors import ModelError, SimulationError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.equations import UNLIMITED

from ..._bodies.mujoco.constraints import JacobianRow, Row
from ..._bodies.mujoco.free_stepper import ROUNDING
from ..._common.geometry import (
    UNTURNED,
    ZERO,
    Triple,
    cross,
    dot,
    minus,
    plus,
    shortest_turn,
    stretched,
    to_body,
    to_world,
)
from ..._common.variable_list import VariableList, output
from ..laws.oar import plate_law, stroke_pose
from ..laws.signals import DRIVE, GAUGE, demands, feedback, motion, receiving, sending
from ..model.actuators import Actuator, Air, Blade, Motor, Pointed, Spin, Torque, Water
from ..model.units import Aim
from ..model.waveforms import TOLERANCE

if TYPE_CHECKING:
    from ..._bodies.mujoco.jointed_stepper import Mechanics


class Bearing:
    """A direction that is fixed in a body, in a marker or in the world."""

    def __init__(self, world: "Mechanics", aim: Aim, node: str) -> None:
        try:
            place = world.place(node if aim.frame == "body" else aim.frame)
        except ModelError as error:
            raise error.within(f"frame = {aim.frame!r}") from None
        self._world, self._body = world, place.body
        self._vector = to_world(place.rotation, aim.vector)

    def __call__(self) -> Triple:
        return to_world(self._world.poses[self._body].rotation, self._vector)


@dataclass
class Memory:
    """Plain floats. Times are counted from the start of the run."""

    time: float = 0.0
    angle: float = 0.0
    work: float = 0.0
    received: float = 0.0
    received_time: float = 0.0
    # What rounding has added to the first two.
    time_carry: float = 0.0
    angle_carry: float = 0.0

    def pass_time(self, h: float, speed: float) -> None:
        self.time, self.time_carry = _summed(self.time, h - self.time_carry)
        self.angle, self.angle_carry = _summed(self.angle, h * speed - self.angle_carry)


def _summed(total: float, more: float) -> tuple[float, float]:
    return total + more, ((total + more) - total) - more


class Watcher:
    """Follows the turn of a body about an axis."""

    most_rows = 0

    def __init__(self, world: "Mechanics", node: str, axis: Aim | None) -> None:
        self.world, self.body = world, world.place(node).body
        self.bearing = Bearing(world, axis or Aim("body", (1.0, 0.0, 0.0)), node)
        self.memory = Memory()

    @property
    def spin(self) -> float:
        return dot(self.world.twists[self.body][3:], self.bearing())

    def begin_step(self, step: float) -> None:
        """The demands hold from here to `report`."""

    def act(self, h: float) -> None:
        """Keeps no state."""

    def see(self, h: float) -> None:
        """The sub-step is solved, and nothing has moved yet."""

    def follow(self, h: float) -> None:
        self.memory.pass_time(h, self.spin)

    def report(self, step: float) -> None:
        raise NotImplementedError


class Gauge(Watcher):
    def __init__(
        self, world: "Mechanics", listing: VariableList, name: str, node: str, axis: Aim
    ) -> None:
        super().__init__(world, node, axis)
        self._outputs = sending(listing, name + GAUGE, motion())

    def report(self, step: float) -> None:
        self._outputs.write(speed=self.spin, angle=self.memory.angle, time=self.memory.time)


def _arrow(effort: str, unit: str) -> list[Variable]:
    return [
        output(effort, unit, f"Mean {effort} over the last step"),
        *(output(f"{effort}{a}", unit, f"Mean along the world's {a.lower()}") for a in "XYZ"),
        *(output(f"point{a}", "m", f"Where it acts, along the world's {a.lower()}") for a in "XYZ"),
    ]


class BodyDrive(Watcher):
    """`act` sets `effort` or `row`."""

    def __init__(
        self,
        world: "Mechanics",
        listing: VariableList,
        fields: Actuator,
        node: str,
        aim: Aim | None,
    ) -> None:
        super().__init__(world, node, aim)
        if world.is_static(self.body):
            raise ModelError(f"node = {node!r}: is static, so nothing moves it; remove `static`")
        self._label, self._is_linear = fields.label(fields.name), fields.is_linear
        self._effort_name, unit = ("force", "N") if fields.is_linear else ("torque", "N.m")
        self.demands = receiving(listing, fields.name + DRIVE, demands(fields, on_body=True))
        shown = [*feedback(fields), *_arrow(self._effort_name, unit)]
        self.outputs = sending(listing, fields.name + DRIVE, shown)
        # In the body's frame.
        self.at: Sequence[float] = ZERO
        self.effort = 0.0
        self.row: Row | None = None
        self._lever: JacobianRow = []
        self._direction = self._vector_impulse = ZERO
        self._impulse = self._work_before = self._mean_speed = 0.0

    def lever(self, direction: Triple | None = None) -> JacobianRow:
        """Takes aim for this sub-step."""
        world, self._direction = self.world, direction or self.bearing()
        if self._is_linear:
            point = world.poses[self.body].point(self.at)
            self._lever = world.along(self.body, point, self._direction)
        else:
            self._lever = world.about(self.body, self._direction)
        return self._lever

    def begin_step(self, step: float) -> None:
        self._impulse, self._vector_impulse, self._work_before = 0.0, ZERO, self.memory.work

    def see(self, h: float) -> None:
        # work = impulse (start speed + end speed) / 2, which is the kinetic energy that it gives.
        if self.row or self.effort:
            [gain] = self.world.accelerations_of([self._lever]).tolist()
            self._mean_speed = self.world.speed(self._lever) + gain * h / 2

    def follow(self, h: float) -> None:
        super().follow(h)
        if self.row and self.row.is_overpowered(h):
            raise SimulationError(
                f"{self._label} has no limit to its torque, and its body cannot follow; check its "
                "`axis` against the body's joints and other drives, or give it a `maxTorque`"
            )
        impulse = (self.row.force if self.row else self.effort) * h
        self._impulse += impulse
        self._vector_impulse = plus(self._vector_impulse, self._direction, impulse)
        self.memory.work += impulse * self._mean_speed

    def speed(self) -> float:
        return self.world.speed(self.lever())

    def report(self, step: float) -> None:
        """`step` is infinite at the start."""
        memory, effort = self.memory, self._effort_name
        values = {
            effort: self._impulse / step,
            "speed": self.speed(),
            "time": memory.time,
            "work": memory.work,
            "power": (memory.work - self._work_before) / step,
        }
        mean = stretched(self._vector_impulse, 1 / step)
        point = self.world.poses[self.body].point(self.at)
        for axis, part, place in zip("XYZ", mean, point, strict=True):
            values |= {effort + axis: part, "point" + axis: place}
        if not self._is_linear:
            values["angle"] = memory.angle
        self.outputs.write(**values)

    @property
    def impulse_size(self) -> float:
        return math.hypot(*self._vector_impulse)


def _needed(aim: Aim | None, key: str) -> Aim:
    if aim is None:
        raise ModelError(f"`{key}` is missing, and a body needs it; add it, such as [0, 0, 1]")
    return aim


class PushDrive(BodyDrive):
    """What is in flight acts as a constant force over the time that it covers. A blow acts in the
    sub-step in which it falls."""

    def __init__(
        self, world: "Mechanics", listing: VariableList, fields: Pointed | Torque, node: str
    ) -> None:
        is_pointed = isinstance(fields, Pointed)
        is_angular = not is_pointed or (
            fields.kind == "impulse" and fields.axis and not fields.is_linear
        )
        aim = (
            _needed(fields.axis, "axis")
            if is_angular
            else _needed(getattr(fields, "dir", None), "dir")
        )
        super().__init__(world, listing, fields, node, aim)
        if isinstance(fields, Pointed):
            self.at = self._point(fields)
        self._steady = 0.0

    def _point(self, fields: Pointed) -> Sequence[float]:
        if fields.point is None:
            return fields.at or self.at
        try:
            place = self.world.place(fields.point)
        except ModelError as error:
            raise error.within(f"point = {fields.point!r}") from None
        if place.body != self.body:
            raise ModelError(f"point = {fields.point!r}: is not on its node; name a marker that is")
        return place.position

    def begin_step(self, step: float) -> None:
        super().begin_step(step)
        memory, sent_time = self.memory, self.demands["sentTime"]
        span = sent_time - memory.received_time
        is_long = span > step * (1 + ROUNDING)
        memory.received_time = memory.received_time + step if is_long else sent_time
        self._steady = (self.demands["sent"] - memory.received) / (span if is_long else step)

    def act(self, h: float) -> None:
        self.effort = self._steady
        if "firedAt" in self.demands:
            is_due = self.demands["firedAt"] < self.memory.time + h - TOLERANCE
            self.effort = (self.demands["sent"] - self.memory.received) / h * is_due
        if self.effort:
            self.world.push(self.lever(), self.effort)

    def follow(self, h: float) -> None:
        super().follow(h)
        is_blow = self.effort and "firedAt" in self.demands
        self.memory.received = (
            self.demands["sent"] if is_blow else self.memory.received + self.effort * h
        )

    def report(self, step: float) -> None:
        super().report(step)
        self.outputs.write(lag=self.memory.time - self.memory.received_time)


class MotorDrive(BodyDrive):
    most_rows = 1

    def __init__(
        self, world: "Mechanics", listing: VariableList, fields: Motor | Spin, node: str
    ) -> None:
        super().__init__(world, listing, fields, node, _needed(fields.axis, "axis"))
        self._gain = fields.gain or math.inf

    def act(self, h: float) -> None:
        self.row = None
        if (limit := self.demands["limit"]) > 0:
            limit = math.inf if limit >= UNLIMITED else limit
            row = Row(self.lever(), self.demands["target"], -limit, limit, self._gain)
            self.row = self.world.add(row)

    def report(self, step: float) -> None:
        super().report(step)
        self.outputs.write(limited=bool(self.row and self.row.saturated))


class TurnDrive(BodyDrive):
    """Ends each sub-step at the angle on the actuator's clock. It also is the bearing of a body
    that has no joint."""

    def __init__(
        self, world: "Mechanics", listing: VariableList, fields: Spin, node: str, is_jointed: bool
    ) -> None:
        super().__init__(world, listing, fields, node, _needed(fields.axis, "axis"))
        self.most_rows = 1 if is_jointed else 6
        pose, self._axis = world.poses[self.body], self.bearing()
        self._centre, self._own_axis = pose.position, to_body(pose.rotation, self._axis)
        self._across = [to_world(shortest_turn(self._axis), way) for way in UNTURNED[1:]]

    def act(self, h: float) -> None:
        world, demands, speed = self.world, self.demands, self.spin
        if demands["connected"]:
            ahead, owed = (
                demands["turnedTime"] - self.memory.time,
                demands["turned"] - self.memory.angle,
            )
            speed = owed / ahead if ahead > h else (owed + demands["rate"] * (h - ahead)) / h
        self.row = world.add(Row(self.lever(), speed))
        if self.most_rows > 1:
            pose = world.poses[self.body]
            for way, offset in zip(UNTURNED, minus(self._centre, pose.position), strict=True):
                world.add(Row(world.along(self.body, pose.position, way), offset / h))
            tilt = cross(to_world(pose.rotation, self._own_axis), self._axis)
            for way in self._across:
                world.add(Row(world.about(self.body, way), dot(tilt, way) / h))


class BladeDrive(BodyDrive):
    most_rows = 1

    def __init__(
        self,
        world: "Mechanics",
        listing: VariableList,
        fields: Blade,
        node: str,
        media: tuple[Water | None, Air],
    ) -> None:
        super().__init__(world, listing, fields, node, None)
        self._blade, self._media = fields, media

    def _strokes(self, time: float) -> float:
        return self.demands["strokes"] + self.demands["rate"] * (time - self.demands["strokesTime"])

    def act(self, h: float) -> None:
        self.row = None
        if not (share := self.demands["share"]):
            return
        pose = self.world.poses[self.body]
        self.at, velocity, normal = stroke_pose(
            self._blade.oar, self._strokes(self.memory.time + h / 2)
        )
        drag, flow = plate_law(self._blade, *self._media, pose.point(self.at)[2])
        normal = to_world(pose.rotation, normal)
        lever = self.lever(normal)
        # force = drag |start flow| (end flow) through the face, which is stable at any size.
        carried = dot(normal, plus(flow, to_world(pose.rotation, velocity), -self.demands["rate"]))
        if slope := drag * share * abs(carried - self.world.speed(lever)):
            self.row = self.world.add(Row(lever, carried, slope=slope))

    def speed(self) -> float:
        """The hull's, along its own x."""
        return dot(self.world.twists[self.body][:3], self.bearing())

    def report(self, step: float) -> None:
        self.at = stroke_pose(self._blade.oar, self._strokes(self.memory.time)).point
        super().report(step)
        self.outputs.write(force=self.impulse_size / step)
