"""Takes one signal, or a part's angle, from a run's result."""

import contextlib

import numpy as np
import xarray as xr

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.units import quantity
from shaftnet.core._base.variable import decode_name
from shaftnet.core._timeseries.results import variables_over

# What tells a part's turning, with its factor to rad or rad/s, and whether it is a speed.
_TURNING = {"angle": (1.0, False), "speed": (1.0, True), "rpm": (np.pi / 30, True)}
_SOLVED = ("parts", "links", "wheels", "motors", "engines", "excitations")
_MEANS = ("torque", "force", "tension", "stress", "power", "acceleration")


def is_step_mean(signal: str) -> bool:
    """Whether a network's run gives this output as its mean over each step."""
    variable = decode_name(signal)
    return variable.group in _SOLVED and variable.field.lower().endswith(_MEANS)


def _signals(result: object) -> dict[str, xr.Variable]:
    if not isinstance(result, xr.Dataset) or "time" not in result.dims:
        hint = ', as from table.set_index("time").to_xarray()' * hasattr(result, "to_xarray")
        raise ModelError(
            f"result: is a {type(result).__name__}; give a run's Dataset, over `time`" + hint
        )
    return variables_over(result, "time")


def samples_of(result: xr.Dataset, signal: str) -> Array:
    signals = _signals(result)
    if not isinstance(signal, str) or signal not in signals:
        raise ModelError(
            f"signal = {short_repr(signal)}: not in the run; {suggest(signal, signals)}"
        )
    if ((variable := decode_name(signal)).group, variable.field) == ("links", "maxStress"):
        warn(
            f"{signal}: has no sign, and moves from section to section, so its orders and cycles "
            "are not the shaft's; use its `stress` or its `outputStress`"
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


def _factor_of(name: str, signal: xr.Variable) -> tuple[float, bool]:
    """For a tachometer's signal: its factor to rad or rad/s, and whether it is a speed."""
    unit = signal.attrs.get("units") or "rpm" * name.lower().endswith("rpm")
    for own in ("rad", "rad/s") if unit else ():
        with contextlib.suppress(ValueError):
            return quantity(f"1 {unit}", own), own == "rad/s"
    raise ModelError(
        f"reference = {name!r}: is not known to be an angle or a speed; state its unit, as in "
        f'run[{name!r}].attrs["units"] = "rpm"'
    )


def angle_of(result: xr.Dataset, reference: str) -> Array:
    """The angle (rad) of a part, or of a signal that is an angle or a speed."""
    signals, names = _signals(result), turning_names(reference)
    known = dict(zip(names, _TURNING.values(), strict=True))
    if not (name := next((each for each in (*names, str(reference)) if each in signals), None)):
        raise ModelError(
            f"reference = {short_repr(reference)}: the run has no angle or speed of that part; "
            f"record it, or {suggest(names[0], signals)}"
        )
    factor, is_speed = known.get(name) or _factor_of(name, signals[name])
    values = factor * samples_of(result, name)
    if not is_speed:
        return values
    turned = np.diff(times_of(result)) * (values[1:] + values[:-1]) / 2
    return np.concatenate([[0], np.cumsum(turned)])
