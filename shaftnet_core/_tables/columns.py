"""Matches a table's columns to variables, and reads them in those variables' units."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError, first_few, short_repr, suggest
from .._base.variable import Variable, suggest_settable
from .headings import Heading, converter, converts, heading, normalised, suffixes, unit_in_name
from .number_format import is_number
from .sheet import GAPS, TIME, BadCellError, Kind, Sheet
from .text_layout import IsHeader

# From a heading, or a column's number from 1, to a variable's name. Either may end in a [unit].
Columns = Mapping[str, str] | Mapping[int, str] | Mapping[str | int, str] | None

TIME_SPELLINGS = ("timestamp", "timestamps", "datetime", "date/time", "elapsedtime", "zeit")
# A heading may end in its interpolation, as "gear.ratio:continuous".
_INTERPOLATION = re.compile(r":\s*(continuous|discrete)$", re.IGNORECASE)
_MOST_HEADINGS_LISTED = 20


class Match(NamedTuple):
    column: int
    variable: Variable
    # The unit that the table or the user states for the column, if any.
    unit: str = ""
    # "continuous" or "discrete", if stated.
    interpolation: str = ""


class Names:
    """Finds the variable that a heading names, in any letter case and with any unit."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self.variables = variables
        self._loosely: dict[str, list[Variable]] = {}
        for name, variable in variables.items():
            self._loosely.setdefault(normalised(name), []).append(variable)

    def _named(self, name: str) -> Variable | None:
        found = self._loosely.get(normalised(name), [])
        return self.variables.get(name) or (found[0] if len(set(found)) == 1 else None)

    def exactly(self, head: Heading) -> Match | None:
        """The match's column is left for the caller to fill in."""
        # A name may itself end in brackets, as `u[1]` does.
        for whole in (head.text, head.text.removeprefix("'")):
            if variable := self.variables.get(whole) or (head.unit and self._named(whole)):
                return Match(-1, variable)
        name, *how = _INTERPOLATION.split(head.name)
        if variable := self._named(name.strip()):
            return Match(-1, variable, head.unit, "".join(how).lower())
        if how and (match := self.exactly(heading(name.strip()))):
            return match._replace(interpolation=how[0].lower())
        if (marked := _INTERPOLATION.search(head.text)) and marked.start():
            match = self.exactly(heading(head.text[: marked.start()].strip()))
            return match and match._replace(interpolation=marked[1].lower())
        return None

    def with_suffix(self, head: Heading) -> Match | None:
        for stem, unit in suffixes(head.name):
            if (variable := self._named(stem)) and converts(unit, variable.unit):
                return Match(-1, variable, head.unit or unit)
        return None

    def find(self, head: Heading) -> Match | None:
        return self.exactly(head) or self.with_suffix(head)


def header_test(names: Iterable[str], columns: Columns = None) -> IsHeader:
    """Accepts a line that has one of these names, or one of the headings that are picked."""
    picked = [heading(key).name for key in checked_columns(columns) if not is_number(key)]
    wanted = {normalised(name) for name in (*names, *picked) if name}

    def is_wanted(cell: str) -> bool:
        name = heading(cell).name
        stems = [stem for stem, _ in suffixes(name)] if normalised(name) not in wanted else [name]
        return any(normalised(stem) in wanted for stem in stems)

    return lambda cells: any(map(is_wanted, cells))


def checked_columns(columns: Any) -> dict[str, str]:
    if columns is None:
        return {}
    if not isinstance(columns, Mapping) or not all(isinstance(v, str) for v in columns.values()):
        raise ModelError(
            f"columns = {short_repr(columns)}: give each heading its variable, as "
            '{"n_mot [rpm]": "motor.drivenSpeed"}, with quotes around a heading that has a dot'
        )
    return {str(key).strip(): name.strip() for key, name in columns.items()}


def label(sheet: Sheet, column: int) -> str:
    text = sheet.headings[column].text
    return f"column {short_repr(text) if text else column + 1}"


def listing(sheet: Sheet) -> str:
    """What the table has, for a message."""
    texts = [short_repr(head.text) for head in sheet.headings if head.text]
    if not texts:
        return f"it has no header, and {len(sheet.headings)} columns"
    return f"its headings are {first_few(texts, _MOST_HEADINGS_LISTED)}"


