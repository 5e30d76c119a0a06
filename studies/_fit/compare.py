"""A fit's signals and their sensitivities, over the times of its logs."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from .log_run import LogRun


def over_logs(
    runs: Sequence[LogRun], values: Sequence[Mapping[str, Array]], dimension: str, labels: list[str]
) -> xr.Dataset:
    """Joins the logs along `time`. For each log, `values` has each signal with a row per label."""
    units = {name: run.runner.outputs[name].unit or "" for run in runs for name in run.signals}
    signals = {}
    for name, unit in units.items():
        pieces = [
            own[name] if name in own else np.full((len(labels), len(run.times)), np.nan)
            for run, own in zip(runs, values, strict=True)
        ]
        signals[name] = (dimension, "time"), np.hstack(pieces), {"units": unit}
    time = ("time", np.concatenate([run.times for run in runs]), {"units": "s"})
    joined = xr.Dataset(signals, {dimension: labels, "time": time})
    if len(runs) == 1:
        return joined
    numbers = np.repeat(np.arange(len(runs)), [len(run.times) for run in runs])
    return joined.assign_coords(log=("time", numbers)).set_xindex("log")
