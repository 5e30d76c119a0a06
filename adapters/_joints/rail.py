"""The rail joint: a point held to a path on the connected body."""

from collections.abc import Iterable, Sequence

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.mujoco.engine import PartKind, doubles
from .._common.variable_list import VariableList, counter, flag, output
from .check import path_problems
from .free_axes import FreeAxis
from .inputs import option_of
from .joint import Joint
from .model import CURVES, ENDS
from .rail_path import RailPath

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
    kind, c_type = PartKind.RAIL, "sn_rail"

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        self._free_axis = FreeAxis(self.c.axis, is_angle=False)
        self.free_axes = [self._free_axis]
        self._paths: dict[tuple[bool, str], RailPath] = {}
        self.c.leave_at = self._event(variables, "leave", "m/s", "Speed at the end")
        return _OUTPUTS

    def _apply_settings(self) -> None:
        closed, curve = bool(self.settings["closed"]), option_of(self.settings, "curve", CURVES)
        ends = option_of(self.settings, "ends", ENDS)
        if (closed, curve) not in self._paths:
            if closed != self.fields.closed:
                for problem in path_problems(self.fields.path, closed):
                    raise ModelError(problem)
            self._paths[closed, curve] = RailPath(self.fields.path, closed, curve == "smooth")
        self._path = self._paths[closed, curve]
        self.c.path, self.c.is_open = self._path.c, not closed and ends == "open"
        self._free_axis.set_range(*[(0.0, self._path.length)] * (not closed and ends == "capped"))
        self._free_axis.set_drive(self.settings, "", 0.0)
        self.c.tolerance, self.c.friction = self.settings["tolerance"], self.settings["friction"]

    def _on_engage(self, at_start: bool) -> None:
        (near, far), own = self.frames, self.c.state
        own.progress = own.last = own.origin = self._path.nearest(far.local(near.position))
        own.left, self.state.seated = 0.0, False
        # Put back at an open end, it would run off again at once.
        gaps = own.progress, self._path.length - own.progress
        is_at_end = not at_start and min(gaps) <= self.c.tolerance
        own.caught = is_at_end * (1 + gaps.index(min(gaps)))

    def _on_settings_change(self, before: dict[str, float]) -> None:
        is_asked = self.settings["reattach"] and not before["reattach"]
        if is_asked and self.settings["active"] and not self.engaged:
            self.engage()
        elif self.engaged and any(before[key] != self.settings[key] for key in ("closed", "curve")):
            self._on_engage(at_start=False)

    def saved(self) -> Sequence[Array]:
        kept = (doubles(self.c.axis, member) for member in ("state", "store"))
        return *super().saved(), doubles(self.c, "state"), *kept
