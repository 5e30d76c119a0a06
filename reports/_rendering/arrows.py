"""The shapes of what pushes on the bodies: actuators, oars, and the bodies' own inputs."""

import numpy as np

from shaftnet.adapters._actuators.laws.oar import stroke_pose
from shaftnet.adapters._actuators.model.actuators import Actuator, Blade
from shaftnet.core._base.arrays import Array

from .recording import Recording
from .shapes import Arrow, Polyline, Shapes

# As shares of the length from oarlock to blade centre: the inboard part, and half the blade.
_INBOARD, _BLADE = 0.25, 0.12
_UNITS = {"force": "N", "torque": "N·m"}


def _add_oar(run: Recording, shapes: Shapes, blade: Blade, body: str) -> None:
    track, oar, prefix = run.tracks[body], blade.oar, f"actuators.{blade.name}."
    shipped = (1 + oar.drive) / 2
    phases = np.where(run.output(prefix + "running") > 0, run.output(prefix + "phase"), shipped)
    centre = track.point([stroke_pose(oar, phase).point for phase in phases.tolist()])
    lock = track.point(oar.pivot)

    def between(first: float, last: float) -> Array:
        return np.stack([lock + share * (centre - lock) for share in (first, last)], axis=1)

    shapes.lines.append(Polyline(between(-_INBOARD, 1), "oar", "" if run.has_run else blade.name))
    shapes.lines.append(Polyline(between(1 - _BLADE, 1 + _BLADE), "blade"))


def _as_declared(run: Recording, actuator: Actuator, body: str) -> tuple[Array, Array]:
    """The point where an actuator acts, and its direction at a positive command."""
    stated = dict(actuator)
    point = run.tracks[stated.get("point") or body].point(stated.get("at") or (0, 0, 0))
    frame, vector = stated.get("dir") or stated["axis"]
    sign = np.copysign(1, stated.get("magnitude", stated.get("speed", 1)))
    return point, sign * run.tracks[body if frame == "body" else frame].direction(vector)


def add_arrows(run: Recording, shapes: Shapes) -> None:
    # A scene may give a `node` as a body's name, or with `bodies.` before it.
    bodies = {prefix + name: name for name in run.bodies for prefix in ("", "bodies.")}
    for name, actuator in run.actuators.items():
        prefix, body = f"actuators.{name}.", bodies.get(str(actuator.node))
        if body is None or not run.has(prefix + "pointX"):
            continue
        if isinstance(actuator, Blade):
            _add_oar(run, shapes, actuator, body)
        kind = "force" if run.has(prefix + "forceX") else "torque"
        if run.has_run:
            vector = run.vector(prefix + kind)
            point = run.vector(prefix + "point")
        elif isinstance(actuator, Blade):
            continue
        else:
            point, vector = _as_declared(run, actuator, body)
        shapes.arrows.append(Arrow(name, body, point, vector, _UNITS[kind]))

    for name in (name for name, body in run.bodies.items() if not body.static):
        for kind, unit in _UNITS.items():
            vector = np.stack([run.setting(f"{name}.{kind}{axis}") for axis in "XYZ"], axis=1)
            if vector.any():
                centre = run.tracks[name].position
                shapes.arrows.append(Arrow(f"{name}.{kind}", name, centre, vector, unit))
