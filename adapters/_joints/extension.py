"""All of a scene's joints, as one extension of the bodies."""

import ctypes
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import ModelError, first_few
from shaftnet.core._declaration.checker import Checker

from .._bodies.extension import Extension
from .._bodies.initial_pose import MOST_OVERLAP
from .._bodies.model import WORLD
from .._bodies.mujoco.engine import PartKind, new
from .._bodies.mujoco.stepper import Stepper, part_array
from .._bodies.topology import Topology
from .._common.variable_list import VariableList
from .axes import AxisJoint
from .check import check_joints
from .ends import find_ends
from .joint import Joint
from .model import JointFields
from .rail import RailJoint
from .ropes_and_springs import RopeJoint, SpringJoint
from .tree import banded_order, spanning_trees

_CLASSES: Mapping[str, type[Joint]] = {"rope": RopeJoint, "spring": SpringJoint, "rail": RailJoint}
# As in joints.c.
_ONE_IS_STRUCK = -2
_MOST_NAMED = 20


class Joints(Extension):
    keys = ("joints",)
    kind = PartKind.JOINTS

    def __init__(self, data: Mapping[str, Any], world: Stepper, variables: VariableList) -> None:
        self.world = world
        checker = Checker()
        self.by_name: dict[str, Joint] = {}
        for fields in check_joints(data, checker):
            label = JointFields.label(fields.name)
            if not any(problem.startswith(label) for problem in checker.problems):
                with checker.collecting(label):
                    kind, frames = _CLASSES.get(fields.kind, AxisJoint), find_ends(fields, world)
                    self.by_name[fields.name] = kind(fields, frames, world, variables)
        checker.finish()
        self._joints = joints = list(self.by_name.values())
        self._tree_joints = spanning_trees(joints, world)
        world.rank_links(banded_order(joints, world))
        self.parts, self._listed = joints, part_array(joints)
        self.c = new("sn_joints", each=ctypes.addressof(self._listed), count=len(joints))
        # All their inputs, the joint that each belongs to, and their values in the last step.
        self._values, spans = variables.values, [joint.inputs for joint in joints]
        self._inputs = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        self._owners = np.repeat(range(len(joints)), [span.stop - span.start for span in spans])
        self._seen = np.array(self._values)[self._inputs]
        self._latches = [joint for joint in joints if joint.fields.latch_reach]
        # The joints whose bodies start in contact, one of them soft.
        self._touching: list[Joint] = []
        self._note_ends()
        self.update_exclusions()

    def _note_ends(self) -> None:
        joints, world = self._joints, self.world
        ends = Counter(end.body for joint in joints for end in (joint.near, joint.far))
        for rail in (joint for joint in joints if isinstance(joint, RailJoint)):
            body = rail.near.body
            rail.c.is_alone = ends[body] == 1 and not (world.is_soft(body) or world.is_static(body))
        shaped = {body.name for body in world.body_model.bodies if body.size and body.collides}
        self._colliding = [joint for joint in joints if self._pair(joint) <= shaped]

    def _pair(self, joint: Joint) -> frozenset[str]:
        return frozenset(self.world.names[end.body] for end in (joint.near, joint.far))

    def _overlap(self, joint: Joint) -> float:
        ends = joint.near.body, joint.far.body
        return 0.0 if any(map(self.world.is_soft, ends)) else self.world.overlap(*ends)

    def update_exclusions(self) -> None:
        """Updates which joined pairs of bodies do not collide, and passes the topology on."""
        for joint in self._colliding:
            collides = joint.settings["collideConnected"] and joint not in self._touching
            if joint.engaged and not collides:
                joint.state.excludes_contact = True
            elif joint.state.excludes_contact:
                # Shapes that overlap at a broken joint would be flung apart.
                joint.state.excludes_contact = self._overlap(joint) > MOST_OVERLAP
        self._set_topology()

    def _set_topology(self) -> None:
        excluding = [joint for joint in self._colliding if joint.state.excludes_contact]
        # Whether shapes that do not collide may have to before the next change of an input: a rail
        # lets go with no question, and shapes that overlapped when their joint let go move apart.
        self._is_parting = any(
            isinstance(joint, RailJoint) or not joint.engaged or joint.settings["collideConnected"]
            for joint in excluding
        )
        self.world.topology = Topology(
            tuple(each.branch for each in self._tree_joints if each.state.in_tree and each.branch),
            frozenset(map(self._pair, excluding)),
        )

    def after_assembly(self) -> None:
        if problems := list(self._overlaps_at_start()):
            raise ModelError(*problems)
        self.update_exclusions()

    def _overlaps_at_start(self) -> Iterator[str]:
        """Reports joined bodies that start in contact, which would load the joints."""
        contacts = list(self.world.find_contacts())
        joining = {self._pair(joint): joint for joint in self._joints if joint.engaged}
        joined = set[str]().union(*joining) - {WORLD}
        depths: dict[frozenset[str], float] = {}
        for pair, depth, is_soft in contacts:
            if not is_soft and depth > MOST_OVERLAP:
                depths[pair] = max(depth, depths.get(pair, 0.0))
        for pair, depth in depths.items():
            names = " and ".join(map(repr, sorted(pair)))
            problem = f"{names} start {depth:.3g} m inside each other"
            if pair in joining and WORLD not in pair:
                label = JointFields.label(joining[pair].fields.name)
                yield f"{label}: {problem}; set `collideConnected = false`"
            elif pair & joined and WORLD not in pair:
                yield f"bodies {problem}; make a `size` smaller, or set `collides = false`"
        # A soft body has a skin, so even faces that only meet are pressed apart.
        for pair in dict.fromkeys(pair for pair, _, is_soft in contacts if is_soft):
            if pair in joining and WORLD not in pair:
                yield from self._exclude_touching(joining[pair])

    def _exclude_touching(self, joint: Joint) -> Iterator[str]:
        fields = joint.fields
        cause = f"{fields.label(fields.name)}: its bodies start in contact, and one is soft"
        if "collide_connected" in fields.model_fields_set:
            yield f"{cause}; set `collideConnected = false`"
        elif fields.kind != "fixed":
            warn(f"{cause}, so they do not collide; part them, or set `collideConnected = false`")
        self._touching.append(joint)

    def begin_step(self, step: float) -> None:
        given = np.asarray(self._values)[self._inputs]
        changed = dict.fromkeys(self._owners[given != self._seen].tolist())
        for joint in map(self._joints.__getitem__, changed):
            connected = joint.connected
            joint.take_inputs(self._values[joint.inputs])
            if joint.connected != connected:
                joint.state.excludes_contact = False
                self._note_ends()
        self._seen[:] = given
        if changed or self._is_parting:
            self.update_exclusions()

    def answer(self, subject: int) -> bool:
        """A joint has broken or is struck, or else `subject` numbers a latch that is in reach."""
        if subject == _ONE_IS_STRUCK:
            name = max(self._joints, key=lambda joint: joint.common.reaction.load).fields.name
            warn(
                f"{JointFields.label(name)}: an impulse has no finite force, nor has a jump in a "
                "drive's speed, so it is left out of the load and breaks nothing; to judge the "
                "blow, give it as a force with a duration, or ramp the speed"
            )
            return False
        if subject >= 0:
            if self._is_taken(latch := self._joints[subject]):
                return False
            latch.engage()
        self.update_exclusions()
        return True

    def _is_taken(self, latch: Joint) -> bool:
        """A marker takes one latch at a time."""
        markers = {latch.fields.body, latch.connected}.difference(self.world.names)
        return any(
            other.engaged and markers & {other.fields.body, other.connected}
            for other in self._latches
        )

    def notes(self) -> Iterator[str]:
        names = [repr(joint.fields.name) for joint in self._joints if joint.state.is_redundant]
        if names:
            yield (
                f"the loads of joints {first_few(names, _MOST_NAMED)} are statically "
                "indeterminate: their split is a convention (least torques, then least sum of "
                "force²); free an axis or add a spring where the real split matters"
            )

    def saved(self) -> Sequence[Array]:
        return [self._seen]

    def after_restore(self) -> None:
        self._note_ends()
        self._set_topology()
