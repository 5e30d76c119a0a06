"""Links that stretch: the spring, and the rope on a drum."""

from typing import Annotated, ClassVar, Literal

from ..._declaration.equations import Equations
from ..._declaration.fields import Number
from ..._declaration.formula import where
from .base import PairLink


class Spring(PairLink):
    """A torsion spring and damper between `a` and `b`."""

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

    @classmethod
    def declare(cls, eq: Equations) -> None:
        a, b = eq.ends
        stiffness, damping = eq.field("stiffness"), eq.field("damping")
        twist = {a: 1, b: -1}
        if eq.has("backlash"):
            # While the backlash is above 0, a one-sided spring on each flank replaces the coil.
            play = eq.field("backlash")
            coil = eq.spring(twist, where(play, 0, stiffness), where(play, 0, damping))
            on_contact = where(play, stiffness, 0), where(play, damping, 0)
            flanks = [eq.contact(twist, way, *on_contact, play * (way / 2)) for way in (1, -1)]
        else:
            # T = stiffness windup + damping (a - b)
            coil, flanks = eq.spring(twist, stiffness, damping), []
        torque, loss, power = coil.torque, coil.loss, coil.power
        eq.start(coil.windup, eq.field("initial_windup"))
        for spring, damper in flanks:
            eq.start(spring.windup, eq.field("initial_windup"))
            torque, loss = torque + spring.torque + damper.torque, loss + damper.loss
            power = power + spring.power + damper.power
        eq.output(
            torque=torque, lock_torque=torque, slip=a.speed - b.speed, windup=coil.windup, loss=loss
        )
        eq.output(power=power)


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
    def declare(cls, eq: Equations) -> None:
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
