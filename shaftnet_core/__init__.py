"""The model, its lowering to rows, the compiled kernel, and the network that runs on it."""

from ._errors import ModelError, SimulationError
from ._links import Clutch, Differential, Gear, Link, Shaft, Spring
from ._network import ShaftNetwork
from ._parts import Part
from ._state import Energy, LinkState, PartState, State

__all__ = [
    "Clutch",
    "Differential",
    "Energy",
    "Gear",
    "Link",
    "LinkState",
    "ModelError",
    "Part",
    "PartState",
    "Shaft",
    "ShaftNetwork",
    "SimulationError",
    "Spring",
    "State",
]
