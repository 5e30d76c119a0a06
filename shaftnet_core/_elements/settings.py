"""The network as a whole: its own fields and outputs."""

from typing import Annotated, ClassVar

from .._base.variable import decode_name
from .._declaration.element import Element, element_type
from .._declaration.equations import WHOLE, KindEquations
from .._declaration.fields import Choice, Number
from .._declaration.formula import Formula


class Settings(Element):
    _takes_expressions: ClassVar[bool] = True

    max_step: Annotated[
        float, Number("A longer step is cut into equal ticks", "s", positive=True)
    ] = 1 / 30
    method: Annotated[
        str,
        Choice(
            "`tick` takes implicit Euler steps; `precise` controls the error and locates events",
            ("tick", "precise"),
        ),
    ] = "tick"
    tolerance: Annotated[
        float,
        Number("Relative error of each inner step of `precise`", minimum=1e-12, maximum=1),
    ] = 1e-6
    start: Annotated[
        str,
        Choice(
            "With `equilibrium`, springs and ropes start with the loads that they carry; with "
            "`engaged`, unset speeds also follow through clutches and brakes",
            ("relaxed", "equilibrium", "engaged"),
            initial=True,
        ),
    ] = "relaxed"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        eq.define(WHOLE.max_step, eq.field("max_step"))
        eq.define(WHOLE.precise, eq.field("method"))
        eq.define(WHOLE.tolerance, eq.field("tolerance"))
        eq.define(WHOLE.preloads, eq.field("start") > 0)
        eq.define(WHOLE.engages, eq.field("start") > 1)
        eq.output(
            settled=WHOLE.settled,
            overdamped=WHOLE.overdamped,
            # Each `just_` follows its alarm directly: a native FMU reads it to know when to log.
            just_raised=WHOLE.just_overdamped,
            past_curve=WHOLE.past_curve,
            just_past_curve=WHOLE.just_past_curve,
            event_count=WHOLE.event_count,
            event_time=WHOLE.event_time,
            housing_torque=Formula("HOUSING_TORQUE"),
            kinetic=Formula("KINETIC"),
            elastic=Formula("ELASTIC"),
            supplied=WHOLE.supplied,
            dissipated=WHOLE.dissipated,
            numerical=WHOLE.numerical,
        )


def choice_named(name: str) -> Choice | None:
    """The field of a setting that takes a word, such as `method` or `<network>.method`."""
    field = element_type(Settings).fields.get(decode_name(name, "tunable").field)
    return field if isinstance(field, Choice) else None
