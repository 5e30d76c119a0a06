"""The six coordinates of one frame in another.

Travels are along the far frame's axes. The turn is split into a twist about one axis of the near
frame, and the swing that takes that axis off the far frame's. The other two angles are the
components of the swing's rotation vector. Only a swing of half a turn is singular.
"""

import math
from collections.abc import Sequence

from .._common.geometry import (
    Pose,
    Rotation,
    Triple,
    compose,
    cross,
    dot,
    minus,
    plus,
    product,
    rotation_of,
    scaled,
    to_body,
    transposed,
    turn,
    unit,
)

_NEAR_SINGULAR = 1e-9


class RelativePose:
    """`values` holds the three travels, the three angles, and the size of the swing."""

    def __init__(self, near: Pose, far: Pose, twisting: int) -> None:
        self.near, self.far = near, far
        self._order = x, y, z = twisting, (twisting + 1) % 3, (twisting + 2) % 3
        self._near_axes, self.far_axes = a, b = transposed(near.rotation), transposed(far.rotation)
        self._cosine, self._off_y, self._off_z = dot(b[x], a[x]), dot(b[y], a[x]), dot(b[z], a[x])
        sine = math.hypot(self._off_y, self._off_z)
        swing = math.atan2(sine, self._cosine)
        self._stretch = swing / max(sine, _NEAR_SINGULAR) if swing > 1e-6 else 1.0
        self.values = [*to_body(far.rotation, minus(near.position, far.position)), 0, 0, 0, swing]
        self.values[3 + x] = math.atan2(
            dot(b[z], a[y]) - dot(b[y], a[z]), dot(b[y], a[y]) + dot(b[z], a[z])
        )
        self.values[3 + y] = -self._stretch * self._off_z
        self.values[3 + z] = self._stretch * self._off_y

    def direction(self, index: int) -> Triple:
        """A coordinate's rate is this · the relative velocity, or spin, in the world's axes."""
        b = self.far_axes
        if index < 3:
            return b[index]
        x, y, z = self._order
        if index == 6:
            return unit(cross(b[x], self._near_axes[x]), b[y])
        if index == 3 + x:
            both = plus(b[x], self._near_axes[x])
            return scaled(both, 1 / max(1 + self._cosine, _NEAR_SINGULAR))
        # With θ the swing, and p the unit vector that the axis has swung toward:
        # d(swing vector) = [I + (θ cot θ − 1) p pᵀ − θ p xᵀ] · spin
        off = self._off_y if index == 3 + y else self._off_z
        sine_squared = max(self._off_y**2 + self._off_z**2, _NEAR_SINGULAR**2)
        correction = (
            (self._stretch * self._cosine - 1) / sine_squared if self.values[6] > 1e-4 else -1 / 3
        )
        toward = plus(scaled(b[y], self._off_y), b[z], self._off_z)
        return plus(plus(b[index - 3], toward, correction * off), b[x], -self._stretch * off)

    def far_rotation_without(self, locked: Sequence[int]) -> Rotation:
        """The far frame's rotation that would make the locked angles zero, and keep the others."""
        angles = [0.0 if index in locked else self.values[index] for index in (3, 4, 5)]
        twist = [0.0] * 3
        twist[self._order[0]], angles[self._order[0]] = angles[self._order[0]], 0.0
        relative = rotation_of(compose(turn(angles, 1), turn(twist, 1)))
        return product(self.near.rotation, transposed(relative))
