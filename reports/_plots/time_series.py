"""The default plot of a run: its paths, its event and slip lanes, and its panels over time."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from shaftnet.core._base.arrays import Array
from shaftnet.fmus import Event

from .._common.signals import GroundPath, Mask, Run, Series, events_of, group_by, lasting_peak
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
from .panels import Panel, choose_panels, paths_worth_drawing

_MOST_EVENT_LANES = 10
# A network's events get no lane: there are hundreds, and the slip lanes show the same.
_NETWORK_EVENTS = ("stick", "slip", "reverse", "contact", "release")
# Each of these is logged twice: as it begins, and with the value 0 as it ends.
_LASTING = ("stall", "overload")
_EVENT_COLOUR = "#30363c"
_MOST_SLIP_LANES = 6
_SLIP_COLOUR = "#e69f00"
# Every other line is dashed and on top, so that two wheels at one speed both show.
_STROKES: tuple[dict[str, Any], ...] = ({}, {"linestyle": (0, (3, 2.5)), "zorder": 2.1})
# A one-step torque this many times any lasting one would flatten the rest of its panel.
_SPIKE_FACTOR = 4


def _event_lanes(result: xr.Dataset) -> list[list[Event]]:
    """A lane for each source and kind of event or, if that makes too many, for each kind."""
    first, last = result["time"].values[[0, -1]]
    events = [
        event
        for event in events_of(result)
        if first <= event.time <= last
        if event.kind not in _NETWORK_EVENTS and (event.time, event.kind) != (0, "start")
    ]
    lanes = list(group_by(events, lambda event: (event.source, event.kind)).values())
    if len(lanes) > _MOST_EVENT_LANES:
        lanes = list(group_by(events, lambda event: event.kind).values())
    return lanes[:_MOST_EVENT_LANES]


def _draw_event_lanes(axes: Axes, lanes: Sequence[list[Event]], below: Sequence[Axes]) -> None:
    """The first break is marked in the panels `below` too."""
    labels = []
    for row, lane in enumerate(lanes):
        times, sources, (kind, *_), values = zip(*lane, strict=True)
        colour = RED if kind in ("break", *_LASTING) else _EVENT_COLOUR
        faces = ["white" if kind in _LASTING and not value else colour for value in values]
        axes.scatter(times, [row] * len(lane), 22, faces, edgecolors=colour, clip_on=False)
        others = f", then {more} more" if (more := len(set(sources)) - 1) else ""
        labels.append(f"{kind}: {sources[0]}{others}")
    _label_lanes(axes, labels)
    if breaks := [lane[0].time for lane in lanes if lane[0].kind == "break"]:
        for panel in below:
            panel.axvline(min(breaks), color=RED, linewidth=0.8, linestyle=(0, (4, 3)))


def _path_height(paths: list[GroundPath]) -> float:
    """The height of the paths' panel, in inches. A straight road needs less than a circle."""
    length, width = (
        float(np.ptp(np.concatenate(values)))
        for values in ([path.x for path in paths], [path.y for path in paths])
    )
    legend = 0.2 * min(len(paths), len(COLOURS) + 1) + 0.4
    return max(legend, min(3.4, 1.0 + 8 * width / max(length, width)))


def _draw_paths(axes: Axes, paths: list[GroundPath]) -> None:
    """The bodies' paths, seen from above."""
    entries = []
    for number, path in enumerate(paths):
        colour = COLOURS[number] if number < len(COLOURS) else GREY
        (line,) = axes.plot(path.x, path.y, color=colour, linewidth=1.5)
        axes.plot(path.x[0], path.y[0], "o", color=colour, markerfacecolor="white")
        if number <= len(COLOURS):
            entries.append((line, f"{len(paths) - number} more" if colour == GREY else path.label))
    start = Line2D([], [], marker="o", linestyle="", color="black", markerfacecolor="white")
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="path, y (m)")
    style_axes(axes)
    draw_legend(axes, [*((line, shorten(name)) for line, name in entries), (start, "start")])


class _SlipLane(NamedTuple):
    label: str
    steps: Mask
    colour: str


def plot(result: xr.Dataset) -> Figure:
    """Draw a run: speeds, link torques, slip phases, varying inputs and the energy ledger.

    A vehicle adds its speed, its tyres' slip and force, and its path; other machines add
    positions, rope tensions, temperatures and gears. A scene adds its joints' motion and loads,
    its shafts' torques, and its events. Each panel names up to eight lines and greys the rest.

    Args:
        result: One run, as `simulate` returns it. Whatever it lacks is left out, so to choose
            the lines, pass a selection such as `result[["parts.engine.speed"]]`.

    Returns:
        A figure that is not registered with pyplot: save it with `savefig`, or end a notebook
        cell with it.
    """
    run = Run(result)
    panels, slips = choose_panels(run), run.slip_phases()
    lanes = _slip_lanes(slips, run.unsettled_steps())
    events, paths = _event_lanes(result), paths_worth_drawing(run)
    heights = [0.22 * len(strip) for strip in (events, lanes) if strip]
    heights += [panel.height for panel in panels]
    all_heights = [_path_height(paths), *heights] if paths else heights

    figure = new_figure((10, sum(all_heights) + 1.1), str(result.attrs.get("name") or ""))
    rows = list(figure.subplots(len(all_heights), squeeze=False, height_ratios=all_heights).flat)
    if paths:
        _draw_paths(rows.pop(0), paths)
    for axes in rows[:-1]:
        axes.sharex(rows[-1])
        axes.tick_params(labelbottom=False)
    if lanes:
        _draw_slip_lanes(rows[bool(events)], run, lanes)
    for axes, panel in zip(rows[-len(panels) :], panels, strict=True):
        _draw_panel(axes, run.time, panel)
        if slips and panel.shaded:
            _shade(axes, run.spans(np.logical_or.reduce(list(slips.values()))))
    if events:
        _draw_event_lanes(rows[0], events, rows[-len(panels) :])
    rows[-1].set_xlabel("time (s)")
    figure.align_ylabels([axes for axes in figure.axes if axes.get_ylabel()])
    return figure


