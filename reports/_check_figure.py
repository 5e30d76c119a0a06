"""The picture of one check: simulation and closed form above, error and tolerance beneath."""

import io
import math
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shaftnet.validation import Basis, CheckOutcome, Comparison

from ._signals import Array
from ._style import COLOURS, printed_units, style_axes

_CLOSED_FORM: dict[str, Any] = {"color": "#ccd1d6", "linewidth": 5, "solid_capstyle": "butt"}
# Rings, dots and a line, from the coarsest rate to the finest: all three show where they agree.
_RATE_STYLES: tuple[dict[str, Any], ...] = (
    {"color": COLOURS[0], "linestyle": "", "marker": "o", "ms": 4.2, "mew": 0.8, "mfc": "none"},
    {"color": COLOURS[1], "linestyle": "", "marker": "o", "ms": 2, "mew": 0},
    {"color": COLOURS[2], "linewidth": 1, "zorder": 1.9},
)
_MOST_ERROR_POINTS = 150
# Text stays text, and the same data gives the same bytes.
_SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "shaftnet", "font.size": 9}


def rate_name(rate: int) -> str:
    return f"{rate / 1000:g} kHz" if rate >= 1000 else f"{rate} Hz"


def check_svg(check: CheckOutcome) -> bytes:
    with matplotlib.style.context(["default", _SVG_STYLE]):
        figure = Figure(figsize=(5.2, 3.9))
        # Fixed margins: a layout engine would double the time that a report takes.
        margins = {"left": 0.135, "right": 0.975, "top": 0.92, "bottom": 0.11, "hspace": 0.1}
        above, beneath = figure.subplots(2, height_ratios=(3, 2), gridspec_kw=margins)
        _draw_values(above, check)
        _draw_errors(beneath, check)
        for axes in (above, beneath):
            style_axes(axes)
            axes.set_xlim(check.worst.time[0], check.worst.time[-1])
            axes.yaxis.set_label_coords(-0.115, 0.5)
        _draw_legend(figure, check)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
    return image.getvalue()


def _draw_values(axes: Axes, check: CheckOutcome) -> None:
    # A torque belongs to the whole step that ended in its row.
    drawstyle = "steps-pre" if check.worst.units == "N.m" else "default"
    runs = list(check.by_rate.values())
    # A recurrence differs from rate to rate. A continuous form is drawn on the finest grid.
    for run in runs if check.basis is Basis.RECURRENCE else runs[-1:]:
        axes.plot(run.time, run.expected, drawstyle=drawstyle, zorder=1.8, **_CLOSED_FORM)
    for run, style in zip(runs, _RATE_STYLES, strict=True):
        axes.plot(run.time, run.simulated, **style)
    axes.set_ylabel(printed_units(check.worst.units), parse_math=False)
    axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-3, 5))
    axes.tick_params(labelbottom=False)


def _draw_errors(axes: Axes, check: CheckOutcome) -> None:
    """Draws log₁₀ of the error on a linear axis, with zero error on its floor."""
    floor, ceiling = _decades(check)
    for run, colour in zip(check.by_rate.values(), COLOURS, strict=False):
        time, errors = _error_envelope(run)
        axes.plot(time, np.log10(np.maximum(errors, 10.0**floor)), color=colour, linewidth=1)
        if 0 < run.tolerance < math.inf:
            shade = colour if check.basis is Basis.FIRST_ORDER else "black"
            axes.axhline(math.log10(run.tolerance), color=shade, linewidth=1, linestyle="dashed")
    ticks = range(floor, ceiling + 1, math.ceil((ceiling - floor) / 4))
    axes.set_yticks(ticks, [f"{'≤' * (tick == floor)}1e{tick}" for tick in ticks])
    axes.set_ylim(floor - 0.04 * (ceiling - floor), ceiling)
    axes.set_ylabel("|error|")
    axes.set_xlabel("time (s)")


def _decades(check: CheckOutcome) -> tuple[int, int]:
    """Powers of ten from well below the tolerances to just above them and the errors."""
    runs = check.by_rate.values()
    tolerances = [math.log10(r.tolerance) for r in runs if 0 < r.tolerance < math.inf] or [0.0]
    errors = [math.log10(r.error) for r in runs if 0 < r.error < math.inf]
    depth = 1 if check.basis is Basis.FIRST_ORDER else 7
    return math.floor(min(tolerances)) - depth, math.ceil(max(tolerances + errors) + 0.3)


def _error_envelope(run: Comparison) -> tuple[Array, Array]:
    """The largest error in each stretch of rows: fewer points, and no peak lost."""
    starts = np.arange(0, run.time.size, math.ceil(run.time.size / _MOST_ERROR_POINTS))
    return run.time[starts], np.maximum.reduceat(run.errors, starts)


def _draw_legend(figure: Figure, check: CheckOutcome) -> None:
    reference = "recurrence" if check.basis is Basis.RECURRENCE else "closed form"
    handles = [
        Line2D([], [], label=reference, **_CLOSED_FORM),
        *(
            Line2D([], [], label=rate_name(rate), **style)
            for rate, style in zip(check.by_rate, _RATE_STYLES, strict=True)
        ),
        Line2D([], [], color="black", linewidth=1, linestyle="dashed", label="tolerance"),
    ]
    figure.legend(
        handles=handles,
        loc="upper right",
        ncols=len(handles),
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
    )
