"""Free bodies and their wheels, stepped by MuJoCo with no Python between its sub-steps."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shaftnet.core._base.errors import ModelError, SimulationError

from ..initial_pose import InitialPose
from ..model import BodyModel
from .spec import describe

_MOST_ACCELERATION = 1e20
# A host's fixed step varies in its last bits, which must not change a count of sub-steps.
ROUNDING = 1e-6


def pieces(duration: float, longest: float) -> int:
    return max(1, math.ceil(duration / longest - ROUNDING))


@dataclass(frozen=True, slots=True)
class Address:
    """Where a body and its wheels are in a `Motion`, and in MuJoCo's arrays if all are free."""

    # Of `positions`: the centre of mass, then a quaternion.
    pose: slice
    compressions: slice
    # Of `velocities`: linear in the world's axes, then angular in the body's.
    motion: slice
    # Of `loads`.
    wheels: slice


class Motion(NamedTuple):
    """A copy of the engine's arrays, which are slow to read number by number."""

    positions: list[float]
    velocities: list[float]
    loads: list[float]


class Engine:
    # Whether `apply` takes a torque in the world's axes, and not in the body's.
    takes_world_torque = False

    def __init__(self, model: BodyModel, stances: Sequence[InitialPose]) -> None:
        import mujoco

        # Left alone, MuJoCo writes its warnings to a file in the working directory.
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.getLogger("mujoco").info)
        self.mujoco = mujoco
        self.body_model = model
        self.stances = stances
        self.addresses = _addresses(stances)
        self.max_sub_step = model.settings.max_sub_step
        self._state_kind = mujoco.mjtState.mjSTATE_INTEGRATION

    def assemble(self) -> None:
        """Builds MuJoCo's model, in the state that the bodies start in."""
        self._compile(describe(self.mujoco, self.body_model, self.stances, ()))
        for stance, address in zip(self.stances, self.addresses, strict=True):
            self._velocities[address.motion] = *stance.velocity, *stance.body.initial_spin
        self._offset_sinking()

    def _compile(self, spec: Any) -> None:
        try:
            self.model = spec.compile()
        except ValueError as error:
            raise ModelError(
                f"MuJoCo refuses the bodies ({' '.join(str(error).split())}); "
                "check that masses and sizes are in kg and m"
            ) from None
        self.data = data = self.mujoco.MjData(self.model)
        self._options = self.model.opt
        self._warnings = data.warning.number
        self._free_accelerations = data.qacc_smooth
        self._positions, self._velocities = data.qpos, data.qvel
        self._applied, self._loads = data.qfrc_applied, data.sensordata
        for stance in self.stances:
            for corner, compression in zip(stance.corners, stance.compressions, strict=True):
                data.joint(self.model.body(corner.wheel.name).jntadr[0]).qpos = compression

    def _offset_sinking(self) -> None:
        """Raises each settled wheel's contact by what its load sinks it, so it starts at rest."""
        model, data = self.model, self.data
        self.mujoco.mj_forward(model, data)
        rows = dict(zip(data.contact.geom2.tolist(), data.contact.efc_address, strict=True))
        for stance in self.stances:
            for corner, load in zip(stance.corners, stance.static_loads or (), strict=False):
                geom = model.geom(corner.wheel.name)
                if (row := rows.get(geom.id)) is not None:
                    # At rest, load · R = k · depth / (1 + b h + k h²), with h the sub-step.
                    stiffness, b, impedance, _ = data.efc_KBIP[row]
                    k, h = stiffness * impedance, self.max_sub_step
                    geom.margin = max(load, 0) * data.efc_R[row] * (1 + b * h + k * h**2) / k

    def motion(self) -> Motion:
        return Motion(self._positions.tolist(), self._velocities.tolist(), self._loads.tolist())

    def apply(self, address: Address, wrench: Sequence[float]) -> None:
        """Holds a force and a torque on a body until the next call."""
        self._applied[address.motion] = wrench

    def accelerations(self) -> list[float]:
        """The present rates of `velocities`. Also brings `loads` up to date."""
        # The discrete integrator would give their mean over a sub-step.
        stepping = self._options.integrator
        self._options.integrator = self.mujoco.mjtIntegrator.mjINT_EULER
        self.mujoco.mj_forward(self.model, self.data)
        self._options.integrator = stepping
        rates: list[float] = self.data.qacc.tolist()
        return rates

    def advance(self, duration: float) -> None:
        count = pieces(duration, self.max_sub_step)
        self._options.timestep = duration / count
        try:
            self.mujoco.mj_step(self.model, self.data, count)
            # A step checks the speeds that it starts from, not those that it ends with.
            self.mujoco.mj_checkVel(self.model, self.data)
        except self.mujoco.FatalError as error:
            raise SimulationError(f"MuJoCo failed to step the bodies: {error}") from None
        self._check_health()

    def _check_health(self) -> None:
        if any(self._warnings.tolist()):
            kind = self.mujoco.mjtWarning(int(self._warnings.argmax())).name
            raise blow_up(f"MuJoCo reports {kind}")
        # Where its cost overflows, the contact solver keeps its last answer and gives no warning.
        if not math.hypot(*self._free_accelerations.tolist()) < _MOST_ACCELERATION:
            raise blow_up("an acceleration overflows")

    def state(self) -> list[float]:
        state = np.empty(self.mujoco.mj_stateSize(self.model, self._state_kind))
        self.mujoco.mj_getState(self.model, self.data, state, self._state_kind)
        numbers: list[float] = state.tolist()
        return numbers

    def restore(self, state: Sequence[float]) -> None:
        self.mujoco.mj_resetData(self.model, self.data)
        self.mujoco.mj_setState(self.model, self.data, np.array(state), self._state_kind)


def blow_up(cause: str) -> SimulationError:
    return SimulationError(
        f"the bodies blew up ({cause}); "
        "check the forces and impulses on them, or lower `maxSubStep`"
    )


def _addresses(stances: Sequence[InitialPose]) -> list[Address]:
    addresses = []
    wheel = 0
    for bodies_before, stance in enumerate(stances):
        count = len(stance.corners)
        position, velocity = 7 * bodies_before + wheel, 6 * bodies_before + wheel
        addresses.append(
            Address(
                pose=slice(position, position + 7),
                compressions=slice(position + 7, position + 7 + count),
                motion=slice(velocity, velocity + 6),
                wheels=slice(wheel, wheel + count),
            )
        )
        wheel += count
    return addresses
