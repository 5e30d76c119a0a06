"""Shaft ports: a part that is rigid with a part of another network, or with a user's module.

The two sides are equals. Each publishes a small model of itself (c/shaft.c), solves its own step
together with the other's model, and keeps a running total of the impulse that it has taken. The
totals should cancel. What is left over joins the next solve, so a step in which one side was
surprised is made good in the next, and no momentum is lost.
"""

from typing import Annotated, ClassVar, NamedTuple

from .._declaration.element import Element
from .._declaration.equations import UNLIMITED, WHOLE, Equations
from .._declaration.fields import Name, Number
from .._declaration.formula import Formula, Term, maximum, minimum, where

# The solver needs some inertia on every dof (kg·m²).
NO_INERTIA = 1e-30
# Within this of its held speed (rad/s), a side is held.
AT_REST = 1e-5
# As SN_SHAFT_PORT in kernel.h.
_WANTS_A_MODEL = 2
_COMPUTED = ("inertia", "own_torque", "held_speed", "least_torque", "most_torque")
# What each side of a shaft takes from the other.
SHAFT_MODEL = ("speed", *_COMPUTED, "received", "received_time")


def _wired(meaning: str, unit: str, minimum: float = -float("inf")) -> Number:
    return Number(f"From the other side: {meaning}", unit, minimum=minimum, wired=True)


def _swing(latest: Formula, before: Formula, earliest: Formula) -> Formula:
    """How far the middle value lies beyond both the others.

    Behind a stiff spring, a torque answers the last step's speed. Passed on to a third FMU a step
    later still, it would keep up a zigzag, which half of this takes out. Ramps and jumps give 0.
    """
    first, second = before - latest, before - earliest
    return maximum(minimum(first, second), 0) + minimum(maximum(first, second), 0)


class Joined(NamedTuple):
    # The running total of the impulse that the part has taken.
    received: Formula
    # Its torque on the other side in the last step.
    given: Formula
    # Whether the part's own model says that it is held, and at what speed.
    holds: Formula
    held_speed: Formula


def outstanding(eq: Equations, own: Joined, gap: Formula, holds: Term, held: Term) -> Formula:
    """What the step is to make good of a `gap` between the totals. `holds` and `held` are the
    other side's.

    While friction holds both sides, the gap is only in whose friction took a load. Made good in
    one step it could break them loose, so each side writes off half of it instead.
    """
    speeds = eq.ends[0].speed, eq.field("speed")
    held = where(own.holds, own.held_speed, held)
    rests = maximum(own.holds, holds) * (maximum(*(abs(s - held) for s in speeds)) < AT_REST)
    kept, written_off = eq.memory(), eq.memory()
    eq.before_step(kept, where(rests, 0, gap))
    eq.before_step(written_off, (gap - kept) / 2)
    eq.before_step(own.received, own.received + written_off)
    return kept


def join_shaft(eq: Equations) -> Joined:
    """Joins the first two ends, a part and the other side, and reports the part's side of that.

    c/shaft.c fills the first memories, and takes the next row for all that holds the other side.
    """
    part, other, *_ = eq.ends
    model = {name: eq.memory() for name in _COMPUTED}
    received, work, start_speed = eq.memory(), eq.memory(), eq.memory()
    eq.start(other.is_port, _WANTS_A_MODEL)
    # part - other = 0
    joint = eq.hold({part: 1, other: -1})
    impulse = -joint.torque * WHOLE.step
    eq.before_step(start_speed, part.speed)
    eq.before_step(other.speed, part.speed)
    eq.after_step(received, received + impulse)
    eq.after_step(work, work + impulse * (start_speed + part.speed) / 2)
    eq.output(
        speed=part.speed,
        **model,
        received=received,
        received_time=other.sent_time,
        torque=-joint.torque,
        angle=other.angle,
        work=work,
    )
    return Joined(
        received, joint.torque, model["least_torque"] < model["most_torque"], model["held_speed"]
    )


class ShaftPort(Element):
    """Its numbers are the other side's model. All zeros is a shaft with nothing on it."""

    noun: ClassVar[str] = "a shaft port"

    dofs_acted_on: ClassVar[int] = 3

    name: Annotated[str, Name("A name that nothing else in the network has")]
    part: Annotated[str, Name("The part that turns with the other side")]
    speed: Annotated[float, _wired("its speed", "rad/s")] = 0.0
    inertia: Annotated[float, _wired("the inertia that a torque meets", "kg.m2", 0)] = 0.0
    own_torque: Annotated[float, _wired("all torques on it but this shaft's", "N.m")] = 0.0
    held_speed: Annotated[float, _wired("the speed at which friction holds it", "rad/s")] = 0.0
    least_torque: Annotated[float, _wired("the least torque at which it holds", "N.m")] = 0.0
    most_torque: Annotated[float, _wired("the most torque at which it holds", "N.m")] = 0.0
    received: Annotated[float, _wired("running total of the impulse taken", "N.m.s")] = 0.0
    received_time: Annotated[float, _wired("the time that the total covers", "s")] = 0.0

    @classmethod
    def declare(cls, eq: Equations) -> None:
        part, other, anchor = eq.ends
        own = join_shaft(eq)
        speed, inertia, torque, held_speed, least, most = map(eq.field, ("speed", *_COMPUTED))
        heard = eq.field("received_time")
        lag = other.sent_time - heard
        # A side that has taken this step already, and did not end it held, foretells a later hold.
        holds = (least < most) * where(lag < -WHOLE.step / 2, where(speed - held_speed, 0, 1), 1)

        # other - anchor = 0 while least <= centre + T <= most
        hold = eq.hold({other: 1, anchor: -1}, 0)
        centre = where(
            most - least < UNLIMITED, (least + most) / 2, minimum(maximum(least, 0), most)
        )
        eq.before_step(hold.low, holds * where(least > -UNLIMITED, least - centre, least))
        eq.before_step(hold.high, holds * where(most < UNLIMITED, most - centre, most))
        eq.start(anchor.driven, 1)
        eq.before_step(anchor.driven_speed, held_speed)
        eq.before_step(anchor.speed, held_speed)

        # The momentum that the other side has beyond the part's speed, once its total cancels ours.
        gap = torque * lag - own.received - eq.field("received")
        surplus = inertia * (speed - part.speed) + outstanding(eq, own, gap, holds, held_speed)
        # A model that has served for a step already leaves the other side where that step did.
        (last_heard,) = eq.history(heard, 1)
        is_old = where(heard - last_heard, 0, lag > WHOLE.step / 2)
        steadied = torque + is_old * _swing(*eq.history(torque, 3)) / 2
        pushed = where(holds, inertia * (held_speed - speed) / WHOLE.step - centre, steadied)
        eq.before_step(other.inertia, maximum(inertia, NO_INERTIA))
        eq.before_step(other.applied, pushed + where(is_old, 0, surplus) / WHOLE.step)
