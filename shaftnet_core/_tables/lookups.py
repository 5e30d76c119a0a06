"""Finds the axes and values of a table that a model names, and reads one over one axis."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError
from .._base.variable import Variable
from .columns import (
    Columns,
    Match,
    Names,
    by_spelling,
    header_test,
    is_spare,
    label,
    listing,
    picked,
    read_matches,
    rows_with,
    stated_unit,
)
from .headings import Heading, converts, heading, normalised
from .number_format import NumberFormat, is_number
from .sheet import Sheet
from .sources import is_source, open_sheet
from .text_layout import IsHeader
from .text_sheet import TextSheet

# What a field's JSON Schema takes in place of its numbers.
FILE_SCHEMAS: list[dict[str, Any]] = [
    {"type": "string"},
    {
        "type": "object",
        "properties": {
            "file": {"type": "string"},
            "columns": {"type": "object", "additionalProperties": {"type": "string"}},
        },
        "required": ["file"],
        "additionalProperties": False,
    },
]


class Quantity(NamedTuple):
    """An axis, or the values over it."""

    variable: Variable
    # Other headings that it has.
    spellings: tuple[str, ...] = ()
    # Its unit goes without saying only under its own name: a `speed` may be in rpm or rad/s.
    needs_unit: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return (self.variable.name, *self.spellings)


def file_and_columns(value: object) -> tuple[object, Columns] | None:
    """A field's value, if it is a path, a DataFrame, a Dataset, or `file` with `columns`."""
    if is_source(value):
        return value, None
    if not isinstance(value, Mapping) or "file" not in value:
        return None
    if unknown := value.keys() - {"file", "columns"}:
        raise ValueError(f"give only `columns` beside `file`, not `{min(map(str, unknown))}`")
    if not is_source(value["file"]):
        raise ValueError("give `file` as a path, in quotes")
    return value["file"], value.get("columns")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def mentions(head: Heading, quantity: Quantity) -> bool:
    """Whether a heading is one of the names, or has one among its words, as `Engine Torque` has."""
    words = _words(head.name)
    if any(len(name) > 2 and _words(name) <= words for name in quantity.names):
        return True
    return bool(Names(dict.fromkeys(quantity.names, quantity.variable)).find(head))


def header_of(quantities: Sequence[Quantity], columns: Columns) -> IsHeader:
    has_name = header_test([n for each in quantities for n in each.names if len(n) > 2], columns)
    return lambda cells: has_name(cells) and not any(map(is_number, cells))


@contextlib.contextmanager
def open_curve(
    source: object, quantities: Sequence[Quantity], columns: Columns, example: str
) -> Iterator[Sheet]:
    """A table over the first of `quantities`, turned into columns if it is laid out in rows."""
    is_header = header_of(quantities, columns)
    with open_sheet(source, is_header, example) as sheet:
        if isinstance(sheet, TextSheet) and _lies_in_rows(sheet, is_header, bool(columns)):
            yield sheet.turned(is_header, example)
        else:
            yield sheet


def _lies_in_rows(sheet: Sheet, is_header: IsHeader, is_picked: bool) -> bool:
    if any(head.text for head in sheet.headings):
        return False
    cells = [each for n in range(len(sheet.headings)) if any(each := sheet.first_cells(n))]
    if not any(map(is_number, cells[0])):
        return is_header(cells[0]) or any(heading(cell).unit for cell in cells[0])
    # Two bare rows, of which the first rises. Three values could be a speed, a torque and a power.
    if is_picked or len(cells[0]) != 2 or len(cells) < 4:
        return False
    along = np.array([NumberFormat().read(each[0].replace(",", ".")) for each in cells], float)
    return bool((np.diff(along) > 0).all())


def find_column(sheet: Sheet, quantity: Quantity, taken: Sequence[Match]) -> Match | None:
    variable = quantity.variable
    match = by_spelling(sheet, variable, [variable.name], taken)
    used = {each.column for each in taken}
    free = {n: head for n, head in enumerate(sheet.headings) if n not in used}
    if not match:
        found = [n for n, head in free.items() if mentions(head, quantity)]
        # The unit tells an engine's speed from the car's, and may be all that tells a torque.
        units = {n: head.unit or head.unit_below for n, head in free.items()}
        fitting = [
            n
            for n, head in free.items()
            if variable.unit and converts(units[n] or head.name or "?", variable.unit)
        ]
        if len(found) > 1 and variable.unit:
            found = [n for n in found if converts(units[n], variable.unit)] or found
        found = found or fitting
        if len(found) > 1:
            raise ModelError(
                f"{sheet.place()}{label(sheet, found[0])} and {label(sheet, found[1])} could both "
                f"be the {variable.name}; {how_to_pick(sheet, found[0], variable.name)}"
            )
        if not found:
            return None
        name = free[found[0]].name
        only_unit = name if variable.unit and converts(name, variable.unit) else ""
        match = Match(found[0], variable, stated_unit(sheet, found[0], variable, None) or only_unit)
    check_unit_is_clear(sheet, match, quantity, sheet.headings[match.column].name)
    return match


