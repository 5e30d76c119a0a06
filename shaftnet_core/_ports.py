"""Ports: speeds of another subsystem that the network pushes on, and wheels that stand on them.

The other side publishes a small model of itself, and the network includes that in its own solve.
Both keep running totals of impulse and of the time that it covers. What is still in flight is then
known, whatever the order and the rates at which a master steps the two.
"""

from functools import reduce
from operator import add, mul
from typing import Annotated, Any, ClassVar, Literal

from pydantic import create_model

from ._blueprint import WHOLE, Blueprint, link_torque
from ._element import Element, kind_of
from ._fields import Name, Number, Switch, Text
from ._formula import Formula, maximum, where
from ._vehicle import CHASSIS, AnyWheel, declare_axle, is_sliding, tyre_law

LINEAR_AXES = ("surge", "sway", "heave")
AXES = (*LINEAR_AXES, "roll", "pitch", "yaw")
# Tyres that held exactly would also fix heave and pitch, through tiny differences in their lever
# arms. At standstill they slip as at this ground speed (m/s): under 1 mm a day on a 20 % slope.
_CREEP = 1e-6


class PortModel(Element):
    """What a body publishes of one of its speeds."""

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
    def declare(cls, plan: Blueprint) -> None:
        (dof,) = plan.ends
        acceleration, mobility = plan.field("acceleration"), plan.field("inverse_inertia")
        # The speed that the other side will have once all that was sent has arrived.
        speed = (
            plan.field("speed")
            + acceleration * (dof.sent_time - plan.field("received_time"))
            + mobility * (dof.sent - plan.field("received"))
        )
        plan.keep(dof.is_port, 1)
        plan.keep(dof.inertia, where(mobility, 1 / mobility, 1))
        plan.keep(dof.applied, where(mobility, acceleration / mobility, 0))
        plan.keep(dof.driven, where(mobility, 0, 1))
        plan.keep(dof.speed, where(plan.field("connected"), speed, plan.field("speed")))
        plan.keep(dof.driven_speed, dof.speed + acceleration * WHOLE.tick)
        plan.start(dof.stated, 1)
        plan.report(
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


class PortChassis(Element):
    """A body in another FMU, which enters as six ports whose inverse inertia is diagonal."""

    name: Annotated[str, Name("The body's name")] = "chassis"
    kind: Literal["port"] = "port"
    initial_speed: Annotated[
        float, Number("Forward speed at which the wheels start rolling", "m/s", initial=True)
    ] = 0.0

    @classmethod
    def label(cls, name: object) -> str:
        return "chassis"

    def ports(self) -> list[Port]:
        return [
            (Port if axis in LINEAR_AXES else RotaryPort)(
                name=f"{self.name}.{axis}", speed=self.initial_speed if axis == "surge" else 0.0
            )
            for axis in AXES
        ]


class _PortTyre(AnyWheel):
    dofs_acted_on: ClassVar[int] = 1 + len(AXES)

    connected: Annotated[bool, Switch("Its tyre is off while this is false", wired=True)] = False
    slip_stiffness: Annotated[
        float, Number("Force per unit of slip", "N", minimum=0, wired=True)
    ] = 0.0
    cornering_stiffness: Annotated[
        float, Number("Side force per unit of side slip", "N", minimum=0, wired=True)
    ] = 0.0
    slip_offset: Annotated[float, Number("Slip at which there is no force", wired=True)] = 0.0
    side_slip_offset: Annotated[
        float, Number("Side slip at which there is no side force", wired=True)
    ] = 0.0
    limit: Annotated[float, Number("Most of both forces together", "N", minimum=0, wired=True)] = (
        0.0
    )
    rolling_force: Annotated[float, Number("Rolling resistance", "N", minimum=0, wired=True)] = 0.0

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        spin, *ports = plan.ends
        port = kind_of(Port).blueprint
        flags = (port.field_of_relative(CHASSIS + n, "connected") for n in range(len(AXES)))
        connected = reduce(mul, flags, plan.field("connected"))
        radius, limit = plan.field("radius"), plan.field("limit") * connected
        along, across = (
            {dof: plan.field(f"{way}_{axis}") for dof, axis in zip(ports, AXES, strict=True)}
            for way in ("along", "across")
        )
        ground_speed, side_speed = (
            reduce(add, (dof.speed * arm for dof, arm in arms.items())) for arms in (along, across)
        )
        brake = declare_axle(plan, plan.field("rolling_force") * connected)

        def law(stiffness: str, offset: Formula) -> tuple[Formula, Formula, Formula]:
            return tyre_law(ground_speed, plan.field(stiffness), limit, offset, _CREEP)

        # The rows' slips are  spin radius - ground speed  and  -side speed.
        rolling_row = {spin: radius} | {dof: -arm for dof, arm in along.items()}
        cornering_row = {dof: -arm for dof, arm in across.items()}
        rolling, cornering = plan.grip(
            (rolling_row, *law("slip_stiffness", plan.field("slip_offset"))),
            (cornering_row, *law("cornering_stiffness", -plan.field("side_slip_offset"))),
        )
        plan.report(
            speed=spin.speed,
            ground_speed=ground_speed,
            slip_speed=spin.speed * radius - ground_speed,
            side_speed=side_speed,
            force=rolling.torque,
            side_force=cornering.torque,
            slipping=maximum(is_sliding(rolling), is_sliding(cornering)),
            loss=rolling.loss + cornering.loss + brake.loss,
        )


def _arm(way: str, axis: str) -> tuple[Any, float]:
    meaning = f"Speed of the contact point {way} the wheel, per unit of {axis}"
    number = Number(meaning, None if axis in LINEAR_AXES else "m", wired=True)
    return Annotated[float, number], float((way, axis) in (("along", "surge"), ("across", "sway")))


_ARMS: dict[str, Any] = {
    f"{way}_{axis}": _arm(way, axis) for way in ("along", "across") for axis in AXES
}
# A wheel whose tyre's law and contact point come from other FMUs.
PortWheel: type[AnyWheel] = create_model(
    "PortWheel", __base__=_PortTyre, __module__=__name__, **_ARMS
)
