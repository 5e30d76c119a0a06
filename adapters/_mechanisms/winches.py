"""Ropes that wind on a drum: a hinge's turn takes rope in, and the tension turns the hinge back."""

import ctypes
import math
from collections.abc import Collection, Sequence
from typing import Annotated, Any, ClassVar

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, suggest
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Field, Name, Number

from .._bodies.mujoco.engine import PartKind, call, doubles, new, new_array
from .._bodies.mujoco.stepper import Stepper
from .._common.variable_list import VariableList, output
from .._joints.extension import Joints
from .transmission import Transmission, Transmissions, rigid_frame

# In m. A run of rope that is shorter than this has been wound in fully.
_SHORTEST_RUN = 1e-3
_OUTPUTS = (
    output("tension", "N", "Mean force in the rope over the last step"),
    output("length", "m", "Rope that is paid out, from the drum's anchor"),
    output("slack", "m", "Its length, less the distance that it spans"),
)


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
    kind = PartKind.WINCH

    def __init__(self, fields: WinchFields, world: Stepper, variables: VariableList) -> None:
        super().__init__(fields, world, variables)
        joints = world.find(Joints)
        by_name = joints.by_name if joints else {}
        hinges = {name: joint for name, joint in by_name.items() if joint.fields.kind == "hinge"}
        if fields.drum not in hinges:
            hint = suggest(fields.drum, hinges)
            raise ModelError(f"drum = {fields.drum!r}: no such hinge; {hint}")
        drum = hinges[fields.drum]
        frames = [rigid_frame(world, "over", name) for name in fields.over]
        frames.append(rigid_frame(world, "end", fields.end))
        points = [world.placed(frame).position for frame in (drum.near, *frames)]
        if min(map(math.dist, points, points[1:])) < _SHORTEST_RUN:
            raise ModelError("two points that follow each other on its way coincide; move one")
        self._stations = new_array("sn_frame", len(frames))
        self._stations[:] = [(frame.body, frame.pose) for frame in frames]
        self._terms = [new_array("sn_term", 2 + 2 * len(frames)) for _ in range(2)]
        self.c = c = new("sn_winch", count=len(frames), radius=fields.radius, slack=fields.slack)
        c.drum, c.stations = ctypes.addressof(drum.c), ctypes.addressof(self._stations)
        c.terms, c.row_terms = map(ctypes.addressof, self._terms)
        c.shortest_run = _SHORTEST_RUN
        self._list(variables, "winches", _OUTPUTS)

    def after_move(self, bodies: Collection[int]) -> None:
        call("sn_winch_pay_out", self._world.c, self.c)

    def saved(self) -> Sequence[Array]:
        return *super().saved(), doubles(self.c, "full")

    def failure(self, code: int, amount: float) -> Exception:
        return ModelError(
            f"winch {self._fields.name!r} has wound a run of its rope down to nothing; stop "
            "the drum sooner, or give its hinge a `limitMax`"
        )


class Winches(Transmissions):
    keys = ("winches",)
    fields = WinchFields
    member = Winch
