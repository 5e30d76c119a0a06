"""Writes our constraint rows into MuJoCo's solver, which solves them together with its contacts.

MuJoCo has no constraint for a swing cone, a capped motor or a rail, but its solver takes any
Jacobian. So the model carries placeholder tendons on an unused slider. A tendon's dry friction
reserves a two-sided row, and its limit a one-sided row, which we overwrite before the solve.
The `efc_*` arrays hold `ne` equality rows, `nf` friction rows, `nl` limit rows and then contacts.
MuJoCo does not promise this layout, so test_mujoco_layout.py checks it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array

from ..constraints import RIGID, ConstraintRow, dense_rows

_UNBOUNDED = 1e30
_PLACEHOLDER = "spare.rows"


def add_placeholders(mujoco: Any, spec: Any, count: int) -> None:
    """Adds `count` placeholder tendons. Call it last, so that their rows follow all others of their
    kind."""
    slider = spec.worldbody.add_body(
        name=_PLACEHOLDER, mass=1, inertia=(1, 1, 1), ipos=(0, 0, 0), explicitinertial=True
    )
    slider.add_joint(name=_PLACEHOLDER, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(1, 0, 0))
    for _ in range(count):
        # Out of its range, so that switching its limit on makes a row.
        spec.add_tendon(range=(1, 2), limited=False).wrap_joint(_PLACEHOLDER, 1)


class SolverRows:
    """Takes the rows of each sub-step through MuJoCo: `lay_out`, `write`, its solve, `read`."""

    def __init__(
        self, mujoco: Any, model: Any, data: Any, placeholders: int, inverse_masses: ArrayLike
    ) -> None:
        """`inverse_masses` has each body's inverse mass and inverse mean moment."""
        self._mujoco, self._model, self._data = mujoco, model, data
        self._bounded = model.tendon_frictionloss[model.ntendon - placeholders :]
        self._one_sided = model.tendon_limited[model.ntendon - placeholders :]
        # By body and part of its twist: a column for the inverse mass, and one for the moment's.
        self._weights = np.asarray(inverse_masses)[:, None] * np.repeat(np.eye(2), 3, axis=0)
        self._rows: list[ConstraintRow] = []

    def lay_out(self, rows: Sequence[ConstraintRow], to_twists: Array) -> None:
        """Reserves the rows, before MuJoCo makes its constraints. `to_twists` is the matrix from
        MuJoCo's speeds to the bodies' twists."""
        if len(rows) > len(self._bounded):
            raise RuntimeError("an extension added more rows than its `max_rows`")
        two_sided = [row for row in rows if math.isinf(row.low) == math.isinf(row.high)]
        one_sided = [row for row in rows if math.isinf(row.low) != math.isinf(row.high)]
        self._rows, self._split = two_sided + one_sided, len(two_sided)
        self._bounded[:], self._one_sided[:] = 0, 0
        self._bounded[: len(two_sided)], self._one_sided[: len(one_sided)] = 1, 1
        self._over_twists = dense_rows([row.jacobian for row in self._rows], len(self._weights))
        self.matrix = self._over_twists @ to_twists
        # The compliance of a row that has a force comes from masses alone. With the moments
        # counted, a small body on a long arm would make the row soft.
        linear, angular = (self._over_twists**2 @ self._weights.reshape(-1, 2)).T
        self._compliance = RIGID * np.where(linear > 0, linear, np.where(angular > 0, angular, 1.0))

    def write(self, h: float) -> None:
        """Overwrites the reserved rows, after MuJoCo has made its constraints."""
        data, rows, split = self._data, self._rows, self._split
        if not rows:
            return
        # force = offset + sign · f, where MuJoCo's f is within ±width, or is 0 or more.
        table = np.array([(row.speed, row.damping, *_bounds(row)) for row in rows])
        speed, damping, self._offset, self._sign, self._width = table.T
        if relative := [n for n, row in enumerate(rows) if row.per_inertia]:
            holding = [n for n, row in enumerate(rows) if row.is_lock]
            stacked = self.matrix[relative + holding]
            inverse = inverse_inertia(
                self._mujoco, self._model, data, stacked, self._compliance[holding]
            )
            damping[relative] /= np.maximum(inverse.diagonal(), self._compliance[relative])
        compliance = np.maximum(1 / (damping * h), self._compliance)
        bounded_end = data.ne + data.nf
        self._indices = np.arange(bounded_end - split, bounded_end - split + len(rows))
        self._indices[split:] += data.nl - (len(rows) - split)
        indices = self._indices
        # f = (aref − J · acceleration) / R
        wanted = (speed - self.matrix @ data.qvel) / h - compliance * self._offset
        data.efc_J.reshape(-1, self._model.nv)[indices] = self._sign[:, None] * self.matrix
        data.efc_aref[indices] = self._sign * wanted
        data.efc_R[indices], data.efc_D[indices] = compliance, 1 / compliance
        data.efc_frictionloss[indices] = self._width
        data.qfrc_applied += self._offset @ self.matrix

    def read(self, h: float) -> Array:
        """Fills in each row's force, and gives the wrenches that they put on the bodies."""
        if not self._rows:
            return np.zeros((len(self._weights), 6))
        solved = self._data.efc_force[self._indices]
        forces = self._offset + self._sign * solved
        saturated = np.where(self._width > 0, np.abs(solved) >= self._width, solved <= 0)
        end_speed = self.matrix @ (self._data.qvel + h * self._data.qacc)
        answers = zip(forces.tolist(), saturated.tolist(), end_speed.tolist(), strict=True)
        for row, answer in zip(self._rows, answers, strict=True):
            row.force, row.saturated, row.end_speed = answer
        wrenches: Array = (forces @ self._over_twists).reshape(-1, 6)
        return wrenches

    def spurious_work(self, h: float) -> float:
        """The work of the rows that should do none: h Σ force · mean speed."""
        before = (self.matrix @ self._data.qvel).tolist()
        pairs = zip(self._rows, before, strict=True)
        powers = (row.force * (row.end_speed + v) for row, v in pairs if row.workless)
        return h / 2 * sum(powers, 0.0)


