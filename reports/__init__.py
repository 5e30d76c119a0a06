"""Plots of runs and of modes, pictures of scenes, and the validation report."""

from ._plots.campbell import plot_campbell
from ._plots.energy_flow import plot_energy
from ._plots.modes import plot_modes, plot_response
from ._plots.profile import plot_profile
from ._plots.time_series import plot
from ._rendering.animation import write_animation
from ._rendering.still import plot_scene
from ._validation.report import write_report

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
