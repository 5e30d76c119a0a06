"""The page: a title and a clock above the picture, and its scales below."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from shaftnet.core._base.arrays import Array

from .._common.style import PLAIN, NotebookFigure
from .arrows import add_arrows
from .bodies import add_bodies
from .camera import Camera, View
from .ground import Surroundings
from .joints import add_fittings
from .labels import placed
from .painter import Painter
from .primitives import DARK, MUTED, Ink, Props
from .recording import Recording
from .scales import scales_of

# In inches.
_WIDTH, _MARGIN, _HEADER, _FOOTER, _PADDING = 9.0, 0.2, 0.45, 0.8, 0.45
_LOWEST, _TALLEST = 2.8, 5.0
_BAR_WIDTH, _BAR_PITCH = 2.7, 3.05
# What is followed keeps this share of its size clear around it, to show where it is.
_ELBOW_ROOM = 0.18


def props_of(run: Recording) -> Props:
    props = Props()
    for add in (add_arrows, add_bodies, add_fittings):
        add(run, props)
    return props


class Sheet:
    """`figure` holds all that stays the same from row to row."""

    def __init__(self, run: Recording, view: View, follow: str | None, note: str = "") -> None:
        self._run, props = run, props_of(run)
        self._camera = camera = Camera(run, props, view, follow)
        span = camera.high - camera.low + 2 * _ELBOW_ROOM * camera.size * bool(camera.followed)
        most = np.array([_WIDTH - 2 * _MARGIN, _TALLEST])
        self._inch = float((span / (most - 2 * _PADDING)).max()) or 1.0
        size = np.array([most[0], max(_LOWEST, round(span[1] / self._inch + 2 * _PADDING, 1))])
        self._window = (camera.low + camera.high + self._inch * np.array([-size, size])) / 2

        self._page = np.array([_WIDTH, size[1] + _HEADER + _FOOTER])
        self.figure = NotebookFigure(figsize=(*self._page,), dpi=100, facecolor="white")
        self.figure.set_layout_engine("none")
        self._axes = self.figure.add_axes(self._place(_MARGIN, _FOOTER, *size))
        self._axes.set(xlim=self._window[:, 0], ylim=self._window[:, 1], aspect="equal")
        self._axes.set_axis_off()
        scales = scales_of(props.loads())
        self.load_colours = [colour for scale in scales.values() for colour in scale.colours]
        self._surroundings = Surroundings(run, props, camera, self._window)
        self._painter = Painter(props, camera, scales, run.has_run)
        self._events = run.events()

        self._title_line = 1 - 0.3 / self._page[1]
        title = run.name if len(run.name) <= 28 else run.name[:27] + "…"
        heading = self.figure.text(
            _MARGIN / _WIDTH, self._title_line, title, size=12, weight="bold", color=DARK, **PLAIN
        )
        if note:
            self._axes.annotate(
                note, (1, 0), (8, 2.5), heading, "offset points", size=9.5, color=MUTED
            )
        self._draw_ruler()
        loaded = {
            "joint": any(mark.load and mark.look != "teeth" for mark in props.marks),
            "tooth": bool(run.meshes),
            "wheel": bool(run.model.wheels),
        }
        for number, scale in enumerate(reversed(scales.values())):
            left = _WIDTH - _MARGIN - 0.15 - _BAR_WIDTH - number * _BAR_PITCH
            bar = self.figure.add_axes(self._place(left, 0.3, _BAR_WIDTH, 0.12))
            scale.draw_bar(bar, " and ".join(word for word, is_in in loaded.items() if is_in))

    def _place(self, *inches: float) -> tuple[float, float, float, float]:
        left, bottom, width, height = np.array(inches) / np.tile(self._page, 2)
        return left, bottom, width, height

    def _draw_ruler(self) -> None:
        """The world's axes, and the length of one cell of the ground's grid."""
        axes = self.figure.add_axes(self._place(0, 0, 2.6, _FOOTER))
        axes.set(xlim=(0, 2.6), ylim=(0, _FOOTER))
        axes.set_axis_off()
        style: dict[str, Any] = {"size": 8, "color": DARK, "ha": "center", "va": "center"}
        origin = np.array([0.5, 0.36])
        for name, way in zip("xyz", self._camera.basis[:2].T, strict=True):
            if (length := np.linalg.norm(way)) > 0.1:
                axes.plot(*np.c_[origin, origin + 0.24 * way], color=DARK, linewidth=0.9)
                x, y = origin + way * (0.24 + 0.08 / length)
                axes.text(x, y, name, style="italic", **style)
        spacing = self._surroundings.spacing
        left, right = 1.15, 1.15 + spacing / self._inch
        axes.plot([left, left, right, right], [0.36, 0.3, 0.3, 0.36], color=DARK, linewidth=0.9)
        axes.text((left + right) / 2, 0.44, f"{spacing:g} m", **style)

    def _caption(self, row: int, digits: int) -> str:
        run, body = self._run, self._camera.followed
        if not run.has_run:
            return "at the start"
        pieces = []
        past = [event for event in self._events if 0 < event.time <= run.time[row]]
        # The first break explains all that follows it.
        if events := [event for event in past if event.kind == "break"][:1] or past[-1:]:
            pieces.append(f"{events[0].source}: {events[0].kind} at {events[0].time:.{digits}f} s")
        if body:
            x, y, _ = run.tracks[body].position[row].round(1) + 0.0
            pieces.append(f"{body}: {self._speeds[row]:.1f} m/s at ({x:.1f}, {y:.1f}) m")
        return "      ".join([*pieces, f"t = {run.time[row]:.{digits}f} s"])

    @cached_property
    def _speeds(self) -> Array:
        velocity = self._run.vector(f"bodies.{self._camera.followed}.velocity")
        speeds: Array = np.linalg.norm(velocity, axis=1)
        return speeds

    def artists(self, row: int, *, is_still: bool) -> list[Artist]:
        """All that shows this row, in order. They are added to the figure."""
        ink, axes = Ink(self._inch / 72), self._axes
        self._surroundings.draw(ink, row)
        self._painter.draw(ink, row, is_still)
        texts = placed(ink, ink.labels, self._window)
        frame = Rectangle(
            self._window[0],
            *np.ptp(self._window, axis=0),
            fill=False,
            edgecolor="#c9cdd1",
            linewidth=0.8,
            clip_on=False,
        )
        digits = max(2, math.ceil(2 - math.log10(self._run.time[-1] or 1)))
        caption = Text(
            1 - _MARGIN / _WIDTH,
            self._title_line,
            self._caption(row, digits),
            ha="right",
            size=9.5,
            color=MUTED,
            transform=self.figure.transFigure,
            clip_on=False,
            **PLAIN,
        )
        artists = [*ink.collections(), frame, *texts, caption]
        for order, artist in enumerate(artists):
            artist.set_zorder(order)
            axes.add_artist(artist)
        return artists
