"""What gear meshes and wound ropes share: each is one row on the bodies, and can be a port."""

from collections.abc import Mapping
from typing import Any, ClassVar

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.element import Element

from .._bodies.extension import Extension
from .._bodies.mujoco.constraints import Row
from .._bodies.mujoco.jointed_stepper import Mechanics
from .._bodies.mujoco.kinematics import Place
from .._common.variable_list import VariableList
from .._joints.limits_and_motors import Axis


class Transmission:
    memory: list[float]
    # Of the last sub-step; None while it is off.
    row: Row | None = None

    def main(self) -> Axis:
        """Its coordinate, with no `bend`."""
        raise NotImplementedError

    def act(self, h: float) -> Row | None:
        raise NotImplementedError

    def follow(self, h: float) -> None:
        """The sub-step stands."""

    def report(self, force: float) -> None:
        """`force` is its row's mean over the step."""
        raise NotImplementedError


def find_place(world: Mechanics, key: str, name: str) -> Place:
    try:
        place = world.place(name)
    except ModelError as error:
        raise error.within(f"{key} = {name!r}") from None
    if world.is_soft(place.body):
        raise ModelError(f"{key} = {name!r}: is soft; name a rigid body")
    return place


class Transmissions(Extension):
    """All those of one key of the scene."""

    fields: ClassVar[type[Element]]

    def __init__(self, data: Mapping[str, Any], world: Mechanics, listing: VariableList) -> None:
        super().__init__(data, world, listing)
        checker = Checker()
        tables = checker.take_tables(dict(data), self.keys[0])
        checker.require_distinct_names(tables, "entry of " + self.keys[0])
        self.by_name: dict[str, Transmission] = {}
        checked: list[Any] = checker.build(self.fields, tables)
        for fields in checked:
            try:
                self.by_name[fields.name] = self.build(fields, listing)
            except ModelError as error:
                checker.problems += error.within(fields.label(fields.name)).problems
        checker.finish()
        self._all = list(self.by_name.values())
        self.most_rows = len(self._all)

    def build(self, fields: Any, listing: VariableList) -> Transmission:
        raise NotImplementedError

    def begin(self) -> None:
        for each in self._all:
            each.report(each.row.force if each.row else 0.0)

    def begin_step(self, step: float) -> None:
        self._impulses = [0.0] * len(self._all)

    def act(self, h: float) -> None:
        for each in self._all:
            each.row = (row := each.act(h)) and self.world.add(row)

    def follow(self, h: float) -> None:
        for n, each in enumerate(self._all):
            self._impulses[n] += each.row.force * h if each.row else 0.0
            each.follow(h)

    def end_step(self, step: float) -> None:
        for each, impulse in zip(self._all, self._impulses, strict=True):
            each.report(impulse / step)

    @property
    def memory(self) -> list[float]:
        return [number for each in self._all for number in each.memory]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        rest = iter(numbers)
        for each in self._all:
            each.memory = [next(rest) for _ in each.memory]
