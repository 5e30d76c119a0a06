"""Exporting networks as FMI 2.0 or 3.0 co-simulation FMUs, and running FMUs alone or in scenes."""

from ._exporters.actuators import export_actuators
from ._exporters.block import export_block
from ._exporters.fmu import export_fmu
from ._exporters.modelica.export import export_modelica
from ._exporters.ssp import export_ssp
from ._master.simulate_fmu import simulate_fmu
from ._master.task import FmuError
from ._scenes.runs.events import Event
from ._scenes.runs.state import SceneState
from ._scenes.runs.stepping import SceneRun
from ._scenes.scene import Scene

__all__ = [
    "Event",
    "FmuError",
    "Scene",
    "SceneRun",
    "SceneState",
    "export_actuators",
    "export_block",
    "export_fmu",
    "export_modelica",
    "export_ssp",
    "simulate_fmu",
]
