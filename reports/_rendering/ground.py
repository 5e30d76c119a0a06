"""Draws what does not move: the ground with its patches, the water, and the zones."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.path import Path
from scipy.spatial import ConvexHull

from shaftnet.adapters._actuators.model.commands import Zone
from shaftnet.adapters._bodies.road import section
from shaftnet.core._base.arrays import Array

from .camera import Camera
from .canvas import CIRCLE, MUTED, Canvas, Label
from .recording import Recording
from .shapes import Shapes, Solid
from .solids import silhouette

_GROUND, _GRID, _SHADOW = "#f3f2ee", "#dcdbd5", "#dfded8"
_WATER, _RIPPLE = "#e8f3fa", "#cbe1ef"
_SLIPPERY, _GRIPPY = "#d5e9f5", "#e6dcc6"
_ZONE, _ZONE_WASH = "#7a5fb0", "#7a5fb022"
_CORNERS = np.array([*product((-1.0, 1.0), repeat=3)])
_ENDLESS = (-math.inf, math.inf)
# A plane that is seen at a smaller sine than this is drawn as a line.
_EDGE_ON = 0.02
_ROAD, _ROAD_POINTS = "#8a7a5c", 800
# Rise over run along x and along y.
Slope = tuple[float, float]


def round_number(most: float) -> float:
    """The largest number up to `most` that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(digit * power for digit in (1, 2, 5) if digit * power <= most * (1 + 1e-9))


def _hull(points: Array) -> Array:
    """The convex hull. Qhull's option QJ perturbs the points, which may lie on one line."""
    outline: Array = points[ConvexHull(points, qhull_options="QJ").vertices]
    return outline


