"""A scene's events, as lanes of marks above the panels of its plot.

The paths that a run's bodies took, seen from above.

The default plot of a run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from shaftnet.core._base.arrays import Array

from .._common.signals import (
    Mask,
    Path,
    Run,
    Signal,
    is_mechanism,
    load_groups,
    motion_groups,
    paths_worth_drawing,
)
from .._common.style import (
    COLOURS,
    GREY,
    PLAIN,
    NotebookFigure,
    draw_legend,
    printed_units,
    shorten,
    style_axes,
)

_MOST_EVENT_LANES = 10
# A network's own. They come by the hundred, and its slip has lanes already.
_OF_NETWORKS = ("stick", "slip", "reverse", "contact", "release")
# These have the value 0 as they end.
_LASTING = ("stall", "overload")
_ALARM, _PLAIN_MARK = "#c62828", "#30363c"


class EventLane(NamedTuple):
    label: str
    kind: str
    times: list[float]
    values: list[float]


def event_lanes(result: xr.Dataset) -> list[EventLane]:
    """One for each source and kind or, if that makes too many, for each kind."""
    names = [f"events.{field}" for field in ("time", "source", "kind", "value")]
    if not all(name in result for name in names):
        return []
    first, last = result["time"].values[[0, -1]]
    events = [
        (time, source, kind, value)
        for time, source, kind, value in zip(
            *(result[n].values.tolist() for n in names), strict=True
        )
        if first <= time <= last and kind not in _OF_NETWORKS and (time, kind) != (0, "start")
    ]
    are_many = len({event[1:3] for event in events}) > _MOST_EVENT_LANES
    groups: dict[tuple[str, str], list[tuple[float, str, float]]] = {}
    for time, source, kind, value in events:
        groups.setdefault(("" if are_many else source, kind), []).append((time, source, value))
    lanes = []
    for (_, kind), group in groups.items():
        times, sources, values = zip(*group, strict=True)
        others = f", then {more} more" if (more := len(set(sources)) - 1) else ""
        lanes.append(EventLane(f"{kind}: {sources[0]}{others}", kind, [*times], [*values]))
    return lanes[:_MOST_EVENT_LANES]


def draw_event_lanes(axes: Axes, lanes: Sequence[EventLane], below: Sequence[Axes]) -> None:
    """The first break is marked in the panels `below` too."""
    for row, lane in enumerate(lanes):
        colour = _ALARM if lane.kind in ("break", *_LASTING) else _PLAIN_MARK
        faces = ["white" if lane.kind in _LASTING and not v else colour for v in lane.values]
        axes.axhline(row, color=GREY, linewidth=0.5, zorder=0)
        axes.scatter(lane.times, [row] * len(faces), 22, faces, edgecolors=colour, clip_on=False)
        beside = axes.get_yaxis_transform()
        axes.text(
            1.012,
            row,
            lane.label,
            transform=beside,
            va="center",
            size=9,
            parse_math=False,
            usetex=False,
        )
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelleft=False)
    axes.margins(x=0)
    if breaks := [lane.times[0] for lane in lanes if lane.kind == "break"]:
        for panel in below:
            panel.axvline(min(breaks), color=_ALARM, linewidth=0.8, linestyle=(0, (4, 3)))


def path_height(paths: list[Path]) -> float:
    """In inches: a straight road needs less than a circle."""
    length, width = (
        float(np.ptp(np.concatenate(values)))
        for values in ([path.x for path in paths], [path.y for path in paths])
    )
    legend = 0.2 * min(len(paths), len(COLOURS) + 1) + 0.4
    return max(legend, min(3.4, 1.0 + 8 * width / max(length, width)))


def draw_paths(axes: Axes, paths: list[Path]) -> list[tuple[Line2D, str]]:
    """Returns the legend's entries."""
    entries = []
    for number, path in enumerate(paths):
        colour = COLOURS[number] if number < len(COLOURS) else GREY
        (line,) = axes.plot(path.x, path.y, color=colour, linewidth=1.5)
        axes.plot(path.x[0], path.y[0], "o", color=colour, markerfacecolor="white")
        if number <= len(COLOURS):
            entries.append((line, f"{len(paths) - number} more" if colour == GREY else path.label))
    start = Line2D([], [], marker="o", linestyle="", color="black", markerfacecolor="white")
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_xlabel("x (m)")
    axes.set_ylabel("path, y (m)")
    style_axes(axes)
    return [*entries, (start, "start")]


_MOST_LANES = 6
_SLIP_COLOUR, _UNSETTLED_COLOUR = "#e69f00", "#c62828"
# Every other line is dashed and on top, so that two wheels at one speed both show.
_STROKES: tuple[dict[str, Any], ...] = ({}, {"linestyle": (0, (3, 2.5)), "zorder": 2.1})
# A one-step torque this many times any lasting one would flatten the rest of its panel.
_SPIKE_FACTOR = 4


