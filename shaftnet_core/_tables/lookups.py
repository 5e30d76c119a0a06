"""Values over one axis or two: curves and maps."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError, short_repr
from .._base.variable import Variable
from .columns import (
    Columns,
    Match,
    Names,
    by_spelling,
    checked_columns,
    column_of,
    header_test,
    in_unit,
    is_spare,
    label,
    listing,
    picked,
    read_matches,
    rows_with,
    stated_unit,
    target_of,
)
from .headings import Heading, converts, heading, normalised, suffixes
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
                f"be the {variable.name}; {_how_to_pick(sheet, found[0], variable.name)}"
            )
        if not found:
            return None
        name = free[found[0]].name
        only_unit = name if variable.unit and converts(name, variable.unit) else ""
        match = Match(found[0], variable, stated_unit(sheet, found[0], variable, None) or only_unit)
    _check_unit_is_clear(sheet, match, quantity, sheet.headings[match.column].name)
    return match


def _check_unit_is_clear(sheet: Sheet, match: Match, quantity: Quantity, name: str) -> None:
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
        + _how_to_pick(sheet, match.column, f"{variable.name} [{variable.unit or '-'}]")
    )


def _how_to_pick(sheet: Sheet, column: int, name: str) -> str:
    key = sheet.headings[column].text or str(column + 1)
    key = key.replace("\\", "\\\\")
    return f'write {{ file = "…", columns = {{ "{key}" = "{name}" }} }}'


def match_all(sheet: Sheet, quantities: Sequence[Quantity], columns: Columns) -> list[Match]:
    """A column for each: the one picked, or else headed so, or else the next of a bare table."""
    names = Names({each.variable.name: each.variable for each in quantities})
    matches = {m.variable.name: m for m in picked(sheet, columns, names, "column of this table")}
    filled = [n for n in range(len(sheet.headings)) if not _is_blank(sheet, n)]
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
            raise ModelError(
                f"{sheet.place()}has no column of {name}; {listing(sheet)}. To pick one, "
                + _how_to_pick(sheet, (free or [0])[0], name)
            )
    return [matches[each.variable.name] for each in quantities]


def _is_blank(sheet: Sheet, column: int) -> bool:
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
    with open_sheet(source, header_of([x, value], columns), example) as sheet:
        matches = match_all(sheet, [x, value], columns)
        return points_of(sheet, matches[0], *read_matches(sheet, matches))


def _axis_text(cell: str, axes: Sequence[Quantity]) -> tuple[str, str]:
    """The number and the unit in a heading such as `0.5`, `throttle=50%` or `3000 rpm`."""
    text = heading(cell).name
    for name in (name for axis in axes for name in axis.names):
        text = re.sub(rf"(?i)^{re.escape(name)}[\s_=:]*(?=[-+−.\d])", "", text)
    if is_number(text):
        return text, ""
    spaced = re.sub(r"(?<=\d)(?=[a-df-zA-DF-Z])", " ", text, count=1)
    return next(((stem, unit) for stem, unit in suffixes(spaced) if is_number(stem)), ("", ""))


def read_grid(
    source: object, x: Quantity, y: Quantity, value: Quantity, columns: Columns = None
) -> tuple[Array, Array, Array]:
    """A table over two axes: rising x, rising y, and values with a row for each x.

    It is either *long*, with a column for each of the three, or *wide*, with one axis down its
    first column and the other along its header.
    """
    axes, is_long = (x, y), header_of([x, y, value], columns)
    picks_corner = header_test([], columns)

    def is_header(cells: list[str]) -> bool:
        texts = [_axis_text(cell, axes)[0] for cell in cells[1:]]
        # A row of values whose first is wrong must not take the header's place, and a 1 alone
        # proves nothing: a row of units may hold it for "no unit".
        is_named = picks_corner(cells[:1]) or any(
            name in cells[0].lower() if len(name) > 2 else name == heading(cells[0]).name
            for axis in axes
            for name in axis.names
        )
        return (is_named and (all(texts) or bool(set(texts) - {"", "1"}))) or is_long(cells)

    names = [each.variable.name for each in (x, y, value)]
    example = f"{names[0]},0,0.5,1` or `{','.join(names)}"
    with open_sheet(source, is_header, example) as sheet:
        if isinstance(sheet, TextSheet) and _starts_with_an_axis(sheet, columns):
            sheet.take_first_row_as_header()
        if any(_axis_text(head.text, axes)[0] for head in sheet.headings[1:]) and not (
            len(checked_columns(columns)) == 3 and _are_all_there(sheet, columns)
        ):
            rows, points = _wide_points(sheet, x, y, value, columns)
        else:
            matches = match_all(sheet, [x, y, value], columns)
            points = read_matches(sheet, matches)
            rows = np.arange(len(points[0]))
        return _as_grid(sheet, names, rows, *points)


def _starts_with_an_axis(sheet: Sheet, columns: Columns) -> bool:
    """Whether a first row that looks like values is a header whose corner names no axis."""
    if any(head.text for head in sheet.headings):
        return False
    filled = [n for n in range(len(sheet.headings)) if not _is_blank(sheet, n)]
    if filled and not is_number(sheet.first_cells(filled[0])[0]):
        return True
    return len(filled) > 3 and sum(key[:1].isdecimal() for key in checked_columns(columns)) == 1


def _are_all_there(sheet: Sheet, columns: Columns) -> bool:
    return all(column_of(sheet, key) for key in checked_columns(columns))


def _down_axis(
    sheet: Sheet, first: int, axes: Sequence[Quantity], stated: Mapping[str, tuple[str, Match]]
) -> tuple[Quantity, Match, Heading]:
    """The axis in the first column, and what the corner cell says of the other."""
    corner = sheet.headings[first]
    # As in `rpm\\throttle` and `rpm / throttle`.
    names = "|".join(re.escape(name) for axis in axes for name in axis.names if len(name) > 2)
    pieces = re.split(rf"(?i)\s*(?:\\|/(?=\s*(?:{names})))\s*", corner.text, maxsplit=1)
    down, across = heading(pieces[0], corner.unit_below), heading("".join(pieces[1:]))
    named = [axis for axis in axes if axis.variable.name in down.text.lower()]
    named = named or [axis for axis in axes if mentions(down, axis)]
    if not named and (unit := down.unit or down.unit_below):
        named = [a for a in axes if a.variable.unit and converts(unit, a.variable.unit)]
    for axis in axes:
        key, match = stated.get(axis.variable.name, ("", None))
        if match and (column_of(sheet, key) or (-1,))[0] == first:
            named = [axis]
    if len(named) != 1:
        raise ModelError(
            f"{sheet.place()}the first column is headed {short_repr(corner.text)}; head it "
            f"`{axes[0].variable.name}` or `{axes[1].variable.name}`, or "
            + _how_to_pick(sheet, first, axes[0].variable.name)
        )
    (axis,) = named
    sheet.headings = [down if n == first else head for n, head in enumerate(sheet.headings)]
    _, given = stated.get(axis.variable.name, ("", None))
    unit = (given and given.unit) or stated_unit(sheet, first, axis.variable, None)
    match = Match(first, axis.variable, unit)
    if not given:
        _check_unit_is_clear(sheet, match, axis, down.name)
    return axis, match, across


def _wide_points(
    sheet: Sheet, x: Quantity, y: Quantity, value: Quantity, columns: Columns
) -> tuple[Any, list[Array]]:
    """Each point's row, and its x, y and value."""
    names = Names({each.variable.name: each.variable for each in (x, y, value)})
    stated = {}
    for key, target in checked_columns(columns).items():
        match = target_of(key, target, names, "axis or value of this table")
        stated[match.variable.name] = key, match._replace(unit=match.unit or heading(key).unit)
    kept = [
        n
        for n, head in enumerate(sheet.headings)
        if _axis_text(head.text, (x, y))[0] or not _is_blank(sheet, n)
    ]
    if len(kept) < 2:
        raise ModelError(f"{sheet.place()}has no values beside its axis; {listing(sheet)}")
    first, *others = kept
    if (
        others[1:]
        and is_spare(sheet, first)
        and not _axis_text(sheet.headings[others[0]].text, (x, y))[0]
    ):
        first, *others = others  # past the numbers of the rows
    down, down_match, corner = _down_axis(sheet, first, (x, y), stated)
    across = y if down is x else x
    units = {name: match.unit for name, (_, match) in stated.items()}
    texts = [_axis_text(sheet.headings[n].text, (x, y)) for n in others]
    matches = [down_match]
    for n, (text, _) in zip(others, texts, strict=True):
        if not text:
            raise ModelError(
                f"{sheet.place()}{label(sheet, n)}: head it with a value of {across.variable.name}"
            )
        in_heading = sheet.headings[n].unit
        is_of_axis = in_heading and not converts(in_heading, value.variable.unit)
        unit = units.get(value.variable.name) or stated_unit(
            sheet, n, value.variable, "" if is_of_axis else in_heading
        )
        matches.append(Match(n, value.variable, unit))
    if isinstance(sheet, TextSheet):
        sheet.numbers_in_header = [text for text, _ in texts]
    downs, *cells = read_matches(sheet, matches)
    style = sheet.number_format if isinstance(sheet, TextSheet) else NumberFormat()
    acrosses = []
    for match, (text, unit) in zip(matches[1:], texts, strict=True):
        in_heading = sheet.headings[match.column].unit
        unit = unit or ("" if converts(in_heading, value.variable.unit) else in_heading)
        unit = "%" if text.endswith("%") else units.get(across.variable.name) or unit or corner.unit
        number = style.read(text.removesuffix("%").rstrip())
        if number is None or not converts(unit, across.variable.unit):
            raise ModelError(
                f"{sheet.place()}{label(sheet, match.column)}: head it with a value of "
                f"{across.variable.name}" + (f", which {unit} does not measure" if unit else "")
            )
        acrosses.append(in_unit(np.array([number]), unit, across.variable)[0])
    if not np.isfinite(acrosses).all():
        raise ModelError(f"{sheet.place()}give finite values of {across.variable.name}")
    along = [np.tile(downs, len(cells)), np.repeat(acrosses, len(downs))]
    rows = np.tile(np.arange(len(downs)), len(cells))
    return rows, [*(along if down is x else along[::-1]), np.concatenate(cells)]


