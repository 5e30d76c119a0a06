"""What the noise of a measured input, such as a rig's torque, does to the estimates.

The model integrates that noise into a slow drift, and the estimates absorb most of the drift. So
the misfit hardly shows it, and intervals from the misfit alone are several times too narrow.
A jump between two samples does the same, since the log does not tell when it came.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._timeseries.sampling import Signal

# Turns an input's times and values into others that the same test could have given.
Redraw = Callable[[Array, Array, np.random.Generator], tuple[Array, Array]]

# How often the model is run with fresh noise. That gives a standard error to within 13 %.
DRAWS = 32
# The drift of residuals is judged by their sums over this many stretches.
_STRETCHES = 16
# By chance alone, a misfit's drift lies between these multiples of what is expected.
_LEAST_DRIFT, _MOST_DRIFT = 0.25, 3
# A sensor's filter spreads its noise over up to about this many samples.
_FILTERED, _LEAST_BLOCKS = 12, 25
# Noise below this share of an input's size is rounding.
_NO_NOISE = 1e-5
# A change is a jump if it is this many times the noise, and half as many times its neighbours.
OVER_NOISE = 6


def white_noise(samples: Array) -> float:
    """Its standard deviation. The median size of its second differences is 1.65 times that."""
    return float(np.median(np.abs(np.diff(samples, 2)))) / 1.65 if len(samples) > 2 else 0.0


def _slow_noise(samples: Array) -> float:
    """The white noise that would add up as this signal's does, which a filter leaves unchanged."""
    size = max(1, min(_FILTERED, len(samples) // _LEAST_BLOCKS))
    means = samples[: len(samples) // size * size].reshape(-1, size).mean(axis=1)
    return white_noise(means) * math.sqrt(size)


def redraws(signal: Signal) -> Iterator[tuple[str, Redraw]]:
    """Each cause of doubt that a measured input has."""
    least = _NO_NOISE * np.abs(signal.values).max()
    if (deviation := _slow_noise(signal.values)) > least:
        yield "noise", lambda times, values, random: (times, random.normal(values, deviation))

    gaps, changes = np.diff(signal.times), np.abs(np.diff(signal.values))
    beside = np.maximum(np.r_[0, changes[:-1]], np.r_[changes[1:], 0])
    usual = np.maximum(beside / 2, max(white_noise(signal.values), least))
    is_jump = np.r_[(changes > OVER_NOISE * usual) & (gaps > 0), False]

    def retimed(times: Array, values: Array, random: np.random.Generator) -> tuple[Array, Array]:
        # Jumps are all late alike if the logger's clock times them, and otherwise each by chance.
        shares = random.uniform(-0.5, 0.5) + random.uniform(-0.5, 0.5, len(times))
        delays = is_jump * shares * np.median(gaps)
        return np.sort(times + delays + np.roll(delays, 1)), values

    if is_jump.any() and not signal.holds:
        yield "jumps", retimed


def _drift(residuals: Array) -> float:
    """For white noise, this is its variance on average."""
    stretches = np.array_split(residuals, min(_STRETCHES, len(residuals)))
    return float(np.mean([each.sum() ** 2 / len(each) for each in stretches]))


def covariance_from(
    changes: Iterable[Array], residuals: Array, jacobian: Array, gain: Array
) -> Array:
    """The estimates' covariance, from the changes that draws of the noise make to the residuals."""
    shifts, drifts = [], []
    for change in changes:
        if np.isfinite(change).all():
            shifts.append(gain @ change)
            drifts.append(_drift(change + jacobian @ shifts[-1]))
    if not any(drifts):
        return np.zeros((len(gain), len(gain)))
    seen, expected, white = _drift(residuals), np.mean(drifts), white_noise(residuals) ** 2
    # What looks like noise may be a true excitation, and slower noise is missed. The misfit tells.
    is_as_expected = _LEAST_DRIFT < seen / (expected + white) < _MOST_DRIFT
    scale = 1 if is_as_expected else max(seen - white, 0) / expected
    covariance: Array = scale * np.transpose(shifts) @ shifts / len(shifts)
    return covariance
