"""Drives: where a scene's actuators take hold of a network's parts.

Each is a hidden port on one row with its part, so a motor is solved with the rest of the network.
Times are counted from the start of the run.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from .._base.errors import ModelError, short_repr
from .._declaration.element import Element
from .._declaration.equations import UNLIMITED, WHOLE, Equations, Record
from .._declaration.fields import Number, Switch, Text
from .._declaration.formula import Formula, Term, where

# The key of a model's drives, which only a scene writes.
DRIVES = "drives"
# A host's fixed step varies in its last bits, which must not split what it sends.
_SAME_STEP = 1 + 1e-6
_LAST_BITS = 2e-15


class Drive(Element):
    """Only watches its part, unless it is one of the subclasses."""

    dofs_acted_on: ClassVar[int] = 2
    # Its speed jumps from step to step, which only ticks can follow.
    needs_ticks: ClassVar[bool] = False

    name: Annotated[str, Text("Its actuator, and its job")]
    kind: str = "gauge"
    part: Annotated[str, Text("The part that it acts on")]

    @classmethod
    def label(cls, name: object) -> str:
        return f"actuator {str(name).partition('.')[0]!r}"

    @classmethod
    def declare(cls, eq: Equations) -> None:
        part, rotor = eq.ends
        eq.output(speed=part.speed, angle=part.angle, time=rotor.sent_time)


def _report(eq: Equations, row: Record, work: Formula) -> None:
    """The row's slip is  rotor - part,  so its torque is that on the part."""
    Drive.declare(eq)
    _, earlier = eq.history(work, 2)
    power = where(WHOLE.step, (work - earlier) / WHOLE.step, 0)
    eq.output(torque=row.torque, work=work, power=power)


class Push(Drive):
    """Applies a running total of angular impulse, each piece over the time that it covers."""

    kind: Literal["push"] = "push"
    sent: Annotated[float, Number("Running total of the impulse", "N.m.s", wired=True)] = 0.0
    sent_time: Annotated[float, Number("The time that the total covers", "s", wired=True)] = 0.0

    @classmethod
    def declare(cls, eq: Equations) -> None:
        part, rotor = eq.ends
        sent, sent_time = eq.field("sent"), eq.field("sent_time")
        received, received_time = eq.memory(), eq.memory()
        span = sent_time - received_time
        spread = where(span > WHOLE.step * _SAME_STEP, span, WHOLE.step)
        eq.before_step(rotor.applied, (sent - received) / spread)
        eq.before_step(received, received + rotor.applied * WHOLE.step)
        eq.before_step(
            received_time, where(spread > WHOLE.step, received_time + WHOLE.step, sent_time)
        )
        _report(eq, eq.hold({rotor: 1, part: -1}), -rotor.work)
        eq.output(lag=rotor.sent_time - received_time)


class Servo(Drive):
    """torque = (target - speed) / compliance, within the limit"""

    needs_ticks: ClassVar[bool] = True

    kind: Literal["motor"] = "motor"
    compliance: Annotated[float, Number("Speed error per torque", minimum=0, initial=True)] = 0.0
    target: Annotated[float, Number("Speed to hold", "rad/s", wired=True)] = 0.0
    limit: Annotated[float, Number("Most torque", "N.m", minimum=0, wired=True)] = 0.0

    @classmethod
    def declare(cls, eq: Equations) -> None:
        part, rotor = eq.ends
        eq.define(rotor.driven, 1)
        eq.define(rotor.driven_speed, eq.field("target"))
        (row,) = eq.grip(({rotor: 1, part: -1}, eq.field("limit"), eq.field("compliance"), 0))

        # Tick by tick:  work += impulse (start speed + end speed) / 2
        booked, booked_impulse, start_speed = eq.memory(), eq.memory(), eq.memory()
        work = booked - (rotor.sent - booked_impulse) * (start_speed + part.speed) / 2
        eq.define(booked, work)
        eq.define(booked_impulse, rotor.sent)
        eq.define(start_speed, part.speed)
        # The rotor is a fiction, so what its slip took was never supplied, nor lost.
        slip_work, slip_heat = (
            total - eq.history(total, 1)[0] for total in (-rotor.work - work, row.loss)
        )
        _take_from_ledger(eq, supplied=slip_work, dissipated=slip_heat)
        _take_from_ledger(eq, numerical=slip_work - slip_heat)
        _report(eq, row, work)
        eq.output(limited=where(row.held, 0, abs(row.side)))


def _take_from_ledger(eq: Equations, **terms: Term) -> None:
    for name, amount in terms.items():
        eq.after_step(getattr(WHOLE, name), getattr(WHOLE, name) - amount)


class Turn(Drive):
    """Turns its part at the speed that ends each step at the angle on the actuator's clock."""

    needs_ticks: ClassVar[bool] = True

    kind: Literal["turn"] = "turn"
    initial_speed: Annotated[float, Number("Speed at the start", "rad/s", initial=True)] = 0.0
    initial_angle: Annotated[float, Number("Angle at the start", "rad", initial=True)] | None = None
    connected: Annotated[bool, Switch("It keeps its speed while this is false", wired=True)] = False
    turned: Annotated[float, Number("Running total of the angle", "rad", wired=True)] = 0.0
    turned_time: Annotated[float, Number("The time that the total covers", "s", wired=True)] = 0.0
    rate: Annotated[float, Number("Mean speed foreseen after that", "rad/s", wired=True)] = 0.0

    @classmethod
    def declare(cls, eq: Equations) -> None:
        part, rotor = eq.ends
        eq.define(rotor.driven, 1)
        eq.start(rotor.stated, 1)
        eq.start(rotor.speed, eq.field("initial_speed"))
        angle = where(eq.given("initial_angle"), eq.field("initial_angle"), part.angle)
        eq.start(part.angle, angle)

        turned, rate, step = eq.field("turned"), eq.field("rate"), WHOLE.step
        ahead, owed = eq.field("turned_time") - rotor.sent_time, turned - rotor.angle
        mean = where(ahead > step, owed / ahead, (owed + rate * (step - ahead)) / step)
        # Chasing the last bits of a large angle would put noise in the torques.
        steady = where(abs(mean - rate) * step < abs(turned) * _LAST_BITS, rate, mean)
        eq.before_step(rotor.driven_speed, where(eq.field("connected"), steady, rotor.speed))
        _report(eq, eq.hold({rotor: 1, part: -1}, UNLIMITED), -rotor.work)


_KINDS: Mapping[str, type[Drive]] = {
    drive.model_fields["kind"].default: drive for drive in (Drive, Push, Servo, Turn)
}


def check_drives(
    data: Mapping[str, Any], parts: Sequence[Mapping[str, Any]], problems: list[str]
) -> tuple[Drive, ...]:
    given, names = data.get(DRIVES, ()), [part.get("name") for part in parts]
    try:
        drives = tuple(_KINDS[entry["kind"]](**entry) for entry in given)
        if all(drive.part in names for drive in drives):
            return drives
    except (ModelError, LookupError, TypeError):
        pass
    problems.append(
        f"{DRIVES} = {short_repr(given)}: a scene writes this key; state `actuators` there"
    )
    return ()
