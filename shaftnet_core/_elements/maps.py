"""Fields that hold a map or a trace, such as of efficiency, fuel or a cylinder's pressure."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError, short_repr
from .._base.units import conversion
from .._base.variable import Variable
from .._declaration.fields import (
    NUMBER_SCHEMA,
    PAIR_SCHEMA,
    Field,
    Number,
    Switch,
    checked,
    item_in,
)
from .._declaration.formula import Formula, LookupTable
from .._tables.columns import Columns, checked_columns
from .._tables.grids import read_grid
from .._tables.headings import Heading, heading
from .._tables.lookups import FILE_SCHEMAS, Quantity, file_and_columns, mentions, read_curve
from .._tables.sources import is_source, open_sheet
from .torque_curve import POWER, RPM, TORQUE

_QUANTITIES = {
    each.variable.name: each
    for each in (
        RPM,
        TORQUE,
        Quantity(Variable("load", "input"), ("throttle",)),
        POWER,
        Quantity(Variable("efficiency", "input"), ("eff", "eta", "η", "wirkungsgrad")),
        Quantity(Variable("loss", "input", unit="W"), ("losses",), needs_unit=True),
        Quantity(Variable("bsfc", "input", unit="kg/J"), ("sfc", "specific"), needs_unit=True),
        Quantity(Variable("flow", "input", unit="kg/s"), ("fuel", "rate"), needs_unit=True),
        Quantity(Variable("angle", "input", unit="rad"), ("crank", "ca", "kurbelwinkel"), True),
        Quantity(Variable("pressure", "input", unit="Pa"), ("p", "pcyl", "druck"), True),
        Quantity(Variable("windup", "input", unit="rad"), ("angle", "twist", "winkel"), True),
    )
}
# Nobody publishes these in SI, so a table must say what they are in.
_USUAL_UNITS = {"flow": "g/s", "bsfc": "g/kWh", "angle": "deg", "pressure": "bar"}
# Where text may also be a quantity or an expression, its ending tells a file.
_TABLE_FILE = re.compile(r"(?i)\.(csv|tsv|txt|dat|xlsx?|nc)$")
OVER_TORQUE, OVER_LOAD, OVER_POWER = ("rpm", "torque"), ("rpm", "load"), ("power",)


class Table(Field):
    """Stands for a field that holds a table, in the equations of the elements that give it."""

    names: tuple[str, ...]  # of its axes, and then of its values
    columns: tuple[Any, ...]  # the numbers of each
    steps: bool = False
    initial: bool = True

    @classmethod
    def of(cls, meaning: str, checked_map: Mapping[str, Any]) -> "Table":
        names = tuple(name for name in checked_map if name in _QUANTITIES)
        columns = tuple(checked_map[name] for name in names)
        return cls(meaning, names, columns, checked_map.get("steps", False))

    def axis(self, name: str) -> tuple[float, ...]:
        points: tuple[float, ...] = self.columns[self.names.index(name)]
        return points

    def at(self, **place: Formula) -> Formula:
        """Its value. `place` has each of its axes."""
        x, *y, values = self.columns
        table = LookupTable(x, values, *y, steps=self.steps)
        return table(*(place[name] for name in self.names[:-1]))


class Map(Field):
    """Values of one of the `kinds`, over one of the `layouts`."""

    is_read_from_path = True

    _: KW_ONLY
    kinds: tuple[str, ...] = ()
    layouts: tuple[tuple[str, ...], ...] = (OVER_TORQUE, OVER_POWER)

    def check(self, value: object) -> Any:
        steps = False
        if isinstance(value, Mapping):
            value = dict(value)
            steps = checked("steps", value.pop("steps", False), Switch(""))
        source = file_and_columns(value)
        table = self._from_file(*source) if source else self._inline(value)
        *axes, kind = table
        for name in axes:
            if table[name].ndim != 1 or not table[name].size:
                raise ValueError(f"give `{name}` as a list of numbers")
            if any(after < before for before, after in pairwise(table[name])):
                raise ValueError(f"give `{name}` in rising order")
        if table[kind].shape != (shape := tuple(len(table[name]) for name in axes)):
            wanted = " rows of ".join(map(str, shape))
            raise ValueError(f"give `{kind}` {wanted} values, to match {' and '.join(axes)}")
        if "load" in axes and table["load"][-1] > 2:
            raise ValueError('full `load` is 1; write 0.5, not 50, or state its unit as "%"')
        table[kind] = _checked_values(kind, table[kind])
        stated = {name: _QUANTITIES[name].variable.unit for name in table if name in _USUAL_UNITS}
        units = {"units": stated} if stated else {}
        numbers = {name: _frozen(array.tolist()) for name, array in table.items()}
        return numbers | units | ({"steps": True} if steps else {})

    def _inline(self, given: object) -> dict[str, Array]:
        stated = given.keys() - {"units"} if isinstance(given, dict) else set()
        forms = ((*axes, kind) for axes in self.layouts for kind in self.kinds)
        if not isinstance(given, dict) or not (
            names := next((form for form in forms if set(form) == stated), None)
        ):
            over = ", or ".join(" and ".join(f"`{n}`" for n in axes) for axes in self.layouts)
            raise ValueError(f"give a file's path, or a table of {self._kinds} over {over}")
        units = given.get("units", {})
        if not isinstance(units, Mapping) or not units.keys() <= set(names):
            raise ValueError(f"give `units` as a table with some of the keys {', '.join(names)}")
        return {name: _converted(name, given[name], units.get(name)) for name in names}

    @property
    def _kinds(self) -> str:
        return " or ".join(f"`{kind}`" for kind in self.kinds)

    def _from_file(self, source: object, columns: Columns) -> dict[str, Array]:
        picked = {heading(target).name.lower() for target in checked_columns(columns).values()}
        found: set[str] = set()
        # A file with no such header is explained by its reader, below.
        with contextlib.suppress(ModelError), open_sheet(source, self._is_header, "x,y") as sheet:
            found = _mentioned(sheet.headings)
        kinds = [kind for names in (picked, found) for kind in self.kinds if kind in names]
        if not kinds and len(self.kinds) > 1:
            if isinstance(source, str | Path) and not Path(source).exists():
                raise ModelError(
                    f"{source}: no such file; give a map of {self._kinds}, or its path"
                )
            raise ModelError(
                f"{short_repr(source)} does not say whether it holds {self._kinds}; write "
                '{ file = "…", columns = { values = "bsfc [g/kWh]" } }, with the heading of that '
                "column, if it has one, in place of `values`"
            )
        names = (*self._layout(picked, found), (kinds or self.kinds)[0])
        x, *y, values = (_QUANTITIES[name] for name in names)
        arrays: Sequence[Array] = (
            read_grid(source, x, y[0], values, columns)
            if y
            else read_curve(source, x, values, columns)
        )
        return dict(zip(names, arrays, strict=True))

    def _is_header(self, cells: list[str]) -> bool:
        filled = [heading(cell) for cell in cells if cell]
        axes = {*OVER_TORQUE, *OVER_LOAD, *OVER_POWER}.union(*self.layouts)
        return len(filled) > 1 and bool(_mentioned(filled) & axes)

    def _layout(self, picked: set[str], found: set[str]) -> tuple[str, ...]:
        """A file's axes, from the quantities that were picked and those that its header names."""
        layouts = [
            axes
            for names in (picked, picked | found)
            for axes in self.layouts
            if axes[-1] in names and (len(axes) > 1 or names is picked or "rpm" not in names)
        ]
        return (layouts or self.layouts)[0]

    def json_schema(self) -> dict[str, Any]:
        row = {"type": "array", "items": NUMBER_SCHEMA, "minItems": 1}
        steps = {"steps": {"type": "boolean"}}
        properties = {
            **{name: row for axes in self.layouts for name in axes},
            **{kind: {"anyOf": [row, {"type": "array", "items": row}]} for kind in self.kinds},
            "units": {"type": "object", "additionalProperties": {"type": "string"}},
        }
        path, file = FILE_SCHEMAS
        inline = {"type": "object", "properties": properties | steps, "additionalProperties": False}
        return {"anyOf": [path, file | {"properties": file["properties"] | steps}, inline]}


