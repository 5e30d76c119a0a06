"""Compiles the scopes of a model, and the expressions in its fields, to one program."""

import ast
import contextlib
import difflib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

from .._base.errors import ModelError
from .._base.struct import Struct
from .._base.units import Conversion, conversion
from .._base.variable import LOAD_UNITS, TRIP, TRIP_TERMS, NamePath, Variable
from .._declaration.expression import is_quantity_node, is_si, parse
from .._declaration.formula import Formula, LookupTable, as_formula, maximum, minimum, rounded
from .._declaration.items import item_name
from .charts import Chart, ChartMemories, write_chart
from .cycles import CYCLE
from .fields import SHORTEST_PERIOD, seconds_of
from .program import TICK_CLOCK, Assignment, Level, Program, Source, Writer, fields_read
from .ringing import add_watches
from .scope import (
    CHARTS,
    INPUTS,
    PARAMETERS,
    SIGNALS,
    TABLES,
    Constants,
    Definition,
    Scope,
    cycle_for,
    spelled,
)
from .shifting import Shifter, write_shifts
from .tables import Lookup
from .translate import Named, translate

_EFFORT_UNITS = ("N.m", "N")
_MEANINGS = {PARAMETERS: "A parameter", INPUTS: "An input", SIGNALS: "A signal"}


class Place(NamedTuple):
    """Where the kernel holds one of the network's variables."""

    position: int  # among its outputs or its fields
    is_output: bool
    unit: str | None


class Network(Protocol):
    """The variables of the parts, links and other elements, by their full names."""

    def find(self, path: NamePath) -> Place | None: ...

    def names(self) -> Iterable[str]: ...


class Drive(Struct):
    """A field that an expression drives."""

    source: Source
    scope: NamePath
    element: int
    field: int  # or, for a point of a curve or a map, ~ its place among all of those
    unit: str | None
    low: float
    high: float
    refuses_zero: bool = False
    is_integer: bool = False
    is_boolean: bool = False
    is_live: bool = True
    is_initial: bool = False
    own_alarm: str = ""

    @property
    def is_effort(self) -> bool:
        return self.unit in _EFFORT_UNITS

    def alarm_text(self) -> str:
        return self.own_alarm or _range_alarm(self.source, self.low, self.high, self.refuses_zero)


def _range_alarm(source: Source, low: float, high: float, refuses_zero: bool = False) -> str:
    ends = (("at least", low), ("at most", high))
    rules = [f"{words} {end:g}" for words, end in ends if math.isfinite(end)]
    wanted = " and ".join(rules + ["not 0"] * refuses_zero)
    outcome = "kept its last value or was clamped" if refuses_zero else "was clamped"
    return f"{source}: left its range ({wanted}), and {outcome}; limit it, as with clamp()"


def _limited(writer: Writer, value: Formula, low: float, high: float) -> Formula:
    """The value within its limits. Leaving them raises an alarm."""
    if not (math.isfinite(low) or math.isfinite(high)):
        return value
    wanted = writer.kept(value)
    value = maximum(wanted, low) if math.isfinite(low) else wanted
    value = minimum(value, high) if math.isfinite(high) else value
    alarm = writer.assign(writer.memory(), value != wanted)
    alarm.role, alarm.detail = "ALARM", writer.program.alarm(_range_alarm(writer.source, low, high))
    return value


class BuiltIn(Struct):
    """An item that the kernel's tables are built with, so that its parameters cannot change."""

    source: Source
    scope: NamePath
    unit: str | None = None


@dataclass
class Compiled:
    program: Program
    # The parameters and then the inputs, which are the program's fields.
    settable: list[Variable] = field(default_factory=list)
    outputs: list[tuple[Variable, Formula]] = field(default_factory=list)
    # What drives each field, parameter and input that cannot be set, by its name.
    driven: dict[str, Source] = field(default_factory=dict)
    # Each name, with those of its states. A transmission counts as one, with its gears for those.
    charts: list[tuple[str, Sequence[str] | range]] = field(default_factory=list)
    # For each drive: its assignment, and its alarm or -1.
    drives: list[tuple[Drive, Assignment, int]] = field(default_factory=list)
    followed: list[Assignment] = field(default_factory=list)
    # The names of the parameters that a BuiltIn needs.
    built_in: set[str] = field(default_factory=set)


