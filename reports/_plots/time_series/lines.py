"""Draws one panel: a colour for each signal, and a stroke for each run."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from shaftnet.core._base.arrays import Array

from ..._common.signals import Series, group_by, lasting_peak
from ..._common.style import COLOURS, GREY, PLAIN, draw_legend, printed_units, shorten, style_axes
from .selection import Overlay, Trace
from .thinning import thinned

Style = dict[str, Any]

# In a single run every other line is dashed and on top, so that two wheels at one speed both show.
_STROKES: tuple[Style, ...] = ({}, {"linestyle": (0, (3, 2.5)), "zorder": 2.1})
_DASHES = ("-", (0, (4, 2)), (0, (1, 1.3)), (0, (5, 1.5, 1, 1.5)))
_MARKERS = ("", "", "", "", "s", "^", "D", "x")
_GREY: Style = {"color": GREY, "linewidth": 0.6, "zorder": 1.9}
_INK = "#30363c"
# More grey lines than this are drawn as the band that they cover.
_MOST_GREY_LINES = 100
# A line has about this many markers, unless it is a measurement with few enough rows to mark all.
_MARKS, _MOST_DOTS = 25, 150
# A one-step torque this many times any lasting one would flatten the rest of its panel.
_SPIKE_FACTOR = 4
_MOST_STATES = 16


class Source(NamedTuple):
    """A run or a measurement, with its times in the unit of the axis."""

    label: str
    time: Array
    is_measured: bool = False


def panel_height(overlay: Overlay, sources: Sequence[Source]) -> float:
    """In inches, with room for the legend."""
    signals, runs = len(_by_signal(overlay)), len({trace.run for trace in overlay.traces})
    entries = min(signals, len(COLOURS) + 1) + (len(sources) > 1) * min(runs, len(COLOURS) + 2)
    states = _states(overlay)
    least = 0.6 if states else 1.1 if overlay.panel.kind == "input" else 2.0
    return max(least, 0.2 * max(entries, len(states)) + 0.2)


def _states(overlay: Overlay) -> tuple[str, ...]:
    """The names for its axis, if it shows charts that share them."""
    names, *others = {trace.signal.states for trace in overlay.traces}
    return () if others or len(names) > _MOST_STATES else names


def draw_panel(axes: Axes, overlay: Overlay, sources: Sequence[Source]) -> None:
    by_signal = _by_signal(overlay)
    named = _representatives(by_signal, sources)
    others = [traces for label, traces in by_signal.items() if label not in named]
    _draw_grey(axes, [trace for traces in others for trace in traces], overlay, sources)
    # With one signal, the colours are free to tell the runs apart too.
    by_run = len(sources) > 1 and len(by_signal) == 1
    entries = []
    for label, colour, stroke in zip(named, COLOURS, cycle(_STROKES)):
        for trace in by_signal[label]:
            style = stroke if len(sources) == 1 else _run_style(trace.run, sources, by_run)
            _draw_line(axes, trace, overlay, sources, {"color": colour} | style)
        # Beside the runs' strokes, a signal's key is a patch of its colour.
        key: Style = stroke if len(sources) == 1 else {"linewidth": 0 if by_run else 6}
        entries.append((Line2D([], [], color=colour, **key), shorten(label)))
    if others:
        entries.append((Line2D([], [], **_GREY), f"{len(others)} more"))
    if len(sources) > 1:
        entries += _run_keys(sorted({trace.run for trace in overlay.traces}), sources, by_run)
    draw_legend(axes, entries)

    units, quantity = printed_units(overlay.units), overlay.panel.quantity
    axes.set_ylabel(f"{quantity} ({units})" if units else quantity, **PLAIN)
    axes.margins(x=0)
    style_axes(axes)
    if states := _states(overlay):
        axes.set_yticks(range(len(states)), map(shorten, states), **PLAIN)
        axes.set_ylim(-0.4, len(states) - 0.6)
    elif overlay.panel.whole:
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    elif overlay.panel.kind == "torque":
        _crop_spikes(axes, [trace.signal for trace in overlay.traces], units)


def _by_signal(overlay: Overlay) -> dict[str, list[Trace]]:
    return group_by(overlay.traces, lambda trace: trace.signal.label)


def _representatives(by_signal: dict[str, list[Trace]], sources: Sequence[Source]) -> list[str]:
    """A signal for each colour: the measured ones, then a spread from largest to smallest."""
    if len(by_signal) <= len(COLOURS):
        return list(by_signal)
    measured = [label for label, t in by_signal.items() if sources[t[-1].run].is_measured]
    chosen = set(measured[: len(COLOURS)])
    rest = [label for label in by_signal if label not in chosen]
    ranked = sorted(rest, key=lambda label: -max(trace.signal.peak for trace in by_signal[label]))
    ranks = np.linspace(0, len(ranked) - 1, len(COLOURS) - len(chosen))
    chosen.update(ranked[round(rank)] for rank in ranks)
    return [label for label in by_signal if label in chosen]


def _run_style(run: int, sources: Sequence[Source], has_colour: bool) -> Style:
    if sources[run].is_measured:
        dots: Style = {"marker": "o", "markersize": 4, "markerfacecolor": "white", "linewidth": 0.6}
        return dots | ({"color": _INK} if has_colour else {})
    if run >= len(COLOURS):
        return _GREY
    style = {"linestyle": _DASHES[run % len(_DASHES)], "marker": _MARKERS[run], "markersize": 4}
    return style | {"zorder": 2.1} | ({"color": COLOURS[run]} if has_colour else {})


def _run_keys(
    runs: Sequence[int], sources: Sequence[Source], has_colour: bool
) -> list[tuple[Line2D, str]]:
    named = [run for run in runs if run < len(COLOURS) or sources[run].is_measured]
    styles: list[Style] = [{"color": _INK} | _run_style(run, sources, has_colour) for run in named]
    keys = [
        (Line2D([], [], **style), shorten(sources[run].label))
        for run, style in zip(named, styles, strict=True)
    ]
    if more := len(runs) - len(named):
        keys.append((Line2D([], [], **_GREY), f"{more} more run{'s' * (more > 1)}"))
    return keys


def _draw_grey(
    axes: Axes, traces: Sequence[Trace], overlay: Overlay, sources: Sequence[Source]
) -> None:
    if len(traces) <= _MOST_GREY_LINES:
        for trace in traces:
            _draw_line(axes, trace, overlay, sources, _GREY)
        return
    for run, own in group_by(traces, lambda trace: trace.run).items():
        low, high = own[0].signal.values.copy(), own[0].signal.values.copy()
        for trace in own:
            np.fmin(low, trace.signal.values, out=low)
            np.fmax(high, trace.signal.values, out=high)
        (time, low), (_, high) = (thinned(sources[run].time, edge) for edge in (low, high))
        step: Any = {"torque": "pre", "input": "post"}.get(overlay.kind_of(own[0].signal))
        axes.fill_between(time, low, high, step=step, alpha=0.6, **_GREY)


def _draw_line(
    axes: Axes, trace: Trace, overlay: Overlay, sources: Sequence[Source], style: Style
) -> None:
    source, values = sources[trace.run], trace.signal.values
    time, kind = source.time, overlay.kind_of(trace.signal)
    if source.is_measured:
        # A logger's channels may each have their own times, with gaps between.
        time, values, kind = time[~np.isnan(values)], values[~np.isnan(values)], "state"
    if kind == "torque" and values.size > 1:
        values = np.r_[values[1], values[1:]]  # No step ends in the first row.
    time, values = thinned(time, values)
    if values.size == 1:
        style = style | {"marker": style.get("marker") or "o"}
    elif style.get("marker") and not (source.is_measured and values.size <= _MOST_DOTS):
        style = style | {"markevery": max(values.size // _MARKS, 1)}
    drawstyle = {"state": "default", "torque": "steps-pre", "input": "steps-post"}[kind]
    line: Style = {"linewidth": 1.5, "drawstyle": drawstyle, **style}
    axes.plot(time, values, label=trace.signal.label, **line)


def _crop_spikes(axes: Axes, signals: Sequence[Series], units: str) -> None:
    """Scales to the lasting torques, and says so. An impact's torque depends on the step."""

    def steps(signal: Series) -> Array:
        return np.where(np.isfinite(signal.values[1:]), signal.values[1:], 0)

    lasting = peak = 0.0
    for signal in signals:
        sizes = np.abs(steps(signal))
        lasting, peak = max(lasting, lasting_peak(sizes[None])), max(peak, sizes.max(initial=0))
    if not _SPIKE_FACTOR * lasting < peak < 1e6 * lasting:
        return
    kept = np.concatenate([torques[np.abs(torques) <= lasting] for torques in map(steps, signals)])
    margin = 0.2 * lasting
    axes.set_ylim(min(kept.min(), 0) - margin, max(kept.max(), 0) + margin)
    note = f"one-step peaks of up to {peak:.5g} {units} run off the scale"
    axes.set_title(note, loc="right", fontsize=8, color="#555b61", pad=2, **PLAIN)
