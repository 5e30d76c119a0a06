"""Links that hold or let go: the clutch and the freewheel."""

from typing import Annotated, ClassVar, Literal

from ..._declaration.equations import KindEquations, Record
from ..._declaration.fields import Number
from ..._declaration.formula import where
from ..friction import (
    ROOM_TEMPERATURE,
    Ambient,
    Cooling,
    HeatCapacity,
    InitialTemperature,
    Peak,
    declare_friction,
)
from .base import PairLink, is_slipping


class Clutch(PairLink):
    """`a` and `b` turn as one up to a torque, and slip at that torque beyond it."""

    works_along_a_line: ClassVar[bool] = True

    kind: Literal["clutch"] = "clutch"
    capacity: Annotated[float, Number("Most torque passed when fully engaged", "N.m", minimum=0)]
    engage: Annotated[
        float, Number("Share of the capacity in use, 0 to 1", clamp=(0, 1), share=True)
    ] = 1.0
    peak: Peak | None = None
    heat_capacity: HeatCapacity | None = None
    cooling: Cooling = 0.0
    ambient: Ambient = ROOM_TEMPERATURE
    initial_temperature: InitialTemperature = 0.0
    drag: (
        Annotated[
            float,
            Number(
                "Viscous torque per slip while it is open",
                "N.m.s/rad",
                minimum=0,
                needs="drag",
                neutral=0,
            ),
        ]
        | None
    ) = None

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        engage = eq.field("engage")
        # a - b = 0 while |T| <= capacity engage
        plates = eq.hold({a: 1, b: -1}, eq.field("capacity") * engage)
        eq.output(
            engage=engage,
            torque=plates.torque,
            slip=a.speed - b.speed,
            slipping=is_slipping(plates, a, b),
            loss=plates.loss,
            power=plates.power,
        )
        if eq.has("drag"):
            # T = drag (1 - engage) (a - b)
            oil = eq.damper({a: 1, b: -1}, eq.field("drag") * (1 - engage))
            eq.output(
                torque=plates.torque + oil.torque,
                loss=plates.loss + oil.loss,
                power=plates.power + oil.power,
            )
        power = eq.outputs["torque"] * (a.speed - b.speed)
        declare_friction(eq, plates, eq.outputs["loss"], power)


class HandingClutch(Clutch):
    """A transmission's clutch. While it hands its load over, it overruns as a freewheel does."""

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        super()._declare(eq)
        plates, way = Record("ROW", 0), eq.derived("way")
        limit = eq.field("capacity") * eq.field("engage")
        # 0 <= way T, where the way is 1 or -1, or 0 for both
        eq.define(plates.high, where(way < 0, 0, limit))
        eq.define(plates.low, where(way > 0, 0, -limit))


class Freewheel(PairLink):
    """`a` drives `b`, and `b` may overrun it."""

    works_along_a_line: ClassVar[bool] = True

    kind: Literal["freewheel"] = "freewheel"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        # a - b <= 0
        pawl = eq.one_way({a: 1, b: -1})
        eq.output(
            torque=pawl.torque,
            slip=a.speed - b.speed,
            slipping=is_slipping(pawl, a, b),
            loss=pawl.loss,
            power=pawl.power,
        )
