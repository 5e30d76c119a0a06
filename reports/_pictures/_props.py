"""What is drawn, in the world's axes. The first index of every array is the recording's row."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._signals import Array, Mask
from ._recording import Track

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