def column_of(sheet: Sheet, key: str) -> tuple[int, str] | None:
    """The column that a heading or number picks, and the unit that the key states for it."""
    given = heading(key)
    for name, unit in ((key, ""), (given.name, given.unit)):
        for spelled in (str, normalised):
            for part in ("text", "name"):
                texts = (spelled(getattr(head, part)) for head in sheet.headings)
                found = [n for n, text in enumerate(texts) if name and text == spelled(name)]
                if len(found) > 1:
                    raise ModelError(
                        f"{sheet.place()}columns {found[0] + 1} and {found[1] + 1} are both "
                        f"headed {short_repr(name)}; pick one by its number"
                    )
                if found:
                    return found[0], unit
    if given.name.isdecimal() and len(given.name) < 9:
        if not 1 <= int(given.name) <= len(sheet.headings):
            raise ModelError(
                f"has no column {given.name}; give a number from 1 to {len(sheet.headings)}"
            )
        return int(given.name) - 1, given.unit
    return None


def stated_unit(sheet: Sheet, column: int, variable: Variable, in_heading: str | None) -> str:
    """The unit that the table gives a column. None for `in_heading` has it looked for there."""
    head = sheet.headings[column]
    if variable is TIME and sheet.is_clock(column):
        return "s"
    try:
        if in_heading is None:
            is_index = head.unit.isdecimal() and head.unit != "1"
            in_heading = "" if is_index else head.unit
            if not in_heading and not head.unit_below:
                in_heading = unit_in_name(head.name, variable.unit)
        units = [unit for unit in (in_heading, head.unit_below) if unit]
        if len({converter(unit, variable.unit) for unit in units}) > 1:
            raise ValueError(f"it is said to be in both {units[0]} and {units[1]}")
    except ValueError as hint:
        raise ModelError(
            f"{sheet.place()}{label(sheet, column)} as {variable.name}: {hint}. To overrule the "
            f'table, state the unit where you pick the column, as "{head.name or column + 1} '
            f'[{variable.unit or "-"}]"'
        ) from None
    return units[0] if units else ""


def target_of(key: str, target: str, names: Names, what: str) -> Match:
    """What one entry of `columns` says of its variable."""
    if match := names.exactly(heading(target)):
        return match
    raise ModelError(
        f"columns: {short_repr(target)}, for {short_repr(key)}, matches no {what}; "
        f"{suggest_settable(heading(target).name, names.variables)}"
    )


def picked(sheet: Sheet, columns: Columns, names: Names, what: str) -> list[Match]:
    """The columns that the user picks."""
    matches: dict[str, Match] = {}
    for key, target in checked_columns(columns).items():
        match = target_of(key, target, names, what)
        if not (found := column_of(sheet, key)):
            texts = [head.text for head in sheet.headings if head.text]
            hint = suggest(key, texts) if texts else "it has no header, so pick columns by number"
            raise ModelError(f"{sheet.place()}has no column {short_repr(key)}; {hint}")
        column, unit = found
        name, to_unit = match.variable.name, match.variable.unit
        try:
            if len({converter(each, to_unit) for each in (unit, match.unit) if each}) > 1:
                raise ValueError("states two units; keep one")
        except ValueError as hint:
            raise ModelError(f"columns: {short_repr(key)} as {name}: {hint}") from None
        if name in matches:
            raise ModelError(f"columns: {name} is given two columns; keep one")
        unit = unit or match.unit or stated_unit(sheet, column, match.variable, None)
        matches[name] = match._replace(column=column, unit=unit)
    return list(matches.values())


def placed(sheet: Sheet, column: int, match: Match) -> Match:
    """A match by heading, with its column and whatever unit stands below that."""
    unit = stated_unit(sheet, column, match.variable, match.unit)
    return match._replace(column=column, unit=unit)


def by_spelling(
    sheet: Sheet, variable: Variable, spellings: Sequence[str], taken: Iterable[Match] = ()
) -> Match | None:
    """The one column that is headed in one of these ways, of those not yet taken."""
    names, used = Names(dict.fromkeys(spellings, variable)), {match.column for match in taken}
    free = [(n, head) for n, head in enumerate(sheet.headings) if n not in used]
    for finder in (names.exactly, names.with_suffix):
        found = [(n, match) for n, head in free if (match := finder(head))]
        if len(found) > 1:
            raise ModelError(
                f"{sheet.place()}has {len(found)} columns headed {' or '.join(spellings)}; "
                f"give one, or pick it by its number, such as {found[0][0] + 1}"
            )
        if found:
            return placed(sheet, *found[0])
    return None


