"""Where a picture looks from, what it follows, and how much it takes in."""

import math
from collections.abc import Sequence

import numpy as np

from shaftnet.adapters._bodies.model import WORLD
from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr, suggest

from .._common.signals import rows_before_break
from .recording import Recording
from .shapes import Shapes

View = str | Sequence[float] | None

# Azimuth from +x toward +y, and elevation, in degrees.
VIEWS = {"side": (-90.0, 0.0), "top": (-90.0, 90.0), "front": (0.0, 0.0), "oblique": (-60.0, 22.0)}
# A machine is planar if its depth is under this share of its size.
_FLAT = 0.12
# It is followed once it travels this many times its size.
_FAR = 2.5
# The longest arrow, as a share of the machine's size.
_ARROW = 0.2


def check_view(view: View) -> tuple[float, float] | None:
    if view is None or (isinstance(view, str) and view in VIEWS):
        return VIEWS[view] if view else None
    try:
        azimuth, elevation = map(float, view.split(",") if isinstance(view, str) else view)
    except (TypeError, ValueError):
        azimuth = elevation = math.nan
    if not (math.isfinite(azimuth) and abs(elevation) <= 90):
        raise ModelError(
            f"view = {short_repr(view)}: give {', '.join(VIEWS)}, or an azimuth and an elevation "
            "in degrees, such as -60,20; the elevation lies within ±90"
        )
    return azimuth, elevation


def check_follow(follow: str | None, bodies: Sequence[str]) -> None:
    if follow is not None and follow not in (WORLD, *bodies):
        raise ModelError(
            f"follow = {short_repr(follow)}: no such body; {suggest(follow, [*bodies, WORLD])}"
        )


def camera_axes(azimuth: float, elevation: float) -> Array:
    """The camera's axes, as rows that point right, up and at the viewer."""
    a, e = math.radians(azimuth), math.radians(elevation)
    right = [-math.sin(a), math.cos(a), 0]
    toward = [math.cos(e) * math.cos(a), math.cos(e) * math.sin(a), math.sin(e)]
    return np.array([right, np.cross(toward, right), toward]).round(12)


def _outline(shapes: Shapes, axes: Array, *, with_static: bool = True) -> tuple[Array, Array]:
    """At each row, the lowest and the highest coordinates along `axes`."""
    points = [mark.point[:, None] @ axes.T for mark in shapes.marks]
    points += [line.points @ axes.T for line in shapes.lines if line.look != "guide"]
    for solid in shapes.solids:
        if with_static or solid.look != "static":
            reach = np.stack([solid.reach(axis) for axis in axes], axis=1)
            centre = solid.track.position @ axes.T
            points.append(np.stack([centre - reach, centre + reach], axis=1))
    if not points:
        return np.full((1, len(axes)), -0.5), np.full((1, len(axes)), 0.5)
    together = np.concatenate(points, axis=1)
    return together.min(axis=1), together.max(axis=1)


def _suitable_view(run: Recording, shapes: Shapes, intact: int, size: float) -> str:
    """The view that faces a planar machine, or the oblique one for any other."""
    points = [track.position[:intact] for name, track in run.tracks.items() if name in run.bodies]
    points += [mark.point[:intact] for mark in shapes.marks]
    points += [line.points[:intact].reshape(-1, 3) for line in shapes.lines]
    depths = np.ptp(np.concatenate(points), axis=0)
    for view, axis in () if run.model.wheels else (("side", 1), ("top", 2), ("front", 0)):
        turns_in_it = all(abs(axle[axis]) > 0.99 * np.linalg.norm(axle) for axle in shapes.axles)
        # From above, what stands on the ground would look flat.
        shows_height = view != "top" or not run.model.has_ground or bool(shapes.axles)
        pushes_in_it = not any(
            np.abs(arrow.vector[:, axis]).max() > 0.9 * np.abs(arrow.vector).max()
            for arrow in shapes.arrows
            if arrow.unit == "N"
        )
        if depths[axis] <= _FLAT * size and turns_in_it and shows_height and pushes_in_it:
            return view
    return "oblique"


def _body_to_follow(run: Recording, shapes: Shapes, intact: int) -> str | None:
    """The heaviest body, if the whole machine goes far over the ground."""
    moving = [body for body in run.bodies.values() if not body.static]
    if not moving:
        return None
    heaviest = max(moving, key=lambda body: body.mass).name
    low, high = _outline(shapes, np.eye(3), with_static=False)
    *level, climb = np.ptp(run.tracks[heaviest].position[:intact], axis=0)
    is_far = math.hypot(*level) > _FAR * (high - low)[:intact].max()
    # A flight is best seen whole.
    return heaviest if is_far and (run.model.wheels or climb < 0.1 * math.hypot(*level)) else None


