"""The shapes of bodies and wheels, and the axial force in those that are members."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from shaftnet.adapters._bodies.model import Body, Softness, Suspension, half_sizes
from shaftnet.adapters._common.geometry import align_x
from shaftnet.core._base.arrays import Array

from .recording import Load, Recording, Trajectory, dot, rotation_matrices, unit
from .shapes import Mark, Shapes, Solid, Trail

# A member is at least this many times as long as it is thick.
_SLENDER = 2.5
# Widths that a scene does not state, as shares of the radius.
_WHEEL_WIDTH, _DRUM_WIDTH, _GEAR_WIDTH = 0.7, 1.6, 0.25
_MOST_TRAILS = 12
_Z_TO_X = rotation_matrices(0, np.pi / 2, 0)
# A point, and the force there.
_Pull = tuple[Array, Array]


def about(track: Trajectory, axis: Sequence[float]) -> Trajectory:
    """The frame whose z is that axis of `track`."""
    return track.then(np.zeros(3), np.array(align_x(axis)) @ _Z_TO_X)


def _disc(name: str, track: Trajectory, radius: float, width: float) -> Solid:
    return Solid(name, track, np.array([0, 0, width * radius / 2]), disc=radius)


def _particles(run: Recording, name: str, soft: Softness, size: Sequence[float]) -> Array:
    """Where they are, by row and along the body's axes. With no record of them, undeformed."""
    counts = [int(n) for n in soft.particles]
    if run.holds(f"particles.{name}.1.x"):
        places = [run.vector(f"particles.{name}.{n + 1}.", "xyz") for n in range(math.prod(counts))]
    else:
        grid = product(*(np.linspace(-0.5, 0.5, count) for count in counts))
        places = [run.tracks[name].point(np.multiply(own, size)) for own in grid]
    return np.stack(places, axis=1).reshape(-1, *counts, 3)


def _shaped(run: Recording, body: Body, size: Sequence[float]) -> Solid:
    track = run.tracks[body.name]
    first, second, third = half_sizes(body.shape, size)
    if body.shape == "box":
        solid = Solid(body.name, track, np.array([first, second, third]))
    else:
        disc, ball = (first, 0.0) if body.shape == "cylinder" else (0.0, first)
        solid = Solid(body.name, track, np.array([0, 0, second]), disc, ball)
    if body.soft:
        solid.look, solid.particles = "soft", _particles(run, body.name, body.soft, size)
    elif body.static:
        solid.look = "static"
    return solid


def _stand_in(run: Recording, body: Body) -> Solid | None:
    """The solid for a body with no shape: a drum, a gear, or the box of its mass and inertia."""
    track, drums = run.tracks[body.name], {winch.drum: winch.radius for winch in run.winches}
    for joint in run.joints:
        if joint.name in drums and run.owners[joint.body] == body.name:
            axle = about(run.tracks[joint.body].then(joint.local_anchor), joint.axis)
            return _disc(body.name, axle, drums[joint.name], _DRUM_WIDTH)
    for mesh in run.meshes:
        if mesh.a == body.name:
            width = 4 if mesh.kind == "worm" else _GEAR_WIDTH
            return _disc(body.name, about(track, mesh.axis_a), mesh.radius_a, width)
        if mesh.b == body.name and mesh.radius_b and mesh.kind != "internal":
            return _disc(body.name, about(track, mesh.axis_b), mesh.radius_b, _GEAR_WIDTH)
    if body.static:
        return None
    # half_x² = 3 (I_y + I_z − I_x) / 2m
    moments = np.array(body.moments)
    half = np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments) / body.mass, 0))
    half = np.maximum(half, 0.02 * half.max())
    if wheels := [wheel for wheel in run.model.wheels if wheel.body == body.name]:
        # It stays above the hubs, and between wheels that are side by side.
        floor = min(max(min(wheel.position[2] for wheel in wheels), -half[2]), 0.0)
        inside = max(abs(w.position[1]) - 0.55 * _WHEEL_WIDTH * w.radius for w in wheels)
        track = track.then([0, 0, (half[2] + floor) / 2])
        half[1:] = min(half[1], inside) if inside > 0 else half[1], (half[2] - floor) / 2
    return Solid(body.name, track, half, look="ghost")


