"""The ground, the bodies and their wheels, described to MuJoCo."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.errors import ModelError

from ..._common.geometry import compose, inverse, rotation_of, to_body
from ..initial_pose import Corner, InitialPose, along_ground
from ..model import WORLD, BodyModel, half_sizes
from ..topology import Branch

# Collision groups. A wheel meets only the ground, the one surface that a tyre can push along.
SHAPES, _WHEELS = 1, 2
# As hard as MuJoCo makes a contact or a stop.
_IMPEDANCE = (0.9999, 0.9999, 0.001, 0.5, 2.0)
# A wheel that hard would sink by under a micron. MuJoCo's own errors in a turn are larger, and
# would lift it off the ground for a sub-step, with no load and so no grip.
_WHEEL_IMPEDANCE = 0.99
# A wheel is a point mass here: the network holds its spin inertia.
_POINT_GYRATION_SQUARED = 1e-10


def describe(
    mujoco: Any, model: BodyModel, initial_poses: Sequence[InitialPose], branches: Sequence[Branch]
) -> Any:
    """Parents come before their children in `branches`. A soft body gets only its frame."""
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
    spec.default.flex.solref, spec.default.flex.solimp = response, _IMPEDANCE

    if model.has_ground:
        # A contact takes the larger `condim` and friction of its sides, so the shape's count.
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=(0, 0, 1),
            quat=along_ground(model.ground),
            contype=0,
            conaffinity=SHAPES if model.ground.is_uneven else SHAPES | _WHEELS,
            condim=1,
            friction=(0, 0, 0),
        )
    by_name = {initial.body.name: initial for initial in initial_poses}
    children = {branch.child for branch in branches}
    for name, initial in by_name.items():
        if name not in children:
            frame = _add_body(mujoco, spec.worldbody, initial, None)
            if not (initial.body.static or initial.body.soft):
                frame.add_freejoint()
    for child, parent, freedom, anchor, axis in branches:
        base = None if parent == WORLD else by_name[parent]
        frame = _add_body(mujoco, spec.body(parent), by_name[child], base)
        if freedom:
            frame.add_joint(
                type=getattr(mujoco.mjtJoint, f"mjJNT_{freedom}"), pos=anchor, axis=axis
            )
    for name, initial in by_name.items():
        for corner in initial.corners:
            _add_wheel(mujoco, spec, spec.body(name), corner)
            if model.ground.is_uneven:
                _add_own_plane(mujoco, spec, corner.wheel.name)
    return spec


def _add_own_plane(mujoco: Any, spec: Any, wheel: str) -> None:
    """The road under one wheel, which the stepper moves. These are the first mocap bodies."""
    # No name of a user's has a line break.
    name, tyre = f"road\n{wheel}", spec.geom(wheel)
    spec.worldbody.add_body(mocap=True).add_geom(
        name=name, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), contype=0, conaffinity=0
    )
    spec.add_pair(geomname1=name, geomname2=wheel, condim=1, solref=tyre.solref, solimp=tyre.solimp)


def _add_body(mujoco: Any, parent: Any, initial: InitialPose, base: InitialPose | None) -> Any:
    body = initial.body
    position, orientation = initial.position, initial.orientation
    if base:
        offset = np.subtract(position, base.position).tolist()
        position = to_body(rotation_of(base.orientation), offset)
        orientation = compose(inverse(base.orientation), orientation)
    frame = parent.add_body(
        name=body.name, pos=position, quat=orientation, ipos=(0, 0, 0), explicitinertial=True
    )
    if not (body.static or body.soft):
        frame.mass, frame.inertia = body.mass, body.moments
    if body.size and body.collides and not body.soft:
        frame.add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{body.shape.upper()}"),
            size=half_sizes(body.shape, body.size),
            contype=SHAPES,
            conaffinity=SHAPES,
            condim=3 if body.friction else 1,
            friction=(body.friction, 0, 0),
        )
    return frame


def _add_wheel(mujoco: Any, spec: Any, frame: Any, corner: Corner) -> None:
    sphere = mujoco.mjtGeom.mjGEOM_SPHERE
    wheel = corner.wheel
    if wheel.tyre_stiffness:
        raise ModelError(
            f"wheel {wheel.name!r}: tyres are rigid in a scene that runs on MuJoCo, as one with "
            "joints or colliding shapes does; take `verticalStiffness` off its tyre, or set "
            "`collides = false` if only a shape is the cause"
        )
    hub = frame.add_body(
        name=wheel.name,
        pos=wheel.position,
        mass=corner.mass,
        inertia=[corner.mass * _POINT_GYRATION_SQUARED] * 3,
        ipos=(0, 0, 0),
        explicitinertial=True,
    )
    # The stepper sets its spring and damper.
    hub.add_joint(
        type=mujoco.mjtJoint.mjJNT_SLIDE,
        axis=(0, 0, 1),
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
