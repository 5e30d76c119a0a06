"""Plots of runs and of modes, pictures of scenes, and the validation report."""

from ._energy_flow import plot_energy
from ._mode_plots import plot_campbell, plot_modes, plot_response
from ._pictures._animation import write_animation
from ._pictures._still import plot_scene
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
    "plot_scene",
    "write_animation",
    "write_report",
]
