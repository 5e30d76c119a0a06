"""What it does to MuJoCo's model and data to switch a body off, or to move it at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._common.geometry import Move, rotation_of, to_world
from ..initial_pose import InitialPose


class Placement:
    """Bodies go by their links' numbers. Those that it moves, stops or starts are trees' roots."""

    def __init__(self, starts: Sequence[InitialPose]) -> None:
        self._bodies = [start.body for start in starts]
        # 1 for each link that is switched off.
        self.off = np.array([0.0, *(not body.active for body in self._bodies)])
        # Static and soft bodies have no free joint, so their frames are numbers of the model.
        framed = {n: s for n, s in enumerate(starts, start=1) if s.body.static or s.body.soft}
        self._framed = list(framed)
        poses = [(*start.position, *start.orientation) for start in framed.values()]
        self.frames = np.array(poses, float).reshape(-1, 7)

    def bind(self, model: Any, data: Any, ids: Any) -> None:
        """Takes a newly compiled model. `ids` are MuJoCo's for the links."""
        self._model, self._data, self._ids = model, data, ids
        self._groups = [
            (groups, groups.copy(), owners)
            for kind, owners in (
                ("geom", model.geom_bodyid),
                ("flex", model.flex_vertbodyid[model.flex_vertadr]),
            )
            for groups in (getattr(model, f"{kind}_contype"), getattr(model, f"{kind}_conaffinity"))
        ]
        # For each of MuJoCo's speeds.
        self.is_frozen = np.zeros(model.nv, np.uint8)
        self.apply()

    def apply(self) -> None:
        """Brings the model up to `off` and `frames`."""
        model, framed = self._model, self._ids[self._framed]
        model.body_pos[framed], model.body_quat[framed] = self.frames[:, :3], self.frames[:, 3:]
        is_off = np.isin(model.body_rootid, self._ids[np.flatnonzero(self.off)])
        self.is_frozen[:] = is_off[model.dof_bodyid]
        for groups, own, owners in self._groups:
            groups[:] = np.where(is_off[owners], 0, own)

    def move(self, moves: Mapping[int, Move]) -> None:
        """Bodies that hang in a tree follow its root. Speeds turn with their bodies."""
        model, data = self._model, self._data
        for body, move in moves.items():
            own = self._ids[body]
            if body in self._framed:
                frame = self.frames[self._framed.index(body)]
                frame[:] = move.of(frame.tolist())
            elif self._is_free(own):
                joint = data.joint(model.body_jntadr[own])
                joint.qpos = move.of(joint.qpos.tolist())
                joint.qvel[:3] = to_world(rotation_of(move.turn), joint.qvel[:3].tolist())
        self.apply()

    def _is_free(self, own: int) -> bool:
        return bool(self._model.body_dofnum[own] == 6)

    def stop(self, body: int) -> None:
        """Stops its own joint, and its wheels or particles."""
        model, own = self._model, self._ids[body]
        owners = model.dof_bodyid
        is_piece = (model.body_parentid[owners] == own) & ~np.isin(owners, self._ids)
        is_stopped = (owners == own) | is_piece
        self._data.qvel[is_stopped] = self._data.qacc_warmstart[is_stopped] = 0

    def launch(self, body: int, velocity: Sequence[float], spin: Sequence[float]) -> None:
        """Gives a body that has no joint its speeds, in the world's axes."""
        model, data, own = self._model, self._data, self._ids[body]
        if self._is_free(own):
            data.joint(model.body_jntadr[own]).qvel = (
                *velocity,
                *spin @ data.xmat[own].reshape(3, 3),
            )
        elif self._bodies[body - 1].soft:
            # Each particle slides along the axes of the body's frame.
            dofs = np.flatnonzero(model.body_rootid[model.dof_bodyid] == own)
            places = data.xpos[model.dof_bodyid[dofs[::3]]]
            speeds = velocity + np.cross(spin, places - places.mean(axis=0))
            data.qvel[dofs] = (speeds @ data.xmat[own].reshape(3, 3)).ravel()
