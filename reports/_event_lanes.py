"""A scene's events, as lanes of marks above the panels of its plot."""

from collections.abc import Sequence
from typing import NamedTuple

import xarray as xr
from matplotlib.axes import Axes

from ._style import GREY

_MOST_LANES = 10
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
    are_many = len({event[1:3] for event in events}) > _MOST_LANES
    groups: dict[tuple[str, str], list[tuple[float, str, float]]] = {}
    for time, source, kind, value in events:
        groups.setdefault(("" if are_many else source, kind), []).append((time, source, value))
    lanes = []
    for (_, kind), group in groups.items():
        times, sources, values = zip(*group, strict=True)
        others = f", then {more} more" if (more := len(set(sources)) - 1) else ""
        lanes.append(EventLane(f"{kind}: {sources[0]}{others}", kind, [*times], [*values]))
    return lanes[:_MOST_LANES]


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
