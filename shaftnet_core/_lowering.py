"""Lowers a checked model to the kernel's tables."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._blueprint import Blueprint, presence_slot
from ._element import Element, Kind, kind_of
from ._formula import Code
from ._links import Link
from ._model import Model
from ._parts import Part
from ._sparsity import minimum_degree, rotation_limit


@dataclass(frozen=True, slots=True)
class Place:
    """Where one element's data start in the tables."""

    element: Element
    kind: Kind
    first_field: int
    first_row: int
    first_output: int


@dataclass(frozen=True)
class Lowered:
    model: Model
    counts: dict[str, int]  # sn_model's numbers
    tables: dict[str, NDArray[Any]]  # sn_model's arrays
    whole: Place
    parts: dict[str, Place]
    links: dict[str, Place]
    dof_of: dict[str, int]
    curve_fields: dict[str, range]  # by part: rpm and torque of each point in turn


def _slot_values(element: Element, kind: Kind) -> list[float]:
    values = dict(element.__dict__)
    values |= {presence_slot(name): values[name] is not None for name in kind.optional}
    return [float(values[name] or 0) for name in kind.blueprint.slots]


class _Lowering:
    def __init__(self, model: Model) -> None:
        number_of = {part.name: number for number, part in enumerate(model.parts)}
        groups = ([number_of[name] for name in link.ends.values()] for link in model.links)
        self.ordering = minimum_degree(len(number_of), groups)
        self.dof_of = dict(zip(number_of, self.ordering.column_of, strict=True))
        self.lists: dict[str, list[Any]] = defaultdict(list)
        self.rows_by_column: list[list[int]] = [[] for _ in number_of]
        self.touches: list[list[tuple[int, int]]] = [[] for _ in number_of]
        self.code = Code()
        self.programs: dict[Blueprint, tuple[int, int, list[int]]] = {}

    def add_element(self, element: Element) -> Place:
        lists, kind = self.lists, kind_of(type(element))
        refresh, start, outputs = self._programs_of(kind.blueprint)
        first_field, first_end, first_row = self._next_element()
        place = Place(element, kind, first_field, first_row, len(lists["outputs"]))
        dofs = [self.dof_of[name] for name in element.ends.values()]
        lists["outputs"] += [(len(lists["elements"]), formula) for formula in outputs]
        lists["elements"].append((first_field, first_end, first_row, refresh, start))
        lists["ends"] += dofs
        lists["authored"] += _slot_values(element, kind)
        for shape in kind.blueprint.rows:
            leader = -1 if shape.leader is None else first_row + shape.leader
            row_dofs = [dofs[end] for end in shape.ends]
            if isinstance(element, Link):
                for entry, dof in enumerate(row_dofs, start=len(lists["entry_dofs"])):
                    self.touches[dof].append((len(lists["shapes"]), entry))
            self._add_row(shape.law, row_dofs, leader)
        return place

    def end_elements(self) -> None:
        self.lists["elements"].append((*self._next_element(), 0, 0))

    def add_curve(self, part: Part) -> range:
        """Curves come last in every table, so that changing one moves nothing else."""
        points = part.curve or ()
        dof = self.dof_of[part.name]
        first_field, _, first_row = self._next_element()
        self.lists["curves"].append((dof, len(points), first_row, first_field))
        for point in points:
            self.lists["authored"] += point
            self._add_row(_abi.CONSTANTS["SN_LAW_SEGMENT"], [dof], -1)
        return range(first_field, len(self.lists["authored"]))

    def finish(self) -> tuple[dict[str, int], dict[str, NDArray[Any]]]:
        lists = self.lists
        counts = {
            "dof_count": len(self.dof_of),
            "row_count": len(lists["shapes"]),
            "field_count": len(lists["authored"]),
            "element_count": len(lists["elements"]) - 1,
            "curve_count": len(lists["curves"]),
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

    def _next_element(self) -> tuple[int, int, int]:
        return len(self.lists["authored"]), len(self.lists["ends"]), len(self.lists["shapes"])

    def _programs_of(self, blueprint: Blueprint) -> tuple[int, int, list[int]]:
        if blueprint not in self.programs:
            self.programs[blueprint] = (
                self.code.add(blueprint.on_refresh),
                self.code.add(blueprint.on_start),
                [self.code.add([formula]) for formula in blueprint.outputs.values()],
            )
        return self.programs[blueprint]

    def _add_row(self, law: int, dofs: list[int], leader: int) -> None:
        self.rows_by_column[min(dofs)].append(len(self.lists["shapes"]))
        self.lists["shapes"].append((len(self.lists["entry_dofs"]), law, leader))
        self.lists["entry_dofs"] += dofs


def lower(model: Model) -> Lowered:
    lowering = _Lowering(model)
    whole = lowering.add_element(model.settings)
    parts = {part.name: lowering.add_element(part) for part in model.parts}
    links = {link.name: lowering.add_element(link) for link in model.links}
    lowering.end_elements()
    # The kernel walks dofs and curves together.
    curved = sorted((p for p in model.parts if p.curve), key=lambda p: lowering.dof_of[p.name])
    curve_fields = {part.name: lowering.add_curve(part) for part in curved}
    counts, tables = lowering.finish()
    return Lowered(model, counts, tables, whole, parts, links, lowering.dof_of, curve_fields)
