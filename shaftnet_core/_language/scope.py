"""What one network file declares in the language, and the keys that it does so with."""

import contextlib
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any

from .._base.errors import ModelError, short_repr, suggest
from .._base.limits import check_count
from .._base.struct import Struct
from .._base.variable import TRIP, TRIP_TERMS, NamePath
from .._declaration.checker import Checker, check_table
from .._declaration.document import ByNameOf, Key, ListOf, Table
from .._declaration.element import written_fields
from .._declaration.expression import constant
from .._declaration.fields import Name, Number, Text, Word, checked
from .._elements.transmission import Transmission
from .charts import CHART, Chart, read_chart
from .cycles import CYCLE, Cycle, CycleField, read_cycle
from .fields import PERIOD, Value, is_named
from .functions import PURE, WITH_STATE
from .tables import LOOKUP, Lookup, read_lookup
from .values import number_in_si, si_unit_of

PARAMETERS, INPUTS, SIGNALS, TABLES, CHARTS = "parameters", "inputs", "signals", "tables", "charts"
TRANSMISSIONS = "transmissions"
_VALUE = Value("A number, a quantity or an expression")
# A scene adds inputs and signals that have the dotted names and the types of other FMUs' variables.
WIRED = "wired"
# The range of the input that such a signal drives.
LEAST, GREATEST = "least", "greatest"
_ENTRY_KEYS = {
    WIRED: Key(
        Word("Its type in FMI", ("Real", "Integer", "Boolean")), listed=False, internal=True
    ),
    **dict.fromkeys((LEAST, GREATEST), Key(Number("A limit"), listed=False, internal=True)),
    "value": Key(_VALUE, required=True),
    "unit": Key(Text("The unit that its number is in, for plots and FMUs")),
    "meaning": Key(Text("What it is, for plots and FMUs")),
}
_ENTRY = Table("entry", _ENTRY_KEYS)
_TRIP = Word("What it is in a vehicle's summary: `distance` (m) or `worstMiss` (m/s)", TRIP_TERMS)
_SIGNAL = Table("signal", _ENTRY_KEYS | {"period": Key(PERIOD), TRIP: Key(_TRIP)})
_ENTRIES = {PARAMETERS: _ENTRY, INPUTS: _ENTRY, SIGNALS: _SIGNAL}

LANGUAGE_KEYS = {
    "period": Key(PERIOD),
    PARAMETERS: Key(ByNameOf("Named numbers, for expressions", _ENTRY, otherwise=_VALUE)),
    INPUTS: Key(ByNameOf("Named numbers that a run or a host drives", _ENTRY, otherwise=_VALUE)),
    SIGNALS: Key(ByNameOf("Named expressions, which are outputs", _SIGNAL, otherwise=_VALUE)),
    TABLES: Key(ByNameOf("Look-up tables, which expressions call by name", LOOKUP)),
    CYCLE: Key(CycleField('The drive cycle: "nedc", a file, or `time`, `speed` and `grade`')),
    CHARTS: Key(ListOf("State charts", CHART)),
    TRANSMISSIONS: Key(ListOf("What closes the clutches of each gear", Transmission)),
}


class Definition(Struct):
    """A parameter, an input or a signal."""

    value: float | str  # text only if it is an expression that must be compiled
    written: Any
    unit: str | None = None
    meaning: str = ""
    period: float | str | None = None
    is_boolean: bool = False
    trip: str | None = None
    wired_type: str | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)
    # Its text belongs to the enclosing scope, and has that one's names and period.
    is_bound: bool = False

    @property
    def written_value(self) -> Any:
        return self.written["value"] if isinstance(self.written, dict) else self.written


