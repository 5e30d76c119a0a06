"""The network as a whole: its own fields and outputs."""

from typing import Annotated

from ._blueprint import WHOLE, Blueprint
from ._element import Element, kind_of
from ._fields import Choice, Number
from ._formula import Formula


class Settings(Element):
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
            "With `equilibrium`, springs and ropes start with the loads that they carry",
            ("relaxed", "equilibrium"),
            initial=True,
        ),
    ] = "relaxed"

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        plan.keep(WHOLE.max_step, plan.field("max_step"))
        plan.keep(WHOLE.precise, plan.field("method"))
        plan.keep(WHOLE.tolerance, plan.field("tolerance"))
        plan.keep(WHOLE.preloads, plan.field("start"))
        plan.report(
            settled=WHOLE.settled,
            # A native FMU logs by the output that follows an alarm.
            overdamped=WHOLE.overdamped,
            just_raised=WHOLE.just_overdamped,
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
    """The setting that takes a word, as `method` or in a scene `<network>.method`, if it is one."""
    field = kind_of(Settings).fields.get(name.rpartition(".")[2])
    return field if isinstance(field, Choice) else None
