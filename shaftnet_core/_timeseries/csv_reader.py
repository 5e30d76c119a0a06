"""Numbers as spreadsheets write them, in whatever locale.

A table of numbers as people save it. Every reader of CSV files stands on this one.
"""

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

_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.I | re.A)
_BOOLEANS = {"true": 1.0, "false": 0.0}
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ \xa0\u202f\u2009'’]\d{3})+([.,]\d*)?", re.A)
# By the mark between thousands.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.A),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?", re.A),
}
_OTHER = {",": ".", ".": ","}


@dataclass(frozen=True)
class Numerals:
    """The marks that one file uses."""

    decimal: str = "."
    has_thousands: bool = False

    def read(self, cell: str, *, is_ratio: bool = False) -> float | None:
        """A ratio has no unit, so it may be TRUE, FALSE or a percentage."""
        if self.decimal == "." and _PLAIN.fullmatch(cell):
            return float(cell)
        text, divisor = cell.replace("−", "-"), 1
        if is_ratio and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if is_ratio and text.endswith("%"):
            text, divisor = text[:-1].rstrip(), 100
        other = _OTHER[self.decimal]
        if _SPACED.fullmatch(text):
            text = re.sub(r"[^\d.,+-]", "", text)
        elif self.has_thousands and _GROUPED[other].fullmatch(text):
            text = text.replace(other, "")
        if other in text or not _PLAIN.fullmatch(text := text.replace(",", ".")):
            return None
        return float(text) / divisor


_STYLES = (Numerals(".", True), Numerals(",", True))


def is_number(cell: str) -> bool:
    """In any locale."""
    return any(style.read(cell.removesuffix("%").rstrip()) is not None for style in _STYLES)


def find_numerals(cells: Iterable[tuple[int, str]], delimiter: str) -> Numerals:
    """From each cell with its line. Raises where a mark could be for decimals or thousands."""
    first: dict[str, tuple[int, str]] = {}
    decimal_marks = set()
    for line, whole in cells:
        cell = whole.replace("−", "-")
        for mark, other in _OTHER.items():
            if mark not in cell or (mark in decimal_marks and other not in cell):
                continue
            if not is_number(cell):
                break
            first.setdefault(mark, (line, whole))
            if not _GROUPED[mark].fullmatch(cell):
                decimal_marks.add(mark)
            elif other in cell or cell.count(mark) > 1:
                return Numerals(other, has_thousands=True)
    # Commas part the cells where points mark decimals, and semicolons where commas do.
    usual = {",": ".", ";": ","}.get(delimiter)
    if not first:
        return Numerals()
    if len(first) == 1 and (decimal_marks or usual in first):
        return Numerals(next(iter(first)))
    mark = "," if "," in first else "."
    line, cell = first[mark]
    raise ModelError(
        f"line {line}: the {'comma' if mark == ',' else 'point'} in {short_repr(cell)} could mark "
        "decimals or thousands; use one decimal mark throughout, and none for thousands"
    )


TIME = Variable("time", "input", unit="s")
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 1000
_UNIT = re.compile(r"(\[[^\[\]]*\]|\([^()]*\))$")
# Not a spreadsheet's #N/A, #DIV/0! or ####, which stand where a value should.
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]?$)|#$")
_UNIT_SPELLINGS = {
    **dict.fromkeys(("", "-", "bool", "boolean"), "1"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("1/min", "rev/min", "r/min", "min-1"), "rpm"),
}


class Line(NamedTuple):
    number: int
    cells: list[str]


class Rows:
    """Each row is kept as one string, which takes a fifth of the memory of its cells."""

    def __init__(self, lines: Iterable[Line]) -> None:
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
    """`time [s]`, or a name behind the apostrophe that keeps it text in a spreadsheet."""
    unit = match[0] if (match := _UNIT.search(cell)) else ""
    return Heading(cell.removesuffix(unit).strip().removeprefix("'"), unit)


