"""Mass scaling, which keeps light links stable under heavy loads.

A force F on an arm r resists its body's turning with a geometric stiffness k = F·r, and a rope
resists its ends' swaying with k = F/length. MuJoCo integrates these explicitly, which is stable
only for an inertia above k·h²/4, so a body with less is given more. The addition is of second order
in the sub-step h, and slight beside the inertia of the load that makes the force.
"""

from collections.abc import Sequence

import numpy as np

from .._bodies.constraints import ConstraintRow
from .._bodies.extension import StepHooks
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._common.geometry import align_x, to_body, to_world, transposed
from .joint import Joint

_MARGIN = 2
_SHORTEST = 1e-3


class MassScaling(StepHooks):
    """Raises the bodies' moments to suit the forces of the last sub-step."""

    saved = ("_moments",)

    def __init__(self, world: JointedStepper, joints: Sequence[Joint]) -> None:
        self._world, self._joints = world, joints
        bodies = world.body_model.bodies
        self._bodies = [n for n, b in enumerate(bodies, start=1) if not (b.static or b.soft)]
        self._own = np.array([bodies[n - 1].moments for n in self._bodies]).reshape(-1, 3)
        # Those of the last accepted sub-step.
        self._moments = self._own
        self.begin_step(0.0)

    def begin_step(self, step: float) -> None:
        anchors = np.zeros((len(self._world.names), 3, len(self._joints)))
        for number, joint in enumerate(self._joints):
            for end in (joint.near, joint.far):
                anchors[end.body, :, number] = end.position
        squares = anchors[self._bodies] ** 2
        # Each anchor's distance from each principal axis.
        self._arms = np.sqrt(np.roll(squares, 1, axis=1) + np.roll(squares, 2, axis=1))

    def apply_forces(self, h: float) -> None:
        world = self._world
        needed = _MARGIN * h * h / 4 * (self._arms @ [joint.last_force for joint in self._joints])
        self._tried = moments = np.maximum(self._own, needed)
        world.set_moments(self._bodies, moments)
        for row in np.flatnonzero((moments > self._moments).any(axis=1)):
            # Added inertia must bring no energy with it, so it slows the spin: J ω² stays.
            body, slowing = self._bodies[row], np.sqrt(self._moments[row] / moments[row]) - 1
            rotation = world.poses[body].rotation
            impulse = moments[row] * slowing * to_body(rotation, world.twists[body][3:])
            world.apply_force(world.about(body, to_world(rotation, impulse)), 1 / h)

    def after_substep(self, h: float) -> None:
        self._moments = self._tried


def add_sway_inertia(joint: Joint, direction: Sequence[float], length: float, h: float) -> None:
    """Adds inertia to the sway of a taut rope's or spring's ends, if they are too light."""
    world, (near, far) = joint.world, joint.frames
    mass = 1 / (world.inverse_masses[joint.near.body][0] + world.inverse_masses[joint.far.body][0])
    # Twice the margin, since a body may hang between two ropes.
    lacking = _MARGIN * h * h / 2 * joint.last_force / max(length, _SHORTEST) - mass / 2
    if lacking > 0:
        for across in transposed(align_x(direction))[1:]:
            jacobian = joint.sliding(across, near.position, far.position)
            world.add_row(
                ConstraintRow(jacobian, world.speed(jacobian), damping=lacking / h, workless=True)
            )
