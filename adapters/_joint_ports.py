"""The bodies' side of the networks' body ports (shaftnet_core/_body_ports.py).

For each network the bodies publish its ports' motion and inverse inertia. At each joint they take
the network's model in return, and solve it in every sub-step as a rotor on that joint. So what only
the bodies can know, such as an impact, meets the drive's true inertia and brake at once.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shaftnet.core._blueprint import UNLIMITED
from shaftnet.core._body_ports import PORT_SUFFIX, SLIDER_UNITS

from ._extension import Extension
from ._joint_axes import AxisJoint
from ._joint_laws import Axis, Grip
from ._joints import Joints
from ._listed import Listing, flag, output
from ._mechanics import Mechanics
from ._meshes import Meshes
from ._module import Side
from ._neighbour import Neighbour
from ._ports import LINEAR, ROTARY, PortUnits
from ._rows import Row
from ._stance import Array
from ._transmission import Transmission
from ._winches import Winches

# A port that the earlier ones fix, such as a third planet's mesh, keeps this share of the inverse
# inertia that its bodies would have on their own. With none, rounding would jam the network.
_LEAST_MOBILITY = 1e-9
_IDLE = Axis(0.0, 0.0, 0.0, ())


class _Port:
    def __init__(self, listing: Listing, name: str, units: PortUnits, earlier: int) -> None:
        self._values, self._prefix = listing.values, f"ports.{name}{PORT_SUFFIX}"
        self._model = listing.add(
            self._prefix,
            name,
            [
                flag("connected", "Whether it acts on the bodies"),
                output("position", units.position, "Its coordinate"),
                output("speed", units.speed, "The rate of that"),
                output("receivedTime", "s", "The time that the bodies have stepped"),
                output("acceleration", units.acceleration, "From all forces but the ports'"),
                output("inverseInertia", units.inverse_inertia, "Of its mode"),
                *(output(f"lever{n + 1}", None, "Its speed per mode's") for n in range(earlier)),
            ],
        )

    @property
    def is_connected(self) -> bool:
        raise NotImplementedError

    @property
    def force(self) -> float:
        """In the last sub-step: all that the network reckons with itself."""
        raise NotImplementedError

    def main(self) -> Axis:
        raise NotImplementedError

    def publish(self, axis: Axis, *model: float) -> None:
        self._values[self._model] = float(self.is_connected), axis.value, axis.rate, *model


class _TransmissionPort(_Port):
    def __init__(self, listing: Listing, name: str, source: Transmission, earlier: int) -> None:
        super().__init__(listing, name, LINEAR, earlier)
        self.source = source

    @property
    def is_connected(self) -> bool:
        return self.source.row is not None

    @property
    def force(self) -> float:
        return self.source.row.force if self.source.row else 0.0

    def main(self) -> Axis:
        return self.source.main() if self.is_connected else _IDLE


class _JointPort(_Port):
    def __init__(self, listing: Listing, name: str, joint: AxisJoint, earlier: int) -> None:
        is_hinge = joint.fields.kind == "hinge"
        units = ROTARY if is_hinge else LINEAR
        super().__init__(listing, name, units, earlier)
        self._joint, self._grip = joint, Grip()
        self._neighbour = Neighbour(listing, name + PORT_SUFFIX, {} if is_hinge else SLIDER_UNITS)
        self._stops = listing.add(
            self._prefix,
            name,
            [
                *(
                    flag(f"has{end}", f"Whether it has a {end.lower()} stop")
                    for end in ("Low", "High")
                ),
                *(output(end, units.position, f"Its {end} stop") for end in ("low", "high")),
            ],
        )
        self._totals = listing.add(
            self._prefix,
            name,
            [
                output("received", units.impulse, "Running total of the impulse taken"),
                output("angle", units.position, "Travel since the start"),
                output("work", "J", "Running total of the work taken"),
            ],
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

    def main(self) -> Axis:
        return self._joint.main() if self.is_connected else _IDLE

    def begin_step(self, time: float, step: float) -> None:
        received = self._values[self._totals.start]
        self._side = self._neighbour.side(self.main().rate, received, time, step)
        self._neighbour.end_step()

    def act(self, world: Mechanics, h: float) -> None:
        self._rotor = self._hold = None
        if not self.is_connected:
            return
        axis, side = self.main(), self._side
        self._speed = axis.rate
        world.push(axis.lever, side.torque)
        # force = inertia (speed − end speed) / h
        if side.inertia * world.free_mobility(axis.lever) > _LEAST_MOBILITY:
            self._rotor = world.add(Row(axis.lever, axis.rate, slope=side.inertia / h))
        held, low, high = side._hold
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


def _factor(inverse_inertia: Array, least: Sequence[float]) -> tuple[Array, list[float]]:
    """L and D in L D Lᵀ, for a matrix that may be singular."""
    rest, levers, pivots = inverse_inertia.copy(), np.eye(len(least)), []
    for n, floor in enumerate(least):
        pivots.append(max(float(rest[n, n]), floor))
        if rest[n, n] > floor:
            levers[n + 1 :, n] = rest[n + 1 :, n] / rest[n, n]
            rest -= np.outer(levers[:, n], rest[n])
    return levers, pivots


class _Group:
    """One network's ports."""

    def __init__(self, world: Mechanics, ports: Sequence[_Port]) -> None:
        self._world, self.ports = world, ports
        count = len(ports)
        self.impulses = np.zeros(count)
        # The inverse inertia and the speeds that were last published.
        self.last = np.zeros((count + 1, count))

    def _inverse_inertia(self, axes: Sequence[Axis]) -> Array:
        """The network holds its own ropes and meshes, so here they are left free."""
        own = [
            p.source.row for p in self.ports if isinstance(p, _TransmissionPort) and p.source.row
        ]
        for row in own:
            row.structural = False
        inverse = self._world.inverse_inertia([axis.lever for axis in axes])
        for row in own:
            row.structural = True
        return inverse

    def publish(self, time: float, step: float) -> None:
        """A `step` of 0 is the start."""
        world, axes = self._world, [port.main() for port in self.ports]
        inverse, speeds = self._inverse_inertia(axes), np.array([axis.rate for axis in axes])
        if step:
            # Δspeeds = accelerations · step + inverse inertia · impulses
            pushed = (inverse + self.last[:-1]) / 2 @ self.impulses
            accelerations = (speeds - self.last[-1] - pushed) / step
        else:
            pushed = inverse @ [port.force for port in self.ports]
            accelerations = world.accelerations_of([axis.lever for axis in axes]) - pushed
        self.last[:-1], self.last[-1], self.impulses[:] = inverse, speeds, 0
        least = [_LEAST_MOBILITY * world.free_mobility(axis.lever) for axis in axes]
        levers, pivots = _factor(inverse, least)
        for n, (port, axis) in enumerate(zip(self.ports, axes, strict=True)):
            port.publish(axis, time, float(accelerations[n]), pivots[n], *levers[n, :n].tolist())