def loosely(name: str) -> str:
    """What the spellings of one name have in common."""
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
class Table:
    """The cells of a file, as text."""

    delimiter: str
    header: Line
    units: Line | None
    rows: Rows

    @property
    def headings(self) -> list[Heading]:
        return [heading(cell) for cell in self.header.cells]

    def numerals(self, columns: Sequence[int], in_header: Sequence[str] = ()) -> Numerals:
        def cells() -> Iterator[tuple[int, str]]:
            yield from ((self.header.number, cell) for cell in in_header)
            for number, row in self.rows:
                for column in columns:
                    if column < len(row):
                        yield number, row[column]

        return find_numerals(cells(), self.delimiter)

    def read(
        self, variables: Mapping[int, Variable], numerals: Numerals | None = None
    ) -> list[tuple[float, ...]]:
        """These columns' values, each as its variable takes them. `TIME` must not fall."""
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
        numerals = numerals or self.numerals(list(variables))
        width, needed = len(self.header.cells), max(variables) + 1
        columns: list[list[float]] = [[] for _ in variables]
        for number, cells in self.rows:
            try:
                if not needed <= len(cells) <= width:
                    raise ModelError(f"has {len(cells)} values for {width} columns; give one each")
                for values, (column, variable) in zip(columns, variables.items(), strict=True):
                    value = _value(cells[column], variable, numerals)
                    if variable is TIME and values and value < values[-1]:
                        raise ModelError(
                            f"time = {cells[column]}: is before the row above; sort the rows"
                        )
                    values.append(value)
            except ModelError as error:
                raise error.within(f"line {number}") from None
        return [tuple(values) for values in columns]


def _value(cell: str, variable: Variable, numerals: Numerals) -> float:
    value = numerals.read(cell, is_ratio=variable.unit in (None, "", "1"))
    if value is None:
        raise ModelError(f"{variable.name} = {short_repr(cell)}: give a number in every cell")
    if hint := variable.fault(value):
        raise ModelError(f"{variable.name} = {short_repr(cell).strip(chr(39))}: {hint}")
    return value


def _lines(text: str, delimiter: str) -> Iterator[Line]:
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
                yield Line(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise ModelError(f"line {start}: {error}; look for an unclosed quote") from None


def _is_data(cells: Sequence[str]) -> bool:
    return is_number(cells[0]) or 2 * sum(map(is_number, cells)) > len(cells)


def _find_header(text: str, delimiter: str, is_header: Callable[[list[str]], bool]) -> Line | None:
    """The last line before the numbers that could be one, since a title may look like one too."""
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
    """It has no value but the unit 1, and is not a row of values that lacks some."""
    values = [cell for cell in cells if is_number(cell) or cell.lower() in ("true", "false")]
    words = [cell for cell in cells if cell and cell not in values]
    is_missing = any(word.startswith("#") or word.lower() in ("nan", "n/a") for word in words)
    return bool(words) and set(values) <= {"1"} and not is_missing


def _from_header(text: str, delimiter: str, header: Line) -> Iterator[Line]:
    """Without the columns that are empty from top to bottom."""

    def lines() -> Iterator[Line]:
        return (line for line in _lines(text, delimiter) if line.number >= header.number)

    if empty := {column for column, cell in enumerate(header.cells) if not cell}:
        empty -= {column for _, cells in lines() for column, cell in enumerate(cells) if cell}
    if not empty:
        return lines()
    return (Line(at, [c for n, c in enumerate(cells) if n not in empty]) for at, cells in lines())


def parse_table(text: str, is_header: Callable[[list[str]], bool], example: str) -> Table:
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
    rows = Rows(chain(first, rest))
    if not rows.numbers:
        raise ModelError(f"has no rows under its header on line {header.number}; add some")
    return Table(delimiter, header, units, rows)


@contextlib.contextmanager
def open_table(
    path: FilePath, is_header: Callable[[list[str]], bool], example: str
) -> Iterator[Table]:
    """A ModelError raised inside gets the file's name."""
    text = read_text(path, MOST_TABLE_BYTES)
    try:
        yield parse_table(text, is_header, example)
    except ModelError as error:
        raise error.within(path) from None


def has_column(*names: str) -> Callable[[list[str]], bool]:
    wanted = set(map(loosely, names))
    return lambda cells: any(loosely(heading(cell).name) in wanted for cell in cells)
