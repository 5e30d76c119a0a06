"""The waterfall: a signal's spectrum at each speed of a run-up."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.studies._orders import LEAST_ROWS_PER_CYCLE, checked_orders, warn_of_sampling
from shaftnet.studies._signals import angle_of, is_step_mean, samples_of, times_of

from .._common.style import PLAIN, new_figure, printed_units

_LEAST_WINDOW, _WINDOWS_IN_A_RUN, _OVERLAP = 32, 12, 12
# Lines so close that a peak between two loses under 1 %.
_PADDING = 4
_MOST_BANDS, _MOST_COLUMNS = 120, 1000
# Of the largest amplitude: the least that has a colour, and the least that sets the axis.
_FLOOR, _SEEN = 1e-3, 1e-2


def _spectra(time: Array, values: Array, angle: Array, width: float) -> tuple[Array, ...]:
    """The frequencies; and for each window, its middle's time, its speed and its amplitudes."""
    even = np.linspace(time[0], time[-1], len(time))
    values, angle, step = (
        np.interp(even, time, values),
        np.interp(even, time, angle),
        even[1] - even[0],
    )
    size = int(np.clip(round(width / step), _LEAST_WINDOW, len(time)))
    starts = np.arange(0, len(time) - size + 1, size // _OVERLAP)
    hann, places = np.hanning(size), np.linspace(-1, 1, size)
    # Each window's mean and drift would hide the lowest frequencies.
    drifts = np.linalg.qr(np.vander(places, 3) * hann[:, None])[0]
    rows = []
    for start in starts:
        windowed = values[start : start + size] * hann
        rows.append(np.abs(np.fft.rfft(windowed - drifts @ (windowed @ drifts), _PADDING * size)))
    rpm = np.abs(angle[starts + size - 1] - angle[starts]) / ((size - 1) * step) * 30 / np.pi
    return (
        np.fft.rfftfreq(_PADDING * size, step),
        even[starts + size // 2],
        rpm,
        np.array(rows) * 2 / hann.sum(),
    )


def _banded(places: Array, amplitudes: Array, most: int) -> tuple[Array, Array]:
    """Rising places, each with the highest of the rows that fall in its band."""
    ranks = np.argsort(places)
    bands = np.floor((places[ranks] - places.min()) / (np.ptp(places) or 1) * (most - 1))
    firsts = np.unique(bands, return_index=True)[1]
    middles = np.add.reduceat(places[ranks], firsts) / np.diff(firsts, append=len(places))
    return middles, np.maximum.reduceat(amplitudes[ranks], firsts)


def _draw_orders(axes: Axes, orders: Array, heights: Array, rpm: Array, top: float) -> None:
    for order in orders:
        if (is_seen := (hz := order * rpm / 60) <= top).any():
            axes.plot(hz, heights, color="white", linewidth=0.6, linestyle=(0, (4, 6)), alpha=0.8)
            end = hz[is_seen][-1], heights[is_seen][-1]
            style: dict[str, Any] = {"color": "white", "size": 9, "ha": "right", "va": "top"}
            axes.annotate(f"{order:g}×", end, (-9, -3), textcoords="offset points", **style)


def plot_waterfall(
    result: xr.Dataset,
    signal: str,
    reference: str,
    *,
    orders: float | Iterable[float] | None = None,
    hz: float | None = None,
    window: float | str | None = None,
) -> Figure:
    """Draw a signal's spectrum at each speed of a run. Orders show as rays, and modes as uprights.

    Args:
        result: A run, with the reference's angle or speed.
        signal: The name of one of its variables, such as "links.shaft.torque".
        reference: The part whose speed rises up the page. If that hardly changes, time does.
        orders: Orders to mark. There is a warning if the rows are too far apart for one.
        hz: The highest frequency to show. By default, all that the signal holds.
        window: The time that each spectrum takes (s). By default, a twelfth of the run.

    Returns:
        A map of amplitude over frequency and speed. A speed that is passed twice shows the higher.
    """
    values, angle, time = samples_of(result, signal), angle_of(result, reference), times_of(result)
    if len(time) < 2 * _LEAST_WINDOW:
        raise ModelError(f"a waterfall needs {2 * _LEAST_WINDOW} rows; run with a shorter step")
    width = np.ptp(time) / _WINDOWS_IN_A_RUN
    if window is not None:
        width = checked("window", window, Number("", "s", positive=True))
    frequencies, middles, rpm, amplitudes = _spectra(time, values, angle, width)
    if is_step_mean(signal):
        # A mean over a step h lowers a frequency f by sinc(f h).
        amplitudes /= np.sinc(frequencies / (2 * frequencies[-1]))
    marked = np.zeros(0) if orders is None else checked_orders(orders)
    is_missed = marked * rpm.max() / 60 * LEAST_ROWS_PER_CYCLE > 2 * frequencies[-1]
    if is_missed.any():
        warn_of_sampling(marked[is_missed], rpm.max())
    largest = amplitudes.max() or 1.0
    highest = amplitudes[:, frequencies * LEAST_ROWS_PER_CYCLE > 2 * frequencies[-1]].max()
    if not is_missed.any() and (highest > 0.1 * largest or rpm.max() / 60 > frequencies[-1]):
        warn(
            f"{signal}: the rows show nothing above {frequencies[-1]:.4g} Hz, and what is faster "
            "folds back into the waterfall; run with a shorter step"
        )
    top = 1.3 * frequencies[amplitudes.max(axis=0) >= _SEEN * largest].max(
        initial=frequencies[8 * _PADDING]
    )
    if hz is not None:
        top = checked("hz", hz, Number("", "Hz", positive=True))
    top = min(top, frequencies[-1])

    is_run_up = np.ptp(rpm) > 0.05 * rpm.max()
    shown = slice(np.searchsorted(frequencies, top) + 1)
    heights, rows = _banded(rpm if is_run_up else middles, amplitudes[:, shown], _MOST_BANDS)
    across, columns = _banded(frequencies[shown], rows.T, _MOST_COLUMNS)
    figure = new_figure((10, 5.6), f"{result.attrs.get('name', 'run')}: waterfall of {signal}")
    axes = figure.subplots()
    colours = LogNorm(_FLOOR * largest, largest, clip=True)
    floored = columns.T.clip(_FLOOR * largest)
    mesh = axes.pcolormesh(across, heights, floored, norm=colours, cmap="magma", rasterized=True)
    speeds = heights if is_run_up else np.interp(heights, middles, rpm)
    _draw_orders(axes, marked[~is_missed], heights, speeds, top)
    units = printed_units(result[signal].attrs.get("units", ""))
    figure.colorbar(mesh).set_label(f"amplitude ({units})".removesuffix(" ()"), **PLAIN)
    axes.set(xlim=(0, top), xlabel="frequency (Hz)")
    axes.set_ylabel(f"speed of {reference} (rpm)" if is_run_up else "time (s)", **PLAIN)
    return figure
