"""Draws one row of the shapes."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from shaftnet.core._base.arrays import Array

from .camera import Camera
from .canvas import CIRCLE, DARK, MUTED, SQUARE, Canvas, Colour, Label
from .recording import Load, Measure, unit
from .scales import ColourScale, format_load
from .shapes import Arrow, Mark, Polyline, Shapes, Trail
from .solids import back_to_front, draw_solid

_BODIES = {
    "moving": "#d8cdb8",
    "gear": "#c3cfc6",
    "static": "#b9bdc1",
    "ghost": "#d8cdb8",
    "wheel": "#4a5158",
    "soft": "#e9c9da",
}
_ARROWS = {
    "input": "#4a5158",
    "force": "#a3197c",
    "impulse": "#c45500",
    "torque": "#5e35b1",
    "motor": "#1b7a3d",
    "spin": "#00739e",
    "blade": "#7d6200",
}
_BROKEN, _JOINT_NAME = "#d0021b", "#1f5a55"
# Colour, width in points, and dashes in widths.
_PENS: Mapping[str, tuple[str, float, tuple[float, ...]]] = {
    "arm": (MUTED, 1.6, ()),
    "guide": (MUTED, 0.7, (9, 3, 1, 3)),
    "rail": ("#7d858d", 2.0, ()),
    "rope": (MUTED, 2.0, ()),
    "spring": (MUTED, 1.5, ()),
    "pitch": (DARK, 0.6, (9, 3, 1, 3)),
    "ring": ("#7d858d", 3.0, ()),
    "oar": ("#6d5638", 1.8, ()),
    "blade": ("#6d5638", 6.0, ()),
}
_BEHIND_SOLIDS = ("arm", "guide", "rail", "ring")
# The outlines of the joints' symbols, in points.
_SYMBOLS = {
    "pin": 4.2 * CIRCLE,
    "weld": 3.8 * SQUARE,
    "slider": SQUARE * (6, 3.2),
    "eye": 2.2 * CIRCLE,
    "teeth": 5.2 * CIRCLE[:-1:10],
}
_SUPPORT = np.array([[0.0, 0], [-7, -12], [7, -12]])
_CROSS = 4.5 * np.array([[[-1.0, -1], [1, 1]], [[-1, 1], [1, -1]]])
_COILS = np.array(
    [(0, 0), (0.15, 0), *((0.175 + 0.05 * n, (-1) ** n) for n in range(14)), (0.85, 0), (1, 0)]
)
_HEAD = np.array([(0, 0), (-1, 0.4), (-1, -0.4)])
# The radius of a spin's ring, in points.
_RING = 20
_SAG_PIECES = 20
# With more than this, names would hide the machine.
_MOST_NAMES, _MOST_BREAKS_NAMED = 24, 3


def _sideways(way: Array) -> Array:
    return np.array([-way[1], way[0]])


def _sagging(points: Array, slack: float) -> Array:
    """Bends a rope's last span into a parabola: length / span = 1 + 8/3 (sag / span)²."""
    start, end = points[-2:]
    way = unit(end - start)
    down = np.array([0, 0, -1.0]) + way * way[2]
    bow = unit(down) if np.abs(down).max() > 0.1 else np.array([1.0, 0, 0])
    shares, sag = np.linspace(0, 1, _SAG_PIECES + 1)[:, None], math.sqrt(3 / 8 * min(slack, 1.0))
    curve = (
        start
        + shares * (end - start)
        + 4 * shares * (1 - shares) * sag * math.dist(start, end) * bow
    )
    return np.vstack([points[:-2], curve])


def _draw_head(canvas: Canvas, tip: Array, along: Array, colour: str) -> None:
    canvas.fill(tip + _HEAD @ np.array([along, _sideways(along)]), colour)


def _draw_turning(canvas: Canvas, centre: Array, axis: Array, colour: str) -> None:
    """A ring with a head, around an axis that is given in the camera's axes."""
    along = unit(axis[:2]) if np.abs(axis[:2]).max() > 1e-6 else np.array([0.0, 1.0])
    # Seen edge on it stays a little open, so that its sense shows. Its gap is on the far side.
    opening = math.copysign(max(abs(axis[2]), 0.3), axis[2] + 1e-9)
    radii = _RING * canvas.point * np.array([opening * along, _sideways(along)])
    angles = np.linspace(0.9, math.tau - 0.9, 40)
    ring = centre + np.c_[np.cos(angles), np.sin(angles)] @ radii
    axle = 1.4 * _RING * canvas.point * axis[:2]
    canvas.line(np.array([centre - axle, centre + axle]), colour, *_PENS["guide"][1:])
    canvas.line(ring, colour, 2.0)
    way = unit(ring[-1] - ring[-2])
    _draw_head(canvas, ring[-1] + 8 * canvas.point * way, 10 * canvas.point * way, colour)


