"""The page: a title and a clock above the picture, and its scales below."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from .._common.signals import event_title
from .._common.style import PLAIN, NotebookFigure
from .arrows import add_arrows
from .bodies import add_bodies
from .camera import Camera, View
from .canvas import DARK, MUTED, Canvas
from .ground import Background
from .joints import add_connections
from .labels import place_labels
from .painter import Painter
from .recording import Recording
from .scales import scales_of
from .shapes import Shapes

# In inches.
_WIDTH, _MARGIN, _HEADER, _FOOTER, _PADDING = 9.0, 0.2, 0.45, 0.8, 0.45
_LOWEST, _TALLEST = 2.8, 5.0
_BAR_WIDTH, _BAR_PITCH = 2.7, 3.05
# What is followed keeps this share of its size clear around it, to show where it is.
_FOLLOW_MARGIN = 0.18


def build_shapes(run: Recording) -> Shapes:
    shapes = Shapes()
    for add in (add_arrows, add_bodies, add_connections):
        add(run, shapes)
    return shapes


class Page:
    """Lays out a picture. Its `figure` holds what stays the same, and `artists` draws a row."""

    def __init__(self, run: Recording, view: View, follow: str | None, note: str = "") -> None:
        self._run, shapes = run, build_shapes(run)
        self._camera = camera = Camera(run, shapes, view, follow)
        span = camera.high - camera.low + 2 * _FOLLOW_MARGIN * camera.size * bool(camera.followed)
        most = np.array([_WIDTH - 2 * _MARGIN, _TALLEST])
        self._inch = float((span / (most - 2 * _PADDING)).max()) or 1.0
        size = np.array([most[0], max(_LOWEST, round(span[1] / self._inch + 2 * _PADDING, 1))])
        self._window = (camera.low + camera.high + self._inch * np.array([-size, size])) / 2

        self._size = np.array([_WIDTH, size[1] + _HEADER + _FOOTER])
        self.figure = NotebookFigure(figsize=(*self._size,), dpi=100, facecolor="white")
        self.figure.set_layout_engine("none")
        self._axes = self.figure.add_axes(self._place(_MARGIN, _FOOTER, *size))
        self._axes.set(xlim=self._window[:, 0], ylim=self._window[:, 1], aspect="equal")
        self._axes.set_axis_off()
        scales = scales_of(shapes.loads())
        self.load_colours = [colour for scale in scales.values() for colour in scale.colours]
        self._background = Background(run, shapes, camera, self._window)
        self._painter = Painter(shapes, camera, scales, run.has_run)
        if run.has_run and camera.followed:
            self._velocity = run.vector(f"bodies.{camera.followed}.velocity")

        self._title_line = 1 - 0.3 / self._size[1]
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
            "joint": any(mark.load and mark.look != "teeth" for mark in shapes.marks),
            "tooth": bool(run.meshes),
            "wheel": bool(run.model.wheels),
        }
        for number, scale in enumerate(reversed(scales.values())):
            left = _WIDTH - _MARGIN - 0.15 - _BAR_WIDTH - number * _BAR_PITCH
            bar = self.figure.add_axes(self._place(left, 0.3, _BAR_WIDTH, 0.12))
            scale.draw_bar(bar, " and ".join(word for word, is_in in loaded.items() if is_in))

    def _place(self, *inches: float) -> tuple[float, float, float, float]:
        left, bottom, width, height = np.array(inches) / np.tile(self._size, 2)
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
        spacing = self._background.spacing
        left, right = 1.15, 1.15 + spacing / self._inch
        axes.plot([left, left, right, right], [0.36, 0.3, 0.3, 0.36], color=DARK, linewidth=0.9)
        axes.text((left + right) / 2, 0.44, f"{spacing:g} m", **style)

    def _caption(self, row: int, digits: int) -> str:
        run, body = self._run, self._camera.followed
        if not run.has_run:
            return "at the start"
        pieces = []
        past = [event for event in run.events if 0 < event.time <= run.time[row]]
        # The first break explains all that follows it.
        if events := [event for event in past if event.kind == "break"][:1] or past[-1:]:
            pieces.append(f"{event_title(events[0])} at {events[0].time:.{digits}f} s")
        if body:
            x, y, _ = run.tracks[body].position[row].round(1) + 0.0
            speed = np.linalg.norm(self._velocity[row])
            pieces.append(f"{body}: {speed:.1f} m/s at ({x:.1f}, {y:.1f}) m")
        return "      ".join([*pieces, f"t = {run.time[row]:.{digits}f} s"])

    def artists(self, row: int, *, is_still: bool) -> list[Artist]:
        """All that shows this row, in order. They are added to the figure."""
        canvas, axes = Canvas(self._inch / 72), self._axes
        self._background.draw(canvas, row)
        self._painter.draw(canvas, row, is_still)
        texts = place_labels(canvas, canvas.labels, self._window)
        corner, size = self._window[0], np.ptp(self._window, axis=0)
        frame = Rectangle(corner, *size, fill=False, ec="#c9cdd1", lw=0.8, clip_on=False)
        digits = max(2, math.ceil(2 - math.log10(self._run.time[-1] or 1)))
        caption = Text(1 - _MARGIN / _WIDTH, self._title_line, self._caption(row, digits), **PLAIN)
        caption.set(ha="right", size=9.5, color=MUTED, clip_on=False)
        caption.set_transform(self.figure.transFigure)
        artists = [*canvas.collections(), frame, *texts, caption]
        for order, artist in enumerate(artists):
            artist.set_zorder(order)
            axes.add_artist(artist)
        return artists
