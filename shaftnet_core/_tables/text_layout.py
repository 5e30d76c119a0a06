"""Finds the delimiter, the header and the row of units in a text table as people save it."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, islice, pairwise
from typing import NamedTuple

from .._base.errors import ModelError
from .._base.units import is_unit
from .clock import is_stamp
from .headings import heading
from .number_format import is_number
from .sheet import GAPS

MOST_TITLE_LINES = 1000
_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 20
# A spreadsheet's #N/A, #DIV/0!, #¡REF! and ####, in any language.
_ERROR = re.compile(r"##+|#[A-Z/0]+[!?]?")
_FOREIGN_ERROR = re.compile(r"#[¡¿]?[^\W\da-z][^\sa-z]*")
_QUANTITY = re.compile(r"([-+−]?[\d.,]++)\s?((?:[^\W\d]|°).*)")

IsHeader = Callable[[list[str]], bool]


class Line(NamedTuple):
    number: int
    # Without the empty ones at its end.
    cells: list[str]
    # With them.
    width: int


class Layout(NamedTuple):
    delimiter: str
    header: Line | None
    units: Line | None
    # The number of the line at which the values start, at the earliest.
    start: int


def _is_comment(cells: Sequence[str]) -> bool:
    first = cells[0]
    if first.startswith("```"):  # pasted from a page
        return True
    if not first.startswith("#") or _ERROR.fullmatch(first):
        return False
    is_error = _FOREIGN_ERROR.fullmatch(first) and (first[-1] in "!?" or "/" in first)
    return not (is_error and any(map(is_number, cells[1:])))


def split_lines(texts: Iterable[str], delimiter: str, start: int = 1) -> Iterator[Line]:
    """The lines that are neither empty nor comments, from line number `start` on."""
    rest = islice(texts, start - 1, None)
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
    number = start
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            while cells and not cells[-1]:
                cells.pop()
            if cells and _is_comment(cells):
                if start + reader.line_num > number + 1:
                    raise csv.Error("a comment runs on past its line")
            elif cells:
                yield Line(number, cells, len(raw))
            number = start + reader.line_num
    except csv.Error as error:
        raise ModelError(f"line {number}: {error}; look for an unclosed quote") from None


def _top(texts: Sequence[str], delimiter: str) -> Iterator[Line]:
    # With the wrong delimiter, quotes may not pair up.
    with contextlib.suppress(ModelError):
        yield from islice(split_lines(texts, delimiter), MOST_TITLE_LINES + 2)


def _filled(line: Line) -> list[str]:
    return list(dropwhile(lambda cell: not cell, line.cells))


def unit_in_cell(cell: str) -> str:
    """The unit of a cell such as `30 Nm`, or nothing."""
    match = _QUANTITY.fullmatch(cell)
    return match[2] if match and is_number(match[1]) and is_unit(match[2]) else ""


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_stamp(cell) or bool(unit_in_cell(cell))


def _is_data(cells: Sequence[str]) -> bool:
    return _is_value(cells[0]) or 2 * sum(map(_is_value, cells)) > len(cells)


def _is_units_row(cells: Sequence[str]) -> bool:
    """Whether it has words and no number but the unit 1. NaN or #N/A marks a row of values."""
    values = [cell for cell in cells if _is_value(cell) or cell.lower() in ("true", "false")]
    words = [cell for cell in cells if cell and cell not in values]
    is_missing = any(word.startswith("#") or word.lower() in ("nan", "n/a") for word in words)
    return bool(words) and set(values) <= {"1"} and not is_missing


def _by_names(texts: Sequence[str], delimiter: str, is_header: IsHeader) -> Layout | None:
    """The last line before the numbers that `is_header` accepts, as a title may pass it too."""
    header, below = None, None
    for line in _top(texts, delimiter):
        cells = _filled(line)
        # The `rpm` in a row of units is no heading.
        are_units: bool = bool(header) and not below and all(_is_unit(cell) for cell in cells)
        if len(cells) > 1 and is_header(cells) and not are_units and not any(map(is_stamp, cells)):
            header, below = line, None
        elif header:
            below = below or line
            if _is_data(cells):
                break
    if not header:
        return None
    units = below if below and _is_units_row(below.cells) else None
    return Layout(delimiter, header, units, (units or header).number + 1)