@dataclass(frozen=True)
class _Panel:
    quantity: str
    signals: Sequence[Signal]
    # A state is a value at an instant; a torque or force is of the step that ended in its row,
    # and an input is held over the step that starts there.
    kind: Literal["state", "torque", "input"] = "state"
    shaded: bool = False
    # Whether it shows only whole numbers.
    whole: bool = False

    @property
    def height(self) -> float:
        """In inches, with room for the legend."""
        legend = 0.2 * min(len(self.signals), len(COLOURS) + 1)
        return max(1.1 if self.kind == "input" else 2.0, legend + 0.2)


@dataclass(frozen=True, eq=False)
class _Lane:
    label: str
    steps: Mask
    colour: str


def plot(result: xr.Dataset) -> Figure:
    """Draw a run: speeds, link torques, slip phases, varying inputs and the energy ledger.

    A vehicle adds its speed, its tyres' slip and force, and the path that it drove; other
    machines add positions, rope tensions, temperatures and gears. A scene adds its joints' motion
    and loads, its shafts' torques, and its events.
    Whatever the result lacks is left out. Each panel names up to eight lines and greys the rest;
    to choose them, pass a selection such as `result[["parts.engine.speed"]]`. The figure is not
    registered with pyplot: save it with `savefig`, or end a notebook cell with it.
    """
    run = Run(result)
    panels, slips = _panels(run), run.slip_phases()
    lanes = _lanes(slips, run.unsettled_steps())
    events, paths = event_lanes(result), paths_worth_drawing(run)
    heights = [0.22 * len(strip) for strip in (events, lanes) if strip]
    heights += [panel.height for panel in panels]
    all_heights = [path_height(paths), *heights] if paths else heights

    figure = NotebookFigure(figsize=(10, sum(all_heights) + 1.1), layout="constrained")
    rows = list(figure.subplots(len(all_heights), squeeze=False, height_ratios=all_heights).flat)
    if paths:
        above = rows.pop(0)
        draw_legend(above, [(line, shorten(name)) for line, name in draw_paths(above, paths)])
    for axes in rows[:-1]:
        axes.sharex(rows[-1])
        axes.tick_params(labelbottom=False)
    if lanes:
        _draw_lanes(rows[bool(events)], run, lanes)
    for axes, panel in zip(rows[-len(panels) :], panels, strict=True):
        _draw_panel(axes, run.time, panel)
        if slips and panel.shaded:
            _shade(axes, run.spans(np.logical_or.reduce(list(slips.values()))))
    if events:
        draw_event_lanes(rows[0], events, rows[-len(panels) :])
    rows[-1].set_xlabel("time (s)")
    figure.align_ylabels([axes for axes in figure.axes if axes.get_ylabel()])
    if name := result.attrs.get("name"):
        figure.suptitle(str(name), fontweight="bold", **PLAIN)
    return figure


def _panels(run: Run) -> list[_Panel]:
    speeds = run.states("parts", "speed") or run.states("parts", "rpm")
    bodies = [] if is_mechanism(run) else run.states("bodies", "speed")
    controls = run.varying_controls()
    # No step ends in the first row, so it holds no command.
    commands = [s for s in run.states("actuators", "command") if np.diff(s.values[1:]).any()]
    # Such as a driver's target.
    road_speeds = [signal for signal in controls if bodies and signal.units == bodies[0].units]
    controls = [signal for signal in controls if signal not in road_speeds]
    if gears := run.states("links", "engagedGear"):
        controls = [signal for signal in controls if signal.variable.field != "gear"]
    forces = run.states("wheels", "force")
    temperatures = [*run.states("parts", "temperature"), *run.states("links", "temperature")]
    panels = [
        _Panel("vehicle speed" if forces else "body speed", [*bodies, *road_speeds]),
        _Panel("tyre slip", run.states("wheels", "slipSpeed")),
        _Panel("tyre force", forces, "torque"),
        *(_Panel("speed", group, shaded=True) for group in _by_units(speeds)),
        _Panel("position", run.states("parts", "position")),
        *(_Panel(*group) for group in motion_groups(run)),
        *_torque_panels(run),
        *(_Panel(*group) for group in load_groups(run)),
        _Panel("rope tension", run.states("links", "tension"), "torque"),
        _Panel("temperature", temperatures),
        _Panel("gear", gears, "input", whole=True),
        _Panel("actuator force", run.states("actuators", "force"), "torque"),
        _Panel("actuator torque", run.states("actuators", "torque"), "torque"),
        _Panel("command", commands, "torque"),
        *(_Panel("input", group, "input") for group in _by_units(controls)),
        # A body in another FMU is outside the ledger.
        _Panel("network energy" if run.states("bodies", "y") else "energy", run.ledger()),
    ]
    return [panel for panel in panels if panel.signals] or [
        _Panel("value", group, shaded=True) for group in _by_units(list(run.signals.values()))
    ]


