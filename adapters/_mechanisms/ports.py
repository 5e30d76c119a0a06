"""The bodies' side of the joints, wound ropes and meshes that a network drives.

The network's side is shaftnet_core/_coupling/joint_ports.py. For each network, the bodies publish
its ports' motion and inverse inertia matrix, factored as L D Lᵀ. At each joint they take the
network's reflected inertia, torque and brake in return, and solve those in every sub-step as a
rotor on that joint. So what only the bodies see, such as an impact, meets the drive at once.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._coupling.joint_ports import PORT_SUFFIX, SLIDER_UNITS
from shaftnet.core._declaration.equations import UNLIMITED

from .._blocks.module import Side, hold_of
from .._blocks.shaft_coupling import Neighbour, OwnState
from .._bodies.constraints import ConstraintRow
from .._bodies.extension import Extension, StepHooks
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._bodies.ports import LINEAR, ROTARY
from .._common.variable_list import VariableList, flag, output
from .._joints.axes import AxisJoint
from .._joints.extension import Joints
from .._joints.limits_and_motors import Coordinate, SpeedHold
from .meshes import Meshes
from .transmission import Transmission
from .winches import Winches

# A port whose speed the earlier ports determine, such as a third planet's mesh, keeps this share of
# the inverse inertia that its bodies would have on their own. With none, rounding would jam the
# network.
LEAST_MOBILITY = 1e-9
# In s. The inverse inertias published at the start assume this step.
_FIRST_STEP = 1 / 60
_DISCONNECTED = Coordinate(0.0, 0.0, 0.0, ())


class MechanismPort(StepHooks):
    """One coordinate that a network drives. `earlier` counts the network's ports before it."""

    saved: tuple[str, ...] = ("_time",)
    _time = 0.0

    def __init__(
        self, variables: VariableList, name: str, source: Transmission | AxisJoint, earlier: int
    ) -> None:
        self.source, self._values = source, variables.values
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
        self._model = variables.add("ports", name + PORT_SUFFIX, model, is_internal=True)

    @property
    def force(self) -> float:
        """The part of the last sub-step's force that the network's own model includes."""
        return self.source.port_force

    @property
    def rows(self) -> Sequence[ConstraintRow | None]:
        """Those that make up `force`."""
        return self.source.port_rows

    def coordinate(self) -> Coordinate:
        return self.source.coordinate() if self.source.engaged else _DISCONNECTED

    def end_step(self, step: float) -> None:
        self._time += step

    def publish(self, coord: Coordinate, *model: float) -> None:
        motion = coord.value, coord.rate, self._time
        self._values[self._model] = float(self.source.engaged), *motion, *model


class JointPort(MechanismPort):
    """A hinge or a slider, which also takes the network's inertia, torque and brake."""

    max_rows = 2
    saved = ("_time", "_speed_hold", "_neighbour")
    source: AxisJoint

    def __init__(self, variables: VariableList, name: str, joint: AxisJoint, earlier: int) -> None:
        super().__init__(variables, name, joint, earlier)
        units, self._speed_hold = self._units, SpeedHold()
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
        self._stops = variables.add("ports", name + PORT_SUFFIX, stops, is_internal=True)
        self._totals = variables.add("ports", name + PORT_SUFFIX, totals, is_internal=True)
        self._side = Side()
        self._rotor: ConstraintRow | None = None
        self._hold: ConstraintRow | None = None
        self._speed = 0.0

    @property
    def _driving(self) -> float:
        rows = (row.force for row in (self._rotor, self._hold) if row)
        return sum(rows, self._side.torque) if self.source.engaged else 0.0

    @property
    def force(self) -> float:
        return self._driving + self.source.port_force

    @property
    def rows(self) -> Sequence[ConstraintRow | None]:
        return [self._rotor, self._hold, *self.source.port_rows]

    def begin_step(self, step: float) -> None:
        own = OwnState(self.coordinate().rate, self._values[self._totals.start], self._time)
        self._side = self._neighbour.side(own, step)
        self._values[self._totals.start] += self._neighbour.written_off
        self._neighbour.end_step()

    def apply_forces(self, h: float) -> None:
        world = self.source.world
        self._rotor = self._hold = None
        if not self.source.engaged:
            return
        coord, side = self.coordinate(), self._side
        self._speed = coord.rate
        world.apply_force(coord.jacobian, side.torque)
        # force = inertia (speed − end speed) / h
        if side.inertia * world.free_mobility(coord.jacobian) > LEAST_MOBILITY:
            rotor = ConstraintRow(coord.jacobian, coord.rate, damping=side.inertia / h)
            self._rotor = world.add_row(rotor)
        held, low, high = hold_of(side)
        if low < high:
            self._hold = row = world.add_row(self._speed_hold.row(coord, h, held, 0.0))
            row.low = -high if high < UNLIMITED else -math.inf
            row.high = -low if low > -UNLIMITED else math.inf

    def after_substep(self, h: float) -> None:
        self._speed_hold.after_substep(self._hold, h)
        received, angle, work = self._values[self._totals]
        impulse, speed = self._driving * h, self.coordinate().rate
        work += impulse * (self._speed + speed) / 2
        self._values[self._totals] = received + impulse, angle + speed * h, work

    def publish(self, coord: Coordinate, *model: float) -> None:
        super().publish(coord, *model)
        stops = self.source.stops()
        finite = [stop if math.isfinite(stop) else 0.0 for stop in stops]
        self._values[self._stops] = *(float(math.isfinite(stop)) for stop in stops), *finite