def check_unit_is_clear(sheet: Sheet, match: Match, quantity: Quantity, name: str) -> None:
    variable = match.variable
    says_unit = normalised(variable.unit or "") in normalised(name)
    if re.search(r"(?i)[x×*/]\s*10+\b|\b10+\s*[x×*]", name):
        cause = "seems to be scaled"
    elif quantity.needs_unit and not match.unit and not says_unit:
        cause = "states no unit"
    else:
        return
    raise ModelError(
        f"{sheet.place()}{label(sheet, match.column)} {cause}; to state its unit, "
        + how_to_pick(sheet, match.column, f"{variable.name} [UNIT]")
    )


def how_to_pick(sheet: Sheet, column: int, name: str) -> str:
    key = sheet.headings[column].text or str(column + 1)
    key = key.replace("\\", "\\\\")
    return f'write {{ file = "…", columns = {{ "{key}" = "{name}" }} }}'


def match_all(sheet: Sheet, quantities: Sequence[Quantity], columns: Columns) -> list[Match]:
    """A column for each: the one picked, or else headed so, or else the next of a bare table."""
    names = Names({each.variable.name: each.variable for each in quantities})
    matches = {m.variable.name: m for m in picked(sheet, columns, names, "column of this table")}
    filled = [n for n in range(len(sheet.headings)) if not is_blank(sheet, n)]
    is_bare = not any(head.text for head in sheet.headings) and len(filled) == len(quantities)
    for quantity in quantities:
        name, taken = quantity.variable.name, list(matches.values())
        free = [n for n in filled if all(match.column != n for match in taken)]
        if name in matches:
            continue
        if is_bare and free:
            matches[name] = Match(free[0], quantity.variable)
        elif match := find_column(sheet, quantity, taken):
            matches[name] = match
        else:
            unit = f" [{quantity.variable.unit}]" if quantity.needs_unit else ""
            raise ModelError(
                f"{sheet.place()}has no column of {name}; {listing(sheet)}. To pick one, "
                + how_to_pick(sheet, (free or [0])[0], name + unit)
            )
    return [matches[each.variable.name] for each in quantities]


def is_blank(sheet: Sheet, column: int) -> bool:
    return is_spare(sheet, column) and not any(map(is_number, sheet.first_cells(column)))


def points_of(sheet: Sheet, x: Match, xs: Array, values: Array) -> tuple[Array, Array]:
    """The points in rising x, without gaps or exact repeats. An x that comes twice is a jump."""
    rows = rows_with(sheet, {x.variable.name: xs}, [values])
    rows = rows[~np.isnan(values[rows])]
    steps = np.diff(xs[rows])
    is_ordered = (steps >= 0).all() or (steps <= 0).all()
    rows = rows[::-1] if is_ordered and (steps < 0).any() else rows
    rows = rows[np.argsort(xs[rows], kind="stable")]
    rows = rows[np.r_[True, (np.diff(xs[rows]) != 0) | (np.diff(values[rows]) != 0)]]
    repeats = np.diff(xs[rows]) == 0
    # Which of two values comes first shows only in a table that is in order.
    unclear = np.r_[False, repeats[1:] & repeats[:-1]][: len(repeats)] if is_ordered else repeats
    if unclear.any():
        row = rows[unclear.argmax() + 1]
        raise ModelError(
            f"{sheet.place(row)}{x.variable.name} = {xs[row]:g} comes again with another value; "
            "keep one sweep, in order"
        )
    return xs[rows], values[rows]


def read_curve(
    source: object, x: Quantity, value: Quantity, columns: Columns = None
) -> tuple[Array, Array]:
    """The points of a table over one axis, in their variables' units. See `points_of`."""
    example = f"{x.variable.name},{value.variable.name}"
    with open_curve(source, [x, value], columns, example) as sheet:
        matches = match_all(sheet, [x, value], columns)
        return points_of(sheet, matches[0], *read_matches(sheet, matches))
