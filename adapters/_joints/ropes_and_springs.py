"""Joints that act along the line between their anchors: ropes and springs."""

import math
from collections.abc import Iterable, Sequence

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable

from .._bodies.mujoco.engine import PartKind, doubles
from .._common.variable_list import VariableList, flag, output
from .joint import Joint

_SPRING_STIFFNESS, _SPRING_DAMPING = 100.0, 10.0
# In m. A rope that starts short by up to this has had its length rounded.
_ROUNDED = 2e-3


class _LineJoint(Joint):
    max_rows = 3
    c_type = "sn_line_joint"

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        yield output("length", "m", "Distance between its anchors")
        yield output("velocity", "m/s", "Rate of its length")
        yield output("tension", "N", "Force with which it pulls its anchors together")

    def saved(self) -> Sequence[Array]:
        return *super().saved(), doubles(self.c, "state")


class SpringJoint(_LineJoint):
    kind = PartKind.SPRING

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        yield from super()._set_up(variables)
        yield output("restLength", "m", "Length at which it rests now")

    def _on_engage(self, at_start: bool) -> None:
        near, far = self.frames
        self.c.state.free_length = math.dist(near.position, far.position)
        self._on_settings_change(self.settings)

    def _on_settings_change(self, before: dict[str, float]) -> None:
        if self.settings["restLength"] >= 0:
            self.c.state.free_length = self.settings["restLength"]

    def _apply_settings(self) -> None:
        stiffness, damping = self.settings["stiffness"], self.settings["damping"]
        self.c.stiffness = stiffness if stiffness >= 0 else _SPRING_STIFFNESS
        self.c.damping = damping if damping >= 0 else _SPRING_DAMPING


class RopeJoint(_LineJoint):
    kind = PartKind.ROPE

    def _set_up(self, variables: VariableList) -> Iterable[Variable]:
        yield from super()._set_up(variables)
        self.c.state.free_length = self.c.state.last_distance = self.fields.max_distance or 0.0
        yield output("maxDistance", "m", "Its full length, with what it has paid out")
        yield flag("slipping", "Whether it paid out in the last step")

    def _on_engage(self, at_start: bool) -> None:
        self.c.state.free_length, self.state.seated = self.settings["maxDistance"], False
        near, far = self.frames
        gap, full = math.dist(near.position, far.position), self.c.max_distance
        if at_start and gap > full + _ROUNDED:
            place = ", ".join(f"{part:.6g}" for part in far.position)
            raise ModelError(
                f"its anchors start {gap:.6g} m apart, beyond maxDistance = {full:g}; "
                f"lengthen it, or move a body or `remoteAnchor`, which is at [{place}] in the world"
            )

    def _apply_settings(self) -> None:
        c, settings = self.c, self.settings
        c.max_distance, c.yield_force = settings["maxDistance"], settings["yieldForce"]
        c.reel_speed = settings["reelSpeed"]
