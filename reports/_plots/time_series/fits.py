"""A fit as a plot draws it: the fitted signals, the measured ones, and their differences."""

import numpy as np
import xarray as xr

from shaftnet.studies import Fit


def fit_sources(fit: Fit) -> tuple[xr.Dataset, xr.Dataset, dict[str, list[str]]]:
    """The fitted signals, the measurement with its misfits, and the panels that show them."""
    signals = _end_to_end(fit.signals) if "log" in fit.signals.coords else fit.signals
    fitted, measured = (signals.sel(source=each, drop=True) for each in ("fitted", "measured"))
    panels: dict[str, list[str]] = {}
    for name, signal in fitted.items():
        misfit = f"{name} − fitted"
        measured[misfit] = (measured[name] - signal).assign_attrs(signal.attrs)
        panels |= {str(name): [str(name)], misfit: [misfit]}
    return fitted, measured, panels


def _end_to_end(signals: xr.Dataset) -> xr.Dataset:
    """Each log has a clock of its own, so each goes on where the one before it ends."""
    gaps = np.where(np.diff(signals["log"].values), 0, np.diff(signals["time"].values))
    return signals.drop_vars("log").assign_coords(time=np.concatenate([[0], np.cumsum(gaps)]))
