"""How a kind of part or link declares its rows and outputs, once for all its instances."""

import keyword
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._base.errors import ModelError, suggest
from .._base.struct import Struct
from .._native import abi
from .fields import Choice, Field, Lookup, Number, Switch, Text, checked
from .formula import Formula, Term, as_formula, maximum, minimum, nodes, store, where

UNLIMITED = abi.UNLIMITED


class Record(Struct):
    """One of the kernel's state structs; its members are attributes."""

    operation: str
    index: int = 0

    def __getattr__(self, member: str) -> Formula:
        members = abi.MEMBERS["sn_" + self.operation.lower()] if member[0] != "_" else {}
        if member not in members:
            raise AttributeError(f"`{member}` is unknown; {suggest(member, members)}")
        offset = abi.offset("sn_" + self.operation.lower(), member)
        return Formula(self.operation, index=self.index, member=offset)


WHOLE = Record("WHOLE")

Jacobian = Mapping[Record, Term]


class RowShape(Struct):
    law: int
    ends: tuple[int, ...]
    leader: int | None
    reported_as: str  # the output in which its torque shows
    formula: Formula | None = None  # a nonlinear row's torque
    is_brake: bool = False  # dry friction against the frame
    is_source: bool = False  # its work is supplied, and is no heat
    is_piece: bool = False  # of a spring's curve or stop: it bears only at some windups
    slides: bool = False  # a friction that vibration overcomes, so linear models leave it out


def presence_slot(field: str) -> str:
    """The slot that is 1 while an optional field has a value."""
    return field + "?"


def _reads(formula: Formula) -> set[str]:
    return {node.operation for node in nodes(formula) if not node.operands} - {"CONSTANT"}


