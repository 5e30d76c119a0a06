"""What is drawn, in the world's axes. The first index of every array is the recording's row.

Strokes and fills in the picture's plane, in the order that they are laid down.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.path import Path

from shaftnet.core._base.arrays import Array

from .._common.signals import Mask
from .recording import Track

# An axial force is positive in tension. A share is of the load that breaks a joint.
Measure = Literal["axial", "force", "share"]


@dataclass(frozen=True, eq=False)
class Load:
    measure: Measure
    values: Array

    @classmethod
    def of(cls, measure: Measure, values: Array | None) -> "Load | None":
        return None if values is None else cls(measure, values)


@dataclass(eq=False)
class Solid:
    """A box of `half` sizes, swept by a disc across its z, and by a ball."""

    name: str
    track: Track
    half: Array
    disc: float = 0.0
    ball: float = 0.0
    # A ghost stands in for a body that has no shape.
    look: Literal["moving", "gear", "static", "ghost", "wheel", "soft"] = "moving"
    load: Load | None = None
    # Of a soft body's grid, along each axis.
    cells: tuple[int, ...] = (1, 1, 1)

    @property
    def extents(self) -> Array:
        """Half the sides of the box around it."""
        return np.asarray(self.half + self.ball + np.array([self.disc, self.disc, 0]))

    def reach(self, direction: Array) -> Array:
        """How far it extends from its centre along one of the world's unit vectors."""
        own = direction @ self.track.rotation
        far: Array = np.abs(own) @ self.half + self.disc * np.hypot(*own.T[:2]) + self.ball
        return far


@dataclass(eq=False)
class Line:
    points: Array
    look: Literal["arm", "guide", "rail", "rope", "spring", "pitch", "ring", "oar", "blade"]
    name: str = ""
    load: Load | None = None
    shown: Mask | None = None
    # The share by which a rope is longer than its span.
    slack: Array | None = None


@dataclass(eq=False)
class Mark:
    """A joint's anchor, or the point where two gears meet."""

    name: str
    point: Array
    look: Literal["pin", "weld", "slider", "eye", "teeth"]
    load: Load | None = None
    shown: Mask | None = None
    broken: Mask | None = None
    is_grounded: bool = False


@dataclass(eq=False)
class Arrow:
    name: str
    body: str
    point: Array
    vector: Array
    unit: Literal["N", "N·m"]


@dataclass(eq=False)
class Trail:
    """Where a point has been, up to the row that is drawn."""

    points: Array
    load: Load | None = None


@dataclass
class Props:
    solids: list[Solid] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    trails: list[Trail] = field(default_factory=list)
    # Directions, at the start, that the machine turns about.
    axles: list[Array] = field(default_factory=list)

    def loads(self) -> list[Load]:
        loaded: list[Solid | Line | Mark] = [*self.solids, *self.lines, *self.marks]
        return [prop.load for prop in loaded if prop.load]


Rgba = tuple[float, float, float, float]
Colour = str | Rgba

DARK = "#30363c"
MUTED = "#6b737b"
_TURN = np.linspace(0, 2 * np.pi, 41)
CIRCLE: Array = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)


@cache
def rgba(colour: Colour) -> Rgba:
    return to_rgba(colour)


def shaded(colour: Colour, light: float, alpha: float = 1.0) -> Rgba:
    red, green, blue, _ = rgba(colour) if isinstance(colour, str) else colour
    return red * light, green * light, blue * light, alpha


class Label(NamedTuple):
    text: str
    at: Array
    colour: str = DARK
    # The way from `at` that suits it best, and how far it must keep off, in points.
    way: tuple[float, float] = (0.0, 1.0)
    clearance: float = 6.0


class Ink:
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
        """A point that is not a number lifts the pen."""
        self._add(Path(points), "none", colour, width, dashes)

    def segments(self, ends: Array, colour: Colour, width: float) -> None:
        """`ends` has the shape (segments, 2, 2)."""
        codes = np.tile([Path.MOVETO, Path.LINETO], len(ends))
        self._add(Path(ends.reshape(-1, 2), codes), "none", colour, width, ())

    def _add(
        self, path: Path, face: Colour, edge: Colour, width: float, dashes: Sequence[float]
    ) -> None:
        face, edge = (rgba(c) if isinstance(c, str) else c for c in (face, edge))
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
