"""Input tables as spreadsheets save them, and results as CSV."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._component import Variable
from ._errors import ModelError, shown, suggest
from ._files import FilePath, read_text
from ._schedule import INTERPOLATIONS

if TYPE_CHECKING:
    import xarray as xr

Line = tuple[int, list[str]]  # its number, and its cells

_TIME = Variable("time", "input", unit="s")
# "gear.ratio:continuous [1]"
_HEADING = re.compile(
    rf"'?(?P<name>.*?)(?::\s*(?P<how>{'|'.join(INTERPOLATIONS)}))?\s*(?P<unit>\[[^\[\]]*\]|\([^()]*\))?",
    re.I | re.S,
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.I | re.A)
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Not a spreadsheet's #N/A, #DIV/0! or ####, which stand where a value should.
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]?$)|#$")
_BOOLEANS = {"true": 1.0, "false": 0.0}
_UNIT_SPELLINGS = {"": "1", "-": "1", "sec": "s", "seconds": "s", "bool": "1", "boolean": "1"}


def _parse_heading(cell: str) -> dict[str, str]:
    match = _HEADING.fullmatch(cell)
    assert match, "the pattern takes any text"
    return match.groupdict("")


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _COMMENT.match(cells[0]):
            yield reader.line_num, cells


def _find_table(text: str) -> tuple[str, list[Line]]:
    """The delimiter, and the lines from the header on. Anything above the header is a title."""
    for delimiter in ",;\t":
        try:
            lines = list(_lines(text, delimiter))
        except csv.Error as error:
            raise ModelError(f"{error}; look for an unclosed quote") from None
        for start, (_, cells) in enumerate(lines):
            if len(cells) > 1 and "time" in (
                _parse_heading(cell)["name"].lower() for cell in cells
            ):
                return delimiter, lines[start:]
    raise ModelError("has no header; start it with a row such as `time,engine.throttle`")


def _unit_problem(stated: str, variable: Variable) -> str | None:
    def plain(unit: str) -> str:
        letters = re.sub(r"[\s.·*^\[\]()]", "", unit.lower()).replace("²", "2")
        return _UNIT_SPELLINGS.get(letters, letters)

    if plain(stated) == plain(variable.unit or ""):
        return None
    wanted = f"in {variable.unit}" if variable.unit else "as a plain number"
    return f"{variable.name} is in {shown(stated)}, which is not converted; give it {wanted}"


def _match_columns(header: Line, settable: Mapping[str, Variable]) -> list[tuple[Variable, str]]:
    """Each column's variable, and how it is interpolated if the heading says."""
    known = {"time": _TIME, **settable}
    by_loose_name: dict[str, list[Variable]] = {}
    for name, variable in known.items():
        by_loose_name.setdefault(name.lower().replace("_", ""), []).append(variable)
    columns: list[tuple[Variable, str]] = []
    problems = []
    for cell in header[1]:
        heading = _parse_heading(cell)
        name = heading["name"]
        matches = (
            [known[name]] if name in known else by_loose_name.get(name.lower().replace("_", ""), [])
        )
        if len(matches) != 1:
            problems.append(f"column {shown(cell)} matches no input; {suggest(name, known)}")
        elif any(variable is matches[0] for variable, _ in columns):
            problems.append(f"{matches[0].name} has two columns; keep one")
        elif heading["unit"] and (problem := _unit_problem(heading["unit"], matches[0])):
            problems.append(problem)
        else:
            columns.append((matches[0], heading["how"].lower()))
    if problems:
        raise ModelError(*problems).within(f"line {header[0]}")
    return columns


def _is_units_row(cells: Sequence[str], time_column: int) -> bool:
    """It has text for a time, and no number but the unit 1."""
    is_number = [bool(_NUMBER.fullmatch(cell.replace(",", "."))) for cell in cells]
    has_values = any(number and cell != "1" for number, cell in zip(is_number, cells, strict=True))
    return (
        time_column < len(cells)
        and bool(cells[time_column])
        and not (is_number[time_column] or has_values)
    )


def _uses_decimal_commas(delimiter: str, lines: Sequence[Line]) -> bool:
    cells = [(number, cell) for number, row in lines for cell in row]
    commas = [(number, cell) for number, cell in cells if "," in cell]
    if not commas:
        return False
    has_points = any("." in cell for _, cell in cells)
    may_be_grouped = delimiter != ";" and all(_GROUPED_OR_DECIMAL.fullmatch(c) for _, c in commas)
    if has_points or may_be_grouped:
        raise ModelError(
            f"line {commas[0][0]}: the comma in {shown(commas[0][1])} could mark decimals or "
            "thousands; use one decimal mark throughout, and none for thousands"
        )
    return True


def _value(cell: str, variable: Variable, decimal_commas: bool) -> float:
    text = (cell.replace(",", ".") if decimal_commas else cell).replace("−", "-").lower()
    if text in _BOOLEANS and variable is not _TIME:
        value = _BOOLEANS[text]
    elif _NUMBER.fullmatch(text):
        value = float(text)
    else:
        raise ModelError(f"{variable.name} = {shown(cell)}: give a number in every cell")
    if mend := variable.fault(value):
        raise ModelError(f"{variable.name} = {cell}: {mend}")
    return value


def _read_table(text: str, settable: Mapping[str, Variable]) -> dict[str, Any]:
    delimiter, (header, *lines) = _find_table(text)
    columns = _match_columns(header, settable)
    variables = [variable for variable, _ in columns]
    time_column = variables.index(_TIME)
    if lines and _is_units_row(lines[0][1], time_column):
        (number, units), *lines = lines
        for unit, variable in zip(units, variables, strict=False):
            if unit not in ("", "-") and (problem := _unit_problem(unit, variable)):
                raise ModelError(f"line {number}: {problem}")
    if not lines:
        raise ModelError(f"has no rows under its header on line {header[0]}; add some")

    decimal_commas = _uses_decimal_commas(delimiter, lines)
    rows, last_time = [], -math.inf
    for number, cells in lines:
        try:
            if len(cells) != len(columns):
                raise ModelError(
                    f"has {len(cells)} values for {len(columns)} columns; give one each"
                )
            rows.append(
                [_value(c, v, decimal_commas) for c, v in zip(cells, variables, strict=True)]
            )
            if rows[-1][time_column] < last_time:
                raise ModelError(
                    f"time = {cells[time_column]}: is before the row above; sort the rows"
                )
        except ModelError as error:
            raise error.within(f"line {number}") from None
        last_time = rows[-1][time_column]
    values = list(zip(*rows, strict=True))
    return {
        variable.name: (values[time_column], values[n], *([how] if how else []))
        for n, (variable, how) in enumerate(columns)
        if n != time_column
    }


def read_input_table(path: FilePath, settable: Mapping[str, Variable]) -> dict[str, Any]:
    """A (times, values) pair for each column beside `time`, as `simulate` takes them."""
    text = read_text(path)
    try:
        return _read_table(text, settable)
    except ModelError as error:
        raise error.within(path) from None


def result_csv(result: "xr.Dataset") -> bytes:
    """Numbers keep every digit, and Booleans are 0 or 1."""
    names = ["time", *map(str, result.data_vars)]
    columns = [result[name].values for name in names]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    writer.writerow("'" + name if name[0] in "=+-@" else name for name in names)
    lists = [
        (column.astype(int) if column.dtype == bool else column).tolist() for column in columns
    ]
    writer.writerows(zip(*lists, strict=True))
    return text.getvalue().encode()
