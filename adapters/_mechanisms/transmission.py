"""What gear meshes and wound ropes share: each is one row on the bodies, and can be a port."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.element import Element

from .._bodies.constraints import ConstraintRow
from .._bodies.extension import Extension, StepHooks
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._common.geometry import BodyFrame
from .._common.variable_list import VariableList
from .._joints.limits_and_motors import Coordinate


class Transmission(StepHooks):
    max_rows = 1
    # Of the last sub-step; None while it is off.
    row: ConstraintRow | None = None

    def __init__(self, fields: Any, world: JointedStepper, variables: VariableList) -> None:
        self._world, self._values = world, variables.values

    @property
    def engaged(self) -> bool:
        return self.row is not None

    @property
    def port_force(self) -> float:
        return self.row.force if self.row else 0.0

    @property
    def port_rows(self) -> Sequence[ConstraintRow]:
        return [self.row] if self.row else []

    def coordinate(self) -> Coordinate:
        """Its coordinate, with no convective term."""
        raise NotImplementedError

    def _make_row(self, h: float) -> ConstraintRow | None:
        raise NotImplementedError

    def _report(self, force: float) -> None:
        """`force` is its row's mean over the step."""
        raise NotImplementedError

    def begin(self) -> None:
        self._report(self.port_force)

    def begin_step(self, step: float) -> None:
        self._impulse = 0.0

    def apply_forces(self, h: float) -> None:
        self.row = (row := self._make_row(h)) and self._world.add_row(row)

    def after_substep(self, h: float) -> None:
        self._impulse += self.port_force * h

    def end_step(self, step: float) -> None:
        self._report(self._impulse / step)


def rigid_frame(world: JointedStepper, key: str, name: str) -> BodyFrame:
    frame = world.frame(key, name)
    if world.is_soft(frame.body):
        raise ModelError(f"{key} = {name!r}: is soft; name a rigid body")
    return frame


class Transmissions(Extension):
    """All the transmissions under one key of the scene."""

    fields: ClassVar[type[Element]]
    kind: ClassVar[type[Transmission]]

    def __init__(
        self, data: Mapping[str, Any], world: JointedStepper, variables: VariableList
    ) -> None:
        checker = Checker()
        checked = checker.build_list(data, self.keys[0], self.fields)
        checker.require_distinct_names(checker.entries[self.keys[0]], "entry of " + self.keys[0])
        self.by_name: dict[str, Transmission] = {}
        for fields in checked:
            with checker.collecting(fields.label(fields.name)):
                self.by_name[fields.name] = self.kind(fields, world, variables)
        checker.finish()
        self.parts = list(self.by_name.values())
