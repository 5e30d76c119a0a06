"""Plots of runs and of modes, pictures of scenes, and the reports of validation and vibration."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._plots.campbell import plot_campbell
    from ._plots.energy_flow import plot_energy
    from ._plots.modes import plot_modes, plot_response
    from ._plots.profile import plot_profile
    from ._plots.time_series.figure import plot
    from ._plots.waterfall import plot_waterfall
    from ._rendering.animation import write_animation
    from ._rendering.still import plot_scene
    from ._validation.report import write_report
    from ._vibration.page import write_vibration_report

__all__ = [
    "plot",
    "plot_campbell",
    "plot_energy",
    "plot_modes",
    "plot_profile",
    "plot_response",
    "plot_scene",
    "plot_waterfall",
    "write_animation",
    "write_report",
    "write_vibration_report",
]
_MODULES = {
    "plot_campbell": "._plots.campbell",
    "plot_energy": "._plots.energy_flow",
    "plot_modes": "._plots.modes",
    "plot_response": "._plots.modes",
    "plot_profile": "._plots.profile",
    "plot": "._plots.time_series.figure",
    "write_animation": "._rendering.animation",
    "plot_scene": "._rendering.still",
    "write_report": "._validation.report",
    "plot_waterfall": "._plots.waterfall",
    "write_vibration_report": "._vibration.page",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a plot does not wait for scipy and the validation cases."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
