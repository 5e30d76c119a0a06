"""Which cases a sweep runs: a grid, a list, or a CSV file."""

import contextlib
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable
from shaftnet.core._tables.columns import Match, is_spare, placed, read_matches, rows_with
from shaftnet.core._tables.headings import heading, normalised
from shaftnet.core._tables.sources import open_sheet

from .._runners.base import ModelRunner
from .._sampling import MOST_CASES, checked_value

Cases = Mapping[str, Iterable[float | str]] | Iterable[Mapping[str, float | str]] | pd.DataFrame

CASE = "case"
_FORMS = 'give a grid, as {"gear.ratio": [2, 3]}, or a list, as [{"gear.ratio": 2}, …]'


@dataclass(frozen=True)
class Design:
    names: tuple[str, ...]
    values: Array  # a row for each case, and a column for each name
    # A grid's values along each name; None for a list.
    axes: tuple[Array, ...] | None
    # For each name whose values were given as words, the word that each number stands for.
    worded: Mapping[str, Mapping[float, str]]

    @property
    def sizes(self) -> dict[str, int]:
        if self.axes is None:
            return {CASE: len(self.values)}
        return dict(zip(self.names, map(len, self.axes), strict=True))

    def as_given(self, name: str, values: Array) -> Any:
        words = self.worded.get(name)
        return np.vectorize(words.get, otypes=[str])(values) if words else values

    def label(self, case: int) -> str:
        given = map(self.as_given, self.names, self.values[case])
        return ", ".join(
            f"{name} = {value:{'' if name in self.worded else 'g'}}"
            for name, value in zip(self.names, given, strict=True)
        )


def _listed_values(name: str, given: Any) -> list[Any]:
    values = given.tolist() if hasattr(given, "tolist") else getattr(given, "data", given)
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ModelError(
            f"{name} = {short_repr(given)}: give a list of values; `inputs` takes just one"
        )
    return list(values)


def _unit_for(name: object, values: Iterable[object], runner: ModelRunner) -> str | None:
    """Only text needs it. Other unknown names are reported later, all together."""
    return runner.field(str(name)).unit if any(isinstance(v, str) for v in values) else None


def _number(name: str, value: object, unit: str | None, runner: ModelRunner) -> float:
    """What stands for a value among the cases. The runner learns a string's texts here."""
    if (texts := runner.texts.get(name)) is not None:
        if not isinstance(value, str | os.PathLike):
            raise ModelError(f"{name} = {short_repr(value)}: give text, in quotes")
        return texts.setdefault(str(value), len(texts))
    items = runner.enumerations.get(runner.spellings.get(name, name))
    if items and isinstance(value, str):
        if value not in items:
            raise ModelError(f"{name} = {value!r}: no such item; {suggest(value, items)}")
        return items[value]
    return checked_value(name, value, unit)


def _worded(
    columns: Mapping[str, list[Any]], runner: ModelRunner
) -> dict[str, Mapping[float, str]]:
    return {
        name: {number: word for word, number in words.items()}
        for name, values in columns.items()
        if (words := runner.words(name)) and all(isinstance(v, str | os.PathLike) for v in values)
    }


def _axis(name: str, values: list[Any], runner: ModelRunner) -> Array:
    unit = _unit_for(name, values, runner)
    axis = np.array([_number(name, value, unit, runner) for value in values], float)
    if not len(axis):
        raise ModelError(f"{name}: has no values; give at least one")
    _, firsts, counts = np.unique(axis, return_index=True, return_counts=True)
    if counts.max() > 1:
        raise ModelError(
            f"{name}: {short_repr(values[firsts[counts.argmax()]])} is given twice; keep one"
        )
    return axis


def _grid(given: Mapping[str, Any], runner: ModelRunner) -> Design:
    grid = {str(name): _listed_values(name, values) for name, values in given.items()}
    axes = tuple(_axis(name, values, runner) for name, values in grid.items())
    if (count := math.prod(map(len, axes))) > MOST_CASES:
        raise ModelError(
            f"this grid has {count:,} cases, over the limit of {MOST_CASES:,}; thin it, or sample "
            "it with latin_hypercube"
        )
    columns = np.meshgrid(*axes, indexing="ij", copy=False)
    worded = _worded(grid, runner)
    return Design(tuple(grid), np.stack(columns, axis=-1).reshape(count, -1), axes, worded)


def _listed(cases: list[Any], runner: ModelRunner) -> Design:
    for number, case in enumerate(cases):
        if not isinstance(case, Mapping) or not case:
            raise ModelError(f"case {number} = {short_repr(case)}: {_FORMS}")
        if odd := case.keys() ^ cases[0].keys():
            raise ModelError(
                f"cases 0 and {number}: only one has {min(map(str, odd))}; give all the same names"
            )
    units = {name: _unit_for(name, (case[name] for case in cases), runner) for name in cases[0]}
    rows = []
    for number, case in enumerate(cases):
        try:
            rows.append([_number(str(n), case[n], unit, runner) for n, unit in units.items()])
        except ModelError as error:
            raise error.within(f"case {number}") from None
    worded = _worded({str(name): [case[name] for case in cases] for name in cases[0]}, runner)
    return Design(tuple(map(str, cases[0])), np.array(rows, float), None, worded)


def design_of(cases: Cases, runner: ModelRunner) -> Design:
    given: Any = cases.to_dict("records") if isinstance(cases, pd.DataFrame) else cases
    if isinstance(given, Mapping) and given:
        return _grid(given, runner)
    if isinstance(given, Iterable) and not isinstance(given, str) and (rows := list(given)):
        return _listed(rows, runner)
    raise ModelError(f"cases = {short_repr(cases)}: {_FORMS}")


def read_cases(path: FilePath, runner: ModelRunner) -> list[dict[str, float]]:
    """A CSV file with a column for each field, and a row for each case."""
    spellings = {normalised(name): name for name in runner.settable}

    def field_of(cell: str) -> Variable:
        _, name, unit, _ = heading(cell)
        if unit.isdecimal() and normalised(f"{name}[{unit}]") in spellings:
            # The number of a list's item, which only looks like a unit.
            name += f"[{unit}]"
        return runner.field(
            name if name in runner.settable else spellings.get(normalised(name), name)
        )

    def is_header(cells: list[str]) -> bool:
        for cell in cells:
            with contextlib.suppress(ModelError):
                return bool(field_of(cell))
        return False

    with open_sheet(path, is_header, "gear.ratio,clutch.capacity") as sheet:
        matches = []
        for column, head in enumerate(sheet.headings):
            if is_header([head.text]) or not is_spare(sheet, column):
                field = field_of(head.text)
                unit = "" if field.name.endswith(f"[{head.unit}]") else head.unit
                matches.append(placed(sheet, column, Match(column, field, unit)))
        names = [match.variable.name for match in matches]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ModelError(f"{sheet.place()}{twice[0]} has two columns; keep one")
        columns = dict(zip(names, read_matches(sheet, matches), strict=True))
        rows = rows_with(sheet, columns, columns.values())
        return [{name: float(values[row]) for name, values in columns.items()} for row in rows]
