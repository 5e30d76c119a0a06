"""Collects strokes, fills and labels in the picture's plane, in the order that they are drawn."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.path import Path

from shaftnet.core._base.arrays import Array

Rgba = tuple[float, float, float, float]
Colour = str | Rgba

DARK = "#30363c"
MUTED = "#6b737b"
_TURN = np.linspace(0, 2 * np.pi, 41)
CIRCLE: Array = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)
SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])

_rgba = cache(to_rgba)


def shaded(colour: Colour, light: float, alpha: float = 1.0) -> Rgba:
    red, green, blue, _ = _rgba(colour) if isinstance(colour, str) else colour
    return red * light, green * light, blue * light, alpha


class Label(NamedTuple):
    text: str
    at: Array
    colour: str = DARK
    # The preferred direction from `at`, and the least distance from it, in points.
    way: tuple[float, float] = (0.0, 1.0)
    clearance: float = 6.0


class Canvas:
    """`point` is the length in the plane that one printer's point covers."""

    def __init__(self, point: float) -> None:
        self.point = point
        self.labels: list[Label] = []
        self._strokes: list[tuple[Path, Rgba, Rgba, float, Any]] = []

    def fill(self, outline: Array, face: Colour, edge: Colour = "none", width: float = 0.7) -> None:
        path = Path(np.concatenate([outline, outline[:1]]), closed=True)
        self._add(path, face, edge, width, ())

    def line(
        self, points: Array, colour: Colour, width: float, dashes: Sequence[float] = ()
    ) -> None:
        """A NaN point leaves a gap."""
        self._add(Path(points), "none", colour, width, dashes)

    def segments(self, ends: Array, colour: Colour, width: float) -> None:
        """`ends` has the shape (segments, 2, 2)."""
        codes = np.tile([Path.MOVETO, Path.LINETO], len(ends))
        self._add(Path(ends.reshape(-1, 2), codes), "none", colour, width, ())

    def _add(
        self, path: Path, face: Colour, edge: Colour, width: float, dashes: Sequence[float]
    ) -> None:
        face, edge = (_rgba(c) if isinstance(c, str) else c for c in (face, edge))
        self._strokes.append((path, face, edge, width, (0, dashes) if dashes else "solid"))

    def collections(self) -> list[PathCollection]:
        """Dashes are slow to set one by one, so each run of one pattern is a collection."""
        made = []
        for dashes, strokes in groupby(self._strokes, key=lambda stroke: stroke[4]):
            paths, faces, edges, widths, _ = zip(*strokes, strict=True)
            made.append(
                PathCollection(
                    paths,
                    facecolors=np.array(faces),
                    edgecolors=np.array(edges),
                    linewidths=widths[0] if dashes != "solid" else widths,
                    linestyles=[dashes],
                    capstyle="round",
                    joinstyle="round",
                    snap=False,
                )
            )
        return made
