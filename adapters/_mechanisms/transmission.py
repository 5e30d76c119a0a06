"""What gear meshes and wound ropes share: each is one row on the bodies, and can be a port."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.element import Element

from .._bodies.extension import Extension, Part
from .._bodies.mujoco.engine import doubles
from .._bodies.mujoco.stepper import Stepper
from .._common.events import EventOutput
from .._common.geometry import BodyFrame
from .._common.variable_list import VariableList, flag


class Transmission(Part):
    """Its struct starts with an sn_transmission."""

    max_rows = 1

    def __init__(self, fields: Any, world: Stepper, variables: VariableList) -> None:
        self._fields, self._world = fields, world

    def _list(self, variables: VariableList, group: str, outputs: Iterable[Variable]) -> None:
        name, base = self._fields.name, self.c.base
        base.outputs_at = variables.add(group, name, outputs).start
        engaged = flag("engaged", "Whether it joins its bodies now")
        base.engaged_at = variables.add(group, name, [engaged]).start
        base.engage_at, base.disengage_at = (
            EventOutput(variables, name, kind, "m/s", "The speed between its sides").outputs.start
            for kind in ("engage", "disengage")
        )

    def saved(self) -> Sequence[Array]:
        return [doubles(self.c.base, "engaged")]


def rigid_frame(world: Stepper, key: str, name: str) -> BodyFrame:
    frame = world.frame(key, name)
    if world.is_soft(frame.body):
        raise ModelError(f"{key} = {name!r}: is soft; name a rigid body")
    return frame


class Transmissions(Extension):
    """All the transmissions under one key of the scene."""

    fields: ClassVar[type[Element]]
    member: ClassVar[type[Transmission]]

    def __init__(self, data: Mapping[str, Any], world: Stepper, variables: VariableList) -> None:
        checker = Checker()
        checked = checker.build_list(data, self.keys[0], self.fields)
        checker.require_distinct_names(checker.entries[self.keys[0]], "entry of " + self.keys[0])
        self.by_name: dict[str, Transmission] = {}
        for fields in checked:
            with checker.collecting(fields.label(fields.name)):
                self.by_name[fields.name] = self.member(fields, world, variables)
        checker.finish()
        self.parts = list(self.by_name.values())
