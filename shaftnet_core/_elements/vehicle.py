"""Wheels, and the straight-line chassis that is solved inside the network."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

from .._declaration.element import Element, element_type
from .._declaration.equations import KindEquations, Record, is_at_limit, link_torque, shared_memory
from .._declaration.fields import Name, Number, Word
from .._declaration.formula import Formula, Term, maximum, minimum, sqrt, where
from .friction import brake_share
from .parts import Part

# Below this speed (m/s) a tyre holds like dry friction, so that a parked vehicle does not creep.
_STANDSTILL = 1e-3
# The elements whose fields a wheel reads, as `field_of_relative` numbers them.
_PART, CHASSIS = 0, 1
_AXLES = ("front", "rear")


class Chassis(Element):
    """A vehicle that moves along a straight road."""

    _takes_expressions: ClassVar[bool] = True

    name: Annotated[str, Name("A name that nothing else in the network has")] = "chassis"
    kind: Literal["line"] = "line"
    mass: Annotated[float, Number("Mass of the whole vehicle", "kg", positive=True)]
    drag: Annotated[float, Number("Air drag over speed squared", "N.s2/m2", minimum=0)] = 0.0
    grade: Annotated[
        float, Number("Rise of the road over its run; above 0 is uphill", share=True)
    ] = 0.0
    gravity: Annotated[float, Number("Acceleration of gravity", "m/s2", minimum=0)] = 9.81
    initial_speed: (
        Annotated[
            float, Number("Speed at the start; if unset it follows the wheels", "m/s", initial=True)
        ]
        | None
    ) = None
    height: (
        Annotated[
            float,
            Number(
                "Of the centre of mass above the road; it makes load shift between the axles",
                "m",
                minimum=0,
                needs="height",
            ),
        ]
        | None
    ) = None
    wheelbase: (
        Annotated[float, Number("From axle to axle", "m", positive=True, needs="height")] | None
    ) = None

    def conflicts(self) -> Iterator[str]:
        if self.height is not None and self.wheelbase is None:
            yield "`height` shifts load only with a `wheelbase`; add that"

    @classmethod
    def label(cls, name: object) -> str:
        return "chassis"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        (dof,) = eq.ends
        mass, gravity, grade = map(eq.field, ("mass", "gravity", "grade"))
        eq.define(dof.inertia, mass)
        eq.define(dof.applied, -grade * _normal_force(mass, gravity, grade))
        # force = drag × |start speed| × end speed, which is exact for coasting against drag alone.
        eq.define(dof.damping, eq.field("drag") * abs(dof.speed))
        eq.start(dof.stated, eq.given("initial_speed"))
        eq.start(dof.speed, eq.field("initial_speed"))
        if eq.has("height"):
            # load moved to the rear = the tyres' forces of the last tick × height / wheelbase
            leverage = eq.field("height") / eq.field("wheelbase")
            eq.after_tick(eq.memory(), link_torque(dof) * leverage)
        eq.output(x=dof.angle, speed=dof.speed, loss=dof.loss)


def _normal_force(mass: Formula, gravity: Formula, grade: Formula) -> Formula:
    """mass gravity cos(atan(grade))"""
    return mass * gravity / sqrt(grade * grade + 1)


class AnyWheel(Element):
    """What a wheel has under either kind of chassis."""

    noun: ClassVar[str] = "a wheel"
    _takes_expressions: ClassVar[bool] = True

    name: Annotated[str, Name("A name that nothing else in the network has")]
    radius: Annotated[float, Number("Rolling radius", "m", positive=True)]
    inertia: Annotated[
        float, Number("Moment of inertia of its spin; 0 takes its part's", "kg.m2", minimum=0)
    ] = 0.0
    motor_torque: Annotated[float, Number("Torque on its axle", "N.m")] = 0.0
    brake_torque: Annotated[
        float, Number("Brake on its axle", "N.m", minimum=0, clamp=(0, math.inf))
    ] = 0.0


def declare_axle(eq: KindEquations, rolling_force: Formula, relative: int = _PART) -> Record:
    """Puts the wheel's inertia, motor and brake on its part. Returns the brake's row."""
    spin, part = eq.ends[0], element_type(Part).equations
    inertia = eq.field("inertia")
    eq.define(spin.inertia, where(inertia, inertia, part.field_of_relative(relative, "inertia")))
    torque = part.field_of_relative(relative, "torque") + eq.field("motor_torque")
    eq.define(spin.applied, where(spin.driven, 0, torque))
    # spin = 0 while |T| <= brakeTorque + rolling force × radius
    limit = eq.field("brake_torque") + rolling_force * eq.field("radius")
    return eq.brake(spin, limit, "brake")


def tyre_law(
    ground_speed: Formula, stiffness: Formula, limit: Formula, offset: Term = 0, creep: Term = 0
) -> tuple[Formula, Formula, Formula]:
    """The limit, compliance and target of the grip row for a tyre with

        force = stiffness (slip speed / |ground speed| - offset)

    At standstill, `creep` takes the ground speed's place.
    """
    rolling = where(abs(ground_speed) < _STANDSTILL, 0, abs(ground_speed))
    compliance = where(stiffness, maximum(rolling, creep) / stiffness, 0)
    return where(stiffness, limit, 0), compliance, rolling * offset


class Wheel(AnyWheel):
    """A wheel with a simple tyre, under a straight-line chassis."""

    dofs_acted_on: ClassVar[int] = 2

    grip: Annotated[float, Number("Most force over load", minimum=0)] = 1.0
    slip_stiffness: Annotated[
        float, Number("Force per unit of slip, below the limit", "N", positive=True)
    ] = 80000.0
    rolling_resistance: Annotated[float, Number("Rolling force over load", minimum=0)] = 0.0
    load_share: (
        Annotated[
            float,
            Number(
                "Share of the weight on it; wheels with none split what is left",
                minimum=0,
                clamp=(0, 1),
                share=True,
            ),
        ]
        | None
    ) = None
    axle: (
        Annotated[
            str,
            Word("Which axle it is on, if the chassis has a `height`", _AXLES, needs="axle"),
        ]
        | None
    ) = None

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        spin, body = eq.ends
        # A wheel on an axle shares the chassis's memory, which comes first among its relatives.
        first = int(eq.has("axle"))
        chassis = element_type(Chassis).equations
        weight = _normal_force(
            *(
                chassis.field_of_relative(first + CHASSIS, name)
                for name in ("mass", "gravity", "grade")
            )
        )
        share = where(eq.given("load_share"), eq.field("load_share"), eq.derived("even_share"))
        radius, load = eq.field("radius"), weight * share
        brake = declare_axle(eq, rolling := eq.field("rolling_resistance") * load, first + _PART)
        if eq.has("axle"):
            # An axle carries from none of the weight to all of it.
            gain = eq.derived("transfer_share")
            most = maximum(load, weight * abs(gain))
            load = minimum(maximum(load + gain * shared_memory(0), 0), most)
            eq.output(load=load)
        own = eq.field("brake_torque")
        _, brake_heat = brake_share(eq, brake, own, own + rolling * radius)
        law = tyre_law(body.speed, eq.field("slip_stiffness"), eq.field("grip") * load)
        (tyre,) = eq.grip(({spin: radius, body: -1}, *law))
        eq.output(
            speed=spin.speed,
            ground_speed=body.speed,
            slip_speed=spin.speed * radius - body.speed,
            force=tyre.torque,
            slipping=is_at_limit(tyre),
            loss=tyre.loss + brake.loss,
            slip_loss=tyre.loss,
            brake_heat=brake_heat,
        )


def axle_problems(chassis: object, wheels: Sequence[AnyWheel]) -> Iterator[str]:
    if not isinstance(chassis, Chassis):
        return
    axles = {wheel.name: wheel.axle for wheel in wheels if isinstance(wheel, Wheel)}
    if chassis.height is None:
        if any(axles.values()):
            yield "chassis: its wheels' `axle` needs its `height` and `wheelbase`; add them"
    elif lacking := [name for name, axle in axles.items() if axle is None]:
        for name in lacking:
            yield f'{Wheel.label(name)}: the chassis has a `height`; add axle = "front" or "rear"'
    elif len(set(axles.values())) == 1:
        yield "chassis: `height` shifts load between two axles; put a wheel on each"
