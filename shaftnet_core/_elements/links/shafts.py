"""Rigid links with no teeth of their own: the shaft and the differential."""

from typing import Annotated, ClassVar, Literal

from ..._declaration.equations import UNLIMITED, KindEquations
from ..._declaration.fields import End, Number, Switch
from ..._declaration.formula import where
from .base import PairLink, is_slipping
from .mesh_loss import Efficiency, declare_mesh_loss


class Shaft(PairLink):
    """`a` and `b` turn as one."""

    works_along_a_line: ClassVar[bool] = True

    kind: Literal["shaft"] = "shaft"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        # a - b = 0
        row = eq.hold({a: 1, b: -1})
        eq.output(torque=row.torque, slip=a.speed - b.speed, loss=row.loss, power=row.power)


class Differential(PairLink):
    """`input` turns `ratio` times as fast as the mean of `a` and `b`."""

    kind: Literal["differential"] = "differential"
    input: Annotated[str, End("The part that drives both sides")]
    ratio: Annotated[
        float,
        Number("Speed of input over the mean of a and b; 0 frees the input", discrete=True),
    ] = 1.0
    locked: Annotated[bool, Switch("Makes a and b turn as one")] = False
    preload: Annotated[
        float, Number("Torque that the lock holds at any input torque", "N.m", minimum=0)
    ] = 0.0
    bias: Annotated[
        float, Number("Most torque on one side over that on the other; 1 is open", minimum=1)
    ] = 1.0
    damping: Annotated[
        float, Number("Viscous coupling between a and b", "N.m.s/rad", minimum=0)
    ] = 0.0
    efficiency: Efficiency | None = None

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        sides = super().speed_ratios()
        return [*sides, (self.input, self.a, self.ratio)] if self.ratio else sides

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b, drive = eq.ends
        ratio, locked, preload, bias = map(eq.field, ("ratio", "locked", "preload", "bias"))
        # input - ratio (a + b) / 2 = 0
        mean = eq.hold({drive: 1, a: ratio * -0.5, b: ratio * -0.5}, where(ratio, UNLIMITED, 0))
        # a - b = 0 while |lock torque| <= max(preload, |ratio T| / 2 (bias - 1) / (bias + 1))
        lock = eq.hold(
            {a: 1, b: -1},
            where(locked, UNLIMITED, preload),
            follows=(mean, abs(ratio) / 2 * ((bias - 1) / (bias + 1))),
            reported_as="lock_torque",
        )
        viscous = eq.damper({a: 1, b: -1}, eq.field("damping"), reported_as="lock_torque")
        has_dry_lock = preload + (bias - 1)
        eq.output(
            ratio=ratio,
            locked=locked,
            torque=mean.torque,
            lock_torque=lock.torque + viscous.torque,
            slip=a.speed - b.speed,
            slipping=where(locked, 0, where(has_dry_lock, is_slipping(lock, a, b), 1)),
            loss=mean.loss + lock.loss + viscous.loss,
            power=mean.power,
        )
        if eq.has("efficiency"):
            efficiency = eq.field("efficiency")
            declare_mesh_loss(eq, mean, {drive: 1}, efficiency, efficiency)
            eq.output(output_torque=ratio / 2 * mean.torque + eq.outputs["lock_torque"])
