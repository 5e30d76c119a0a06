"""Ports: speeds of a body in another FMU, which the network pushes on.

The other side publishes a linear model of each speed, and the network includes that in its own
solve. Both keep running totals of impulse and of the time that it covers. Their difference is the
impulse *in flight*, sent but not yet applied, whatever the order and rates at which the two step.
"""

from typing import Annotated, ClassVar

from .._declaration.element import Element
from .._declaration.equations import WHOLE, KindEquations, link_torque
from .._declaration.fields import Number, Switch, Text
from .._declaration.formula import where


class PortModel(Element):
    """What a body publishes of one of its speeds."""

    _is_internal: ClassVar[bool] = True

    name: Annotated[str, Text("What it belongs to, and which speed it is")]
    connected: Annotated[bool, Switch("Its rows are off while this is false", wired=True)] = False
    speed: Annotated[float, Number("The other side's speed", "m/s", wired=True)] = 0.0
    acceleration: Annotated[
        float, Number("Acceleration that all other forces give it", "m/s2", wired=True)
    ] = 0.0
    inverse_inertia: Annotated[
        float, Number("Change of speed per impulse; 0 is immovable", "1/kg", minimum=0, wired=True)
    ] = 0.0
    received: Annotated[
        float, Number("Running total of the impulse that it has taken", "N.s", wired=True)
    ] = 0.0
    received_time: Annotated[float, Number("The time that the total covers", "s", wired=True)] = 0.0

    @classmethod
    def label(cls, name: object) -> str:
        return f"port {name!r}"


class Port(PortModel):
    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        (dof,) = eq.ends
        acceleration, mobility = eq.field("acceleration"), eq.field("inverse_inertia")
        # The speed that the other side will have once all that was sent has arrived.
        speed = (
            eq.field("speed")
            + acceleration * (dof.sent_time - eq.field("received_time"))
            + mobility * (dof.sent - eq.field("received"))
        )
        eq.define(dof.is_port, 1)
        eq.define(dof.inertia, where(mobility, 1 / mobility, 1))
        eq.define(dof.applied, where(mobility, acceleration / mobility, 0))
        eq.define(dof.driven, where(mobility, 0, 1))
        eq.define(dof.speed, where(eq.field("connected"), speed, eq.field("speed")))
        eq.define(dof.driven_speed, dof.speed + acceleration * WHOLE.tick)
        eq.start(dof.stated, 1)
        eq.output(
            sent=dof.sent,
            sent_time=dof.sent_time,
            force=link_torque(dof),
            position=dof.angle,
            work=dof.work,
        )


class RotaryPort(Port):
    unit_swaps: ClassVar[dict[str, str]] = {
        "m": "rad",
        "m/s": "rad/s",
        "m/s2": "rad/s2",
        "1/kg": "1/(kg.m2)",
        "N": "N.m",
        "N.s": "N.m.s",
    }
