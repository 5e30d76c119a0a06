"""Line charts as inline SVG, styled by report.css.

The report has some hundreds. Matplotlib takes a tenth of a second for each, and only chooses
the ticks here.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array

WIDTH, _LEFT, _RIGHT = 520, 72, 498
_MOST_STRETCHES = 220
_MOST_MARKERS = 70
# SVG path commands, relative to the point. A dot is a stroke of no length with round ends.
_MARKERS = {"ring": "m-2.8 0a2.8 2.8 0 1 0 5.6 0a2.8 2.8 0 1 0-5.6 0", "dot": "h0"}


@dataclass(frozen=True)
class ChartAxis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def share(self, values: ArrayLike) -> Array:
        """From 0 to 1 along the axis. What lies beyond is drawn on its end."""
        with np.errstate(all="ignore"):
            shares: Array = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return shares.clip(0, 1)


def linear_axis(
    label: str, series: Iterable[ArrayLike], margin: float = 0.06, least_span: float = 0.0
) -> ChartAxis:
    values = np.concatenate([np.ravel(one) for one in series])
    values = np.clip(values[np.isfinite(values)], -1e150, 1e150)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    size = max(abs(low), abs(high))
    # A steady signal's rounding must not fill the picture.
    span = max((high - low) * (1 + 2 * margin), min(least_span, 1e150), 1e-4 * size)
    span = span if span > 1e-150 else 1.0
    low, high = (low + high - span) / 2, (low + high + span) / 2
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    inside = [float(t) for t in ticks if low - 1e-9 * span <= t <= high + 1e-9 * span]
    return ChartAxis(label, low, high, [(t, _tick(t * (abs(t) > 1e-9 * span))) for t in inside])


def log_axis(label: str, logarithms: Array) -> ChartAxis:
    """An axis that fits closely around values, which are given as their log₁₀."""
    low, high = float(logarithms.min()) - 0.2, float(logarithms.max()) + 0.2
    decades = range(math.floor(low), math.ceil(high), math.ceil((high - low) / 6))
    digits = (1, 2, 5) if high - low < 2.5 else (1,)
    ticks = [(d + math.log10(n), f"{n}e{d}".replace("-", "−")) for d in decades for n in digits]
    return ChartAxis(label, low, high, [tick for tick in ticks if low <= tick[0] <= high])


def floored_axis(label: str, low: float, high: float) -> ChartAxis:
    """For log₁₀ of values, in whole decades. Its first tick stands for all that is less."""
    first, last = math.floor(low), max(math.ceil(high), math.floor(low) + 1)
    decades = range(first, last + 1, math.ceil((last - first) / 4))
    ticks = [(d, "≤" * (d == first) + f"1e{d}".replace("-", "−")) for d in decades]
    return ChartAxis(label, first - 0.04 * (last - first), last, ticks)


def _tick(value: float) -> str:
    return f"{value + 0.0:.6g}".replace("e+0", "e").replace("e-0", "e-").replace("-", "−")


def _text(x: float, y: float, style: str, text: str) -> Markup:
    return Markup('<text x="{:.0f}" y="{:.0f}" class="{}">{}</text>').format(x, y, style, text)


def _marker(style: str) -> str:
    return next((_MARKERS[word] for word in style.split() if word in _MARKERS), "")


def _path(style: str, outline: str) -> Markup:
    return Markup('<path class="{}" d="{}"/>').format(style, outline)


def _extremes(across: Array, values: Array) -> Iterator[int]:
    """The rows of the lowest and highest value in each stretch: fewer points, and no peak lost.

    Stretches are of equal width, since a log's rows may be far from evenly spaced.
    """
    starts = np.flatnonzero(np.diff(across // ((_RIGHT - _LEFT) / _MOST_STRETCHES))) + 1
    for start, stretch in zip([0, *starts.tolist()], np.split(values, starts), strict=True):
        yield from (start + int(stretch.argmin()), start + int(stretch.argmax()))
    yield from (0, values.size - 1)


class ChartPanel:
    def __init__(
        self, x: ChartAxis, y: ChartAxis, top: int, bottom: int, is_lowest: bool = True
    ) -> None:
        self._x, self._y, self._top, self._bottom = x, y, top, bottom
        across, up = self._place([at for at, _ in x.ticks], [at for at, _ in y.ticks])
        grid = [f"M{at:.1f} {top}V{bottom}" for at in across]
        grid += [f"M{_LEFT} {at:.1f}H{_RIGHT}" for at in up]
        self.elements = [
            _path("grid", "".join(grid)),
            _path("frame", f"M{_LEFT} {top}V{bottom}H{_RIGHT}"),
            *(_text(_LEFT - 5, at + 4, "end", t[1]) for at, t in zip(up, y.ticks, strict=True)),
            _text(-(top + bottom) / 2, 12, "middle upright", y.label),
        ]
        if is_lowest:
            for at, (_, text) in zip(across, x.ticks, strict=True):
                self.elements.append(_text(at, bottom + 16, "middle", text))
            self.elements.append(_text((_LEFT + _RIGHT) / 2, bottom + 33, "middle", x.label))

    def _place(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        return (
            _LEFT + (_RIGHT - _LEFT) * self._x.share(x),
            self._bottom - (self._bottom - self._top) * self._y.share(y),
        )

    def draw(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        """Markers if the style names one, and otherwise a line. NaN leaves a gap."""
        across, up = self._place(x, y)
        marker = _marker(style)
        if marker:
            rows = list(range(0, up.size, math.ceil(up.size / _MOST_MARKERS)))
        elif up.size > 2 * _MOST_STRETCHES:
            rows = sorted(set(_extremes(across, up)))
        else:
            rows = list(range(up.size))
        outline, move = [], "M"
        for left, top in zip(across[rows].tolist(), up[rows].tolist(), strict=True):
            is_gap = math.isnan(left + top)
            if not is_gap:
                outline.append(f"{move}{left:.1f} {top:.1f}{marker}")
            move = "M" if is_gap or marker else "L"
        # So that a line of one point shows.
        self.elements.append(_path(style, "".join(outline) + "h.1" * (len(outline) == 1)))

    def level(self, y: float, style: str) -> None:
        self.draw([self._x.low, self._x.high], [y, y], style)


def key(style: str) -> Markup:
    """A sample of a style, for a legend."""
    marker = _marker(style)
    sample = _path(style, f"M10 5{marker}" if marker else "M0 5H20")
    return Markup('<svg class="key" viewBox="0 0 20 10" aria-hidden="true">{}</svg>').format(sample)


def chart(
    description: str, height: int, panels: Iterable[ChartPanel], legend: Iterable[tuple[str, str]]
) -> Markup:
    """`legend` holds a style and its meaning for each entry."""
    return Markup(
        '<div class="legend">{}</div><svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>'
    ).format(
        Markup(" ").join(Markup("<span>{}{}</span>").format(key(s), text) for s, text in legend),
        WIDTH,
        height,
        description,
        Markup().join(element for panel in panels for element in panel.elements),
    )
