"""Mode shapes, frequency responses and Campbell diagrams."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shaftnet.core import ShaftNetwork
from shaftnet.core._analysis.state_space import chosen_names, linear_outputs
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr
from shaftnet.core._network import kernel_of, settable_fields

from .._common.style import (
    COLOURS,
    GREY,
    PLAIN,
    RED,
    draw_legend,
    new_figure,
    printed_units,
    shorten,
    style_axes,
)

_MOST_MODES = 6
_MOST_PART_NAMES = 30
_POINTS = 600
# The room that a crossing's label takes, as shares of the axes' width and height.
_LABEL_SIZE = (0.05, 0.04)


def _elastic(modes: xr.Dataset) -> xr.Dataset:
    if not isinstance(modes, xr.Dataset) or not {"frequency", "shape"} <= modes.keys():
        raise ValueError("give the Dataset that `net.modes()` returns")
    modes = modes if "mode" in modes.dims else modes.expand_dims("mode")
    return modes.isel(mode=modes["frequency"].values > 0)


def _no_modes(modes: xr.Dataset) -> ValueError:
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
    lowest = _elastic(modes).isel(mode=slice(_MOST_MODES))
    if not (count := lowest.sizes["mode"]):
        raise _no_modes(modes)
    parts = [shorten(str(name)) for name in lowest["part"].values]
    places = np.arange(len(parts))
    figure = new_figure((10, 1.5 * count + 1.5), f"{modes.attrs.get('name')}: mode shapes")
    rows = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    for number, axes in enumerate(rows):
        mode = lowest.isel(mode=number)
        bars = axes.bar(places, mode["kineticShare"].values, 0.5, color=GREY, alpha=0.6)
        axes.axhline(0, color="#80868c", linewidth=0.8)
        axes.vlines(places, 0, mode["shape"].values, color=COLOURS[0])
        size = 6 if len(parts) <= _MOST_PART_NAMES else 2
        [dots] = axes.plot(places, mode["shape"].values, "o", color=COLOURS[0], markersize=size)
        axes.set(ylim=(-1.15, 1.15), yticks=[-1, 0, 1])
        axes.set_title(_caption(mode), loc="left", fontsize=10, **PLAIN)
        style_axes(axes)
    every = -(-len(parts) // _MOST_PART_NAMES)
    slant = {"rotation": 35, "ha": "right"} if sum(map(len, parts)) > 70 else {}
    rows[-1].set_xticks(places[::every], parts[::every], **slant, **PLAIN)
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
    natural = _elastic(network.modes(locked=locked))["frequency"].values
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


def _draw_orders(axes: Axes, orders: Array, rpm: tuple[float, float], top: float) -> None:
    for order in orders:
        # f = order rpm / 60
        axes.plot(rpm, order * np.array(rpm) / 60, color="#555b61", linewidth=0.9, linestyle="--")
        speed = min(rpm[1], 60 * top / order)
        end = (speed, min(top, order * speed / 60))
        axes.annotate(f"{order:g}×", end, (3, 3), textcoords="offset points")


def _label_crossings(axes: Axes, crossings: list[tuple[float, float]], spans: Array) -> None:
    """Writes each crossing's speed beside it, unless that would overprint another label."""
    labelled = np.empty((0, 2))
    for point in sorted(crossings):
        if not (np.abs(labelled - point) < spans * _LABEL_SIZE).all(axis=1).any():
            labelled = np.vstack([labelled, point])
            text = f"{point[0]:.0f}"
            axes.annotate(text, point, (3, -12), textcoords="offset points", size=9)


def plot_campbell(
    modes: xr.Dataset | Mapping[str, xr.Dataset],
    orders: float | Iterable[float] = (1, 2),
    rpm: tuple[float, float] = (0, 6000),
) -> Figure:
    """Draw natural frequencies against a shaft's excitation orders.

    Args:
        modes: What `ShaftNetwork.modes` returns, or a dict of those, such as one for each gear.
        orders: The excitations per revolution of the shaft.
        rpm: The shaft's lowest and highest speed, in rev/min.

    Returns:
        A Campbell diagram, whose marked crossings are the critical speeds.
    """
    multiples = np.array(list(orders) if isinstance(orders, Iterable) else [orders], float)
    if not len(multiples) or not (np.isfinite(multiples) & (multiples > 0)).all():
        raise ValueError(f"orders = {orders!r}: give numbers above 0, such as [1, 2]")
    if np.shape(rpm) != (2,) or not 0 <= rpm[0] < rpm[1] < np.inf:
        raise ValueError(f"rpm = {rpm!r}: give (low, high), from 0 up")
    is_one = isinstance(modes, xr.Dataset) or not isinstance(modes, Mapping)
    states: dict[Any, Any] = {"": modes} if is_one else dict(modes)
    natural = {label: _elastic(state)["frequency"].values for label, state in states.items()}
    first = next(iter(states.values()), xr.Dataset())
    if not any(map(len, natural.values())):
        raise _no_modes(first)
    every = np.concatenate(list(natural.values()))
    # Up to the highest mode that an order reaches, or to the lowest if none does.
    top = 1.3 * every[every <= multiples.max() * rpm[1] / 60].max(initial=every.min())

    figure = new_figure((10, 5.6), f"{first.attrs.get('name')}: Campbell diagram")
    axes = figure.subplots()
    _draw_orders(axes, multiples, rpm, top)
    entries, crossings = [], []
    for (label, frequencies), colour in zip(natural.items(), cycle(COLOURS)):
        for frequency in frequencies[frequencies < top]:
            line = axes.axhline(frequency, color=colour, linewidth=1.5)
            entries.append((line, f"{shorten(str(label))}: {frequency:.4g} Hz".removeprefix(": ")))
            speeds = 60 * frequency / multiples
            crossings += [(s, frequency) for s in speeds if rpm[0] <= s <= rpm[1]]
    axes.plot(*np.reshape(crossings, (-1, 2)).T, "o", color=RED, gid="crossings")
    _label_crossings(axes, crossings, np.array([rpm[1] - rpm[0], top]))
    draw_legend(axes, entries[::-1][-20:])
    if legend := axes.get_legend():
        legend.set_bbox_to_anchor((1.04, 1))
    axes.set(xlim=rpm, ylim=(0, top), xlabel="speed (rpm)", ylabel="frequency (Hz)")
    style_axes(axes)
    return figure
