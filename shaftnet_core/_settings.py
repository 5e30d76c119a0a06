"""The network as a whole: its own fields and outputs."""

from typing import Annotated

from ._blueprint import WHOLE, Blueprint
from ._element import Element
from ._fields import Number
from ._formula import Formula


class Settings(Element):
    max_step: Annotated[
        float, Number("A longer step is cut into equal ticks", "s", positive=True)
    ] = 1 / 30

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        plan.keep(WHOLE.max_step, plan.field("max_step"))
        plan.report(
            settled=WHOLE.settled,
            housing_torque=Formula("HOUSING_TORQUE"),
            kinetic=Formula("KINETIC"),
            elastic=Formula("ELASTIC"),
            supplied=WHOLE.supplied,
            dissipated=WHOLE.dissipated,
            numerical=WHOLE.numerical,
        )
