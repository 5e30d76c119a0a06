"""Drives: the elements through which a scene's actuators act on a network's parts.

A drive adds a hidden degree of freedom, its *rotor*, and one row that joins this to the part. So a
motor is solved implicitly with the rest of the network. Times count from the start of the run.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from .._base.errors import short_repr
from .._base.variable import name_path
from .._declaration.document import Kinds, as_entry
from .._declaration.element import Element
from .._declaration.equations import WHOLE, KindEquations, Record, is_at_limit
from .._declaration.fields import Number, Switch, Text
from .._declaration.formula import Formula, Term, where

# The key of a model's drives, which only a scene writes.
DRIVES = "drives"
# A host's fixed step varies by rounding. An impulse over such a span still acts in one step.
_SAME_STEP = 1 + 1e-6
_ROUNDING = 2e-15


class Drive(Element):
    """Measures its part's speed and angle. The subclasses also act on the part."""

    dofs_acted_on: ClassVar[int] = 2
    # Whether its speed jumps from step to step, which the `precise` method cannot follow.
    needs_ticks: ClassVar[bool] = False

    name: Annotated[str, Text("Its actuator, and its job")]
    kind: str = "gauge"
    part: Annotated[str, Text("The part that it acts on")]

    @classmethod
    def label(cls, name: object) -> str:
        actuator, *_job = name_path(str(name)) or ("",)
        return f"actuator {actuator!r}"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, rotor = eq.ends
        eq.output(speed=part.speed, angle=part.angle, time=rotor.sent_time)


def _declare_outputs(eq: KindEquations, row: Record, work: Formula) -> None:
    """The row's slip is  rotor - part,  so its torque is that on the part."""
    Drive._declare(eq)
    _, earlier = eq.history(work, 2)
    power = where(WHOLE.step, (work - earlier) / WHOLE.step, 0)
    eq.output(torque=row.torque, work=work, power=power)


class TorqueDrive(Drive):
    """Applies a running total of impulse, each increment over the time that it covers."""

    kind: Literal["push"] = "push"
    sent: Annotated[float, Number("Running total of the impulse", "N.m.s", wired=True)] = 0.0
    sent_time: Annotated[float, Number("The time that the total covers", "s", wired=True)] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, rotor = eq.ends
        sent, sent_time = eq.field("sent"), eq.field("sent_time")
        received, received_time = eq.memory(), eq.memory()
        # torque = impulse not yet applied / max(the time that it covers, step)
        span = sent_time - received_time
        spread = where(span > WHOLE.step * _SAME_STEP, span, WHOLE.step)
        eq.before_step(rotor.applied, (sent - received) / spread)
        eq.before_step(received, received + rotor.applied * WHOLE.step)
        eq.before_step(
            received_time, where(spread > WHOLE.step, received_time + WHOLE.step, sent_time)
        )
        _declare_outputs(eq, eq.hold({rotor: 1, part: -1}), -rotor.work)
        eq.output(lag=rotor.sent_time - received_time)


class SpeedDrive(Drive):
    """A motor:  torque = (target - speed) / compliance,  within the limit."""

    needs_ticks: ClassVar[bool] = True

    kind: Literal["motor"] = "motor"
    compliance: Annotated[float, Number("Speed error per torque", minimum=0, initial=True)] = 0.0
    target: Annotated[float, Number("Speed to hold", "rad/s", wired=True)] = 0.0
    limit: Annotated[float, Number("Most torque", "N.m", minimum=0, wired=True)] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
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
        # The rotor is not physical, so the work and heat of its slip leave the energy balance.
        slip_work, slip_heat = (
            total - eq.history(total, 1)[0] for total in (-rotor.work - work, row.loss)
        )
        _take_from_ledger(eq, supplied=slip_work, dissipated=slip_heat)
        _take_from_ledger(eq, numerical=slip_work - slip_heat)
        _declare_outputs(eq, row, work)
        eq.output(limited=is_at_limit(row))


def _take_from_ledger(eq: KindEquations, **terms: Term) -> None:
    for name, amount in terms.items():
        eq.after_step(getattr(WHOLE, name), getattr(WHOLE, name) - amount)


class AngleDrive(Drive):
    """Turns its part so that each step ends at the angle that the actuator prescribes."""

    needs_ticks: ClassVar[bool] = True

    kind: Literal["turn"] = "turn"
    initial_speed: Annotated[float, Number("Speed at the start", "rad/s", initial=True)] = 0.0
    initial_angle: Annotated[float, Number("Angle at the start", "rad", initial=True)] | None = None
    connected: Annotated[bool, Switch("It keeps its speed while this is false", wired=True)] = False
    turned: Annotated[float, Number("Running total of the angle", "rad", wired=True)] = 0.0
    turned_time: Annotated[float, Number("The time that the total covers", "s", wired=True)] = 0.0
    rate: Annotated[float, Number("Mean speed foreseen after that", "rad/s", wired=True)] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        part, rotor = eq.ends
        eq.define(rotor.driven, 1)
        eq.start(rotor.stated, 1)
        eq.start(rotor.speed, eq.field("initial_speed"))
        angle = where(eq.given("initial_angle"), eq.field("initial_angle"), part.angle)
        eq.start(part.angle, angle)

        turned, rate, step = eq.field("turned"), eq.field("rate"), WHOLE.step
        # The mean speed that reaches `turned` at `turned_time`, and goes on at `rate` from there.
        ahead, remaining = eq.field("turned_time") - rotor.sent_time, turned - rotor.angle
        mean = where(ahead > step, remaining / ahead, (remaining + rate * (step - ahead)) / step)
        # Correcting the rounding error of a large angle would put noise in the torques.
        steady = where(abs(mean - rate) * step < abs(turned) * _ROUNDING, rate, mean)
        eq.before_step(rotor.driven_speed, where(eq.field("connected"), steady, rotor.speed))
        _declare_outputs(eq, eq.hold({rotor: 1, part: -1}), -rotor.work)


_CLASSES = (Drive, TorqueDrive, SpeedDrive, AngleDrive)
DRIVE = Kinds.of("drive", {drive.model_fields["kind"].default: drive for drive in _CLASSES})


def check_drives(
    data: Mapping[str, Any], parts: Sequence[Mapping[str, Any]], problems: list[str]
) -> tuple[Drive, ...]:
    given, names = data.get(DRIVES, ()), [part.get("name") for part in parts]
    try:
        drives = tuple(DRIVE.build(as_entry(DRIVE, entry)) for entry in given)
        if all(drive.part in names for drive in drives):
            return drives
    except (ValueError, TypeError):
        pass
    problems.append(
        f"{DRIVES} = {short_repr(given)}: a scene writes this key; state `actuators` there"
    )
    return ()
