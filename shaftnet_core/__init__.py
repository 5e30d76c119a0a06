"""The model, its lowering to rows, the compiled kernel, and the network that runs on it."""

from ._errors import ModelError, SimulationError
from ._links import Clutch, Differential, Gear, Link, Shaft, Spring
from ._network import ShaftNetwork
from ._parts import Part
from ._state import BodyState, Energy, LinkState, PartState, PortState, State, WheelState
from ._vehicle import Chassis, Wheel

__all__ = [
    "BodyState",
    "Chassis",
    "Clutch",
    "Differential",
    "Energy",
    "Gear",
    "Link",
    "LinkState",
    "ModelError",
    "Part",
    "PartState",
    "PortState",
    "Shaft",
    "ShaftNetwork",
    "SimulationError",
    "Spring",
    "State",
    "Wheel",
    "WheelState",
]
