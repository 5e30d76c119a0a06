"""The colours of loads, and how their sizes are written."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from .._common.signals import lasting_peak
from .canvas import DARK, MUTED, Rgba
from .recording import Load, Measure

# Blue and red are kept for compression and tension.
_SIGNED = LinearSegmentedColormap.from_list(
    "axial", ["#0b4a94", "#5b9fd6", "#d9dbdd", "#ee8a62", "#b2182b"], 63
)
_UNSIGNED = LinearSegmentedColormap.from_list(
    "load", ["#fdf6c8", "#c4dd6a", "#3fae7a", "#27667f", "#3b1458"], 48
)
# An impact this many times any lasting load would wash out all the other colours.
_SPIKE = 2.0
# In N. Less than this is rounding.
_LEAST = 1e-6
_PREFIXES = {0: "", 1: "k", 2: "M", 3: "G"}


def _prefix(size: float) -> tuple[float, str]:
    power = min(max(math.floor(math.log10(size) / 3), 0), 3) if size > _LEAST else 0
    return 1000.0**power, _PREFIXES[power]


def format_load(value: float, unit: str) -> str:
    rounded = float(f"{value:.3g}") if abs(value) > _LEAST else 0.0
    factor, prefix = _prefix(abs(rounded))
    digits = f"{rounded / factor:#.3g}".removesuffix(".") if rounded else "0"
    return f"{digits} {prefix}{unit}".replace("-", "−")


class ColourScale:
    """Maps loads to colours. One serves a whole run, so that its pictures can be compared."""

    def __init__(self, measure: Measure, loads: Sequence[Load]) -> None:
        self._measure = measure
        values = np.array([load.values for load in loads])
        sizes = np.abs(values)
        peak = float(sizes.max())
        lasting = lasting_peak(sizes)
        top = lasting if _LEAST < _SPIKE * lasting < peak else peak
        if measure == "force":
            # Steady loads, such as a car's on its wheels, then take the middle colours.
            top = max(top, 2 * float(np.median(sizes)))
        self._top = 1.0 if measure == "share" or top < _LEAST else top
        self._beyond = bool(values.min() < -self._top), bool(values.max() > self._top)
        self._map = _SIGNED if measure == "axial" else _UNSIGNED
        self._bottom = -self._top if measure == "axial" else 0.0
        self.colours: list[Rgba] = [self._map(n) for n in range(self._map.N)]

    def colour(self, value: float) -> Rgba:
        place = int((value - self._bottom) / (self._top - self._bottom) * len(self.colours))
        return self.colours[min(max(place, 0), len(self.colours) - 1)]

    def text(self, value: float) -> str:
        if self._measure == "share":
            return f"{100 * value:.0f} %"
        return format_load(value if abs(value) > 1e-4 * self._top else 0.0, "N")

    def draw_bar(self, axes: Axes, loaded: str) -> None:
        """Draws the colour bar. `loaded` says what carries the forces, such as "joint"."""
        factor, prefix = (0.01, "") if self._measure == "share" else _prefix(self._top)
        colours = ScalarMappable(Normalize(self._bottom / factor, self._top / factor), self._map)
        bar = Colorbar(
            axes,
            colours,
            orientation="horizontal",
            ticks=MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], symmetric=self._measure == "axial"),
            extend=(("neither", "max"), ("min", "both"))[self._beyond[0]][self._beyond[1]],
        )
        bar.outline.set(linewidth=0.5, edgecolor=MUTED)
        axes.tick_params(labelsize=8, length=2, pad=2, color=MUTED, labelcolor=DARK)
        title = {
            "axial": f"← compression    axial force ({prefix}N)    tension →",
            "force": f"{loaded} load ({prefix}N)",
            "share": "joint load (% of breaking)",
        }[self._measure]
        axes.set_title(title, fontsize=8.5, color=DARK, pad=4)


def scales_of(loads: Sequence[Load]) -> dict[Measure, ColourScale]:
    measures = sorted({load.measure for load in loads})
    return {m: ColourScale(m, [load for load in loads if load.measure == m]) for m in measures}
