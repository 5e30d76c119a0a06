"""Exporting networks as FMI 2.0 co-simulation FMUs, and running FMUs alone or in scenes."""

from ._actuator_export import export_actuators
from ._block_export import export_block
from ._export import export_fmu
from ._host import simulate_fmu
from ._master import FmuError
from ._modelica import export_modelica
from ._scenes._events import Event
from ._scenes._scene import Scene
from ._ssp import export_ssp

__all__ = [
    "Event",
    "FmuError",
    "Scene",
    "export_actuators",
    "export_block",
    "export_fmu",
    "export_modelica",
    "export_ssp",
    "simulate_fmu",
]
