"""The panel of the bodies' paths over the ground."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..._common.signals import GroundPath
from ..._common.style import COLOURS, GREY, draw_legend, shorten, style_axes


def path_height(paths: list[GroundPath]) -> float:
    """The height of the paths' panel, in inches. A straight road needs less than a circle."""
    length, width = (
        float(np.ptp(np.concatenate(values)))
        for values in ([path.x for path in paths], [path.y for path in paths])
    )
    legend = 0.2 * min(len(paths), len(COLOURS) + 1) + 0.4
    return max(legend, min(3.4, 1.0 + 8 * width / max(length, width)))


def draw_paths(axes: Axes, paths: list[GroundPath]) -> None:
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