def _factor(inverse: Array, least: Sequence[float]) -> tuple[Array, list[float]]:
    """L and D in L D Lᵀ, for a matrix that may be singular. D is at least `least`."""
    rest, lower, pivots = inverse.copy(), np.eye(len(least)), []
    for n, floor in enumerate(least):
        pivots.append(max(float(rest[n, n]), floor))
        if rest[n, n] > floor:
            lower[n + 1 :, n] = rest[n + 1 :, n] / rest[n, n]
            rest -= np.outer(lower[:, n], rest[n])
    return lower, pivots


class _PortGroup(StepHooks):
    """One network's ports. It keeps nothing from one step to the next."""

    def __init__(self, world: JointedStepper, ports: Sequence[MechanismPort]) -> None:
        self._world, self.ports = world, ports

    def _speeds(self) -> Array:
        return np.array([port.coordinate().rate for port in self.ports])

    def _forces(self) -> Array:
        return np.array([port.force for port in self.ports])

    def begin_step(self, step: float) -> None:
        self._first_speeds = self._last_speeds = self._speeds()
        self._impulses = np.zeros(len(self.ports))

    def after_substep(self, h: float) -> None:
        speeds = self._speeds()
        self._last_rates, self._last_speeds = (speeds - self._last_speeds) / h, speeds
        self._impulses += self._forces() * h

    def _accelerations(self, inverse: Array, step: float) -> Array:
        """Δspeeds = accelerations · time + inverse inertia · impulses"""
        latest: Array = self._last_rates - inverse @ self._forces()
        mean: Array = (self._last_speeds - self._first_speeds - inverse @ self._impulses) / step
        # The last sub-step's are the most recent, unless it held an impact, which will not recur.
        return latest if np.linalg.norm(latest) <= 2 * np.linalg.norm(mean) else mean

    def begin(self) -> None:
        self.end_step(0.0)

    def end_step(self, step: float) -> None:
        """Publishes the ports' model. A `step` of 0 is the start."""
        world, coords = self._world, [port.coordinate() for port in self.ports]
        jacobians = [coord.jacobian for coord in coords]
        # The network models the ports' own rows itself.
        own = {id(row) for port in self.ports for row in port.rows}
        # All else that held in the last sub-step is taken to go on holding. Too light a model of
        # the bodies would let a network run on against a wall and then ring, whereas too heavy a
        # model only makes it learn of a release one step late.
        active = [row for row in world.added_rows if not (row.saturated or id(row) in own)]
        # A load on a slack rope is about to be lifted, so its contacts must not count as holding.
        ropes = (port.source for port in self.ports if isinstance(port.source, Transmission))
        is_slack = any(row.saturated for rope in ropes for row in rope.port_rows)
        inverse = world.inverse_inertia(jacobians, active, step or _FIRST_STEP, not is_slack)
        if step:
            accelerations = self._accelerations(inverse, step)
        else:
            accelerations = world.accelerations_of(jacobians) - inverse @ self._forces()
        least = [LEAST_MOBILITY * world.free_mobility(jacobian) for jacobian in jacobians]
        lower, pivots = _factor(inverse, least)
        for n, (port, coord) in enumerate(zip(self.ports, coords, strict=True)):
            port.publish(coord, float(accelerations[n]), pivots[n], *lower[n, :n].tolist())


class MechanismPorts(Extension):
    """`ports` has a list for each network, as that network's `bodyPorts`. A scene checks them."""

    keys = derived_keys = ("ports",)

    def __init__(
        self, data: Mapping[str, Any], world: JointedStepper, variables: VariableList
    ) -> None:
        def port(name: str, kind: str, earlier: int) -> MechanismPort:
            owner: Any = world.find({"mesh": Meshes, "rope": Winches}.get(kind, Joints))
            source = owner.by_name[name]
            port_class = JointPort if isinstance(source, AxisJoint) else MechanismPort
            return port_class(variables, name, source, earlier)

        groups = [
            _PortGroup(world, [port(each["name"], each["kind"], n) for n, each in enumerate(group)])
            for group in data["ports"]
        ]
        self.parts = [*(port for group in groups for port in group.ports), *groups]
