"""Free bodies and their wheels, stepped by MuJoCo with no Python between its sub-steps."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, SimulationError
from shaftnet.core._base.optional import import_mujoco

from ..initial_pose import InitialPose
from ..model import BodyModel
from ..motion import Motion, MotionSlices, motion_slices
from ..substeps import blow_up, count_steps
from .spec import describe

_MOST_ACCELERATION = 1e20


class FreeStepper:
    # Whether `apply` takes a torque in the world's axes, and not in the body's.
    takes_world_torque = False

    def __init__(self, model: BodyModel, initial_poses: Sequence[InitialPose]) -> None:
        mujoco = import_mujoco()

        # Left alone, MuJoCo writes its warnings to a file in the working directory.
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.getLogger("mujoco").info)
        self._mujoco = mujoco
        self.body_model = model
        self._initial_poses = initial_poses
        self.slices = motion_slices(initial_poses)
        self.max_sub_step = model.settings.max_sub_step
        self._state_kind = mujoco.mjtState.mjSTATE_INTEGRATION
        # Of each wheel's joint, its position and its speed, once the model is built.
        self._strut_places: tuple[Any, ...] = ()
        self._planes: Array = np.zeros((0, 7))

    def assemble(self) -> None:
        """Builds MuJoCo's model, in the state that the bodies start in."""
        self._compile(describe(self._mujoco, self.body_model, self._initial_poses, ()))
        for initial, own in zip(self._initial_poses, self.slices, strict=True):
            self._velocities[own.motion] = *initial.velocity, *initial.body.initial_spin
        self._offset_penetration()

    def _compile(self, spec: Any) -> None:
        try:
            self._model = spec.compile()
        except ValueError as error:
            raise ModelError(
                f"MuJoCo refuses the bodies ({' '.join(str(error).split())}); "
                "check that masses and sizes are in kg and m"
            ) from None
        self._data = data = self._mujoco.MjData(self._model)
        self._options = self._model.opt
        self._warnings = data.warning.number
        self._free_accelerations = data.qacc_smooth
        self._positions, self._velocities = data.qpos, data.qvel
        self._applied, self._loads = data.qfrc_applied, data.sensordata
        wheels = [corner.wheel for initial in self._initial_poses for corner in initial.corners]
        joints = np.array([self._model.body(wheel.name).jntadr[0] for wheel in wheels], np.intp)
        self._strut_places = joints, self._model.jnt_qposadr[joints], self._model.jnt_dofadr[joints]
        self._positions[self._strut_places[1]] = [
            compression for initial in self._initial_poses for compression in initial.compressions
        ]
        self.set_springs(self._springs)
        self.set_planes(self._planes)

    def set_planes(self, planes: Array) -> None:
        """On an uneven road, holds the point and the quaternion of the plane under each wheel."""
        self._planes = planes
        if self._strut_places and len(planes):
            count = len(planes)
            self._data.mocap_pos[:count], self._data.mocap_quat[:count] = np.hsplit(planes, [3])

    def set_springs(self, springs: Array) -> None:
        """Holds each strut's stiffness, compression of no force and damping until the next call."""
        self._springs = springs
        if self._strut_places and len(springs):
            model, (joints, positions, dofs) = self._model, self._strut_places
            model.jnt_stiffness[joints], model.qpos_spring[positions] = springs.T[:2]
            model.dof_damping[dofs] = springs[:, 2]

    def _offset_penetration(self) -> None:
        """Gives each settled wheel a contact margin equal to its static penetration, so that it
        starts at rest."""
        model, data = self._model, self._data
        self._mujoco.mj_forward(model, data)
        rows = dict(zip(data.contact.geom2.tolist(), data.contact.efc_address, strict=True))
        for initial in self._initial_poses:
            for corner, load in zip(initial.corners, initial.static_loads or (), strict=False):
                geom = model.geom(corner.wheel.name)
                if (row := rows.get(geom.id)) is not None:
                    # At rest, load · R = k · depth / (1 + b h + k h²), with h the sub-step.
                    stiffness, b, impedance, _ = data.efc_KBIP[row]
                    k, h = stiffness * impedance, self.max_sub_step
                    geom.margin = max(load, 0) * data.efc_R[row] * (1 + b * h + k * h**2) / k
        # The only pairs are those of a wheel and its own plane.
        model.pair_margin[:] = (
            model.geom_margin[model.pair_geom1] + model.geom_margin[model.pair_geom2]
        )

    def motion(self) -> Motion:
        return Motion(self._positions.tolist(), self._velocities.tolist(), self._loads.tolist())

    def apply(self, slices: MotionSlices, wrench: Sequence[float]) -> None:
        """Holds a force and a torque on a body until the next call."""
        self._applied[slices.motion] = wrench

    def accelerations(self) -> list[float]:
        """The present rates of `velocities`. Also brings `loads` up to date."""
        # The discrete integrator would give their mean over a sub-step, so use Euler here.
        stepping = self._options.integrator
        self._options.integrator = self._mujoco.mjtIntegrator.mjINT_EULER
        self._mujoco.mj_forward(self._model, self._data)
        self._options.integrator = stepping
        rates: list[float] = self._data.qacc.tolist()
        return rates

    def advance(self, duration: float) -> None:
        count = count_steps(duration, self.max_sub_step)
        try:
            self._run_substeps(duration / count, count)
        except self._mujoco.FatalError as error:
            raise SimulationError(f"MuJoCo failed to step the bodies: {error}") from None

    def _run_substeps(self, h: float, count: int) -> None:
        self._options.timestep = h
        self._mujoco.mj_step(self._model, self._data, count)
        # A step checks the speeds that it starts from, not those that it ends with.
        self._mujoco.mj_checkVel(self._model, self._data)
        self._check_health()

    def _check_health(self) -> None:
        if any(self._warnings.tolist()):
            kind = self._mujoco.mjtWarning(int(self._warnings.argmax())).name
            raise blow_up(f"MuJoCo reports {kind}")
        # Where its cost overflows, the contact solver keeps its last answer and gives no warning.
        if not math.hypot(*self._free_accelerations.tolist()) < _MOST_ACCELERATION:
            raise blow_up("an acceleration overflows")

    def state(self) -> list[float]:
        state = np.empty(self._mujoco.mj_stateSize(self._model, self._state_kind))
        self._mujoco.mj_getState(self._model, self._data, state, self._state_kind)
        numbers: list[float] = state.tolist()
        return numbers

    def restore(self, state: Sequence[float]) -> None:
        self._mujoco.mj_resetData(self._model, self._data)
        self._mujoco.mj_setState(self._model, self._data, np.array(state), self._state_kind)
