"""The bodies and wheels as a MuJoCo model. No other module touches MuJoCo."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaftnet.core._errors import ModelError, SimulationError

from ._body_model import BodyModel
from ._geometry import from_angles, rotation_of, to_world
from ._shapes import half_sizes
from ._stance import Stance

# Collision groups. A wheel meets only the ground, the one surface that a tyre can push along.
_SHAPES, _WHEELS = 1, 2
# As hard as MuJoCo makes a contact or a stop.
_IMPEDANCE = (0.9999, 0.9999, 0.001, 0.5, 2.0)
# A wheel that hard would sink by under a micron. MuJoCo's own errors in a turn are larger, and
# would lift it off the ground for a sub-step, with no load and so no grip.
_WHEEL_IMPEDANCE = 0.99
# A wheel is a point mass here: the network holds its spin inertia.
_POINT_GYRATION_SQUARED = 1e-10
_MOST_ACCELERATION = 1e20
# A host's fixed step varies in its last bits, which must not change a count of sub-steps.
ROUNDING = 1e-6


def pieces(duration: float, longest: float) -> int:
    return max(1, math.ceil(duration / longest - ROUNDING))


@dataclass(frozen=True, slots=True)
class Address:
    """Where a body and its wheels are in the engine's arrays."""

    # Of `positions`: the centre of mass, then a quaternion.
    pose: slice
    compressions: slice
    # Of `velocities` and `applied`: linear in the world's axes, then angular in the body's.
    motion: slice
    # Of `loads`.
    wheels: slice


class Engine:
    def __init__(self, model: BodyModel, stances: Sequence[Stance]) -> None:
        import mujoco

        # Left alone, MuJoCo writes its warnings to a file in the working directory.
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.getLogger("mujoco").info)
        self._mujoco = mujoco
        self._max_sub_step = model.settings.max_sub_step
        try:
            self._model = _describe(mujoco, model, stances).compile()
        except ValueError as error:
            raise ModelError(
                f"MuJoCo refuses the bodies ({' '.join(str(error).split())}); "
                "check that masses and sizes are in kg and m"
            ) from None
        self._data = mujoco.MjData(self._model)
        self._options = self._model.opt
        self._state_kind = mujoco.mjtState.mjSTATE_INTEGRATION
        self._warnings = self._data.warning.number
        self._free_accelerations = self._data.qacc_smooth
        self.positions = self._data.qpos
        self.velocities = self._data.qvel
        self.applied = self._data.qfrc_applied
        self.loads = self._data.sensordata
        self.addresses = _addresses(stances)
        for stance, address in zip(stances, self.addresses, strict=True):
            body = stance.body
            forward = to_world(rotation_of(stance.orientation), (body.initial_speed, 0, 0))
            self.positions[address.compressions] = stance.compressions
            self.velocities[address.motion] = (
                *np.add(forward, body.initial_velocity),
                *body.initial_spin,
            )
        self._offset_sinking(stances)

    def _offset_sinking(self, stances: Sequence[Stance]) -> None:
        """Raises each settled wheel's contact by what its load sinks it, so it starts at rest."""
        model, data = self._model, self._data
        self._mujoco.mj_forward(model, data)
        rows = dict(zip(data.contact.geom2.tolist(), data.contact.efc_address, strict=True))
        for stance in stances:
            for corner, load in zip(stance.corners, stance.static_loads or (), strict=False):
                geom = model.geom(corner.wheel.name)
                if (row := rows.get(geom.id)) is not None:
                    # At rest, load · R = k · depth / (1 + b h + k h²), with h the sub-step.
                    stiffness, b, impedance, _ = data.efc_KBIP[row]
                    k, h = stiffness * impedance, self._max_sub_step
                    geom.margin = max(load, 0) * data.efc_R[row] * (1 + b * h + k * h**2) / k

    def accelerations(self) -> list[float]:
        """The present rates of `velocities`. Also brings `loads` up to date."""
        # The discrete integrator would give their mean over a sub-step.
        stepping = self._options.integrator
        self._options.integrator = self._mujoco.mjtIntegrator.mjINT_EULER
        self._mujoco.mj_forward(self._model, self._data)
        self._options.integrator = stepping
        rates: list[float] = self._data.qacc.tolist()
        return rates

    def advance(self, duration: float) -> None:
        count = pieces(duration, self._max_sub_step)
        self._options.timestep = duration / count
        try:
            self._mujoco.mj_step(self._model, self._data, count)
            # A step checks the speeds that it starts from, not those that it ends with.
            self._mujoco.mj_checkVel(self._model, self._data)
        except self._mujoco.FatalError as error:
            raise SimulationError(f"MuJoCo failed to step the bodies: {error}") from None
        if any(self._warnings.tolist()):
            kind = self._mujoco.mjtWarning(int(self._warnings.argmax())).name
            raise _blow_up(f"MuJoCo reports {kind}")
        # Where its cost overflows, the contact solver keeps its last answer and gives no warning.
        if not math.hypot(*self._free_accelerations.tolist()) < _MOST_ACCELERATION:
            raise _blow_up("an acceleration overflows")

    def state(self) -> list[float]:
        state = np.empty(self._mujoco.mj_stateSize(self._model, self._state_kind))
        self._mujoco.mj_getState(self._model, self._data, state, self._state_kind)
        numbers: list[float] = state.tolist()
        return numbers

    def restore(self, state: Sequence[float]) -> None:
        self._mujoco.mj_resetData(self._model, self._data)
        self._mujoco.mj_setState(self._model, self._data, np.array(state), self._state_kind)


