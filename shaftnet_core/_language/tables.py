"""The look-up tables that expressions call by name."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Any

import numpy as np

from .._base.errors import ModelError, short_repr
from .._base.files import sha256
from .._base.struct import Struct
from .._base.units import ANY_SI, is_expression
from .._base.variable import Variable
from .._declaration.checker import check_table, entry_at
from .._declaration.document import Key, RelativePath, Table
from .._declaration.fields import ByName, Field, Switch, Text
from .._declaration.formula import LookupTable
from .._declaration.items import ItemPath, ValueOf, named_items, with_values
from .values import number_in_si

_AXES = ("x", "y", "values")


class _Numbers(Field):
    def check(self, value: object) -> Any:
        if isinstance(value, str):
            return value
        if not hasattr(value, "__len__") or isinstance(value, Mapping):
            raise ValueError("give a list of numbers, or the heading of a column of `file`")
        return _plain(value, 2)

    def json_schema(self) -> dict[str, Any]:
        row = {"type": "array", "items": {"type": ["number", "string"]}}
        return {"anyOf": [{"type": "string"}, row, {"type": "array", "items": row}]}


def _plain(value: Any, depth: int) -> Any:
    """A copy that a file can hold."""
    if hasattr(value, "tolist"):
        return value.tolist()
    is_list = depth and isinstance(value, list | tuple | range)
    return [_plain(item, depth - 1) for item in value] if is_list else value


class _File(Field):
    is_read_from_path = True

    def check(self, value: object) -> object:
        from .._tables.sources import is_source

        if not is_source(value):
            raise ValueError("give a path, in quotes")
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string"}


LOOKUP = Table(
    "table",
    {
        "x": Key(_Numbers("The first axis, rising; with `file`, the heading of its column")),
        "y": Key(_Numbers("The second axis, if it has one; with `file`, its heading")),
        "values": Key(
            _Numbers("A value for each `x`, or with `y` a row for each; with `file`, their heading")
        ),
        "steps": Key(Switch("Whether each value holds until the next point"), False),
        "file": Key(_File("A file that holds it. Columns that state a unit are converted to SI")),
        "columns": Key(
            ByName(
                "For each heading of `file`, which of `x`, `y` and `values` it is",
                '{ Time = "x", Speed = "values [km/h]" }',
                Text(""),
            )
        ),
        "unit": Key(Text("The unit that its values are to have; SI if unset")),
        "meaning": Key(Text("What it is")),
    },
)


class _SourceFile(Struct):
    """The file that a table was read from."""

    entry: Mapping[str, Any]  # as it was written
    path: Path
    is_relative: bool
    digest: str


class Lookup(Struct):
    # None if it has `named` items.
    constant: LookupTable | None
    axis_count: int
    unit: str | None
    # As a file holds it. One that was read from a file has its numbers, so that it can travel.
    written: Mapping[str, Any]
    named: Mapping[ItemPath, str] = field(default_factory=dict)
    file: _SourceFile | None = None
    # One that is passed to an assembly has the names of the network that states it.
    levels_up: int = 0

    def bound(self, value_of: ValueOf) -> LookupTable:
        """The table that these parameters give. Raises ModelError."""
        if self.constant:
            return self.constant
        try:
            entry = {**self.written, **with_values(_axes_of(self.written), value_of)}
        except ValueError as hint:
            raise ModelError(str(hint)) from None
        return _table_of(entry, _numbers_in(entry))

    def was_converted(self, axis: int) -> bool:
        """Whether an axis, 0 or 1, stated a unit and so is now in SI."""
        key = _AXES[axis]
        if not self.file:
            return any(
                isinstance(item, str) and not is_expression(item) for item in self.written[key]
            )
        # A column with no unit gives the same numbers whatever unit is asked for.
        try:
            return not np.array_equal(
                _from_file(self.file.entry, {key: "rpm"})[key], self.written[key]
            )
        except ModelError:
            return True

    def as_data(self, folder: Path) -> dict[str, Any]:
        """Its entry for a model file in `folder`. It keeps its path while that file holds it."""
        with contextlib.suppress(OSError):
            if self.file and sha256(path := self.file.path) == self.file.digest:
                if self.file.is_relative and path.anchor == folder.anchor:
                    path = Path(os.path.relpath(path, folder))
                return {**self.file.entry, "file": path.as_posix()}
        return dict(self.written)


def _source_file(entry: Mapping[str, Any]) -> _SourceFile | None:
    if not isinstance(entry["file"], str | os.PathLike) or not Path(entry["file"]).is_file():
        return None
    path = Path(entry["file"])
    is_relative = isinstance(entry["file"], RelativePath) or not path.is_absolute()
    return _SourceFile(entry, path.parent.resolve() / path.name, is_relative, sha256(path))


def _axes_of(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: entry[key] for key in _AXES if key in entry}


def _numbers_in(entry: Mapping[str, Any]) -> dict[str, Any]:
    units = {"values": entry.get("unit")}
    return {key: _converted(key, items, units.get(key)) for key, items in _axes_of(entry).items()}


def _table_of(entry: Mapping[str, Any], numbers: Mapping[str, Any]) -> LookupTable:
    return LookupTable(**numbers, steps=entry.get("steps", False))


def read_lookup(given: object) -> Lookup:
    entry = check_table(LOOKUP, entry_at("its entry", LOOKUP, given))
    file = None
    if "file" in entry:
        rest = {key: value for key, value in entry.items() if key not in ("file", "columns")}
        numbers, file = _from_file(entry), _source_file(entry)
        entry = rest | {key: array.tolist() for key, array in numbers.items()}
    else:
        if lacking := [key for key in ("x", "values") if key not in entry]:
            raise ModelError(f"`{lacking[0]}` is missing; give `x` and `values`, or a `file`")
        if "columns" in entry or any(isinstance(entry.get(key), str) for key in _AXES):
            raise ModelError("names columns but has no `file`; add it, or give lists of numbers")
        if named := dict(named_items(axes := _axes_of(entry))):
            return Lookup(None, len(axes) - 1, entry.get("unit"), entry, named)
        numbers = _numbers_in(entry)
    table = _table_of(entry, numbers)
    return Lookup(table, len(numbers) - 1, entry.get("unit"), entry, file=file)


def _converted(key: str, items: Any, unit: str | None) -> Any:
    if isinstance(items, list):
        return [item if type(item) is float else _converted(key, item, unit) for item in items]
    try:
        return number_in_si(items, unit)
    except ValueError as hint:
        raise ModelError(f"{key}: {short_repr(items)}: {hint}") from None


def _from_file(
    entry: Mapping[str, Any], units: Mapping[str, str] | None = None
) -> dict[str, np.ndarray[Any, Any]]:
    from .._tables.grids import read_grid
    from .._tables.lookups import Quantity, read_curve

    columns = dict(entry.get("columns", {}))
    for key in filter(entry.__contains__, _AXES):
        if not isinstance(entry[key], str):
            raise ModelError(f"`{key}` is a list, beside a `file`; give its column's heading")
        columns[entry[key]] = key
    units = {"values": entry.get("unit") or ANY_SI, **(units or {})}
    x, y, values = (Quantity(Variable(key, "input", unit=units.get(key, ANY_SI))) for key in _AXES)
    if any(target.partition("[")[0].strip() == "y" for target in columns.values()):
        return dict(zip(_AXES, read_grid(entry["file"], x, y, values, columns), strict=True))
    points = read_curve(entry["file"], x, values, columns or None)
    return dict(zip(("x", "values"), points, strict=True))
