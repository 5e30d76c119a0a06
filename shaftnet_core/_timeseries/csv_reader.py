"""The one CSV reader. It finds the delimiter, header and units of a table as people save it."""

import contextlib
import csv
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from .._base.errors import ModelError, short_repr
from .._base.files import FilePath, read_text
from .._base.limits import MOST_TABLE_BYTES
from .._base.variable import Variable
from .number_format import NumberFormat, find_number_format, is_number

TIME = Variable("time", "input", unit="s")
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 1000
_UNIT = re.compile(r"(\[[^\[\]]*\]|\([^()]*\))$")
# A comment starts with #. A spreadsheet's #N/A, #DIV/0! and #### are bad values, not comments.
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]?$)|#$")
_UNIT_SPELLINGS = {
    **dict.fromkeys(("", "-", "bool", "boolean"), "1"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("1/min", "rev/min", "r/min", "min-1"), "rpm"),
}


class CsvLine(NamedTuple):
    number: int
    cells: list[str]


class CsvRows:
    """Each row is kept as one string, which takes a fifth of the memory of its cells."""

    def __init__(self, lines: Iterable[CsvLine]) -> None:
        self.numbers, self._texts = array("q"), []
        for number, cells in lines:
            self.numbers.append(number)
            self._texts.append("\0".join(cells))

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return zip(self.numbers, (text.split("\0") for text in self._texts), strict=True)


class Heading(NamedTuple):
    name: str
    # With its brackets, or empty.
    unit: str


def heading(cell: str) -> Heading:
    """Splits a cell such as `time [s]`, and drops a spreadsheet's leading apostrophe."""
    unit = match[0] if (match := _UNIT.search(cell)) else ""
    return Heading(cell.removesuffix(unit).strip().removeprefix("'"), unit)


def normalised(name: str) -> str:
    """A name without letter case, spaces or underscores, for comparing spellings."""
    return re.sub(r"[\s_]", "", name.casefold())


def _plain_unit(unit: str) -> str:
    letters = re.sub(r"[\s.·⋅*^\[\]()]|(?<=[a-z])-(?=[a-z])", "", unit.lower()).replace("²", "2")
    return _UNIT_SPELLINGS.get(letters, letters)


def check_unit(line: int, stated: str, variable: Variable) -> None:
    if stated in ("", "-") or _plain_unit(stated) == _plain_unit(variable.unit or ""):
        return
    wanted = f"in {variable.unit}" if variable.unit else "as a plain number"
    raise ModelError(
        f"line {line}: {variable.name} is in {short_repr(stated)}, which is not converted; "
        f"give it {wanted}"
    )


@dataclass(frozen=True)
class CsvTable:
    """The cells of a file, as text."""

    delimiter: str
    header: CsvLine
    units: CsvLine | None
    rows: CsvRows

    @property
    def headings(self) -> list[Heading]:
        return [heading(cell) for cell in self.header.cells]

    def number_format(self, columns: Sequence[int], in_header: Sequence[str] = ()) -> NumberFormat:
        def cells() -> Iterator[tuple[int, str]]:
            yield from ((self.header.number, cell) for cell in in_header)
            for number, row in self.rows:
                for column in columns:
                    if column < len(row):
                        yield number, row[column]

        return find_number_format(cells(), self.delimiter)

    def read(
        self, variables: Mapping[int, Variable], number_format: NumberFormat | None = None
    ) -> list[tuple[float, ...]]:
        """The values of these columns, checked against their variables. `TIME` must not fall."""
        if self.units and all(self.units.cells[n : n + 1] == ["1"] for n in variables):
            raise ModelError(
                f"line {self.units.number}: could hold units or values; write 1.0 for a value, "
                "and - for no unit"
            )
        for column, variable in variables.items():
            if (cell := self.header.cells[column]).removeprefix("'") != variable.name:
                check_unit(self.header.number, heading(cell).unit, variable)
            if self.units and column < len(self.units.cells):
                check_unit(self.units.number, self.units.cells[column], variable)
        number_format = number_format or self.number_format(list(variables))
        width, needed = len(self.header.cells), max(variables) + 1
        columns: list[list[float]] = [[] for _ in variables]
        for number, cells in self.rows:
            try:
                if not needed <= len(cells) <= width:
                    raise ModelError(f"has {len(cells)} values for {width} columns; give one each")
                for values, (column, variable) in zip(columns, variables.items(), strict=True):
                    value = _value(cells[column], variable, number_format)
                    if variable is TIME and values and value < values[-1]:
                        raise ModelError(
                            f"time = {cells[column]}: is before the row above; sort the rows"
                        )
                    values.append(value)
            except ModelError as error:
                raise error.within(f"line {number}") from None
        return [tuple(values) for values in columns]


