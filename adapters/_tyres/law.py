"""The linear force law that every tyre gives the network, and the simple tyre."""

from dataclasses import dataclass
from typing import NamedTuple


class Secant(NamedTuple):
    """A tyre's force law about its present slip, within the circle of radius `limit`:

    force = slip_stiffness · (slip speed / |ground speed| − slip_offset)
    side force = −cornering_stiffness · (side speed / |ground speed| − side_slip_offset)
    """

    slip_stiffness: float
    cornering_stiffness: float
    slip_offset: float
    side_slip_offset: float
    limit: float


@dataclass(frozen=True, slots=True)
class SimpleLaw:
    """Linear in slip, up to a friction circle."""

    slip_stiffness: float
    cornering_stiffness: float
    rolling_resistance: float

    def secant(
        self, load: float, grip: float, speed: float, slip_speed: float, side_speed: float
    ) -> Secant:
        return Secant(self.slip_stiffness, self.cornering_stiffness, 0.0, 0.0, grip * load)

    def rolling_force(self, load: float, speed: float, force: float) -> float:
        return self.rolling_resistance * load
