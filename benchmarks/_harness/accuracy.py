"""How well a run keeps the laws of its gears and frictions, from its speeds alone."""

import numpy as np

from shaftnet import Clutch, Differential, Gear

from .scene import STEP, TIMES, Array, Scene


def _by_part(scene: Scene, trace: Array) -> dict[str, Array]:
    return dict(zip((part.name for part in scene.network.parts), trace.T, strict=True))


def ratio_error(scene: Scene, trace: Array) -> float:
    """The most by which a gear or differential misses its ratio after any step, in rad/s."""
    speed, errors = _by_part(scene, trace), []
    for link in scene.network.links:
        if isinstance(link, Gear):
            ratio = scene.inputs.get(f"{link.name}.ratio", link.ratio)
            errors.append(speed[link.a] - ratio * speed[link.b])
        elif isinstance(link, Differential):
            errors.append(speed[link.input] - link.ratio * (speed[link.a] + speed[link.b]) / 2)
    return float(np.max(np.abs(errors)))


def creep(scene: Scene, trace: Array) -> float | None:
    """The angle by which a friction slips while it should hold, in rad."""
    if scene.holds is None:
        return None
    (name, start), speed = scene.holds, _by_part(scene, trace)
    clutches = (link for link in scene.network.links if isinstance(link, Clutch))
    slip = ({link.name: speed[link.a] - speed[link.b] for link in clutches} | speed)[name]
    return float(np.sum(np.abs(slip[start <= TIMES])) * STEP)
