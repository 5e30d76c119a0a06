"""Links that stretch: the spring, and the rope on a drum."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal

from ..._declaration.equations import Jacobian, KindEquations, Record
from ..._declaration.fields import Field, Number
from ..._declaration.formula import Formula, as_formula, where
from ..._native import abi
from ..maps import Table
from ..sources.base import PointsInput, table_in
from .base import PairLink
from .spring_curve import WindupCurve, pieces_of

_SPRING = abi.CONSTANTS["SN_LAW_SPRING"]


class Spring(PairLink):
    """A torsion spring and damper between `a` and `b`, with any curve, friction and stops."""

    works_along_a_line: ClassVar[bool] = True

    kind: Literal["spring"] = "spring"
    stiffness: Annotated[float, Number("Torque per angle wound up", "N.m/rad", minimum=0)] = 0.0
    damping: Annotated[float, Number("Torque per relative speed", "N.m.s/rad", minimum=0)] = 0.0
    initial_windup: Annotated[
        float, Number("Angle of a ahead of b at the start", "rad", initial=True)
    ] = 0.0
    backlash: (
        Annotated[
            float,
            Number(
                "Total play, half on each side of a windup of 0",
                "rad",
                minimum=0,
                needs="backlash",
                neutral=0,
            ),
        ]
        | None
    ) = None

    curve: (
        Annotated[
            PointsInput,
            WindupCurve(
                "Torque that adds to that of `stiffness`, as [rad, N.m] points over its windup",
                needs="curve",
            ),
        ]
        | None
    ) = None
    friction: (
        Annotated[
            float,
            Number("Dry friction across it", "N.m", minimum=0, needs="friction", neutral=0),
        ]
        | None
    ) = None
    stop: (
        Annotated[
            float,
            Number("Windup, either way, at which it meets a stop", "rad", minimum=0, needs="stop"),
        ]
        | None
    ) = None
    stop_stiffness: Annotated[
        float, Number("What a stop adds to its stiffness", "N.m/rad", minimum=0, needs="stop")
    ] = 0.0
    stop_damping: Annotated[
        float, Number("What a stop adds to its damping", "N.m.s/rad", minimum=0, needs="stop")
    ] = 0.0

    def conflicts(self) -> Iterator[str]:
        if self.stop is not None and "stop_stiffness" not in self.model_fields_set:
            yield "`stop` needs `stopStiffness`; ten to a hundred times the spring's own is usual"

    def _own_fields(self) -> tuple[tuple[str, Field], ...]:
        return (("curve", Table.of("", self.curve)),) if isinstance(self.curve, Mapping) else ()

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        twist = {a: 1, b: -1}
        # `set` may add backlash or friction to a running network, and can only append rows.
        rows = declare_coil(eq, twist, has_flanks=any(map(eq.has, ("curve", "stop", "friction"))))
        # The row whose damping its curve has beside it.
        damped = rows[2] if eq.has("backlash") else rows[0]
        if table := table_in(eq, "curve"):
            rows += (eq.piece(twist, *piece, damped) for piece in pieces_of(table))
        for way in (1, -1) if eq.has("stop") else ():
            contact = eq.field("stop_stiffness"), eq.field("stop_damping"), way * eq.field("stop")
            rows += eq.contact(twist, way, *contact)
            eq.mark(rows[-2], is_piece=True)
        if eq.has("friction"):
            # a - b = 0 while |T| <= friction
            rows.append(eq.hold(twist, eq.field("friction"), reported_as="lock_torque"))
            eq.mark(rows[-1], slides=True)
        for row in rows:
            if eq.rows[row.index].law == _SPRING:
                eq.start(row.windup, eq.field("initial_windup"))
        torque, loss, power = (total(rows, member) for member in ("torque", "loss", "power"))
        eq.output(torque=torque, lock_torque=torque, slip=a.speed - b.speed, windup=rows[0].windup)
        eq.output(loss=loss, power=power)


def declare_coil(eq: KindEquations, twist: Jacobian, has_flanks: bool = False) -> list[Record]:
    """The rows of a link's `stiffness`, `damping` and any `backlash`. The first has its windup."""
    stiffness, damping = eq.field("stiffness"), eq.field("damping")
    if not (has_flanks or eq.has("backlash")):
        # T = stiffness windup + damping slip
        return [eq.spring(twist, stiffness, damping)]
    # While the backlash is above 0, a one-sided spring on each flank replaces the coil.
    play = eq.field("backlash") if eq.has("backlash") else 0
    rows = [eq.spring(twist, where(play, 0, stiffness), where(play, 0, damping))]
    for way in (1, -1):
        on_contact = where(play, stiffness, 0), where(play, damping, 0)
        rows += eq.contact(twist, way, *on_contact, play * (way / 2))
    return rows


def total(rows: list[Record], member: str) -> Formula:
    first, *others = (as_formula(getattr(row, member)) for row in rows)
    return sum(others, first)


class Drum(PairLink):
    """`a` winds in a rope that pulls `b`, a part with a mass."""

    travelling_ends: ClassVar[tuple[str, ...]] = ("b",)
    unit_swaps: ClassVar[dict[str, str]] = {"rad/s": "m/s"}

    kind: Literal["drum"] = "drum"
    radius: Annotated[float, Number("Radius to the centre of the rope", "m", positive=True)]
    stiffness: Annotated[
        float, Number("Tension per stretch of the whole rope", "N/m", positive=True)
    ]
    damping: Annotated[float, Number("Tension per rate of stretch", "N.s/m", minimum=0)] = 0.0
    falls: Annotated[float, Number("Lengths of rope that carry b", minimum=1, discrete=True)] = 1.0
    slack: Annotated[float, Number("Rope to wind in before it first pulls", "m", minimum=0)] = 0.0

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.b, self.a, self.radius / self.falls)]

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        radius, falls, slack = map(eq.field, ("radius", "falls", "slack"))
        # rate of stretch = radius a - falls b
        rope, damper = eq.contact(
            {a: radius, b: -falls}, 1, eq.field("stiffness"), eq.field("damping"), slack
        )
        tension = rope.torque + damper.torque
        eq.output(
            torque=radius * tension,
            force=falls * tension,
            tension=tension,
            stretch=rope.windup - slack,
            slip=radius * a.speed - falls * b.speed,
            loss=damper.loss,
            power=rope.power + damper.power,
        )
