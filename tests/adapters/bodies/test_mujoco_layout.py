"""What `solver_rows.py` assumes of MuJoCo's solver, which MuJoCo does not promise.

If one of these fails after a change of MuJoCo's version, no result with joints can be trusted.
"""

import math

import mujoco
import numpy as np
import pytest

from shaftnet.adapters._bodies.constraints import ConstraintRow
from shaftnet.adapters._bodies.mujoco.solver_rows import (
    SolverRows,
    active_contacts,
    add_placeholders,
)

H, MASS, G = 0.01, 2.0, 10.0
KINDS = mujoco.mjtConstraint
# A free ball, and other bodies that give MuJoCo one row of its own of each kind: an equality, dry
# friction, a limit, and a contact, which has three.
MODEL = f"""
<mujoco>
  <option timestep="{H}" gravity="0 0 -{G}" jacobian="dense" cone="elliptic" tolerance="1e-12">
    <flag island="disable"/>
  </option>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body name="ball" pos="0 0 5"><freejoint/><geom size="0.1" mass="{MASS}"/></body>
    <body pos="1 0 0.0999"><freejoint/><geom size="0.1" mass="1"/></body>
    <body pos="2 0 5">
      <joint name="slide" type="slide" frictionloss="1" range="0.1 1"/><geom size="0.1"/>
    </body>
  </worldbody>
  <equality><joint joint1="slide"/></equality>
</mujoco>
"""


def row(axis, speed, **fields):
    """On the ball, along one of the world's axes."""
    return ConstraintRow([(0, np.eye(6)[axis])], speed, **fields)


def laid_out(*rows):
    spec = mujoco.MjSpec.from_string(MODEL)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    add_placeholders(mujoco, spec, 4)
    model = spec.compile()
    data = mujoco.MjData(model)
    solver_rows = SolverRows(mujoco, model, data, 4, np.array([[1 / MASS, 1.0]]))
    solver_rows.lay_out(rows, np.eye(6, model.nv))
    mujoco.mj_forward(model, data)
    return model, data, solver_rows


def solved(*rows):
    model, data, solver_rows = laid_out(*rows)
    solver_rows.write(H)
    mujoco.mj_fwdAcceleration(model, data)
    mujoco.mj_fwdConstraint(model, data)
    solver_rows.read(H)
    return model, data


def test_placeholders_are_the_last_friction_rows_and_the_last_limit_rows():
    model, data, _ = laid_out(row(0, 0, low=0), row(1, 0), row(2, 0, low=-1, high=1))
    assert (data.ne, data.nf, data.nl) == (1, 3, 2)
    assert [KINDS(kind).name.removeprefix("mjCNSTR_") for kind in data.efc_type] == [
        *("EQUALITY", "FRICTION_DOF", "FRICTION_TENDON", "FRICTION_TENDON"),
        *("LIMIT_JOINT", "LIMIT_TENDON", *["CONTACT_ELLIPTIC"] * 3),
    ]
    assert data.efc_J.size == data.nefc * model.nv, "the Jacobian is no longer dense"


def test_only_the_placeholders_rows_are_overwritten():
    _, data, solver_rows = laid_out(row(0, 1, low=0), row(1, 1))
    before = data.efc_J.reshape(data.nefc, -1).copy()
    solver_rows.write(H)
    changed = (data.efc_J.reshape(data.nefc, -1) != before).any(axis=1)
    assert data.efc_type[changed].tolist() == [
        int(KINDS.mjCNSTR_FRICTION_TENDON),
        int(KINDS.mjCNSTR_LIMIT_TENDON),
    ]


@pytest.mark.parametrize(
    ("fields", "force", "saturated"),
    [
        ({}, MASS / H, False),
        ({"low": -10, "high": 30}, 30, True),
        ({"low": 0}, MASS / H, False),
        ({"high": 0}, 0, True),
        ({"low": 500}, 500, True),
        # force = damping (1 − force h / mass)
        ({"damping": 50}, 50 / (1 + 50 * H / MASS), False),
        ({"damping": 50, "per_inertia": True}, 50 * MASS / (1 + 50 * H), False),
    ],
    ids=["rigid", "capped", "stop", "open stop", "offset stop", "damper", "per inertia"],
)
def test_the_solver_obeys_what_is_written(fields, force, saturated):
    to_one = row(0, 1.0, **fields)
    hovering = row(2, 0.0, low=0, high=math.inf)
    _, data = solved(to_one, hovering)
    assert (to_one.force, to_one.saturated) == (pytest.approx(force, rel=1e-6), saturated)
    assert hovering.force == pytest.approx(MASS * G, rel=1e-6)
    assert data.qacc[:3] == pytest.approx([force / MASS, 0, 0], rel=1e-6, abs=1e-5)
    assert to_one.end_speed == pytest.approx(force * H / MASS, rel=1e-6)


def test_a_contact_that_sticks_has_its_normal_row_and_then_two_tangents():
    model, data = solved()
    jacobian, compliance = active_contacts(mujoco, model, data)
    directions = np.abs(jacobian[:, 6:9])
    assert directions[0] == pytest.approx([0, 0, 1])
    assert directions[1:].sum(axis=0) == pytest.approx([1, 1, 0])
    assert (compliance > 0).all()
