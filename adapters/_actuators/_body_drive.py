"""What every drive on a body has: a lever, and the account of what it did through that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shaftnet.core._component import Variable
from shaftnet.core._errors import ModelError, SimulationError

from .._bodies._rows import Lever, Row
from .._geometry import ZERO, Triple, dot, plus, stretched, to_world
from .._listed import Listing, output
from ._declarations import Actuator
from ._quantities import Aim
from ._signals import DRIVE, GAUGE, feedback, laws, motion, receiving, sending

if TYPE_CHECKING:
    from .._bodies._mechanics import Mechanics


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
        """The laws hold from here to `report`."""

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
        self, world: "Mechanics", listing: Listing, name: str, node: str, axis: Aim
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
        self, world: "Mechanics", listing: Listing, fields: Actuator, node: str, aim: Aim | None
    ) -> None:
        super().__init__(world, node, aim)
        if world.is_static(self.body):
            raise ModelError(f"node = {node!r}: is static, so nothing moves it; remove `static`")
        self._label, self._is_linear = fields.label(fields.name), fields.is_linear
        self._effort_name, unit = ("force", "N") if fields.is_linear else ("torque", "N.m")
        self.laws = receiving(listing, fields.name + DRIVE, laws(fields, on_body=True))
        shown = [*feedback(fields), *_arrow(self._effort_name, unit)]
        self.outputs = sending(listing, fields.name + DRIVE, shown)
        # In the body's frame.
        self.at: Sequence[float] = ZERO
        self.effort = 0.0
        self.row: Row | None = None
        self._lever: Lever = []
        self._direction = self._vector_impulse = ZERO
        self._impulse = self._work_before = self._mean_speed = 0.0

    def lever(self, direction: Triple | None = None) -> Lever:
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