def _torque_panels(run: Run) -> list[_Panel]:
    source, signals = "link", run.states("links", "torque")
    if not signals:
        source, signals = "applied", [*run.states("parts", "torque"), *run.states("parts", "force")]
    return [
        _Panel(f"{source} {'force' if group[0].units == 'N' else 'torque'}", group, "torque", True)
        for group in _by_units(signals)
    ]


def _by_units(signals: Sequence[Signal]) -> list[list[Signal]]:
    groups: dict[str, list[Signal]] = {}
    for signal in signals:
        groups.setdefault(signal.units, []).append(signal)
    return list(groups.values())


def _lanes(slips: dict[str, Mask], unsettled: Mask) -> list[_Lane]:
    lanes = [_Lane(f"{shorten(name)} slips", steps, _SLIP_COLOUR) for name, steps in slips.items()]
    if len(lanes) > _MOST_LANES:
        rest = [lane.steps for lane in lanes[_MOST_LANES - 1 :]]
        merged = _Lane(f"{len(rest)} more slip", np.logical_or.reduce(rest), _SLIP_COLOUR)
        lanes[_MOST_LANES - 1 :] = [merged]
    if unsettled.any():
        lanes.append(_Lane("not settled", unsettled, _UNSETTLED_COLOUR))
    return lanes


def _draw_lanes(axes: Axes, run: Run, lanes: Sequence[_Lane]) -> None:
    for row, lane in enumerate(lanes):
        axes.axhline(row, color=GREY, linewidth=0.5, zorder=0)
        # The edge keeps a single step visible in a long run.
        axes.broken_barh(run.spans(lane.steps), (row - 0.3, 0.6), color=lane.colour, linewidth=0.6)
        beside = axes.get_yaxis_transform()
        axes.text(1.012, row, lane.label, transform=beside, va="center", fontsize=9, **PLAIN)
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelleft=False)
    axes.margins(x=0)


def _shade(axes: Axes, spans: Sequence[tuple[float, float]]) -> None:
    limits = axes.get_ylim()
    axes.broken_barh(
        spans,
        (0, 1),
        transform=axes.get_xaxis_transform(),
        facecolor=_SLIP_COLOUR,
        alpha=0.14,
        zorder=0,
    )
    axes.set_ylim(limits)


def _draw_panel(axes: Axes, time: Array, panel: _Panel) -> None:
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


def _representatives(signals: Sequence[Signal]) -> list[Signal]:
    """As many signals as there are colours, spread evenly from the largest to the smallest."""
    ranked = sorted(signals, key=lambda signal: -signal.peak)
    ranks = np.linspace(0, len(ranked) - 1, min(len(ranked), len(COLOURS)))
    chosen = [ranked[round(rank)] for rank in ranks]
    return [signal for signal in signals if signal in chosen]


def _draw_line(axes: Axes, time: Array, signal: Signal, panel: _Panel, **style: Any) -> Line2D:
    values = signal.values
    if panel.kind == "torque" and values.size > 1:
        values = np.r_[values[1], values[1:]]  # No step ends in the first row.
    drawstyle = {"state": "default", "torque": "steps-pre", "input": "steps-post"}[panel.kind]
    style = {"linewidth": 1.5, "marker": "o" if values.size == 1 else ""} | style
    return axes.plot(time, values, drawstyle=drawstyle, label=signal.label, **style)[0]


def _crop_spikes(axes: Axes, signals: Sequence[Signal], units: str) -> None:
    """Scale to the torques that last, and say so: an impact's is only impulse over step."""
    torques = np.nan_to_num([signal.values[1:] for signal in signals], posinf=0, neginf=0)
    sizes = np.abs(torques)
    lasting = float(np.minimum(sizes[:, 1:], sizes[:, :-1]).max(initial=0))
    peak = float(sizes.max(initial=0))
    if not _SPIKE_FACTOR * lasting < peak < 1e6 * lasting:
        return
    kept = torques[sizes <= lasting]
    margin = 0.2 * lasting
    axes.set_ylim(min(kept.min(), 0) - margin, max(kept.max(), 0) + margin)
    note = f"one-step peaks of up to {peak:.5g} {units} run off the scale"
    axes.set_title(note, loc="right", fontsize=8, color="#555b61", pad=2, **PLAIN)
