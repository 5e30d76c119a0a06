"""Draws solids from back to front."""

from collections.abc import Sequence

import numpy as np

from shaftnet.core._base.arrays import Array

from .camera import Camera
from .canvas import CIRCLE, DARK, MUTED, SQUARE, Canvas, Colour, shaded
from .recording import Rows, unit
from .shapes import Solid

# In the camera's axes: from above, in front and a little to the left.
_LIGHT = unit(np.array([-0.3, 0.6, 0.75]))
_HALF_TURN = CIRCLE[: len(CIRCLE) // 2 + 1]
_GHOST_OPACITY = 0.6


def back_to_front(solids: Sequence[Solid], camera: Camera, row: int) -> list[int]:
    """Of two convex solids, the nearer is on the viewer's side of a plane that parts them.

    The plane is the best of those across either's axes and across the line between their centres.
    Comparing centres alone would hide a small solid that stands on the far end of a long one.
    """
    centres = np.array([solid.track.position[row] for solid in solids]).reshape(-1, 3)
    rotations = np.array([solid.track.rotation[row] for solid in solids]).reshape(-1, 3, 3)
    sizes = np.array([[*solid.half, solid.disc, solid.ball] for solid in solids]).reshape(-1, 5)

    def reach(which: Rows, directions: Array) -> Array:
        own, size = np.abs(directions @ rotations[which]), sizes[which][:, None]
        across = np.hypot(own[..., 0], own[..., 1])
        far: Array = (own * size[..., :3]).sum(axis=-1) + across * size[..., 3] + size[..., 4]
        return far

    spread, places = reach(np.arange(len(solids)), camera.basis[:2]), centres @ camera.basis.T
    overlap = (np.abs(places[:, None, :2] - places[:, :2]) < spread[:, None] + spread).all(axis=2)
    a, b = np.nonzero(np.triu(overlap, 1))
    apart = centres[b] - centres[a]
    axes = rotations.transpose(0, 2, 1)
    normals = np.concatenate([axes[a], axes[b], unit(apart)[:, None]], axis=1)
    distances = (normals @ apart[..., None])[..., 0]
    gaps = np.abs(distances) - reach(a, normals) - reach(b, normals)
    gaps[~normals.any(axis=2)] = -np.inf
    nearer = (distances * (normals @ camera.toward))[np.arange(len(a)), gaps.argmax(axis=1)]
    covers = np.zeros(overlap.shape, int)
    covers[b, a], covers[a, b] = nearer > 1e-12, nearer < -1e-12

    # Each time, take the solid that covers the fewest undrawn ones; on a tie, the farthest.
    rank = np.argsort(np.lexsort((-sizes.sum(axis=1), places[:, 2].round(9))))
    waiting, order = covers.sum(axis=1) + rank / max(len(solids), 1), []
    for _ in solids:
        order.append(first := int(waiting.argmin()))
        waiting -= covers[:, first]
        waiting[first] = np.inf
    return order


def _light(normal: Array) -> float:
    return min(1.0, 0.8 + 0.28 * float(normal @ _LIGHT))


def _draw_box(canvas: Canvas, solid: Solid, centre: Array, axes: Array, colour: Colour) -> None:
    is_ghost, arms = solid.look == "ghost", axes[:, :2] * solid.half[:, None]
    for axis, (x, y, depth) in enumerate(axes.tolist()):
        if abs(depth) > 1e-6:
            side, others = np.sign(depth), [(axis + 1) % 3, (axis + 2) % 3]
            middle, light = centre + side * arms[axis], _light(side * np.array([x, y, depth]))
            face = shaded(colour, light, _GHOST_OPACITY if is_ghost else 1.0)
            canvas.fill(middle + SQUARE @ arms[others], face, MUTED if is_ghost else DARK)


def _draw_soft(canvas: Canvas, grid: Array, camera: Camera, row: int, colour: Colour) -> None:
    """Draws the cells of its surface that face the viewer, from back to front."""
    cells = []
    for axis in range(3):
        # In this order of the other two axes, a cell's corners run anticlockwise about `axis`.
        layers = grid.transpose(axis, (axis + 1) % 3, (axis + 2) % 3, 3)
        for face in (layers[-1], layers[0, ::-1]):
            corners = face[:-1, :-1], face[1:, :-1], face[1:, 1:], face[:-1, 1:]
            cells.append(np.stack(corners, axis=2).reshape(-1, 4, 3))
    quads = np.concatenate(cells)
    normals = unit(np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])) @ camera.basis.T
    for n in np.argsort(quads.mean(axis=1) @ camera.toward):
        if normals[n, 2] > 1e-6:
            face = shaded(colour, _light(normals[n]))
            canvas.fill(camera.project(quads[n], row), face, MUTED, 0.5)


def _stadium(centre: Array, arm: Array, across: Array, along: Array) -> Array:
    """The outline around two ellipses at centre ± arm, with half axes `across` and `along`."""
    half = _HALF_TURN @ np.array([across, along if along @ arm >= 0 else -along])
    return np.concatenate([centre + half + arm, centre - half - arm])


def silhouette(solid: Solid, centre: Array, axes: Array) -> Array:
    """A rounded solid's outline in a plane. `axes` are its own, in the plane's coordinates."""
    axis = axes[2]
    along = unit(axis[:2]) if axis[:2].any() else np.array([0.0, 1.0])
    across, radius = np.array([along[1], -along[0]]), solid.disc + solid.ball
    depth = solid.disc * abs(axis[2]) + solid.ball
    return _stadium(centre, axis[:2] * solid.half[2], radius * across, depth * along)


def draw_solid(canvas: Canvas, solid: Solid, camera: Camera, row: int, colour: Colour) -> None:
    if solid.particles is not None:
        _draw_soft(canvas, solid.particles[row], camera, row, colour)
        return
    centre = camera.project(solid.track.position[row], row)
    axes = (camera.basis @ solid.track.rotation[row]).T
    if not solid.disc and not solid.ball:
        _draw_box(canvas, solid, centre, axes, colour)
        return
    is_wheel = solid.look == "wheel"
    side = shaded("#4a5158" if is_wheel and not solid.load else colour, 0.86 if solid.disc else 1)
    canvas.fill(silhouette(solid, centre, axes), side, DARK)
    if solid.disc and abs(axes[2, 2]) > 1e-6:
        facing = np.sign(axes[2, 2]) * axes[2]
        hub, radii = centre + facing[:2] * solid.half[2], solid.disc * axes[:2, :2]
        cap = shaded(colour, _light(facing))
        canvas.fill(hub + CIRCLE @ radii, side if is_wheel else cap, DARK)
        if is_wheel:
            canvas.fill(hub + 0.6 * CIRCLE @ radii, "#e4e7ea", DARK, 0.5)
        if solid.look != "static":
            # One spoke shows how far it has turned.
            canvas.line(np.array([hub, hub + radii[0] * (0.6 if is_wheel else 1)]), DARK, 0.8)
    elif not solid.half.any() and solid.ball > 8 * canvas.point and solid.look != "static":
        canvas.line(np.array([centre, centre + solid.ball * axes[0, :2]]), MUTED, 0.6)
