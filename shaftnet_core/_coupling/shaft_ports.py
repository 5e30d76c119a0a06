"""Shaft ports: a part that is rigid with a part of another network, or with a user's module.

The two sides are equals. Each publishes a model of itself (the outputs of `ShaftState`), solves its
own step together with the other's model, and keeps a running total of the impulse that it has
taken. The totals should cancel. Their sum, the *gap*, joins the next solve. So where a model
predicted one step wrongly, the next step corrects it, and no momentum is lost.
"""

from typing import Annotated, ClassVar, NamedTuple

from .._declaration.element import Element
from .._declaration.equations import UNLIMITED, WHOLE, KindEquations
from .._declaration.fields import Name, Number, Reference
from .._declaration.formula import Formula, Term, maximum, minimum, where
from .._native import abi

# The solver needs some inertia on every dof (kg·m²).
NO_INERTIA = 1e-30
# Within this of its held speed (rad/s), a side is held.
AT_REST = 1e-5
_WANTS_A_MODEL = abi.MACROS["SN_SHAFT_PORT"]
_COMPUTED = ("inertia", "own_torque", "held_speed", "least_torque", "most_torque")
# What each side of a shaft takes from the other.
SHAFT_MODEL = ("speed", *_COMPUTED, "received", "received_time")


def _wired(meaning: str, unit: str, minimum: float = -float("inf")) -> Number:
    return Number(f"From the other side: {meaning}", unit, minimum=minimum, wired=True)


def _zigzag(latest: Formula, before: Formula, earliest: Formula) -> Formula:
    """How far the middle of three torques lies beyond both the others. Ramps and jumps give 0.

    Behind a stiff spring, a torque responds to the last step's speed. A third FMU gets it a step
    later still, which would sustain a zigzag from step to step. Half of this value cancels that.
    """
    first, second = before - latest, before - earliest
    return maximum(minimum(first, second), 0) + minimum(maximum(first, second), 0)


class OwnSide(NamedTuple):
    # The running total of the impulse that the part has taken.
    received: Formula
    # Its torque on the other side in the last step.
    given: Formula
    # Whether this side's published model says that friction holds it, and at what speed.
    holds: Formula
    held_speed: Formula


def gap_to_correct(
    eq: KindEquations, own: OwnSide, gap: Formula, holds: Term, held: Term
) -> Formula:
    """The share of the `gap` that this step is to apply. `holds` and `held` are the other side's.

    While friction holds both sides, the gap only says whose friction took a load. Applied in one
    step it could break them loose, so each side writes off half of it instead.
    """
    speeds = eq.ends[0].speed, eq.field("speed")
    held = where(own.holds, own.held_speed, held)
    rests = maximum(own.holds, holds) * (maximum(*(abs(s - held) for s in speeds)) < AT_REST)
    kept, written_off = eq.memory(), eq.memory()
    eq.before_step(kept, where(rests, 0, gap))
    eq.before_step(written_off, (gap - kept) / 2)
    eq.before_step(own.received, own.received + written_off)
    return kept


def join_shaft(eq: KindEquations) -> OwnSide:
    """Makes the first two ends, a part and the other side, rigid, and declares the outputs.

    The kernel computes this side's model. It relies on the order here: it writes the model to the
    first memories, and takes the next row declared for the friction that holds the other side.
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
    return OwnSide(
        received, joint.torque, model["least_torque"] < model["most_torque"], model["held_speed"]
    )


class ShaftPort(Element):
    """Its numbers are the other side's model. All zeros is a shaft with nothing on it."""

    noun: ClassVar[str] = "a shaft port"

    dofs_acted_on: ClassVar[int] = 3

    name: Annotated[str, Name("A name that nothing else in the network has")]
    part: Annotated[str, Reference("The part that turns with the other side")]
    speed: Annotated[float, _wired("its speed", "rad/s")] = 0.0
    inertia: Annotated[float, _wired("the inertia that a torque meets", "kg.m2", 0)] = 0.0
    own_torque: Annotated[float, _wired("all torques on it but this shaft's", "N.m")] = 0.0
    held_speed: Annotated[float, _wired("the speed at which friction holds it", "rad/s")] = 0.0
    least_torque: Annotated[float, _wired("the least torque at which it holds", "N.m")] = 0.0
    most_torque: Annotated[float, _wired("the most torque at which it holds", "N.m")] = 0.0
    received: Annotated[float, _wired("running total of the impulse taken", "N.m.s")] = 0.0
    received_time: Annotated[float, _wired("the time that the total covers", "s")] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, other, anchor = eq.ends
        own = join_shaft(eq)
        speed, inertia, torque, held_speed, least, most = map(eq.field, ("speed", *_COMPUTED))
        received_time = eq.field("received_time")
        lag = other.sent_time - received_time
        # If the other side has already taken this step and did not end it held, its hold is for a
        # later step.
        holds = (least < most) * where(lag < -WHOLE.step / 2, where(speed - held_speed, 0, 1), 1)

        # The other side's friction:  other - anchor = 0 while least <= centre + T <= most
        hold = eq.hold({other: 1, anchor: -1}, 0)
        centre = where(
            most - least < UNLIMITED, (least + most) / 2, minimum(maximum(least, 0), most)
        )
        eq.before_step(hold.low, holds * where(least > -UNLIMITED, least - centre, least))
        eq.before_step(hold.high, holds * where(most < UNLIMITED, most - centre, most))
        eq.start(anchor.driven, 1)
        eq.before_step(anchor.driven_speed, held_speed)
        eq.before_step(anchor.speed, held_speed)

        # surplus: the other side's momentum relative to the part, once the two totals cancel
        gap = torque * lag - own.received - eq.field("received")
        surplus = inertia * (speed - part.speed) + gap_to_correct(eq, own, gap, holds, held_speed)
        # A model that the last step used already is stale, and its surplus must not count twice.
        (last_received_time,) = eq.history(received_time, 1)
        is_stale = where(received_time - last_received_time, 0, lag > WHOLE.step / 2)
        smoothed = torque + is_stale * _zigzag(*eq.history(torque, 3)) / 2
        pushed = where(holds, inertia * (held_speed - speed) / WHOLE.step - centre, smoothed)
        eq.before_step(other.inertia, maximum(inertia, NO_INERTIA))
        eq.before_step(other.applied, pushed + where(is_stale, 0, surplus) / WHOLE.step)
