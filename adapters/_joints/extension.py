"""All of a scene's joints, as one extension of the bodies."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker

from .._bodies.extension import Extension
from .._bodies.initial_pose import MOST_OVERLAP
from .._bodies.model import WORLD
from .._bodies.mujoco.flex import touching_pairs
from .._bodies.mujoco.jointed_stepper import Mechanics, Topology
from .._common.variable_list import VariableList
from .axes import AxisJoint
from .check import check_joints
from .ends import find_ends
from .joint import Joint
from .model import JointFields
from .rail import Rail
from .ropes_and_springs import Ballast, Rope, Spring
from .tree import plant_trees

_CLASSES: Mapping[str, type[Joint]] = {"rope": Rope, "spring": Spring, "rail": Rail}


class Joints(Extension):
    keys = ("joints",)

    def __init__(self, data: Mapping[str, Any], world: Mechanics, listing: VariableList) -> None:
        super().__init__(data, world, listing)
        checker = Checker()
        self.by_name: dict[str, Joint] = {}
        for fields in check_joints(data, checker):
            label = JointFields.label(fields.name)
            if not any(problem.startswith(label) for problem in checker.problems):
                try:
                    kind = _CLASSES.get(fields.kind, AxisJoint)
                    self.by_name[fields.name] = kind(
                        fields, find_ends(fields, world), world, listing
                    )
                except ModelError as error:
                    checker.problems += error.within(label).problems
        checker.finish()
        self._joints = joints = list(self.by_name.values())
        self.most_rows = sum(joint.most_rows for joint in joints)
        self._planted = plant_trees(joints, world)
        self._ballast = Ballast(world, joints)
        self._latches = [joint for joint in joints if joint.fields.latch_reach]
        self._rails = [joint for joint in joints if isinstance(joint, Rail)]
        ends = Counter(end.body for joint in joints for end in (joint.near, joint.far))
        for rail in self._rails:
            body = rail.near.body
            rail.is_alone = ends[body] == 1 and not (world.is_soft(body) or world.is_static(body))
        shaped = {body.name for body in world.body_model.bodies if body.size and body.collides}
        self._colliding = [joint for joint in joints if self._pair(joint) <= shaped]
        self._is_assembled = False
        self._review_topology()

    def _pair(self, joint: Joint) -> frozenset[str]:
        return frozenset(self.world.names[end.body] for end in (joint.near, joint.far))

    def _overlap(self, joint: Joint) -> float:
        world, ends = self.world, (joint.near.body, joint.far.body)
        if any(map(world.is_soft, ends)):
            return 0.0
        first, second = (world.model.body_geomadr[world.ids[body]] for body in ends)
        distance = world.mujoco.mj_geomDistance(world.model, world.data, first, second, 0.0, None)
        return -float(distance)

    def _review_topology(self) -> bool:
        """Tells whether it changed."""
        for joint in self._colliding:
            if joint.engaged and not joint.settings["collideConnected"]:
                joint.keeps_apart = True
            elif joint.keeps_apart:
                # Shapes that overlap at a broken joint would be flung apart.
                joint.keeps_apart = self._overlap(joint) > MOST_OVERLAP
        before = self.world.topology
        self._set_topology()
        return self.world.topology != before

    def _set_topology(self) -> None:
        self.world.topology = Topology(
            tuple(joint.branch for joint in self._planted if joint.in_tree and joint.branch),
            frozenset(self._pair(joint) for joint in self._colliding if joint.keeps_apart),
        )

    def bind(self) -> None:
        if self._is_assembled:
            return
        self._is_assembled = True
        for rail in self._rails:
            rail.put_back()
        if problems := list(self._overlaps_at_start()):
            raise ModelError(*problems)

    def _overlaps_at_start(self) -> Iterator[str]:
        """Their contact would load the joints."""
        world = self.world
        world.mujoco.mj_collision(world.model, world.data)
        joining = {self._pair(joint): joint for joint in self._joints if joint.engaged}
        joined = set[str]().union(*joining) - {WORLD}
        depths: dict[frozenset[str], float] = {}
        for geoms, distance in zip(world.data.contact.geom, world.data.contact.dist, strict=True):
            if min(geoms) >= 0 and -distance > MOST_OVERLAP:
                pair = frozenset(world.model.body(n).name for n in world.model.geom_bodyid[geoms])
                depths[pair] = max(-distance, depths.get(pair, 0.0))
        for pair, depth in depths.items():
            fault = f"{' and '.join(map(repr, sorted(pair)))} start {depth:.3g} m inside each other"
            if pair in joining and WORLD not in pair:
                label = JointFields.label(joining[pair].fields.name)
                yield f"{label}: {fault}; set `collideConnected = false`"
            elif pair & joined and WORLD not in pair:
                yield f"bodies {fault}; make a `size` smaller, or set `collides = false`"
        # A soft body has a skin, so even faces that only meet are pressed apart.
        for pair in dict.fromkeys(touching_pairs(world.mujoco, world.model, world.data)):
            if pair in joining and WORLD not in pair:
                yield (
                    f"{JointFields.label(joining[pair].fields.name)}: its bodies start in contact, "
                    "and one is soft; set `collideConnected = false`"
                )

    def begin(self) -> None:
        for joint in self._joints:
            joint.measure()
            joint.keep_load()
            joint.report()

    def begin_step(self, step: float) -> None:
        for joint in self._joints:
            joint.begin_step(step)
        self._ballast.follow_anchors()
        self._review_topology()

    def act(self, h: float) -> None:
        self._ballast.act(h)
        for joint in self._joints:
            joint.act(h)

    def objects(self, h: float) -> bool:
        """One change at a time. So no joint passes on more than breaks it, and the one most
        overloaded goes first, which may spare the others."""
        if any(rail.wants_retry() for rail in self._rails):
            return True
        for joint in self._joints:
            joint.measure()
        worst = max(self._joints, key=lambda joint: joint.gauge.load)
        if worst.gauge.load > 1:
            worst.snap()
        elif latch := next((each for each in self._latches if self._can_latch(each, h)), None):
            latch.latch()
        else:
            return False
        self._review_topology()
        return True

    def _can_latch(self, latch: Joint, h: float) -> bool:
        """A marker takes one latch at a time."""
        if not latch.would_latch(h):
            return False
        markers = {latch.fields.body, latch.fields.connected}.difference(self.world.names)
        return not any(
            other.engaged and markers & {other.fields.body, other.fields.connected}
            for other in self._latches
        )

    def follow(self, h: float) -> None:
        for joint in self._joints:
            joint.follow(h)
        self._ballast.follow()

    def end_step(self, step: float) -> None:
        for joint in self._joints:
            joint.report()

    @property
    def memory(self) -> list[float]:
        moments = self._ballast.moments.ravel().tolist()
        return [*(number for joint in self._joints for number in joint.memory), *moments]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        first = 0
        for joint in self._joints:
            end = first + len(joint.memory)
            joint.memory, first = numbers[first:end], end
        self._ballast.moments = np.reshape(numbers[first:], (-1, 3))
        self._set_topology()
