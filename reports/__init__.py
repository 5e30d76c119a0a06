"""Plots of runs and of modes, and the validation report."""

from ._energy_flow import plot_energy
from ._mode_plots import plot_campbell, plot_modes, plot_response
from ._plot import plot
from ._profile_plot import plot_profile
from ._report import write_report

__all__ = [
    "plot",
    "plot_campbell",
    "plot_energy",
    "plot_modes",
    "plot_profile",
    "plot_response",
    "write_report",
]
