"""What a joint's ends name: a body, a marker, the world, or some particles of a soft body."""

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
    particles = world.particle_grid(frame.body)
    scale = np.array(body.size)
    if region.space == "world":
        position, rotation = world.pose(frame.body)
        particles, scale = position + particles * scale @ np.transpose(rotation), np.ones(3)
    if region.box:
        low, high = np.array(region.box.min) - _EDGE, np.array(region.box.max) + _EDGE
        chosen = np.flatnonzero(((low <= particles) & (particles <= high)).all(axis=1)).tolist()
    else:
        offsets = (particles - np.array(region.nearest)) * scale
        chosen = [int(np.linalg.norm(offsets, axis=1).argmin())]
    if not chosen:
        raise ModelError(
            f"{region_key}: its box holds no particle; widen it (the body spans -0.5 to 0.5, "
            'unless space = "world")'
        )
    return frame._replace(body=world.add_region(frame.body, chosen))
