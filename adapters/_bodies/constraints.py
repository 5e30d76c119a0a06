"""Constraints on the bodies, one scalar row each, in terms that need no knowledge of MuJoCo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shaftnet.core._base.arrays import Array

# One generalised speed, as a sparse row of a Jacobian. Each term is a body's number and the wrench
# (force, then torque about its centre) that a unit generalised force puts on it:
# speed = Σ wrench · twist
JacobianRow = Sequence[tuple[int, Sequence[float]]]

# A rigid row's compliance, as a share of its bodies' inverse inertia. This regularisation shares a
# load among redundant rows, and keeps the solve well conditioned.
RIGID = 1e-7
# In m or rad. A rigid row that misses by this in one sub-step conflicts with another.
_MOST_MISS = 1e-3


@dataclass(slots=True)
class ConstraintRow:
    """Asks for `speed` at the end of the sub-step, with a force from `low` to `high`.

    With a finite `damping`, force = damping · (speed − end speed) within the bounds.
    """

    jacobian: JacobianRow
    speed: float
    low: float = -math.inf
    high: float = math.inf
    damping: float = math.inf
    # It is part of the mechanism (a lock, a rope or a mesh), not a motor, a stop or a spring.
    structural: bool = False
    # `damping` is per unit of the effective inertia along the row.
    per_inertia: bool = False
    # It should do no work. A sub-step in which it does is halved.
    workless: bool = False
    # It is exact however far its bodies turn in a sub-step, as a gear mesh is.
    at_any_spin: bool = False
    # Set by the solve: the force, whether that is at a bound, and the speed reached.
    force: float = 0.0
    saturated: bool = False
    end_speed: float = 0.0

    @property
    def is_lock(self) -> bool:
        return self.structural and self.low == -self.high

    def is_violated(self, h: float) -> bool:
        """Whether the solve missed this rigid row's speed, so that its force means nothing."""
        is_rigid = self.damping == math.inf and not self.saturated
        return is_rigid and h * abs(self.end_speed - self.speed) > _MOST_MISS


def dense_rows(jacobians: Sequence[JacobianRow], body_count: int) -> Array:
    """The rows as a dense matrix over all bodies' twists."""
    matrix = np.zeros((len(jacobians), body_count, 6))
    terms = [(row, *term) for row, jacobian in enumerate(jacobians) for term in jacobian]
    if terms:
        rows, bodies, wrenches = zip(*terms, strict=True)
        np.add.at(matrix, (np.array(rows), np.array(bodies)), np.array(wrenches))
    return matrix.reshape(len(jacobians), 6 * body_count)
