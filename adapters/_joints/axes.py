"""Joints that hold some of six axes and leave the rest: fixed, hinge, ball, prismatic, generic."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.constraints import ConstraintRow, JacobianRow
from .._bodies.substeps import blow_up
from .._common.geometry import ORIGIN, ZERO, Pose, Triple, minus, plus, to_body, transposed, unwrap
from .._common.variable_list import VariableList, flag, output
from .frames import RelativePose
from .joint import Joint
from .limits_and_motors import Coordinate, FreeAxis, lock
from .model import AXES

_SWING = 6
# Misfits, in m or rad. Up to the first, one comes from rounded input and is absorbed into the far
# frame. Below the second, the joint is closed. Above the third, a closed joint has torn open.
_ROUNDED, _SEATED, _TORN = 2e-3, 1e-6, 0.05


def _axis_outputs(is_angle: bool) -> Iterator[Variable]:
    name, unit, effort = ("angle", "rad", "N.m") if is_angle else ("travel", "m", "N")
    yield output(name, unit, "Of its body, from where the two frames coincide")
    yield output("velocity", f"{unit}/s", "Speed of its body against the connected one")
    yield output("limitForce", effort, "What the limits apply")
    yield output("motorForce", effort, "What the motor, the yield or the spring applies")


class AxisJoint(Joint):
    own_state = ("_turned",)

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        free = [AXES.index(name) for name in self.fields.free_axes]
        self._locked = [index for index in range(6) if index not in free]
        self._free = {index: FreeAxis(self.world, is_angle=index >= 3) for index in free}
        self._holds = [free_axis.hold for free_axis in self._free.values()]
        self._is_ball = self.fields.kind == "ball"
        self._cone = FreeAxis(self.world, is_angle=True)
        self.max_rows = len(self._locked) + FreeAxis.max_rows * len(free) + self._is_ball
        # The twist angle has no singularity of its own. So it is the only free angle if there is
        # one, the only locked angle if there is one, and otherwise the angle about x.
        angles = [index for index in free if index >= 3]
        odd = angles if len(angles) == 1 else [n for n in self._locked if n >= 3 and angles]
        self._twist = odd[0] if odd else 3
        self._unwraps, self._turns_freely = len(angles) == 1, len(angles) == 3
        self._turned = 0.0
        self._slipped = False
        self._frames_of_relative: tuple[Pose, Pose] | None = None

        is_single = self.fields.kind in ("hinge", "prismatic")
        for index in free:
            axis = () if is_single else (AXES[index],)
            yield from (replace(each, owner=axis) for each in _axis_outputs(index >= 3))
        if free:
            yield flag("atLimit", "Whether a limit holds it")
            yield flag("slipping", "Whether it gave way in the last step")
        if self._is_ball:
            yield output("swing", "rad", "Angle between the two frames' X")
            yield output("twist", "rad", "Turn about its body's X")
            yield output("limitForce", "N.m", "What the cone applies")

    def _apply_settings(self) -> None:
        settings = self.settings
        swing, twist = settings.get("swingLimit", -1.0), settings.get("twistLimit", -1.0)
        self._cone.set_range(*[(-math.inf, swing)] * (0 < swing < 180))
        for index, free_axis in self._free.items():
            own = f"{AXES[index]}."
            prefixes = [own] * (own + "limitMin" in settings) + [""] * bool(settings.get("limited"))
            ranges = [(settings[p + "limitMin"], settings[p + "limitMax"]) for p in prefixes]
            if index == 3 and twist >= 0:
                ranges.append((-twist, twist))
            if index > 3 and swing == 0:
                ranges.append((0.0, 0.0))
            free_axis.set_range(*ranges)
            yielding = settings.get("yieldForce" if index < 3 else "yieldTorque", 0.0)
            free_axis.set_drive(settings, own if own + "motorMode" in settings else "", yielding)
        free_axes = (*self._free.items(), (_SWING, self._cone))
        self._active = {index: free_axis for index, free_axis in free_axes if not free_axis.is_idle}
        for _, free_axis in free_axes:
            free_axis.forget_rows()

    @property
    def _relative(self) -> RelativePose:
        if self._frames_of_relative is not self.frames:
            self._frames_of_relative = self.frames
            self._now = RelativePose(*self.frames, self._twist - 3)
        return self._now

    def _misfit(self, relative: RelativePose, indices: range) -> float:
        return math.hypot(*(relative.values[n] for n in self._locked if n in indices))

    def _on_engage(self, at_start: bool) -> None:
        """Fits the far frame to the near one, wherever the fields leave it unstated."""
        fields = self.fields
        self._fit = ORIGIN
        self._configure()
        near, stated = self.frames
        is_placed = bool(fields.remote_anchor or fields.latch_reach or fields.remote_region)
        is_placed = is_placed or fields.connected not in self.world.names
        relative, rotation = self._relative, stated.rotation
        if self._misfit(relative, range(3, 6)) <= _ROUNDED:
            rotation = relative.far_rotation_without(self._locked)
        elif not any(self._vector("remoteAxis")) and (at_start or not is_placed):
            rotation = near.rotation
        elif at_start:
            self._refuse_misfit("remoteAxis", "are not in line", transposed(near.rotation)[0])

        position = stated.position if is_placed else near.position
        relative = RelativePose(near, Pose(position, rotation), self._twist - 3)
        if (gap := self._misfit(relative, range(3))) <= _ROUNDED:
            for index in (index for index in self._locked if index < 3):
                position = plus(position, relative.far_axes[index], relative.values[index])
        elif at_start:
            self._refuse_misfit("remoteAnchor", f"start {gap:.3g} m apart", near.position)
        self._fit = stated.relative(Pose(position, rotation))
        self._configure()
        self._seated = self._misfit(self._relative, range(6)) < _SEATED
        self._turned = self._relative.values[self._twist]
        if (turning := self._free.get(self._twist)) and math.isfinite(turning.low + turning.high):
            self._turned = unwrap(self._turned, (turning.low + turning.high) / 2)
        if at_start:
            self._refuse_start_beyond_limits()

    def _refuse_start_beyond_limits(self) -> None:
        for index, free_axis in self._active.items():
            value = self._turned if index == self._twist else self._relative.values[index]
            if not free_axis.low - _ROUNDED <= value <= free_axis.high + _ROUNDED:
                place = f"{value:.4g} m" if index < 3 else f"{math.degrees(value):.4g} degrees"
                raise ModelError(
                    f"its {(*AXES, 'swing')[index]} starts at {place}, beyond its limit; "
                    "move a body, or widen the limit"
                )

    def _refuse_misfit(self, key: str, problem: str, fitting: Triple) -> None:
        end = self.world.poses[self.far.body].then(self._ends[1].pose)
        local = end.local(fitting) if key == "remoteAnchor" else to_body(end.rotation, fitting)
        numbers = ", ".join(f"{round(number, 6) + 0.0:g}" for number in local)
        raise ModelError(f"its two ends {problem}; move a body, or give {key} = [{numbers}]")

    def _jacobian(self, index: int, direction: Triple) -> JacobianRow:
        if index < 3:
            anchor = self.frames[0].position
            return self.sliding(direction, anchor, anchor)
        about = self.world.about
        return [*about(self.near.body, direction), *about(self.far.body, minus(ZERO, direction))]

    def _coordinate_of(
        self, index: int, ahead: RelativePose | None = None, h: float = 0.0
    ) -> Coordinate:
        relative = self._relative
        jacobian = self._jacobian(index, relative.direction(index))
        value, rate, convective = relative.values[index], self.world.speed(jacobian), 0.0
        if index == self._twist and self._unwraps:
            value = unwrap(value, self._turned)
        if ahead:
            later = ahead.values[index]
            if index == self._twist:
                later = unwrap(later, value + h * rate)
            convective = (later - value) / h - rate
        return Coordinate(value, rate, convective, jacobian)

    def _spin(self, index: int) -> Coordinate | None:
        """With all three angles free, motors act about the far frame's axes, which never go
        singular."""
        if not (self._turns_freely and 3 <= index < _SWING):
            return None
        jacobian = self._jacobian(index, self._relative.far_axes[index - 3])
        return Coordinate(0.0, self.world.speed(jacobian), 0.0, jacobian)

    def coordinate(self) -> Coordinate:
        return self._coordinate_of(next(iter(self._free)))

    def stops(self) -> tuple[float, float]:
        """The live limits of `coordinate`, in rad or m; infinite where there is none."""
        free_axis = next(iter(self._free.values()))
        return free_axis.low, free_axis.high

    @property
    def port_force(self) -> float:
        """The force of the limits in the last sub-step."""
        return next(iter(self._free.values())).limit_force

    @property
    def port_rows(self) -> Sequence[ConstraintRow]:
        """The rows of the limits, which are the one-sided ones."""
        return [row for row in self.rows if math.isinf(row.low) != math.isinf(row.high)]

    def _add_rows(self, h: float) -> list[ConstraintRow]:
        ahead = None
        # A hinge or slider in a tree has no convective term, so needs no predicted pose.
        if not self.in_tree or (self._is_ball and self._active):
            ahead = RelativePose(*self.frames_in(self.world.predict(h)), self._twist - 3)
        held = () if self.in_tree else self._locked
        rows = [lock(self.world, self._coordinate_of(n, ahead, h), h, self._seated) for n in held]
        for index, free_axis in self._active.items():
            free_axis.apply_forces(self._coordinate_of(index, ahead, h), h, self._spin(index))
            rows += free_axis.rows
        return rows

    def begin_step(self, step: float) -> None:
        super().begin_step(step)
        self._slipped = False

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        if self._unwraps:
            self._turned += h * self._coordinate_of(self._twist).rate
            self._turned = unwrap(self._relative.values[self._twist], self._turned)
        for free_axis in self._active.values():
            if not self.engaged:
                free_axis.forget_rows()
            free_axis.after_substep(h)
            self._slipped = self._slipped or free_axis.is_slipping
        if self.engaged and not self.in_tree:
            misfit = self._misfit(self._relative, range(6))
            if self._seated and misfit > _TORN:
                raise blow_up(f"joint {self.fields.name!r} was torn open by {misfit:.3g} m or rad")
            self._seated = self._seated or misfit < _SEATED

    def _output_values(self) -> Sequence[float]:
        state: list[float] = []
        for index, free_axis in self._free.items():
            coord = self._coordinate_of(index)
            rate = (self._spin(index) or coord).rate
            state += coord.value, rate, free_axis.limit_force, free_axis.motor_force
        if self._free:
            state += any(axis.limit_force for axis in self._active.values()), self._slipped
        if self._is_ball:
            values = self._relative.values
            state += values[_SWING], values[3], self._cone.limit_force
        return state
