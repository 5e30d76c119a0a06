"""The field that holds a table over one or two axes, read as the tables of expressions are."""

import contextlib
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.document import Kinds, Nested, Table
from shaftnet.core._declaration.fields import number_in
from shaftnet.core._declaration.formula import packed
from shaftnet.core._language.tables import LOOKUP, read_lookup


@dataclass(frozen=True)
class Points:
    """In SI units. With `y`, `values` has a row for each `x`."""

    x: list[float]
    values: list[Any]
    y: list[float] | None = None

    def at(self, x: float) -> float:
        return float(np.interp(x, self.x, self.values))


class Tabulated(Nested):
    holds: Table = LOOKUP
    _: KW_ONLY
    unit: str
    takes_grid: bool = False
    takes_jumps: bool = False

    def check(self, value: object) -> Points:
        if not isinstance(value, Mapping):
            if self.otherwise and not isinstance(value, list | tuple):
                return Points([0.0], [self.otherwise.check(value)])
            raise ValueError('give a table, as { x = […], values = […] } or { file = "…" }')
        lookup = read_lookup({"unit": self.unit, **value})
        if lookup.constant is None:
            raise ValueError("give numbers; a table here cannot name parameters")
        if value.get("steps"):
            raise ValueError("lines join the points here; remove `steps`")
        if lookup.axis_count > 1 and not self.takes_grid:
            raise ValueError("this table has one axis; remove `y`")
        numbers = np.array(packed(lookup.constant))
        shape = numbers[: lookup.axis_count].astype(int)
        *axes, values = np.split(numbers[len(shape) :], np.cumsum(shape))
        if not self.takes_jumps and not np.diff(axes[0]).all():
            raise ValueError("an `x` is given twice; give each once")
        values = values.reshape(shape) * number_in(self.unit, f"1 {lookup.unit}")
        return Points(axes[0].tolist(), values.tolist(), *(y.tolist() for y in axes[1:]))


def with_files_read(table: Table | Kinds, entry: object) -> Any:
    """A copy of one table's keys with the numbers of each file in its place, so that it travels."""
    if not isinstance(entry, Mapping):
        return entry
    entry = dict(entry)
    for name, key in table.keys.items():
        given = entry.get(name)
        if isinstance(key.field, Tabulated) and isinstance(given, Mapping):
            # The model's own check says what is wrong.
            with contextlib.suppress(ModelError):
                entry[name] = dict(read_lookup({"unit": key.field.unit, **given}).written)
    return entry
