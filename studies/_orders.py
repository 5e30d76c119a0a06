"""Order tracking: a run's signal as harmonics of a part's angle."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import reporting, warn
from shaftnet.core._base.errors import short_repr
from shaftnet.core._declaration.fields import Number, checked

from ._signals import angle_of, is_step_mean, samples_of, times_of

LEAST_ROWS_PER_CYCLE = 2.5
_POSITIVE = Number("", positive=True)


def checked_orders(orders: object) -> Array:
    each = (
        list(orders) if isinstance(orders, Iterable) and not isinstance(orders, str) else [orders]
    )
    if not each:
        raise ModelError(f"orders = {short_repr(orders)}: give numbers above 0, such as [2, 4]")
    return np.unique([checked("orders", order, _POSITIVE) for order in each])


def warn_of_sampling(orders: Array, rpm: float) -> None:
    """These orders have too few rows in a cycle, at speeds up to `rpm`."""
    step = 60 / (orders.max() * rpm * 2 * LEAST_ROWS_PER_CYCLE)
    warn(
        f"the rows are too far apart for order {', '.join(f'{order:g}' for order in orders)} at "
        f"{rpm:.5g} rpm; run with a step of {step:.2g} s or less"
    )


def _windows(angle: Array, turns: float) -> Iterator[slice]:
    """The rows of each span of so many turns one way. Each starts a quarter on from the last."""
    travel = np.r_[0, np.cumsum(np.abs(np.diff(angle)))] / (2 * np.pi * turns)
    # No more windows than rows, however few the turns.
    count = min(math.floor(4 * (travel[-1] - 1)) + 1, len(angle))
    for start in np.linspace(0, travel[-1] - 1, max(count, 0)):
        first, last = np.searchsorted(travel, [start, start + 1]).clip(1, len(angle) - 1)
        if abs(angle[last] - angle[first - 1]) >= 0.9 * 2 * np.pi * turns:
            yield slice(first - 1, last + 1)


def _trend(time: Array, values: Array, weights: Array) -> Array:
    """The cubic in time that fits best."""
    powers = np.vander(2 * (time - time[0]) / (time[-1] - time[0]) - 1, 4)
    roots = np.sqrt(weights)
    return np.asarray(
        powers @ np.linalg.lstsq(powers * roots[:, None], values * roots, rcond=None)[0]
    )


def _hann(angle: Array, turns: float) -> Array:
    place = (angle - (angle[0] + angle[-1]) / 2) / (2 * np.pi * turns)
    return np.where(np.abs(place) < 0.5, np.cos(np.pi * place) ** 2, 0)


@reporting
def track_orders(
    result: xr.Dataset,
    signal: str,
    reference: str,
    orders: float | Iterable[float],
    *,
    turns: float | None = None,
    averaged: bool | None = None,
) -> xr.Dataset:
    """Finds the amplitude and phase of each order of a signal, as a run goes on.

    Args:
        result: A run, with the reference's angle or speed.
        signal: The name of one of its variables, such as "links.shaft.torque".
        reference: The part whose turns the orders count, or a signal of its angle or speed.
        orders: The orders to track.
        turns: The turns of the reference in each window. More part close orders better, and fewer
            follow a fast run-up better. By default, 8 cycles of the lowest order, or 4 of the
            difference between the closest two if that is longer.
        averaged: Whether each row is the signal's mean since the last, which lowers and delays an
            order, and is then undone. By default, as in a run: true for torques and their like.

    Returns:
        The signal's complex amplitudes A over `time` and `order`, such that it holds
        Re(A exp(i order angle)), with the reference's `rpm` over `time`. An order is NaN where the
        rows are too far apart for it, with a warning.

    Raises:
        ModelError: If a name is not in the run, or the run is shorter than one window.
    """
    values, angle = samples_of(result, signal), angle_of(result, reference)
    time, tracked = times_of(result), checked_orders(orders)
    closest = np.diff(tracked).min(initial=np.inf)
    span = max(8 / tracked[0], 4 / closest) if turns is None else checked("turns", turns, _POSITIVE)
    if span < (needed := max(3 / tracked[0], 2 / closest)):
        warn(f"turns = {span:g}: so few cannot part these orders; give {needed:.3g} or more")
    is_mean = is_step_mean(signal) if averaged is None else averaged
    rows, middles, speeds = [], [], []
    for some in _windows(angle, span):
        t, own = time[some], angle[some]
        is_resolved = tracked * np.abs(np.diff(own)).max() <= 2 * np.pi / LEAST_ROWS_PER_CYCLE
        rows.append(amplitudes := np.full(len(tracked), np.nan + 0j))
        middles.append(t[np.abs(own - (own[0] + own[-1]) / 2).argmin()])
        speeds.append((own[-1] - own[0]) / (t[-1] - t[0]) * 30 / np.pi)
        if is_resolved.any():
            # The reference's own vibration is no part of its steady turning.
            steady = _trend(t, own, _hann(own, span))
            weights = _hann(steady, span) * np.abs(np.gradient(steady))
            swing = values[some] - _trend(t, values[some], weights)
            # A = 2 ∫ w x exp(-i order θ) dθ / ∫ w dθ
            waves = np.exp(-1j * np.outer(tracked[is_resolved], steady))
            amplitudes[is_resolved] = 2 * waves @ (weights * swing) / weights.sum()
            if is_mean:
                # The mean of exp(i φ) over the last Δ is  exp(i φ) exp(-i Δ/2) sin(Δ/2) / (Δ/2).
                half = tracked * np.diff(steady).mean() / 2
                amplitudes *= np.exp(1j * half) / np.sinc(half / np.pi)
    if not rows:
        raise ModelError(
            f"{reference!r} never makes the {span:.3g} turns of one window in one direction; run "
            "for longer, or give fewer `turns`"
        )
    if (is_missed := np.isnan(rows)).any():
        warn_of_sampling(tracked[is_missed.any(axis=0)], np.abs(speeds).max())
    coords = {
        "time": ("time", middles, {"units": "s"}),
        "rpm": ("time", speeds, {"description": f"Mean speed of {reference}", "units": "rpm"}),
        "order": tracked,
    }
    variable = ("time", "order"), np.array(rows), result[signal].attrs
    return xr.Dataset({signal: variable}, coords, {"reference": reference, "turns": span})
