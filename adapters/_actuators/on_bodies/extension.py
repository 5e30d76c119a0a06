"""The actuators' drives, as they take part in the bodies' sub-steps."""

from collections.abc import Mapping
from typing import Any

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker

from ..._bodies.extension import Extension
from ..._bodies.mujoco.stepper import Stepper
from ..._common.variable_list import VariableList
from ..model.actuators import Actuator, Blade, Motor, Pointed, Profiled, Spin, Torque
from ..model.check import ActuatorModel, check_actuators
from .drives import BladeDrive, BodyGauge, MotorDrive, PushDrive, Site, SpinTracker, TurnDrive

BODY_DRIVES = "drives"


class BodyDrives(Extension):
    """`drives` holds a scene's `actuators`, `water` and `air`; and, by actuator, the body that each
    acts on (`nodes`) and the body whose angle each follows (`watched`)."""

    keys = derived_keys = (BODY_DRIVES,)

    def __init__(self, data: Mapping[str, Any], world: Stepper, variables: VariableList) -> None:
        given, model = data[BODY_DRIVES], check_actuators(data[BODY_DRIVES])
        ends = (joint.get(end) for joint in data.get("joints", ()) for end in ("body", "connected"))
        self._jointed = {world.frames[end].body for end in ends if end in world.frames}
        drives: list[SpinTracker] = []
        checker = Checker()
        for name, actuator in model.actuators.items():
            with checker.collecting(actuator.label(name)):
                if node := given["nodes"].get(name):
                    drives.append(self._drive(Site(world, variables, node), actuator, model))
                if (node := given["watched"].get(name)) and isinstance(actuator, Profiled):
                    if not (axis := (actuator.over and actuator.over.axis) or actuator.axis):
                        raise ModelError(
                            f"over: {node!r} is a body; add the `axis` that it turns about"
                        )
                    drives.append(BodyGauge(Site(world, variables, node), name, axis))
        checker.finish()
        self.parts = drives

    def _drive(self, site: Site, actuator: Actuator, model: ActuatorModel) -> SpinTracker:
        if isinstance(actuator, Blade):
            return BladeDrive(site, actuator, (model.water, model.air))
        if isinstance(actuator, Spin) and actuator.law == "turn":
            return TurnDrive(site, actuator, self._jointed)
        if isinstance(actuator, Motor | Spin):
            return MotorDrive(site, actuator)
        assert isinstance(actuator, Pointed | Torque)
        return PushDrive(site, actuator)