class Background:
    """`window` holds the lowest and the highest corner of the picture."""

    def __init__(self, run: Recording, shapes: Shapes, camera: Camera, window: Array) -> None:
        self._run, self._shapes, self._camera, self._window = run, shapes, camera, window
        self._width = float(np.ptp(window, axis=0).max())
        self.spacing = round_number(self._width / 7)

    def draw(self, canvas: Canvas, row: int) -> None:
        if self._run.model.has_ground:
            self._draw_ground(canvas, row)
        if water := self._run.water:
            self._draw_plane(canvas, row, water.level, (0.0, 0.0), _WATER + "b0", _RIPPLE)
        for zone in self._run.zones:
            self._draw_zone(canvas, row, zone)

    def _region(self, row: int, level: float, slope: Slope) -> tuple[Array, bool]:
        """The lowest and highest x and y of the plane that show, and whether it is edge on."""
        camera, normal = self._camera, np.array([-slope[0], -slope[1], 1])
        middle = camera.centres[row] + camera.box.mean(axis=0)
        if abs(facing := normal @ camera.toward) < _EDGE_ON:
            return middle[:2] + 2 * self._width * np.array([[-1], [1]]), True
        corners = camera.centres[row] + np.array([*product(*self._window.T)]) @ camera.basis[:2]
        hits = (corners + np.outer((level - corners @ normal) / facing, camera.toward))[:, :2]
        hits = np.clip(hits, middle[:2] - 4 * self._width, middle[:2] + 4 * self._width)
        return np.array([hits.min(axis=0), hits.max(axis=0)]), False

    def _on(self, row: int, places: Array, level: float, slope: Slope) -> Array:
        heights = level + (places[..., :2] @ slope)[..., None]
        return self._camera.project(np.concatenate([places[..., :2], heights], axis=-1), row)

    def _draw_plane(
        self, canvas: Canvas, row: int, level: float, slope: Slope, face: str, lines: str
    ) -> None:
        region, is_edge_on = self._region(row, level, slope)
        corners = self._on(row, _rectangle(region), level, slope)
        (x0, y0), (x1, y1), spacing = *region, self.spacing
        xs, ys = (
            spacing * np.arange(math.ceil(low / spacing), math.floor(high / spacing) + 1)
            for low, high in region.T
        )
        if not is_edge_on:
            canvas.fill(corners, face)
            grid = [[(x, y0), (x, y1)] for x in xs] + [[(x0, y), (x1, y)] for y in ys]
            canvas.segments(self._on(row, np.reshape(grid, (-1, 2, 2)), level, slope), lines, 0.6)
            return
        edge = corners[[corners[:, 0].argmin(), corners[:, 0].argmax()]]
        canvas.fill(np.vstack([edge, edge[::-1] - [0, 4 * self._width]]), face)
        # Hatching that is fixed in the world shows the travel of what is followed.
        step = spacing / 5
        start = -(self._camera.centres[row] @ self._camera.basis[0] % step)
        first, last = np.round(self._window[:, 0] / step)
        across = start + step * np.arange(first - 1, last + 3)
        tops = np.c_[across, np.interp(across, *edge.T)]
        canvas.segments(np.stack([tops, tops - 6 * canvas.point], axis=1), lines, 0.8)
        canvas.line(edge, MUTED if face == _GROUND else "#6aa5cc", 1.0)

    def _draw_ground(self, canvas: Canvas, row: int) -> None:
        ground = self._run.model.ground
        slope = ground.grade, ground.bank
        self._draw_plane(canvas, row, 0.0, slope, _GROUND, _GRID)
        region, is_edge_on = self._region(row, 0.0, slope)
        for patch in self._run.model.patches:
            if (part := _within(region, [patch.x, patch.y])) is not None:
                corners = self._on(row, _rectangle(part), 0.0, slope)
                colour = _SLIPPERY if patch.grip < ground.grip else _GRIPPY
                canvas.fill(corners, colour + "c0", colour, 4 if is_edge_on else 0.7)
                self._label(canvas, f"grip {patch.grip:g}", corners, MUTED)
        if ground.is_uneven:
            self._draw_road(canvas, row, region)
        if is_edge_on or self._camera.toward[2] > 0.99:
            return
        for solid in self._shapes.solids_at(row):
            canvas.fill(self._on(row, _footprint(solid, row), 0.0, slope), _SHADOW)
        for rail in (line.points[row] for line in self._shapes.lines if line.look == "rail"):
            below = self._on(row, rail, 0.0, slope)
            canvas.line(below, "#cfcec7", 1.5)
            posts = np.stack([below, self._camera.project(rail, row)], axis=1)
            canvas.segments(posts[:: 1 + len(posts) // 70], "#c9cbcc", 0.5)

    def _draw_road(self, canvas: Canvas, row: int, region: Array) -> None:
        """The road's heights, as a line along x under each wheel."""
        x, model = np.linspace(region[0, 0], region[1, 0], _ROAD_POINTS), self._run.model
        sides = {wheel.name: wheel.position[1] >= 0 for wheel in model.wheels}
        for solid in (solid for solid in self._shapes.solids if solid.look == "wheel"):
            y = solid.track.position[row, 1]
            line = np.c_[x, np.full_like(x, y), section(model.ground, sides[solid.name], x, y)]
            canvas.line(self._camera.project(line, row), _ROAD, 1.2)

    def _draw_zone(self, canvas: Canvas, row: int, zone: Zone) -> None:
        camera = self._camera
        if zone.position and zone.radius:
            outline = camera.project(np.array(zone.position), row) + zone.radius * CIRCLE
        else:
            middle = camera.centres[row] + camera.box.mean(axis=0)
            region = middle + 2 * self._width * np.array([[-1], [1]])
            if (part := _within(region, [zone.x, zone.y, zone.z])) is None:
                return
            corners = np.array([*product(*part.T)])
            if zone.z is None and abs(camera.toward[2]) > _EDGE_ON:
                # Seen from above, a zone of any height is plainest as an area of the ground.
                corners[:, 2] = self._run.model.ground.plane_at(*corners.T[:2])
            outline = _hull(camera.project(corners, row))
        canvas.fill(outline, _ZONE_WASH)
        canvas.line(np.vstack([outline, outline[:1]]), _ZONE, 0.9, (5, 3))
        self._label(canvas, zone.name, outline, _ZONE)

    def _label(self, canvas: Canvas, text: str, outline: Array, colour: str) -> None:
        """Labels an area at the top of its visible part, clear of the machine."""
        shares = np.linspace(0.04, 0.96, 15)[:, None]
        places = np.array([*product(*(self._window[0] + shares * np.ptp(self._window, axis=0)).T)])
        if len(inside := places[Path(outline).contains_points(places)]):
            upper = inside[inside[:, 1] == inside[:, 1].max()]
            canvas.labels.append(Label(text, upper.mean(axis=0), colour, clearance=0))
        elif ((self._window[0] < (at := outline.mean(axis=0))) & (at < self._window[1])).all():
            canvas.labels.append(Label(text, at, colour))


def _rectangle(region: Array) -> Array:
    (x0, y0), (x1, y1) = region
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def _within(region: Array, spans: Sequence[Sequence[float] | None]) -> Array | None:
    part: Array = np.clip(np.array([span or _ENDLESS for span in spans]).T, *region)
    return part if (part[1] > part[0]).all() else None


def _footprint(solid: Solid, row: int) -> Array:
    centre, axes = solid.track.position[row, :2], solid.track.rotation[row].T
    if solid.disc or solid.ball:
        return silhouette(solid, centre, axes)
    return _hull(centre + (_CORNERS * solid.half) @ axes[:, :2])