class Scope(Struct):
    """Its names, and those of the elements beside it, all start with `path`."""

    path: NamePath = ()
    period: float | str | None = None
    # By table, and then by name.
    definitions: Mapping[str, Mapping[str, Definition]] = field(default_factory=dict)
    tables: Mapping[str, Lookup] = field(default_factory=dict)
    charts: tuple[Chart, ...] = ()
    transmissions: tuple[Transmission, ...] = ()
    cycle: Cycle | None = None

    def __bool__(self) -> bool:
        return any(
            (
                self.period,
                self.definitions,
                self.tables,
                self.charts,
                self.transmissions,
                self.cycle,
            )
        )

    def stated_tables(self) -> list[str]:
        """The keys that start its variables' names."""
        return [*self.definitions, *[CHARTS] * bool(self.charts)]

    def as_data(self) -> dict[str, Any]:
        data = {
            "period": self.period,
            CYCLE: self.cycle and self.cycle.written,
            **{
                kind: {name: each.written for name, each in entries.items()}
                for kind, entries in self.definitions.items()
            },
            TABLES: {name: dict(each.written) for name, each in self.tables.items()},
            CHARTS: [dict(chart.written) for chart in self.charts],
            TRANSMISSIONS: [written_fields(box) for box in self.transmissions],
        }
        return {key: value for key, value in data.items() if value}

    def overlaid(self, overlay: Mapping[str, Mapping[str, Any]]) -> "Scope":
        definitions = {kind: dict(entries) for kind, entries in self.definitions.items()}
        for kind, entries in definitions.items():
            for name, value in overlay.get(".".join((*self.path, kind)), {}).items():
                typed = bool(value) if entries[name].is_boolean else value
                entries[name] = _with_value(kind, entries[name], typed)
        transmissions = tuple(
            box.with_fields(overlay.get(".".join((*self.path, box.name)), {}))
            for box in self.transmissions
        )
        return replace(self, definitions=definitions, transmissions=transmissions)

    def with_bindings(self, bindings: Mapping[str, Mapping[str, Any]]) -> "Scope":
        """With the parameters and inputs that the enclosing network gives it."""
        definitions = {kind: dict(entries) for kind, entries in self.definitions.items()}
        problems = []
        for kind in (PARAMETERS, INPUTS):
            entries = definitions.get(kind, {})
            for name, value in bindings.get(kind, {}).items():
                try:
                    if name not in entries:
                        under = [k for k, others in definitions.items() if name in others]
                        hint = (
                            f"it is one of its `{under[0]}`" if under else _nearest(name, entries)
                        )
                        raise ValueError(f"the assembly has no such {kind[:-1]}; {hint}")
                    entries[name] = (
                        replace(entries[name], value=value, is_bound=True)
                        if is_named(value)
                        else _with_value(kind, entries[name], value)
                    )
                except ValueError as hint:
                    problems.append(f"{kind}.{name} = {short_repr(value)}: {hint}")
        if problems:
            raise ModelError(*problems)
        return replace(self, definitions=definitions)


def _nearest(name: str, entries: Mapping[str, Definition]) -> str:
    """With its meaning, since a name that is spelt alike may be another quantity, as Cd and C."""
    hint = suggest(name, entries)
    meant = (each.meaning for near, each in entries.items() if hint.endswith(f"`{near}`?"))
    return f"{hint} {next(meant, '')}".rstrip()


def _with_value(kind: str, entry: Definition, value: object) -> Definition:
    unit = {"unit": entry.unit} if entry.unit else {}
    rest = unit | entry.written if isinstance(entry.written, dict) else unit
    value = bool(value) if entry.is_boolean and value in (0, 1) else value
    return _read_definition(kind, rest | {"value": value} if rest else value)


class Constants:
    """The values of the expressions that name only parameters."""

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self._parameters = {
            (*scope.path, *prefix, name): (scope.path[:-1] if entry.is_bound else scope.path, entry)
            for scope in scopes
            for name, entry in scope.definitions.get(PARAMETERS, {}).items()
            for prefix in ((), (PARAMETERS,))
        }
        self._known: dict[tuple[NamePath, str], float | None] = {}

    def value(self, scope: NamePath, text: str) -> float | None:
        """None if it names anything else."""
        if (scope, text) not in self._known:
            # None meanwhile, which ends a loop.
            self._known[scope, text] = None
            with contextlib.suppress(LookupError, ValueError, RecursionError):
                self._known[scope, text] = constant(text, partial(self._value_of, scope))
        return self._known[scope, text]

    def parameter(self, scope: NamePath, path: NamePath) -> tuple[NamePath, Definition] | None:
        """The parameter that a name means, after the scope whose names its text uses."""
        return self._parameters.get((*scope, *path))

    def _value_of(self, scope: NamePath, path: NamePath) -> float:
        home, entry = self._parameters[*scope, *path]
        if not isinstance(entry.value, str):
            return entry.value
        if (found := self.value(home, entry.value)) is None:
            raise LookupError(path)
        return found