def _slip_lanes(slips: dict[str, Mask], unsettled: Mask) -> list[_SlipLane]:
    lanes = [
        _SlipLane(f"{shorten(name)} slips", steps, _SLIP_COLOUR) for name, steps in slips.items()
    ]
    if len(lanes) > _MOST_SLIP_LANES:
        rest = [lane.steps for lane in lanes[_MOST_SLIP_LANES - 1 :]]
        merged = _SlipLane(f"{len(rest)} more slip", np.logical_or.reduce(rest), _SLIP_COLOUR)
        lanes[_MOST_SLIP_LANES - 1 :] = [merged]
    if unsettled.any():
        lanes.append(_SlipLane("not settled", unsettled, RED))
    return lanes


def _draw_slip_lanes(axes: Axes, run: Run, lanes: Sequence[_SlipLane]) -> None:
    for row, lane in enumerate(lanes):
        # The edge keeps a single step visible in a long run.
        axes.broken_barh(run.spans(lane.steps), (row - 0.3, 0.6), color=lane.colour, linewidth=0.6)
    _label_lanes(axes, [lane.label for lane in lanes])


def _label_lanes(axes: Axes, labels: Sequence[str]) -> None:
    beside = axes.get_yaxis_transform()
    for row, label in enumerate(labels):
        axes.axhline(row, color=GREY, linewidth=0.5, zorder=0)
        axes.text(1.012, row, label, transform=beside, va="center", fontsize=9, **PLAIN)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelleft=False)
    axes.margins(x=0)


def _shade(axes: Axes, spans: Sequence[tuple[float, float]]) -> None:
    limits = axes.get_ylim()
    full_height = axes.get_xaxis_transform()
    axes.broken_barh(
        spans, (0, 1), transform=full_height, facecolor=_SLIP_COLOUR, alpha=0.14, zorder=0
    )
    axes.set_ylim(limits)


def _draw_panel(axes: Axes, time: Array, panel: Panel) -> None:
    named = _representatives(panel.signals)
    others = [signal for signal in panel.signals if signal not in named]
    grey = [_draw_line(axes, time, s, panel, color=GREY, linewidth=0.6) for s in others]
    entries = []
    for signal, colour, stroke in zip(named, COLOURS, cycle(_STROKES)):
        line = _draw_line(axes, time, signal, panel, color=colour, **stroke)
        entries.append((line, shorten(signal.label)))
    if grey:
        entries.append((grey[0], f"{len(grey)} more"))
    draw_legend(axes, entries)

    units = printed_units(panel.signals[0].units)
    axes.set_ylabel(f"{panel.quantity} ({units})" if units else panel.quantity, **PLAIN)
    axes.margins(x=0)
    style_axes(axes)
    if panel.whole:
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if panel.kind == "torque":
        _crop_spikes(axes, panel.signals, units)


def _representatives(signals: Sequence[Series]) -> list[Series]:
    """As many signals as there are colours, spread evenly from the largest to the smallest."""
    ranked = sorted(signals, key=lambda signal: -signal.peak)
    ranks = np.linspace(0, len(ranked) - 1, min(len(ranked), len(COLOURS)))
    chosen = [ranked[round(rank)] for rank in ranks]
    return [signal for signal in signals if signal in chosen]


def _draw_line(axes: Axes, time: Array, signal: Series, panel: Panel, **style: Any) -> Line2D:
    values = signal.values
    if panel.kind == "torque" and values.size > 1:
        values = np.r_[values[1], values[1:]]  # No step ends in the first row.
    drawstyle = {"state": "default", "torque": "steps-pre", "input": "steps-post"}[panel.kind]
    style = {"linewidth": 1.5, "marker": "o" if values.size == 1 else ""} | style
    return axes.plot(time, values, drawstyle=drawstyle, label=signal.label, **style)[0]


def _crop_spikes(axes: Axes, signals: Sequence[Series], units: str) -> None:
    """Scales to the lasting torques, and says so. An impact's torque depends on the step."""
    torques = np.nan_to_num([signal.values[1:] for signal in signals], posinf=0, neginf=0)
    sizes = np.abs(torques)
    lasting = lasting_peak(sizes)
    peak = float(sizes.max(initial=0))
    if not _SPIKE_FACTOR * lasting < peak < 1e6 * lasting:
        return
    kept = torques[sizes <= lasting]
    margin = 0.2 * lasting
    axes.set_ylim(min(kept.min(), 0) - margin, max(kept.max(), 0) + margin)
    note = f"one-step peaks of up to {peak:.5g} {units} run off the scale"
    axes.set_title(note, loc="right", fontsize=8, color="#555b61", pad=2, **PLAIN)
