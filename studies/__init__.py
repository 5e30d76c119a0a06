"""Sweeps and parameter fitting, over networks, scenes and FMUs."""

from ._cases import latin_hypercube
from ._fit import Fit, fit
from ._metrics import final, highest, lowest, peak, time_to
from ._sweep import sweep

__all__ = [
    "Fit",
    "final",
    "fit",
    "highest",
    "latin_hypercube",
    "lowest",
    "peak",
    "sweep",
    "time_to",
]
