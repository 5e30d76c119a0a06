"""Switches bodies on MuJoCo off and on, and moves them with all that is joined to them.

What the inputs ask of a body itself is worked out by body_placing.c, as in the native engine.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from shaftnet.core._base.arrays import Array

from .._bodies.extension import Part
from .._bodies.initial_pose import MOST_OVERLAP
from .._bodies.model import WORLD
from .._bodies.mujoco.engine import call
from .._bodies.mujoco.stepper import Stepper
from .._bodies.variables import ORDERS
from .._common.geometry import Move, compose, inverse, minus, rotation_of, to_world
from .._common.variable_list import VariableList, counter
from .._joints.axes import AxisJoint
from .._joints.extension import Joints
from .._joints.joint import Joint
from .._joints.rail import RailJoint

# In m. Shapes that are put deeper into each other are thrown apart.
_DEEP = 0.01
_THROWN = (
    "a body was moved or switched on inside another's shape, which throws them apart; put it clear"
)


class Placing(Part):
    """It comes after the joints, and so has the last word on which of them hold."""

    def __init__(self, world: Stepper, variables: VariableList) -> None:
        self._world, self._placement, self._values = world, world.placement, variables.values
        self._group = world.find(Joints)
        self._joints = list(self._group.by_name.values()) if self._group else []
        listed = variables.variables
        laws = enumerate(listed[: world.c.law_count])
        self._inputs = np.array(
            [n for n, v in laws if v.role == "input" and v.field in ORDERS], int
        )
        named = {joint.fields.name for joint in self._joints}
        for n in self._inputs.tolist():
            # A joint is often named after its body, and had `active` first.
            if listed[n].field == "active" and listed[n].owner_name in named:
                listed[n] = replace(listed[n], group="bodies")
        self._seen = np.array(self._values)[self._inputs]
        alarm = counter("overlapAlarm", "1 once a body has been put inside another's shape")
        can_overlap = sum(bool(b.size and b.collides) for b in world.body_model.bodies) > 1
        self._alarm = variables.add("", "", [replace(alarm, alarms=(_THROWN,))] * can_overlap).start
        # 1 for each joint that has let go only because a body is off.
        self._waiting = np.zeros(len(self._joints))
        self._follow_switches()

    def begin_step(self, step: float) -> None:
        given = np.asarray(self._values)[self._inputs]
        if (given != self._seen).any():
            self._seen[:] = given
            self._obey()
        elif self._is_any_off:
            self._follow_switches()

    def _obey(self) -> None:
        world, placement = self._world, self._placement
        before = world.body_states.copy()
        world.run("obey")
        after = world.body_states.copy()
        was, now = before["taken"], after["taken"]
        switched = _numbers(was["active"] != now["active"])
        placed = _numbers(now["place"] > was["place"])
        poses = [each["motion"][["centre", "attitude"]] for each in (before, after)]
        moved = _numbers(poses[0] != poses[1])
        placement.off[1:] = now["active"] == 0
        self._follow_switches()
        world.follow_topology()
        placement.apply()
        started = [body for body in switched if not placement.off[body]]

        moves = {n: _between(*(each[n - 1].item() for each in poses)) for n in moved}
        leaders = self._leaders([*dict.fromkeys([*moved, *placed, *started])])
        self._move({body: moves[leader] for body, leader in leaders.items() if leader in moves})
        self._clear_the_ground(leaders)
        for body in (*switched, *(body for body in leaders if leaders[body] in placed)):
            placement.stop(body)
        for body in started:
            _, attitude, velocity, spin = after["motion"][body - 1].item()
            placement.launch(body, velocity, to_world(rotation_of(attitude), spin))
        world.run("follow")

    def _follow_switches(self) -> None:
        """Has the joints of bodies that are off let go, and the others take hold again."""
        off = set(np.flatnonzero(self._placement.off).tolist())
        self._is_any_off, has_changed = bool(off), False
        self._world.mark_off(off)
        for number, joint in enumerate(self._joints):
            if off.intersection(self._ends(joint)):
                if joint.engaged:
                    call("sn_joint_release", joint.c)
                    self._waiting[number] = has_changed = True
            elif self._waiting[number]:
                self._waiting[number], has_changed = False, True
                if joint.settings["active"]:
                    joint.state.engaged = True
                    _loosen(joint)
        if has_changed and self._group:
            self._group.update_exclusions()

    def _ends(self, joint: Joint) -> tuple[int, int]:
        return self._world.whole(joint.near.body), self._world.whole(joint.far.body)

    def _leaders(self, bodies: Sequence[int]) -> dict[int, int]:
        """For these bodies and all that they carry, the nearest of them.

        Ropes, springs and rails carry nothing, and nothing carries the world or a static body.
        """
        joined = defaultdict(list)
        for joint in self._joints:
            if joint.engaged and isinstance(joint, AxisJoint):
                near, far = self._ends(joint)
                joined[near].append(far)
                joined[far].append(near)
        leaders, reached = {body: body for body in bodies}, list(bodies)
        for body in reached:
            for other in joined[body]:
                if other not in leaders and not self._world.is_static(other):
                    leaders[other] = leaders[body]
                    reached.append(other)
        return leaders

    def _move(self, moves: Mapping[int, Move]) -> None:
        if not moves:
            return
        torn = [
            joint
            for joint in self._joints
            for near, far in [self._ends(joint)]
            if joint.engaged and moves.get(near) != moves.get(far)
        ]
        for joint in torn:
            joint.state.in_tree = False
        if self._group:
            self._group.update_exclusions()
        self._world.move(moves)
        for joint in torn:
            _loosen(joint)
        for part in self._world.parts:
            part.after_move(moves)

    def _clear_the_ground(self, leaders: Mapping[int, int]) -> None:
        """Lifts each leader, with what it carries, until none of them is in the ground."""
        world, lifts = self._world, dict[int, float]()
        world.run("follow")
        by_name = {world.names[body]: leader for body, leader in leaders.items()}
        by_name |= {w.name: by_name[w.body] for w in world.body_model.wheels if w.body in by_name}
        for pair, depth, _ in world.find_contacts():
            own = {by_name[name] for name in pair if name in by_name}
            # The road under a wheel has no name.
            if not pair.isdisjoint((WORLD, "")):
                for leader in own if depth > MOST_OVERLAP else ():
                    rise = depth / world.body_model.ground.normal[2]
                    lifts[leader] = max(lifts.get(leader, 0.0), rise)
            elif own and depth > _DEEP:
                self._values[self._alarm] = 1
        self._move({n: Move((0.0, 0.0, lifts[at])) for n, at in leaders.items() if at in lifts})

    def saved(self) -> Sequence[Array]:
        return self._seen, self._waiting, self._placement.off, self._placement.frames.ravel()

    def after_restore(self) -> None:
        self._placement.apply()
        self._follow_switches()


def _numbers(chosen: Iterable[bool]) -> list[int]:
    return [number for number, is_chosen in enumerate(chosen, start=1) if is_chosen]


def _between(old: Sequence[Sequence[float]], new: Sequence[Sequence[float]]) -> Move:
    """Each is a position and a quaternion."""
    turn = compose(new[1], inverse(old[1]))
    return Move(minus(new[0], to_world(rotation_of(turn), old[0])), turn)


def _loosen(joint: Joint) -> None:
    """Has a joint draw its ends together gently, and a rail take its nearest point."""
    joint.state.seated = False
    if isinstance(joint, RailJoint):
        joint.engage()
