"""One shaft's vibratory torque over speed."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from .._common.style import COLOURS, GREY, PLAIN, RED, new_figure, printed_units, style_axes
from .shafts import ShaftLoad

_ORDER_COLOURS = (COLOURS[0], *COLOURS[2:6])


def strongest_orders(shaft: ShaftLoad) -> list[int]:
    """The columns of the few orders that matter to it."""
    peaks = shaft.by_order.max(axis=0)
    ranks = np.argsort(-peaks)[: len(_ORDER_COLOURS)]
    return sorted(int(n) for n in ranks if peaks[n] >= 0.02 * peaks.max())


def shaft_figure(shaft: ShaftLoad, tracked: xr.DataArray | None) -> Figure:
    """`tracked` has the amplitudes of some orders in a run."""
    figure = new_figure((10, 3.6))
    axes, rpm, orders = figure.subplots(), shaft.rpm, shaft.response["order"].values
    if len(orders) > 1:
        axes.plot(rpm, shaft.without_phase, color=GREY, linewidth=1, label="sum without phase")
    axes.plot(rpm, shaft.synthesis, color=COLOURS[7], linewidth=1.8, label="synthesis")
    for column, colour in zip(strongest_orders(shaft), _ORDER_COLOURS, strict=False):
        order = orders[column]
        axes.plot(rpm, shaft.by_order[:, column], color=colour, lw=1, label=f"order {order:.5g}")
        if tracked is not None:
            amplitudes = abs(tracked.sel(order=order)) * (shaft.modulus or 1)
            axes.plot(abs(tracked["rpm"]), amplitudes, "o", color=colour, markersize=2.5)
    if tracked is not None:
        axes.add_line(Line2D([], [], color=GREY, marker="o", ls="", ms=3, label="in the run"))
    if shaft.permitted is not None:
        axes.plot(rpm, shaft.permitted, color=RED, linestyle="--", label="limit")
    for number, (low, high) in enumerate(shaft.barred):
        axes.axvspan(low, high, color=RED, alpha=0.1, lw=0, label=None if number else "barred")
    axes.set(ylim=(0, None), xmargin=0)
    if len(rpm) > 1:
        axes.set_xlim(rpm[0], rpm[-1])
    axes.set_xlabel(f"speed of {shaft.response.attrs['reference']} (rpm)", **PLAIN)
    axes.set_ylabel(f"amplitude ({printed_units(shaft.unit)})")
    if axes.get_ylim()[1] > 1e4:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    style_axes(axes)
    if modulus := shaft.modulus:
        scale = 1e6 * modulus
        stress = axes.secondary_yaxis(
            "right", functions=(lambda t: np.divide(t, scale), lambda s: np.multiply(s, scale))
        )
        stress.set_ylabel("stress (MPa)")
        stress.tick_params(labelsize=9)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure
