"""A part: one inertia that turns about one axis."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

from ._blueprint import Blueprint, link_torque
from ._element import Element
from ._fields import Curve, Name, Number
from ._flanges import FlangeField, SpeedFlange, TorqueFlange
from ._formula import where

RPM_PER_RAD_PER_S = 30 / math.pi
_LIGHT_SHAFT = 0.001


class Part(Element):
    """A crankshaft, a flywheel, a gearbox shaft, a rotor: anything that turns."""

    name: Annotated[str, Name("A name that no other part or link has")]
    inertia: Annotated[
        float,
        Number(
            f"Moment of inertia; 0 means a light shaft of {_LIGHT_SHAFT}",
            "kg.m2",
            minimum=0,
            zero_means=_LIGHT_SHAFT,
        ),
    ] = 0.0
    wheel: Annotated[str, Name("The wheel whose spin it is")] | None = None
    joint: Annotated[str, Name("The hinge or slider of a scene that it moves with")] | None = None
    torque: Annotated[float, Number("Constant torque on the part", "N.m")] = 0.0
    curve: (
        Annotated[
            Sequence[Sequence[float] | Mapping[str, float]],
            Curve("Torque over speed as [rpm, N.m] points, joined by lines and flat past the ends"),
        ]
        | None
    ) = None
    throttle: Annotated[float, Number("Share of the curve delivered; negative mirrors it")] = 0.0
    friction: Annotated[float, Number("Dry friction against the frame", "N.m", minimum=0)] = 0.0
    brake: Annotated[
        float, Number("Brake torque against the frame", "N.m", minimum=0, clamp=(0, math.inf))
    ] = 0.0
    damping: Annotated[float, Number("Viscous drag", "N.m.s/rad", minimum=0)] = 0.0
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
    initial_angle: Annotated[float, Number("Angle at the start", "rad", initial=True)] = 0.0
    flange: (
        Annotated[
            TorqueFlange | SpeedFlange,
            FlangeField("Joins the part to a host's model by speed and torque signals"),
        ]
        | None
    ) = None

    @classmethod
    def label(cls, name: object) -> str:
        return "a part" if name is None else f"part {name!r}"

    @property
    def is_source(self) -> bool:
        """Whether the machine's motion may start here."""
        return bool(self.curve or self.torque > 0 or self.driven_speed)

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        (dof,) = plan.ends
        driven, driven_speed = plan.given("driven_speed"), plan.field("driven_speed")
        plan.keep(dof.housed, 1)
        plan.keep(dof.inertia, plan.field("inertia"))
        plan.keep(dof.damping, plan.field("damping"))
        plan.keep(dof.applied, where(driven, 0, plan.field("torque")))
        plan.keep(dof.throttle, where(driven, 0, plan.field("throttle")))
        plan.keep(dof.driven, driven)
        plan.keep(dof.driven_speed, driven_speed)
        plan.start(dof.stated, where(driven, 1, plan.given("initial_speed")))
        plan.start(dof.speed, where(driven, driven_speed, plan.field("initial_speed")))
        plan.start(dof.angle, plan.field("initial_angle"))

        # speed = 0 while |T| <= friction + brake
        grip = plan.hold(
            {dof: 1}, plan.field("friction") + plan.field("brake"), reported_as="brake_torque"
        )
        plan.report(
            speed=dof.speed,
            rpm=dof.speed * RPM_PER_RAD_PER_S,
            angle=dof.angle,
            torque=dof.source_torque,
            brake_torque=dof.drag_torque - grip.torque,
            link_torque=link_torque(dof),
            throttle=plan.field("throttle"),
            brake=plan.field("brake"),
            loss=dof.loss + grip.loss,
            problem=plan.derived("problem"),
        )
