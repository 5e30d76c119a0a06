"""The shapes that show a scene, in the world's axes. Every array's first index is the row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from shaftnet.core._base.arrays import Array, Mask

from .recording import Load, Trajectory


@dataclass(eq=False)
class Solid:
    """A box of `half` sizes, grown by the radius `disc` in its x and y, and `ball` all round.

    With one or two of these at 0, that is a box, a cylinder, a sphere or a capsule.
    """

    name: str
    track: Trajectory
    half: Array
    disc: float = 0.0
    ball: float = 0.0
    # A ghost stands in for a body that has no shape.
    look: Literal["moving", "gear", "static", "ghost", "wheel", "soft"] = "moving"
    load: Load | None = None
    # Of a soft body: where its particles are, by row and by place along its x, y and z.
    particles: Array | None = None
    shown: Mask | None = None

    @property
    def extents(self) -> Array:
        """Half the sides of the box around it."""
        return np.asarray(self.half + self.ball + np.array([self.disc, self.disc, 0]))

    def reach(self, direction: Array) -> Array:
        """How far it extends from its centre along one of the world's unit vectors."""
        if self.particles is not None:
            offsets = (
                self.particles.reshape(len(self.particles), -1, 3) - self.track.position[:, None]
            )
            return np.asarray(np.abs(offsets @ direction).max(axis=1))
        own = direction @ self.track.rotation
        far: Array = np.abs(own) @ self.half + self.disc * np.hypot(*own.T[:2]) + self.ball
        return far


@dataclass(eq=False)
class Polyline:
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
    unit: str
    # The actuator's kind, or "input" for a body's own force or torque.
    kind: str = "input"
    # What its label adds at each row, and the rows at which it has stalled.
    notes: Sequence[str] = ()
    stalled: Mask | None = None
    # For what holds a speed: the unit vector that it turns right-handed about.
    axis: Array | None = None


@dataclass(eq=False)
class Trail:
    """Where a point has been, up to the row that is drawn."""

    points: Array
    load: Load | None = None
    # The rows that it does not join to the row before.
    jumps: Mask | None = None


@dataclass
class Shapes:
    solids: list[Solid] = field(default_factory=list)
    lines: list[Polyline] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    trails: list[Trail] = field(default_factory=list)
    # Directions, at the start, that the machine turns about.
    axles: list[Array] = field(default_factory=list)

    def solids_at(self, row: int) -> list[Solid]:
        return [solid for solid in self.solids if solid.shown is None or solid.shown[row]]

    def loads(self) -> list[Load]:
        loaded: list[Solid | Polyline | Mark] = [*self.solids, *self.lines, *self.marks]
        return [shape.load for shape in loaded if shape.load]
