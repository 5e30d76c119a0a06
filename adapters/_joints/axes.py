"""Joints that hold some of six axes and leave the rest: fixed, hinge, ball, prismatic, generic."""

import math
from collections.abc import Iterable, Iterator, Sequence

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.mujoco.constraints import JacobianRow, Row
from .._bodies.mujoco.free_stepper import blow_up
from .._common.geometry import (
    ORIGIN,
    ZERO,
    Pose,
    Triple,
    minus,
    nearest_turn,
    plus,
    to_body,
    transposed,
)
from .._common.variable_list import VariableList, flag, output
from .frames import Relation
from .joint import Joint
from .limits_and_motors import Axis, Freedom, lock
from .model import AXES

_SWING = 6
# In m or rad. A misfit up to the first comes from rounded numbers, and is taken into the joint.
_ROUNDED, _SEATED, _TORN = 2e-3, 1e-6, 0.05


def _axis_outputs(prefix: str, is_angle: bool) -> Iterator[Variable]:
    name, unit, effort = ("angle", "rad", "N.m") if is_angle else ("travel", "m", "N")
    yield output(prefix + name, unit, "Of its body, from where the two frames coincide")
    yield output(prefix + "velocity", f"{unit}/s", "Speed of its body against the connected one")
    yield output(prefix + "limitForce", effort, "What the limits apply")
    yield output(prefix + "motorForce", effort, "What the motor, the yield or the spring applies")


