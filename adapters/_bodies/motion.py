"""The motion of all bodies and wheels as flat lists, and where each body is in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .initial_pose import InitialPose


@dataclass(frozen=True, slots=True)
class MotionSlices:
    """Where a body and its wheels are in a `Motion`, and in MuJoCo's arrays if all are free."""

    # Of `positions`: the centre of mass, then a quaternion.
    pose: slice
    compressions: slice
    # Of `velocities`: linear in the world's axes, then angular in the body's.
    motion: slice
    # Of `loads`.
    wheels: slice


class Motion(NamedTuple):
    """A copy of MuJoCo's arrays, which are slow to read number by number."""

    positions: list[float]
    velocities: list[float]
    loads: list[float]


def motion_slices(initial_poses: Sequence[InitialPose]) -> list[MotionSlices]:
    slices, wheel = [], 0
    for bodies_before, initial in enumerate(initial_poses):
        count = len(initial.corners)
        position, velocity = 7 * bodies_before + wheel, 6 * bodies_before + wheel
        pose, motion = slice(position, position + 7), slice(velocity, velocity + 6)
        compressions = slice(pose.stop, pose.stop + count)
        slices.append(MotionSlices(pose, compressions, motion, slice(wheel, wheel + count)))
        wheel += count
    return slices
