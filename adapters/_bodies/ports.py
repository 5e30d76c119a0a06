"""The units of a port, which publishes a speed and receives an impulse."""

from typing import NamedTuple


class PortUnits(NamedTuple):
    position: str
    speed: str
    acceleration: str
    impulse: str
    inverse_inertia: str


LINEAR = PortUnits("m", "m/s", "m/s2", "N.s", "1/kg")
ROTARY = PortUnits("rad", "rad/s", "rad/s2", "N.m.s", "1/(kg.m2)")
# A body on wheels has a port for each.
AXES = dict.fromkeys(("surge", "sway", "heave"), LINEAR)
AXES |= dict.fromkeys(("roll", "pitch", "yaw"), ROTARY)
