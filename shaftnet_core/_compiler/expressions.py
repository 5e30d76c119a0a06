"""Joins a model's expressions to its lowered elements, and lowers them to the kernel's tables."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError
from .._base.variable import ENERGY, NamePath, Variable
from .._coupling.flanges import Flange
from .._declaration.code import Code
from .._declaration.element import expressions_of, range_of
from .._declaration.fields import Number, Switch
from .._declaration.formula import Formula
from .._elements.links.own_kinds import with_new_outputs
from .._elements.outputs import GROUPS, Energy, State, readings
from .._language.compiler import BuiltIn, Compiled, Drive, Place, compile_scopes
from .._language.program import TICK_CLOCK, Delay, Level, Source
from .._model.assemblies import located
from .._model.model import Model
from .._native import abi
from .items import item_drives
from .transmissions import shifter_of

if TYPE_CHECKING:
    from .tables import ElementOffsets

_LARGEST = sys.float_info.max
_LEAST_SAMPLES, _MOST_SAMPLES = 4096, 2**20
_ALARM_MEANING = "The number of the latest warning about an expression; 0 if there is none"


@dataclass(frozen=True)
class Expressions:
    """Where the kernel holds what a model declares in the language."""

    # By the name that `set` takes, and then by their own: each with its field.
    settable: Mapping[str, Mapping[str, tuple[Variable, int]]] = field(default_factory=dict)
    outputs: Sequence[tuple[Variable, int]] = ()
    # What drives each field, parameter and input that cannot be set.
    driven: Mapping[str, Source] = field(default_factory=dict)
    # Each name, with the names of its states; or a transmission's, with its gears.
    charts: Sequence[tuple[str, Sequence[str] | range]] = ()
    alarms: tuple[str, ...] = ()
    fields: range = range(0)
    alarm_memories: range = range(0)
    driven_fields: Sequence[int] = ()
    # The names of the fields that depend on the run. The model holds only stand-ins for them.
    varying: Sequence[str] = ()
    # The names of the parameters that the tables are built with, so that no FMU can offer them.
    built_in: frozenset[str] = frozenset()
    # The formulas behind the tables, for linear models.
    compiled: Compiled | None = field(default=None, repr=False)


class _Variables:
    """Finds a variable by its name, without listing the whole network's."""

    def __init__(
        self, groups: Mapping[str, Mapping[str, "ElementOffsets"]], whole: "ElementOffsets"
    ) -> None:
        self._groups, self._whole = groups, whole
        self._elements = {".".join(e.path): e for group in groups.values() for e in group.values()}

    def find(self, path: NamePath) -> Place | None:
        *owner, last = path
        for at, word in enumerate(owner):
            name = ".".join(owner[:at] + owner[at + 1 :])
            if (offsets := self._groups.get(word, {}).get(name)) and (
                place := _output(offsets, GROUPS[word], last)
            ):
                return place
        if owner in ([], [ENERGY]) and (
            place := _output(self._whole, Energy if owner else State, last)
        ):
            return place
        offsets = self._elements.get(".".join(owner))
        name = offsets.type.attributes.get(last, "") if offsets else ""
        if offsets and isinstance(field := offsets.type.fields.get(name), Number | Switch):
            return Place(offsets.field(name), False, _unit(offsets, getattr(field, "unit", None)))
        return None

    def names(self) -> Iterator[str]:
        for group, members in self._groups.items():
            for name, offsets in members.items():
                *scope, own = name.split(".")
                declared = readings(with_new_outputs(GROUPS[group], offsets.type.equations))
                shown = (n for n in offsets.type.equations.outputs if n in declared)
                yield from (".".join((*scope, group, own, to_camel(n))) for n in shown)
        for name, offsets in self._elements.items():
            fields = offsets.type.fields.items()
            yield from (
                f"{name}.{to_camel(n)}" for n, f in fields if isinstance(f, Number | Switch)
            )
        yield from (f"{ENERGY}.{term}" for term in readings(Energy))


def _unit(offsets: "ElementOffsets", unit: str | None) -> str | None:
    return offsets.unit_swaps.get(unit or "", unit)


def _output(offsets: "ElementOffsets", state_class: type, spelling: str) -> Place | None:
    declared = readings(with_new_outputs(state_class, offsets.type.equations))
    for number, name in enumerate(offsets.type.equations.outputs):
        if name in declared and spelling in (name, to_camel(name)):
            return Place(offsets.first_output + number, True, _unit(offsets, declared[name].unit))
    return None


def _drives(
    elements: Mapping[str, "ElementOffsets"], curve_starts: Mapping[str, int]
) -> Iterator[Drive | BuiltIn]:
    for number, (own_name, offsets) in enumerate(elements.items()):
        for name, text in expressions_of(offsets.element).items():
            scope = offsets.path[: -2 if isinstance(offsets.element, Flange) else -1]
            if not isinstance(text, str):
                yield from item_drives(offsets, number, name, scope, curve_starts.get(own_name, 0))
                continue
            field = offsets.type.fields[name]
            low, high = range_of(offsets.element, name)
            is_initial = getattr(field, "initial", False)
            yield Drive(
                Source(".".join((*offsets.path, to_camel(name))), text),
                scope,
                number,
                offsets.field(name),
                _unit(offsets, getattr(field, "unit", None)),
                low,
                high,
                refuses_zero=isinstance(field, Number) and (field.positive or field.nonzero),
                is_integer=getattr(field, "integer", False),
                is_boolean=isinstance(field, Switch),
                is_live=bool(offsets.path) and not is_initial,
                is_initial=is_initial,
            )