class Trace(Map):
    """A map that may also be a list of points. Its last layout is the one with a single axis."""

    def check(self, value: object) -> Any:
        if isinstance(value, list | tuple | np.ndarray):
            names = (*self.layouts[-1], *self.kinds)
            if (points := np.array(value, object)).shape[1:] != (2,):
                raise ValueError(f"give a list of [{', '.join(names)}] pairs")
            value = dict(zip(names, points.T, strict=True))
        if isinstance(value, Mapping) and "steps" in value:
            raise ValueError("lines join its points; leave `steps` out")
        return super().check(value)

    def _layout(self, picked: set[str], found: set[str]) -> tuple[str, ...]:
        grids = self.layouts[:-1]
        named = (axes for names in (picked, found) for axes in grids if axes[0] in names)
        return next(named, self.layouts[-1])

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "array", "items": PAIR_SCHEMA}, *super().json_schema()["anyOf"]]}


class NumberOr(Number):
    """A number, or else a table. An element's equations have the one that it gives."""

    is_read_from_path = True

    _: KW_ONLY
    table: Field

    def names_a_file(self, text: str) -> bool:
        return bool(_TABLE_FILE.search(text))

    @property
    def as_number(self) -> Number:
        return Number(**{name: value for name, value in vars(self).items() if name != "table"})

    def check(self, value: object) -> Any:
        if isinstance(value, str):
            is_table = self.names_a_file(value)
        else:
            is_table = isinstance(value, Mapping | list | tuple | np.ndarray) or is_source(value)
        return self.table.check(value) if is_table else super().check(value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [super().json_schema(), *self.table.json_schema()["anyOf"]]}


