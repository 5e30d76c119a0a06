"""A joint's live fields, as inputs.

What all kinds of joint share: two ends, live settings, switching, latching and breaking.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from pydantic.alias_generators import to_camel

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.element import Element, element_type
from shaftnet.core._declaration.fields import Number, Switch, Vector, Word
from shaftnet.core._declaration.sizes import LARGEST, TOO_LARGE

from .._bodies.mujoco.constraints import JacobianRow, Row
from .._bodies.mujoco.free_stepper import blow_up
from .._bodies.mujoco.jointed_stepper import Mechanics
from .._bodies.mujoco.kinematics import Place
from .._bodies.mujoco.spec import Branch
from .._common.events import EventOutput
from .._common.geometry import (
    ORIGIN,
    ZERO,
    Pose,
    Triple,
    cross,
    dot,
    minus,
    plus,
    shortest_turn,
    stretched,
)
from .._common.variable_list import VariableList, flag, live, output, switch
from .limits_and_motors import Axis
from .model import FIELDS_OF, NO_LENGTH, JointFields
from .reaction_loads import Gauge, Reaction

_ANGULAR = {"target": "deg", "velocity": "rad/s", "max_force": "N.m"}
_LINEAR = {"target": "m", "velocity": "m/s", "max_force": "N"}
_SPRING = {"stiffness": "N/m", "damping": "N.s/m"}
# These decide how a rail's path is built.
_FIXED = ("kind", "closed", "path_ends", "curve")


def inputs_of(joint: JointFields) -> Iterator[Variable]:
    ways = {axis[:3] for axis in joint.free_axes}
    units = _SPRING if joint.kind == "spring" else _ANGULAR if ways == {"ang"} else _LINEAR
    for field in FIELDS_OF[joint.kind]:
        # A part that shares a hinge's name has these too.
        is_optional = field in _SPRING and joint.kind != "spring"
        if field not in _FIXED and not (is_optional and field not in joint.model_fields_set):
            yield from _variables(joint, field, to_camel(field), {} if len(ways) > 1 else units)
    for prefix, table in (("limit", joint.axis_limits), ("motor", joint.axis_motors)):
        for axis, element in table.items():
            for field in type(element).model_fields:
                name = f"{axis}.{to_camel(f'{prefix}_{field}')}"
                yield from _variables(element, field, name, _ANGULAR if "ang" in axis else _LINEAR)
    if joint.kind == "rail":
        yield switch("reattach", "Turning it on puts the point back on the path", False)


def _variables(
    element: Element, attribute: str, name: str, units: dict[str, str]
) -> Iterator[Variable]:
    field, value = element_type(type(element)).fields[attribute], getattr(element, attribute)
    if value is None:
        return
    if isinstance(field, Switch):
        yield switch(name, field.meaning, value)
    elif isinstance(field, Vector):
        for axis, start in zip("XYZ", value, strict=True):
            yield live(name + axis, field.unit, field.meaning, float(start))
    elif isinstance(field, Word):
        codes = ", ".join(f"{code} {option}" for code, option in enumerate(field.options))
        yield Variable(
            name,
            "input",
            meaning=f"{field.meaning}: {codes}",
            is_integer=True,
            discrete=True,
            start=float(field.options.index(value)),
            minimum=0,
        )
    elif isinstance(field, Number):
        word = attribute.removeprefix("motor_").removeprefix("limit_")
        yield Variable(
            name,
            "input",
            meaning=field.meaning,
            unit=field.unit or units.get("target" if word in ("min", "max") else word),
            start=value,
            minimum=0 if field.positive else field.minimum if field.minimum == 0 else -math.inf,
            zero_hint="give more than 0" if field.positive else None,
        )


_STATUS = (
    flag("engaged", "Whether it joins its bodies now"),
    flag("broken", "Whether it broke when it last let go"),
    output("forceAtBreak", "N", "Its force when it last broke"),
    output("torqueAtBreak", "N.m", "Its torque when it last broke"),
    *(output(axis, "m", f"Its anchor along the world's {axis}") for axis in "xyz"),
    *(output(f"remote{a.upper()}", "m", f"The other anchor along the world's {a}") for a in "xyz"),
)


def _nearest_approach(start: Triple, end: Triple) -> float:
    """Of a straight run to the origin."""
    run = minus(end, start)
    share = -dot(start, run) / (dot(run, run) or 1.0)
    return math.hypot(*plus(start, run, min(max(share, 0), 1)))


class Joint:
    """`near` is its frame in its body, and `far` that in the connected one."""

    most_rows = 0

    def __init__(
        self,
        fields: JointFields,
        ends: tuple[Place, Place],
        world: Mechanics,
        listing: VariableList,
    ) -> None:
        name = fields.name
        self.fields, self.world, self._ends = fields, world, ends
        self._values = listing.values
        inputs = list(inputs_of(fields))
        self._input_names = [variable.name for variable in inputs]
        self._inputs = listing.add("", name, inputs)
        self._seen = self._values[self._inputs]
        self._status = listing.add("joints", name, _STATUS)
        self._state = listing.add("joints", name, self._prepare(listing))
        self.gauge = Gauge(listing, name)
        self._break_event = EventOutput(listing, name, "break", "N", "The force that broke it")
        self._latch_event = fields.latch_reach and EventOutput(
            listing, name, "latch", "m/s", "The speed between its anchors"
        )
        self.engaged = self._broken = False
        # A latch that has let go waits until its anchors have parted.
        self._armed = True
        # False while it closes a gap.
        self._seated = True
        self.keeps_apart = False
        self._at_break = [0.0, 0.0]
        # The size of its force in the last sub-step that stood.
        self.carried = 0.0
        # Takes the far frame as stated to the far frame as it was fitted.
        self._fit = ORIGIN
        # How it may hang one body from the other, and whether it does.
        self.branch: Branch | None = None
        self.in_tree = False
        self.rows: list[Row] = []
        self._configure()
        if fields.active and not fields.latch_reach:
            self._engage(at_start=True)

    # For each kind to fill in.

    def _prepare(self, listing: VariableList) -> Iterable[Variable]:
        """Sets up what the kind needs, and gives the outputs of its state."""
        return ()

    def _take_settings(self) -> None:
        """Follows `self.settings`. It is also called on a restore, so it keeps no state."""

    def _react_to(self, before: dict[str, float]) -> None:
        """The settings have just changed from `before`."""

    def _make(self, at_start: bool) -> None:
        """It joins its bodies, as they stand."""

    def _act(self, h: float) -> list[Row]:
        raise NotImplementedError

    def follow(self, h: float) -> None:
        self.keep_load()
        for row in self.rows:
            if row.is_overpowered(h):
                raise blow_up(
                    f"joint {self.fields.name!r} is forced against another, with no cap, yield or "
                    "break force to give way at"
                )

    def wants_retry(self) -> bool:
        return False

    def _state_now(self) -> Sequence[float]:
        return ()

    def main(self) -> Axis:
        """The one coordinate of a hinge, prismatic, rope, spring or rail, with no `bend`."""
        raise NotImplementedError

    def _reaction_frame(self, near: Pose, far: Pose) -> Pose:
        return near

    @property
    def _own_memory(self) -> list[float]:
        return []

    @_own_memory.setter
    def _own_memory(self, numbers: list[float]) -> None:
        pass

    # Geometry.

    def _vector(self, name: str) -> Triple:
        x, y, z = (self.settings.get(name + axis, 0.0) for axis in "XYZ")
        return x, y, z

    def _configure(self) -> None:
        self.settings = dict(zip(self._input_names, self._seen, strict=True))
        for name, value in self.settings.items():
            if abs(value) > LARGEST:
                raise ModelError(f"{name} = {value:g}: {TOO_LARGE}")
        axis, far_axis = self._vector("axis"), self._vector("remoteAxis")
        if "axisX" in self.settings and math.hypot(*axis) < NO_LENGTH:
            raise ModelError("its axis is all zeros; give a direction")
        near, far = self._ends
        own = Pose(self._vector("localAnchor"), shortest_turn(axis))
        other = Pose(
            self._vector("remoteAnchor"), shortest_turn(far_axis if any(far_axis) else axis)
        )
        self.near = Place(near.body, *near.pose.then(own))
        self.far = Place(far.body, *far.pose.then(other).then(self._fit))
        self._near_pose, self._far_pose = self.near.pose, self.far.pose
        self._framed: list[Pose] | None = None
        self.gauge.break_force = self.settings["breakForce"]
        self.gauge.break_torque = self.settings.get("breakTorque", 0.0)
        self._take_settings()

    def frames_in(self, poses: Sequence[Pose]) -> tuple[Pose, Pose]:
        return poses[self.near.body].then(self._near_pose), poses[self.far.body].then(
            self._far_pose
        )

    @property
    def frames(self) -> tuple[Pose, Pose]:
        """The near and the far frame in the world, now."""
        if self._framed is not self.world.poses:
            self._framed, self._frames = self.world.poses, self.frames_in(self.world.poses)
        return self._frames

    def sliding(self, direction: Triple, at: Triple, far_at: Triple) -> JacobianRow:
        along, back = self.world.along, stretched(direction, -1)
        return [*along(self.near.body, at, direction), *along(self.far.body, far_at, back)]

    # Its life.

    def _engage(self, at_start: bool = False) -> None:
        self.engaged, self._broken = True, False
        self._make(at_start)

    def let_go(self) -> None:
        self.engaged = self.in_tree = self._armed = False
        self.carried = 0.0

    def begin_step(self, step: float) -> None:
        self.gauge.forget_read_peaks()
        if (given := self._values[self._inputs]) == self._seen:
            return
        before, frames, seen = self.settings, (self.near, self.far), self._seen
        self._seen = given
        try:
            self._configure()
        except ModelError as error:
            self._seen = seen
            self._configure()
            raise error.within(JointFields.label(self.fields.name)) from None
        if frames != (self.near, self.far):
            self.in_tree = self._seated = False
        if not self.settings["active"]:
            if self.engaged:
                self.let_go()
        elif not before["active"] and not self.fields.latch_reach:
            self._engage()
        self._react_to(before)

    def act(self, h: float) -> None:
        self.rows = self._act(h) if self.engaged else []

    def measure(self) -> None:
        """Reads the load of the sub-step that was just solved."""
        if not self.engaged:
            self.gauge.take(Reaction())
            return
        world, (near, far) = self.world, self.frames
        fx = fy = fz = tx = ty = tz = 0.0
        for row in self.rows:
            size, (a, b, c, d, e, f) = row.force, row.lever[0][1]
            fx, fy, fz = fx + size * a, fy + size * b, fz + size * c
            tx, ty, tz = tx + size * d, ty + size * e, tz + size * f
        arm = minus(near.position, world.poses[self.near.body].position)
        force, torque = (fx, fy, fz), minus((tx, ty, tz), cross(arm, (fx, fy, fz)))
        if self.in_tree and self.branch:
            is_child = self.branch.child == world.names[self.near.body]
            child, sign = (self.near.body, 1) if is_child else (self.far.body, -1)
            held, turned = world.branch_load(child, near.position)
            force, torque = plus(force, held, sign), plus(torque, turned, sign)
        far_arm = (
            minus(far.position, world.poses[self.far.body].position) if self.far.body else ZERO
        )
        frame = self._reaction_frame(near, far)
        self.gauge.take(Reaction(force, torque, frame, arm if self.near.body else ZERO, far_arm))

    def keep_load(self) -> None:
        self.gauge.keep_peaks()
        self.carried = self.gauge.force

    def snap(self) -> None:
        gauge = self.gauge
        gauge.keep_peaks()
        self.let_go()
        self._broken, self._at_break = True, [gauge.force, gauge.torque]
        self._break_event.fire(self.world.time, gauge.force)

    def would_latch(self, h: float) -> bool:
        if self.engaged or not self._latch_event:
            return False
        reach, ahead = self.settings["latchReach"], self.frames_in(self.world.ahead(h))
        now, later = (minus(near.position, far.position) for near, far in (self.frames, ahead))
        in_reach = math.hypot(*now) <= reach
        self._armed = self._armed or not in_reach
        # Anchors that are fast enough come into reach and leave it within the sub-step.
        flies_by = math.hypot(*later) > reach >= _nearest_approach(now, later)
        return (in_reach or flies_by) and self._armed and bool(self.settings["active"])

    def latch(self) -> None:
        near, far = self.frames
        levers = (self.sliding(way, near.position, far.position) for way in ORIGIN.rotation)
        if self._latch_event:
            self._latch_event.fire(self.world.time, math.hypot(*map(self.world.speed, levers)))
        self._engage()

    def report(self) -> None:
        near, far = self.frames
        flags = float(self.engaged), float(self._broken)
        self._values[self._status] = *flags, *self._at_break, *near.position, *far.position
        self._values[self._state] = map(float, self._state_now())
        self.gauge.report()

    @property
    def memory(self) -> list[float]:
        flags = (
            self.engaged,
            self._broken,
            self._armed,
            self._seated,
            self.in_tree,
            self.keeps_apart,
        )
        position, rotation = self._fit
        fit = (number for triple in (position, *rotation) for number in triple)
        return [*flags, *self._at_break, self.carried, *fit, *self._seen, *self._own_memory]

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        flags = map(bool, numbers[:6])
        self.engaged, self._broken, self._armed, self._seated, self.in_tree, self.keeps_apart = (
            flags
        )
        *self._at_break, self.carried = numbers[6:9]
        position, x, y, z = ((numbers[n], numbers[n + 1], numbers[n + 2]) for n in (9, 12, 15, 18))
        self._fit = Pose(position, (x, y, z))
        end = 21 + len(self._seen)
        self._seen, self._own_memory = numbers[21:end], numbers[end:]
        self._configure()