def _variable(scope: Scope, kind: str, name: str, entry: Definition) -> Variable:
    meaning = entry.meaning or _MEANINGS[kind]
    if kind == SIGNALS:
        meaning = entry.meaning or " ".join(str(entry.value).split())[:200]
        return Variable(name, "output", SIGNALS, (), scope.path, meaning, entry.unit)
    return Variable(
        name,
        "input" if kind == INPUTS else "tunable",
        owner=(kind,),
        scope=scope.path,
        meaning=meaning,
        unit=entry.unit,
        is_boolean=entry.is_boolean,
        discrete=entry.is_boolean,
        start=None if isinstance(entry.value, str) else entry.value,
    )


def _key(path: NamePath) -> str:
    return spelled(".".join(path))


class _Compiler:
    def __init__(
        self,
        scopes: Sequence[Scope],
        drives: Sequence[Drive | BuiltIn],
        network: Network,
        shifters: Sequence[Shifter],
    ) -> None:
        self.scopes, self.network = {scope.path: scope for scope in scopes}, network
        self.problems: list[str] = []
        self.named: dict[str, Named] = {}
        self.tables: dict[str, Callable[..., Formula]] = {}
        self.lookups: dict[str, Lookup] = {}
        items = [each for each in drives if isinstance(each, BuiltIn)]
        constants = Constants(scopes)
        items += [item for scope in scopes for item in self._declare_tables(scope, constants)]
        self.built_in: list[Assignment] = []
        # By the name of each source: the parameters that it names, with their units.
        self.parameters_read: dict[str, dict[str, str | None]] = defaultdict(dict)
        entries = [
            (scope, kind, name, entry)
            for kind in (PARAMETERS, INPUTS, SIGNALS)
            for scope in scopes
            for name, entry in scope.definitions.get(kind, {}).items()
        ]
        count = sum(k == PARAMETERS and not isinstance(e.value, str) for _, k, _, e in entries)
        self.program = Program(count)
        self.compiled = Compiled(self.program)
        # Each assignment that may name only parameters, with the reason.
        self.static: list[tuple[Assignment, str]] = []
        self.live: list[Assignment] = []
        fields = [each for each in drives if isinstance(each, Drive)]
        self.driven_fields = {drive.field: self.program.memory() for drive in fields}
        # Every name is declared before any expression is written, so their order does not count.
        writes = [self._declare(*each) for each in entries]
        writes += [self._declare_chart(scope, chart) for scope in scopes for chart in scope.charts]
        self.shifted = {n: value for box in shifters for n, value in self._shifts(box).items()}
        writes += [partial(self._write_drive, drive) for drive in fields]
        writes += [partial(self._write_built_in, item) for item in items]
        for scope in scopes:
            self._clock(scope, None, "")
        for write in filter(None, writes):
            write()

    def _declare_tables(self, scope: Scope, constants: Constants) -> Iterator[BuiltIn]:
        for name, lookup in scope.tables.items():
            full = ".".join((*scope.path, TABLES, name))
            home = scope.path[: len(scope.path) - lookup.levels_up]
            try:
                table = lookup.bound(partial(constants.value, home))
            except ModelError as error:
                raise error.within(full) from None
            call = partial(_look_up_1d if lookup.axis_count == 1 else _look_up_2d, table)
            self.tables[_key((*scope.path, name))] = self.tables[spelled(full)] = call
            self.lookups[_key((*scope.path, name))] = lookup
            for path, text in lookup.named.items():
                unit = lookup.unit if path[0] == "values" else None
                yield BuiltIn(Source(item_name(full, path), text), home, unit)

    def _write_built_in(self, item: BuiltIn) -> None:
        writer = Writer(self.program, item.source, TICK_CLOCK)
        value = self._translate(self.scopes.get(item.scope) or Scope(item.scope), writer)
        self.built_in.append(writer.assign(self.program.memory(), value))
        if not is_si(item.unit):
            self.problems += list(self._unit_problems(item.source, str(item.unit)))[:1]

    def _unit_problems(self, source: Source, unit: str) -> Iterator[str]:
        """Nothing converts an expression's value, so "6000 rpm" must not arrive as 628 rpm."""
        if any(map(is_quantity_node, ast.walk(parse(source.text)))):
            yield f"{source}: a quantity is in SI, and this takes {unit}; write a plain number"
        reached = [source.name]
        for each in reached:
            for name, own in self.parameters_read[each].items():
                if own is None and name not in reached:
                    reached.append(name)
                with contextlib.suppress(ValueError):
                    if own and conversion(own, unit) != Conversion():
                        yield (
                            f"{source}: {name} is in {own}, and this takes {unit}; write that "
                            f'parameter as {{ value = …, unit = "{unit}" }}'
                        )

    def _declare(
        self, scope: Scope, kind: str, name: str, entry: Definition
    ) -> Callable[[], None] | None:
        variable, compiled = _variable(scope, kind, name, entry), self.compiled
        if entry.wired_type in ("Boolean", "Integer"):
            is_boolean = entry.wired_type == "Boolean"
            variable = replace(
                variable, is_boolean=is_boolean, is_integer=not is_boolean, discrete=True
            )
        is_field = kind != SIGNALS and not isinstance(entry.value, str)
        value = (
            Formula("FIELD", index=len(compiled.settable)) if is_field else self.program.memory()
        )
        for path in ((*scope.path, name), (*scope.path, kind, name)):
            self.named[_key(path)] = Named(value, entry.unit)
        if is_field:
            compiled.settable.append(variable)
            return None
        source = Source(variable.name, str(entry.value))
        if kind == SIGNALS:
            compiled.outputs.append((variable, value))
        if entry.trip:
            self._declare_trip(replace(variable, field=entry.trip, group=TRIP), value)
        compiled.driven[variable.name] = source
        home = self.scopes[scope.path[:-1]] if entry.is_bound else scope

        def write() -> None:
            writer = Writer(self.program, source, self._clock(home, entry.period, source.name))
            stated = self._translate(home, writer, entry.unit, is_field=bool(entry.wired_type))
            made = writer.assign(value, _limited(writer, stated, *entry.limits))
            if kind == PARAMETERS:
                self.static.append((made, "is a parameter"))
            else:
                self.live.append(made)

        return write

    def _declare_trip(self, variable: Variable, value: Formula) -> None:
        if any(other.name == variable.name for other, _ in self.compiled.outputs):
            self.problems.append(f"{variable.name}: two signals say that they are it; keep one")
        unit = dict(zip(TRIP_TERMS, ("m", "m/s"), strict=True))[variable.field]
        self.compiled.outputs.append((replace(variable, unit=unit), value))

    def _declare_chart(self, scope: Scope, chart: Chart) -> Callable[[], None]:
        own, path = (
            ChartMemories(self.program.memory(), self.program.memory()),
            (*scope.path, CHARTS, chart.name),
        )
        self.named[_key((*path, "state"))] = Named(own.state)
        self.named[_key((*path, "time"))] = Named(own.time, "s")
        for number, state in enumerate(chart.states):
            self.named[_key((*path, state))] = Named(own.state == number)
        output = partial(
            Variable, role="output", group=CHARTS, owner=(chart.name,), scope=scope.path
        )
        codes = ", ".join(f"{number} {state}" for number, state in enumerate(chart.states))
        self.compiled.outputs += [
            (
                output("state", meaning=f"Its state: {codes}", is_integer=True, discrete=True),
                own.state,
            ),
            (output("time", meaning="Time spent in that state", unit="s"), own.time),
        ]
        number, source = len(self.compiled.charts), Source(".".join(path), "")
        self.compiled.charts.append((".".join((*scope.path, chart.name)), chart.states))

        def write() -> None:
            writer = Writer(self.program, source, self._clock(scope, chart.period, source.name))
            write_chart(writer, number, chart, own, partial(self._translate, scope))

        return write

    def _shifts(self, box: Shifter) -> dict[int, Formula]:
        """A hand-over is part of the plant, so it runs at every tick whatever the period."""
        writer = Writer(self.program, Source(box.name, f"{box.name}.gear"), TICK_CLOCK)
        self.compiled.charts.append((box.name, range(box.gears[0], box.gears[-1] + 1)))
        asked, time = map(self.field_in_effect, (box.gear, box.shift_time))
        return write_shifts(writer, len(self.compiled.charts) - 1, box, asked, time)

    def field_in_effect(self, position: int) -> Formula:
        return self.driven_fields.get(position, Formula("RELATIVE", member=position))

    def _write_drive(self, drive: Drive) -> None:
        scope = self.scopes.get(drive.scope) or Scope(drive.scope)
        if (value := self.shifted.get(drive.field)) is None:
            writer = Writer(self.program, drive.source, self._clock(scope, None, ""))
            value = self._translate(scope, writer, drive.unit)
        else:
            writer = Writer(self.program, drive.source, TICK_CLOCK)
        value = value != 0 if drive.is_boolean else rounded(value) if drive.is_integer else value
        made = writer.assign(self.driven_fields[drive.field], value)
        made.role, made.detail = "DRIVE", len(self.compiled.drives)
        has_range = drive.refuses_zero or min(-drive.low, drive.high) != float("inf")
        self.compiled.drives.append(
            (drive, made, self.program.alarm(drive.alarm_text()) if has_range else -1)
        )
        self.compiled.driven[drive.source.name] = drive.source
        if not drive.is_live:
            self.static.append((made, "cannot follow the run"))
        if not drive.is_initial:
            self.live.append(made)

    def _clock(self, scope: Scope, own_period: float | str | None, owner: str) -> int:
        if (written := own_period or scope.period) is None:
            return TICK_CLOCK
        period = seconds_of(written)
        number, is_new = self.program.clock(
            (scope.path, period) if isinstance(period, str) else period
        )
        if is_new:
            name = ".".join((owner,) if own_period else scope.path) + ".period"
            writer = Writer(self.program, Source(name.lstrip("."), str(period)), TICK_CLOCK)
            seconds = maximum(self._translate(scope, writer, "s"), SHORTEST_PERIOD)
            made = writer.assign(self.program.clocks[number].period, seconds)
            self.static.append((made, "is a period"))
            self.live.append(made)
        return number

    def _translate(
        self, scope: Scope, writer: Writer, unit: str | None = None, *, is_field: bool = True
    ) -> Formula:
        try:
            return translate(writer, _Names(self, scope.path), unit, is_field=is_field)
        except ValueError as hint:
            self.problems.append(f"{writer.source}: {hint}")
            return as_formula(0)

    def finish(self) -> Compiled:
        program, compiled = self.program, self.compiled
        if self.problems:
            raise ModelError(*self.problems)
        program.sort()
        if problems := [
            f"{made.source}: {reason}, so it may name only parameters, and no function with a state"
            for made, reason in self.static
            if made.level != Level.PARAMETERS
        ]:
            raise ModelError(*problems)
        compiled.followed = program.at_stages(
            [
                made
                for drive, made, _ in compiled.drives
                if drive.is_effort and made.level == Level.TIME
            ]
        )
        signals = [value for variable, value in compiled.outputs if variable.group == SIGNALS]
        add_watches(program, signals)
        # A parameter that only shapes the start cannot change a run.
        sampled = [each for each in program.assignments if each.level != Level.PARAMETERS]
        live = {n for each in program.needed_by([*self.live, *sampled]) for n in fields_read(each)}
        built_in = {n for each in program.needed_by(self.built_in) for n in fields_read(each)}
        compiled.built_in = {compiled.settable[n].name for n in built_in}
        for n in {n for each in program.assignments for n in fields_read(each)} - live | built_in:
            compiled.settable[n] = replace(compiled.settable[n], role="fixed")
        # An input that stands for a whole number, such as a gear, holds between a table's rows.
        formulas = {a.target.index: a.formula for a in program.assignments if not a.has_state}
        for value in (made.formula.operands[0] for d, made, _ in compiled.drives if d.is_integer):
            while value.operation == "MEMORY" and value.index in formulas:
                value = formulas.pop(value.index)
            if value.operation == "FIELD" and (n := value.index) >= program.parameter_count:
                compiled.settable[n] = replace(compiled.settable[n], discrete=True)
        return compiled


