"""The drives that act on bodies, one for each law."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from shaftnet.core._blueprint import UNLIMITED
from shaftnet.core._errors import ModelError

from .._bodies._engine import ROUNDING
from .._bodies._rows import Row
from .._geometry import UNTURNED, cross, dot, minus, plus, shortest_turn, to_body, to_world
from .._listed import Listing
from ._body_drive import BodyDrive
from ._declarations import Air, Blade, Motor, Pointed, Spin, Torque, Water
from ._oar import plate_law, stroke_pose
from ._quantities import Aim
from ._shapes import SAME

if TYPE_CHECKING:
    from .._bodies._mechanics import Mechanics


def _needed(aim: Aim | None, key: str) -> Aim:
    if aim is None:
        raise ModelError(f"`{key}` is missing, and a body needs it; add it, such as [0, 0, 1]")
    return aim


class PushDrive(BodyDrive):
    """What is in flight acts as a constant force over the time that it covers. A blow acts in the
    sub-step in which it falls."""

    def __init__(
        self, world: "Mechanics", listing: Listing, fields: Pointed | Torque, node: str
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
        memory, sent_time = self.memory, self.laws["sentTime"]
        span = sent_time - memory.received_time
        is_long = span > step * (1 + ROUNDING)
        memory.received_time = memory.received_time + step if is_long else sent_time
        self._steady = (self.laws["sent"] - memory.received) / (span if is_long else step)

    def act(self, h: float) -> None:
        self.effort = self._steady
        if "firedAt" in self.laws:
            is_due = self.laws["firedAt"] < self.memory.time + h - SAME
            self.effort = (self.laws["sent"] - self.memory.received) / h * is_due
        if self.effort:
            self.world.push(self.lever(), self.effort)

    def follow(self, h: float) -> None:
        super().follow(h)
        is_blow = self.effort and "firedAt" in self.laws
        self.memory.received = (
            self.laws["sent"] if is_blow else self.memory.received + self.effort * h
        )

    def report(self, step: float) -> None:
        super().report(step)
        self.outputs.write(lag=self.memory.time - self.memory.received_time)


class MotorDrive(BodyDrive):
    most_rows = 1

    def __init__(
        self, world: "Mechanics", listing: Listing, fields: Motor | Spin, node: str
    ) -> None:
        super().__init__(world, listing, fields, node, _needed(fields.axis, "axis"))
        self._gain = fields.gain or math.inf

    def act(self, h: float) -> None:
        self.row = None
        if (limit := self.laws["limit"]) > 0:
            limit = math.inf if limit >= UNLIMITED else limit
            row = Row(self.lever(), self.laws["target"], -limit, limit, self._gain)
            self.row = self.world.add(row)

    def report(self, step: float) -> None:
        super().report(step)
        self.outputs.write(limited=bool(self.row and self.row.saturated))


class TurnDrive(BodyDrive):
    """Ends each sub-step at the angle on the actuator's clock. It also is the bearing of a body
    that has no joint."""

    def __init__(
        self, world: "Mechanics", listing: Listing, fields: Spin, node: str, is_jointed: bool
    ) -> None:
        super().__init__(world, listing, fields, node, _needed(fields.axis, "axis"))
        self.most_rows = 1 if is_jointed else 6
        pose, self._axis = world.poses[self.body], self.bearing()
        self._centre, self._own_axis = pose.position, to_body(pose.rotation, self._axis)
        self._across = [to_world(shortest_turn(self._axis), way) for way in UNTURNED[1:]]

    def act(self, h: float) -> None:
        world, laws, speed = self.world, self.laws, self.spin
        if laws["connected"]:
            ahead, owed = laws["turnedTime"] - self.memory.time, laws["turned"] - self.memory.angle
            speed = owed / ahead if ahead > h else (owed + laws["rate"] * (h - ahead)) / h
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
        listing: Listing,
        fields: Blade,
        node: str,
        media: tuple[Water | None, Air],
    ) -> None:
        super().__init__(world, listing, fields, node, None)
        self._blade, self._media = fields, media

    def _strokes(self, time: float) -> float:
        return self.laws["strokes"] + self.laws["rate"] * (time - self.laws["strokesTime"])

    def act(self, h: float) -> None:
        self.row = None
        if not (share := self.laws["share"]):
            return
        pose = self.world.poses[self.body]
        self.at, velocity, normal = stroke_pose(
            self._blade.oar, self._strokes(self.memory.time + h / 2)
        )
        drag, flow = plate_law(self._blade, *self._media, pose.point(self.at)[2])
        normal = to_world(pose.rotation, normal)
        lever = self.lever(normal)
        # force = drag |start flow| (end flow) through the face, which is stable at any size.
        carried = dot(normal, plus(flow, to_world(pose.rotation, velocity), -self.laws["rate"]))
        if slope := drag * share * abs(carried - self.world.speed(lever)):
            self.row = self.world.add(Row(lever, carried, slope=slope))

    def speed(self) -> float:
        """The hull's, along its own x."""
        return dot(self.world.twists[self.body][:3], self.bearing())

    def report(self, step: float) -> None:
        self.at = stroke_pose(self._blade.oar, self._strokes(self.memory.time)).point
        super().report(step)
        self.outputs.write(force=self.impulse_size / step)
