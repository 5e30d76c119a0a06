"""The path of an oar's blade, for users' tools and tests."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from shaftnet.core._base.errors import ModelError, short_repr
from shaftnet.core._declaration.fields import Number, checked

from .._common.geometry import scaled
from .laws import oar as law
from .model.actuators import Blade


class StrokePose(NamedTuple):
    """An oar's blade at one time, in the frame of the body that it rows.

    Attributes:
        point: The blade's centre, in m.
        velocity: That of the centre, in m/s.
        normal: The unit vector across its face. In the drive it points the way that it moves.
    """

    point: tuple[float, float, float]
    velocity: tuple[float, float, float]
    normal: tuple[float, float, float]


def stroke_pose(oar: Mapping[str, Any], time: float) -> StrokePose:
    """Find where an oar's blade is, as it rows at a command of 1.

    Args:
        oar: The `oar` table of a blade actuator, as a scene states it.
        time: Since a catch, in s.

    Returns:
        The blade's centre, velocity and normal, in the body's frame.

    Raises:
        ModelError: If the table or the time is not valid.
    """
    if not isinstance(oar, Mapping):
        raise ModelError(f"oar = {short_repr(oar)}: give a blade's `oar` table, as a dict")
    table: dict[str, Any] = {"name": "oar", "oar": oar}
    fields = Blade(**table).oar
    pose = law.stroke_pose(fields, checked("time", time, Number("", "s")) / fields.period)
    return StrokePose(pose.point, scaled(pose.velocity, 1 / fields.period), pose.normal)
