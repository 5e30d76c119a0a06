"""The lanes above a plot's panels, which mark events and the phases in which links slip."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from shaftnet.core._base.arrays import Array, Mask
from shaftnet.fmus import Event

from ..._common.signals import LASTING_EVENTS, events_of, group_by
from ..._common.style import GREY, PLAIN, RED, shorten
from .thinning import spans

_MOST_EVENT_LANES = 10
# A network's events get no lane: there are hundreds, and the slip lanes show the same.
_NETWORK_EVENTS = ("stick", "slip", "reverse", "contact", "release")
_EVENT_COLOUR = "#30363c"
_MOST_SLIP_LANES = 6
_SLIP_COLOUR = "#e69f00"


class EventLane(NamedTuple):
    label: str
    events: list[Event]


class SlipLane(NamedTuple):
    label: str
    spans: list[tuple[float, float]]
    colour: str


def event_lanes(result: xr.Dataset, per_second: float) -> list[EventLane]:
    """A lane for each source and kind of event or, if that makes too many, for each kind.

    `per_second` converts the events' times to the unit of the time axis.
    """
    first, last = result["time"].values[[0, -1]]
    events = [
        event._replace(time=event.time * per_second)
        for event in events_of(result)
        if first <= event.time <= last
        if event.kind not in _NETWORK_EVENTS and (event.time, event.kind) != (0, "start")
    ]
    groups = list(group_by(events, lambda event: (event.source, event.kind)).values())
    if len(groups) > _MOST_EVENT_LANES:
        groups = list(group_by(events, lambda event: event.kind).values())
    lanes = []
    for group in groups[:_MOST_EVENT_LANES]:
        more = len({event.source for event in group}) - 1
        others = f", then {more} more" if more else ""
        lanes.append(EventLane(f"{group[0].kind}: {group[0].source}{others}", group))
    return lanes


def draw_event_lanes(axes: Axes, lanes: Sequence[EventLane], below: Sequence[Axes]) -> None:
    """The first break is marked in the panels `below` too."""
    for row, lane in enumerate(lanes):
        times, _, (kind, *_), values = zip(*lane.events, strict=True)
        colour = RED if kind in ("break", *LASTING_EVENTS) else _EVENT_COLOUR
        faces = ["white" if kind in LASTING_EVENTS and not value else colour for value in values]
        axes.scatter(times, [row] * len(times), 22, faces, edgecolors=colour, clip_on=False)
    _label_lanes(axes, [lane.label for lane in lanes])
    if breaks := [lane.events[0].time for lane in lanes if lane.events[0].kind == "break"]:
        for panel in below:
            panel.axvline(min(breaks), color=RED, linewidth=0.8, linestyle=(0, (4, 3)))


def slip_lanes(time: Array, slips: dict[str, Mask], unsettled: Mask, runs: int) -> list[SlipLane]:
    """The lanes of one of `runs` runs, which share the room."""
    most = max(_MOST_SLIP_LANES // runs, 1)
    phases = [(f"{shorten(name)} slips", steps) for name, steps in slips.items()]
    if len(phases) > most:
        rest = [steps for _, steps in phases[most - 1 :]]
        label = f"{len(rest)} {'more' if most > 1 else 'links'} slip"
        phases[most - 1 :] = [(label, np.logical_or.reduce(rest))]
    lanes = [SlipLane(label, spans(time, steps), _SLIP_COLOUR) for label, steps in phases]
    if unsettled.any():
        lanes.append(SlipLane("not settled", spans(time, unsettled), RED))
    return lanes


def draw_slip_lanes(axes: Axes, lanes: Sequence[SlipLane]) -> None:
    for row, lane in enumerate(lanes):
        # The edge keeps a single step visible in a long run.
        axes.broken_barh(lane.spans, (row - 0.3, 0.6), color=lane.colour, linewidth=0.6)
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


def shade(axes: Axes, phases: Sequence[tuple[float, float]]) -> None:
    limits = axes.get_ylim()
    full_height = axes.get_xaxis_transform()
    axes.broken_barh(
        phases, (0, 1), transform=full_height, facecolor=_SLIP_COLOUR, alpha=0.14, zorder=0
    )
    axes.set_ylim(limits)