class KindEquations:
    """The rows and outputs of one kind of element, which its `_declare` fills in.

    A user's link gets only a part of this, through `Equations`, which says what a row is.
    """

    # Each number among the fields has a *slot*: its place in the kernel's fields, from the first.
    def __init__(self, fields: Mapping[str, Field], optional: set[str], end_count: int) -> None:
        self._fields = fields
        numeric = [n for n, field in fields.items() if isinstance(field, Number | Switch | Choice)]
        # Other elements read the common fields, so those come first and keep their slots.
        common = [name for name in numeric if fields[name].needs is None]
        flags = [presence_slot(name) for name in common if name in optional]
        tables = [name for name, field in fields.items() if isinstance(field, Lookup)]
        self.slots = {n: slot for slot, n in enumerate(dict.fromkeys(common + flags + numeric))}
        # A table's slot says where its points start.
        self.table_slots = {name: len(self.slots) + n for n, name in enumerate(tables)}
        self.slots |= {name + "@": slot for name, slot in self.table_slots.items()}
        self.ends = tuple(Record("DOF", end) for end in range(end_count))
        self.rows: list[RowShape] = []
        self.outputs: dict[str, Formula] = {}
        # The meaning and unit of each output that no state class declares.
        self.new_outputs: dict[str, tuple[str, str | None]] = {}
        self.on_refresh: list[Formula] = []
        self.on_tick: list[Formula] = []
        self.on_start: list[Formula] = []
        self.before_ticks: list[Formula] = []
        self.after_ticks: list[Formula] = []
        self.at_end: list[Formula] = []
        self.after_each_tick: list[Formula] = []
        self.before_each_tick: list[Formula] = []
        # For linear models: each memory that is a continuous state, its output, and its rate.
        self.rates: list[tuple[Formula, str, Formula]] = []
        self.memory_count = 0

    @property
    def is_dynamic(self) -> bool:
        """Whether it has formulas that run in every step, even if no field has changed."""
        once_a_step = self.before_ticks or self.after_ticks or self.at_end
        return bool(once_a_step or self.on_tick or self.after_each_tick or self.before_each_tick)

    def has(self, name: str) -> bool:
        """Whether these elements have a field that exists only when what it `needs` is given."""
        return name in self._fields

    def declared(self, name: str) -> Field | None:
        return self._fields.get(name)

    def look_up(self, name: str, x: Term) -> Formula:
        return Formula("LOOKUP", (as_formula(x),), self.table_slots[name])

    def field(self, name: str) -> Formula:
        if name not in self.slots:
            hint = suggest(name, (each for each in self.slots if each in self._fields))
            raise ModelError(f"no field `{name}` is annotated with Number or Switch; {hint}")
        value = Formula("FIELD", index=self.slots[name])
        field = self._fields[name]
        if isinstance(field, Number) and field.zero_means is not None:
            value = where(value, value, field.zero_means)
        if isinstance(field, Number) and field.clamp is not None:
            low, high = field.clamp
            value = maximum(value, low)
            value = minimum(value, high) if math.isfinite(high) else value
        return value

    def given(self, name: str) -> Formula:
        return Formula("FIELD", index=self.slots[presence_slot(name)])

    def derived(self, name: str) -> Formula:
        """A constant that the model as a whole gives each instance."""
        return Formula("FIELD", index=self.slots.setdefault(name, len(self.slots)))

    def field_of_relative(self, relative: int, name: str) -> Formula:
        """A field of this kind, for another element that lists this one as that relative."""

        def moved(formula: Formula) -> Formula:
            if formula.operation == "FIELD":
                return Formula("RELATIVE", index=relative, member=formula.index)
            return replace(formula, operands=tuple(map(moved, formula.operands)))

        return moved(self.field(name))

    def define(self, target: Formula, value: Term) -> None:
        """Keeps a coefficient equal to a formula, evaluated no more often than it can change."""
        reads = _reads(as_formula(value))
        formulas = (
            self.on_tick if reads - {"FIELD"} else self.on_refresh if reads else self.on_start
        )
        formulas.append(store(target, value))

    def start(self, target: Formula, value: Term) -> None:
        self.on_start.append(store(target, value))

    def memory(self) -> Formula:
        """A new number in the state, which keeps its value from step to step, and starts at 0."""
        self.memory_count += 1
        return Formula("MEMORY", index=self.memory_count - 1)

    def before_step(self, target: Formula, value: Term) -> None:
        """Stores the value before each step, in the order of these calls. It adds no energy."""
        self.before_ticks.append(store(target, value))

    def after_step(self, memory: Formula, value: Term) -> None:
        self.after_ticks.append(store(memory, value))

    def after_tick(self, memory: Formula, value: Term) -> None:
        """After each tick or inner step, whose length is WHOLE.span."""
        self.after_each_tick.append(store(memory, value))

    def before_tick(self, memory: Formula, value: Term) -> None:
        """Before each try at a tick or an inner step, so doing it twice must change nothing."""
        self.before_each_tick.append(store(memory, value))

    def add_after_tick(self, total: Formula, value: Term) -> None:
        """Adds to one of WHOLE's sums."""
        addition = Formula("ADD_TO_WHOLE", (as_formula(value),), member=total.member)
        self.after_each_tick.append(addition)

    def event(self, code: Formula, value: Formula) -> None:
        """After each tick, records the element's event of this number from 1, unless it is 0."""
        self.after_each_tick.append(Formula("EVENT", (code, value)))

    def resolve(self, rate: Formula) -> None:
        """Has `precise` take at least this many inner steps a second."""
        self.before_each_tick.append(Formula("RESOLVE", (rate,)))

    def mark(self, row: Record, **traits: Any) -> None:
        """Sets members of a row's RowShape."""
        self.rows[row.index] = replace(self.rows[row.index], **traits)

    def mark_as_source(self, rows: list[Record]) -> None:
        """Their work counts as supplied, and the `loss` of each is minus its work so far."""
        for row in rows:
            self.mark(row, is_source=True)

    def after_change(self, memory: Formula, value: Term) -> None:
        """At the start, and whenever a field that any such formula reads takes a new value."""
        self.on_refresh.append(store(memory, value))

    def history(self, value: Formula, steps: int) -> list[Formula]:
        """What a formula gave at the end of each of the steps before this one, the latest first."""
        past = [self.memory() for _ in range(steps)]
        self.at_end += reversed(list(map(store, past, [value, *past])))
        return past

    def output(self, **outputs: Term) -> None:
        self.outputs.update({name: as_formula(value) for name, value in outputs.items()})

    def new_output(self, name: str, value: Term, meaning: str, unit: str | None = None) -> None:
        """An output that no state class declares."""
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or keyword.iskeyword(name):
            raise ModelError(f"{name!r} cannot name an output; write it as in `shear_rate`")
        self.new_outputs[name] = checked("meaning", meaning, Text("")), unit
        self.output(**{name: value})

    def hold(
        self,
        jacobian: Jacobian,
        limit: Term = UNLIMITED,
        *,
        follows: tuple[Record, Term] | None = None,
        counter_gain: Formula | None = None,
        reported_as: str = "torque",
    ) -> Record:
        """slip = 0 while |T| <= limit. At a limit of 0 or less the row is off.

        Args:
            follows: (row, gain), for a limit that grows to gain times that row's |T|.
            counter_gain: That gain while the two torques differ in sign.
            reported_as: The output by which messages name its torque.
        """
        leader = follows[0].index if follows else None
        row = self._add_row("HOLD", jacobian, limit, leader, reported_as)
        if follows:
            self.define(row.gain, follows[1])
            self.define(row.counter_gain, follows[1] if counter_gain is None else counter_gain)
        return row

    def brake(self, dof: Record, limit: Term, reported_as: str) -> Record:
        """speed = 0 while |T| <= limit"""
        row = self.hold({dof: 1}, limit, reported_as=reported_as)
        self.rows[-1] = replace(self.rows[-1], is_brake=True)
        return row

    def one_way(self, jacobian: Jacobian) -> Record:
        """slip <= 0 and T >= 0, and one of them is 0"""
        return self._add_row("HOLD", jacobian, (0, UNLIMITED), None, "torque")

    def contact(
        self, jacobian: Jacobian, way: int, stiffness: Term, damping: Term, play: Term
    ) -> tuple[Record, Record]:
        """A spring that acts only past a windup of `play`, and only with the sign of `way`. Its
        damper's torque never exceeds the spring's, so that the contact neither jolts nor pulls."""
        bounds = (0, UNLIMITED) if way > 0 else (-UNLIMITED, 0)
        spring = self._add_row("SPRING", jacobian, bounds, None, "torque")
        self.define(spring.stiffness, stiffness)
        self.define(spring.play, play)
        damper = self._add_row("DAMPER", jacobian, 0, spring.index, "torque")
        self.define(damper.damping, damping)
        self.define(damper.gain, 1)
        self.define(damper.counter_gain, 1)
        return spring, damper

    def piece(
        self, jacobian: Jacobian, stiffness: Term, play: Term, low: Term, high: Term, damped: Record
    ) -> Record:
        """T = stiffness (windup - play), from low to high. The row `damped` lies beside it."""
        row = self._add_row("SPRING", jacobian, (low, high), damped.index, "torque")
        self.define(row.stiffness, stiffness)
        self.define(row.play, play)
        self.mark(row, is_piece=True)
        return row

    def nonlinear(self, *rows: tuple[Jacobian, Term], reported_as: str = "torque") -> list[Record]:
        """A row for each (jacobian, T). They book their heat together, on the last."""
        last, added = len(self.rows) + len(rows) - 1, []
        for jacobian, torque in rows:
            leader = last if len(self.rows) < last else None
            added.append(self._add_row("NONLINEAR", jacobian, UNLIMITED, leader, reported_as))
            self.rows[-1] = replace(self.rows[-1], formula=as_formula(torque))
        return added

    def grip(self, *rows: tuple[Jacobian, Formula, Formula, Term]) -> list[Record]:
        """For each (jacobian, limit, compliance, target):  slip - target = compliance T, within the
        limit. Two such rows share it, as a friction circle."""
        first, added = len(self.rows), []
        for number, (jacobian, limit, compliance, target) in enumerate(rows):
            partner = first + 1 - number if len(rows) == 2 else None
            added.append(row := self._add_row("GRIP", jacobian, limit, partner, "force"))
            self.define(row.compliance, compliance)
            self.define(row.target, target)
        return added

    def damper(self, jacobian: Jacobian, damping: Term, reported_as: str = "torque") -> Record:
        """T = damping · slip"""
        row = self._add_row("DAMPER", jacobian, UNLIMITED, None, reported_as)
        self.define(row.damping, damping)
        return row

    def bounded_damper(self, jacobian: Jacobian, damping: Term, low: Term, high: Term) -> Record:
        """T = damping · (slip - the row's target), from low to high"""
        row = self._add_row("DAMPER", jacobian, (low, high), None, "torque")
        self.define(row.damping, damping)
        return row

    def spring(self, jacobian: Jacobian, stiffness: Term, damping: Term) -> Record:
        """T = stiffness · windup + damping · slip"""
        row = self._add_row("SPRING", jacobian, UNLIMITED, None, "torque")
        self.define(row.stiffness, stiffness)
        self.define(row.damping, damping)
        return row

    def _add_row(
        self,
        law: str,
        jacobian: Jacobian,
        limit: Term | tuple[Term, Term],
        leader: int | None,
        reported_as: str,
    ) -> Record:
        row = Record("ROW", len(self.rows))
        first_entry = sum(len(shape.ends) for shape in self.rows)
        for entry, coefficient in enumerate(jacobian.values(), start=first_entry):
            self.define(Formula("ENTRY", index=entry), coefficient)
        low, high = limit if isinstance(limit, tuple) else (-limit, limit)
        self.define(row.high, high)
        self.define(row.low, low)
        ends = tuple(end.index for end in jacobian)
        self.rows.append(RowShape(abi.CONSTANTS["SN_LAW_" + law], ends, leader, reported_as))
        return row


def is_at_limit(row: Record) -> Formula:
    """1 while the row's torque is at one of its bounds."""
    return where(row.held, 0, abs(row.active_bound))


def end_speed(end: Record) -> Formula:
    """Returns the speed that `end` has when the tick ends, in rad/s, for a nonlinear row."""
    return Formula("END_SPEED", index=end.index)


def stage_angle(end: Record) -> Formula:
    """What `end` turns from an inner step's start to the base of its stage. In a tick it is 0."""
    return Formula("STAGE_ANGLE", index=end.index)


def shared_memory(index: int) -> Formula:
    """A memory of the element that this one `shares` with others."""
    return Formula("SHARED", index=index)


def link_torque(end: Record) -> Formula:
    """The torque that all links and wheels together put on a dof."""
    return Formula("LINK_TORQUE", index=end.index)