def inverse_inertia(
    mujoco: Any, model: Any, data: Any, jacobian: Array, compliance: Sequence[float] | Array
) -> Array:
    """W = G M⁻¹ Gᵀ − G M⁻¹ Cᵀ (C M⁻¹ Cᵀ + R)⁻¹ C M⁻¹ Gᵀ, with M the mass matrix.

    `jacobian` stacks the rows G on the active constraints C, and R is C's `compliance`.
    """
    solved = np.empty_like(jacobian)
    mujoco.mj_solveM(model, data, solved, jacobian)
    inverse: Array = jacobian @ solved.T
    if not len(compliance):
        return inverse
    count = len(jacobian) - len(compliance)
    coupling, held = inverse[count:, :count], inverse[count:, count:] + np.diag(compliance)
    return inverse[:count, :count] - coupling.T @ np.linalg.solve(held, coupling)


def active_contacts(mujoco: Any, model: Any, data: Any) -> tuple[Array, Array]:
    """The Jacobian and the compliance of each loaded contact's normal, and of its tangents
    while it sticks."""
    rows: list[int] = []
    for first, count in zip(data.contact.efc_address.tolist(), data.contact.dim, strict=True):
        if first >= 0 and data.efc_force[first] > 0:
            sticks = data.efc_state[first] == mujoco.mjtConstraintState.mjCNSTRSTATE_QUADRATIC
            rows += range(first, first + (count if sticks else 1))
    return data.efc_J.reshape(-1, model.nv)[rows], data.efc_R[rows]


def _bounds(row: ConstraintRow) -> tuple[float, float, float]:
    """Offset, sign and width; the width of a one-sided row is 0."""
    low, high = row.low, row.high
    if math.isinf(low):
        return (0.0, 1.0, _UNBOUNDED) if math.isinf(high) else (high, -1.0, 0.0)
    if math.isinf(high):
        return low, 1.0, 0.0
    return (low + high) / 2, 1.0, max((high - low) / 2, 1 / _UNBOUNDED)
