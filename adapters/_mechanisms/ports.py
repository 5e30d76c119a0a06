"""The bodies' side of the joints, wound ropes and meshes that a network drives.

The network's side is shaftnet_core/_coupling/joint_ports.py. For each network, the bodies publish
its ports' motion and inverse inertia matrix, factored as L D Lᵀ. At each joint they take the
network's reflected inertia, torque and brake in return, and solve those in every sub-step as a
rotor on that joint. So what only the bodies see, such as an impact, meets the drive at once.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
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
from .._bodies.ports import LINEAR, ROTARY, PortUnits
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

    saved = ("_time",)
    _time = 0.0

    def __init__(self, variables: VariableList, name: str, units: PortUnits, earlier: int) -> None:
        self._values = variables.values
        self._model = variables.add(
            "ports",
            name + PORT_SUFFIX,
            [
                flag("connected", "Whether it acts on the bodies"),
                output("position", units.position, "Its coordinate"),
                output("speed", units.speed, "The rate of that"),
                output("receivedTime", "s", "The time that the bodies have stepped"),
                output("acceleration", units.acceleration, "From all forces but the ports'"),
                output("inverseInertia", units.inverse_inertia, "Of its mode"),
                *(output(f"lever{n + 1}", None, "Its speed per mode's") for n in range(earlier)),
            ],
            is_internal=True,
        )

    @property
    def is_connected(self) -> bool:
        raise NotImplementedError

    @property
    def force(self) -> float:
        """The part of the last sub-step's force that the network's own model includes."""
        raise NotImplementedError

    @property
    def rows(self) -> Sequence[ConstraintRow | None]:
        """Those that make up `force`."""
        raise NotImplementedError

    def coordinate(self) -> Coordinate:
        raise NotImplementedError

    def end_step(self, step: float) -> None:
        self._time += step

    def publish(self, coord: Coordinate, *model: float) -> None:
        motion = coord.value, coord.rate, self._time
        self._values[self._model] = float(self.is_connected), *motion, *model


class TransmissionPort(MechanismPort):
    def __init__(
        self, variables: VariableList, name: str, source: Transmission, earlier: int
    ) -> None:
        super().__init__(variables, name, LINEAR, earlier)
        self.source = source

    @property
    def is_connected(self) -> bool:
        return self.source.row is not None

    @property
    def force(self) -> float:
        return self.source.force

    @property
    def rows(self) -> Sequence[ConstraintRow | None]:
        return [self.source.row]

    def coordinate(self) -> Coordinate:
        return self.source.coordinate() if self.is_connected else _DISCONNECTED


class JointPort(MechanismPort):
    def __init__(self, variables: VariableList, name: str, joint: AxisJoint, earlier: int) -> None:
        is_hinge = joint.fields.kind == "hinge"
        units = ROTARY if is_hinge else LINEAR
        super().__init__(variables, name, units, earlier)
        self._joint, self._speed_hold = joint, SpeedHold()
        self._neighbour = Neighbour(variables, name + PORT_SUFFIX, {} if is_hinge else SLIDER_UNITS)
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
    def is_connected(self) -> bool:
        return self._joint.engaged

    @property
    def _driving(self) -> float:
        rows = (row.force for row in (self._rotor, self._hold) if row)
        return sum(rows, self._side.torque) if self.is_connected else 0.0

    @property
    def force(self) -> float:
        return self._driving + self._joint.limit_force

    @property
    def rows(self) -> Sequence[ConstraintRow | None]:
        stops = (row for row in self._joint.rows if math.isinf(row.low) != math.isinf(row.high))
        return [self._rotor, self._hold, *stops]

    def coordinate(self) -> Coordinate:
        return self._joint.coordinate() if self.is_connected else _DISCONNECTED

    def begin_step(self, step: float) -> None:
        received = self._values[self._totals.start]
        self._side = self._neighbour.side(
            OwnState(self.coordinate().rate, received, self._time), step
        )
        self._values[self._totals.start] += self._neighbour.written_off
        self._neighbour.end_step()

    def apply_forces(self, h: float) -> None:
        world = self._joint.world
        self._rotor = self._hold = None
        if not self.is_connected:
            return
        coord, side = self.coordinate(), self._side
        self._speed = coord.rate
        world.apply_force(coord.jacobian, side.torque)
        # force = inertia (speed − end speed) / h
        if side.inertia * world.free_mobility(coord.jacobian) > LEAST_MOBILITY:
            self._rotor = world.add_row(
                ConstraintRow(coord.jacobian, coord.rate, damping=side.inertia / h)
            )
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
        stops = self._joint.stops()
        finite = [stop if math.isfinite(stop) else 0.0 for stop in stops]
        self._values[self._stops] = *(float(math.isfinite(stop)) for stop in stops), *finite

    def save_state(self) -> list[float]:
        return [self._time, self._speed_hold.lag, *self._neighbour.past]

    def restore_state(self, numbers: Iterator[float]) -> None:
        count = 2 + len(self._neighbour.past)
        self._time, self._speed_hold.lag, *self._neighbour.past = islice(numbers, count)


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
        active = [row for row in world.solved_rows if not (row.saturated or id(row) in own)]
        # A load on a slack rope is about to be lifted, so its contacts must not count as holding.
        is_slack = any(
            isinstance(port, TransmissionPort) and row and row.saturated
            for port in self.ports
            for row in port.rows
        )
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
            port_class = JointPort if isinstance(source, AxisJoint) else TransmissionPort
            return port_class(variables, name, source, earlier)

        groups = [
            _PortGroup(world, [port(each["name"], each["kind"], n) for n, each in enumerate(group)])
            for group in data["ports"]
        ]
        ports = [port for group in groups for port in group.ports]
        self.parts = [*ports, *groups]
        self.max_rows = 2 * sum(isinstance(port, JointPort) for port in ports)