class Painter:
    """Draws the shapes. A still picture labels all that it can; an animation, arrows and ropes."""

    def __init__(
        self, shapes: Shapes, camera: Camera, scales: Mapping[Measure, ColourScale], has_run: bool
    ) -> None:
        self._shapes, self._camera, self._scales, self._has_run = shapes, camera, scales, has_run

    def draw(self, canvas: Canvas, row: int, is_still: bool) -> None:
        shapes = self._shapes
        lines = [line for line in shapes.lines if line.shown is None or line.shown[row]]
        for line in lines:
            if line.look in _BEHIND_SOLIDS:
                self._draw_line(canvas, row, line)
        for trail in shapes.trails:
            self._draw_trail(canvas, row, trail)
        for mark in shapes.marks:
            if mark.is_grounded and (mark.shown is None or mark.shown[row]):
                at = self._camera.project(mark.point[row], row)
                canvas.fill(at + canvas.point * _SUPPORT * (1, self._hangs(mark)), "#b9bdc1", DARK)
        solids = shapes.solids_at(row)
        for number in back_to_front(solids, self._camera, row):
            solid = solids[number]
            colour = self._colour(solid.load, row, _BODIES[solid.look])
            draw_solid(canvas, solid, self._camera, row, colour)
        for line in lines:
            if line.look not in _BEHIND_SOLIDS:
                self._draw_line(canvas, row, line)
        for arrow in shapes.arrows:
            self._draw_arrow(canvas, row, arrow)
        # Where joints share a pin, the most loaded shows.
        for mark in sorted(shapes.marks, key=lambda mark: _prominence(mark, row)):
            self._draw_mark(canvas, row, mark)
        if is_still:
            self._name_the_rest(canvas, row)

    def _hangs(self, mark: Mark) -> int:
        """-1 if the machine hangs from it, so that its support is drawn above."""
        camera = self._camera
        top = camera.project(mark.point[0], 0)[1] > 0.25 * camera.low[1] + 0.75 * camera.high[1]
        return -1 if top else 1

    def _colour(self, load: Load | None, row: int, plain: Colour) -> Colour:
        return self._scales[load.measure].colour(load.values[row]) if load else plain

    def _text(self, name: str, load: Load | None, row: int) -> str:
        return f"{name}  {self._scales[load.measure].text(load.values[row])}" if load else name

    def _draw_line(self, canvas: Canvas, row: int, line: Polyline) -> None:
        world = line.points[row]
        halfway = world[-2:].mean(axis=0)
        if line.slack is not None and line.slack[row] > 1e-4:
            world = _sagging(world, line.slack[row])
            halfway = world[-1 - _SAG_PIECES // 2]
        points = self._camera.project(world, row)
        ends = self._camera.project(line.points[row, -2:], row)
        middle, way = self._camera.project(halfway, row), ends[1] - ends[0]
        if line.look == "spring":
            points = ends[0] + _COILS @ np.array([way, 4.5 * canvas.point * _sideways(unit(way))])
        plain, width, dashes = _PENS[line.look]
        if line.load:
            canvas.line(points, DARK, width + 0.9)
        canvas.line(points, self._colour(line.load, row, plain), width, dashes)
        if line.name:
            beside = (1.0, 0.0) if abs(way[1]) > abs(way[0]) else (0.0, 1.0)
            canvas.labels.append(Label(self._text(line.name, line.load, row), middle, DARK, beside))

    def _draw_trail(self, canvas: Canvas, row: int, trail: Trail) -> None:
        points = self._camera.project(trail.points[: row + 1], row)
        if trail.load is None:
            cuts = [] if trail.jumps is None else np.flatnonzero(trail.jumps[: row + 1]).tolist()
            for piece in (piece for piece in np.split(points, cuts) if len(piece) > 1):
                canvas.line(piece, MUTED, 0.8, (1, 3))
            return
        canvas.line(points, MUTED, 4.2)
        colours = [self._colour(trail.load, n, DARK) for n in range(1, row + 1)]
        first = 0
        for colour, rows in groupby(colours):
            last = first + len(list(rows))
            canvas.line(points[first : last + 1], colour, 3.2)
            first = last

    def _draw_mark(self, canvas: Canvas, row: int, mark: Mark) -> None:
        at = self._camera.project(mark.point[row], row)
        if mark.broken is not None and mark.broken[row]:
            canvas.segments(at + canvas.point * _CROSS, "white", 4.0)
            canvas.segments(at + canvas.point * _CROSS, _BROKEN, 2.0)
        elif mark.shown is None or mark.shown[row]:
            face = self._colour(mark.load, row, "white")
            canvas.fill(at + canvas.point * _SYMBOLS[mark.look], face, DARK, 0.9)
        else:
            canvas.fill(at + canvas.point * _SYMBOLS[mark.look], "none", MUTED, 0.5)

    def _draw_arrow(self, canvas: Canvas, row: int, arrow: Arrow) -> None:
        colour, centre = _ARROWS[arrow.kind], self._camera.project(arrow.point[row], row)
        if arrow.axis is not None:
            _draw_turning(canvas, centre, self._camera.basis @ arrow.axis[row], colour)
            at, outward, clearance = centre, np.array([0.0, 1.0]), _RING + 8
        else:
            seen = self._camera.basis @ arrow.vector[row] * self._camera.arrow_scales[arrow.unit]
            if np.linalg.norm(seen) < canvas.point:
                return
            at, outward = self._draw_effort(canvas, centre, seen, arrow.unit != "N", colour)
            clearance = 6
        text = arrow.name
        if self._has_run:
            text += "  " + format_load(float(np.linalg.norm(arrow.vector[row])), arrow.unit)
        if arrow.stalled is not None and arrow.stalled[row]:
            text, colour = f"{text}  stalled", _BROKEN
        text += f"\n{arrow.notes[row]}" if arrow.notes else ""
        canvas.labels.append(Label(text, at, colour, (outward[0], outward[1]), clearance))

    def _draw_effort(
        self, canvas: Canvas, tail: Array, seen: Array, is_torque: bool, colour: str
    ) -> tuple[Array, Array]:
        """`seen` is in the camera's axes. Returns its label's place, and the way out from there."""
        point, length, heads = canvas.point, float(np.linalg.norm(seen)), 1 + is_torque
        if is_torque and abs(seen[2]) > 0.7 * length:
            # A torque that faces the viewer is an arc, anticlockwise if it points at them.
            sweep = min(1.0 + 20 * length / self._camera.size, 5.0)
            angles = np.pi / 2 + np.sign(seen[2]) * sweep * np.linspace(-0.5, 0.5, 30)
            shaft, heads = tail + 22 * point * np.c_[np.cos(angles), np.sin(angles)], 1
            way, at, outward = unit(shaft[-1] - shaft[-2]), shaft[15], np.array([0.0, 1.0])
            tip, size = shaft[-1] + 8 * point * way, 10 * point
        else:
            way, tip = unit(seen[:2]), tail + seen[:2]
            size = min(10 * point, float(np.linalg.norm(seen[:2])) / heads)
            shaft, at, outward = np.array([tail, tip - 0.8 * size * way]), tip, way
        canvas.line(shaft, colour, 2.0)
        for back in range(heads):
            _draw_head(canvas, tip - 0.8 * back * size * way, size * way, colour)
        return at, outward

    def _name_the_rest(self, canvas: Canvas, row: int) -> None:
        camera, marks = self._camera, [mark for mark in self._shapes.marks if mark.name]
        breaks = {
            m: int(m.broken.argmax()) for m in marks if m.broken is not None and m.broken[row]
        }
        for mark in marks:
            at = camera.project(mark.point[row], row)
            if mark in sorted(breaks, key=breaks.__getitem__)[:_MOST_BREAKS_NAMED]:
                canvas.labels.append(Label(f"{mark.name} broken", at, _BROKEN))
            elif mark not in breaks and len(marks) <= _MOST_NAMES // 2:
                text = self._text(mark.name, mark.load, row)
                canvas.labels.append(Label(text, at, _JOINT_NAME, (0.7, -0.7), 8))
        solids = self._shapes.solids_at(row)
        if len(solids) > _MOST_NAMES:
            loaded = [(abs(s.load.values[row]), s) for s in solids if s.load]
            solids = [s for _, s in sorted(loaded, key=lambda pair: -pair[0])[: _MOST_NAMES // 3]]
        for solid in solids:
            way = np.array([0.0, -1.0 if solid.look == "wheel" else 1.0])
            length = camera.basis[:2] @ solid.track.rotation[row, :, solid.extents.argmax()]
            if solid.extents.max() > 2 * np.median(solid.extents) and length.any():
                way = _sideways(unit(length)) * math.copysign(1, length[0])
            clearance = solid.reach(way @ camera.basis[:2])[row] / canvas.point + 3
            at = camera.project(solid.track.position[row], row)
            text = self._text(solid.name, solid.load, row)
            canvas.labels.append(
                Label(text, at, DARK, (way[0], way[1]), clearance if clearance < 40 else 7)
            )


def _prominence(mark: Mark, row: int) -> float:
    if mark.broken is not None and mark.broken[row]:
        return math.inf
    return float(mark.load.values[row]) if mark.load else -1.0