def _mentioned(headings: Sequence[Heading]) -> set[str]:
    return {n for n, each in _QUANTITIES.items() if any(mentions(h, each) for h in headings)}


def _frozen(items: Any) -> Any:
    return tuple(map(_frozen, items)) if isinstance(items, list) else items


def _converted(name: str, items: Any, unit: object) -> Array:
    own_unit = _QUANTITIES[name].variable.unit

    def number(item: object) -> float:
        if unit is None and name in _USUAL_UNITS and item and not isinstance(item, str):
            raise ValueError(f'state its unit, as units = {{ {name} = "{_USUAL_UNITS[name]}" }}')
        return item_in(own_unit, item) * (1 if isinstance(item, str) else scale)

    try:
        scale = 1.0 if unit is None else float(conversion(str(unit), own_unit)(1.0))
        cells = np.array(items, object)
        return np.array([number(cell) for cell in cells.flat]).reshape(cells.shape)
    except ValueError as hint:
        raise ValueError(f"`{name}`: {hint}") from None


def _checked_values(kind: str, values: Array) -> Array:
    if kind not in ("torque", "pressure") and (values < 0).any():
        raise ValueError(f"give `{kind}` values of 0 or more")
    if kind == "efficiency" and values.max() > 1:
        raise ValueError('keep `efficiency` at 1 or less; write 0.9, not 90, or state its unit "%"')
    if kind not in ("efficiency", "bsfc"):
        return values
    # Makers write 0 where no power passes. Such a cell takes the nearest value that is above 0.
    if not len(known := np.argwhere(values)):
        raise ValueError(f"give `{kind}` some values above 0")
    filled = values.copy()
    for cell in np.argwhere(values == 0):
        filled[tuple(cell)] = values[tuple(known[np.abs(known - cell).sum(axis=1).argmin()])]
    return filled
