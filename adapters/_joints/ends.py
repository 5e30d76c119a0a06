"""What a joint's ends name: a body, a marker, the world, or some particles of a soft body."""

from collections.abc import Sequence

import numpy as np

from shaftnet.core._base.errors import ModelError

from .._bodies.mujoco.stepper import Stepper
from .._common.geometry import BodyFrame
from .model import JointFields, Region

_EDGE = 1e-9


def find_ends(fields: JointFields, world: Stepper) -> tuple[BodyFrame, BodyFrame]:
    near = _end(world, "body", fields.body, "region", fields.region)
    far = _end(world, "connected", fields.connected, "remoteRegion", fields.remote_region)
    _check_pair(world, near, far)
    return near, far


def far_end(
    fields: JointFields, world: Stepper, near: BodyFrame, code: float
) -> tuple[str, BodyFrame]:
    """The name and the frame that the input `connected` numbers."""
    names = list(world.frames)
    if code not in range(len(names)):
        raise ModelError(
            f"connected = {code:g}: give 0 for the world, or up to {len(names) - 1} for the bodies "
            "and then the markers, in their order"
        )
    if fields.remote_region:
        raise ModelError("`connected` cannot change, since `remoteRegion` is a part of that body")
    _check_pair(world, near, far := world.frames[name := names[int(code)]])
    return name, far


def _check_pair(world: Stepper, near: BodyFrame, far: BodyFrame) -> None:
    if (name := world.names[near.body]) == world.names[far.body]:
        raise ModelError(f"both of its ends are on {name!r}; connect it to another body")
    if world.is_static(near.body) and world.is_static(far.body):
        raise ModelError("neither of its ends can move; put one on a body that is not static")


def _end(world: Stepper, key: str, name: str, region_key: str, region: Region | None) -> BodyFrame:
    frame = world.frame(key, name)
    if region is None:
        return frame
    body = world.body_model.bodies[frame.body - 1]
    if not frame.body or not body.soft:
        raise ModelError(f"{region_key}: {name!r} is no soft body; remove it, or give that `soft`")
    corners = (region.box.min, region.box.max) if region.box else (region.nearest or (),)
    chosen = particles_in(world, frame.body, region_key, region.space, corners)
    return frame._replace(body=world.add_region(frame.body, chosen))


def particles_in(
    world: Stepper, body: int, key: str, space: str, points: Sequence[Sequence[float]]
) -> list[int]:
    """Those between two corners, or the nearest to one point, as the body stood at the start."""
    particles, scale = world.particle_grid(body), np.array(world.body_model.bodies[body - 1].size)
    if space == "world":
        position, rotation = world.first_pose(body)
        particles, scale = position + particles * scale @ np.transpose(rotation), np.ones(3)
    if len(points) == 1:
        return [int(np.linalg.norm((particles - np.array(points[0])) * scale, axis=1).argmin())]
    low, high = np.array(points[0]) - _EDGE, np.array(points[1]) + _EDGE
    chosen: list[int] = np.flatnonzero(((low <= particles) & (particles <= high)).all(1)).tolist()
    if not chosen:
        raise ModelError(
            f"{key}: its box holds no particle; widen it (the body spans -0.5 to 0.5, "
            'unless space = "world")'
        )
    return chosen