class Camera:
    """`low` and `high` bound what must show, in the picture's plane, around `centres[row]`."""

    def __init__(self, run: Recording, shapes: Shapes, view: View, follow: str | None) -> None:
        angles = check_view(view)
        check_follow(follow, list(run.bodies))
        broken = [mark.broken for mark in shapes.marks if mark.broken is not None]
        # The framing goes by the rows before any joint breaks.
        intact = max(1, rows_before_break(broken, len(run.time)))
        follow = follow or _body_to_follow(run, shapes, intact) or WORLD
        self.followed = None if follow == WORLD else follow
        self.centres = run.tracks[follow].position

        # The machine's bounding box in the world's axes, relative to the centre.
        self.box = self._bounds(run, shapes, np.eye(3), intact)
        self.size = float(np.ptp(self.box, axis=0).max()) or 1.0
        self.basis = camera_axes(*(angles or VIEWS[_suitable_view(run, shapes, intact, self.size)]))
        self._plane = np.ascontiguousarray(self.basis[:2].T)
        self.toward: Array = self.basis[2]

        # Metres of arrow for each newton, or newton metre.
        self.arrow_scales: dict[str, float] = {}
        for arrow in (arrow for arrow in shapes.arrows if arrow.axis is None):
            scale = _ARROW * self.size / (np.linalg.norm(arrow.vector, axis=1).max() or 1e-300)
            self.arrow_scales[arrow.unit] = min(scale, self.arrow_scales.get(arrow.unit, math.inf))
        seen = [self._bounds(run, shapes, self.basis[:2], intact)]
        seen += [points @ self._plane for points in self._landmarks(run, shapes, intact)]
        self.low, self.high = np.vstack(seen).min(axis=0), np.vstack(seen).max(axis=0)

    def _bounds(self, run: Recording, shapes: Shapes, axes: Array, intact: int) -> Array:
        if self.followed:
            solids = [s for s in shapes.solids if s.name in _assembly(run, self.followed)]
            reach = max((float(s.extents.max()) for s in solids), default=1.0)

            def stays_near(points: Array) -> bool:
                gaps = points[:intact].reshape(intact, -1, 3) - self.centres[:intact, None]
                return bool(np.abs(gaps).max() < 4 * reach)

            lines = [line for line in shapes.lines if stays_near(line.points)]
            shapes = Shapes(solids, lines)
        low, high = (ends - self.centres @ axes.T for ends in _outline(shapes, axes))
        whole = np.array([low[:intact].min(axis=0), high[:intact].max(axis=0)])
        # Debris may fall out of the picture.
        room = 0.2 * np.ptp(whole, axis=0).max() * np.array([[-1], [1]])
        bounds: Array = np.clip([low.min(axis=0), high.max(axis=0)], *(whole + room))
        return bounds

    def _landmarks(self, run: Recording, shapes: Shapes, intact: int) -> list[Array]:
        """Further points to show, relative to the centre: arrows' tips, nearby ground and zones."""
        marks = []
        for arrow in (arrow for arrow in shapes.arrows if arrow.axis is None):
            if not self.followed or arrow.body in _assembly(run, self.followed):
                tips = arrow.point + arrow.vector * self.arrow_scales[arrow.unit] - self.centres
                marks.append(tips[:intact])
        if self.followed:
            return marks
        if run.model.has_ground:
            places = [solid.track.position[:intact] for solid in shapes.solids]
            places += [line.points[0] for line in shapes.lines if line.look == "rail"]
            above = np.vstack([*places, self.box.mean(axis=0)])
            below = np.c_[above[:, :2], run.model.ground.plane_at(*above.T[:2])]
            if np.abs(above - below)[:, 2].min() < self.size:
                marks.append(below)
        middle = self.box.mean(axis=0)
        for zone in run.zones:
            if zone.position and zone.radius:
                ends = zone.position + zone.radius * np.vstack([np.eye(3), -np.eye(3)])
            else:
                spans = np.array([span or (-np.inf, np.inf) for span in (zone.x, zone.y, zone.z)])
                ends = np.clip(middle + 0.2 * self.size * np.array([[-1], [1]]), *spans.T)
            if np.abs(ends - middle).max() < 3 * self.size:
                marks.append(ends)
        return marks

    def project(self, points: Array, row: int) -> Array:
        return np.asarray((points - self.centres[row]) @ self._plane)


def _assembly(run: Recording, body: str) -> set[str]:
    """The body, all that moves and is joined to it, and their wheels."""
    pairs = [(joint.body, joint.connected) for joint in run.joints]
    links = [{run.owners[end] for end in pair if not run.is_fixed(end)} for pair in pairs]
    assembly = {body}
    while more := set[str]().union(*(link for link in links if link & assembly)) - assembly:
        assembly |= more
    return assembly | {wheel.name for wheel in run.model.wheels if wheel.body in assembly}
