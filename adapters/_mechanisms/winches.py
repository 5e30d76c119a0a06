"""Ropes that wind on a drum: a hinge's turn takes rope in, and the tension turns the hinge back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, ClassVar

from shaftnet.core._base.errors import ModelError, suggest
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Field, Name, Number

from .._bodies.mujoco.constraints import Row, scaled
from .._bodies.mujoco.jointed_stepper import Mechanics
from .._common.geometry import Pose, Triple, minus, stretched, unit
from .._common.variable_list import VariableList, output
from .._joints.extension import Joints
from .._joints.limits_and_motors import Axis
from .transmission import Transmission, Transmissions, find_place

# A run of rope shorter than this (m) has been wound home.
_SHORTEST_RUN = 1e-3
# Speed that takes a stretch back stays with the load, so that takes its time (s).
_MENDING_TIME = 0.1


@dataclass(frozen=True)
class _Names(Field):
    def check(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise ValueError("give a list of names, in quotes")
        return tuple(map(Name("").check, value))

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string"}}


class WinchFields(Element):
    noun: ClassVar[str] = "a winch"

    name: Annotated[str, Name("A name that no other winch has")]
    drum: Annotated[str, Name("The hinge whose forward turn winds the rope in")]
    radius: Annotated[float, Number("Of the rope on the drum", "m", positive=True)]
    over: Annotated[Sequence[str], _Names("The bodies or markers that it runs over, in order")] = ()
    end: Annotated[str, Name("The body or marker that it is tied to")]
    slack: Annotated[float, Number("Spare rope at the start", "m", minimum=0)] = 0.0


class Winch(Transmission):
    """Its coordinate is the distance that the rope spans, less the length that is paid out."""

    def __init__(self, fields: WinchFields, world: Mechanics, listing: VariableList) -> None:
        self._fields, self._world, self._values = fields, world, listing.values
        joints = world.find(Joints)
        by_name = joints.by_name if joints else {}
        hinges = {name: joint for name, joint in by_name.items() if joint.fields.kind == "hinge"}
        if fields.drum not in hinges:
            raise ModelError(
                f"drum = {fields.drum!r}: no such hinge; {suggest(fields.drum, hinges)}"
            )
        self._drum = hinges[fields.drum]
        self._places = [find_place(world, "over", name) for name in fields.over]
        self._places.append(find_place(world, "end", fields.end))
        points = self._points(world.poses)
        if min(map(math.dist, points, points[1:])) < _SHORTEST_RUN:
            raise ModelError("two points that follow each other on its way coincide; move one")
        self.memory = []
        self._outputs = listing.add(
            "winches",
            fields.name,
            [
                output("tension", "N", "Mean force in the rope over the last step"),
                output("length", "m", "Rope that is paid out, from the drum's anchor"),
                output("slack", "m", "Its length, less the distance that it spans"),
            ],
        )

    @cached_property
    def _full(self) -> float:
        """The length paid out at a drum angle of 0. First read as the bodies are assembled."""
        wound = self._fields.radius * self._drum.main().value
        return _span(self._points(self._world.poses)) + self._fields.slack + wound

    def _points(self, poses: Sequence[Pose]) -> list[Triple]:
        start = self._drum.frames_in(poses)[0].position
        return [start, *(poses[place.body].point(place.position) for place in self._places)]

    def main(self) -> Axis:
        world, radius, turn = self._world, self._fields.radius, self._drum.main()
        points = self._points(world.poses)
        bodies = [self._drum.near.body, *(place.body for place in self._places)]
        lever = list(scaled(turn.lever, radius))
        for (body, point), (next_body, next_point) in pairwise(zip(bodies, points, strict=True)):
            way = unit(minus(next_point, point))
            lever += world.along(next_body, next_point, way)
            lever += world.along(body, point, stretched(way, -1))
        stretch = _span(points) + radius * turn.value - self._full
        return Axis(stretch, world.speed(lever), 0.0, lever)

    def act(self, h: float) -> Row | None:
        world, (stretch, rate, _, lever) = self._world, self.main()
        if not self._drum.engaged:
            return None
        spanned = _span(self._points(world.ahead(h))) - _span(self._points(world.poses))
        bend = spanned / h + self._fields.radius * self._drum.main().rate - rate
        speed = -stretch / (h if stretch < 0 else _MENDING_TIME)
        return Row(lever, speed - bend, high=0.0, structural=True, idle=True)

    def follow(self, h: float) -> None:
        if not (self.row and self.row.force):
            return
        points = self._points(self._world.poses)
        winding = self._fields.radius * self._drum.main().rate * h
        if winding > 0 and min(map(math.dist, points, points[1:])) < winding + _SHORTEST_RUN:
            raise ModelError(
                f"winch {self._fields.name!r} has wound a run of its rope down to nothing; stop "
                "the drum sooner, or give its hinge a `limitMax`"
            )

    def _paid_out(self) -> float:
        return self._full - self._fields.radius * self._drum.main().value

    def report(self, force: float) -> None:
        self._values[self._outputs] = 0.0 - force, self._paid_out(), max(0.0, -self.main().value)


def _span(points: Sequence[Triple]) -> float:
    return sum(map(math.dist, points, points[1:]))


class Winches(Transmissions):
    keys = ("winches",)
    fields = WinchFields

    def build(self, fields: WinchFields, listing: VariableList) -> Winch:
        return Winch(fields, self.world, listing)
