"""Takes one signal, or a part's angle, from a run's result."""

import numpy as np
import xarray as xr

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.variable import decode_name
from shaftnet.core._timeseries.results import variables_over

# What tells a part's turning, with its factor to rad/s if it is a speed.
_TURNING = {"angle": None, "speed": 1.0, "rpm": np.pi / 30}
_SOLVED = ("parts", "links", "wheels", "motors", "engines", "excitations")
_MEANS = ("torque", "force", "tension", "stress", "power", "acceleration")


def is_step_mean(signal: str) -> bool:
    """Whether a network's run gives this output as its mean over each step."""
    variable = decode_name(signal)
    return variable.group in _SOLVED and variable.field.lower().endswith(_MEANS)


def _signals(result: object) -> dict[str, xr.Variable]:
    if not isinstance(result, xr.Dataset) or "time" not in result.dims:
        raise ModelError(f"result: is a {type(result).__name__}; give a run's Dataset, over `time`")
    return variables_over(result, "time")


def samples_of(result: xr.Dataset, signal: str) -> Array:
    signals = _signals(result)
    if not isinstance(signal, str) or signal not in signals:
        raise ModelError(
            f"signal = {short_repr(signal)}: not in the run; {suggest(signal, signals)}"
        )
    values = np.asarray(signals[signal].values, np.float64)
    if len(values) < 2 or not np.isfinite(values).all():
        raise ModelError(f"{signal}: give two rows or more, with no gaps; `dropna` removes those")
    return values


def times_of(result: xr.Dataset) -> Array:
    return np.asarray(result["time"].values, np.float64)


def turning_names(part: str) -> list[str]:
    """The outputs that `angle_of` can read, the best first."""
    *scope, own = str(part).split(".")
    return [".".join((*scope, "parts", own, field)) for field in _TURNING]


def angle_of(result: xr.Dataset, reference: str) -> Array:
    """A part's angle (rad), as recorded or else from its speed."""
    signals, names = _signals(result), turning_names(reference)
    for name, factor in zip(names, _TURNING.values(), strict=True):
        if name in signals:
            values = samples_of(result, name)
            if factor is None:
                return values
            turned = np.diff(times_of(result)) * (values[1:] + values[:-1]) * (factor / 2)
            return np.concatenate([[0], np.cumsum(turned)])
    raise ModelError(
        f"reference = {short_repr(reference)}: the run has no angle or speed of that part; "
        f"record it, or {suggest(names[0], signals)}"
    )
