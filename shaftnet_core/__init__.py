"""The model, its lowering to rows, the compiled kernel, and the network that runs on it."""

from ._errors import ModelError, SimulationError
from ._flanges import SpeedFlange, TorqueFlange
from ._links import Clutch, Differential, Gear, Link, Shaft, Spring
from ._network import ShaftNetwork
from ._parts import Part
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
    "Differential",
    "Energy",
    "FlangeState",
    "Gear",
    "Link",
    "LinkState",
    "ModelError",
    "Part",
    "PartState",
    "PortState",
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