def compile_expressions(
    model: Model,
    elements: Mapping[str, "ElementOffsets"],
    groups: Mapping[str, Mapping[str, "ElementOffsets"]],
    curve_starts: Mapping[str, int],
) -> Compiled | None:
    """None for a model that has none. `elements` is in the kernel's order, the settings first.

    `curve_starts` has, by part, the place of its first field among those of all curves and maps.
    """
    drives = list(_drives(elements, curve_starts))
    if not (drives or any(model.scopes)):
        return None
    numbers, shifters = {name: number for number, name in enumerate(elements)}, []
    for offsets in groups["transmissions"].values():
        shifter, hidden = shifter_of(offsets, elements, numbers)
        shifters.append(shifter)
        drives += hidden
    try:
        return compile_scopes(model.scopes, drives, _Variables(groups, elements[""]), shifters)
    except ModelError as error:
        raise ModelError(*(located(problem, model) for problem in error.problems)) from None


def _known_value(compiled: Compiled, formula: Formula) -> float | None:
    if formula.operation == "FIELD":
        return compiled.settable[formula.index].start
    return formula.constant if formula.operation == "CONSTANT" else None


def _capacity(
    compiled: Compiled, delay: Delay, periods: Mapping[int, Formula], max_step: float
) -> int:
    """A power of 2, with room to spare for a longer delay or a shorter step."""
    program, seconds = compiled.program, _known_value(compiled, delay.seconds) or 0.0
    tick = max_step
    if delay.clock != TICK_CLOCK:
        tick = _known_value(compiled, periods[program.clocks[delay.clock].period.index]) or tick
    wanted = min(max(2 * seconds / tick + 4, _LEAST_SAMPLES), _MOST_SAMPLES)
    return int(2 ** math.ceil(math.log2(wanted)))


def lower_expressions(
    compiled: Compiled,
    model: Model,
    lists: dict[str, list[Any]],
    code: Code,
    counts: dict[str, int],
) -> Expressions:
    """Adds to sn_model's lists and counts, for an element that comes after all the others."""
    program = compiled.program
    first_field, first_output = len(lists["authored"]), len(lists["output_formulas"])
    first_alarm, first_memory = program.memory_count, len(lists["memories"])
    lists["authored"] += [variable.start for variable in compiled.settable]
    lists["memories"] += [0] * (first_alarm + len(program.alarms))
    # Its one relative starts at the first field, so that formulas can read any field.
    lists["relatives"].append(0)
    lists["clocks"] += [clock.first for clock in program.clocks]
    lists["probes"] += [
        (p.memory.index, p.output, p.clock, p.is_mean) for p in program.probes.values()
    ]

    labels: dict[Source, int] = {}
    for each in (*program.assignments, *compiled.followed):
        if each.source not in labels:
            labels[each.source] = len(lists["labels"])
            lists["labels"] += f"{each.source}\0".encode(errors="replace")
        role, reads_network = abi.CONSTANTS["SN_ROLE_" + each.role], each.level == Level.NETWORK
        formula, label = code.add([each.formula]), labels[each.source]
        lists["expressions"].append(
            (formula, each.target.index, each.clock, role, each.detail, reads_network, label)
        )
    # The curves' fields follow these directly.
    places = [
        d.field if d.field >= 0 else len(lists["authored"]) + ~d.field for d, *_ in compiled.drives
    ]
    for place, (drive, made, alarm) in zip(places, compiled.drives, strict=True):
        is_followed = drive.is_effort and made.level == Level.TIME
        flags = drive.refuses_zero, drive.is_effort, is_followed
        lists["drives"].append((drive.element, place, len(code.constants), alarm, *flags))
        code.constants += [max(drive.low, -_LARGEST), min(drive.high, _LARGEST)]
    formulas = {each.target.index: each.formula for each in program.assignments if program.delays}
    sample_count = 0
    for delay in program.delays:
        capacity = _capacity(compiled, delay, formulas, model.settings.max_step)
        lists["delays"].append((delay.state.first, sample_count, capacity, delay.alarm))
        sample_count += capacity

    outputs = [(variable, first_output + n) for n, (variable, _) in enumerate(compiled.outputs)]
    shown = [formula for _, formula in compiled.outputs]
    if program.alarms:
        alarm_variable = Variable(
            "expressionAlarm",
            "output",
            meaning=_ALARM_MEANING,
            is_integer=True,
            discrete=True,
            alarms=tuple(program.alarms),
        )
        outputs.append((alarm_variable, first_output + len(shown)))
        # The second must follow the first directly: a native FMU reads it to know when to log.
        shown += [program.sampler.alarm, program.sampler.just_raised]
    lists["output_counts"].append(len(shown))
    lists["output_formulas"] += [code.add([formula]) for formula in shown]
    counts |= {
        "parameter_count": program.parameter_count,
        "expression_count": len(lists["expressions"]),
        "first_sampled": sum(each.level == Level.PARAMETERS for each in program.assignments),
        "first_followed": len(program.assignments),
        "clock_count": len(program.clocks),
        "probe_count": len(program.probes),
        "drive_count": len(compiled.drives),
        "delay_count": len(program.delays),
        "sample_count": sample_count,
        "first_alarm": first_alarm,
    }
    settable: dict[str, dict[str, tuple[Variable, int]]] = {}
    for index, variable in enumerate(compiled.settable, start=first_field):
        settable.setdefault(variable.owner_name, {})[variable.field] = variable, index
    return Expressions(
        settable,
        outputs,
        compiled.driven,
        compiled.charts,
        tuple(program.alarms),
        range(first_field, len(lists["authored"])),
        range(first_memory + first_alarm, len(lists["memories"])),
        places,
        [drive.source.name for drive, made, _ in compiled.drives if made.level > Level.PARAMETERS],
        frozenset(compiled.built_in),
        compiled,
    )
