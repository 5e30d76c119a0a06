"""The links that joints and drives act on: the world, the bodies, and regions of soft bodies."""

import ctypes
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, suggest

from ..._common.geometry import ORIGIN, ZERO, BodyFrame, Pose, from_angles, plus, rotation_of
from ..initial_pose import InitialPose
from ..model import WORLD, BodyModel
from ..topology import Branch
from .engine import as_pose, new, new_array
from .flex import ParticleSet
from .spin import spin_limits


class Links:
    """The part of `Stepper` that knows the bodies and their poses.

    A link's number survives a recompile: 0 is the world, then come the scene's bodies, then regions
    of soft ones. Vectors are in the world's axes.
    """

    def __init__(self, model: BodyModel, starts: Sequence[InitialPose]) -> None:
        self.body_model, self._starts = model, starts
        self.c = new("sn_world")
        self.names = [WORLD, *(body.name for body in model.bodies)]
        self._links = new_array("sn_link", 0)
        self._make_room()
        self._links[0].pose = ORIGIN
        self._particle_sets: dict[int, ParticleSet] = {}
        for number, start in enumerate(starts, start=1):
            link, body = self._links[number], start.body
            link.pose = start.position, rotation_of(start.orientation)
            link.state.attitude, link.is_off = start.orientation, not body.active
            if not body.static:
                link.inverse_mass, link.inverse_moment = 1 / body.mass, 3 / sum(body.moments)
                link.own_moments = link.state.moments = tuple(body.moments)
            if body.soft:
                self._particle_sets[number] = ParticleSet(body, body.soft)
        self.frames = {name: BodyFrame(number, *ORIGIN) for number, name in enumerate(self.names)}
        for marker in model.markers:
            carrier = self.frames[marker.body]
            own = Pose(plus(ZERO, marker.position), rotation_of(from_angles(*marker.orientation)))
            self.frames[marker.name] = BodyFrame(carrier.body, *carrier.pose.then(own))
        self.frame_numbers = {name: number for number, name in enumerate(self.frames)}

    def _make_room(self) -> None:
        old, self._links = self._links, new_array("sn_link", len(self.names))
        self._links[: len(old)] = old
        self.c.links, self.c.link_count = ctypes.addressof(self._links), len(self.names)

    def frame(self, key: str, name: str) -> BodyFrame:
        """The frame of a body, a marker or "world". `key` is the field that gave the name."""
        if name not in self.frames:
            hint = suggest(name, self.frames)
            raise ModelError(f"no such body or marker; {hint}").within(f"{key} = {name!r}")
        return self.frames[name]

    def pose(self, body: int) -> Pose:
        return as_pose(self._links[body].pose)

    def first_pose(self, body: int) -> Pose:
        start = self._starts[body - 1]
        return Pose(start.position, rotation_of(start.orientation))

    def placed(self, frame: BodyFrame) -> Pose:
        """A frame in the world, now."""
        return self.pose(frame.body).then(frame.pose)

    def whole(self, link: int) -> int:
        """The body that a link is, or is a region of."""
        return self.frames[self.names[link]].body

    def mark_off(self, bodies: Collection[int]) -> None:
        """Tells the links which bodies are switched off."""
        for number, link in enumerate(self._links):
            link.is_off = self.whole(number) in bodies

    def inverse_mass(self, body: int) -> float:
        return float(self._links[body].inverse_mass)

    def is_soft(self, body: int) -> bool:
        return body in self._particle_sets

    def is_static(self, body: int) -> bool:
        return not self.inverse_mass(body)

    def rank_links(self, order: Sequence[int]) -> None:
        for rank, link in enumerate(order):
            self._links[link].rank = rank

    def particle_grid(self, body: int) -> Array:
        """A soft body's particles, in a box from −0.5 to 0.5."""
        return self._particle_sets[body].grid

    def add_region(self, body: int, particles: Sequence[int]) -> int:
        """Numbers some particles of a soft body as a link of their own. Only before assembly."""
        number = len(self.names)
        self.names.append(self.names[body])
        self._make_room()
        region = self._fill_region(number, particles)
        link, whole = self._links[number], self.pose(body)
        link.pose = whole.point(region.centre.tolist()), whole.rotation
        link.state = self._links[body].state
        return number

    def _fill_region(self, number: int, particles: Sequence[int]) -> ParticleSet:
        fields, link = self.body_model.bodies[self.whole(number) - 1], self._links[number]
        assert fields.soft
        region = self._particle_sets[number] = ParticleSet(fields, fields.soft, particles)
        link.inverse_mass, link.inverse_moment = 1 / region.mass, 1 / region.mean_moment
        return region

    def _bind_links(self, mujoco: Any, model: Any, branches: Sequence[Branch]) -> None:
        """Ties the links to a newly compiled model."""
        self._ids = np.array([model.body(name).id for name in self.names])
        for link, body_id in zip(self._links, self._ids.tolist(), strict=True):
            link.id = body_id
        for number, limits in enumerate(spin_limits(self._starts, branches), start=1):
            for member, value in limits.items():
                setattr(self._links[number], member, value)
        for number, particle_set in self._particle_sets.items():
            particle_set.bind(mujoco, model, self._links[number])
