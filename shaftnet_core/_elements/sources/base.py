"""What batteries, motors and engines share."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, ClassVar

from ..._base.struct import Struct
from ..._declaration.element import Element, declared_fields
from ..._declaration.equations import WHOLE, KindEquations
from ..._declaration.fields import Curve, Field, Name, Number
from ..._declaration.formula import Formula, Term, exp, maximum, where
from ..maps import Map, NumberOr, Table

PointsInput = (
    Sequence[Sequence[float] | Mapping[str, float]] | Mapping[str, Any] | str | PathLike[str]
)
MapInput = Mapping[str, Any] | str | PathLike[str]
Lag = Annotated[
    float, Number("Time constant with which its torque follows", "s", minimum=0, needs="lag")
]

# The length of the tick or inner step that is about to be taken. A stage is a quarter of one.
NEXT_SPAN = WHOLE.tick * (1 + 3 * WHOLE.precise)
TINY = 1e-100


class Source(Element):
    """The base class of batteries, motors and engines."""

    _takes_expressions: ClassVar[bool] = True

    name: Annotated[str, Name("A name that no other source, part or link has")]

    def _own_fields(self) -> tuple[tuple[str, Field], ...]:
        fields = declared_fields(type(self))[0].items()
        own = ((name, self._own_field(field, getattr(self, name))) for name, field in fields)
        return tuple((name, field) for name, field in own if field)

    @classmethod
    def _own_field(cls, field: Field, value: Any) -> Field | None:
        """What stands for the `field` that holds this value, if not the field itself."""
        if isinstance(field, NumberOr):
            if isinstance(value, float):
                return field.as_number
            return cls._own_field(field.table, value)
        if isinstance(field, Map) and value:
            return Table.of(field.meaning, value)
        if isinstance(field, Curve) and value:
            return Table(field.meaning, ("rpm", "torque"), tuple(zip(*value, strict=True)))
        return None


def table_in(eq: KindEquations, name: str) -> Table | None:
    field = eq.declared(name)
    return field if isinstance(field, Table) else None


def mean_decay(x: Formula) -> Formula:
    """The mean of e^-t from 0 to x."""
    return where(x < 1e-4, 1 - x / 2 + x * x / 6, (1 - exp(-x)) / x)


def lagged(eq: KindEquations, name: str) -> Formula:
    """A field's mean over the next tick, behind the element's `lag`."""
    wanted = eq.field(name)
    if not eq.has("lag"):
        return wanted
    # lag dx/dt = wanted - x, solved exactly.
    reached, lag = eq.memory(), maximum(eq.field("lag"), TINY)
    eq.start(reached, wanted)
    mean = planned(eq, wanted + (reached - wanted) * mean_decay(NEXT_SPAN / lag))
    eq.after_tick(reached, wanted + (reached - wanted) * exp(-WHOLE.span / lag))
    eq.rates.append((reached, name, where(eq.field("lag"), (wanted - reached) / lag, 0)))
    return mean


def fixed(eq: KindEquations, value: Term) -> Formula:
    """A formula of fields alone, worked out only when one changes."""
    eq.after_change(memory := eq.memory(), value)
    return memory


def planned(eq: KindEquations, value: Term) -> Formula:
    """The value as of this point before a tick, worked out once."""
    eq.before_tick(memory := eq.memory(), value)
    return memory


def kept(eq: KindEquations, value: Term) -> Formula:
    """The value as of this point after a tick, worked out once."""
    eq.after_tick(memory := eq.memory(), value)
    return memory


class Total(Struct):
    """A sum of what each tick adds."""

    eq: KindEquations
    each_tick: Formula

    @cached_property
    def so_far(self) -> Formula:
        self.eq.after_tick(total := self.eq.memory(), total + self.each_tick)
        return total

    @cached_property
    def rate(self) -> Formula:
        """Per second: over the last step, and within a step over the last tick."""
        eq, total = self.eq, self.so_far
        rate, before = kept(eq, self.each_tick / WHOLE.span), eq.memory()
        eq.after_step(rate, (total - before) / WHOLE.step)
        eq.after_step(before, total)
        return rate


def book_heat(eq: KindEquations, heat: Formula) -> None:
    """The kernel books a source's work as supplied. Its heat came from the same fuel or cells."""
    eq.add_after_tick(WHOLE.supplied, heat)
    eq.add_after_tick(WHOLE.dissipated, heat)


def declare_alarm(eq: KindEquations, code: Formula) -> None:
    """Raises the element's `alarm` to `code`, after a tick."""
    alarm, reported, just_raised = eq.memory(), eq.memory(), eq.memory()
    eq.after_tick(alarm, maximum(alarm, code))
    eq.after_step(just_raised, alarm * (alarm > reported))
    eq.after_step(reported, alarm)
    # The second must follow the first directly: a native FMU reads it to know when to log.
    eq.output(alarm=alarm, just_raised=just_raised)
