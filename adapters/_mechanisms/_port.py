"""One port of a mechanism, as the bodies see it: a joint, a wound rope or a mesh."""

import math
from collections.abc import Sequence

from shaftnet.core._blueprint import UNLIMITED
from shaftnet.core._body_ports import PORT_SUFFIX, SLIDER_UNITS

from .._bodies._mechanics import Mechanics
from .._bodies._ports import LINEAR, ROTARY, PortUnits
from .._bodies._rows import Row
from .._joints._axes import AxisJoint
from .._joints._laws import Axis, Grip
from .._listed import Listing, flag, output
from .._module import Side
from .._neighbour import Neighbour, Own
from ._transmission import Transmission

# A port that the earlier ones fix, such as a third planet's mesh, keeps this share of the inverse
# inertia that its bodies would have on their own. With none, rounding would jam the network.
LEAST_MOBILITY = 1e-9
_IDLE = Axis(0.0, 0.0, 0.0, ())


class BodyPort:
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

    @property
    def rows(self) -> Sequence[Row | None]:
        """Those that make up `force`."""
        raise NotImplementedError

    def main(self) -> Axis:
        raise NotImplementedError

    def publish(self, axis: Axis, *model: float) -> None:
        self._values[self._model] = float(self.is_connected), axis.value, axis.rate, *model


class TransmissionPort(BodyPort):
    def __init__(self, listing: Listing, name: str, source: Transmission, earlier: int) -> None:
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

    @property
    def rows(self) -> Sequence[Row | None]:
        stops = (row for row in self._joint.rows if math.isinf(row.low) != math.isinf(row.high))
        return [self._rotor, self._hold, *stops]

    def main(self) -> Axis:
        return self._joint.main() if self.is_connected else _IDLE

    def begin_step(self, time: float, step: float) -> None:
        received = self._values[self._totals.start]
        self._side = self._neighbour.side(Own(self.main().rate, received, time), step)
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
