"""Where the bodies of a compiled model are, how they move, and the levers on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, suggest

from ..._common.geometry import (
    ORIGIN,
    ZERO,
    Pose,
    Rotation,
    Triple,
    cross,
    from_angles,
    minus,
    plus,
    rotation_of,
)
from ..initial_pose import InitialPose
from ..model import WORLD, BodyModel
from .constraints import JacobianRow
from .flex import Cloud


class Place(NamedTuple):
    """A frame that is fixed in a body."""

    body: int
    position: Triple
    rotation: Rotation

    @property
    def pose(self) -> Pose:
        return Pose(self.position, self.rotation)


class Kinematics:
    """Bodies go by numbers that outlast a compile: 0 is the world, then come the scene's bodies,
    then regions of soft ones. Vectors are in the world's axes."""

    model: Any
    data: Any
    mujoco: Any
    _ahead: tuple[float, list[Pose]] | None

    def _number_bodies(self, model: BodyModel, stances: Sequence[InitialPose]) -> None:
        self.names = [WORLD, *(stance.body.name for stance in stances)]
        self.poses = [ORIGIN, *(Pose(s.position, rotation_of(s.orientation)) for s in stances)]
        # The velocity of each centre, then the spin.
        self.twists: list[list[float]] = []
        self._clouds = {
            number: Cloud(body, body.soft)
            for number, body in enumerate(model.bodies, start=1)
            if body.soft
        }
        # The inverse of each mass, and of each mean moment.
        self.mobility = [(0.0, 0.0)] + [
            (0.0, 0.0) if body.static else (1 / body.mass, 3 / sum(body.moments))
            for body in model.bodies
        ]
        self.places = {name: Place(number, *ORIGIN) for number, name in enumerate(self.names)}
        for marker in model.markers:
            carrier = self.places[marker.body]
            own = Pose(plus(ZERO, marker.position), rotation_of(from_angles(*marker.orientation)))
            self.places[marker.name] = Place(carrier.body, *carrier.pose.then(own))

    def place(self, name: str) -> Place:
        """Of a body, a marker or "world"."""
        if name not in self.places:
            raise ModelError(f"no such body or marker; {suggest(name, self.places)}")
        return self.places[name]

    def add_region(self, body: int, cloud: Cloud) -> int:
        """Numbers some particles of a soft body as a body of their own. Only before assembly."""
        self._clouds[len(self.names)] = cloud
        self.names.append(self.names[body])
        whole = self.poses[body]
        self.poses.append(Pose(whole.point(cloud.centre.tolist()), whole.rotation))
        self.mobility.append((1 / cloud.mass, 1 / cloud.mean_moment))
        return len(self.names) - 1

    def is_soft(self, body: int) -> bool:
        return body in self._clouds

    def is_static(self, body: int) -> bool:
        return not self.mobility[body][0]

    def along(self, body: int, point: Sequence[float], direction: Sequence[float]) -> JacobianRow:
        """The speed along `direction` of the body's material that is at `point`."""
        arm = minus(point, self.poses[body].position)
        return [(body, (*direction, *cross(arm, direction)))]

    def about(self, body: int, axis: Sequence[float]) -> JacobianRow:
        return [(body, (*ZERO, *axis))]

    def speed(self, lever: JacobianRow) -> float:
        total = 0.0
        for body, (a, b, c, d, e, f) in lever:
            u, v, w, p, q, r = self.twists[body]
            total += a * u + b * v + c * w + d * p + e * q + f * r
        return total

    def free_mobility(self, lever: JacobianRow) -> float:
        """About the inverse inertia that a lever would meet if no joint held its bodies."""
        return sum(
            self.mobility[body][part // 3] * wrench[part] ** 2
            for body, wrench in lever
            for part in range(6)
        )

    def ahead(self, h: float) -> list[Pose]:
        """The poses after a sub-step with no acceleration in any of MuJoCo's coordinates."""
        if self._ahead is None or self._ahead[0] != h:
            scratch = self._scratch
            scratch.qpos[:] = self.data.qpos
            self.mujoco.mj_integratePos(self.model, scratch.qpos, self.data.qvel, h)
            self.mujoco.mj_kinematics(self.model, scratch)
            self._ahead = h, self._poses_in(scratch)
        return self._ahead[1]

    def _bind_bodies(self) -> None:
        model, data = self.model, self.data
        self.ids = np.array([model.body(name).id for name in self.names])
        self._scratch = self.mujoco.MjData(model)
        self._jacobians = np.zeros((len(self.names), 6, model.nv))
        # From MuJoCo's speeds to all twists.
        self.jacobian: Array = self._jacobians.reshape(-1, model.nv)
        self._moving = [
            (jacobian[:3], jacobian[3:], int(self.ids[body]))
            for body, jacobian in enumerate(self._jacobians)
            if not (self.is_static(body) or self.is_soft(body))
        ]
        self.mujoco.mj_kinematics(model, data)
        self.mujoco.mj_comPos(model, data)
        for cloud in self._clouds.values():
            cloud.bind(self.mujoco, model, data)

    def _poses_in(self, data: Any) -> list[Pose]:
        positions, rotations = data.xpos[self.ids], data.xmat[self.ids].reshape(-1, 3, 3)
        for body, cloud in self._clouds.items():
            positions[body], rotations[body] = cloud.pose(data.xpos)
        return list(map(Pose, positions.tolist(), rotations.tolist()))

    def _locate(self) -> None:
        """Brings poses, Jacobians and twists up to MuJoCo's state."""
        mujoco, model, data = self.mujoco, self.model, self.data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self.poses = self._poses_in(data)
        for linear, angular, body_id in self._moving:
            mujoco.mj_jacBodyCom(model, data, linear, angular, body_id)
        for body, cloud in self._clouds.items():
            self._jacobians[body] = cloud.jacobian(data.xpos, np.array(self.poses[body].rotation))
        self.twists = (self._jacobians @ data.qvel).tolist()
        self._ahead = None

    def _quaternion(self, body: int) -> list[float]:
        quaternion = np.empty(4)
        self.mujoco.mju_mat2Quat(quaternion, np.ravel(self.poses[body].rotation))
        numbers: list[float] = quaternion.tolist()
        return numbers
