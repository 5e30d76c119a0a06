"""A joint's reaction, split into axial, shear, bending and torsion loads, and its peaks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .._common.geometry import (
    ORIGIN,
    ZERO,
    Pose,
    Triple,
    dot,
    minus,
    perpendicular_part,
    to_body,
    transposed,
    unit,
)
from .._common.variable_list import VariableList, output

_OUTPUTS = (
    output("force", "N", "Size of the force on its body"),
    output("torque", "N.m", "Size of the torque on its body, about the anchor"),
    *(output(f"force{axis}", "N", f"On its body, along the world's {axis}") for axis in "XYZ"),
    *(output(f"torque{axis}", "N.m", f"On its body, about the world's {axis}") for axis in "XYZ"),
    *(output(f"localForce{axis}", "N", f"On its body, along the joint's {axis}") for axis in "XYZ"),
    output("axial", "N", "Along the member at its body's end; tension is positive"),
    output("connectedAxial", "N", "Along the member at the connected body's end"),
    output("shear", "N", "Across the member"),
    output("bending", "N.m", "Size of the torque across the member"),
    output("torsion", "N.m", "Torque about the member"),
    output("load", None, "The larger share of breakForce and of breakTorque; 0 with neither"),
)
_PEAKS = tuple(
    output(f"peak{name.title()}", unit, f"Highest {name} since this was read")
    for name, unit in (("force", "N"), ("torque", "N.m"), ("load", None))
)


class Reaction(NamedTuple):
    """What a joint puts on its body in one sub-step, in the world's axes."""

    force: Triple = ZERO
    # About the frame's origin.
    torque: Triple = ZERO
    frame: Pose = ORIGIN
    # From each body's centre to its anchor; zero for the world.
    arm: Triple = ZERO
    far_arm: Triple = ZERO


class LoadGauge:
    def __init__(self, variables: VariableList, name: str) -> None:
        self._values, self._was_read = variables.values, variables.was_read
        self._outputs = variables.add("joints", name, _OUTPUTS)
        self._peaks = variables.add("joints", name, (replace(p, is_peak=True) for p in _PEAKS))
        self._was_read.update(dict.fromkeys(range(self._peaks.start, self._peaks.stop), False))
        self.break_force = self.break_torque = 0.0
        self.take(Reaction())

    def take(self, reaction: Reaction) -> None:
        self.reaction = reaction
        self.force, self.torque = math.hypot(*reaction.force), math.hypot(*reaction.torque)
        self.load = max(
            self.force / self.break_force if self.break_force else 0.0,
            self.torque / self.break_torque if self.break_torque else 0.0,
        )

    def forget_read_peaks(self) -> None:
        for position in range(self._peaks.start, self._peaks.stop):
            if self._was_read[position]:
                self._values[position], self._was_read[position] = 0.0, False

    def keep_peaks(self) -> None:
        now = self.force, self.torque, self.load
        self._values[self._peaks] = map(max, self._values[self._peaks], now)

    def report(self) -> None:
        force, torque, frame, arm, far_arm = self.reaction
        # A member's axis runs from its body's centre to the anchor. Where those coincide, the other
        # body's member gives the axis, or else the joint's x.
        far_member = unit(far_arm, minus(ZERO, unit(arm, transposed(frame.rotation)[0])))
        member = unit(arm, minus(ZERO, far_member))
        axial, torsion = dot(force, member), dot(torque, member)
        self._values[self._outputs] = (
            *(self.force, self.torque, *force, *torque, *to_body(frame.rotation, force)),
            *(axial, -dot(force, far_member), _across(force, member), _across(torque, member)),
            *(torsion, self.load),
        )


def _across(vector: Sequence[float], direction: Sequence[float]) -> float:
    return math.hypot(*perpendicular_part(vector, direction))