def cycle_for(scopes: Mapping[NamePath, Scope], path: NamePath) -> Cycle | None:
    """The cycle that a scope follows: that of the outermost network around it that has one."""
    around = (scopes.get(path[:depth]) for depth in range(len(path) + 1))
    return next((scope.cycle for scope in around if scope is not None and scope.cycle), None)


def cycle_duration(scopes: Iterable[Scope]) -> float | None:
    """How long the longest cycle lasts that any of them follows (s)."""
    by_path = {scope.path: scope for scope in scopes}
    cycles = filter(None, (cycle_for(by_path, path) for path in by_path))
    return max((cycle.duration for cycle in cycles), default=None)


def spelled(name: str) -> str:
    """As Python's parser spells a name, which takes a micro sign for a mu."""
    return unicodedata.normalize("NFKC", name)


def _read_definition(kind: str, given: object) -> Definition:
    is_table = isinstance(given, Mapping)
    entry: dict[str, Any] = (
        check_table(_ENTRIES[kind], given)
        if isinstance(given, Mapping)
        else {"value": _VALUE.check(given)}
    )
    written, unit = entry["value"], entry.get("unit")
    if is_named(written) and kind == INPUTS:
        raise ValueError("an input starts from a number; make this a signal, or give a number")
    value = written if is_named(written) else number_in_si(written, unit)
    return Definition(
        value,
        entry if is_table else written,
        unit or si_unit_of(written),
        entry.get("meaning", ""),
        entry.get("period"),
        isinstance(written, bool),
        entry.get(TRIP),
        entry.get(WIRED),
        (entry.get(LEAST, -math.inf), entry.get(GREATEST, math.inf)),
    )


def _entries(checker: Checker, data: Mapping[str, Any], kind: str) -> Iterator[tuple[str, Any]]:
    given = data.get(kind) or {}
    if not isinstance(given, Mapping):
        checker.problems.append(
            f"{kind} = {short_repr(given)}: give a table, as [{kind}] and then a line for each name"
        )
        return
    check_count(kind, len(given))
    for name, value in given.items():
        try:
            if not (isinstance(value, Mapping) and WIRED in value):
                checked(kind, name, Name(""))
            if kind == TABLES:
                yield name, value if isinstance(value, Lookup) else read_lookup(value)
            else:
                yield name, _read_definition(kind, value)
        except ModelError as error:
            checker.problems += error.within(f"{kind}.{name}").problems
        except ValueError as hint:
            checker.problems.append(f"{kind}.{name} = {short_repr(value)}: {hint}")


def read_scope(checker: Checker, data: Mapping[str, Any]) -> Scope:
    """The language's keys of a network. Its problems go to the checker."""
    if not data.keys() & LANGUAGE_KEYS:
        return Scope()
    period, charts = None, []
    if data.get("period") is not None:
        with checker.collecting():
            period = checked("period", data["period"], PERIOD)
    cycle = None
    if (given := data.get(CYCLE)) is not None:
        try:
            cycle = read_cycle(given)
        except ModelError as error:
            checker.problems += error.within(CYCLE).problems
        except ValueError as hint:
            checker.problems.append(f"{CYCLE} = {short_repr(given)}: {hint}")
    named = {kind: dict(_entries(checker, data, kind)) for kind in (*_ENTRIES, TABLES)}
    entries = checker.list_of_tables(data, CHARTS, CHART)
    checker.require_distinct_names(entries, "chart")
    for entry in entries:
        with checker.collecting(f"chart {entry.get('name')!r}"):
            charts.append(read_chart(entry))
    checker.problems += _name_problems(named)
    tables = named.pop(TABLES)
    definitions = {kind: each for kind, each in named.items() if each}
    transmissions = checker.build_list(data, TRANSMISSIONS, Transmission)
    return Scope((), period, definitions, tables, tuple(charts), tuple(transmissions), cycle)


def _name_problems(named: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    users = defaultdict(list, time=["the time"], pi=["the constant"])
    for kind, entries in named.items():
        for name in entries:
            users[spelled(name)].append(f"{kind}.{name}")
            if kind == TABLES and (name in PURE or name in WITH_STATE):
                users[name].append("a function")
    for name, uses in users.items():
        if len(uses) > 1:
            yield f"`{name}` is used twice, for {uses[0]} and for {uses[1]}; give each its own name"