class _Names(Struct):
    """The names as one scope sees them."""

    compiler: _Compiler
    scope: NamePath

    def value(self, path: NamePath, writer: Writer) -> Named:
        compiler, full = self.compiler, (*self.scope, *path)
        if named := compiler.named.get(_key(full)):
            name = ".".join((*self.scope, PARAMETERS, path[-1]))
            compiler.parameters_read[writer.source.name][name] = named.unit
            return named
        if (place := compiler.network.find(full)) is None:
            if path == ("period",):
                return Named(writer.clock.interval, "s")
            if path == (CYCLE, "duration") and (cycle := cycle_for(compiler.scopes, self.scope)):
                return Named(as_formula(cycle.duration), "s")
            raise ValueError("no such name; " + self._nearest(".".join(path)))
        if place.is_output:
            is_mean = place.unit in LOAD_UNITS
            return Named(
                writer.program.probe(place.position, writer.clock_number, is_mean), place.unit
            )
        return Named(compiler.field_in_effect(place.position), place.unit)

    def _nearest(self, name: str) -> str:
        compiler = self.compiler
        if len(compiler.problems) > 20:
            return "check its spelling"
        every = self._own([*compiler.named, *compiler.network.names()])
        known = {each.lower(): each for each in (*every, "time", "pi")}
        lower = name.lower()
        # A name that only lacks its group or its field comes first.
        near = [each for each in known if each == lower or f".{lower}." in f".{each}."][:3]
        near = near or difflib.get_close_matches(lower, known, n=3, cutoff=0.65)
        bare = [each for each in near if not each.startswith((PARAMETERS, INPUTS, SIGNALS))]
        if not near:
            return "declare it under `parameters`, `inputs` or `signals`"
        return (
            f"did you mean {' or '.join(f'`{_as_typed(known[each])}`' for each in bare or near)}?"
        )

    def _own(self, names: Iterable[str]) -> Iterator[str]:
        prefix = "".join(f"{piece}." for piece in self.scope)
        return (name.removeprefix(prefix) for name in names if name.startswith(prefix))

    def table(self, path: NamePath) -> Callable[..., Formula] | None:
        found = self.compiler.tables.get(_key((*self.scope, *path)))
        cycle = cycle_for(self.compiler.scopes, self.scope) if path[:-1] == (CYCLE,) else None
        if found is None and cycle and path[-1] in cycle.tables:
            return partial(_look_up_1d, cycle.tables[path[-1]])
        return found

    def table_unit(self, path: NamePath) -> str | None:
        lookup = self.compiler.lookups.get(_key((*self.scope, *path)))
        return lookup.unit if lookup else None

    def has_converted_axis(self, path: NamePath, axis: int) -> bool:
        lookup = self.compiler.lookups.get(_key((*self.scope, *path)))
        return lookup is not None and lookup.was_converted(axis)

    def table_names(self) -> Iterator[str]:
        return self._own(self.compiler.tables)


def _look_up_1d(table: LookupTable, x: Formula) -> Formula:
    return table(x)


def _look_up_2d(table: LookupTable, x: Formula, y: Formula) -> Formula:
    return table(x, y)


def _as_typed(name: str) -> str:
    first, *rest = name.split(".")
    return first + "".join(
        f".{piece}" if piece.isidentifier() else f'["{piece}"]' for piece in rest
    )


def compile_scopes(
    scopes: Sequence[Scope],
    drives: Sequence[Drive | BuiltIn],
    network: Network,
    shifters: Sequence[Shifter],
) -> Compiled:
    """Raises one ModelError with every faulty expression."""
    return _Compiler(scopes, drives, network, shifters).finish()
