"""The shapes of what pushes on the bodies: actuators, oars, and the bodies' own inputs."""

import math
from collections.abc import Callable

import numpy as np

from shaftnet.adapters._actuators.laws.oar import stroke_pose
from shaftnet.adapters._actuators.model.actuators import Actuator, Blade, Profiled
from shaftnet.core._base.arrays import Array

from .recording import Recording
from .scales import format_load
from .shapes import Arrow, Polyline, Shapes

# As shares of the length from oarlock to blade centre: the inboard part, and half the blade.
_INBOARD, _BLADE = 0.25, 0.12
_UNITS = {"force": "N", "torque": "N·m"}
_RPM = 60 / math.tau
# In rad/s.
_AT_REST = 1e-3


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


def _direction(run: Recording, actuator: Actuator, body: str) -> Array:
    stated = dict(actuator)
    frame, vector = stated.get("dir") or stated["axis"]
    return run.tracks[body if frame == "body" else frame].direction(vector)


def _as_declared(run: Recording, actuator: Actuator, body: str) -> tuple[Array, Array]:
    """The point where an actuator acts, and its direction at a positive command."""
    stated = dict(actuator)
    point = run.tracks[stated.get("point") or body].point(stated.get("at") or (0, 0, 0))
    sign = np.copysign(1, stated.get("magnitude", stated.get("speed", 1)))
    return point, sign * _direction(run, actuator, body)


def _notes(run: Recording, actuator: Actuator) -> list[str]:
    """For each row: its power, its speed if it holds one, and its phase if it has a cycle."""
    formats: dict[str, Callable[[float], str]] = {"power": lambda watts: format_load(watts, "W")}
    if "speed" in actuator.settings:
        formats["speed"] = lambda speed: f"{round(speed * _RPM, 1) + 0:g} rpm".replace("-", "−")
    if not isinstance(actuator, Profiled) or actuator.shape().span < math.inf:
        formats["phase"] = "phase {:.2f}".format
    names = {f"actuators.{actuator.name}.{field}": each for field, each in formats.items()}
    columns = [map(each, run.output(name)) for name, each in names.items() if run.holds(name)]
    return [", ".join(row) for row in zip(*columns, strict=True)]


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
            point, vector = run.vector(prefix + "point"), run.vector(prefix + kind)
        elif isinstance(actuator, Blade):
            continue
        else:
            point, vector = _as_declared(run, actuator, body)
        arrow = Arrow(name, body, point, vector, _UNITS[kind], actuator.kind)
        if run.has_run:
            arrow.notes = _notes(run, actuator)
            if run.holds(prefix + "stalled"):
                arrow.stalled = run.output(prefix + "stalled") > 0
        if "speed" in actuator.settings:
            # It may need no torque, so it is drawn by the way that it turns.
            axis = _direction(run, actuator, body)
            speed = run.output(prefix + "speed") if run.holds(prefix + "speed") else np.zeros(1)
            asked = np.copysign(1, actuator.settings["speed"])
            arrow.axis = axis * np.where(np.abs(speed) > _AT_REST, np.sign(speed), asked)[:, None]
            shapes.axles.append(axis[0])
        shapes.arrows.append(arrow)

    for name in (name for name, body in run.bodies.items() if not body.static):
        for kind, unit in _UNITS.items():
            vector = np.stack([run.setting(f"{name}.{kind}{axis}") for axis in "XYZ"], axis=1)
            vector *= run.is_on(name)[:, None]
            if vector.any():
                centre = run.tracks[name].position
                shapes.arrows.append(Arrow(f"{name}.{kind}", name, centre, vector, unit))