def _wheel(run: Recording, wheel: Suspension) -> Solid:
    rise = run.output(f"wheels.{wheel.name}.compression")
    # Its z lies along the axle, and it rolls about that.
    steering = next(body.steering for body in run.model.bodies if body.name == wheel.body)
    if steering and wheel.name in steering.wheels:
        steer = run.output(f"wheels.{wheel.name}.steerAngle")
    else:
        steer = run.setting(f"{wheel.name}.steer")
    steered = rotation_matrices(-np.pi / 2, 0, steer)
    rolled = rotation_matrices(0, 0, run.integral(f"wheels.{wheel.name}.speed"))
    hub = run.tracks[wheel.body].then(wheel.position + np.outer(rise, [0, 0, 1]), steered @ rolled)
    solid = _disc(wheel.name, hub, wheel.radius, _WHEEL_WIDTH)
    solid.look, solid.load = "wheel", run.load("force", f"wheels.{wheel.name}.load")
    solid.shown = run.is_on(wheel.body)
    return solid


def rope_stations(run: Recording, drum: str, names: Sequence[str]) -> list[tuple[str, Array]]:
    """The body and the place of each point on a winch's rope."""
    hinge = next(joint for joint in run.joints if joint.name == drum)
    start = run.owners[hinge.body], run.vector(f"joints.{drum}.", "xyz")
    return [start, *((run.owners[name], run.tracks[name].position) for name in names)]


def _pulls(run: Recording) -> Iterator[tuple[str, Array, Array]]:
    """The body, the point and the force of each end of a joint or a run of rope."""
    for joint in run.joints:
        prefix = f"joints.{joint.name}."
        near, force = run.vector(prefix, "xyz"), run.vector(prefix + "force")
        far = near if joint.kind in ("rail", "prismatic") else run.vector(prefix + "remote")
        yield run.owners[joint.body], near, force
        yield run.owners[joint.connected], far, -force
    for winch in run.winches:
        tension = run.output(f"winches.{winch.name}.tension")[:, None]
        stations = rope_stations(run, winch.drum, [*winch.over, winch.end])
        for (body, point), (next_body, next_point) in pairwise(stations):
            yield body, point, (force := tension * unit(next_point - point))
            yield next_body, next_point, -force


def _axial_force(solid: Solid, ties: Sequence[_Pull], pushes: Sequence[_Pull]) -> Load | None:
    """A member's axial force: the larger of the outward pulls on its two halves.

    A member is a slender solid with a joint or a rope away from its middle.
    """
    _, thickness, length = np.sort(solid.extents)
    if length < _SLENDER * thickness:
        return None
    centre, along = solid.track.position, solid.track.rotation[:, :, solid.extents.argmax()]
    halves, is_member = np.zeros((2, len(centre))), False
    for number, (point, force) in enumerate([*ties, *pushes]):
        offset = dot(point - centre, along) / length
        sides = np.array([offset > 0.05, offset < -0.05])
        halves += sides * np.sign(offset) * dot(force, along)
        is_member |= number < len(ties) and bool(sides.any())
    larger = np.where(np.abs(halves[0]) > np.abs(halves[1]), halves[0], halves[1])
    return Load("axial", larger) if is_member else None


def add_bodies(run: Recording, shapes: Shapes) -> None:
    """Adds the bodies and wheels. Call it after `add_arrows`, whose forces load the members."""
    pulls = list(_pulls(run)) if run.has_run else []
    held = {run.owners[end] for joint in run.joints for end in (joint.body, joint.connected)}
    gears = {run.owners[end] for mesh in run.meshes for end in (mesh.a, mesh.b)}
    for name, body in run.bodies.items():
        track = run.tracks[name]
        solid = _shaped(run, body, body.size) if body.size else _stand_in(run, body)
        if solid:
            solid.shown = run.is_on(name)
            shapes.solids.append(solid)
        elif name not in held | gears:
            shapes.marks.append(Mark(name, track.position, "eye"))
        if solid and not body.static:
            pushes = [(a.point, a.vector) for a in shapes.arrows if (a.body, a.unit) == (name, "N")]
            solid.load = _axial_force(solid, [tie[1:] for tie in pulls if tie[0] == name], pushes)
            solid.look = "gear" if name in gears and solid.look == "moving" else solid.look
        if name not in held and not body.static and len(run.bodies) <= _MOST_TRAILS:
            shapes.trails.append(Trail(track.position, jumps=run.jumps(name)))
    shapes.solids += (_wheel(run, wheel) for wheel in run.model.wheels)
