"""The model, its lowering to rows, the compiled kernel, and the network that runs on it."""

from ._clutches import Clutch, Freewheel
from ._converter import Converter
from ._errors import ModelError, SimulationError
from ._flanges import SpeedFlange, TorqueFlange
from ._gears import Gear, Gearbox, Planetary, Rack
from ._interrupts import Interrupted
from ._links import Differential, Link, Shaft
from ._network import ShaftNetwork
from ._parts import Part
from ._springs import Drum, Spring
from ._state import (
    BodyState,
    Energy,
    FlangeState,
    LinkState,
    PartState,
    PortState,
    ShaftState,
    State,
    WheelState,
)
from ._vehicle import Chassis, Wheel

__all__ = [
    "BodyState",
    "Chassis",
    "Clutch",
    "Converter",
    "Differential",
    "Drum",
    "Energy",
    "FlangeState",
    "Freewheel",
    "Gear",
    "Gearbox",
    "Interrupted",
    "Link",
    "LinkState",
    "ModelError",
    "Part",
    "PartState",
    "Planetary",
    "PortState",
    "Rack",
    "Shaft",
    "ShaftNetwork",
    "ShaftState",
    "SimulationError",
    "SpeedFlange",
    "Spring",
    "State",
    "TorqueFlange",
    "Wheel",
    "WheelState",
]
