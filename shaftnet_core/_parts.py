"""A part: one inertia that turns about an axis, or one mass that travels along a line."""

import math
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Annotated, Any

from ._blueprint import Blueprint, Record, end_speed, link_torque
from ._element import Element
from ._fields import Curve, Name, Number, Switch
from ._flanges import FlangeField, SpeedFlange, TorqueFlange
from ._formula import where
from ._friction import (
    ROOM_TEMPERATURE,
    Ambient,
    Cooling,
    HeatCapacity,
    InitialTemperature,
    Peak,
    declare_friction,
)
from ._torque_map import TorqueMap

RPM_PER_RAD_PER_S = 30 / math.pi
_LIGHT_SHAFT = 0.001
# The units of a part with a mass, and of a link between such parts.
LINEAR_UNITS = {
    "rad": "m",
    "rad/s": "m/s",
    "N.m": "N",
    "N.m/rad": "N/m",
    "N.m.s/rad": "N.s/m",
    "N.m.s2/rad2": "N.s2/m2",
}


class Part(Element):
    """A crankshaft, a flywheel, a gearbox shaft, a rotor: anything that turns.

    With a `mass` it travels along a line instead, and its other fields are in metres and newtons.
    """

    name: Annotated[str, Name("A name that no other part or link has")]
    inertia: Annotated[
        float,
        Number(
            f"Moment of inertia; 0 means a light shaft of {_LIGHT_SHAFT}",
            "kg.m2",
            minimum=0,
            zero_means=_LIGHT_SHAFT,
            excluded_by="mass",
        ),
    ] = 0.0
    wheel: Annotated[str, Name("The wheel whose spin it is", excluded_by="mass")] | None = None
    joint: Annotated[str, Name("The hinge or slider of a scene that it moves with")] | None = None
    torque: Annotated[float, Number("Constant torque on the part", "N.m", excluded_by="mass")] = 0.0
    curve: (
        Annotated[
            Sequence[Sequence[float] | Mapping[str, float]],
            Curve(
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
            FlangeField(
                "Joins the part to a host's model by speed and torque signals", excluded_by="mass"
            ),
        ]
        | None
    ) = None

    @classmethod
    def label(cls, name: object) -> str:
        return "a part" if name is None else f"part {name!r}"

    @property
    def is_source(self) -> bool:
        """Whether the machine's motion may start here."""
        return bool(self.curve or self.map or self.torque > 0 or self.force or self.driven_speed)

    def conflicts(self) -> Iterator[str]:
        if self.curve and self.map:
            yield "`curve` and `map` are both given; keep one"
        if (
            "gravity" in self.model_fields_set
            and "hangs" not in self.model_fields_set
            and self.mass
        ):
            yield "`gravity` acts only on a part that hangs; add `hangs = true`"

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        (dof,) = plan.ends
        driven, driven_speed = plan.given("driven_speed"), plan.field("driven_speed")
        travels = plan.has("mass")
        if travels:
            inertia, position = plan.field("mass"), plan.field("initial_position")
            applied = plan.field("force") - plan.field("hangs") * inertia * plan.field("gravity")
        else:
            inertia, position = plan.field("inertia"), plan.field("initial_angle")
            applied = plan.field("torque")
        plan.keep(dof.housed, not travels)
        plan.keep(dof.inertia, inertia)
        plan.keep(dof.damping, plan.field("damping"))
        plan.keep(dof.applied, where(driven, 0, applied))
        plan.keep(dof.throttle, where(driven, 0, plan.field("throttle")))
        plan.keep(dof.driven, driven)
        plan.keep(dof.driven_speed, driven_speed)
        plan.start(dof.stated, where(driven, 1, plan.given("initial_speed")))
        plan.start(dof.speed, where(driven, driven_speed, plan.field("initial_speed")))
        plan.start(dof.angle, position)

        plan.report(speed=dof.speed)
        if travels:
            plan.report(position=dof.angle, force=dof.source_torque, link_force=link_torque(dof))
        else:
            plan.report(
                rpm=dof.speed * RPM_PER_RAD_PER_S,
                angle=dof.angle,
                torque=dof.source_torque,
                link_torque=link_torque(dof),
                throttle=plan.field("throttle"),
            )
        _declare_losses(plan, dof, "force" if travels else "torque")
        plan.report(problem=plan.derived("problem"))


def _declare_losses(plan: Blueprint, dof: Record, effort: str) -> None:
    brake, limit = plan.field("brake"), plan.field("friction") + plan.field("brake")
    # speed = 0 while |T| <= friction + brake
    grip = plan.hold({dof: 1}, limit, reported_as=f"brake_{effort}")
    torque, loss = dof.drag_torque - grip.torque, dof.loss + grip.loss
    if plan.has("drag"):
        # T = drag speed |speed|
        drag = plan.field("drag") * end_speed(dof) * abs(end_speed(dof))
        (air,) = plan.flows(({dof: 1}, drag), reported_as=f"brake_{effort}")
        torque, loss = torque - air.torque, loss + air.loss

    # Brake and friction share torque and heat as their limits, which change only between steps.
    share, heat_at_change, loss_at_change = plan.memory(), plan.memory(), plan.memory()
    brake_heat = heat_at_change + share * (grip.loss - loss_at_change)
    plan.after_change(heat_at_change, brake_heat)
    plan.after_change(loss_at_change, grip.loss)
    plan.after_change(share, where(brake, brake / limit, 0))
    efforts = {f"brake_{effort}": torque, f"brake_only_{effort}": -grip.torque * share}
    plan.report(**efforts, brake=brake, loss=loss, brake_heat=brake_heat)
    declare_friction(plan, grip, brake_heat)
