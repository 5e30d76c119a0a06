"""Settled wheels and consistent speeds at the start, and the state of a recompiled model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from ..._common.geometry import rotation_of, to_world
from ..initial_pose import InitialPose

# Where the stated velocities leave a choice, a joint moves before a whole tree does.
_ROOT_WEIGHT = 1e-3
# In m/s². About that of a wheel which the ground lets go: its load over its own mass.
_STRUT_ACCELERATION = 200.0


def starting_speeds(
    mujoco: Any,
    model: Any,
    initial_poses: Sequence[InitialPose],
    matrices: Callable[[], tuple[Array, Array]],
) -> Array:
    """The speeds v that fit the stated velocities by least squares, with no motion in a lock.

    Velocities that are not stated follow from the joints. `matrices` gives those from v to the
    bodies' twists and to the locks' speeds.
    """
    stated, wanted = list[int](), list[float]()
    for body, initial in enumerate(initial_poses, start=1):
        if not initial.body.active:
            continue
        if initial.body.states_velocity:
            stated += range(6 * body, 6 * body + 3)
            wanted += initial.velocity
        if "initial_spin" in initial.body.model_fields_set:
            stated += range(6 * body + 3, 6 * body + 6)
            wanted += to_world(rotation_of(initial.orientation), initial.body.initial_spin)
    if not any(wanted):
        return np.zeros(model.nv)
    to_twists, locks = matrices()
    is_root = model.jnt_type[model.dof_jntid] == int(mujoco.mjtJoint.mjJNT_FREE)
    if not len(locks) and np.count_nonzero(is_root) == 6 * len(initial_poses):
        # The bodies are all free, so their speeds are independent and have unit rows.
        return np.asarray(wanted @ to_twists[stated])
    allowed = np.diag(np.where(is_root, _ROOT_WEIGHT, 1.0))
    if len(locks):
        _, sizes, directions = np.linalg.svd(locks @ allowed)
        allowed = allowed @ directions[np.count_nonzero(sizes > 1e-10) :].T
    left, sizes, right = np.linalg.svd(to_twists[stated] @ allowed, full_matrices=False)
    kept = sizes > 1e-10
    speeds: Array = allowed @ right[kept].T @ (left[:, kept].T @ wanted / sizes[kept])
    return speeds


def static_penetrations(
    mujoco: Any, model: Any, data: Any, initial_poses: Sequence[InitialPose]
) -> dict[str, float]:
    """How far each settled wheel would sink at the start. With that margin it starts at rest."""
    depths = {}
    mujoco.mj_forward(model, data)
    rows = dict(zip(data.contact.geom2.tolist(), data.contact.efc_address, strict=True))
    for initial in initial_poses:
        for corner, load in zip(initial.corners, initial.static_loads or (), strict=False):
            name = corner.wheel.name
            if (row := rows.get(model.geom(name).id)) is not None:
                # At rest, load · R = k · depth / (1 + b h + k h²), with h the sub-step.
                stiffness, b, impedance, _ = data.efc_KBIP[row]
                k, h = stiffness * impedance, model.opt.timestep
                depths[name] = max(load, 0) * data.efc_R[row] * (1 + b * h + k * h**2) / k
    return depths


def set_margins(model: Any, margins: Mapping[str, float]) -> None:
    for name, margin in margins.items():
        model.geom(name).margin = margin
    # The only pairs are those of a wheel and its own plane. MuJoCo drops a contact that parts by a
    # hair, so the strut would throw the wheel into the road, with no load for that sub-step.
    throw = _STRUT_ACCELERATION * model.opt.timestep**2
    own = model.geom_margin[model.pair_geom1] + model.geom_margin[model.pair_geom2]
    model.pair_margin[:] = own + throw


def carry_over(mujoco: Any, old_model: Any, old: Any, model: Any, data: Any) -> None:
    """Gives `data` the motion of `old`. The new model's trees are parts of the old one's."""
    mujoco.mj_kinematics(old_model, old)
    mujoco.mj_comPos(old_model, old)
    jacobian = np.zeros((6, old_model.nv))
    for number in range(model.njnt):
        joint, state = model.joint(number), data.joint(number)
        body = model.body(joint.bodyid[0])
        before = old_model.body(body.name)
        if joint.type[0] == int(mujoco.mjtJoint.mjJNT_FREE):
            mujoco.mj_jacBodyCom(old_model, old, jacobian[:3], jacobian[3:], before.id)
            twist = jacobian @ old.qvel
            state.qpos = *old.xpos[before.id], *old.xquat[before.id]
            state.qvel = *twist[:3], *twist[3:] @ old.xmat[before.id].reshape(3, 3)
        else:
            same = old.joint(before.jntadr[0] + number - body.jntadr[0])
            state.qpos, state.qvel = same.qpos, same.qvel
    for name in ("mocap_pos", "mocap_quat"):
        getattr(data, name)[:] = getattr(old, name)
