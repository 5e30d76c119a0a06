"""Colours, axes, legends and unit spelling shared by every picture and page."""

import io
import re
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# These stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b5599a", "#e69f00", "#56b4e9", "#5d3a9b", "#222222")
GREY, RED = "#b4b9bf", "#c62828"
# Users' names are text, never mathtext or TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_LABEL = 30


class NotebookFigure(Figure):
    """Shows itself in a notebook, where a plain Figure needs pyplot to have set up a backend."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(size: tuple[float, float], title: str = "") -> Figure:
    """An empty figure whose size is in inches."""
    figure = NotebookFigure(figsize=size, layout="constrained")
    if title:
        figure.suptitle(title, fontweight="bold", **PLAIN)
    return figure


def style_axes(axes: Axes) -> None:
    axes.grid(color="#e3e6e9", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#80868c")
    axes.tick_params(labelsize=9, length=3, color="#80868c")


def printed_units(units: str) -> str:
    """FMI's `N.m` and `m/s2` as they are printed: N·m and m/s²."""
    return re.sub(r"(?<=[a-z])\^?([23])\b", lambda n: "²³"[int(n[1]) - 2], units).replace(".", "·")


def draw_legend(axes: Axes, entries: Sequence[tuple[Line2D, str]]) -> None:
    legend = axes.legend(
        [line for line, _ in entries],
        ["name"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderaxespad=0.3,
        frameon=False,
        fontsize=9,
        labelspacing=0.35,
    )
    # Set afterwards, because older matplotlib drops labels that start with an underscore.
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN)


def shorten(name: str) -> str:
    """Cut from the middle, since names in a long train differ at their ends."""
    keep = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[: keep - 1]}…{name[-keep:]}"
