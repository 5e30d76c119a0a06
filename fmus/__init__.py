"""Exporting networks as FMI 2.0 co-simulation FMUs, and running FMUs."""

from ._export import export_fmu
from ._host import simulate_fmu
from ._modelica import export_modelica

__all__ = ["export_fmu", "export_modelica", "simulate_fmu"]
