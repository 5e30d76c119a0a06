"""The picture of one check: simulated and expected values above, error and tolerance beneath."""

import io
import math
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shaftnet.validation._checks import Basis, Comparison
from shaftnet.validation._outcomes import CheckOutcome

from ._signals import Array
from ._style import COLOURS, printed_units, style_axes

_CLOSED_FORM: dict[str, Any] = {"color": "#ccd1d6", "linewidth": 5, "solid_capstyle": "butt"}
_CONTRAST: dict[str, Any] = {"color": COLOURS[4], "linewidth": 0.7, "zorder": 1.7}
# Rings, dots, a line and a dashed line, so that all runs show where they agree.
_RUN_STYLES: tuple[dict[str, Any], ...] = (
    {"color": COLOURS[0], "linestyle": "", "marker": "o", "ms": 4.2, "mew": 0.8, "mfc": "none"},
    {"color": COLOURS[1], "linestyle": "", "marker": "o", "ms": 2, "mew": 0},
    {"color": COLOURS[2], "linewidth": 1, "zorder": 1.9},
    {"color": COLOURS[3], "linewidth": 1, "zorder": 1.95, "linestyle": (0, (3, 3))},
)
_MOST_MARKERS = 90
_MOST_ERROR_POINTS = 150
# Text stays text, and the same data gives the same bytes.
_SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "shaftnet", "font.size": 9}


def check_svg(check: CheckOutcome, contrast_label: str) -> bytes:
    with matplotlib.style.context(["default", _SVG_STYLE]):
        figure = Figure(figsize=(5.2, 3.9))
        # Fixed margins: a layout engine would double the time that a report takes.
        margins = {"left": 0.135, "right": 0.975, "top": 0.875, "bottom": 0.11, "hspace": 0.1}
        above, beneath = figure.subplots(2, height_ratios=(3, 2), gridspec_kw=margins)
        _draw_values(above, check)
        _draw_errors(beneath, check)
        for axes in (above, beneath):
            style_axes(axes)
            axes.set_xlim(check.worst.time[0], check.worst.time[-1])
            axes.yaxis.set_label_coords(-0.115, 0.5)
        _draw_legend(figure, check, contrast_label)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
    return image.getvalue()


def _draw_values(axes: Axes, check: CheckOutcome) -> None:
    # A torque belongs to the whole step that ended in its row.
    drawstyle = "steps-pre" if check.worst.units == "N.m" else "default"
    runs = list(check.by_run.values())
    # A recurrence differs from rate to rate. A continuous form is drawn on the finest grid.
    for run in runs if check.basis is Basis.RECURRENCE else [max(runs, key=lambda r: r.time.size)]:
        axes.plot(run.time, run.expected, drawstyle=drawstyle, zorder=1.8, **_CLOSED_FORM)
    for run, style in zip(runs, _RUN_STYLES, strict=False):
        spacing = math.ceil(run.time.size / _MOST_MARKERS)
        axes.plot(run.time, run.simulated, markevery=spacing, **style)
    if check.contrast:
        axes.plot(check.contrast.time, check.contrast.simulated, **_CONTRAST)
    elif check.basis is Basis.LIMIT:
        # At least the limit's width, or a steady signal's rounding would fill the picture.
        low, high = axes.get_ylim()
        margin = max(0, check.worst.tolerance - (high - low) / 2)
        axes.set_ylim(low - margin, high + margin)
    axes.set_ylabel(printed_units(check.worst.units), parse_math=False)
    axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-3, 5))
    axes.tick_params(labelbottom=False)


def _draw_errors(axes: Axes, check: CheckOutcome) -> None:
    """Draws log₁₀ of the error on a linear axis, with zero error on its floor."""
    floor, ceiling = _decades(check)

    def draw(run: Comparison, colour: str) -> None:
        time, errors = _error_envelope(run)
        axes.plot(time, np.log10(np.maximum(errors, 10.0**floor)), color=colour, linewidth=1)

    if check.contrast:
        draw(check.contrast, _CONTRAST["color"])
    tolerances = [run.tolerance for run in check.by_run.values()]
    is_shared = check.basis not in (Basis.FIRST_ORDER, Basis.LIMIT) or len(set(tolerances)) == 1
    for run, colour in zip(check.by_run.values(), COLOURS, strict=False):
        draw(run, colour)
        if 0 < run.tolerance < math.inf:
            shade = "black" if is_shared else colour
            axes.axhline(math.log10(run.tolerance), color=shade, linewidth=1, linestyle="dashed")
    ticks = range(floor, ceiling + 1, math.ceil((ceiling - floor) / 4))
    axes.set_yticks(ticks, [f"{'≤' * (tick == floor)}1e{tick}" for tick in ticks])
    axes.set_ylim(floor - 0.04 * (ceiling - floor), ceiling)
    axes.set_ylabel("|error|")
    axes.set_xlabel("time (s)")


def _decades(check: CheckOutcome) -> tuple[int, int]:
    """Powers of ten from well below the tolerances to just above them and the errors."""
    runs = [*check.by_run.values(), *filter(None, [check.contrast])]
    tolerances = [math.log10(r.tolerance) for r in runs if 0 < r.tolerance < math.inf] or [0.0]
    errors = [math.log10(r.error) for r in runs if 0 < r.error < math.inf]
    depth = {Basis.FIRST_ORDER: 1, Basis.LIMIT: 3}.get(check.basis, 7)
    return math.floor(min(tolerances)) - depth, math.ceil(max(tolerances + errors) + 0.3)


def _error_envelope(run: Comparison) -> tuple[Array, Array]:
    """The largest error in each stretch of rows: fewer points, and no peak lost."""
    starts = np.arange(0, run.time.size, math.ceil(run.time.size / _MOST_ERROR_POINTS))
    return run.time[starts], np.maximum.reduceat(run.errors, starts)


def _draw_legend(figure: Figure, check: CheckOutcome, contrast_label: str) -> None:
    names = {Basis.RECURRENCE: "recurrence", Basis.LIMIT: "reference"}
    reference = names.get(check.basis, "closed form")
    handles = [
        Line2D([], [], label=reference, **_CLOSED_FORM),
        Line2D([], [], color="black", linewidth=1, linestyle="dashed", label="tolerance"),
        *(
            Line2D([], [], label=str(run), **style)
            for run, style in zip(check.by_run, _RUN_STYLES, strict=False)
        ),
        *[Line2D([], [], label=contrast_label, **_CONTRAST)] * bool(check.contrast),
    ]
    figure.legend(
        handles=handles,
        loc="upper right",
        ncols=len(handles) if len(handles) <= 5 else math.ceil(len(handles) / 2),
        labelspacing=0.2,
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
    )
