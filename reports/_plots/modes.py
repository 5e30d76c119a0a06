"""Mode shapes and frequency responses."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import xarray as xr
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from shaftnet.core import ShaftNetwork
from shaftnet.core._analysis.linear.state_space import chosen_names, linear_outputs
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr
from shaftnet.core._network import kernel_of, settable_fields

from .._common.style import (
    COLOURS,
    GREY,
    PLAIN,
    draw_legend,
    new_figure,
    printed_units,
    shorten,
    style_axes,
)

_MOST_MODES = 6
_MOST_PART_NAMES = 30
_POINTS = 600
# The x and y of the corners of a bar of height 1.
_BAR = np.array([[-0.25, -0.25, 0.25, 0.25], [0, 1, 1, 0]])


def elastic_modes(modes: xr.Dataset) -> xr.Dataset:
    if not isinstance(modes, xr.Dataset) or not {"frequency", "shape"} <= modes.keys():
        raise ValueError("give the Dataset that `net.modes()` returns")
    modes = modes if "mode" in modes.dims else modes.expand_dims("mode")
    return modes.isel(mode=modes["frequency"].values > 0)


def no_modes(modes: xr.Dataset) -> ValueError:
    return ValueError(f"{modes.attrs.get('name')} has no mode above 0 Hz; it needs a spring")


def _caption(mode: xr.Dataset) -> str:
    caption = f"mode {int(mode['mode'])}: {float(mode['frequency']):.4g} Hz"
    caption += f", damping ratio {float(mode['dampingRatio']):.3g}"
    spring = mode.isel(spring=int(mode["strainShare"].values.argmax()))
    name, share = shorten(str(spring["spring"].values)), float(spring["strainShare"])
    return f"{caption}; {100 * share:.0f} % of its strain energy is in {name}"


def plot_modes(modes: xr.Dataset) -> Figure:
    """Draw the shapes of the lowest six modes above 0 Hz, with where their energy is.

    Args:
        modes: What `ShaftNetwork.modes` returns. For other modes, pass a selection such as
            `modes.sel(mode=[7, 8])`.

    Returns:
        A figure with a panel for each mode.
    """
    elastic = elastic_modes(modes)
    lowest = elastic.isel(mode=slice(_MOST_MODES))
    if not (count := lowest.sizes["mode"]):
        raise no_modes(modes)
    parts = [shorten(str(name)) for name in lowest["part"].values]
    places = np.arange(len(parts))
    title = f"{modes.attrs.get('name')}: mode shapes"
    if count < elastic.sizes["mode"]:
        title += f", the lowest {count} of {elastic.sizes['mode']}"
    figure = new_figure((10, 1.5 * count + 1.5), title)
    is_few = len(parts) <= _MOST_PART_NAMES
    rows = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    for number, axes in enumerate(rows):
        mode = lowest.isel(mode=number)
        shape, shares = mode["shape"].values, mode["kineticShare"].values
        # One collection, since a patch for each bar is slow.
        corners = np.broadcast_arrays(places[:, None] + _BAR[0], shares[:, None] * _BAR[1])
        bars = PolyCollection(list(np.stack(corners, axis=-1)), color=GREY, alpha=0.6)
        axes.add_collection(bars)
        axes.axhline(0, color="#80868c", linewidth=0.8)
        if is_few:
            axes.vlines(places, 0, shape, color=COLOURS[0])
        [dots] = axes.plot(places, shape, "o", color=COLOURS[0], markersize=6 if is_few else 2)
        axes.set(ylim=(-1.15, 1.15), yticks=[-1, 0, 1])
        axes.set_title(_caption(mode), loc="left", fontsize=10, **PLAIN)
        style_axes(axes)
    every = -(-len(parts) // _MOST_PART_NAMES)
    slant = {"rotation": 35, "ha": "right"} if sum(map(len, parts)) > 70 else {}
    rows[-1].set_xticks(places[::every], parts[::every], **slant, **PLAIN)
    if not is_few:
        rows[-1].set_xlabel(f"{len(parts)} parts, of which one in {every} is named")
    labels = ["swing", "share of kinetic energy"]
    figure.legend([dots, bars], labels, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _band(hz: tuple[float, float] | None, natural: Array, poles: Array) -> tuple[float, float]:
    if hz is None:
        corners = natural if len(natural) else poles[poles > 1e-6]
        return (corners.min() / 10, corners.max() * 3) if len(corners) else (0.1, 100)
    if np.shape(hz) != (2,) or not 0 < hz[0] < hz[1] < np.inf:
        raise ValueError(f"hz = {short_repr(hz)}: give (low, high), both above 0")
    return hz


def plot_response(
    network: ShaftNetwork,
    input: str,
    outputs: str | Iterable[str],
    *,
    hz: tuple[float, float] | None = None,
    locked: Iterable[str] = (),
) -> Figure:
    """Draw the frequency response from a part's torque to some outputs.

    Args:
        network: The network, which is linearised as by `ShaftNetwork.state_space`.
        input: The name of one input of that linear model, such as "engine.torque".
        outputs: The names of its outputs to draw.
        hz: The lowest and highest frequency, in Hz. By default the band spans the modes.
        locked: The names of the links to treat as locked, as for `state_space`.

    Returns:
        A figure of the gain, in each output's unit per unit of input, and the phase in degrees.
    """
    readable = linear_outputs(kernel_of(network))
    names = chosen_names(outputs, readable, "output of the linear model")
    a, b, c, d = network.state_space([input], names, locked=locked)
    if b.shape[1] != 1:
        raise ValueError(f"input = {input!r}: matches {b.shape[1]} inputs; name one")
    natural = elastic_modes(network.modes(locked=locked))["frequency"].values
    low, high = _band(hz, natural, np.abs(np.linalg.eigvals(a)) / (2 * np.pi))
    natural = natural[(low < natural) & (natural < high)]
    # Close beside each mode too, so that a sharp peak is not missed between two points.
    beside = np.outer(natural, 1 + np.array([-1e-2, -3e-3, -1e-3, 1e-3, 3e-3, 1e-2]))
    at = np.unique(np.r_[np.geomspace(low, high, _POINTS), beside.ravel()])
    # H(s) = C (s − A)⁻¹ B + D
    unit = np.eye(len(a))
    gains = np.hstack([c @ np.linalg.solve(2j * np.pi * f * unit - a, b) + d for f in at])

    figure = new_figure((10, 5.6), f"{network.name}: response to {input}")
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    entries = []
    for name, gain, colour in zip(names, gains, cycle(COLOURS)):
        [line] = above.plot(at, np.abs(gain), color=colour)
        below.plot(at, np.degrees(np.unwrap(np.angle(gain))), color=colour)
        units = printed_units(readable[name].variable.unit or "")
        entries.append((line, f"{shorten(name)} ({units})"))
    draw_legend(above, entries)
    field = settable_fields(network).get(input)
    pushed = printed_units(field.unit if field and field.unit else "N.m")
    above.set(xscale="log", xlim=(low, high), ylabel=f"gain per {pushed}")
    above.set_yscale("log" if gains.any() else "linear")
    below.set(xlabel="frequency (Hz)", ylabel="phase (°)")
    for axes in (above, below):
        style_axes(axes)
        for frequency in natural:
            axes.axvline(frequency, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    return figure
