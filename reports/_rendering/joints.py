"""The shapes of joints, winches and gear meshes."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from shaftnet.adapters._joints.model import JointFields
from shaftnet.adapters._joints.rail_path import RailPath
from shaftnet.adapters._mechanisms.meshes import MeshFields
from shaftnet.adapters._mechanisms.winches import WinchFields
from shaftnet.core._base.arrays import Array, Mask

from .bodies import about, rope_stations
from .recording import Load, Recording, Trajectory, dot, unit
from .shapes import Mark, Polyline, Shapes, Trail

_MARKS: Mapping[str, Literal["pin", "weld", "slider", "eye"]] = {
    "fixed": "weld",
    "prismatic": "slider",
    "rope": "eye",
    "spring": "eye",
}
_TURN = np.linspace(0, 2 * np.pi, 73)
_CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN), 0 * _TURN], axis=1)


def _through(*points: Array) -> Array:
    return np.stack(points, axis=1)


def _in_world(track: Trajectory, own: Array) -> Array:
    return track.position[:, None] + own @ track.rotation.transpose(0, 2, 1)


def _add_arm(run: Recording, shapes: Shapes, end: str, anchor: Array) -> None:
    """A thin bar from a body to an anchor that lies outside its shape."""
    shown = run.is_on(end)
    for solid in shapes.solids:
        if solid.name == run.owners[end]:
            own = (anchor - solid.track.position)[:, None] @ solid.track.rotation
            nearest = solid.track.point(np.clip(own[:, 0], -solid.extents, solid.extents))
            if np.abs(nearest - anchor).max() > 1e-3 * solid.extents.max():
                shapes.lines.append(
                    Polyline(_through(nearest, anchor), "arm", "", solid.load, shown)
                )


def _rail(run: Recording, joint: JointFields) -> Array:
    path = RailPath(joint.path, joint.closed, joint.curve == "smooth")
    if joint.curve == "smooth":
        distances = np.linspace(0, path.length, min(16 * len(joint.path), 2000))
        own = np.array([path.point(distance) for distance in distances.tolist()])
    else:
        own = np.array([*joint.path, *joint.path[: joint.closed]], float)
    return _in_world(run.tracks[joint.connected], own)


def _add_joint(run: Recording, shapes: Shapes, joint: JointFields, as_shares: bool) -> None:
    prefix, kind = f"joints.{joint.name}.", joint.kind
    near, far = run.vector(prefix, "xyz"), run.vector(prefix + "remote")
    engaged, broken = (run.output(prefix + flag) > 0 for flag in ("engaged", "broken"))
    is_grounded = run.is_fixed(joint.connected)
    _add_arm(run, shapes, joint.body, near)
    if kind in ("rope", "spring"):
        line = Polyline(_through(far, near), "rope" if kind == "rope" else "spring", joint.name)
        line.load, line.shown = run.load("axial", prefix + "tension"), engaged
        if kind == "rope":
            span = np.maximum(run.output(prefix + "length"), 1e-9)
            line.slack = run.output(prefix + "maxDistance") / span - 1
        shapes.lines.append(line)
        _add_arm(run, shapes, joint.connected, far)
        shapes.marks.append(Mark("", far, "eye", is_grounded=is_grounded))
        shapes.marks.append(Mark("", near, "eye", None, engaged, broken))
        return

    load = run.load("share", prefix + "load") if as_shares else run.load("force", prefix + "force")
    slides = any(axis.startswith("lin") for axis in joint.free_axes)
    look = "slider" if slides else _MARKS.get(kind, "pin")
    mark = Mark(joint.name, near, look, load, engaged, broken)
    shapes.marks.append(mark)
    if kind == "rail":
        shapes.lines.append(Polyline(_rail(run, joint), "rail"))
        if is_grounded:
            shapes.trails.append(Trail(near, load))
    elif slides:
        shapes.lines.append(Polyline(_through(far, near), "guide", shown=engaged))
        # A slider that also turns is a roller support.
        mark.is_grounded = kind == "generic" and run.owners[joint.connected] not in run.bodies
    else:
        _add_arm(run, shapes, joint.connected, far)
        mark.is_grounded = run.owners[joint.connected] not in run.bodies
    if kind == "hinge":
        shapes.axles.append(run.tracks[joint.body].direction(joint.axis)[0])


def _engaged(run: Recording, prefix: str) -> Mask:
    """The first release's results do not say."""
    name = prefix + "engaged"
    return run.output(name) > 0 if run.holds(name) else np.ones(len(run.time), bool)


