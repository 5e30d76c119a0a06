"""Values over two axes, such as a map of torque over rpm and throttle."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError, short_repr
from .columns import (
    Columns,
    Match,
    Names,
    checked_columns,
    column_of,
    header_test,
    in_unit,
    is_spare,
    label,
    listing,
    read_matches,
    stated_unit,
    target_of,
)
from .headings import Heading, converts, heading, suffixes
from .lookups import (
    Quantity,
    check_unit_is_clear,
    header_of,
    how_to_pick,
    is_blank,
    match_all,
    mentions,
)
from .number_format import NumberFormat, is_number
from .sheet import Sheet
from .sources import open_sheet
from .text_sheet import TextSheet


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
    filled = [n for n in range(len(sheet.headings)) if not is_blank(sheet, n)]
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
            + how_to_pick(sheet, first, axes[0].variable.name)
            + f', or likewise "{axes[1].variable.name}"'
        )
    (axis,) = named
    sheet.headings = [down if n == first else head for n, head in enumerate(sheet.headings)]
    _, given = stated.get(axis.variable.name, ("", None))
    unit = (given and given.unit) or stated_unit(sheet, first, axis.variable, None)
    match = Match(first, axis.variable, unit)
    if not given:
        check_unit_is_clear(sheet, match, axis, down.name)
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
        if _axis_text(head.text, (x, y))[0] or not is_blank(sheet, n)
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
