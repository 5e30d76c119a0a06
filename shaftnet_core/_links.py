"""The link kinds. Each class is the whole of its kind: fields, rows, outputs and loss.

A row's slip is the sum of its Jacobian times the speeds, and its torque T puts -Jacobian T on them.
"""

from typing import Annotated, Literal

from ._blueprint import UNLIMITED, Blueprint, Record
from ._element import Element
from ._fields import End, Name, Number, Switch
from ._formula import Formula, where


class Link(Element):
    """What every link has."""

    name: Annotated[str, Name("A name that no other part or link has")]
    kind: str
    a: Annotated[str, End("The part on the first side")]
    b: Annotated[str, End("The part on the second side")]

    @classmethod
    def label(cls, name: object) -> str:
        return "a link" if name is None else f"link {name!r}"

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        """(fast, slow, ratio) for each pair of parts, when the link turns without slip."""
        return [(self.a, self.b, 1.0)]


def _slipping(row: Record, a: Record, b: Record) -> Formula:
    """The row let go, and its sides differ by more than rounding."""
    return where(row.held, 0, abs(a.speed - b.speed) > (abs(a.speed) + abs(b.speed)) * 1e-13)


class Shaft(Link):
    """`a` and `b` turn as one."""

    kind: Literal["shaft"] = "shaft"

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        a, b = plan.ends
        # a - b = 0
        row = plan.hold({a: 1, b: -1})
        plan.report(torque=row.torque, slip=a.speed - b.speed, loss=row.loss)


class Gear(Link):
    """`a` turns `ratio` times as fast as `b`."""

    kind: Literal["gear"] = "gear"
    ratio: Annotated[
        float, Number("Speed of a over speed of b; 0 is neutral, negative reverse", discrete=True)
    ]

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, self.ratio)] if self.ratio else []

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        a, b = plan.ends
        ratio = plan.field("ratio")
        # a - ratio b = 0
        mesh = plan.hold({a: 1, b: -ratio}, where(ratio, UNLIMITED, 0))
        plan.report(ratio=ratio, torque=mesh.torque, slip=a.speed - ratio * b.speed, loss=mesh.loss)


class Clutch(Link):
    """`a` and `b` turn as one up to a torque, and slip at that torque beyond it."""

    kind: Literal["clutch"] = "clutch"
    capacity: Annotated[float, Number("Most torque passed when fully engaged", "N.m", minimum=0)]
    engage: Annotated[float, Number("Share of the capacity in use, 0 to 1", clamp=(0, 1))] = 1.0

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        a, b = plan.ends
        engage = plan.field("engage")
        # a - b = 0 while |T| <= capacity engage
        plates = plan.hold({a: 1, b: -1}, plan.field("capacity") * engage)
        plan.report(
            engage=engage,
            torque=plates.torque,
            slip=a.speed - b.speed,
            slipping=_slipping(plates, a, b),
            loss=plates.loss,
        )


class Differential(Link):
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
            slipping=where(locked, 0, where(has_dry_lock, _slipping(lock, a, b), 1)),
            loss=mean.loss + lock.loss + viscous.loss,
        )


class Spring(Link):
    """A torsion spring and damper between `a` and `b`."""

    kind: Literal["spring"] = "spring"
    stiffness: Annotated[float, Number("Torque per angle wound up", "N.m/rad", minimum=0)] = 0.0
    damping: Annotated[float, Number("Torque per relative speed", "N.m.s/rad", minimum=0)] = 0.0
    initial_windup: Annotated[
        float, Number("Angle of a ahead of b at the start", "rad", initial=True)
    ] = 0.0

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        a, b = plan.ends
        # T = stiffness windup + damping (a - b)
        coil = plan.spring({a: 1, b: -1}, plan.field("stiffness"), plan.field("damping"))
        plan.start(coil.windup, plan.field("initial_windup"))
        plan.report(
            torque=coil.torque,
            lock_torque=coil.torque,
            slip=a.speed - b.speed,
            windup=coil.windup,
            loss=coil.loss,
        )


LINK_KINDS: dict[str, type[Link]] = {
    link.model_fields["kind"].default: link for link in Link.__subclasses__()
}