def _value(cell: str, variable: Variable, number_format: NumberFormat) -> float:
    value = number_format.read(cell, is_ratio=variable.unit in (None, "", "1"))
    if value is None:
        raise ModelError(f"{variable.name} = {short_repr(cell)}: give a number in every cell")
    if hint := variable.hint_for(value):
        raise ModelError(f"{variable.name} = {short_repr(cell).strip(chr(39))}: {hint}")
    return value


def _lines(text: str, delimiter: str) -> Iterator[CsvLine]:
    pieces = (match[0] for match in re.finditer(r".+\n?|\n", text))
    reader = csv.reader(pieces, delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells and _COMMENT.match(cells[0]):
                if reader.line_num > start:
                    raise csv.Error("a comment runs on past its line")
            elif cells:
                yield CsvLine(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise ModelError(f"line {start}: {error}; look for an unclosed quote") from None


def _is_data(cells: Sequence[str]) -> bool:
    return is_number(cells[0]) or 2 * sum(map(is_number, cells)) > len(cells)


def _find_header(
    text: str, delimiter: str, is_header: Callable[[list[str]], bool]
) -> CsvLine | None:
    """The last line before the numbers that `is_header` accepts, as a title may pass it too."""
    header = None
    # With the wrong delimiter, quotes may not pair up.
    with contextlib.suppress(ModelError):
        for line in islice(_lines(text, delimiter), _MOST_TITLE_LINES):
            cells = list(dropwhile(lambda cell: not cell, line.cells))
            if len(cells) > 1 and is_header(cells):
                header = line
            elif header and _is_data(cells):
                break
    return header


def _is_units_row(cells: Sequence[str]) -> bool:
    """Whether it has words and no number but the unit 1. NaN or #N/A marks a row of values."""
    values = [cell for cell in cells if is_number(cell) or cell.lower() in ("true", "false")]
    words = [cell for cell in cells if cell and cell not in values]
    is_missing = any(word.startswith("#") or word.lower() in ("nan", "n/a") for word in words)
    return bool(words) and set(values) <= {"1"} and not is_missing


def _from_header(text: str, delimiter: str, header: CsvLine) -> Iterator[CsvLine]:
    """The lines from the header on, without the columns that are empty from top to bottom."""

    def lines() -> Iterator[CsvLine]:
        return (line for line in _lines(text, delimiter) if line.number >= header.number)

    if empty := {column for column, cell in enumerate(header.cells) if not cell}:
        empty -= {column for _, cells in lines() for column, cell in enumerate(cells) if cell}
    if not empty:
        return lines()
    return (
        CsvLine(at, [c for n, c in enumerate(cells) if n not in empty]) for at, cells in lines()
    )


def parse_table(text: str, is_header: Callable[[list[str]], bool], example: str) -> CsvTable:
    """Anything above the header is a title. `example` is a header for the error message."""
    # NumPy writes the header as the last of some comments at the top.
    for lines in (text, re.sub(r"\A((?:#[^\n]*+\n(?=#))*+)#", r"\1", text)):
        if found := {d: line for d in _DELIMITERS if (line := _find_header(lines, d, is_header))}:
            break
    else:
        raise ModelError(f"has no header; start it with a row such as `{example}`")
    delimiter = max(found, key=lambda d: (found[d].number, len(found[d].cells)))
    rest = _from_header(lines, delimiter, found[delimiter])
    header, first = next(rest), list(islice(rest, 1))
    units = first.pop() if first and _is_units_row(first[0].cells) else None
    rows = CsvRows(chain(first, rest))
    if not rows.numbers:
        raise ModelError(f"has no rows under its header on line {header.number}; add some")
    return CsvTable(delimiter, header, units, rows)


@contextlib.contextmanager
def open_table(
    path: FilePath, is_header: Callable[[list[str]], bool], example: str
) -> Iterator[CsvTable]:
    """A ModelError raised inside gets the file's name."""
    text = read_text(path, MOST_TABLE_BYTES)
    try:
        yield parse_table(text, is_header, example)
    except ModelError as error:
        raise error.within(path) from None


def has_column(*names: str) -> Callable[[list[str]], bool]:
    wanted = set(map(normalised, names))
    return lambda cells: any(normalised(heading(cell).name) in wanted for cell in cells)
