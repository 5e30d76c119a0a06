"""The props of what pushes on the bodies: actuators, oars, and the bodies' own inputs."""

import numpy as np

from shaftnet.adapters._actuators.laws.oar import stroke_pose
from shaftnet.adapters._actuators.model.actuators import Actuator, Blade
from shaftnet.core._base.arrays import Array

from .primitives import Arrow, Line, Props
from .recording import Recording

# The share of an oar, from its lock, that is drawn as the loom, and how far the tip lies beyond the
# blade's centre.
_INBOARD, _BLADE = 0.25, 0.12


def _add_oar(run: Recording, props: Props, blade: Blade, body: str) -> None:
    track, oar, prefix = run.tracks[body], blade.oar, f"actuators.{blade.name}."
    shipped = (1 + oar.drive) / 2
    phases = np.where(run.output(prefix + "running") > 0, run.output(prefix + "phase"), shipped)
    centre = track.point([stroke_pose(oar, phase).point for phase in phases.tolist()])
    lock = track.point(oar.pivot)

    def between(first: float, last: float) -> Array:
        return np.stack([lock + share * (centre - lock) for share in (first, last)], axis=1)

    props.lines.append(Line(between(-_INBOARD, 1), "oar", "" if run.has_run else blade.name))
    props.lines.append(Line(between(1 - _BLADE, 1 + _BLADE), "blade"))


def _as_declared(run: Recording, actuator: Actuator, body: str) -> tuple[Array, Array]:
    """Its point, and the way that it acts at a positive command."""
    stated = dict(actuator)
    point = run.tracks[stated.get("point") or body].point(stated.get("at") or (0, 0, 0))
    frame, vector = stated.get("dir") or stated["axis"]
    sign = np.copysign(1, stated.get("magnitude", stated.get("speed", 1)))
    return point, sign * run.tracks[body if frame == "body" else frame].direction(vector)


def add_arrows(run: Recording, props: Props) -> None:
    for name, actuator in run.actuator_wiring.actuators.items() if run.actuator_wiring else ():
        prefix, body = f"actuators.{name}.", str(actuator.node).removeprefix("bodies.")
        if body not in run.bodies or not run.has(prefix + "pointX"):
            continue
        if isinstance(actuator, Blade):
            _add_oar(run, props, actuator, body)
        is_force = run.has(prefix + "forceX")
        if run.has_run:
            vector = run.vector(prefix + ("force" if is_force else "torque"))
            point = run.vector(prefix + "point")
        elif isinstance(actuator, Blade):
            continue
        else:
            point, vector = _as_declared(run, actuator, body)
        props.arrows.append(Arrow(name, body, point, vector, "N" if is_force else "N·m"))

    for name in (name for name, body in run.bodies.items() if not body.static):
        for kind in ("force", "torque"):
            vector = np.stack([run.setting(f"{name}.{kind}{axis}") for axis in "XYZ"], axis=1)
            if vector.any():
                centre, label = run.tracks[name].position, f"{name}.{kind}"
                props.arrows.append(
                    Arrow(label, name, centre, vector, "N" if kind == "force" else "N·m")
                )
