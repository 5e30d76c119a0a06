"""Soft bodies as MuJoCo flexes, and sets of their particles that act as rigid bodies."""

import warnings
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError

from ..model import Body, Softness
from .spec import SHAPES

# Each soft body has a collision group of its own, because MuJoCo excludes only rigid pairs.
_FIRST_GROUP, _LAST_GROUP = 2, 30
# The skin that contacts act on, as a share of the shortest side.
_SKIN = 1e-3


def describe_soft(
    mujoco: Any, spec: Any, bodies: Sequence[Body], excluded_pairs: Collection[frozenset[str]]
) -> None:
    """`excluded_pairs` holds the pairs of bodies that do not collide."""
    soft_bodies = [(body, body.soft) for body in bodies if body.soft]
    if len(soft_bodies) > (most := _LAST_GROUP - _FIRST_GROUP + 1):
        raise ModelError(f"there are {len(soft_bodies)} soft bodies; keep to {most}")
    groups = {body.name: 1 << n for n, (body, _) in enumerate(soft_bodies, _FIRST_GROUP)}

    def met_by(name: str) -> int:
        return sum(
            group
            for other, group in groups.items()
            if other != name and frozenset((name, other)) not in excluded_pairs
        )

    for geom in spec.geoms:
        if geom.conaffinity & SHAPES:
            is_ground = geom.type == mujoco.mjtGeom.mjGEOM_PLANE
            geom.conaffinity |= met_by("" if is_ground else geom.parent.name)
    for body, soft in soft_bodies:
        size, counts = np.array(body.size), np.array(soft.particles, int)
        with warnings.catch_warnings():
            # It warns that the flex has no elasticity, which can only be given afterwards.
            warnings.simplefilter("ignore")
            flex = spec.body(body.name).make_flex(
                name=f"{body.name}.particle",
                type="grid",
                count=counts.tolist(),
                spacing=(size / (counts - 1)).tolist(),
                radius=_SKIN * size.min(),
                mass=body.mass,
            )
        flex.young, flex.poisson, flex.damping = soft.young, soft.poisson, soft.damping
        flex.selfcollide = mujoco.mjtFlexSelf.mjFLEXSELF_NONE
        flex.contype = groups[body.name] * body.collides
        flex.conaffinity = met_by(body.name) * body.collides
        flex.condim, flex.friction = 3 if body.friction else 1, (body.friction, 0, 0)


def body_name(mujoco: Any, model: Any, geom: int, flex: int) -> str:
    """The body on one side of a contact. That side's `geom` is negative if it is a flex."""
    if geom >= 0:
        return str(model.body(model.geom_bodyid[geom]).name)
    return str(mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, flex)).rpartition(".")[0]


class ParticleSet:
    """Some particles of a soft body, whose rigid motion sn_fit_particles finds.

    Particles on one line have no orientation of their own, and take that of the whole body.
    """

    def __init__(self, body: Body, soft: Softness, chosen: Sequence[int] | None = None) -> None:
        # Each particle's position in a box from −0.5 to 0.5, in MuJoCo's order.
        self.grid = np.array([*product(*(np.linspace(-0.5, 0.5, int(n)) for n in soft.particles))])
        rest = self.grid * np.array(body.size)
        self.name = body.name
        self.chosen = list(range(len(rest)) if chosen is None else chosen)
        # In the body's frame, undeformed.
        self.centre: Array = rest[self.chosen].mean(axis=0)
        has_shape = np.linalg.matrix_rank(rest[self.chosen] - self.centre, tol=1e-9) > 1
        self._turning = self.chosen if has_shape else list(range(len(rest)))
        self._rest = rest[self._turning] - rest[self._turning].mean(axis=0)
        particle_mass = body.mass / len(rest)
        self.mass = particle_mass * len(self.chosen)
        self.mean_moment = particle_mass * 2 / 3 * float((self._rest**2).sum())

    def bind(self, mujoco: Any, model: Any, link: Any) -> None:
        """Points its sn_link at its particles in a newly compiled model."""
        flex = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_FLEX, f"{self.name}.particle")
        first = model.flex_vertadr[flex]
        particles = model.flex_vertbodyid[first : first + model.flex_vertnum[flex]]
        self._chosen_ids, self._turning_ids = particles[self.chosen], particles[self._turning]
        link.chosen, link.chosen_count = self._chosen_ids.ctypes.data, len(self.chosen)
        link.turning, link.turning_count = self._turning_ids.ctypes.data, len(self._turning)
        link.rest = self._rest.ctypes.data

    def places(self, positions: Array) -> Array:
        """Where its particles are, given the positions of all of MuJoCo's bodies."""
        places: Array = positions[self._chosen_ids]
        return places
