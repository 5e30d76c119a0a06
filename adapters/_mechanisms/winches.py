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

from .._bodies.constraints import ConstraintRow
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._common.geometry import Pose, Triple, minus, scaled, unit
from .._common.variable_list import VariableList, output
from .._joints.extension import Joints
from .._joints.limits_and_motors import Coordinate
from .transmission import Transmission, Transmissions, rigid_frame

# In m. A run of rope that is shorter than this has been wound in fully.
_SHORTEST_RUN = 1e-3
# In s. Stretch is corrected this slowly, since the correcting speed stays with the load.
_RECOVERY_TIME = 0.1
_OUTPUTS = (
    output("tension", "N", "Mean force in the rope over the last step"),
    output("length", "m", "Rope that is paid out, from the drum's anchor"),
    output("slack", "m", "Its length, less the distance that it spans"),
)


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

    def __init__(self, fields: WinchFields, world: JointedStepper, variables: VariableList) -> None:
        super().__init__(fields, world, variables)
        self._fields = fields
        joints = world.find(Joints)
        by_name = joints.by_name if joints else {}
        hinges = {name: joint for name, joint in by_name.items() if joint.fields.kind == "hinge"}
        if fields.drum not in hinges:
            hint = suggest(fields.drum, hinges)
            raise ModelError(f"drum = {fields.drum!r}: no such hinge; {hint}")
        self._drum = hinges[fields.drum]
        self._frames = [rigid_frame(world, "over", name) for name in fields.over]
        self._frames.append(rigid_frame(world, "end", fields.end))
        points = self._points(world.poses)
        if min(map(math.dist, points, points[1:])) < _SHORTEST_RUN:
            raise ModelError("two points that follow each other on its way coincide; move one")
        self._outputs = variables.add("winches", fields.name, _OUTPUTS)

    @cached_property
    def _full(self) -> float:
        """The length paid out at a drum angle of 0. First read as the bodies are assembled."""
        wound = self._fields.radius * self._drum.coordinate().value
        return _span(self._points(self._world.poses)) + self._fields.slack + wound

    def _points(self, poses: Sequence[Pose]) -> list[Triple]:
        start = self._drum.frames_in(poses)[0].position
        return [start, *(poses[frame.body].point(frame.position) for frame in self._frames)]

    def coordinate(self) -> Coordinate:
        world, radius, turn = self._world, self._fields.radius, self._drum.coordinate()
        points = self._points(world.poses)
        bodies = [self._drum.near.body, *(frame.body for frame in self._frames)]
        jacobian: list[tuple[int, Sequence[float]]] = [
            (body, [radius * part for part in wrench]) for body, wrench in turn.jacobian
        ]
        for (body, point), (next_body, next_point) in pairwise(zip(bodies, points, strict=True)):
            way = unit(minus(next_point, point))
            jacobian += world.along(next_body, next_point, way)
            jacobian += world.along(body, point, scaled(way, -1))
        stretch = _span(points) + radius * turn.value - self._full
        return Coordinate(stretch, world.speed(jacobian), 0.0, jacobian)

    def _make_row(self, h: float) -> ConstraintRow | None:
        world, (stretch, rate, _, jacobian) = self._world, self.coordinate()
        if not self._drum.engaged:
            return None
        spanned = _span(self._points(world.predict(h))) - _span(self._points(world.poses))
        convective = spanned / h + self._fields.radius * self._drum.coordinate().rate - rate
        speed = -stretch / (h if stretch < 0 else _RECOVERY_TIME)
        return ConstraintRow(jacobian, speed - convective, high=0.0, structural=True, workless=True)

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        if not self.port_force:
            return
        points = self._points(self._world.poses)
        winding = self._fields.radius * self._drum.coordinate().rate * h
        if winding > 0 and min(map(math.dist, points, points[1:])) < winding + _SHORTEST_RUN:
            raise ModelError(
                f"winch {self._fields.name!r} has wound a run of its rope down to nothing; stop "
                "the drum sooner, or give its hinge a `limitMax`"
            )

    def _report(self, force: float) -> None:
        paid_out = self._full - self._fields.radius * self._drum.coordinate().value
        self._values[self._outputs] = 0.0 - force, paid_out, max(0.0, -self.coordinate().value)


def _span(points: Sequence[Triple]) -> float:
    return sum(map(math.dist, points, points[1:]))


class Winches(Transmissions):
    keys = ("winches",)
    fields = WinchFields
    kind = Winch
