"""Scalar constraints of our own, which MuJoCo solves together with its contacts.

MuJoCo has no constraint for a swing cone, a capped motor or a rail, but its solver takes any
Jacobian. So the model carries spare tendons on an idle slider. They make MuJoCo lay out rows of
the two kinds needed, bounded and one-sided, whose numbers are then replaced before the solve.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

# One speed of the bodies. Each term is a body, and the force and the torque about its centre that
# a unit of the matching generalised force puts on it. So speed = Σ wrench · twist.
JacobianRow = Sequence[tuple[int, Sequence[float]]]

# A rigid row yields this share of the acceleration that its force would give its bodies alone.
# That shares a load among redundant rows, and keeps the solve well conditioned.
RIGID = 1e-7
# In m or rad. A rigid row that misses by this in one sub-step is at odds with another.
_SLIP = 1e-3
_UNBOUNDED = 1e30
_SPARE = "spare.rows"


def scaled(lever: JacobianRow, factor: float) -> JacobianRow:
    return [(body, [factor * part for part in wrench]) for body, wrench in lever]


@dataclass(slots=True)
class Row:
    """Brings a lever to `speed` by the end of the sub-step, with a force from `low` to `high`.

    With a finite `slope`, force = slope · (speed − the lever's speed) within those bounds.
    """

    lever: JacobianRow
    speed: float
    low: float = -math.inf
    high: float = math.inf
    slope: float = math.inf
    # Part of the mechanism, so it counts in the inverse inertia while it holds.
    structural: bool = False
    # `slope` is per unit of the inertia that the lever meets.
    per_inertia: bool = False
    # It should do no work. A sub-step in which it does is halved.
    idle: bool = False
    # It is exact however far its bodies turn in a sub-step, as a gear mesh is.
    at_any_spin: bool = False
    # Once solved: the force, whether it stands at a bound, and the lever's speed.
    force: float = 0.0
    saturated: bool = False
    reached: float = 0.0

    @property
    def is_lock(self) -> bool:
        return self.structural and self.low == -self.high

    def is_overpowered(self, h: float) -> bool:
        """Once solved: it had to hold and could not, so its force means nothing."""
        is_rigid = self.slope == math.inf and not self.saturated
        return is_rigid and h * abs(self.reached - self.speed) > _SLIP


def describe_spares(mujoco: Any, spec: Any, count: int) -> None:
    """Must come last, so that these rows follow all others of their kind."""
    slider = spec.worldbody.add_body(
        name=_SPARE, mass=1, inertia=(1, 1, 1), ipos=(0, 0, 0), explicitinertial=True
    )
    slider.add_joint(name=_SPARE, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(1, 0, 0))
    for _ in range(count):
        # Out of its range, so that switching its limit on makes a row.
        spec.add_tendon(range=(1, 2), limited=False).wrap_joint(_SPARE, 1)


def spread(levers: Sequence[JacobianRow], body_count: int) -> Array:
    """The levers as a matrix over all bodies' twists."""
    matrix = np.zeros((len(levers), body_count, 6))
    terms = [(row, *term) for row, lever in enumerate(levers) for term in lever]
    if terms:
        rows, bodies, wrenches = zip(*terms, strict=True)
        np.add.at(matrix, (np.array(rows), np.array(bodies)), np.array(wrenches))
    return matrix.reshape(len(levers), 6 * body_count)


class Rows:
    """The rows of one sub-step, on their way through one compiled model."""

    def __init__(self, mujoco: Any, model: Any, data: Any, spare: int, mobility: Array) -> None:
        """`mobility` has each body's inverse mass and inverse mean moment."""
        self._mujoco, self._model, self._data = mujoco, model, data
        self._bounded = model.tendon_frictionloss[model.ntendon - spare :]
        self._one_sided = model.tendon_limited[model.ntendon - spare :]
        self._weights = np.zeros((len(mobility), 6, 2))
        self._weights[:, :3, 0], self._weights[:, 3:, 1] = mobility[:, :1], mobility[:, 1:]
        self._rows: list[Row] = []

    def lay_out(self, rows: Sequence[Row], jacobian: Array) -> None:
        """Before MuJoCo makes its constraints. `jacobian` takes its speeds to the twists."""
        if len(rows) > len(self._bounded):
            raise RuntimeError("an extension added more rows than its `most_rows`")
        two_sided = [row for row in rows if math.isinf(row.low) == math.isinf(row.high)]
        one_sided = [row for row in rows if math.isinf(row.low) != math.isinf(row.high)]
        self._rows, self._split = two_sided + one_sided, len(two_sided)
        self._bounded[:], self._one_sided[:] = 0, 0
        self._bounded[: len(two_sided)], self._one_sided[: len(one_sided)] = 1, 1
        self._levers = spread([row.lever for row in self._rows], len(self._weights))
        self.jacobian = self._levers @ jacobian
        # A force is weighed by masses alone: a small body on a long arm would make it soft.
        linear, angular = (self._levers**2 @ self._weights.reshape(-1, 2)).T
        self._give = RIGID * np.where(linear > 0, linear, np.where(angular > 0, angular, 1.0))

    def write(self, h: float) -> None:
        """After MuJoCo has made its constraints, and before it solves them."""
        data, rows, split = self._data, self._rows, self._split
        if not rows:
            return
        # force = offset + sign · MuJoCo's, which lies in ±width, or else is 0 or more.
        table = np.array([(row.speed, row.slope, *_bounds(row)) for row in rows])
        speed, slope, self._offset, self._sign, self._width = table.T
        if relative := [n for n, row in enumerate(rows) if row.per_inertia]:
            holding = [n for n, row in enumerate(rows) if row.is_lock]
            mobility = self._inverse_inertia(self.jacobian[relative], holding).diagonal()
            slope[relative] /= np.maximum(mobility, self._give[relative])
        softness = np.maximum(1 / (slope * h), self._give)
        bounded_end = data.ne + data.nf
        self._places = np.arange(bounded_end - split, bounded_end - split + len(rows))
        self._places[split:] += data.nl - (len(rows) - split)
        places = self._places
        # MuJoCo's force = (aref − J · acceleration) / R
        wanted = (speed - self.jacobian @ data.qvel) / h - softness * self._offset
        data.efc_J.reshape(-1, self._model.nv)[places] = self._sign[:, None] * self.jacobian
        data.efc_aref[places] = self._sign * wanted
        data.efc_R[places], data.efc_D[places] = softness, 1 / softness
        data.efc_frictionloss[places] = self._width
        data.qfrc_applied += self._offset @ self.jacobian

    def read(self, h: float) -> Array:
        """Fills in each row's force, and gives the wrenches that they put on the bodies."""
        if not self._rows:
            return np.zeros((len(self._weights), 6))
        solved = self._data.efc_force[self._places]
        forces = self._offset + self._sign * solved
        saturated = np.where(self._width > 0, np.abs(solved) >= self._width, solved <= 0)
        reached = self.jacobian @ (self._data.qvel + h * self._data.qacc)
        answers = zip(forces.tolist(), saturated.tolist(), reached.tolist(), strict=True)
        for row, answer in zip(self._rows, answers, strict=True):
            row.force, row.saturated, row.reached = answer
        wrenches: Array = (forces @ self._levers).reshape(-1, 6)
        return wrenches

    def idle_work(self, h: float) -> float:
        before = (self.jacobian @ self._data.qvel).tolist()
        pairs = zip(self._rows, before, strict=True)
        return h / 2 * sum((row.force * (row.reached + v) for row, v in pairs if row.idle), 0.0)

    def _inverse_inertia(self, jacobian: Array, holding: list[int]) -> Array:
        """G M⁻¹ Gᵀ − G M⁻¹ Cᵀ (C M⁻¹ Cᵀ + R)⁻¹ C M⁻¹ Gᵀ, with C the rows that hold."""
        count = len(jacobian)
        both = np.vstack([jacobian, self.jacobian[holding]])
        solved = np.empty_like(both)
        self._mujoco.mj_solveM(self._model, self._data, solved, both)
        inverse: Array = both @ solved.T
        if not holding:
            return inverse
        coupling = inverse[count:, :count]
        held = inverse[count:, count:] + np.diag(self._give[holding])
        return inverse[:count, :count] - coupling.T @ np.linalg.solve(held, coupling)


def _bounds(row: Row) -> tuple[float, float, float]:
    """Offset, sign and width; the width of a one-sided row is 0."""
    low, high = row.low, row.high
    if math.isinf(low):
        return (0.0, 1.0, _UNBOUNDED) if math.isinf(high) else (high, -1.0, 0.0)
    if math.isinf(high):
        return low, 1.0, 0.0
    return (low + high) / 2, 1.0, max((high - low) / 2, 1 / _UNBOUNDED)
