"""A network's small motions about its present state, as matrices over the kernel's dofs and rows.

    M v' = torques - drag v - Jᵀ T

A row that holds has J v = 0. Any other has T = stiffness J q + G v, where G is its `damping`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ._echelon import Echelon, Terms
from ._kernel import Kernel
from ._schedule import Array


def _terms(row: Array) -> Terms:
    return {int(dof): float(row[dof]) for dof in np.flatnonzero(row)}


@dataclass(frozen=True)
class Linear:
    kernel: Kernel
    inertia: Array  # by dof
    drag: Array  # by dof
    stiffness: Array  # by row
    damping: Array  # row, dof
    jacobian: Array  # row, dof
    fixed: list[int]  # immovable dofs
    held: list[int]  # rows with no slip
    tyres: list[int]  # rows that grip with some slip, as dampers
    loose: list[str]  # the links and wheels that slip or are slack

    def motions(self, held: Iterable[int]) -> Array:
        """A column for each way in which the dofs can move, with these rows held."""
        rows = [_terms(self.jacobian[row]) for row in held] + [{dof: 1.0} for dof in self.fixed]
        speeds = Echelon(dict(enumerate(rows)), len(self.inertia)).motions()
        column_of = {free: n for n, free in enumerate(sorted(set().union(*speeds)))}
        basis = np.zeros((len(speeds), len(column_of)))
        for dof, terms in enumerate(speeds):
            basis[dof, [column_of[free] for free in terms]] = list(terms.values())
        return basis

    def unit_motions(self, held: Iterable[int]) -> Array:
        """The same, combined so that Nᵀ M N = 1."""
        basis = self.motions(held)
        # Each column's own inertia first, or those of a long reduction would differ too much.
        basis /= np.sqrt(self.inertia @ basis**2)
        lower = np.linalg.cholesky(basis.T @ (self.inertia[:, None] * basis))
        return np.asarray(np.linalg.solve(lower, basis.T).T, np.float64)

    def damping_of(self, basis: Array) -> Array:
        """Nᵀ C N"""
        matrix: Array = basis.T @ (self.drag[:, None] * basis)
        return matrix + (self.jacobian @ basis).T @ (self.damping @ basis)

    def stiffness_of(self, basis: Array) -> Array:
        """Nᵀ K N"""
        windups = self.jacobian @ basis
        matrix: Array = windups.T @ (self.stiffness[:, None] * windups)
        return matrix

    def system_matrix(self, unit_basis: Array) -> Array:
        """A, for the state (q, v) in these motions."""
        unit = np.eye(unit_basis.shape[1])
        forces = [-self.stiffness_of(unit_basis), -self.damping_of(unit_basis)]
        return np.block([[0 * unit, unit], forces])
