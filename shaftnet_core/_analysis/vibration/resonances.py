"""Where orders meet modes: the critical speeds, and the speeds that resolve their peaks."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..._base.arrays import Array
from ..._base.doubts import warn
from ..linear.modes import Undamped
from .solver import Complex

_Indices = NDArray[np.intp]
_NO_DAMPING = 1e-9
_MOST_NAMED = 5
_MOST_ADDED = 2500
# From a peak's middle outward, in units of its damping ratio.
_FLANKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)


def _crossings(frequencies: Array, orders: Array, rpm: Array) -> tuple[Array, _Indices, _Indices]:
    """The speed, mode and column of the order of each that `rpm` spans, from the lowest speed."""
    # ω = order × speed
    speeds = np.outer(frequencies * (30 / np.pi), 1 / orders)
    modes, columns = np.nonzero(
        (speeds >= rpm.min() * (1 - 1e-9)) & (speeds <= rpm.max() * (1 + 1e-9))
    )
    ranks = np.argsort(speeds[modes, columns], kind="stable")
    return speeds[modes, columns][ranks], modes[ranks], columns[ranks]


def critical_speeds(frequencies: Array, orders: Array, rpm: Array) -> dict[str, xr.Variable]:
    speeds, modes, columns = _crossings(frequencies, orders, rpm)
    table = {
        "criticalSpeed": (speeds, "Speed of the reference at which an order meets a mode", "rpm"),
        "criticalOrder": (orders[columns], "That order", ""),
        "criticalMode": (modes, "That mode's number, as in modes()", ""),
        "criticalFrequency": (frequencies[modes] / (2 * np.pi), "Its frequency", "Hz"),
    }
    return {
        name: xr.Variable("critical", values, {"description": meaning, "units": unit})
        for name, (values, meaning, unit) in table.items()
    }


def warn_of_undamped(
    modes: Undamped,
    damping: Array,
    swept: Mapping[int, Array],
    orders: Array,
    rpm: Array,
    places: Array,
    loads: Sequence[Complex],
) -> None:
    """`damping` is modal, with the loss factor's. `swept` has the dofs' own, over `rpm`.

    `places` has each load's force on each mode.
    """
    natural, shapes = modes.frequencies, modes.shapes
    found: dict[tuple[str, bool], list[str]] = {}
    for speed, mode, column in zip(*_crossings(natural, orders, rpm), strict=True):
        # Modes of one frequency mix in any way, and one mixture may miss every damper.
        alike = np.flatnonzero(np.abs(natural - natural[mode]) <= 1e-9 * natural[mode])
        own, row = shapes[:, alike], np.abs(rpm - speed).argmin()
        block = damping[np.ix_(alike, alike)]
        block = block + sum(c[row] * np.outer(own[dof], own[dof]) for dof, c in swept.items())
        ratios, mixtures = np.linalg.eigh((block + block.T) / (4 * natural[mode]))
        if ratios[0] > _NO_DAMPING:
            continue
        sizes = np.array([load[row, column] for load in loads])
        work = sizes @ places[:, alike] @ mixtures[:, ratios <= _NO_DAMPING]
        most = np.abs(sizes) @ np.abs(places).max(axis=1)
        if (grows := ratios[0] < -_NO_DAMPING) or np.abs(work).max() > 1e-9 * most:
            label = f"mode {mode} ({natural[mode] / (2 * np.pi):.5g} Hz)"
            found.setdefault((label, grows), []).append(
                f"order {orders[column]:g} at {speed:.5g} rpm"
            )
    for (label, grows), meetings in list(found.items())[:_MOST_NAMED]:
        met = ", ".join(meetings[:_MOST_NAMED]) + " and more" * (len(meetings) > _MOST_NAMED)
        warn(
            f"{label} has negative damping where it meets {met}, so it grows and has no steady "
            "response; look for a rising torque curve, or add damping"
            if grows
            else f"{label} is undamped, so its resonance with {met} has no finite peak; give a "
            "`damping`, a modal damping or a loss factor"
        )
    if rest := [label for label, _ in found][_MOST_NAMED:]:
        warn(f"the same holds for {', '.join(rest)}")


def resolving_speeds(poles: Complex, orders: Array, rpm: Array) -> Array:
    """The ascending `rpm`, with more speeds wherever a peak would fall between two of them."""
    poles = poles[poles.imag > 0]
    speeds, which, _ = _crossings(poles.imag, orders, rpm)
    ratios = np.abs(poles.real / poles.imag)[which]
    # An undamped peak has no top, so it gets only flanks.
    has_top = ratios > _NO_DAMPING
    widths = speeds * np.where(has_top, ratios, 1e-3)
    gaps = np.diff(rpm)[np.searchsorted(rpm[1:-1], speeds)] if len(rpm) > 1 else 0 * speeds
    added = [speeds[has_top & (gaps > widths * _FLANKS[0] / 2)]]
    if len(added[0]) > _MOST_ADDED:
        warn(
            f"{len(added[0])} peaks are too narrow for the speeds, and those above "
            f"{added[0][_MOST_ADDED]:.5g} rpm may be understated; take a narrower range of speeds"
        )
    for flank in _FLANKS:
        is_missed = gaps > widths * flank / 2
        added += [(speeds + way * flank * widths)[is_missed] for way in (-1, 1)]
    more = np.concatenate(added)[:_MOST_ADDED]
    return np.unique(np.r_[rpm, np.clip(more, rpm[0], rpm[-1])])