def _as_grid(
    sheet: Sheet, names: Sequence[str], rows: Any, xs: Array, ys: Array, values: Array
) -> tuple[Array, Array, Array]:
    has_keys = ~np.isnan(xs) & ~np.isnan(ys)
    if (lacks := ~has_keys & ~np.isnan(values)).any():
        n = lacks.argmax()
        raise ModelError(
            f"{sheet.place(rows[n])}has values but no {names[0 if np.isnan(xs[n]) else 1]}; fill "
            "it in, or remove the row"
        )
    cells: dict[tuple[float, float], float] = {}
    first_rows: dict[float, int] = {}
    for row, x, y, value in zip(
        *(a[has_keys].tolist() for a in (rows, xs, ys, values)), strict=True
    ):
        first_rows.setdefault(x, row)
        if not math.isnan(value) and cells.setdefault((x, y), value) != value:
            raise ModelError(
                f"{sheet.place(row)}{names[0]} = {x:g} at {names[1]} = {y:g} is given twice; "
                "keep one"
            )
    x_axis, y_axis = np.unique(xs[has_keys]), np.unique(ys[has_keys])
    for x in x_axis.tolist():
        for y in y_axis.tolist():
            if (x, y) not in cells:
                raise ModelError(
                    f"{sheet.place(first_rows[x])}{names[0]} = {x:g} has no {names[2]} at "
                    f"{names[1]} = {y:g}; give every {names[0]} at every {names[1]}"
                )
    return x_axis, y_axis, np.array([[cells[x, y] for y in y_axis] for x in x_axis])
