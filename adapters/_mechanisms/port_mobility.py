"""The inverse inertia that ports meet over a step, with all that held in the last sub-step.

Too light a model of the bodies would let a network run on against a wall, and then ring. Too heavy
a one only makes it hear of a release a step late.
"""

from collections.abc import Sequence

import numpy as np

from shaftnet.core._base.arrays import Array

from .._bodies.mujoco.constraints import RIGID, JacobianRow, Row, spread
from .._bodies.mujoco.jointed_stepper import Mechanics


def _contact_rows(world: Mechanics) -> tuple[Array, Array]:
    """The Jacobian and the give of each contact direction that holds."""
    data, states = world.data, world.mujoco.mjtConstraintState
    holding: list[int] = []
    for first, count in zip(data.contact.efc_address.tolist(), data.contact.dim, strict=True):
        if first >= 0 and data.efc_force[first] > 0:
            sticks = data.efc_state[first] == states.mjCNSTRSTATE_QUADRATIC
            holding += range(first, first + (count if sticks else 1))
    return data.efc_J.reshape(-1, world.model.nv)[holding], data.efc_R[holding]


def _give(world: Mechanics, row: Row, step: float) -> float:
    """The speed that a row yields per unit of impulse."""
    free = world.free_mobility(row.lever) or 1.0
    return max(RIGID * free, (free if row.per_inertia else 1.0) / (row.slope * step))


def inverse_inertia(
    world: Mechanics,
    levers: Sequence[JacobianRow],
    rows: Sequence[Row],
    step: float,
    contacts: bool,
) -> Array:
    """W = G M⁻¹ Gᵀ − G M⁻¹ Cᵀ (C M⁻¹ Cᵀ + give)⁻¹ C M⁻¹ Gᵀ, with C the rows that hold."""
    holding = [row for row in rows if not row.saturated]
    jacobian = spread([*levers, *(row.lever for row in holding)], len(world.names)) @ world.jacobian
    gives = [_give(world, row, step) for row in holding]
    if contacts and world.data.ncon:
        touching, soft = _contact_rows(world)
        jacobian, gives = np.vstack([jacobian, touching]), [*gives, *soft]
    solved = np.empty_like(jacobian)
    world.mujoco.mj_solveM(world.model, world.data, solved, jacobian)
    inverse: Array = jacobian @ solved.T
    count = len(levers)
    if not gives:
        return inverse
    coupling, held = inverse[count:, :count], inverse[count:, count:] + np.diag(gives)
    return inverse[:count, :count] - coupling.T @ np.linalg.solve(held, coupling)


def factor(inverse: Array, least: Sequence[float]) -> tuple[Array, list[float]]:
    """L and D in L D Lᵀ, for a matrix that may be singular. D is at least `least`."""
    rest, levers, pivots = inverse.copy(), np.eye(len(least)), []
    for n, floor in enumerate(least):
        pivots.append(max(float(rest[n, n]), floor))
        if rest[n, n] > floor:
            levers[n + 1 :, n] = rest[n + 1 :, n] / rest[n, n]
            rest -= np.outer(levers[:, n], rest[n])
    return levers, pivots