def _add_winch(run: Recording, shapes: Shapes, winch: WinchFields) -> None:
    prefix = f"winches.{winch.name}."
    points = [point for _, point in rope_stations(run, winch.drum, [*winch.over, winch.end])]
    tension = run.load("axial", prefix + "tension")
    line = Polyline(_through(*points), "rope", winch.name, tension)
    span = np.linalg.norm(points[-1] - points[-2], axis=1)
    line.slack = run.output(prefix + "slack") / np.maximum(span, 1e-9)
    line.shown = _engaged(run, prefix) & (run.output(f"joints.{winch.drum}.engaged") > 0)
    shapes.lines.append(line)
    for name, point in zip([*winch.over, winch.end], points[1:], strict=True):
        _add_arm(run, shapes, name, point)
        shapes.marks.append(Mark("", point, "eye", is_grounded=run.owners[name] not in run.bodies))


def _add_mesh(run: Recording, shapes: Shapes, mesh: MeshFields) -> None:
    a, b = about(run.tracks[mesh.a], mesh.axis_a), about(run.tracks[mesh.b], mesh.axis_b)
    axis_a, axis_b, apart = a.rotation[:, :, 2], b.rotation[:, :, 2], b.position - a.position
    if mesh.kind in ("worm", "rack"):
        square = unit(np.cross(axis_a, axis_b))
        toward = square * np.sign(dot(square, apart))[:, None]
    else:
        toward = unit(apart - axis_a * dot(apart, axis_a)[:, None])
    contact = a.position + toward * mesh.radius_a * (-1 if mesh.kind == "internal" else 1)
    if mesh.kind == "worm":
        contact = contact + axis_a * dot(apart, axis_a)[:, None]

    shapes.lines.append(
        Polyline(_in_world(a, mesh.radius_a * _CIRCLE), "pitch", shown=run.is_on(mesh.a))
    )
    if mesh.radius_b:
        look: Literal["ring", "pitch"] = "ring" if mesh.kind == "internal" else "pitch"
        shapes.lines.append(
            Polyline(_in_world(b, mesh.radius_b * _CIRCLE), look, shown=run.is_on(mesh.b))
        )
    else:
        # A rack is drawn as far as the run uses it.
        used = dot(contact - b.position, axis_b)
        ends = np.outer([used.min() - 2 * mesh.radius_a, used.max() + 2 * mesh.radius_a], [0, 0, 1])
        shapes.lines.append(Polyline(_in_world(b, ends), "ring", shown=run.is_on(mesh.b)))
    force = run.load("force", f"meshes.{mesh.name}.force")
    load = force and Load("force", np.abs(force.values))
    shapes.marks.append(
        Mark(mesh.name, contact, "teeth", load, _engaged(run, f"meshes.{mesh.name}."))
    )
    shapes.axles.append(axis_a[0])


def add_connections(run: Recording, shapes: Shapes) -> None:
    """Call it after `add_bodies`. Loads show as shares of breaking if every joint can break."""
    marked = [joint for joint in run.joints if joint.kind not in ("rope", "spring")]
    as_shares = all(joint.break_force or joint.break_torque for joint in marked)
    as_shares = as_shares and not run.meshes and not run.model.wheels
    for joint in run.joints:
        _add_joint(run, shapes, joint, as_shares)
    for winch in run.winches:
        _add_winch(run, shapes, winch)
    for mesh in run.meshes:
        _add_mesh(run, shapes, mesh)
