"""One port of a mechanism, as the bodies see it: a joint, a wound rope or a mesh.

The bodies' side of the networks' body ports (shaftnet_core/_coupling/joint_ports.py).

For each network the bodies publish its ports' motion and inverse inertia. At each joint they take
the network's model in return, and solve it in every sub-step as a rotor on that joint. So what only
the bodies can know, such as an impact, meets the drive's true inertia and brake at once.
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
from .._bodies.extension import Extension
from .._bodies.mujoco.constraints import Row
from .._bodies.mujoco.jointed_stepper import Mechanics
from .._bodies.ports import LINEAR, ROTARY, PortUnits
from .._common.variable_list import VariableList, flag, output
from .._joints.axes import AxisJoint
from .._joints.extension import Joints
from .._joints.limits_and_motors import Axis, Grip
from .meshes import Meshes
from .port_mobility import factor, inverse_inertia
from .transmission import Transmission
from .winches import Winches

# A port that the earlier ones fix, such as a third planet's mesh, keeps this share of the inverse
# inertia that its bodies would have on their own. With none, rounding would jam the network.
LEAST_MOBILITY = 1e-9
_IDLE = Axis(0.0, 0.0, 0.0, ())


class BodyPort:
    def __init__(self, listing: VariableList, name: str, units: PortUnits, earlier: int) -> None:
        self._values = listing.values
        self._model = listing.add(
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
        """In the last sub-step: all that the network reckons with itself."""
        raise NotImplementedError

    @property
    def rows(self) -> Sequence[Row | None]:
        """Those that make up `force`."""
        raise NotImplementedError

    def main(self) -> Axis:
        raise NotImplementedError

    def publish(self, axis: Axis, *model: float) -> None:
        self._values[self._model] = float(self.is_connected), axis.value, axis.rate, *model


class TransmissionPort(BodyPort):
    def __init__(
        self, listing: VariableList, name: str, source: Transmission, earlier: int
    ) -> None:
        super().__init__(listing, name, LINEAR, earlier)
        self.source = source

    @property
    def is_connected(self) -> bool:
        return self.source.row is not None

    @property
    def force(self) -> float:
        return self.source.row.force if self.source.row else 0.0

    @property
    def rows(self) -> Sequence[Row | None]:
        return [self.source.row]

    def main(self) -> Axis:
        return self.source.main() if self.is_connected else _IDLE


class JointPort(BodyPort):
    def __init__(self, listing: VariableList, name: str, joint: AxisJoint, earlier: int) -> None:
        is_hinge = joint.fields.kind == "hinge"
        units = ROTARY if is_hinge else LINEAR
        super().__init__(listing, name, units, earlier)
        self._joint, self._grip = joint, Grip()
        self._neighbour = Neighbour(listing, name + PORT_SUFFIX, {} if is_hinge else SLIDER_UNITS)
        self._stops = listing.add(
            "ports",
            name + PORT_SUFFIX,
            [
                *(
                    flag(f"has{end}", f"Whether it has a {end.lower()} stop")
                    for end in ("Low", "High")
                ),
                *(output(end, units.position, f"Its {end} stop") for end in ("low", "high")),
            ],
            is_internal=True,
        )
        self._totals = listing.add(
            "ports",
            name + PORT_SUFFIX,
            [
                output("received", units.impulse, "Running total of the impulse taken"),
                output("angle", units.position, "Travel since the start"),
                output("work", "J", "Running total of the work taken"),
            ],
            is_internal=True,
        )
        self._side = Side()
        self._rotor: Row | None = None
        self._hold: Row | None = None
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
    def rows(self) -> Sequence[Row | None]:
        stops = (row for row in self._joint.rows if math.isinf(row.low) != math.isinf(row.high))
        return [self._rotor, self._hold, *stops]

    def main(self) -> Axis:
        return self._joint.main() if self.is_connected else _IDLE

    def begin_step(self, time: float, step: float) -> None:
        received = self._values[self._totals.start]
        self._side = self._neighbour.side(OwnState(self.main().rate, received, time), step)
        self._values[self._totals.start] += self._neighbour.written_off
        self._neighbour.end_step()

    def act(self, world: Mechanics, h: float) -> None:
        self._rotor = self._hold = None
        if not self.is_connected:
            return
        axis, side = self.main(), self._side
        self._speed = axis.rate
        world.push(axis.lever, side.torque)
        # force = inertia (speed − end speed) / h
        if side.inertia * world.free_mobility(axis.lever) > LEAST_MOBILITY:
            self._rotor = world.add(Row(axis.lever, axis.rate, slope=side.inertia / h))
        held, low, high = hold_of(side)
        if low < high:
            self._hold = row = world.add(self._grip.row(axis, h, held, 0.0))
            row.low = -high if high < UNLIMITED else -math.inf
            row.high = -low if low > -UNLIMITED else math.inf

    def follow(self, h: float) -> None:
        self._grip.follow(self._hold, h)
        received, angle, work = self._values[self._totals]
        impulse, speed = self._driving * h, self.main().rate
        work += impulse * (self._speed + speed) / 2
        self._values[self._totals] = received + impulse, angle + speed * h, work

    def publish(self, axis: Axis, *model: float) -> None:
        super().publish(axis, *model)
        stops = self._joint.stops()
        finite = [stop if math.isfinite(stop) else 0.0 for stop in stops]
        self._values[self._stops] = *(float(math.isfinite(stop)) for stop in stops), *finite

    @property
    def memory(self) -> list[float]:
        return [self._grip.lag, *self._neighbour.past]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        self._grip.lag, *self._neighbour.past = numbers


# The step that the first model is for.
_FIRST_STEP = 1 / 60


class _Group:
    """One network's ports. It keeps nothing from one step to the next."""

    def __init__(self, world: Mechanics, ports: Sequence[BodyPort]) -> None:
        self._world, self.ports = world, ports

    def _speeds(self) -> Array:
        return np.array([port.main().rate for port in self.ports])

    def _forces(self) -> Array:
        return np.array([port.force for port in self.ports])

    def begin_step(self) -> None:
        self._first_speeds = self._last_speeds = self._speeds()
        self._impulses = np.zeros(len(self.ports))

    def follow(self, h: float) -> None:
        speeds = self._speeds()
        self._last_rates, self._last_speeds = (speeds - self._last_speeds) / h, speeds
        self._impulses += self._forces() * h

    def _accelerations(self, inverse: Array, step: float) -> Array:
        """Δspeeds = accelerations · time + inverse inertia · impulses"""
        latest: Array = self._last_rates - inverse @ self._forces()
        mean: Array = (self._last_speeds - self._first_speeds - inverse @ self._impulses) / step
        # The latest lag least, but an impact in the last sub-step will not go on.
        return latest if np.linalg.norm(latest) <= 2 * np.linalg.norm(mean) else mean

    def publish(self, time: float, step: float) -> None:
        """A `step` of 0 is the start."""
        world, axes = self._world, [port.main() for port in self.ports]
        levers = [axis.lever for axis in axes]
        # The network solves its own rows itself.
        own = {id(row) for port in self.ports for row in port.rows}
        others = [row for row in world.solved_rows if id(row) not in own]
        # A load under a slack rope is about to be snatched off the ground, not held to it.
        is_slack = any(
            isinstance(port, TransmissionPort) and row and row.saturated
            for port in self.ports
            for row in port.rows
        )
        inverse = inverse_inertia(world, levers, others, step or _FIRST_STEP, not is_slack)
        if step:
            accelerations = self._accelerations(inverse, step)
        else:
            accelerations = world.accelerations_of(levers) - inverse @ self._forces()
        least = [LEAST_MOBILITY * world.free_mobility(lever) for lever in levers]
        lower, pivots = factor(inverse, least)
        for n, (port, axis) in enumerate(zip(self.ports, axes, strict=True)):
            port.publish(axis, time, float(accelerations[n]), pivots[n], *lower[n, :n].tolist())


