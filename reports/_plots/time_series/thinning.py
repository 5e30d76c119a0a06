"""Reduces a long run to what a picture can show, without losing its peaks."""

import numpy as np

from shaftnet.core._base.arrays import Array, Mask

# The time axis is cut into this many slices, which is two or more to a pixel.
_SLICES = 2000


def thinned(time: Array, values: Array) -> tuple[Array, Array]:
    """The first, lowest, highest and last value in each slice. A short line stays whole."""
    if time.size <= 4 * _SLICES:
        return time, values
    slices = ((time - time[0]) * (_SLICES / (np.ptp(time) or 1))).astype(np.int32)
    first = np.r_[0, np.flatnonzero(np.diff(slices)) + 1]
    last = np.r_[first[1:], time.size] - 1
    middle = (time[first] + time[last]) / 2
    low, high = np.fmin.reduceat(values, first), np.fmax.reduceat(values, first)
    times = np.column_stack([time[first], middle, middle, time[last]]).ravel()
    ends = [
        np.where(np.isnan(values[row]), near, values[row])
        for row, near in ((first, low), (last, high))
    ]
    return times, np.column_stack([ends[0], low, high, ends[1]]).ravel()


def spans(time: Array, steps: Mask) -> list[tuple[float, float]]:
    """The start and length of each run of marked steps, joined over gaps too short to see."""
    edges = time[np.flatnonzero(np.diff(steps.astype(np.int8), prepend=0, append=0))]
    if not edges.size:
        return []
    starts, ends = edges[::2], edges[1::2]
    is_gap = starts[1:] - ends[:-1] > np.ptp(time) / (2 * _SLICES)
    starts, ends = starts[np.r_[True, is_gap]], ends[np.r_[is_gap, True]]
    return list(zip(starts, ends - starts, strict=True))
