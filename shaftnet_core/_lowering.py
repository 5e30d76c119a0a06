"""Lowers a checked model to the kernel's tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._blueprint import Blueprint, presence_slot
from ._element import Element, Kind, kind_in_use
from ._fields import Choice, Lookup
from ._flanges import SUFFIX
from ._formula import Code
from ._members import Member, members
from ._model import Model
from ._parts import Part
from ._sparsity import minimum_degree, rotation_limit
from ._state import GROUPS


@dataclass(frozen=True, slots=True)
class Place:
    """Where one element's data start in the tables."""

    element: Element
    kind: Kind
    first_field: int
    first_row: int
    first_output: int
    unit_swaps: Mapping[str, str]

    def item_fields(self, name: str) -> list[int]:
        """The field of each item of a lookup table, in the order in which they were given."""
        start = self.first_field + len(self.kind.blueprint.slots)
        for table, points in _tables(self.element, self.kind).items():
            if table == name:
                ranks = np.argsort(np.argsort([x for x, _ in points]))
                return [start + 1 + len(points) + rank for rank in ranks.tolist()]
            start += 1 + 2 * len(points)
        raise KeyError(name)


@dataclass(frozen=True)
class Lowered:
    model: Model
    counts: dict[str, int]  # sn_model's numbers
    tables: dict[str, NDArray[Any]]  # sn_model's arrays
    whole: Place
    groups: dict[str, dict[str, Place]]  # as in State
    places: dict[str, Place]  # all groups together, by the name that `set` takes
    every_place: list[Place]  # hidden ones too
    dof_of: dict[str, int]
    curve_fields: dict[str, range]  # by part: rpm and torque of each point in turn


def _tables(element: Element, kind: Kind) -> dict[str, list[tuple[float, float]]]:
    fields = ((name, kind.fields[name]) for name in kind.blueprint.table_slots)
    return {n: f.points(getattr(element, n)) for n, f in fields if isinstance(f, Lookup)}


def _slot_values(member: Member, kind: Kind) -> list[float]:
    """Its slots, and then its lookup tables."""
    element, slots = member.element, kind.blueprint.slots
    values = {**element.__dict__, **element.constants(), **member.derived}
    values |= {presence_slot(name): values[name] is not None for name in kind.optional}
    if member.group is None:
        choices = ((n, field) for n, field in kind.fields.items() if isinstance(field, Choice))
        values |= {name: field.options.index(values[name]) for name, field in choices}
    tables: list[float] = []
    for name, points in _tables(element, kind).items():
        values[name + "@"] = len(slots) + len(tables)
        tables += [len(points), *chain.from_iterable(zip(*sorted(points), strict=True))]
    return [float(values.get(name) or 0) for name in slots] + tables


