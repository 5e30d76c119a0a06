"""The Campbell diagram. It is laid out by hand, in points, so that its labels can be kept apart."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shaftnet.core._base.arrays import Array

from .._common.style import COLOURS, GREY, PLAIN, RED, draw_legend, new_figure, shorten, style_axes
from .label_layout import scatter, spread, text_width
from .modes import elastic_modes, no_modes

_MOST_MODES_NAMED = 20
_MOST_CROSSINGS_LABELLED = 40
_ORDER_COLOUR = "#555b61"
# In points: the font's size, the room of a line of text, and the length of an order's leader.
_FONT, _LINE, _LEADER = 9, 12, 14
_LEAST_ROOM = (520, 320)
_LEFT, _BELOW, _TITLE = 60, 44, 34
_NOTE_COLUMNS = 105


class _Mode(NamedTuple):
    label: str
    frequency: float
    colour: str
    # The critical speed of each order that meets it, in rpm.
    speeds: dict[float, float]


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
        A Campbell diagram, whose marked crossings are the critical speeds. Where these are too
        crowded to be labelled, they are listed below it.
    """
    multiples = np.unique(np.array(list(orders) if isinstance(orders, Iterable) else orders, float))
    if not len(multiples) or not (np.isfinite(multiples) & (multiples > 0)).all():
        raise ValueError(f"orders = {orders!r}: give numbers above 0, such as [1, 2]")
    if np.shape(rpm) != (2,) or not 0 <= rpm[0] < rpm[1] < np.inf:
        raise ValueError(f"rpm = {rpm!r}: give (low, high), from 0 up")
    is_one = isinstance(modes, xr.Dataset) or not isinstance(modes, Mapping)
    states: dict[Any, Any] = {"": modes} if is_one else dict(modes)
    natural = {label: elastic_modes(state)["frequency"].values for label, state in states.items()}
    first = next(iter(states.values()), xr.Dataset())
    if not any(map(len, natural.values())):
        raise no_modes(first)
    every = np.concatenate(list(natural.values()))
    # Up to the highest mode that an order reaches, or to the lowest if none does.
    top = 1.3 * every[every <= multiples.max() * rpm[1] / 60].max(initial=every.min())
    shown = _modes_below(top, natural, multiples, rpm)
    return _diagram(f"{first.attrs.get('name')}: Campbell diagram", shown, multiples, rpm, top)


def _modes_below(
    top: float, natural: Mapping[Any, Array], orders: Array, rpm: tuple[float, float]
) -> list[_Mode]:
    """From the lowest up. The colours tell the states apart or, if there is one, its modes."""
    modes: list[_Mode] = []
    for (state, frequencies), colour in zip(natural.items(), cycle(COLOURS)):
        colours = cycle(COLOURS if len(natural) == 1 else [colour])
        for hz in frequencies[frequencies < top]:
            label = f"{shorten(str(state))}: {hz:.4g} Hz".removeprefix(": ")
            # f = order rpm / 60
            speeds = {order: s for order in orders if rpm[0] <= (s := 60 * hz / order) <= rpm[1]}
            modes.append(_Mode(label, hz, next(colours), speeds))
    return sorted(modes, key=lambda mode: mode.frequency)


def _diagram(
    title: str, modes: Sequence[_Mode], orders: Array, rpm: tuple[float, float], top: float
) -> Figure:
    is_seen = orders * rpm[0] / 60 < top
    leaves_top = orders * rpm[1] / 60 > top
    upper, side = orders[is_seen & leaves_top][::-1], orders[~leaves_top]
    room = np.maximum(_LEAST_ROOM, _LINE * np.array([len(upper), len(side)], float))
    origin, scale = np.array([rpm[0], 0]), room / (rpm[1] - rpm[0], top)

    crossings = np.reshape([(s, m.frequency) for m in modes for s in m.speeds.values()], (-1, 2))
    texts = [f"{speed:.0f}" if speed >= 100 else f"{speed:.3g}" for speed in crossings[:, 0]]
    points, places = (crossings - origin) * scale, None
    if len(texts) <= _MOST_CROSSINGS_LABELLED:
        sizes = np.reshape([(text_width(text, _FONT) + 2, _FONT + 2) for text in texts], (-1, 2))
        places = scatter(points, sizes, room, [mode.frequency * scale[1] for mode in modes])
    notes = _notes(modes, orders[~is_seen], lists_speeds=places is None)

    order_room = _LEADER + 6 + max(text_width(_named(order), _FONT) for order in orders)
    legend_room = 48 + max(
        text_width(text, _FONT) for text in ["1000 more", *(m.label for m in modes)]
    )
    corner = np.array([_LEFT, _BELOW + _LINE * len(notes)])
    size = corner + room + (order_room + legend_room, order_room * bool(len(upper)) + _TITLE)
    figure = new_figure(tuple(size / 72))
    figure.suptitle(title, y=1 - 8 / size[1], fontweight="bold", **PLAIN)
    figure.set_layout_engine("none")
    axes = figure.add_axes((*corner / size, *room / size))
    figure.text(_LEFT / size[0], 6 / size[1], "\n".join(notes), size=_FONT, va="bottom", **PLAIN)

    for order in orders[is_seen]:
        hz = order * np.array(rpm) / 60
        axes.plot(rpm, hz, color=_ORDER_COLOUR, linewidth=0.8, linestyle="--")
    _label_upper_orders(axes, upper, (60 * top / upper - rpm[0]) * scale[0], room)
    _label_side_orders(axes, side, side * rpm[1] / 60 * scale[1], room)
    _draw_modes(axes, modes, beside=1 + order_room / room[0])
    dot = 5 if places is not None else 3
    axes.plot(*crossings.T, "o", color=RED, markersize=dot, gid="crossings")
    for text, point, place in zip(texts, points, places or [], strict=False):
        _label(axes, text, point, place, bbox={"color": "white", "alpha": 0.8, "pad": 0})
    axes.set(xlim=rpm, ylim=(0, top), xlabel="speed (rpm)", ylabel="frequency (Hz)")
    style_axes(axes)
    return figure


