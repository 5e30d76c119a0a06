"""Keeps light links stable under heavy loads.

A force F on an arm r resists its body's turning like a spring of k = F·r, and a rope resists its
ends' swaying with k = F/length. MuJoCo takes such springs explicitly, so they need an inertia of
more than k·h²/4. A body with less is given more. That is of second order in the sub-step h, and
slight beside the inertia of the load that makes the force.
"""

from collections.abc import Sequence

import numpy as np

from .._bodies._mechanics import Mechanics
from .._bodies._rows import Row
from .._geometry import shortest_turn, to_body, to_world, transposed
from ._joint import Joint

_MARGIN = 2
_SHORTEST = 1e-3


class Ballast:
    """Raises the bodies' moments to suit the forces of the last sub-step."""

    def __init__(self, world: Mechanics, joints: Sequence[Joint]) -> None:
        self._world, self._joints = world, joints
        bodies = world.body_model.bodies
        self._bodies = [n for n, b in enumerate(bodies, start=1) if not (b.static or b.soft)]
        self._own = np.array([bodies[n - 1].moments for n in self._bodies]).reshape(-1, 3)
        # Those of the last sub-step that stood.
        self.moments = self._own
        self.follow_anchors()

    def follow_anchors(self) -> None:
        anchors = np.zeros((len(self._world.names), 3, len(self._joints)))
        for number, joint in enumerate(self._joints):
            for end in (joint.near, joint.far):
                anchors[end.body, :, number] = end.position
        squares = anchors[self._bodies] ** 2
        # Each anchor's distance from each principal axis.
        self._arms = np.sqrt(np.roll(squares, 1, axis=1) + np.roll(squares, 2, axis=1))

    def act(self, h: float) -> None:
        world = self._world
        needed = _MARGIN * h * h / 4 * (self._arms @ [joint.carried for joint in self._joints])
        self._tried = moments = np.maximum(self._own, needed)
        world.model.body_inertia[world.ids[self._bodies]] = moments
        for row in np.flatnonzero((moments > self.moments).any(axis=1)):
            # Added inertia must bring no energy with it, so it slows the spin: J ω² stays.
            body, slowing = self._bodies[row], np.sqrt(self.moments[row] / moments[row]) - 1
            rotation = world.poses[body].rotation
            impulse = moments[row] * slowing * to_body(rotation, world.twists[body][3:])
            world.push(world.about(body, to_world(rotation, impulse)), 1 / h)

    def follow(self) -> None:
        self.moments = self._tried


def steady_line(joint: Joint, direction: Sequence[float], length: float, h: float) -> None:
    """Adds inertia to the sway of a taut rope's or spring's ends, if they are too light."""
    world, (near, far) = joint.world, joint.frames
    mass = 1 / (world.mobility[joint.near.body][0] + world.mobility[joint.far.body][0])
    # A body may be shared between two ropes.
    lacking = _MARGIN * h * h / 2 * joint.carried / max(length, _SHORTEST) - mass / 2
    if lacking > 0:
        for across in transposed(shortest_turn(direction))[1:]:
            lever = joint.sliding(across, near.position, far.position)
            world.add(Row(lever, world.speed(lever), slope=lacking / h, idle=True))