def time_by_another_name(sheet: Sheet, taken: Sequence[Match]) -> Match | None:
    for spelling in TIME_SPELLINGS:
        if match := by_spelling(sheet, TIME, [spelling], taken):
            return match
    used, short = {match.column for match in taken}, Names({"t": TIME})
    for column, head in enumerate(sheet.headings):
        if column not in used and (match := short.find(head)):
            # A capital T is a torque or a temperature, unless its unit is one of time.
            unit = match.unit or head.unit_below
            if converts(unit, "s") and (unit or head.name == "t"):
                return placed(sheet, column, match)
    clocks = [n for n in range(len(sheet.headings)) if sheet.is_clock(n)]
    return Match(clocks[0], TIME, "s") if len(clocks) == 1 else None


def is_spare(sheet: Sheet, column: int) -> bool:
    """Whether a column is empty, or holds remarks, dates or the numbers of the rows."""
    cells = [cell for cell in sheet.first_cells(column) if cell.lower() not in GAPS]
    text = sheet.headings[column].text
    if not any(is_number(cell) or cell.lower() in ("true", "false") for cell in cells):
        # A dot marks the misspelt name of a variable.
        return not re.search(r"\w\.\w", text)
    is_index = re.fullmatch(r"|#|index|idx|row|n[or]\.?|id|sample|unnamed: 0", text.lower())
    if not is_index or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    return bool((np.diff([int(cell) for cell in cells]) > 0).all())


def _kind(match: Match) -> Kind:
    if match.variable is TIME:
        return "time"
    if match.unit == "%":
        return "percent"
    return "ratio" if match.variable.unit in (None, "", "1") else "number"


def read_matches(sheet: Sheet, matches: Sequence[Match]) -> list[Array]:
    """The values in their variables' units, with NaN for a gap. A value is checked."""
    try:
        columns = sheet.read([(match.column, _kind(match)) for match in matches])
    except BadCellError as bad:
        name = next(match.variable.name for match in matches if match.column == bad.column)
        place = sheet.place(bad.row)
        raise ModelError(f"{place}{name} = {short_repr(bad.cell)}: {bad.hint}") from None
    for number, match in enumerate(matches):
        given = columns[number]
        if np.isnan(given).all():
            raise ModelError(
                f"{sheet.place()}{label(sheet, match.column)} has no values; fill or remove it"
            )
        columns[number] = values = in_unit(given, match.unit, match.variable)
        for row in _suspects(values):
            if hint := match.variable.hint_for(values[row]):
                raise ModelError(
                    f"{sheet.place(row)}{match.variable.name} = {given[row]:g}: {hint}"
                )
    return columns


def in_unit(values: Array, unit: str, variable: Variable) -> Array:
    convert = converter(unit, variable.unit)
    if convert == (1, 0):
        return values
    # Dividing gives 70 % and 300 ms the very bits of 0.7 and 0.3.
    divisor = round(1 / convert.scale)
    is_divided = not convert.offset and divisor > 1 and 1 / divisor == convert.scale
    with np.errstate(over="ignore"):
        return values / divisor if is_divided else convert(values)


def _suspects(values: Array) -> Iterator[int]:
    """If any value is bad, so is the least, the greatest, the nearest to 0 or the least whole."""
    with np.errstate(invalid="ignore"):
        fractions = np.nan_to_num(-np.abs(values - np.round(values)), nan=1)
    rows = {int(np.nanargmin(each)) for each in (values, -values, np.abs(values), fractions)}
    return (row for row in sorted(rows) if not np.isnan(values[row]))


def rows_with(sheet: Sheet, keys: Mapping[str, Array], others: Iterable[Array]) -> Any:
    """The rows that have their keys, such as `time`. One with values but no key is refused."""
    has_value: Any = False
    for values in others:
        has_value = has_value | ~np.isnan(values)
    has_keys: Any = True
    for name, values in keys.items():
        if (lacks := np.isnan(values) & has_value).any():
            place = sheet.place(int(lacks.argmax()))
            raise ModelError(f"{place}has values but no {name}; fill it in, or remove the row")
        has_keys = has_keys & ~np.isnan(values)
    return np.flatnonzero(has_keys)


def check_rising(sheet: Sheet, times: Array, rows: Any) -> None:
    if (falls := np.diff(times[rows]) < 0).any():
        row = rows[falls.argmax() + 1]
        raise ModelError(
            f"{sheet.place(row)}time = {times[row]:g}: is before the row above; sort the rows"
        )
