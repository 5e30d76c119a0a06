"""The bodies' side of the joints, wound ropes and meshes that a network drives.

The network's side is shaftnet_core/_coupling/joint_ports.py. For each network, the bodies publish
its ports' motion and inverse inertia matrix, factored as L D Lᵀ. At each joint they take the
network's reflected inertia, torque and brake in return, and solve those in every sub-step as a
rotor on that joint. So what only the bodies see, such as an impact, meets the drive at once.
"""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._coupling.joint_ports import PORT_SUFFIX, SLIDER_UNITS
from shaftnet.core._declaration.equations import UNLIMITED

from .._blocks.module import hold_of
from .._blocks.shaft_coupling import Neighbour, OwnState
from .._bodies.extension import Extension, Part
from .._bodies.mujoco.engine import PartKind, doubles, new
from .._bodies.mujoco.stepper import Stepper, part_array
from .._bodies.ports import LINEAR, ROTARY
from .._common.variable_list import VariableList, flag, output
from .._joints.axes import AxisJoint
from .._joints.extension import Joints
from .meshes import Meshes
from .transmission import Transmission
from .winches import Winches

# The place of `speed` among a port's outputs.
_SPEED = 2


class MechanismPort(Part):
    """One coordinate that a network drives. `earlier` counts the network's ports before it."""

    kind = PartKind.PORT

    def __init__(
        self, variables: VariableList, name: str, source: Transmission | AxisJoint, earlier: int
    ) -> None:
        self.c = new("sn_port", source=part_array([source])[0])
        is_hinge = isinstance(source, AxisJoint) and source.fields.kind == "hinge"
        self._units = units = ROTARY if is_hinge else LINEAR
        model = [
            flag("connected", "Whether it acts on the bodies"),
            output("position", units.position, "Its coordinate"),
            output("speed", units.speed, "The rate of that"),
            output("receivedTime", "s", "The time that the bodies have stepped"),
            output("acceleration", units.acceleration, "From all forces but the ports'"),
            output("inverseInertia", units.inverse_inertia, "Of its mode"),
            *(output(f"lever{n + 1}", None, "Its speed per mode's") for n in range(earlier)),
        ]
        self.c.model_at = variables.add("ports", name + PORT_SUFFIX, model, is_internal=True).start

    def saved(self) -> Sequence[Array]:
        return [doubles(self.c, "state")]


class JointPort(MechanismPort):
    """A hinge or a slider, which also takes the network's inertia, torque and brake."""

    max_rows = 2

    def __init__(self, variables: VariableList, name: str, joint: AxisJoint, earlier: int) -> None:
        super().__init__(variables, name, joint, earlier)
        units, self._values = self._units, variables.values
        unit_swaps = SLIDER_UNITS if units is LINEAR else {}
        self._neighbour = Neighbour(variables, name + PORT_SUFFIX, unit_swaps)
        stops = [
            *(flag(f"has{end}", f"Whether it has a {end.lower()} stop") for end in ("Low", "High")),
            *(output(end, units.position, f"Its {end} stop") for end in ("low", "high")),
        ]
        totals = [
            output("received", units.impulse, "Running total of the impulse taken"),
            output("angle", units.position, "Travel since the start"),
            output("work", "J", "Running total of the work taken"),
        ]
        self.c.stops_at, self.c.totals_at = (
            variables.add("ports", name + PORT_SUFFIX, each, is_internal=True).start
            for each in (stops, totals)
        )

    def begin_step(self, step: float) -> None:
        c, values = self.c, self._values
        own = OwnState(values[c.model_at + _SPEED], values[c.totals_at], c.state.time)
        side = self._neighbour.side(own, step)
        values[c.totals_at] += self._neighbour.written_off
        self._neighbour.end_step()
        c.inertia, c.torque, (c.held, low, high) = side.inertia, side.torque, hold_of(side)
        c.low = -high if high < UNLIMITED else -math.inf
        c.high = -low if low > -UNLIMITED else math.inf

    def saved(self) -> Sequence[Array]:
        return *super().saved(), np.asarray(self._neighbour.past)


class _PortGroup(Part):
    """One network's ports. It keeps nothing from one step to the next."""

    kind = PartKind.PORTS

    def __init__(self, ports: Sequence[MechanismPort]) -> None:
        self.ports, self._listed = ports, part_array(ports)
        self.c = new("sn_ports", each=ctypes.addressof(self._listed), count=len(ports))


class MechanismPorts(Extension):
    """`ports` has a list for each network, as that network's `bodyPorts`. A scene checks them."""

    keys = derived_keys = ("ports",)

    def __init__(self, data: Mapping[str, Any], world: Stepper, variables: VariableList) -> None:
        def port(name: str, kind: str, earlier: int) -> MechanismPort:
            owner: Any = world.find({"mesh": Meshes, "rope": Winches}.get(kind, Joints))
            source = owner.by_name[name]
            port_class = JointPort if isinstance(source, AxisJoint) else MechanismPort
            return port_class(variables, name, source, earlier)

        groups = [
            _PortGroup([port(each["name"], each["kind"], n) for n, each in enumerate(group)])
            for group in data["ports"]
        ]
        self.parts = [*(port for group in groups for port in group.ports), *groups]
