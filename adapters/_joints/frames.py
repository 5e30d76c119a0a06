"""The six coordinates of one frame in another, as the engine's joint_axes.c defines them."""

from collections.abc import Sequence

from .._bodies.mujoco.engine import call, new
from .._common.geometry import (
    Pose,
    Rotation,
    Triple,
    compose,
    product,
    rotation_of,
    transposed,
    turn,
)


class RelativePose:
    """`values` holds the three travels, the three angles, and the size of the swing."""

    def __init__(self, near: Pose, far: Pose, twisting: int) -> None:
        self._near, self._twisting, self._c = near, twisting, new("sn_relative")
        poses = (new("sn_pose", position=each[0], rotation=each[1]) for each in (near, far))
        call("sn_relate", *poses, twisting, self._c)
        self.values: list[float] = self._c.values[:]

    def direction(self, index: int) -> Triple:
        """A coordinate's rate is this · the relative velocity, or spin, in the world's axes."""
        way = new("sn_vector")
        call("sn_find_direction", self._c, index, way)
        return way.x, way.y, way.z

    def far_rotation_without(self, locked: Sequence[int]) -> Rotation:
        """The far frame's rotation that would make the locked angles zero, and keep the others."""
        angles = [0.0 if index in locked else self.values[index] for index in (3, 4, 5)]
        twist = [0.0] * 3
        twist[self._twisting], angles[self._twisting] = angles[self._twisting], 0.0
        relative = rotation_of(compose(turn(angles, 1), turn(twist, 1)))
        return product(self._near.rotation, transposed(relative))