def _blow_up(cause: str) -> SimulationError:
    return SimulationError(
        f"the bodies blew up ({cause}); "
        "check the forces and impulses on them, or lower `maxSubStep`"
    )


def _addresses(stances: Sequence[Stance]) -> list[Address]:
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


def _describe(mujoco: Any, model: BodyModel, stances: Sequence[Stance]) -> Any:
    spec = mujoco.MjSpec()
    spec.option.gravity = (0, 0, -model.settings.gravity)
    spec.option.timestep = model.settings.max_sub_step
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    # Otherwise a blow-up silently starts the run again.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    # Critically damped, and as quick as the sub-step can follow.
    response = (2 * model.settings.max_sub_step, 1.0)
    spec.default.geom.solref = spec.default.joint.solref_limit = response
    spec.default.geom.solimp = spec.default.joint.solimp_limit = _IMPEDANCE

    # A contact takes the larger `condim` and friction of its two sides, so the ground has least.
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(0, 0, 1),
        quat=from_angles(0, -math.atan(model.ground.grade), 0),
        contype=0,
        conaffinity=_SHAPES | _WHEELS,
        condim=1,
        friction=(0, 0, 0),
    )
    for stance in stances:
        _add_body(mujoco, spec, stance)
    return spec


def _add_body(mujoco: Any, spec: Any, stance: Stance) -> None:
    body = stance.body
    frame = spec.worldbody.add_body(
        name=body.name,
        pos=stance.position,
        quat=stance.orientation,
        mass=body.mass,
        inertia=body.moments,
        ipos=(0, 0, 0),
        explicitinertial=True,
    )
    frame.add_freejoint()
    if body.size and body.collides:
        frame.add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{body.shape.upper()}"),
            size=half_sizes(body.shape, body.size),
            contype=_SHAPES,
            conaffinity=_SHAPES,
            condim=3 if body.friction else 1,
            friction=(body.friction, 0, 0),
        )
    sphere = mujoco.mjtGeom.mjGEOM_SPHERE
    for corner in stance.corners:
        wheel = corner.wheel
        hub = frame.add_body(
            name=wheel.name,
            pos=wheel.position,
            mass=corner.mass,
            inertia=[corner.mass * _POINT_GYRATION_SQUARED] * 3,
            ipos=(0, 0, 0),
            explicitinertial=True,
        )
        hub.add_joint(
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=(0, 0, 1),
            stiffness=corner.stiffness,
            springref=-corner.preload / corner.stiffness,
            damping=corner.damping,
            range=(-corner.travel, corner.travel),
        )
        hub.add_geom(
            name=wheel.name,
            type=sphere,
            size=(wheel.radius, 0, 0),
            contype=_WHEELS,
            conaffinity=0,
            condim=1,
            friction=(0, 0, 0),
            priority=1,
            solimp=(_WHEEL_IMPEDANCE, _WHEEL_IMPEDANCE, *_IMPEDANCE[2:]),
        )
        hub.add_site(name=wheel.name, type=sphere, size=(2 * wheel.radius, 0, 0))
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_TOUCH, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=wheel.name
        )
