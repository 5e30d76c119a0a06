"""Solves the modal equations at many frequencies at once.

    (Ω² (1 + iη) - ω² + iω C) p = f

C couples the modes. The poles of the first-order system uncouple them again, so that a frequency
costs n² and not n³. Poles that nearly coincide, as at critical damping, make that shortcut
inaccurate. So each answer is put back into the equation, refined if it misses, and else solved for
directly.
"""

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Array

Complex = NDArray[np.complex128]

# The residual that is accepted, as a share of the forces of inertia and stiffness.
_RESIDUAL = 1e-11
_MOST_ENTRIES = 2_000_000


class ModalSystem:
    """`arms` has a column for each damper whose coefficient differs between frequencies."""

    def __init__(self, natural: Array, damping: Array, loss_factor: float, arms: Array) -> None:
        self._natural, self._damping, self._arms = natural, damping, arms
        self._stiffness = natural**2 * (1 + 1j * loss_factor)
        # The states are Ω p of the elastic modes, and then every p'. Unlike p, they give a rigid
        # mode no double pole, and are of one size.
        roots = np.diag(natural)[natural > 0]
        count = len(roots)
        twists = np.hstack([np.zeros((count, count)), roots])
        balances = np.hstack([-(1 + 1j * loss_factor) * roots.T, -damping])
        matrix = np.vstack([twists, balances])
        # A real matrix takes a fraction of the time.
        found = np.linalg.eig(matrix if loss_factor else matrix.real)
        self.poles, states = (each.astype(np.complex128) for each in found)
        try:
            self._into_poles = np.linalg.solve(states, np.eye(len(states))[:, count:]).T
        except np.linalg.LinAlgError:
            # Every answer then misses, and is solved for directly.
            self._into_poles = 0 * states[count:]
        self._is_rigid = natural == 0
        self._out_of_poles = states[count:].T.copy()
        self._out_of_poles[:, ~self._is_rigid] = states[:count].T / natural[~self._is_rigid]

    def solve(self, omega: Array, places: Complex, loads: Complex, dampers: Array) -> Complex:
        """A row of p for each ω, with f = `loads` @ `places`, and these coefficients of `arms`."""
        forces = loads @ places
        with np.errstate(all="ignore"):
            answers = self._shortcut(omega, loads @ (places @ self._into_poles), dampers)
            rows, misses = self._missed(omega, forces, dampers, answers)
            answers[rows] += self._shortcut(omega[rows], misses @ self._into_poles, dampers[rows])
            rows = rows[self._missed(omega[rows], forces[rows], dampers[rows], answers[rows])[0]]
        size = max(1, _MOST_ENTRIES // (1 + len(self._natural) ** 2))
        for some in (rows[first : first + size] for first in range(0, len(rows), size)):
            answers[some] = self._directly(omega[some], forces[some], dampers[some])
        return answers

    def _shortcut(self, omega: Array, on_poles: Complex, dampers: Array) -> Complex:
        s = 1j * omega[:, None]
        gains = 1 / (s - self.poles)

        def motion(loads: Complex) -> Complex:
            modal: Complex = (loads * gains) @ self._out_of_poles
            modal[:, self._is_rigid] /= s
            return modal

        free = motion(on_poles)
        if not (count := self._arms.shape[1]):
            return free
        # The dampers' forces d follow from  d = s c Aᵀ (free - Z⁻¹ A d).
        yields = np.stack([motion(arm @ self._into_poles) for arm in self._arms.T], axis=1)
        rates = (s * dampers)[:, :, None]
        loop = np.eye(count) + rates * (yields @ self._arms).transpose(0, 2, 1)
        held = np.linalg.solve(np.nan_to_num(loop), rates * (free @ self._arms)[:, :, None])
        return np.asarray(free - (held * yields).sum(axis=1))

    def _missed(
        self, omega: Array, forces: Complex, dampers: Array, answers: Complex
    ) -> tuple[NDArray[np.intp], Complex]:
        """The rows whose residual is too large, and their residuals."""
        w = omega[:, None]
        drags = answers @ self._damping.T + (dampers * (answers @ self._arms)) @ self._arms.T
        misses = forces - (self._stiffness - w**2) * answers - 1j * w * drags
        weights = self._natural + w
        errors, sizes = np.abs(misses) / weights, np.abs(answers) * weights
        is_good = errors.max(axis=1, initial=0) <= _RESIDUAL * sizes.max(axis=1, initial=0)
        rows = np.flatnonzero(~(is_good & np.isfinite(answers).all(axis=1)))
        return rows, misses[rows]

    def _directly(self, omega: Array, forces: Complex, dampers: Array) -> Complex:
        w = omega[:, None, None]
        damping = self._damping + (self._arms * dampers[:, None, :]) @ self._arms.T
        # A damping the size of rounding keeps an undamped resonance from being singular.
        diagonal = self._stiffness - w**2 * (1 - 1e-16j)
        matrices = 1j * w * damping + np.eye(len(self._natural)) * diagonal
        return np.asarray(np.linalg.solve(matrices, forces[:, :, None])[:, :, 0], np.complex128)
