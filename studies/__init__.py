"""Sweeps and parameter fitting, over networks, scenes and FMUs."""

from ._fit.fit import Fit, fit
from ._fit.log import Log
from ._runners.metrics import final, highest, lowest, peak, time_to
from ._sampling import latin_hypercube
from ._sweep.sweep import sweep
from ._vehicle_summary import vehicle_metrics, vehicle_summary

__all__ = [
    "Fit",
    "Log",
    "final",
    "fit",
    "highest",
    "latin_hypercube",
    "lowest",
    "peak",
    "sweep",
    "time_to",
    "vehicle_metrics",
    "vehicle_summary",
]
