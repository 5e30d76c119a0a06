"""A chassis that is a body in another FMU, and the wheels that stand under it."""

from functools import reduce
from operator import add, mul
from typing import Annotated, Any, ClassVar, Literal

from pydantic import create_model

from .._coupling.ports import Port, RotaryPort
from .._declaration.element import Element, element_type
from .._declaration.equations import WHOLE, KindEquations, is_at_limit
from .._declaration.fields import Name, Number, Switch
from .._declaration.formula import Formula, Term, maximum, where
from .vehicle import CHASSIS, AnyWheel, declare_axle, tyre_law

LINEAR_AXES = ("surge", "sway", "heave")
AXES = (*LINEAR_AXES, "roll", "pitch", "yaw")
# Tyres that held exactly would also fix heave and pitch, through tiny differences in their lever
# arms. At standstill they slip as at this ground speed (m/s): under 1 mm a day on a 20 % slope.
_CREEP = 1e-6
# Below this speed (m/s) relaxation gets no slower, so a tyre at rest holds as any other does.
_WALKING = 1.0
_RELAXES: dict[str, Any] = {"minimum": 0, "wired": True, "needs": "relaxation_length"}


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
    relaxation_length: (
        Annotated[float, Number("Distance rolled by which the side force lags", "m", **_RELAXES)]
        | None
    ) = None
    slip_relaxation_length: Annotated[
        float, Number("The same for the force along the wheel", "m", **_RELAXES)
    ] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        spin, *ports = eq.ends
        port = element_type(Port).equations
        flags = (port.field_of_relative(CHASSIS + n, "connected") for n in range(len(AXES)))
        connected = reduce(mul, flags, eq.field("connected"))
        radius, limit = eq.field("radius"), eq.field("limit") * connected
        along, across = (
            {dof: eq.field(f"{way}_{axis}") for dof, axis in zip(ports, AXES, strict=True)}
            for way in ("along", "across")
        )
        ground_speed, side_speed = (
            reduce(add, (dof.speed * arm for dof, arm in arms.items())) for arms in (along, across)
        )
        brake = declare_axle(eq, eq.field("rolling_force") * connected)

        last_forces: list[Formula] = []

        def law(stiffness: str, offset: Formula, length: str) -> tuple[Formula, Formula, Formula]:
            slope = eq.field(stiffness)
            creep: Term = _CREEP
            if eq.has(length):
                # length / speed dF/dt + F = slope (slip - offset).  By implicit Euler, with
                # m = length / (speed tick):  F = slope / (1 + m) (slip - offset + m last F / slope)
                last_forces.append(last := eq.memory())
                rolled = maximum(abs(ground_speed), _WALKING) * WHOLE.tick
                m = where(rolled, eq.field(length) / rolled, 0)
                offset, slope = offset - where(slope, m * last / slope, 0), slope / (1 + m)
                creep = _CREEP / (1 + m)
            return tyre_law(ground_speed, slope, limit, offset, creep)

        # rolling slip = spin × radius - ground speed,  cornering slip = -side speed
        rolling_row = {spin: radius} | {dof: -arm for dof, arm in along.items()}
        cornering_row = {dof: -arm for dof, arm in across.items()}
        rolling, cornering = eq.grip(
            (
                rolling_row,
                *law("slip_stiffness", eq.field("slip_offset"), "slip_relaxation_length"),
            ),
            (
                cornering_row,
                *law("cornering_stiffness", -eq.field("side_slip_offset"), "relaxation_length"),
            ),
        )
        for last, row in zip(last_forces, (rolling, cornering), strict=False):
            eq.after_tick(last, row.torque)
        eq.output(
            speed=spin.speed,
            ground_speed=ground_speed,
            slip_speed=spin.speed * radius - ground_speed,
            side_speed=side_speed,
            force=rolling.torque,
            side_force=cornering.torque,
            slipping=maximum(is_at_limit(rolling), is_at_limit(cornering)),
            loss=rolling.loss + cornering.loss + brake.loss,
        )


def _arm(way: str, axis: str) -> tuple[Any, float]:
    """The field of one entry of the contact point's Jacobian, and its default."""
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
