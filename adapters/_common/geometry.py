"""Vectors and rotations on plain floats, which for one body beat NumPy several times over."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Triple = tuple[float, float, float]
# By rows; takes a body's axes to the world's.
Rotation = tuple[Triple, Triple, Triple]
Quaternion = tuple[float, float, float, float]

ZERO: Triple = (0.0, 0.0, 0.0)
X_AXIS: Triple = (1.0, 0.0, 0.0)
IDENTITY: Rotation = (X_AXIS, (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Pose(NamedTuple):
    position: Triple
    rotation: Rotation

    def point(self, local: Sequence[float]) -> Triple:
        """In the outer frame, a point given in this one."""
        return plus(self.position, to_world(self.rotation, local))

    def local(self, point: Sequence[float]) -> Triple:
        return to_body(self.rotation, minus(point, self.position))

    def then(self, inner: "Pose") -> "Pose":
        """In the outer frame, a frame given in this one."""
        return Pose(self.point(inner.position), product(self.rotation, inner.rotation))

    def relative(self, other: "Pose") -> "Pose":
        """In this frame, a frame given in the outer one."""
        return Pose(self.local(other.position), product(transposed(self.rotation), other.rotation))


ORIGIN = Pose(ZERO, IDENTITY)


class Move(NamedTuple):
    """A turn about the world's origin, and then a shift."""

    shift: Triple
    turn: Quaternion = (1.0, 0.0, 0.0, 0.0)

    def of(self, pose: Sequence[float]) -> tuple[float, ...]:
        """Moves a position and a quaternion, given as seven numbers."""
        position = plus(self.shift, to_world(rotation_of(self.turn), pose[:3]))
        return *position, *compose(self.turn, pose[3:])


class BodyFrame(NamedTuple):
    """A frame that is fixed in a body, which goes by its number."""

    body: int
    position: Triple
    rotation: Rotation

    @property
    def pose(self) -> Pose:
        return Pose(self.position, self.rotation)


def cross(a: Sequence[float], b: Sequence[float]) -> Triple:
    (ax, ay, az), (bx, by, bz) = a, b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def dot(a: Sequence[float], b: Sequence[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def plus(a: Sequence[float], b: Sequence[float], times: float = 1.0) -> Triple:
    """a + times · b"""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


def minus(a: Sequence[float], b: Sequence[float]) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scaled(vector: Sequence[float], factor: float) -> Triple:
    return factor * vector[0], factor * vector[1], factor * vector[2]


def perpendicular_part(vector: Sequence[float], axis: Sequence[float]) -> Triple:
    """What is left of `vector` without its part along the unit vector `axis`."""
    return plus(vector, axis, -dot(vector, axis))


def unit(vector: Sequence[float], otherwise: Triple = X_AXIS) -> Triple:
    """`otherwise` stands for a vector too short to have a direction."""
    length = math.hypot(*vector)
    return scaled(vector, 1 / length) if length > 1e-12 else otherwise


def transposed(rotation: Rotation) -> Rotation:
    (a, b, c), (d, e, f), (g, h, i) = rotation
    return (a, d, g), (b, e, h), (c, f, i)


def product(first: Rotation, second: Rotation) -> Rotation:
    """`first`, then `second` about the axes that `first` leaves."""
    return to_body(second, first[0]), to_body(second, first[1]), to_body(second, first[2])


def unwrap(angle: float, expected: float) -> float:
    """`angle`, plus the whole turns that bring it nearest to `expected`."""
    return angle + math.tau * round((expected - angle) / math.tau)


def to_world(rotation: Rotation, vector: Sequence[float]) -> Triple:
    (a, b, c), (d, e, f), (g, h, i) = rotation
    x, y, z = vector
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


def to_body(rotation: Rotation, vector: Sequence[float]) -> Triple:
    (a, b, c), (d, e, f), (g, h, i) = rotation
    x, y, z = vector
    return a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z


def rotation_of(quaternion: Sequence[float]) -> Rotation:
    w, x, y, z = quaternion
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


def compose(first: Sequence[float], second: Sequence[float]) -> Quaternion:
    """`first`, then `second` about the axes that `first` leaves."""
    (a, b, c, d), (w, x, y, z) = first, second
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def inverse(quaternion: Sequence[float]) -> Quaternion:
    w, x, y, z = quaternion
    return w, -x, -y, -z


def align_x(axis: Sequence[float]) -> Rotation:
    """The shortest rotation that takes x on to `axis`. For −x, it is half a turn about z."""
    x, y, z = unit(axis)
    size = math.hypot(1 + x, y, z)
    return rotation_of(((1 + x) / size, 0.0, -z / size, y / size) if size > 1e-7 else (0, 0, 0, 1))


def turn(spin: Sequence[float], duration: float) -> Quaternion:
    """The rotation that a constant angular velocity makes in `duration`."""
    x, y, z = spin
    rate = math.hypot(x, y, z)
    half_angle = rate * duration / 2
    scale = math.sin(half_angle) / rate if rate else 0.0
    return math.cos(half_angle), x * scale, y * scale, z * scale


def from_angles(roll: float, pitch: float, yaw: float) -> Quaternion:
    """ISO 8855: yaw about z, then pitch about the new y, then roll about the new x."""
    return compose(compose(turn((0, 0, 1), yaw), turn((0, 1, 0), pitch)), turn((1, 0, 0), roll))


def angles_of(rotation: Rotation) -> Triple:
    (xx, _, _), (yx, _, _), (zx, zy, zz) = rotation
    return math.atan2(zy, zz), math.atan2(-zx, math.hypot(xx, yx)), math.atan2(yx, xx)