class MechanismPorts(Extension):
    """`ports` has a list for each network, as that network's `bodyPorts`. A scene checks them."""

    keys = derived_keys = ("ports",)

    def __init__(self, data: Mapping[str, Any], world: Mechanics, listing: VariableList) -> None:
        super().__init__(data, world, listing)

        def port(name: str, kind: str, earlier: int) -> BodyPort:
            owner: Any = world.find({"mesh": Meshes, "rope": Winches}.get(kind, Joints))
            source = owner.by_name[name]
            port_class = JointPort if isinstance(source, AxisJoint) else TransmissionPort
            return port_class(listing, name, source, earlier)

        self._groups = [
            _Group(world, [port(each["name"], each["kind"], n) for n, each in enumerate(group)])
            for group in data["ports"]
        ]
        self._joints = [p for g in self._groups for p in g.ports if isinstance(p, JointPort)]
        self.most_rows = 2 * len(self._joints)
        self._time = 0.0

    def begin(self) -> None:
        self.end_step(0.0)

    def begin_step(self, step: float) -> None:
        for port in self._joints:
            port.begin_step(self._time, step)
        for group in self._groups:
            group.begin_step()

    def act(self, h: float) -> None:
        for port in self._joints:
            port.act(self.world, h)

    def follow(self, h: float) -> None:
        for port in self._joints:
            port.follow(h)
        for group in self._groups:
            group.follow(h)

    def end_step(self, step: float) -> None:
        self._time += step
        for group in self._groups:
            group.publish(self._time, step)

    @property
    def memory(self) -> list[float]:
        return [self._time, *(number for port in self._joints for number in port.memory)]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        rest = iter(numbers)
        self._time = next(rest)
        for port in self._joints:
            port.memory = [next(rest) for _ in port.memory]
