"""Which cases a sweep runs: a grid, a list, or a Latin hypercube."""

import contextlib
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shaftnet.core import ModelError
from shaftnet.core._component import Variable
from shaftnet.core._errors import shown
from shaftnet.core._fields import finite
from shaftnet.core._files import FilePath
from shaftnet.core._schedule import Array
from shaftnet.core._table_file import heading, loosely, open_table

from ._subject import Subject

Cases = Mapping[str, Iterable[float]] | Iterable[Mapping[str, float]] | pd.DataFrame

CASE = "case"
_MOST_CASES = 20_000_000
_FORMS = 'give a grid, as {"gear.ratio": [2, 3]}, or a list, as [{"gear.ratio": 2}, …]'


@dataclass(frozen=True)
class Design:
    names: tuple[str, ...]
    values: Array  # a row for each case, and a column for each name
    # A grid's values along each name; None for a list.
    axes: tuple[Array, ...] | None

    @property
    def sizes(self) -> dict[str, int]:
        if self.axes is None:
            return {CASE: len(self.values)}
        return dict(zip(self.names, map(len, self.axes), strict=True))

    def label(self, case: int) -> str:
        return ", ".join(f"{n} = {v:g}" for n, v in zip(self.names, self.values[case], strict=True))


def _number(name: object, value: object) -> float:
    try:
        return float(value) if isinstance(value, bool | np.bool_) else finite(value)
    except ValueError as mend:
        raise ModelError(f"{name} = {shown(value)}: {mend}") from None


def _axis(name: str, given: Any) -> Array:
    values = given.tolist() if hasattr(given, "tolist") else getattr(given, "data", given)
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ModelError(f"{name} = {shown(given)}: give a list of values; `inputs` takes just one")
    axis = np.array([_number(name, value) for value in values])
    if not len(axis):
        raise ModelError(f"{name}: has no values; give at least one")
    distinct, counts = np.unique(axis, return_counts=True)
    if counts.max() > 1:
        raise ModelError(f"{name}: {distinct[counts.argmax()]:g} is given twice; keep one")
    return axis


def _grid(grid: Mapping[str, Any]) -> Design:
    axes = tuple(_axis(name, values) for name, values in grid.items())
    if (count := math.prod(map(len, axes))) > _MOST_CASES:
        raise ModelError(
            f"this grid has {count:,} cases, over the limit of {_MOST_CASES:,}; thin it, or sample "
            "it with latin_hypercube"
        )
    columns = np.meshgrid(*axes, indexing="ij", copy=False)
    return Design(tuple(map(str, grid)), np.stack(columns, axis=-1).reshape(count, -1), axes)


def _listed(cases: list[Any]) -> Design:
    rows = []
    for number, case in enumerate(cases):
        if not isinstance(case, Mapping) or not case:
            raise ModelError(f"case {number} = {shown(case)}: {_FORMS}")
        if odd := case.keys() ^ cases[0].keys():
            raise ModelError(
                f"cases 0 and {number}: only one has {min(map(str, odd))}; give all the same names"
            )
        rows.append([_number(f"case {number}: {name}", case[name]) for name in cases[0]])
    return Design(tuple(map(str, cases[0])), np.array(rows), None)


def design_of(cases: Cases) -> Design:
    given: Any = cases.to_dict("records") if isinstance(cases, pd.DataFrame) else cases
    if isinstance(given, Mapping) and given:
        return _grid(given)
    if isinstance(given, Iterable) and not isinstance(given, str) and (rows := list(given)):
        return _listed(rows)
    raise ModelError(f"cases = {shown(cases)}: {_FORMS}")


def read_cases(path: FilePath, subject: Subject) -> list[dict[str, float]]:
    """A CSV file with a column for each field, and a row for each case."""
    spellings = {loosely(name): name for name in subject.settable}

    def field_of(name: str) -> Variable:
        return subject.field(
            name if name in subject.settable else spellings.get(loosely(name), name)
        )

    def is_header(cells: list[str]) -> bool:
        for cell in cells:
            with contextlib.suppress(ModelError):
                return bool(field_of(heading(cell).name))
        return False

    with open_table(path, is_header, "gear.ratio,clutch.capacity") as table:
        fields = [field_of(name) for name, _ in table.headings]
        if twice := [field.name for field in fields if fields.count(field) > 1]:
            raise ModelError(f"line {table.header.number}: {twice[0]} has two columns; keep one")
        rows = zip(*table.read(dict(enumerate(fields))), strict=True)
        return [{field.name: v for field, v in zip(fields, row, strict=True)} for row in rows]


def checked_range(name: str, given: Any) -> tuple[float, float]:
    if np.ndim(given) != 1 or len(given) != 2:
        raise ModelError(f"{name} = {shown(given)}: give a range, as (low, high)")
    low, high = (_number(name, end) for end in given)
    if not low < high:
        raise ModelError(f"{name} = {shown(given)}: give the lower end first, and a higher second")
    return low, high


def latin_hypercube(
    ranges: Mapping[str, tuple[float, float]], count: int, *, seed: int = 0
) -> list[dict[str, float]]:
    """`count` cases for `sweep`, with one in each of `count` equal slices of every (low, high).

    The same seed gives the same cases.
    """
    # Importing scipy.stats takes a second, which a sweep over a grid should not pay.
    from scipy.stats import qmc

    if not isinstance(ranges, Mapping) or not ranges:
        raise ModelError(f'ranges = {shown(ranges)}: give a dict, as {{"gear.ratio": (2, 4)}}')
    for name, value, least in (("count", count, 1), ("seed", seed, 0)):
        if not isinstance(value, numbers.Integral) or value < least:
            raise ModelError(f"{name} = {shown(value)}: give a whole number, {least} or more")
    if count > _MOST_CASES:
        raise ModelError(f"count = {count}: give at most {_MOST_CASES:,}")
    lows, highs = zip(*(checked_range(name, ends) for name, ends in ranges.items()), strict=True)
    shares = qmc.LatinHypercube(len(ranges), seed=seed).random(count)
    return [dict(zip(ranges, row, strict=True)) for row in qmc.scale(shares, lows, highs).tolist()]
