"""The rail joint: a point held to a path on the connected body.

Each sub-step runs along a chord of the path. The rail pushes square to the mean direction of the
last chord and the next, so it does no work, even across a corner.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from shaftnet.core._base.variable import Variable

from .._bodies.constraints import ConstraintRow
from .._common.events import EventOutput
from .._common.geometry import (
    ZERO,
    Pose,
    Rotation,
    Triple,
    align_x,
    cross,
    dot,
    minus,
    plus,
    product,
    to_world,
    transposed,
    unit,
)
from .._common.variable_list import VariableList, counter, flag, output
from .joint import Joint
from .limits_and_motors import Coordinate, FreeAxis, SpeedHold, lock
from .rail_path import RailPath

_START, _END = 1, 2
_SEATED = 1e-6
# Friction uses the normal force of the last solve. The sub-step is solved up to this many times,
# while that force changes by more than this share.
_FRICTION_TRIES, _FRICTION_SHARE = 3, 0.05
_OUTPUTS = (
    output("progress", "m", "Distance from the path's start"),
    output("speed", "m/s", "Speed along the path, toward its end"),
    output("length", "m", "Length of the path"),
    flag("closed", "Whether the path is a loop"),
    counter("laps", "Whole times round the loop; negative if backward"),
    flag("onPath", "Whether the rail holds the point"),
    counter("left", "The end that it ran off: 0 none, 1 the start, 2 the end"),
    counter("atEnd", "The capped end that holds it: 0 none, 1 the start, 2 the end"),
    output("offset", "m", "Distance from the path"),
    output("railMotorForce", "N", "Force of the motor along the path"),
    output("frictionForce", "N", "Force of friction along the path"),
    *(output(f"tangent{axis}", None, "The path's direction, in the world") for axis in "XYZ"),
    *(output(f"normal{axis}", None, "Toward the bend's centre, in the world") for axis in "XYZ"),
    output("curvature", "1/m", "Curvature of the path at the point"),
)


class RailJoint(Joint):
    max_rows = 3 + FreeAxis.max_rows
    own_state = ("_progress", "_last", "_origin", "_normal_force", "_left")
    # Whether no other joint is on its body, which may then be moved on to the path at once.
    is_alone = False

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        fields = self.fields
        self._path = RailPath(fields.path, fields.closed, fields.curve == "smooth")
        self._free_axis, self._friction_hold = FreeAxis(self.world, is_angle=False), SpeedHold()
        self._holds = self._free_axis.hold, self._friction_hold
        self._friction: ConstraintRow | None = None
        if not fields.closed and fields.path_ends == "capped":
            self._free_axis.set_range((0.0, self._path.length))
        self._leave_event = None
        if fields.path_ends == "open":
            self._leave_event = EventOutput(
                variables, fields.name, "leave", "m/s", "Speed at the end"
            )
        # Distances along the path, unwrapped: now, a sub-step ago, and where it was put on.
        self._progress = self._last = self._origin = 0.0
        self._normal_force = self._left = 0.0
        self._tries = 0
        return _OUTPUTS

    def _apply_settings(self) -> None:
        self._free_axis.set_drive(self.settings, "", 0.0)

    def _point(self) -> Triple:
        near, far = self.frames
        return far.local(near.position)

    def _offset(self) -> Triple:
        return minus(self._point(), self._path.point(self._progress))

    def _on_engage(self, at_start: bool) -> None:
        self._progress = self._last = self._origin = self._path.nearest(self._point())
        self._left, self._seated = 0.0, False

    def _on_settings_change(self, before: dict[str, float]) -> None:
        is_asked = self.settings["reattach"] and not before["reattach"]
        if is_asked and self.settings["active"] and not self.engaged:
            self._engage()

    def _snap_to_path(self) -> None:
        """Moves a body that has no other joint on to the path, if it is not there yet or has
        strayed beyond the tolerance."""
        if not self.engaged:
            return
        offset = self._offset()
        self._seated = self._seated and math.hypot(*offset) <= self.settings["tolerance"]
        if not self._seated and self.is_alone:
            self.world.shift(self.near.body, to_world(self.frames[1].rotation, minus(ZERO, offset)))
            self._seated = True

    def after_assembly(self) -> None:
        self._snap_to_path()

    def begin_step(self, step: float) -> None:
        super().begin_step(step)
        self._snap_to_path()

    def _along(self, direction: Triple, value: float) -> Coordinate:
        near, far = self.frames
        jacobian = self.sliding(to_world(far.rotation, direction), near.position, near.position)
        return Coordinate(value, self.world.speed(jacobian), 0.0, jacobian)

    def coordinate(self) -> Coordinate:
        return self._along(self._path.heading(self._last, self._progress), self._progress)

    def _add_rows(self, h: float) -> list[ConstraintRow]:
        path, progress, add_row = self._path, self._progress, self.world.add_row
        near, far = self.frames_in(self.world.predict(h))
        coasted, offset = far.local(near.position), self._offset()
        behind = path.heading(self._last, progress)
        self._advance = path.arc_for_chord(progress, dot(minus(coasted, self._point()), behind))
        onward = path.heading(progress, progress + self._advance)
        free, *held = transposed(align_x(unit(plus(behind, onward), onward)))

        rows = []
        drift = minus(minus(coasted, path.point(progress + self._advance)), offset)
        for direction in held:
            coord = self._along(direction, dot(offset, direction))
            convective = dot(drift, direction) / h - coord.rate
            coord = coord._replace(rate=coord.rate + convective, convective=convective)
            rows.append(lock(self.world, coord, h, self._seated))
        coord = self._along(free, progress)
        coord = coord._replace(convective=self._advance / h - coord.rate)
        self._free_axis.apply_forces(coord, h)
        self._friction = None
        if cap := self.settings["friction"] * self._normal_force:
            self._friction = add_row(self._friction_hold.row(coord, h, 0.0, cap))
            rows.append(self._friction)
        return rows + self._free_axis.rows

    def rejects_substep(self, h: float) -> bool:
        if not (self.engaged and self.settings["friction"]):
            return False
        used = self._normal_force
        self._normal_force = math.hypot(self.rows[0].force, self.rows[1].force)
        self._tries += 1
        has_changed = abs(self._normal_force - used) > _FRICTION_SHARE * used
        return has_changed and self._tries < _FRICTION_TRIES

    def after_substep(self, h: float) -> None:
        super().after_substep(h)
        self._tries = 0
        if not self.engaged:
            self._friction = None
            self._free_axis.forget_rows()
        self._free_axis.after_substep(h)
        self._friction_hold.after_substep(self._friction, h)
        if not self.engaged:
            return
        self._last = self._progress
        self._progress = self._path.project(self._point(), self._progress + self._advance)
        self._seated = self._seated or math.hypot(*self._offset()) < _SEATED
        if self._leave_event and not -_SEATED <= self._progress <= self._path.length + _SEATED:
            self._left = _START if self._progress < 0 else _END
            self._leave_event.fire(self.world.time, self.coordinate().rate)
            self._progress = self._last = 0.0 if self._progress < 0 else self._path.length
            self.release()

    def _path_axes(self, far: Pose) -> Rotation:
        """Along the path, toward the bend's centre, and across. A straight takes any normal."""
        tangent, curving = self._path.tangent(self._progress), self._path.curvature(self._progress)
        is_curved = math.hypot(*curving) > 1e-9
        normal = unit(curving) if is_curved else transposed(align_x(tangent))[1]
        return product(far.rotation, transposed((tangent, normal, cross(tangent, normal))))

    def _reaction_frame(self, near: Pose, far: Pose) -> Pose:
        return Pose(near.position, self._path_axes(far))

    def _output_values(self) -> Sequence[float]:
        path, progress, stop = self._path, self._progress, self._free_axis.limit_force
        tangent, normal, _ = transposed(self._path_axes(self.frames[1]))
        is_inside = -_SEATED < progress < path.length
        return (
            progress % path.length if path.closed and not is_inside else progress,
            self.coordinate().rate if self.engaged else 0.0,
            path.length,
            path.closed,
            math.trunc((progress - self._origin) / path.length) if path.closed else 0,
            self.engaged,
            self._left,
            _START if stop > 0 else _END if stop < 0 else 0,
            math.hypot(*self._offset()),
            self._free_axis.motor_force,
            self._friction.force if self._friction else 0.0,
            *tangent,
            *normal,
            math.hypot(*path.curvature(progress)),
        )

    def restore_state(self, numbers: Iterator[float]) -> None:
        super().restore_state(numbers)
        self._tries = 0