class JointPorts(Extension):
    """`ports` has a list for each network, as that network's `bodyPorts`. A scene checks them."""

    keys = derived_keys = ("ports",)

    def __init__(self, data: Mapping[str, Any], world: Mechanics, listing: Listing) -> None:
        super().__init__(data, world, listing)

        def port(name: str, kind: str, earlier: int) -> _Port:
            owner: Any = world.find({"mesh": Meshes, "rope": Winches}.get(kind, Joints))
            source = owner.by_name[name]
            port_class = _JointPort if isinstance(source, AxisJoint) else _TransmissionPort
            return port_class(listing, name, source, earlier)

        self._groups = [
            _Group(world, [port(each["name"], each["kind"], n) for n, each in enumerate(group)])
            for group in data["ports"]
        ]
        self._joints = [p for g in self._groups for p in g.ports if isinstance(p, _JointPort)]
        self.most_rows = 2 * len(self._joints)
        self._time = 0.0

    def begin(self) -> None:
        self.end_step(0.0)

    def begin_step(self, step: float) -> None:
        for port in self._joints:
            port.begin_step(self._time, step)

    def act(self, h: float) -> None:
        for port in self._joints:
            port.act(self.world, h)

    def follow(self, h: float) -> None:
        for port in self._joints:
            port.follow(h)
        for group in self._groups:
            group.impulses += [port.force * h for port in group.ports]

    def end_step(self, step: float) -> None:
        self._time += step
        for group in self._groups:
            group.publish(self._time, step)

    @property
    def memory(self) -> list[float]:
        lasts = (number for group in self._groups for number in group.last.ravel().tolist())
        return [self._time, *lasts, *(number for port in self._joints for number in port.memory)]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        rest = iter(numbers)
        self._time = next(rest)
        for group in self._groups:
            group.last = np.fromiter(rest, float, group.last.size).reshape(group.last.shape)
            group.impulses[:] = 0
        for port in self._joints:
            port.memory = [next(rest) for _ in port.memory]
