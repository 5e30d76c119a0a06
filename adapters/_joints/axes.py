"""Joints that hold some of six axes and leave the rest: fixed, hinge, ball, prismatic, generic."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.mujoco.engine import Failure, PartKind, doubles
from .._bodies.substeps import blow_up
from .._common.geometry import ORIGIN, ZERO, Pose, Triple, plus, to_body, transposed, unwrap
from .._common.variable_list import VariableList, flag, output
from .frames import RelativePose
from .free_axes import FreeAxis
from .joint import Joint
from .model import AXES

_SWING = 6
# Misfits, in m or rad. Up to the first, one comes from rounded input and is absorbed into the far
# frame. Below the second, the joint is closed.
_ROUNDED, _SEATED = 2e-3, 1e-6


def _axis_outputs(is_angle: bool) -> Iterator[Variable]:
    name, unit, effort = ("angle", "rad", "N.m") if is_angle else ("travel", "m", "N")
    yield output(name, unit, "Of its body, from where the two frames coincide")
    yield output("velocity", f"{unit}/s", "Speed of its body against the connected one")
    yield output("limitForce", effort, "What the limits apply")
    yield output("motorForce", effort, "What the motor, the yield or the spring applies")


def _locked_by(settings: Mapping[str, float]) -> list[int]:
    return [index for index, axis in enumerate(AXES) if settings[f"{axis}.locked"]]


class AxisJoint(Joint):
    kind, c_type = PartKind.AXIS_JOINT, "sn_axis_joint"

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        free = [AXES.index(name) for name in self.fields.free_axes]
        c, self._is_generic = self.c, self.fields.kind == "generic"
        # Inputs may free any axis of a generic joint.
        movable = range(6) if self._is_generic else free
        self._free = {index: FreeAxis(c.axes[index], is_angle=index >= 3) for index in movable}
        self.free_axes = self._free.values()
        self._cone = FreeAxis(c.axes[_SWING], is_angle=True)
        c.has_outputs[:] = [index in free for index in range(6)]
        c.is_ball = self.fields.kind == "ball"
        self.max_rows = 6 + (FreeAxis.max_rows - 1) * len(movable) + c.is_ball
        self._lock([index for index in range(6) if index not in free])

        is_single = self.fields.kind in ("hinge", "prismatic")
        for index in free:
            axis = () if is_single else (AXES[index],)
            yield from (replace(each, owner=axis) for each in _axis_outputs(index >= 3))
        if free:
            yield flag("atLimit", "Whether a limit holds it")
            yield flag("slipping", "Whether it gave way in the last step")
        if c.is_ball:
            yield output("swing", "rad", "Angle between the two frames' X")
            yield output("twist", "rad", "Turn about its body's X")
            yield output("limitForce", "N.m", "What the cone applies")

    def _lock(self, locked: list[int]) -> None:
        c, self._locked = self.c, locked
        c.is_free[:] = [index not in locked for index in range(6)]
        # The twist angle has no singularity of its own. So it is the only free angle if there is
        # one, the only locked angle if there is one, and otherwise the angle about x.
        angles = [index for index in (3, 4, 5) if index not in locked]
        odd = angles if len(angles) == 1 else [n for n in locked if n >= 3 and angles]
        self._twist = c.twist = odd[0] if odd else 3
        c.unwraps, c.turns_freely = len(angles) == 1, len(angles) == 3

    def _apply_settings(self) -> None:
        settings = self.settings
        if self._is_generic:
            self._lock(_locked_by(settings))
        swing, twist = settings.get("swingLimit", -1.0), settings.get("twistLimit", -1.0)
        self._cone.set_range(*[(-math.inf, swing)] * (0 < swing < 180))
        for index, free_axis in self._free.items():
            if index in self._locked:
                free_axis.rest()
                continue
            own = f"{AXES[index]}."
            prefixes = [own] * (own + "limitMin" in settings) + [""] * bool(settings.get("limited"))
            ranges = [(settings[p + "limitMin"], settings[p + "limitMax"]) for p in prefixes]
            if index == 3 and twist >= 0:
                ranges.append((-twist, twist))
            if index > 3 and swing == 0:
                ranges.append((0.0, 0.0))
            free_axis.set_range(*ranges)
            yielding = settings.get("yieldForce" if index < 3 else "yieldTorque", 0.0)
            has_own = AXES[index] in self.fields.axis_motors or settings.get(own + "motorMode")
            free_axis.set_drive(settings, own if has_own else "", yielding)

    def _on_settings_change(self, before: dict[str, float]) -> None:
        if self._is_generic and _locked_by(before) != self._locked:
            self.state.was_holding = -1
            self._settle()

    @property
    def _is_fitted(self) -> bool:
        """Whether a far anchor that is not stated goes to wherever the near one is."""
        fields = self.fields
        is_body = self.world.frame_numbers[self.connected] <= len(self.world.body_model.bodies)
        return is_body and not (fields.latch_reach or fields.remote_region)

    def _unstated_anchor(self) -> Triple:
        if not self._is_fitted:
            return ZERO
        near, far = map(self.world.placed, self._ends)
        return far.local(near.point(self.fields.local_anchor))

    def _misfit(self, relative: RelativePose, indices: range) -> float:
        return math.hypot(*(relative.values[n] for n in self._locked if n in indices))

    def _on_engage(self, at_start: bool) -> None:
        """Fits the far frame to the near one, wherever the fields leave it unstated."""
        self.state.fit = ORIGIN
        self._configure()
        near, stated = self.frames
        is_placed = self._has_remote_anchor or not self._is_fitted
        relative, rotation = RelativePose(near, stated, self._twist - 3), stated.rotation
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
                position = plus(position, relative.direction(index), relative.values[index])
        elif at_start:
            self._refuse_misfit("remoteAnchor", f"start {gap:.3g} m apart", near.position)
        self.state.fit = stated.relative(Pose(position, rotation))
        self._configure()
        values = self._settle()
        if at_start:
            self._refuse_start_beyond_limits(values)

    def _settle(self) -> list[float]:
        """Notes how the frames stand on newly locked axes, and returns the coordinates."""
        relative = RelativePose(*self.frames, self._twist - 3)
        self.state.seated = self._misfit(relative, range(6)) < _SEATED
        values, turning = relative.values, self.c.axes[self._twist]
        if self._twist not in self._locked and math.isfinite(turning.low + turning.high):
            values[self._twist] = unwrap(values[self._twist], (turning.low + turning.high) / 2)
        self.c.turned = values[self._twist]
        return values

    def _refuse_start_beyond_limits(self, values: Sequence[float]) -> None:
        for index, (axis, value) in enumerate(zip(self.c.axes, values, strict=True)):
            if axis.is_active and not axis.low - _ROUNDED <= value <= axis.high + _ROUNDED:
                place = f"{value:.4g} m" if index < 3 else f"{math.degrees(value):.4g} degrees"
                raise ModelError(
                    f"its {(*AXES, 'swing')[index]} starts at {place}, beyond its limit; "
                    "move a body, or widen the limit"
                )

    def _refuse_misfit(self, key: str, problem: str, fitting: Triple) -> None:
        end = self.world.placed(self._ends[1])
        local = end.local(fitting) if key == "remoteAnchor" else to_body(end.rotation, fitting)
        numbers = ", ".join(f"{round(number, 6) + 0.0:g}" for number in local)
        raise ModelError(f"its two ends {problem}; move a body, or give {key} = [{numbers}]")

    def failure(self, code: int, amount: float) -> Exception:
        if code == Failure.PARTED:
            return blow_up(f"joint {self.fields.name!r} was torn open by {amount:.3g} m or rad")
        return super().failure(code, amount)

    def saved(self) -> Sequence[Array]:
        kept = (doubles(a.c, member) for a in self._free.values() for member in ("state", "store"))
        return *super().saved(), doubles(self.c, "turned"), *kept
