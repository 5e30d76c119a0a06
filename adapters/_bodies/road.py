"""The road's heights as a wheel feels them, and ISO 8608 roughness."""

import math

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError

from .curves import Points
from .model import ROUGHNESS_CLASSES, Ground, Roughness

# ISO 8608: the band and the reference frequency in cycles/m, and class A's density there in m³.
_BAND, _REFERENCE, _CLASS_A = (0.011, 2.83), 0.1, 16e-6
_ROUGH_SPACING = 0.05  # m
# In cycles/m. The two sides rise together on longer waves, and are unrelated on shorter ones.
_SIDES_PART = 0.2
# The envelope has at most this many points along a wheel's radius.
_CELLS = 16
# In rad. The wheel's rounding of a slighter corner is under a thousandth of its radius.
_SHARP = 0.09
_MOST_POINTS = 4_000_000


def rough_profile(roughness: Roughness, is_left: bool, margin: float) -> tuple[Array, Array]:
    """One period of the heights, centred on x = 0, and `margin` more at each end."""
    length = roughness.length
    count = 2 * round(length / _ROUGH_SPACING / 2)
    waves = np.arange(1, count // 2 + 1) / length
    # G(n) = G(n₀) (n / n₀)⁻², and each class has four times the G of the one before.
    level = _CLASS_A * 4 ** ROUGHNESS_CLASSES.index(roughness.iso_class)
    density = level * (_REFERENCE / waves) ** 2 * ((_BAND[0] <= waves) & (waves <= _BAND[1]))
    # Unlike a Generator, RandomState gives the same numbers in every version of NumPy.
    random = np.random.RandomState(int(roughness.seed))
    phases = random.uniform(0, 2 * math.pi, len(waves))
    if not is_left:
        # The sides' correlation is E cos(shift) = exp(−σ²/2) = 1 / (1 + (n / n_c)²).
        phases += random.normal(0, np.sqrt(2 * np.log1p((waves / _SIDES_PART) ** 2)))
    spectrum = np.sqrt(2 * density / length) * np.exp(1j * phases)
    heights = np.fft.irfft(np.r_[0, spectrum], count) * count / 2
    reach = count // 2 + math.ceil(margin / _ROUGH_SPACING)
    numbers = np.arange(-reach, reach + 1)
    return numbers * length / count, heights[numbers % count]


def section(ground: Ground, is_left: bool, x: Array, y: float) -> Array:
    """The heights along a line of the road, for pictures."""
    heights = ground.grade * x + ground.bank * y
    for road in filter(None, (ground.height, ground.left if is_left else ground.right)):
        values = [np.interp(y, road.y, row) for row in road.values] if road.y else road.values
        heights += np.interp(x, road.x, values)
    if rough := ground.roughness:
        heights += np.interp(
            x - rough.length * np.round(x / rough.length), *rough_profile(rough, is_left, 0)
        )
    return heights


def envelope(x: Array, heights: Array, radius: float) -> tuple[Array, Array]:
    """How far the hub of a rigid wheel is lifted along x. `heights` has a row for each x."""
    x = np.r_[x[0] - 2 * radius, x, x[-1] + 2 * radius]
    rows = heights.reshape(len(heights), -1)
    rows = np.vstack([rows[0], rows, rows[-1]])
    angles = np.arctan2(np.diff(rows, axis=0), np.diff(x)[:, None])
    cell = radius / _CELLS
    sharp = np.unique(
        np.round(x[1:-1][np.abs(np.diff(angles, axis=0)).max(axis=1) > _SHARP] / cell)
    )
    around = cell * np.add.outer(sharp, np.arange(-_CELLS - 1, _CELLS + 2)).ravel()
    places = np.r_[x, around]
    places = places[np.unique(np.round(places / cell), return_index=True)[1]]
    if len(places) * rows.shape[1] > _MOST_POINTS:
        raise ModelError(
            f"the ground: rounding its edges to a wheel takes over {_MOST_POINTS:,} points; "
            "give a smaller or a smoother table"
        )
    # A jump is left out, since the pieces beside it hold both its ends.
    pieces = np.flatnonzero(np.diff(x))
    first = np.searchsorted(x[pieces + 1], places - radius)
    last = np.searchsorted(x[pieces], places + radius) - 1
    lift = np.full((len(places), rows.shape[1]), -np.inf)
    for offset in range(int((last - first).max()) + 1):
        near = np.flatnonzero(first + offset <= last)
        piece, hub = pieces[first[near] + offset], places[near, None]
        # The wheel touches a piece where it is tangent to it, or else at the nearer end.
        touch = np.clip(hub + radius * np.sin(angles[piece]), x[piece, None], x[piece + 1, None])
        height = rows[piece] + np.tan(angles[piece]) * (touch - x[piece, None])
        above = np.sqrt(np.maximum(radius**2 - (touch - hub) ** 2, 0))
        lift[near] = np.maximum(lift[near], height + above - radius)
    return places, lift.reshape(-1, *heights.shape[1:])


def felt(road: Points, radius: float) -> list[Array]:
    """The axes and the values of a table's envelope."""
    x, lift = envelope(np.array(road.x), np.array(road.values), radius)
    if road.y is None:
        return [x, lift]
    y, lift = envelope(np.array(road.y), lift.T, radius)
    return [x, y, lift.T]