def _by_shape(texts: Sequence[str], delimiter: str) -> Layout | None:
    """Where no heading is known, the header is what stands right above the numbers."""
    lines = list(_top(texts, delimiter))

    def is_row(line: Line) -> bool:
        return len(_filled(line)) > 1 and _is_data(_filled(line))

    last = lines[-_ROWS_SAMPLED:]
    if not any(map(is_row, last[-3:])):
        return None
    pairs = enumerate(pairwise([*lines, lines[-1]]))
    first = next((n for n, (line, below) in pairs if is_row(line) and _has_value(below)), None)
    if first is None:
        return None
    # A row with a bad or missing cell is no header.
    while first and lines[first - 1].width == lines[first].width and _is_damaged(lines[first - 1]):
        first -= 1
    above = [line for line in lines[max(first - 2, 0) : first] if len(_filled(line)) > 1]
    header, units = (above[-1] if above else None), None
    if len(above) == 2 and _is_units_row(above[1].cells) and _has_units(above[1]):
        header, units = above
    if header and len(header.cells) < len(lines[first].cells) and delimiter == " ":
        header = None  # a title, which the spaces have cut up
    return Layout(delimiter, header, units, (units or header or lines[first]).number + bool(header))


def _has_value(line: Line) -> bool:
    return any(map(_is_value, line.cells))


def _is_damaged(line: Line) -> bool:
    return any(map(is_number, line.cells)) or all(cell.lower() in GAPS for cell in line.cells)


def _is_unit(cell: str) -> bool:
    unit = heading("", cell).unit_below
    return not unit or is_unit(unit)


def _has_units(line: Line) -> bool:
    cells = [cell for cell in line.cells if cell]
    return 2 * sum(map(_is_unit, cells)) > len(cells)


def _rejoined(layout: Layout) -> Layout:
    """Between spaces, `time [s]` is one heading."""
    if layout.delimiter != " " or not layout.header:
        return layout
    cells: list[str] = []
    for cell in layout.header.cells:
        if cells and cell.startswith(("[", "(")):
            cells[-1] += " " + cell
        else:
            cells.append(cell)
    return layout._replace(header=layout.header._replace(cells=cells))


def _with_units_above(layout: Layout, texts: Sequence[str]) -> Layout:
    """Some loggers write the units over the names. They must not pass for a title."""
    header = layout.header
    if not header or layout.units or _has_units(header):
        return layout
    for above, line in pairwise(_top(texts, layout.delimiter)):
        if line.number == header.number:
            fits = above.width == header.width and _has_units(above)
            return layout._replace(units=above) if fits and _is_units_row(above.cells) else layout
    return layout


def find_layout(texts: list[str], is_header: IsHeader) -> Layout | None:
    """`texts` are the file's first lines. Anything above the header but units is a title."""
    # NumPy writes the header as the last of some comments at the top.
    comments = next((n for n, text in enumerate(texts) if not text.startswith("#")), len(texts))
    uncommented = [text[1:] if n == comments - 1 else text for n, text in enumerate(texts)]
    versions = [texts, uncommented] if comments else [texts]
    for lines in versions:
        if found := [each for d in _DELIMITERS if (each := _by_names(lines, d, is_header))]:
            last = max(found, key=lambda each: each.header[::2] if each.header else ())
            return _with_units_above(last, lines)
    # A comma may also mark decimals, and a space thousands, so these come last.
    for delimiter in "\t;|, ":
        if layout := _by_shape(texts, delimiter):
            named = _by_names(versions[-1], delimiter, is_header) if delimiter == " " else None
            return _with_units_above(_rejoined(named or layout), texts)
    return None
