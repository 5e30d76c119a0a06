"""One body's variables: the forces that go to the stepper, and the motion that comes back."""

import math
from collections.abc import Iterator, Sequence

from shaftnet.core._base.variable import Variable

from .._common.geometry import (
    Triple,
    angles_of,
    compose,
    cross,
    rotation_of,
    to_body,
    to_world,
    turn,
    unwrap,
)
from .._common.state import Stateful
from .._common.variable_list import VariableList, live, output
from .chassis import ChassisCoupling
from .initial_pose import InitialPose
from .model import Body, BodyModel
from .motion import Motion, MotionSlices

_OUTPUTS = (
    *(output(axis, "m", f"Centre of mass along the world's {axis}") for axis in "xyz"),
    output("roll", "rad", "Angle about its x; the right side goes down"),
    output("pitch", "rad", "Angle about its y; the nose goes down"),
    output("yaw", "rad", "Angle about the world's z, to the left; unwrapped"),
    output("speed", "m/s", "Velocity along its own x"),
    output("sideSpeed", "m/s", "Velocity along its own y"),
    output("upSpeed", "m/s", "Velocity along its own z"),
    output("rollRate", "rad/s", "Spin about its own x"),
    output("pitchRate", "rad/s", "Spin about its own y"),
    output("yawRate", "rad/s", "Spin about its own z"),
    *(output(f"velocity{a.upper()}", "m/s", f"Velocity along the world's {a}") for a in "xyz"),
)


def _inputs(body: Body) -> Iterator[Variable]:
    for axis, start in zip("xyz", body.force, strict=True):
        meaning = f"Force at the centre of mass along the world's {axis}"
        yield live(f"force{axis.upper()}", "N", meaning, start)
    for axis, start in zip("xyz", body.torque, strict=True):
        yield live(f"torque{axis.upper()}", "N.m", f"Torque about the world's {axis}", start)


class RigidBody(Stateful):
    saved = ("_yaw", "_unforced")

    def __init__(
        self, variables: VariableList, initial: InitialPose, slices: MotionSlices, model: BodyModel
    ) -> None:
        body = initial.body
        self.slices = slices
        self.is_static = body.static
        self._values = variables.values
        self._inputs = variables.add("", body.name, () if body.static else _inputs(body))
        self._outputs = variables.add("bodies", body.name, _OUTPUTS)
        self._chassis = ChassisCoupling(variables, initial, model) if initial.corners else None
        self._mass = initial.total_mass
        self._drag = body.drag
        self._port_wrench = [0.0] * 6
        self._force: Triple = (0.0, 0.0, 0.0)
        self._yaw = body.initial_yaw
        # The acceleration from gravity, springs and contacts in the last tick, for the drag.
        self._unforced = [0.0, 0.0, 0.0]

    def begin(self, motion: Motion, accelerations: Sequence[float]) -> None:
        """Publishes the start, given the accelerations under `wrench(motion, 0)`."""
        rates = accelerations[self.slices.motion]
        if self._drag:
            self._unforced = [rates[axis] - self._force[axis] / self._mass for axis in range(3)]
        twist = self._report_pose(motion)
        if self._chassis:
            # In turning axes, d(velocity)/dt = acceleration − spin × velocity.
            rotation = rotation_of(motion.positions[self.slices.pose][3:])
            linear = zip(to_body(rotation, rates[:3]), cross(twist[3:], twist[:3]), strict=True)
            self._chassis.begin(twist, [*(a - b for a, b in linear), *rates[3:]])

    def receive(self, step: float) -> None:
        if self._chassis:
            self._port_wrench = self._chassis.receive(step)

    def wrench(self, motion: Motion, tick: float, world_torque: bool) -> tuple[float, ...]:
        """The force, in the world's axes, and the torque that the stepper holds over a tick."""
        velocities = motion.velocities[self.slices.motion]
        # The body turns under the force, so change axes as they will be half way through.
        attitude = motion.positions[self.slices.pose][3:]
        rotation = rotation_of(compose(attitude, turn(velocities[3:], tick / 2)))
        inputs, ports = self._values[self._inputs], self._port_wrench
        x, y, z = to_world(rotation, ports[:3])
        force = x + inputs[0], y + inputs[1], z + inputs[2]
        self._force = self._with_drag(force, velocities[:3], tick) if self._drag else force
        if world_torque:
            x, y, z = to_world(rotation, ports[3:])
            return *self._force, x + inputs[3], y + inputs[4], z + inputs[5]
        x, y, z = to_body(rotation, inputs[3:])
        return *self._force, x + ports[3], y + ports[4], z + ports[5]

    def _with_drag(self, force: Triple, velocity: Sequence[float], tick: float) -> Triple:
        """Adds the mean drag over the tick: exact on a straight line, and stable at any tick.

        dv/dt = a − k|v|v gives v(tick) = (v + a τ)/(1 + k|v| τ), τ = tanh(λ tick)/λ, λ² = k|a|.
        """
        mass = self._mass
        k = self._drag / mass
        pushed = [f / mass + a for f, a in zip(force, self._unforced, strict=True)]
        slowing = k * math.hypot(*velocity)
        phase = math.sqrt(k * math.hypot(*pushed)) * tick
        shortening = math.tanh(phase) / phase if phase else 1.0
        gain = shortening / (1 + slowing * shortening * tick)
        x, y, z = [
            mass * (gain * (a - slowing * v) - unforced)
            for a, v, unforced in zip(pushed, velocity, self._unforced, strict=True)
        ]
        return x, y, z

    def after_tick(self, before: Motion, after: Motion, tick: float) -> None:
        """Updates the unwrapped yaw, and the acceleration that the next tick's drag needs."""
        old, new = before.velocities[self.slices.motion], after.velocities[self.slices.motion]
        if self._drag:
            self._unforced = [
                (new[axis] - old[axis]) / tick - self._force[axis] / self._mass for axis in range(3)
            ]
        # Unwrap around the yaw that the spin predicts, which holds even past half a turn a tick.
        rotation = rotation_of(after.positions[self.slices.pose][3:])
        expected = self._yaw + to_world(rotation, new[3:])[2] * tick
        self._yaw = unwrap(math.atan2(rotation[1][0], rotation[0][0]), expected)

    def report(self, motion: Motion, step: float) -> None:
        twist = self._report_pose(motion)
        if self._chassis:
            self._chassis.report_ports(twist, step)

    def _report_pose(self, motion: Motion) -> tuple[float, ...]:
        """Writes the outputs of the body and its wheels, and gives its twist."""
        slices = self.slices
        pose, velocities = motion.positions[slices.pose], motion.velocities[slices.motion]
        centre, rotation = pose[:3], rotation_of(pose[3:])
        roll, pitch, yaw = angles_of(rotation)
        twist = *to_body(rotation, velocities[:3]), *velocities[3:]
        yaw = unwrap(yaw, self._yaw)
        self._values[self._outputs] = *centre, roll, pitch, yaw, *twist, *velocities[:3]
        if self._chassis:
            compressions = motion.positions[slices.compressions]
            self._chassis.report_wheels(centre, rotation, compressions, motion.loads[slices.wheels])
        return twist
