"""Coriolis and gyroscopic forces of joined bodies, and the energy error that they cause."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array


class Coriolis:
    """For one sub-step. MuJoCo's speeds lag its positions by half a sub-step, so a bias force taken
    from them would gain or lose energy at first order. It is taken from speeds that are
    extrapolated by h/2 instead."""

    def __init__(
        self, mujoco: Any, model: Any, data: Any, is_joined: NDArray[np.bool_], h: float
    ) -> None:
        """Replaces MuJoCo's bias force. Only the speeds marked in `is_joined` are extrapolated."""
        self._mujoco, self._model, self._data = mujoco, model, data
        self._is_joined, self._h = is_joined, h
        self._before: Array = data.qvel.copy()
        self._unmoved: Array = data.qfrc_bias.copy()
        self._guessed = self._before + h / 2 * data.qacc_warmstart * is_joined
        self._used = data.qfrc_bias[:] = self._bias(self._guessed)

    def _bias(self, speeds: Array) -> Array:
        bias = np.empty_like(speeds)
        self._data.qvel[:] = speeds
        self._mujoco.mj_comVel(self._model, self._data)
        self._mujoco.mj_rne(self._model, self._data, 0, bias)
        self._data.qvel[:] = self._before
        return bias

    def spurious_energy(self, after: Array) -> float:
        """The spurious energy of the sub-step, given the speeds v₊ that it ends with.

        As the bodies move, their kinetic energy changes at the rate v · c(v), with c the bias
        force. The work against c should cancel that, and what remains is
        h/2 · (v₋ · c(v₋) + v₊ · c(v₊) − (v₋ + v₊) · c as used)
        """
        powers = self._before * (self._unmoved - self._used)
        powers += after * (self._bias(after) - self._used)
        return self._h / 2 * float(powers @ self._is_joined)

    def find_branch_loads(self) -> None:
        """Fills `cfrc_int`, at the speeds that the forces were taken from."""
        self._data.qvel[:] = self._guessed
        self._mujoco.mj_comVel(self._model, self._data)
        self._mujoco.mj_rnePostConstraint(self._model, self._data)
        self._data.qvel[:] = self._before
