"""How finely each body's spin must be followed, given the joints that it hangs from."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..._common.geometry import (
    Pose,
    Triple,
    cross,
    minus,
    perpendicular_part,
    rotation_of,
    to_world,
)
from ..initial_pose import InitialPose
from ..topology import Branch

# The most that a body turns in one sub-step, in rad: if its axis can tilt, so that it nutates; and
# if it only shakes what carries it.
_TILTING_TURN, _SHAKING_TURN = 0.1, 0.25
# A pendulum on a ball joint that turns by less has larger errors than those of its tumbling.
_SWINGING_TURN = 0.02
# In m or rad.
_ALIGNED = 1e-6


class _Freedom(NamedTuple):
    """How a body can move, in the world's axes at the start."""

    joints: int = 0
    tilts: bool = False
    # Those of the last joint that turns. A ball joint and a free body have no axis.
    pivot: Triple | None = None
    axis: Triple | None = None


def _through(branch: Branch, pose: Pose, parent: _Freedom) -> _Freedom:
    if branch.freedom in (None, "SLIDE"):
        return parent._replace(joints=parent.joints + bool(branch.freedom))
    pivot, axis = pose.point(branch.anchor), to_world(pose.rotation, branch.axis)
    if branch.freedom == "BALL":
        return _Freedom(parent.joints + 1, True, pivot)
    crosses = parent.axis is not None and math.hypot(*cross(axis, parent.axis)) > _ALIGNED
    return _Freedom(parent.joints + 1, parent.tilts or crosses, pivot, axis)


def spin_limits(
    starts: Sequence[InitialPose], branches: Sequence[Branch]
) -> Iterator[dict[str, Any]]:
    """For each body, the members of its sn_link that sn_pace_of_links reads.

    A hinge's angle is exact at any speed. So a rotor on a fixed hinge has no limit, and nor has a
    balanced one whose axis keeps its direction.
    """
    poses = {s.body.name: Pose(s.position, rotation_of(s.orientation)) for s in starts}
    rigid = [s.body.name for s in starts if not (s.body.static or s.body.soft)]
    freedoms = {name: _Freedom(1, True, poses[name].position) for name in rigid}
    for branch in branches:
        parent = freedoms.get(branch.parent, _Freedom())
        freedoms[branch.child] = _through(branch, poses[branch.child], parent)
    roots = set(rigid).difference(branch.child for branch in branches)

    for body in (start.body for start in starts):
        joints, tilts, pivot, axis = freedoms.get(body.name, _Freedom())
        pose, most_turn, moments = poses[body.name], math.inf, [1.0] * 3
        if tilts and body.name not in roots:
            most_turn = _TILTING_TURN
        elif pivot and axis and joints > 1:
            offset = math.hypot(*perpendicular_part(minus(pose.position, pivot), axis))
            most_turn = _SHAKING_TURN if offset > _ALIGNED else math.inf
        if pivot and not axis:
            squares = [part**2 for part in pose.local(pivot)]
            pairs = zip(body.moments, squares, strict=True)
            moments = [own + body.mass * (sum(squares) - along) for own, along in pairs]
        swings = pivot is not None and math.dist(pivot, pose.position) > _ALIGNED
        yield {
            "most_turn": most_turn,
            "slow_turn": _SWINGING_TURN if swings else 0.0,
            "pivot_moments": tuple(moments),
            "tilts": tilts,
            "is_free": body.name in roots,
        }
