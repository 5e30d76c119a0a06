"""Finds places for labels where none covers another. All lengths are in points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from shaftnet.core._base.arrays import Array

# The farthest that a label may lie from its point, and the spacing of the places tried.
_REACH, _GRID = 72, 3
# The clear room round a point's marker, and between labels.
_MARKER, _GAP = 4, 1.5


def text_width(text: str, size: float) -> float:
    font = FontProperties(size=size)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def spread(wanted: Array, sizes: Array, length: float) -> Array:
    """The centres of labels in a row from 0 to `length`, near the rising places `wanted`."""
    packed = np.cumsum(sizes) - sizes / 2
    # Labels keep apart as long as their shift from a packed row never falls.
    shifts = wanted - packed
    forward, backward = np.maximum.accumulate(shifts), np.minimum.accumulate(shifts[::-1])[::-1]
    centres: Array = packed + np.clip((forward + backward) / 2, 0, max(length - sizes.sum(), 0))
    return centres


def scatter(
    points: Array, sizes: Array, room: Array, levels: Sequence[float]
) -> list[Array] | None:
    """The centre of a label for each point, or None if some label finds no place.

    Args:
        points: The x and y of each point.
        sizes: The width and height of each label.
        room: The width and height of the area.
        levels: The heights of level lines, which no label may lie on.
    """
    steps = np.arange(-_REACH, _REACH + 1, _GRID)
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    # The centres and half sizes of all that is in the way.
    centres, halves = list(points), [np.full(2, _MARKER)] * len(points)
    for point, half in zip(points, sizes / 2, strict=True):
        places = point + offsets
        clear = ((half <= places) & (places <= room - half)).all(axis=1)
        clear &= (np.abs(places[:, 1:] - levels) > half[1]).all(axis=1)
        apart = np.abs(places[:, None] - centres) >= half + np.array(halves) + _GAP
        clear &= apart.any(axis=2).all(axis=1)
        if not clear.any():
            return None
        # Below and to the right is best, since a rising line through the point leaves that free.
        distance = np.hypot(*(offsets - np.array([0.7, -1]) * half).T)
        centres.append(places[np.where(clear, distance, np.inf).argmin()])
        halves.append(half)
    return centres[len(points) :]
