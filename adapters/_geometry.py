"""Rotations on plain floats: for one body at a time, these beat NumPy several times over."""

import math
from collections.abc import Sequence

Triple = tuple[float, float, float]
# By rows; takes a body's axes to the world's.
Rotation = tuple[Triple, Triple, Triple]
Quaternion = tuple[float, float, float, float]


def cross(a: Sequence[float], b: Sequence[float]) -> Triple:
    (ax, ay, az), (bx, by, bz) = a, b
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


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


def turn(spin: Sequence[float], duration: float) -> Quaternion:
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
