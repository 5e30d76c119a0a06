"""Sweeps and parameter fitting, over networks, scenes and FMUs, and what follows a run."""

from ._fatigue import count_cycles, damage_equivalent_load
from ._fit.fit import Fit, fit
from ._fit.log import Log
from ._orders import track_orders
from ._runners.metrics import final, highest, lowest, peak, time_to
from ._sampling import latin_hypercube
from ._sweep.sweep import sweep
from ._vehicle_summary import vehicle_metrics, vehicle_summary

__all__ = [
    "Fit",
    "Log",
    "count_cycles",
    "damage_equivalent_load",
    "final",
    "fit",
    "highest",
    "latin_hypercube",
    "lowest",
    "peak",
    "sweep",
    "time_to",
    "track_orders",
    "vehicle_metrics",
    "vehicle_summary",
]
