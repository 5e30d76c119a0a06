"""The simple solids. Cylinders and capsules lie along z."""

import math
from collections.abc import Sequence

SIZES = {
    "box": ("length", "width", "height"),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    # The length is that between the centres of its two caps.
    "capsule": ("radius", "length"),
}


def half_sizes(shape: str, size: Sequence[float]) -> list[float]:
    """Three distances from the centre, padded with zeros."""
    halves = [
        value if measure == "radius" else value / 2
        for measure, value in zip(SIZES[shape], size, strict=True)
    ]
    return [*halves, 0.0, 0.0][:3]


def solid_inertia(shape: str, size: Sequence[float], mass: float) -> tuple[float, float, float]:
    """Principal moments at uniform density."""
    if shape == "box":
        x, y, z = (mass * side * side / 12 for side in size)
        return y + z, x + z, x + y
    radius, length = size[0], 0.0 if shape == "sphere" else size[1]
    tube = mass if shape == "cylinder" else mass * length / (length + 4 * radius / 3)
    caps = mass - tube
    axial = (tube / 2 + 2 * caps / 5) * radius * radius
    # A hemisphere's centre of mass is 3r/8 from its flat face.
    across = tube * (3 * radius * radius + length * length) / 12 + caps * (
        2 * radius * radius / 5 + length * length / 4 + 3 * length * radius / 8
    )
    return across, across, axial


def reach(shape: str, size: Sequence[float], direction: Sequence[float]) -> float:
    """How far the solid extends along a unit vector given in its own axes."""
    x, y, z = map(abs, direction)
    first, second, third = half_sizes(shape, size)
    if shape == "box":
        return first * x + second * y + third * z
    return first * (math.hypot(x, y) if shape == "cylinder" else 1) + second * z
