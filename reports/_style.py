"""Colours, axes and unit spelling shared by every picture and page."""

from matplotlib.axes import Axes

# Told apart with the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b5599a", "#e69f00", "#56b4e9", "#5d3a9b", "#222222")
GREY = "#b4b9bf"


def style_axes(axes: Axes) -> None:
    axes.grid(color="#e3e6e9", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#80868c")
    axes.tick_params(labelsize=9, length=3, color="#80868c")


def printed_units(units: str) -> str:
    """FMI's `N.m` as it is printed: N·m."""
    return units.replace(".", "·")
