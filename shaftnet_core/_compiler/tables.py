"""Lowers a checked model to the kernel's tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.gc import without_collection
from .._base.variable import NamePath
from .._declaration.affine import as_affine
from .._declaration.code import Code
from .._declaration.element import Element, ElementType, points_of, type_in_use
from .._declaration.equations import KindEquations, presence_slot
from .._declaration.fields import Choice, Lookup
from .._elements.links.bar import Bar
from .._elements.outputs import GROUPS
from .._elements.parts import Part
from .._elements.periodic import AVERAGED
from .._language.compiler import Compiled
from .._model.model import Model
from .._native import abi
from .expressions import Expressions, compile_expressions, lower_expressions
from .flatten import FlatElement, flatten
from .items import curve_size
from .ordering import minimum_degree, rotation_limit
from .transmissions import with_transmissions

_STAGE_COUNT = 7  # of an sn_element


@dataclass(slots=True)
class ElementOffsets:
    """Where one element's data start in the tables."""

    path: NamePath
    element: Element
    type: ElementType
    dofs: list[int]  # those that it acts on
    first_field: int
    first_row: int
    first_output: int
    unit_swaps: Mapping[str, str]
    scope: NamePath = ()  # its assemblies, which `path` starts with

    @property
    def rows(self) -> range:
        return range(self.first_row, self.first_row + len(self.type.equations.rows))

    def field(self, slot: str) -> int:
        """The index of one of its slots among all the kernel's fields."""
        return self.first_field + self.type.equations.slots[slot]

    def item_fields(self, name: str) -> list[int]:
        """The field of each item of a lookup table, in the order in which they were given."""
        start = self.first_field + len(self.type.equations.slots)
        for table, points in _lookup_points(self.element, self.type).items():
            if table == name:
                ranks = np.argsort(np.argsort([x for x, _ in points]))
                return [start + 1 + len(points) + rank for rank in ranks.tolist()]
            start += 1 + 2 * len(points)
        raise KeyError(name)


@dataclass(frozen=True, eq=False)
class Lowered:
    model: Model
    counts: dict[str, int]  # sn_model's numbers
    tables: dict[str, NDArray[Any]]  # sn_model's arrays
    whole: ElementOffsets
    groups: dict[str, dict[str, ElementOffsets]]  # as in State
    elements: dict[str, ElementOffsets]  # all groups together, by the name that `set` takes
    every_element: dict[str, ElementOffsets]  # in the kernel's order, with the hidden ones
    dof_of: dict[str, int]
    curve_fields: dict[str, range]  # by part: rpm and torque of each point in turn
    expressions: Expressions


def averaging_fields(lowered: Lowered) -> list[int]:
    """The fields that, at 1, make all that varies with an angle take its mean."""
    elements = lowered.elements.values()
    return [each.field(AVERAGED) for each in elements if AVERAGED in each.type.equations.slots]


def _lookup_points(element: Element, declared: ElementType) -> dict[str, list[tuple[float, float]]]:
    fields = ((name, declared.fields[name]) for name in declared.equations.table_slots)
    return {n: points_of(element, n, f) for n, f in fields if isinstance(f, Lookup)}


@lru_cache(maxsize=256)
def _programs(eq: KindEquations) -> tuple[Code, list[int]]:
    """A type's code, and where its stages (in sn_element's order), outputs and rows start in it.
    Compiling them would take most of the time to build a small network."""
    stages = [eq.on_tick, eq.on_start, eq.before_ticks]
    stages += [eq.after_ticks + eq.at_end, eq.after_each_tick, eq.before_each_tick]
    others = [as_affine(formula) for formula in eq.outputs.values()]
    others += [row.formula for row in eq.rows if row.formula is not None]
    code = Code()
    starts = [code.add_refresh(eq.on_refresh), *map(code.add, stages)]
    return code, starts + [code.add([formula]) for formula in others]


class _CompiledType:
    """What all elements of one type share in the tables."""

    def __init__(self, declared: ElementType, code: Code) -> None:
        self._type, eq = declared, declared.equations
        own_code, own_starts = _programs(eq)
        first = code.include(own_code)
        starts = (first + start for start in own_starts)
        self.stages = [next(starts) for _ in range(_STAGE_COUNT)]
        self.outputs = [next(starts) for _ in eq.outputs]
        self.rows = [(row, None if row.formula is None else next(starts)) for row in eq.rows]
        self.is_dynamic = eq.is_dynamic
        self._presences = [(presence_slot(name), name) for name in declared.optional]
        self._choices = [(n, f) for n, f in declared.fields.items() if isinstance(f, Choice)]

    def slot_values(self, flat: FlatElement) -> list[float | None]:
        """Its slots, and then its lookup tables. None stands for 0."""
        element, eq = flat.element, self._type.equations
        values = {**element.__dict__, **element.constants(), **flat.derived}
        for slot, name in self._presences:
            values[slot] = values[name] is not None
        for name, choice in self._choices:
            values[name] = choice.options.index(values[name])
        tables: list[float] = []
        for name, points in _lookup_points(element, self._type).items() if eq.table_slots else ():
            values[name + "@"] = len(eq.slots) + len(tables)
            tables += [len(points), *chain.from_iterable(zip(*sorted(points), strict=True))]
        return [*map(values.get, eq.slots), *tables]