class _Lowering:
    def __init__(self, solved: Sequence[Member]) -> None:
        number_of = {m.name: n for n, m in enumerate(m for m in solved if m.has_dof)}
        groups = ([number_of[name] for name in member.ends] for member in solved)
        self.ordering = minimum_degree(len(number_of), groups)
        self.dof_of = dict(zip(number_of, self.ordering.column_of, strict=True))
        self.places: dict[str, Place] = {}
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.rows_by_column: list[list[int]] = [[] for _ in number_of]
        self.touches: list[list[tuple[int, int]]] = [[] for _ in number_of]
        self.code = Code()
        self.programs: dict[Blueprint, tuple[list[int], list[int], list[int]]] = {}

    def add_member(self, member: Member) -> Place:
        lists, kind = self.lists, kind_in_use(member.element)
        stages, outputs, flows = self._programs_of(kind.blueprint)
        first_field, _, first_row, *_ = starts = self._next_element()
        place = Place(
            member.element,
            kind,
            first_field,
            first_row,
            len(lists["outputs"]),
            member.unit_swaps or member.element.unit_swaps,
        )
        self.places[member.name] = place
        dofs = [self.dof_of[name] for name in member.ends]
        if kind.blueprint.ticks:
            lists["tickers"].append(len(lists["elements"]))
        lists["outputs"] += [(len(lists["elements"]), formula) for formula in outputs]
        lists["elements"].append((*starts, *stages))
        lists["ends"] += dofs
        lists["memories"] += [0] * kind.blueprint.memory_count
        lists["relatives"] += [self.places[name].first_field for name in member.relatives]
        lists["authored"] += _slot_values(member, kind)
        for shape, formula in zip(kind.blueprint.rows, flows, strict=True):
            if shape.formula is not None:
                lists["flows"].append((len(lists["shapes"]), len(lists["elements"]) - 1, formula))
            leader = -1 if shape.leader is None else first_row + shape.leader
            row_dofs = [dofs[end] for end in shape.ends]
            if not member.has_dof:
                for entry, dof in enumerate(row_dofs, start=len(lists["entry_dofs"])):
                    self.touches[dof].append((len(lists["shapes"]), entry))
            self._add_row(shape.law, row_dofs, leader)
        return place

    def end_elements(self) -> None:
        self.lists["elements"].append((*self._next_element(), 0, 0, 0, 0, 0, 0))

    def add_curve(self, part: Part) -> range:
        """Curves come last in every table, so that changing one moves nothing else."""
        points: Sequence[Any] = part.curve or ()
        throttles = ()
        if isinstance(table := part.map, Mapping):
            points = [(rpm, *row) for rpm, row in zip(table["rpm"], table["torque"], strict=True)]
            throttles = table["throttle"]
        dof = self.dof_of[part.name]
        first_field, _, first_row, *_ = self._next_element()
        self.lists["curves"].append((dof, len(points), len(throttles), first_row, first_field))
        for point in points:
            self.lists["authored"] += point
            self._add_row(_abi.CONSTANTS["SN_LAW_SEGMENT"], [dof], -1)
        self.lists["authored"] += throttles
        return range(first_field, first_field if throttles else len(self.lists["authored"]))

    def finish(self) -> tuple[dict[str, int], dict[str, NDArray[Any]]]:
        lists = self.lists
        counts = {
            "dof_count": len(self.dof_of),
            "row_count": len(lists["shapes"]),
            "field_count": len(lists["authored"]),
            "memory_count": len(lists["memories"]),
            "element_count": len(lists["elements"]) - 1,
            "ticker_count": len(lists["tickers"]),
            "curve_count": len(lists["curves"]),
            "flow_count": len(lists["flows"]),
            "follower_count": sum(leader >= 0 for _, _, leader in lists["shapes"]),
            "rotation_limit": rotation_limit(
                self.ordering.fill, [len(rows) for rows in self.rows_by_column]
            ),
        }
        lists["shapes"].append((len(lists["entry_dofs"]), 0, -1))
        by_column: dict[str, list[list[Any]]] = {
            "fill": self.ordering.fill,
            "rows_by_column": self.rows_by_column,
            "touches": self.touches,
        }
        starts = [accumulate(map(len, table), initial=0) for table in by_column.values()]
        lists["columns"] = list(zip(*starts, strict=True))
        lists |= {name: list(chain.from_iterable(table)) for name, table in by_column.items()}
        lists["code"], lists["constants"] = self.code.instructions, list(self.code.constants)
        tables = {
            name: np.array(lists[name], dtype=_abi.dtype(c_type))
            for name, (c_type, is_array) in _abi.MEMBERS["sn_model"].items()
            if is_array
        }
        return counts, tables

    def _next_element(self) -> tuple[int, ...]:
        names = ("authored", "ends", "shapes", "relatives", "memories")
        return tuple(len(self.lists[name]) for name in names)

    def _programs_of(self, blueprint: Blueprint) -> tuple[list[int], list[int], list[int]]:
        """Where its stages, its outputs and its rows' formulas start in the code."""
        if blueprint not in self.programs:
            stages = [blueprint.on_refresh, blueprint.on_tick, blueprint.on_start]
            stages += [blueprint.before_ticks, blueprint.after_ticks + blueprint.at_end]
            stages += [blueprint.after_each_tick]
            self.programs[blueprint] = (
                [self.code.add(formulas) for formulas in stages],
                [self.code.add([formula]) for formula in blueprint.outputs.values()],
                [
                    0 if row.formula is None else self.code.add([row.formula])
                    for row in blueprint.rows
                ],
            )
        return self.programs[blueprint]

    def _add_row(self, law: int, dofs: list[int], leader: int) -> None:
        self.rows_by_column[min(dofs)].append(len(self.lists["shapes"]))
        self.lists["shapes"].append((len(self.lists["entry_dofs"]), law, leader))
        self.lists["entry_dofs"] += dofs


def lower(model: Model) -> Lowered:
    solved = list(members(model))
    lowering = _Lowering(solved)
    whole = lowering.add_member(Member("", None, model.settings, ()))
    groups: dict[str, dict[str, Place]] = {group: {} for group in GROUPS}
    for member in solved:
        place = lowering.add_member(member)
        if member.group:
            groups[member.group][member.name.removesuffix(SUFFIX)] = place
    lowering.end_elements()
    # The kernel walks dofs and curves together.
    curved = sorted(
        (p for p in model.parts if p.curve or p.map), key=lambda p: lowering.dof_of[p.name]
    )
    curve_fields = {part.name: lowering.add_curve(part) for part in curved}
    counts, tables = lowering.finish()
    places = {member.name: lowering.places[member.name] for member in solved if member.group}
    return Lowered(
        model,
        counts,
        tables,
        whole,
        groups,
        places,
        list(lowering.places.values()),
        lowering.dof_of,
        curve_fields,
    )
