"""The poses and twists of the bodies, and the Jacobian rows of points and axes on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, suggest

from ..._common.geometry import (
    ORIGIN,
    ZERO,
    BodyFrame,
    Pose,
    cross,
    from_angles,
    minus,
    plus,
    rotation_of,
)
from ..constraints import JacobianRow, dense_rows
from ..initial_pose import InitialPose
from ..model import WORLD, BodyModel
from .flex import ParticleSet


class Kinematics:
    """The part of `JointedStepper` that follows the bodies' motion.

    A body's number survives a recompile: 0 is the world, then come the scene's bodies, then regions
    of soft ones. Vectors are in the world's axes.
    """

    body_model: BodyModel
    _model: Any
    _data: Any
    _mujoco: Any
    _predicted: tuple[float, list[Pose]] | None

    def _number_bodies(self, model: BodyModel, initial_poses: Sequence[InitialPose]) -> None:
        self.names = [WORLD, *(initial.body.name for initial in initial_poses)]
        self.poses = [ORIGIN]
        self.poses += (Pose(each.position, rotation_of(each.orientation)) for each in initial_poses)
        # The velocity of each centre, then the spin.
        self.twists: list[list[float]] = []
        self._particle_sets = {
            number: ParticleSet(body, body.soft)
            for number, body in enumerate(model.bodies, start=1)
            if body.soft
        }
        # The inverse of each mass, and of each mean moment.
        self.inverse_masses = [(0.0, 0.0)] + [
            (0.0, 0.0) if body.static else (1 / body.mass, 3 / sum(body.moments))
            for body in model.bodies
        ]
        self.frames = {name: BodyFrame(number, *ORIGIN) for number, name in enumerate(self.names)}
        for marker in model.markers:
            carrier = self.frames[marker.body]
            own = Pose(plus(ZERO, marker.position), rotation_of(from_angles(*marker.orientation)))
            self.frames[marker.name] = BodyFrame(carrier.body, *carrier.pose.then(own))

    def frame(self, key: str, name: str) -> BodyFrame:
        """The frame of a body, a marker or "world". `key` is the field that gave the name."""
        if name not in self.frames:
            hint = suggest(name, self.frames)
            raise ModelError(f"no such body or marker; {hint}").within(f"{key} = {name!r}")
        return self.frames[name]

    def particle_grid(self, body: int) -> Array:
        """A soft body's particles, in a box from −0.5 to 0.5."""
        return self._particle_sets[body].grid

    def particle_places(self, body: int) -> Array:
        """Where a soft body's particles are now, in the order of `particle_grid`."""
        return self._particle_sets[body].places(self._data.xpos)

    def add_region(self, body: int, particles: Sequence[int]) -> int:
        """Numbers some particles of a soft body as a body of their own. Only before assembly."""
        fields = self.body_model.bodies[body - 1]
        assert fields.soft
        particle_set = ParticleSet(fields, fields.soft, particles)
        self._particle_sets[len(self.names)] = particle_set
        self.names.append(self.names[body])
        whole = self.poses[body]
        self.poses.append(Pose(whole.point(particle_set.centre.tolist()), whole.rotation))
        self.inverse_masses.append((1 / particle_set.mass, 1 / particle_set.mean_moment))
        return len(self.names) - 1

    def is_soft(self, body: int) -> bool:
        return body in self._particle_sets

    def is_static(self, body: int) -> bool:
        return not self.inverse_masses[body][0]

    def along(self, body: int, point: Sequence[float], direction: Sequence[float]) -> JacobianRow:
        """The speed along `direction` of the body's material that is at `point`."""
        arm = minus(point, self.poses[body].position)
        return [(body, (*direction, *cross(arm, direction)))]

    def about(self, body: int, axis: Sequence[float]) -> JacobianRow:
        return [(body, (*ZERO, *axis))]

    def speed(self, jacobian: JacobianRow) -> float:
        total = 0.0
        for body, (a, b, c, d, e, f) in jacobian:
            u, v, w, p, q, r = self.twists[body]
            total += a * u + b * v + c * w + d * p + e * q + f * r
        return total

    def free_mobility(self, jacobian: JacobianRow) -> float:
        """Estimates J M⁻¹ Jᵀ for a row, as if no joint held its bodies."""
        return sum(
            self.inverse_masses[body][part // 3] * wrench[part] ** 2
            for body, wrench in jacobian
            for part in range(6)
        )

    def predict(self, h: float) -> list[Pose]:
        """The poses after a sub-step with no acceleration in any of MuJoCo's coordinates."""
        if self._predicted is None or self._predicted[0] != h:
            scratch = self._scratch
            scratch.qpos[:] = self._data.qpos
            self._mujoco.mj_integratePos(self._model, scratch.qpos, self._data.qvel, h)
            self._mujoco.mj_kinematics(self._model, scratch)
            self._predicted = h, self._poses_in(scratch)
        return self._predicted[1]

    def _bind_bodies(self) -> None:
        model, data = self._model, self._data
        self._ids = np.array([model.body(name).id for name in self.names])
        self._scratch = self._mujoco.MjData(model)
        self._body_jacobians = np.zeros((len(self.names), 6, model.nv))
        # From MuJoCo's speeds to all twists.
        self._to_twists: Array = self._body_jacobians.reshape(-1, model.nv)
        self._moving = [
            (jacobian[:3], jacobian[3:], int(self._ids[body]))
            for body, jacobian in enumerate(self._body_jacobians)
            if not (self.is_static(body) or self.is_soft(body))
        ]
        self._mujoco.mj_kinematics(model, data)
        self._mujoco.mj_comPos(model, data)
        for particle_set in self._particle_sets.values():
            particle_set.bind(self._mujoco, model, data)

    def _matrix(self, jacobians: Sequence[JacobianRow]) -> Array:
        """The rows as a matrix over MuJoCo's speeds."""
        return dense_rows(jacobians, len(self.names)) @ self._to_twists

    def _poses_in(self, data: Any) -> list[Pose]:
        positions, rotations = data.xpos[self._ids], data.xmat[self._ids].reshape(-1, 3, 3)
        for body, particle_set in self._particle_sets.items():
            positions[body], rotations[body] = particle_set.pose(data.xpos)
        return list(map(Pose, positions.tolist(), rotations.tolist()))

    def _locate(self) -> None:
        """Brings poses, Jacobians and twists up to MuJoCo's state."""
        mujoco, model, data = self._mujoco, self._model, self._data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self.poses = self._poses_in(data)
        for linear, angular, body_id in self._moving:
            mujoco.mj_jacBodyCom(model, data, linear, angular, body_id)
        for body, particle_set in self._particle_sets.items():
            rotation = np.array(self.poses[body].rotation)
            self._body_jacobians[body] = particle_set.jacobian(data.xpos, rotation)
        self.twists = (self._body_jacobians @ data.qvel).tolist()
        self._predicted = None

    def _quaternion(self, body: int) -> list[float]:
        quaternion = np.empty(4)
        self._mujoco.mju_mat2Quat(quaternion, np.ravel(self.poses[body].rotation))
        numbers: list[float] = quaternion.tolist()
        return numbers