def _table(c_type: str, numbers: Sequence[float | None] | NDArray[Any]) -> NDArray[Any]:
    """An array of the C type, from one tuple for each struct or from a flat list of numbers."""
    if c_type == "uint8_t":
        return np.array(numbers, np.uint8)
    if c_type != "double":
        return np.array(numbers, np.int32).reshape(-1).view(abi.dtype(c_type))
    table = np.array(numbers, float)
    # NumPy makes NaN of None.
    return np.where(np.isnan(table), 0, table)


def _joined(flat: FlatElement) -> list[Sequence[str]]:
    """The sets of dofs that it couples. A bar's discs each meet only their neighbours."""
    ends = flat.ends or ()
    if isinstance(flat.element, Bar):
        return [[ends[n] for n in row.ends] for row in type_in_use(flat.element).equations.rows]
    return [ends] if ends else []


class _Lowering:
    """Collects the arrays of sn_model, element by element."""

    def __init__(self, solved: Sequence[FlatElement]) -> None:
        number_of = {name: n for n, name in enumerate(e.name for e in solved if e.ends is None)}
        groups = ([number_of[name] for name in ends] for flat in solved for ends in _joined(flat))
        self.ordering = minimum_degree(len(number_of), groups)
        self.dof_of = dict(zip(number_of, self.ordering.column_of, strict=True))
        self.elements: dict[str, ElementOffsets] = {}
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.rows_by_column: list[list[int]] = [[] for _ in number_of]
        self.incidences: list[list[tuple[int, int]]] = [[] for _ in number_of]
        self.first_memories: dict[str, int] = {}
        self.code = Code()
        self.compiled_types: dict[KindEquations, _CompiledType] = {}
        self.element_count = self.row_count = 0
        members = abi.MEMBERS["sn_model"].items()
        self.counts = {name: 0 for name, (_, is_array) in members if not is_array}

    def add_element(self, flat: FlatElement) -> ElementOffsets:
        lists, element, number = self.lists, flat.element, self.element_count
        declared = type_in_use(element)
        if (compiled := self.compiled_types.get(declared.equations)) is None:
            compiled = self.compiled_types[declared.equations] = _CompiledType(declared, self.code)
        first_field, _, first_row, _, _ = starts = self._next_element()
        first_output, swaps = len(lists["output_formulas"]), flat.unit_swaps or element.unit_swaps
        dofs = [self.dof_of[name] for name in ((flat.name,) if flat.ends is None else flat.ends)]
        offsets = self.elements[flat.name] = ElementOffsets(
            flat.path,
            element,
            declared,
            dofs,
            first_field,
            first_row,
            first_output,
            swaps,
            flat.scope,
        )
        self.element_count += 1
        if compiled.is_dynamic:
            lists["dynamic"].append(number)
        lists["output_counts"].append(len(compiled.outputs))
        lists["output_formulas"] += compiled.outputs
        lists["elements"] += (*starts, *compiled.stages)
        lists["ends"] += dofs
        self.first_memories[flat.name] = len(lists["memories"])
        if flat.shares:
            lists["relatives"].append(self.first_memories[flat.shares])
        lists["memories"] += [0] * declared.equations.memory_count
        lists["relatives"] += [self.elements[name].first_field for name in flat.relatives]
        lists["authored"] += compiled.slot_values(flat)
        for shape, formula in compiled.rows:
            if formula is not None:
                lists["nonlinear_rows"].append((self.row_count, number, formula))
            leader = -1 if shape.leader is None else first_row + shape.leader
            row_dofs = [dofs[end] for end in shape.ends]
            if flat.ends is not None:
                for entry, dof in enumerate(row_dofs, start=len(lists["entry_dofs"])):
                    self.incidences[dof].append((self.row_count, entry))
            self._add_row(shape.law, row_dofs, leader, shape.is_source)
        return offsets

    def add_expressions(self, compiled: Compiled, model: Model) -> Expressions:
        """They are the last element, which has no formulas of the usual stages."""
        self.lists["elements"] += (*self._next_element(), *[self.code.add([])] * _STAGE_COUNT)
        self.element_count += 1
        return lower_expressions(compiled, model, self.lists, self.code, self.counts)

    def end_elements(self) -> None:
        self.lists["elements"] += (*self._next_element(), *[0] * _STAGE_COUNT)

    def add_curve(self, part: Part) -> range:
        """Curves come last in every table, so that changing one moves nothing else."""
        points: Sequence[Any] = part.curve if isinstance(part.curve, tuple) else ()
        throttles = ()
        if isinstance(table := part.map, Mapping):
            points = [(rpm, *row) for rpm, row in zip(table["rpm"], table["torque"], strict=True)]
            throttles = table["throttle"]
        dof = self.dof_of[part.name]
        first_field, _, first_row, *_ = self._next_element()
        self.lists["curves"].append((dof, len(points), len(throttles), first_row, first_field))
        for point in points:
            self.lists["authored"] += point
            self._add_row(abi.CONSTANTS["SN_LAW_SEGMENT"], [dof], -1)
        self.lists["authored"] += throttles
        return range(first_field, first_field if throttles else len(self.lists["authored"]))

    def finish(self) -> tuple[dict[str, int], dict[str, NDArray[Any]]]:
        lists = self.lists
        lists["shapes"] += (len(lists["entry_dofs"]), 0, -1, 0)
        counts = self.counts | {
            "dof_count": len(self.dof_of),
            "row_count": self.row_count,
            "field_count": len(lists["authored"]),
            "memory_count": len(lists["memories"]),
            "element_count": self.element_count,
            "dynamic_count": len(lists["dynamic"]),
            "curve_count": len(lists["curves"]),
            "output_count": len(lists["output_formulas"]),
            "nonlinear_count": len(lists["nonlinear_rows"]),
            "follower_count": sum(leader >= 0 for leader in lists["shapes"][2::4]),
            "rotation_limit": rotation_limit(
                self.ordering.fill, [len(rows) for rows in self.rows_by_column]
            ),
        }
        by_column: dict[str, list[list[Any]]] = {
            "fill": self.ordering.fill,
            "rows_by_column": self.rows_by_column,
            "incidences": self.incidences,
        }
        starts = [accumulate(map(len, table), initial=0) for table in by_column.values()]
        lists["columns"] = list(zip(*starts, strict=True))
        lists |= {name: list(chain.from_iterable(table)) for name, table in by_column.items()}
        lists["code"], lists["constants"] = self.code.instructions, list(self.code.constants)
        owners = np.repeat(np.arange(self.element_count), lists["output_counts"])
        numbers: dict[str, Any] = lists | {"outputs": np.c_[owners, lists["output_formulas"]]}
        tables = {
            name: _table(c_type, numbers[name])
            for name, (c_type, is_array) in abi.MEMBERS["sn_model"].items()
            if is_array
        }
        return counts, tables

    def _next_element(self) -> tuple[int, int, int, int, int]:
        lists = self.lists
        fields, ends = len(lists["authored"]), len(lists["ends"])
        return fields, ends, self.row_count, len(lists["relatives"]), len(lists["memories"])

    def _add_row(self, law: int, dofs: list[int], leader: int, is_source: bool = False) -> None:
        self.rows_by_column[min(dofs)].append(self.row_count)
        self.lists["shapes"] += (len(self.lists["entry_dofs"]), law, leader, is_source)
        self.lists["entry_dofs"] += dofs
        self.row_count += 1


