"""All of a scene's joints, as one extension of the bodies."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker

from .._bodies.extension import Extension
from .._bodies.initial_pose import MOST_OVERLAP
from .._bodies.model import WORLD
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._bodies.topology import Topology
from .._common.variable_list import VariableList
from .axes import AxisJoint
from .check import check_joints
from .ends import find_ends
from .joint import Joint
from .mass_scaling import MassScaling
from .model import JointFields
from .rail import RailJoint
from .ropes_and_springs import RopeJoint, SpringJoint
from .tree import spanning_trees

_CLASSES: Mapping[str, type[Joint]] = {"rope": RopeJoint, "spring": SpringJoint, "rail": RailJoint}


class Joints(Extension):
    keys = ("joints",)

    def __init__(
        self, data: Mapping[str, Any], world: JointedStepper, variables: VariableList
    ) -> None:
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
        self.parts = [*joints, MassScaling(world, joints)]
        self._latches = [joint for joint in joints if joint.fields.latch_reach]
        ends = Counter(end.body for joint in joints for end in (joint.near, joint.far))
        for rail in (joint for joint in joints if isinstance(joint, RailJoint)):
            body = rail.near.body
            rail.is_alone = ends[body] == 1 and not (world.is_soft(body) or world.is_static(body))
        shaped = {body.name for body in world.body_model.bodies if body.size and body.collides}
        self._colliding = [joint for joint in joints if self._pair(joint) <= shaped]
        # The joints whose bodies start in contact, one of them soft.
        self._touching: list[Joint] = []
        self._update_exclusions()

    def _pair(self, joint: Joint) -> frozenset[str]:
        return frozenset(self.world.names[end.body] for end in (joint.near, joint.far))

    def _overlap(self, joint: Joint) -> float:
        ends = joint.near.body, joint.far.body
        return 0.0 if any(map(self.world.is_soft, ends)) else self.world.overlap(*ends)

    def _update_exclusions(self) -> None:
        """Updates which joined pairs of bodies do not collide, and passes the topology on."""
        for joint in self._colliding:
            collides = joint.settings["collideConnected"] and joint not in self._touching
            if joint.engaged and not collides:
                joint.excludes_contact = True
            elif joint.excludes_contact:
                # Shapes that overlap at a broken joint would be flung apart.
                joint.excludes_contact = self._overlap(joint) > MOST_OVERLAP
        self._set_topology()

    def _set_topology(self) -> None:
        self.world.topology = Topology(
            tuple(joint.branch for joint in self._tree_joints if joint.in_tree and joint.branch),
            frozenset(self._pair(joint) for joint in self._colliding if joint.excludes_contact),
        )

    def after_assembly(self) -> None:
        if problems := list(self._overlaps_at_start()):
            raise ModelError(*problems)
        self._update_exclusions()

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
        self._update_exclusions()

    def rejects_substep(self, h: float) -> bool:
        """Breaks or latches one joint at a time. So no joint passes on more than its breaking load,
        and the most overloaded breaks first, which may spare the others."""
        for joint in self._joints:
            joint.measure()
        worst = max(self._joints, key=lambda joint: joint.gauge.load)
        if worst.gauge.load > 1:
            worst.break_apart()
        elif latch := next((each for each in self._latches if self._can_latch(each, h)), None):
            latch.latch()
        else:
            return False
        self._update_exclusions()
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

    def restore_state(self, numbers: Iterator[float]) -> None:
        """Its joints have just been restored, and the topology follows from them."""
        self._set_topology()
