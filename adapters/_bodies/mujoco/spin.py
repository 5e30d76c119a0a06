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
# And if it is a link, or carries one. A link is hinged to a body that turns, and has more than this
# `_unbalance`, so that the inertia of the two changes much as they fold.
_LINKAGE_TURN, _LINK_UNBALANCE = 0.025, 0.1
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


def _unbalance(start: InitialPose, freedom: _Freedom) -> float:
    """How far its centre is from an axis that something carries, in its radii of gyration."""
    if not (freedom.pivot and freedom.axis and freedom.joints > 1):
        return 0.0
    offset = math.hypot(*perpendicular_part(minus(start.position, freedom.pivot), freedom.axis))
    return offset * math.sqrt(start.body.mass / max(start.body.moments)) * (offset > _ALIGNED)


def spin_limits(
    starts: Sequence[InitialPose], branches: Sequence[Branch]
) -> Iterator[dict[str, Any]]:
    """For each body, the members of its sn_link that sn_pace_of_world reads.

    A hinge's angle is exact at any speed. So a rotor on a fixed hinge has no limit, and nor has a
    balanced one whose axis keeps its direction.
    """
    poses = {s.body.name: Pose(s.position, rotation_of(s.orientation)) for s in starts}
    rigid = [s.body.name for s in starts if not (s.body.static or s.body.soft)]
    freedoms = {name: _Freedom(1, True, poses[name].position) for name in rigid}
    for branch in branches:
        parent = freedoms.get(branch.parent, _Freedom())
        freedoms[branch.child] = _through(branch, poses[branch.child], parent)
    numbers = {name: number for number, name in enumerate(poses, start=1)}
    parents = {branch.child: numbers.get(branch.parent, 0) for branch in branches}
    roots = set(rigid).difference(parents)

    unbalances = {
        start.body.name: _unbalance(start, freedoms.get(start.body.name, _Freedom()))
        for start in starts
    }
    linkage = set[str]()
    for branch in reversed(branches):
        is_link = branch.freedom and unbalances[branch.child] > _LINK_UNBALANCE
        has_turning_parent = freedoms.get(branch.parent, _Freedom()).pivot is not None
        if has_turning_parent and (is_link or branch.child in linkage):
            linkage |= {branch.child, branch.parent}

    for body in (start.body for start in starts):
        _, tilts, pivot, axis = freedoms.get(body.name, _Freedom())
        pose, most_turn, moments = poses[body.name], math.inf, [1.0] * 3
        if body.name in linkage:
            most_turn = _LINKAGE_TURN
        elif tilts and body.name not in roots:
            most_turn = _TILTING_TURN
        elif unbalances[body.name]:
            most_turn = _SHAKING_TURN
        if pivot and not axis:
            squares = [part**2 for part in pose.local(pivot)]
            pairs = zip(body.moments, squares, strict=True)
            moments = [own + body.mass * (sum(squares) - along) for own, along in pairs]
        swings = pivot is not None and math.dist(pivot, pose.position) > _ALIGNED
        yield {
            "most_turn": most_turn,
            "slow_turn": _SWINGING_TURN if swings else 0.0,
            "pivot": pose.local(pivot or pose.position),
            "pivot_moments": tuple(moments),
            "tilts": tilts,
            "is_free": body.name in roots,
            "parent": parents.get(body.name, 0),
        }
