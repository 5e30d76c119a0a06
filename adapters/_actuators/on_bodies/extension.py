"""The actuators' drives, as they take part in the bodies' sub-steps."""

import math
from collections.abc import Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from shaftnet.core._base.errors import ModelError

from ..._bodies.extension import Extension
from ..._common.variable_list import VariableList
from ..model.actuators import Actuator, Blade, Motor, Pointed, Profiled, Spin, Torque
from ..model.check import ActuatorModel, check_actuators
from .drives import BladeDrive, Gauge, Memory, MotorDrive, PushDrive, TurnDrive, Watcher

if TYPE_CHECKING:
    from ..._bodies.mujoco.jointed_stepper import Mechanics

BODY_DRIVES = "drives"


class BodyDrives(Extension):
    """`drives` holds a scene's `actuators`, `water` and `air`; and, by actuator, the body that each
    acts on (`nodes`) and the body whose angle each follows (`watched`)."""

    keys = derived_keys = (BODY_DRIVES,)

    def __init__(self, data: Mapping[str, Any], world: "Mechanics", listing: VariableList) -> None:
        super().__init__(data, world, listing)
        given, model = data[BODY_DRIVES], check_actuators(data[BODY_DRIVES])
        ends = (joint.get(end) for joint in data.get("joints", ()) for end in ("body", "connected"))
        self._jointed = {world.places[end].body for end in ends if end in world.places}
        self._drives: list[Watcher] = []
        problems: list[str] = []
        for name, actuator in model.actuators.items():
            try:
                if node := given["nodes"].get(name):
                    self._drives.append(self._drive(listing, actuator, node, model))
                if (node := given["watched"].get(name)) and isinstance(actuator, Profiled):
                    if not (axis := (actuator.over and actuator.over.axis) or actuator.axis):
                        raise ModelError(
                            f"over: {node!r} is a body; add the `axis` that it turns about"
                        )
                    self._drives.append(Gauge(world, listing, name, node, axis))
            except ModelError as error:
                problems += error.within(actuator.label(name)).problems
        if problems:
            raise ModelError(*problems)
        self.most_rows = sum(drive.most_rows for drive in self._drives)

    def _drive(
        self, listing: VariableList, actuator: Actuator, node: str, model: ActuatorModel
    ) -> Watcher:
        world = self.world
        if isinstance(actuator, Blade):
            return BladeDrive(world, listing, actuator, node, (model.water, model.air))
        if isinstance(actuator, Spin) and actuator.law == "turn":
            return TurnDrive(
                world, listing, actuator, node, world.place(node).body in self._jointed
            )
        if isinstance(actuator, Motor | Spin):
            return MotorDrive(world, listing, actuator, node)
        assert isinstance(actuator, Pointed | Torque)
        return PushDrive(world, listing, actuator, node)

    def begin(self) -> None:
        self.end_step(math.inf)

    def begin_step(self, step: float) -> None:
        for drive in self._drives:
            drive.begin_step(step)

    def act(self, h: float) -> None:
        for drive in self._drives:
            drive.act(h)

    def objects(self, h: float) -> bool:
        for drive in self._drives:
            drive.see(h)
        return False

    def follow(self, h: float) -> None:
        for drive in self._drives:
            drive.follow(h)

    def end_step(self, step: float) -> None:
        for drive in self._drives:
            drive.report(step)

    @property
    def memory(self) -> list[float]:
        return [number for drive in self._drives for number in astuple(drive.memory)]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        size = len(astuple(Memory()))
        for place, drive in enumerate(self._drives):
            drive.memory = Memory(*numbers[place * size : (place + 1) * size])
