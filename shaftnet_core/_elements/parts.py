"""A part: one inertia that turns about an axis, or one mass that travels along a line."""

import math
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Annotated, Any, ClassVar

from .._coupling.flanges import FLANGE_TABLES, SpeedFlange, TorqueFlange
from .._declaration.document import Nested
from .._declaration.element import Element, expressions_of
from .._declaration.equations import KindEquations, Record, end_speed, link_torque
from .._declaration.fields import Name, Number, Reference, Switch
from .._declaration.formula import Formula, where
from .friction import (
    ROOM_TEMPERATURE,
    Ambient,
    Cooling,
    HeatCapacity,
    InitialTemperature,
    Peak,
    brake_share,
    declare_friction,
)
from .periodic import RIPPLED
from .torque_curve import TorqueCurve
from .torque_map import TorqueMap

RPM_PER_RAD_PER_S = 30 / math.pi
LIGHT_SHAFT = 0.001
# The units of a part with a mass, and of a link between such parts.
LINEAR_UNITS = {
    "rad": "m",
    "rad/s": "m/s",
    "rad/s2": "m/s2",
    "N.m": "N",
    "N.m/rad": "N/m",
    "N.m.s/rad": "N.s/m",
    "N.m.s2/rad2": "N.s2/m2",
}


class Part(Element):
    """A crankshaft, a flywheel, a gearbox shaft, a rotor: anything that turns.

    With a `mass` it travels along a line instead, and its other fields are in metres and newtons.
    """

    noun: ClassVar[str] = "a part"
    _takes_expressions: ClassVar[bool] = True

    name: Annotated[str, Name("A name that no other part or link has")]
    inertia: Annotated[
        float,
        Number(
            f"Moment of inertia; 0 means a light shaft of {LIGHT_SHAFT}",
            "kg.m2",
            minimum=0,
            zero_means=LIGHT_SHAFT,
            excluded_by="mass",
        ),
    ] = 0.0
    wheel: Annotated[str, Reference("The wheel whose spin it is", excluded_by="mass")] | None = None
    joint: Annotated[str, Name("The hinge or slider of a scene that it moves with")] | None = None
    torque: Annotated[float, Number("Constant torque on the part", "N.m", excluded_by="mass")] = 0.0
    curve: (
        Annotated[
            Sequence[Sequence[float] | Mapping[str, float]]
            | Mapping[str, Any]
            | str
            | PathLike[str],
            TorqueCurve(
                "Torque over speed as [rpm, N.m] points, joined by lines and flat past the ends",
                excluded_by="mass",
            ),
        ]
        | None
    ) = None
    map: (
        Annotated[
            Mapping[str, Any] | str | PathLike[str],
            TorqueMap("Torque over `rpm` and `throttle`, in place of a curve", excluded_by="mass"),
        ]
        | None
    ) = None
    throttle: Annotated[
        float,
        Number(
            "Share of the curve delivered, mirrored if negative; or the place in the map",
            share=True,
            excluded_by="mass",
        ),
    ] = 0.0
    friction: Annotated[float, Number("Dry friction against the frame", "N.m", minimum=0)] = 0.0
    brake: Annotated[
        float, Number("Brake torque against the frame", "N.m", minimum=0, clamp=(0, math.inf))
    ] = 0.0
    damping: Annotated[float, Number("Viscous drag", "N.m.s/rad", minimum=0)] = 0.0
    drag: (
        Annotated[
            float,
            Number("Drag over speed squared", "N.m.s2/rad2", minimum=0, needs="drag", neutral=0),
        ]
        | None
    ) = None
    peak: Peak | None = None
    heat_capacity: HeatCapacity | None = None
    cooling: Cooling = 0.0
    ambient: Ambient = ROOM_TEMPERATURE
    initial_temperature: InitialTemperature = 0.0
    driven_speed: (
        Annotated[float, Number("Makes the part immovable, turning at this speed", "rad/s")] | None
    ) = None
    initial_speed: (
        Annotated[
            float,
            Number("Speed at the start; if unset it follows the links", "rad/s", initial=True),
        ]
        | None
    ) = None
    initial_angle: Annotated[
        float, Number("Angle at the start", "rad", initial=True, excluded_by="mass")
    ] = 0.0
    mass: (
        Annotated[float, Number("Makes it travel along a line", "kg", positive=True, needs="mass")]
        | None
    ) = None
    force: Annotated[float, Number("Constant force on the part", "N", needs="mass")] = 0.0
    hangs: Annotated[bool, Switch("Whether its weight pulls it backwards", needs="mass")] = False
    gravity: Annotated[
        float, Number("Acceleration of gravity along its line", "m/s2", needs="mass")
    ] = 9.81
    initial_position: Annotated[
        float, Number("Position at the start", "m", initial=True, needs="mass")
    ] = 0.0
    flange: (
        Annotated[
            TorqueFlange | SpeedFlange,
            Nested(
                "Joins the part to a host's model by speed and torque signals",
                FLANGE_TABLES,
                excluded_by="mass",
            ),
        ]
        | None
    ) = None

    @property
    def is_source(self) -> bool:
        """Whether it has a torque, a force or a speed of its own that can drive the machine."""
        if expressions_of(self).keys() & {"torque", "force", "driven_speed"}:
            return True
        return bool(self.curve or self.map or self.torque > 0 or self.force or self.driven_speed)

    @classmethod
    def _units(cls, name: str, field: Number, given: Mapping[str, Any]) -> tuple[str | None, ...]:
        if given.get("mass") is not None and field.unit in LINEAR_UNITS and not field.excluded_by:
            return (LINEAR_UNITS[field.unit],)
        return super()._units(name, field, given)

    def conflicts(self) -> Iterator[str]:
        if self.curve and self.map:
            yield "`curve` and `map` are both given; keep one"
        stated = self.model_fields_set
        if self.mass and "gravity" in stated and "hangs" not in stated:
            yield "`gravity` acts only on a part that hangs; add `hangs = true`"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        (dof,) = eq.ends
        driven, driven_speed = eq.given("driven_speed"), eq.field("driven_speed")
        travels = eq.has("mass")
        if travels:
            inertia, position = eq.field("mass"), eq.field("initial_position")
            applied = eq.field("force") - eq.field("hangs") * inertia * eq.field("gravity")
        else:
            inertia, position = eq.field("inertia"), eq.field("initial_angle")
            applied = eq.field("torque")
        eq.define(dof.housed, not travels)
        eq.define(dof.inertia, inertia)
        eq.define(dof.damping, eq.field("damping"))
        eq.define(dof.applied, where(driven, 0, applied))
        eq.define(dof.throttle, where(driven, 0, eq.field("throttle")))
        eq.define(dof.driven, driven)
        eq.define(dof.driven_speed, driven_speed)
        eq.start(dof.stated, where(driven, 1, eq.given("initial_speed")))
        eq.start(dof.speed, where(driven, driven_speed, eq.field("initial_speed")))
        eq.start(dof.angle, position)

        eq.output(speed=dof.speed)
        if travels:
            eq.output(position=dof.angle, force=dof.source_torque, link_force=link_torque(dof))
        else:
            eq.output(
                rpm=dof.speed * RPM_PER_RAD_PER_S,
                angle=dof.angle,
                torque=dof.source_torque,
                link_torque=link_torque(dof),
                throttle=eq.field("throttle"),
            )
        losses = _declare_losses(eq, dof, "force" if travels else "torque")
        if not travels:
            # A mean torque times a ratio that varies is not the mean of their product.
            balance = dof.inertia * dof.acceleration - dof.source_torque - losses
            eq.output(link_torque=where(eq.derived(RIPPLED), balance, link_torque(dof)))
        eq.output(problem=eq.derived("problem"), acceleration=dof.acceleration, power=dof.power)


def _declare_losses(eq: KindEquations, dof: Record, effort: str) -> Formula:
    """The torque of friction, brake and drag. `effort` is "torque" or "force", for its name."""
    brake, limit = eq.field("brake"), eq.field("friction") + eq.field("brake")
    # speed = 0 while |T| <= friction + brake
    dry = eq.brake(dof, limit, f"brake_{effort}")
    eq.start(dof.brake, brake)
    torque, loss = dof.drag_torque - dry.torque, dof.loss + dry.loss
    if eq.has("drag"):
        # T = drag speed |speed|
        drag = eq.field("drag") * end_speed(dof) * abs(end_speed(dof))
        (air,) = eq.nonlinear(({dof: 1}, drag), reported_as=f"brake_{effort}")
        torque, loss = torque - air.torque, loss + air.loss
        eq.output(drag_loss=air.loss)

    share, brake_heat = brake_share(eq, dry, brake, limit)
    efforts = {f"brake_{effort}": torque, f"brake_only_{effort}": -dry.torque * share}
    eq.output(**efforts, brake=brake, loss=loss, brake_heat=brake_heat)
    declare_friction(eq, dry, brake_heat, brake * abs(dof.speed))
    return torque
