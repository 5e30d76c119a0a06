"""What links share, and the shaft and the differential.

Each class is the whole of its kind: fields, rows, outputs and loss. A row's slip is the sum of its
Jacobian times the speeds, and its torque T puts -Jacobian T on them.
"""

from typing import Annotated, ClassVar, Literal

from ._blueprint import UNLIMITED, Blueprint, Record
from ._element import Element
from ._fields import End, Name, Number, Switch
from ._formula import Formula, where


class Link(Element):
    """What every link has."""

    noun: ClassVar[str] = "a link"

    # The ends that must be parts with a `mass`, where all others must turn.
    travelling_ends: ClassVar[tuple[str, ...]] = ()
    # Whether it may also join parts that all travel.
    works_along_a_line: ClassVar[bool] = False
    elsewhere: ClassVar[dict[str, str]] = {
        "backlash": "only a `spring` has it; put one behind this link, with a part between them",
        "efficiency": "only a `gear` has it; put one of ratio 1 behind this link",
        "inertia": "links have none; add it to a part",
    }

    name: Annotated[str, Name("A name that no other part or link has")]
    kind: str

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        """(fast, slow, ratio) for each pair of parts, when the link turns without slip."""
        raise NotImplementedError


class PairLink(Link):
    a: Annotated[str, End("The part on the first side")]
    b: Annotated[str, End("The part on the second side")]

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, 1.0)]


def is_slipping(row: Record, a: Record, b: Record) -> Formula:
    """The row let go, and its sides differ by more than rounding."""
    return where(row.held, 0, abs(a.speed - b.speed) > (abs(a.speed) + abs(b.speed)) * 1e-13)


class Shaft(PairLink):
    """`a` and `b` turn as one."""

    works_along_a_line: ClassVar[bool] = True

    kind: Literal["shaft"] = "shaft"

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        a, b = plan.ends
        # a - b = 0
        row = plan.hold({a: 1, b: -1})
        plan.report(torque=row.torque, slip=a.speed - b.speed, loss=row.loss)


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

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        sides = super().speed_ratios()
        return [*sides, (self.input, self.a, self.ratio)] if self.ratio else sides

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        a, b, drive = plan.ends
        ratio, locked, preload, bias = map(plan.field, ("ratio", "locked", "preload", "bias"))
        # input - ratio (a + b) / 2 = 0
        mean = plan.hold({drive: 1, a: ratio * -0.5, b: ratio * -0.5}, where(ratio, UNLIMITED, 0))
        # a - b = 0 while |L| <= max(preload, |ratio T| / 2 (bias - 1) / (bias + 1))
        lock = plan.hold(
            {a: 1, b: -1},
            where(locked, UNLIMITED, preload),
            follows=(mean, abs(ratio) / 2 * ((bias - 1) / (bias + 1))),
            reported_as="lock_torque",
        )
        viscous = plan.damper({a: 1, b: -1}, plan.field("damping"), reported_as="lock_torque")
        has_dry_lock = preload + (bias - 1)
        plan.report(
            ratio=ratio,
            locked=locked,
            torque=mean.torque,
            lock_torque=lock.torque + viscous.torque,
            slip=a.speed - b.speed,
            slipping=where(locked, 0, where(has_dry_lock, is_slipping(lock, a, b), 1)),
            loss=mean.loss + lock.loss + viscous.loss,
        )
