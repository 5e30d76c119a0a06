"""The model, its lowering to rows, the compiled kernel, and the network that runs on it."""

from ._analysis.linear.system import LinearSystem
from ._base.errors import ModelError, SimulationError
from ._base.interrupts import Interrupted
from ._coupling.flanges import SpeedFlange, TorqueFlange
from ._elements.excitations.cylinders import Cylinders
from ._elements.excitations.harmonic import Harmonic
from ._elements.links.bar import Bar
from ._elements.links.base import Link
from ._elements.links.cardan import Cardan
from ._elements.links.clutches import Clutch, Freewheel
from ._elements.links.converter import Converter
from ._elements.links.gears import Gear, Gearbox, Planetary, Rack
from ._elements.links.mesh import Mesh
from ._elements.links.shafts import Differential, Shaft
from ._elements.links.springs import Drum, Spring
from ._elements.outputs import (
    BatteryState,
    BodyState,
    ChartState,
    Energy,
    EngineState,
    ExcitationState,
    FlangeState,
    LinkState,
    MotorState,
    PartState,
    PortState,
    ShaftState,
    State,
    TransmissionState,
    WheelState,
)
from ._elements.parts import Part
from ._elements.sources.battery import Battery
from ._elements.sources.engine import Engine
from ._elements.sources.motor import Motor
from ._elements.vehicle import Chassis, Wheel
from ._network import ShaftNetwork

__all__ = [
    "Bar",
    "Battery",
    "BatteryState",
    "BodyState",
    "Cardan",
    "ChartState",
    "Chassis",
    "Clutch",
    "Converter",
    "Cylinders",
    "Differential",
    "Drum",
    "Energy",
    "Engine",
    "EngineState",
    "ExcitationState",
    "FlangeState",
    "Freewheel",
    "Gear",
    "Gearbox",
    "Harmonic",
    "Interrupted",
    "LinearSystem",
    "Link",
    "LinkState",
    "Mesh",
    "ModelError",
    "Motor",
    "MotorState",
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
    "TransmissionState",
    "Wheel",
    "WheelState",
]
