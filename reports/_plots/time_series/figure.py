"""The plot of runs over time: their paths, their event and slip lanes, and their panels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from shaftnet.core import ModelError
from shaftnet.core._tables.columns import Columns
from shaftnet.core._tables.sources import Source as Table
from shaftnet.studies import Fit

from ..._common.signals import GroundPath, Run
from ..._common.style import PLAIN, new_figure, shorten
from .display_units import DisplayUnits, Units
from .fits import fit_sources
from .lanes import (
    EventLane,
    SlipLane,
    draw_event_lanes,
    draw_slip_lanes,
    event_lanes,
    shade,
    slip_lanes,
)
from .lines import Source, draw_panel, panel_height
from .panels import paths_worth_drawing
from .paths import draw_paths, path_height
from .selection import Overlay, Signals, chosen_overlays, default_overlays, split_by_units
from .sources import Result, labelled_results, read_measurement, warn_if_apart
from .thinning import spans

_MOST_PANELS = 24
_MOST_RUNS_WITH_LANES = 8


def plot(
    result: Result | Iterable[Result] | Mapping[Any, Result] | Fit,
    signals: Signals | None = None,
    *,
    units: Units | None = None,
    measured: Table | None = None,
    columns: Columns = None,
    from_first_row: bool = False,
) -> Figure:
    """Draw one or more runs over time, and a measurement beside them.

    By default it draws speeds, link torques, slip phases, varying inputs and the energy ledger.
    A vehicle adds its speed, its tyres' slip and force, and its path; other machines add
    positions, rope tensions, temperatures, gears, signals and charts' states. A scene adds its
    joints' motion and loads, its shafts' torques, and its events. Each panel names up to eight
    signals and greys the rest.

    Args:
        result: One run, as `simulate` returns it, or the path of its CSV or NetCDF file. A list
            of runs, or a dict of them by label, is overlaid. A `Fit` is drawn over its
            measurements, with the misfit under each signal.
        signals: The names to draw, in which `*` is a wildcard. Those in one unit share a panel.
            To choose the panels, give a list of lists, or a dict of lists by title. With a
            measurement, the default is the signals that it holds.
        units: The units to draw in. Each of a list, such as `["rpm", "kW"]`, applies wherever it
            fits, the time axis included. A dict gives them by signal, as in
            `{"parts.car.speed": "km/h"}`, and may also be an item of the list.
        measured: A table with a column of times in s: a file's path, a DataFrame or a Dataset.
        columns: The signal that each of its columns holds, as in `{"n_mot": "parts.motor.rpm"}`.
            The other columns are then passed over.
        from_first_row: Whether the measurement's time counts from its first row.

    Returns:
        A figure that is not registered with pyplot: save it with `savefig`, or end a notebook
        cell with it.

    Raises:
        ModelError: If a name matches no signal, or a unit fits nothing that is drawn.
    """
    logs = []
    if isinstance(result, Fit):
        if measured is not None or from_first_row:
            raise ModelError(
                "result: a fit holds its measurements; give only `signals` and `units`"
            )
        fitted, log_of_fit, panels = fit_sources(result)
        result, logs, signals = {"fitted": fitted}, [Run(log_of_fit)], signals or panels
    results = labelled_results(result)
    runs = [Run(each) for each in results.values()]
    logs += [] if measured is None else [Run(read_measurement(measured, columns, runs))]
    if columns and measured is None:
        raise ModelError("columns: there is no measurement to pick them from; give `measured` too")
    for log in logs:
        log.time = log.time - log.time[0] * from_first_row
        warn_if_apart(log, runs)
    is_default = signals is None and not logs
    overlays, display = overlays_for(runs, logs, signals, units)
    sources = [
        Source(label, run.time * display.per_second, run in logs)
        for label, run in zip([*results, "measured"], runs + logs, strict=False)
    ]

    events: list[EventLane] = []
    lanes: list[SlipLane] = []
    paths: list[GroundPath] = []
    shaded = []
    for (label, each), run, source in zip(results.items(), runs, sources, strict=False):
        prefix = f"{shorten(label)}: " if len(runs) > 1 else ""
        slips = run.slip_phases() if len(runs) <= _MOST_RUNS_WITH_LANES else {}
        own = slip_lanes(source.time, slips, run.unsettled_steps(), len(runs))
        lanes += [lane._replace(label=prefix + lane.label) for lane in own]
        if len(runs) <= _MOST_RUNS_WITH_LANES:
            found = event_lanes(each, display.per_second)
            # The default panels show the charts' states.
            drawn = {chart.label for chart in run.charts() if is_default}
            found = [lane for lane in found if not {e.source for e in lane.events} <= drawn]
            events += [lane._replace(label=prefix + lane.label) for lane in found]
        if is_default:
            paths += [replace(path, label=prefix + path.label) for path in paths_worth_drawing(run)]
        if slips and len(runs) == 1:
            shaded = spans(source.time, np.logical_or.reduce(list(slips.values())))

    title = ", ".join(_names(results.values()))
    figure = _draw(title, overlays, sources, paths, events, lanes, shaded)
    figure.axes[-1].set_xlabel(f"time ({display.time})", **PLAIN)
    return figure


def overlays_for(
    runs: list[Run], logs: list[Run], signals: Signals | None, units: Units | None
) -> tuple[list[Overlay], DisplayUnits]:
    """The panels, in the units that they are drawn in. `logs` holds any measurement."""
    if signals is None and logs:
        signals = list(logs[0].signals)
    overlays = default_overlays(runs) if signals is None else chosen_overlays(signals, runs + logs)
    if logs and not any(t.run == len(runs) for overlay in overlays for t in overlay.traces):
        held = ", ".join(list(logs[0].signals)[:8])
        raise ModelError(f"signals: none of them was measured; add one of {held}")
    display = DisplayUnits(units, overlays)
    return [part for each in overlays for part in split_by_units(display.converted(each))], display


def _names(results: Iterable[xr.Dataset]) -> list[str]:
    """The models' names, if they are few enough for a title."""
    names = [name for name in dict.fromkeys(r.attrs.get("name") for r in results) if name]
    return list(map(str, names)) if len(names) <= 3 else []


def _draw(
    title: str,
    overlays: Sequence[Overlay],
    sources: Sequence[Source],
    paths: list[GroundPath],
    events: Sequence[EventLane],
    lanes: Sequence[SlipLane],
    shaded: Sequence[tuple[float, float]],
) -> Figure:
    if len(overlays) > _MOST_PANELS:
        title = f"{title} (the first {_MOST_PANELS} of {len(overlays)} panels)".lstrip()
        overlays = overlays[:_MOST_PANELS]
    heights = [path_height(paths)] if paths else []
    heights += [0.22 * len(strip) for strip in (events, lanes) if strip]
    heights += [panel_height(overlay, sources) for overlay in overlays]

    figure = new_figure((10, sum(heights) + 1.1), title)
    rows = list(figure.subplots(len(heights), squeeze=False, height_ratios=heights).flat)
    if paths:
        draw_paths(rows.pop(0), paths)
    for axes in rows[:-1]:
        axes.sharex(rows[-1])
        axes.tick_params(labelbottom=False)
    if lanes:
        draw_slip_lanes(rows[bool(events)], lanes)
    panels = rows[-len(overlays) :]
    for axes, overlay in zip(panels, overlays, strict=True):
        draw_panel(axes, overlay, sources)
        if shaded and overlay.panel.shaded:
            shade(axes, shaded)
    if events:
        draw_event_lanes(rows[0], events, panels)
    figure.align_ylabels([axes for axes in figure.axes if axes.get_ylabel()])
    return figure