@without_collection()
def lower(model: Model) -> Lowered:
    solved = with_transmissions(model, list(flatten(model)))
    lowering = _Lowering(solved)
    whole = lowering.add_element(FlatElement((), None, model.settings, ()))
    groups: dict[str, dict[str, ElementOffsets]] = {group: {} for group in GROUPS}
    visible = {}
    for flat in solved:
        offsets = lowering.add_element(flat)
        if flat.group:
            # A state lists a flange under its part's name.
            key = ".".join(flat.path[:-1]) if flat.group == "flanges" else flat.name
            visible[flat.name] = groups[flat.group][key] = offsets
    # The kernel needs the curves in the order of their dofs.
    curved = sorted(
        (p for p in model.parts if p.curve or p.map), key=lambda p: lowering.dof_of[p.name]
    )
    starts = accumulate(map(curve_size, curved), initial=0)
    curve_starts = {part.name: next(starts) for part in curved}
    compiled = compile_expressions(model, lowering.elements, groups, curve_starts)
    expressions = lowering.add_expressions(compiled, model) if compiled else Expressions()
    lowering.end_elements()
    curves = {part.name: lowering.add_curve(part) for part in curved}
    counts, tables = lowering.finish()
    every_element, dof_of = lowering.elements, lowering.dof_of
    return Lowered(
        model, counts, tables, whole, groups, visible, every_element, dof_of, curves, expressions
    )