def _named(order: float) -> str:
    return f"{order:g}×"


def _label(axes: Axes, text: str, point: Array, place: Array, **style: Any) -> None:
    """Centres the text at `place`, with a leader to `point`. Both are from the axes' corner."""
    leader = {"arrowstyle": "-", "color": _ORDER_COLOUR, "lw": 0.5, "shrinkA": 0, "shrinkB": 0}
    ends = tuple(point), tuple(place)
    style |= {"ha": "center", "va": "center", "size": _FONT, "arrowprops": leader}
    axes.annotate(text, *ends, xycoords="axes points", annotation_clip=False, **style)


def _label_upper_orders(axes: Axes, orders: Array, ends: Array, room: Array) -> None:
    widths = np.array([text_width(_named(order), _FONT) + 6 for order in orders])
    is_upright = widths.sum() > room[0] / 2
    thickness = np.full(len(orders), _LINE)
    along, across = (thickness, widths) if is_upright else (widths, thickness)
    for order, end, x, height in zip(
        orders, ends, spread(ends, along, room[0]), across, strict=True
    ):
        place = np.array([x, room[1] + _LEADER + height / 2])
        _label(axes, _named(order), np.array([end, room[1]]), place, rotation=90 * is_upright)


def _label_side_orders(axes: Axes, orders: Array, ends: Array, room: Array) -> None:
    heights = spread(ends, np.full(len(orders), _LINE), room[1])
    for order, end, y in zip(orders, ends, heights, strict=True):
        place = np.array([room[0] + _LEADER + text_width(_named(order), _FONT) / 2, y])
        _label(axes, _named(order), np.array([room[0], end]), place)


def _draw_modes(axes: Axes, modes: Sequence[_Mode], beside: float) -> None:
    entries = [
        (axes.axhline(mode.frequency, color=mode.colour, linewidth=1.5), mode.label)
        for mode in modes[:_MOST_MODES_NAMED]
    ]
    if rest := [mode.frequency for mode in modes[_MOST_MODES_NAMED:]]:
        across = axes.get_yaxis_transform()
        axes.hlines(rest, 0, 1, transform=across, color=GREY, linewidth=0.6, zorder=1)
        entries.append((Line2D([], [], color=GREY), f"{len(rest)} more"))
    draw_legend(axes, entries[::-1])
    if legend := axes.get_legend():
        legend.set_bbox_to_anchor((beside, 1))


def _notes(modes: Sequence[_Mode], unseen: Array, *, lists_speeds: bool) -> list[str]:
    """The lines of text below the diagram, for what it cannot show."""
    notes = []
    if lists_speeds:
        met = [mode for mode in modes if mode.speeds]
        listed = met[:_MOST_MODES_NAMED]
        which = f" of the lowest {len(listed)} of {len(met)} modes" * (listed != met)
        notes.append(f"Critical speeds{which}, in rpm:")
        for mode in listed:
            # No line breaks at these spaces.
            speeds = (f"{_named(n)}\xa0{round(s, 1):.5g}" for n, s in mode.speeds.items())
            notes.append(f"{mode.label}:  {',  '.join(speeds)}")
    if len(unseen):
        notes.append(f"Above the diagram at every speed: {', '.join(map(_named, unseen))}")
    return [
        line
        for note in notes
        for line in textwrap.wrap(note, _NOTE_COLUMNS, subsequent_indent=" " * 6)
    ]