class AxisJoint(Joint):
    def _prepare(self, listing: VariableList) -> Iterable[Variable]:
        free = [AXES.index(name) for name in self.fields.free_axes]
        self._locked = [index for index in range(6) if index not in free]
        self._free = {index: Freedom(self.world, is_angle=index >= 3) for index in free}
        self._is_ball = self.fields.kind == "ball"
        self._cone = Freedom(self.world, is_angle=True)
        self.most_rows = len(self._locked) + Freedom.most_rows * len(free) + self._is_ball
        # The odd one out among the angles is the twist, which has no singularity of its own.
        angles = [index for index in free if index >= 3]
        odd = angles if len(angles) == 1 else [n for n in self._locked if n >= 3 and angles]
        self._twist = odd[0] if odd else 3
        self._unwraps, self._tumbles = len(angles) == 1, len(angles) == 3
        self._turned = 0.0
        self._slipped = False
        self._related: tuple[Pose, Pose] | None = None

        is_single = self.fields.kind in ("hinge", "prismatic")
        for index in free:
            yield from _axis_outputs("" if is_single else f"{AXES[index]}.", index >= 3)
        if free:
            yield flag("atLimit", "Whether a limit holds it")
            yield flag("slipping", "Whether it gave way in the last step")
        if self._is_ball:
            yield output("swing", "rad", "Angle between the two frames' X")
            yield output("twist", "rad", "Turn about its body's X")
            yield output("limitForce", "N.m", "What the cone applies")

    def _take_settings(self) -> None:
        settings = self.settings
        swing, twist = settings.get("swingLimit", -1.0), settings.get("twistLimit", -1.0)
        self._cone.set_range(*[(-math.inf, swing)] * (0 < swing < 180))
        for index, freedom in self._free.items():
            own = f"{AXES[index]}."
            prefixes = [own] * (own + "limitMin" in settings) + [""] * bool(settings.get("limited"))
            ranges = [(settings[p + "limitMin"], settings[p + "limitMax"]) for p in prefixes]
            if index == 3 and twist >= 0:
                ranges.append((-twist, twist))
            if index > 3 and swing == 0:
                ranges.append((0.0, 0.0))
            freedom.set_range(*ranges)
            yielding = settings.get("yieldForce" if index < 3 else "yieldTorque", 0.0)
            freedom.set_drive(settings, own if own + "motorMode" in settings else "", yielding)
        freedoms = (*self._free.items(), (_SWING, self._cone))
        self._busy = {index: freedom for index, freedom in freedoms if not freedom.is_idle}
        for _, freedom in freedoms:
            freedom.forget_rows()

    @property
    def _relation(self) -> Relation:
        if self._related is not self.frames:
            self._related, self._now = self.frames, Relation(*self.frames, self._twist - 3)
        return self._now

    def _misfit(self, relation: Relation, indices: range) -> float:
        return math.hypot(*(relation.values[n] for n in self._locked if n in indices))

    def _make(self, at_start: bool) -> None:
        """Fits the far frame to the near one, as far as the fields leave it open."""
        fields = self.fields
        self._fit = ORIGIN
        self._configure()
        near, stated = self.frames
        is_placed = bool(fields.remote_anchor or fields.latch_reach or fields.remote_region)
        is_placed = is_placed or fields.connected not in self.world.names
        relation, rotation = self._relation, stated.rotation
        if self._misfit(relation, range(3, 6)) <= _ROUNDED:
            rotation = relation.far_rotation_without(self._locked)
        elif not any(self._vector("remoteAxis")) and (at_start or not is_placed):
            rotation = near.rotation
        elif at_start:
            self._refuse_misfit("remoteAxis", "are not in line", transposed(near.rotation)[0])

        position = stated.position if is_placed else near.position
        relation = Relation(near, Pose(position, rotation), self._twist - 3)
        if (gap := self._misfit(relation, range(3))) <= _ROUNDED:
            for index in (index for index in self._locked if index < 3):
                position = plus(position, relation.far_axes[index], relation.values[index])
        elif at_start:
            self._refuse_misfit("remoteAnchor", f"start {gap:.3g} m apart", near.position)
        self._fit = stated.sees(Pose(position, rotation))
        self._configure()
        self._seated = self._misfit(self._relation, range(6)) < _SEATED
        self._turned = self._relation.values[self._twist]
        if (turning := self._free.get(self._twist)) and math.isfinite(turning.low + turning.high):
            self._turned = nearest_turn(self._turned, (turning.low + turning.high) / 2)
        if at_start:
            self._refuse_start_beyond_limits()

    def _refuse_start_beyond_limits(self) -> None:
        for index, freedom in self._busy.items():
            value = self._turned if index == self._twist else self._relation.values[index]
            if not freedom.low - _ROUNDED <= value <= freedom.high + _ROUNDED:
                place = f"{value:.4g} m" if index < 3 else f"{math.degrees(value):.4g} degrees"
                raise ModelError(
                    f"its {(*AXES, 'swing')[index]} starts at {place}, beyond its limit; "
                    "move a body, or widen the limit"
                )

    def _refuse_misfit(self, key: str, fault: str, fitting: Triple) -> None:
        end = self.world.poses[self.far.body].then(self._ends[1].pose)
        local = end.local(fitting) if key == "remoteAnchor" else to_body(end.rotation, fitting)
        numbers = ", ".join(f"{round(number, 6) + 0.0:g}" for number in local)
        raise ModelError(f"its two ends {fault}; move a body, or give {key} = [{numbers}]")

    def _lever(self, index: int, direction: Triple) -> JacobianRow:
        if index < 3:
            anchor = self.frames[0].position
            return self.sliding(direction, anchor, anchor)
        return [
            (self.near.body, (*ZERO, *direction)),
            (self.far.body, (*ZERO, *minus(ZERO, direction))),
        ]

    def _axis(self, index: int, ahead: Relation | None = None, h: float = 0.0) -> Axis:
        relation = self._relation
        lever = self._lever(index, relation.direction(index))
        value, rate, bend = relation.values[index], self.world.speed(lever), 0.0
        if index == self._twist and self._unwraps:
            value = nearest_turn(value, self._turned)
        if ahead:
            later = ahead.values[index]
            if index == self._twist:
                later = nearest_turn(later, value + h * rate)
            bend = (later - value) / h - rate
        return Axis(value, rate, bend, lever)

    def _spin(self, index: int) -> Axis | None:
        """A joint that tumbles freely turns about the far frame's axes, which never go singular."""
        if not (self._tumbles and 3 <= index < _SWING):
            return None
        lever = self._lever(index, self._relation.far_axes[index - 3])
        return Axis(0.0, self.world.speed(lever), 0.0, lever)

    def main(self) -> Axis:
        return self._axis(next(iter(self._free)))

    def stops(self) -> tuple[float, float]:
        """The live limits of `main`, in rad or m; infinite where there is none."""
        freedom = next(iter(self._free.values()))
        return freedom.low, freedom.high

    @property
    def limit_force(self) -> float:
        """What those applied in the last sub-step."""
        return next(iter(self._free.values())).limit_force

    def _act(self, h: float) -> list[Row]:
        ahead = None
        # A branch's own hinge or slider moves at exactly its rate.
        if not self.in_tree or (self._is_ball and self._busy):
            ahead = Relation(*self.frames_in(self.world.ahead(h)), self._twist - 3)
        rows = []
        if not self.in_tree:
            rows = [
                lock(self.world, self._axis(n, ahead, h), h, self._seated) for n in self._locked
            ]
        for index, freedom in self._busy.items():
            freedom.act(self._axis(index, ahead, h), h, self._spin(index))
            rows += freedom.rows
        return rows

    def begin_step(self, step: float) -> None:
        super().begin_step(step)
        self._slipped = False

    def follow(self, h: float) -> None:
        super().follow(h)
        if self._unwraps:
            self._turned += h * self._axis(self._twist).rate
            self._turned = nearest_turn(self._relation.values[self._twist], self._turned)
        for freedom in self._busy.values():
            if not self.engaged:
                freedom.forget_rows()
            freedom.follow(h)
            self._slipped = self._slipped or freedom.is_slipping
        if self.engaged and not self.in_tree:
            misfit = self._misfit(self._relation, range(6))
            if self._seated and misfit > _TORN:
                raise blow_up(f"joint {self.fields.name!r} was torn open by {misfit:.3g} m or rad")
            self._seated = self._seated or misfit < _SEATED

    def _state_now(self) -> Sequence[float]:
        state: list[float] = []
        for index, freedom in self._free.items():
            axis = self._axis(index)
            rate = (self._spin(index) or axis).rate
            state += axis.value, rate, freedom.limit_force, freedom.motor_force
        if self._free:
            state += any(freedom.limit_force for freedom in self._busy.values()), self._slipped
        if self._is_ball:
            values = self._relation.values
            state += values[_SWING], values[3], self._cone.limit_force
        return state

    @property
    def _own_memory(self) -> list[float]:
        return [self._turned, *(freedom.grip.lag for freedom in self._free.values())]

    @_own_memory.setter
    def _own_memory(self, numbers: list[float]) -> None:
        self._turned, *lags = numbers
        for freedom, lag in zip(self._free.values(), lags, strict=True):
            freedom.grip.lag = lag
