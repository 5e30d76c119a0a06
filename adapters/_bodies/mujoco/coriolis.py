"""Coriolis and gyroscopic forces of joined bodies, and the energy that a sub-step makes of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array


class Coriolis:
    """For one sub-step. MuJoCo's speeds stand half a sub-step behind its positions. Forces taken
    from them as they are would make or lose energy at first order, so they are moved up first."""

    def __init__(
        self, mujoco: Any, model: Any, data: Any, is_joined: NDArray[np.bool_], h: float
    ) -> None:
        """Replaces the bias force of the speeds that are joined."""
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

    def energy_made(self, after: Array) -> float:
        """Given the speeds that the sub-step ends with.

        As the bodies move, their kinetic energy changes at the rate v · c(v), with c the bias
        force. The work against c should make up for that:
        made = h/2 · (v₋ · c(v₋) + v₊ · c(v₊) − (v₋ + v₊) · c as used)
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
