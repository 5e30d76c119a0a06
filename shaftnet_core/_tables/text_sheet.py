"""A table in a text file. pandas reads the bulk of a long one."""

import contextlib
import csv
import io
import math
import os
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError
from .._base.files import FilePath, read_text, unreadable
from .._base.limits import MOST_FILE_BYTES, MOST_WHOLE_TABLE_BYTES
from .clock import clock_seconds, is_stamp
from .headings import heading
from .number_format import NumberFormat, find_number_format
from .sheet import GAPS, BadCellError, Kind
from .text_layout import (
    MOST_TITLE_LINES,
    IsHeader,
    Layout,
    Line,
    find_layout,
    split_lines,
    unit_in_cell,
)

# The top of a file shows its layout. One that ends there is not worth loading pandas for.
_TOP_LINES = 5 * MOST_TITLE_LINES
_TOP_CHARACTERS = 16_000_000
_CELLS_SHOWN = 50


class _Text(Protocol):
    def open(self) -> IO[str]: ...


class TextFile:
    """A file that can be gone through several times. A very long one stays on its disk."""

    def __init__(self, path: FilePath) -> None:
        self._path, self._data = path, None
        size = Path(path).stat().st_size if os.path.isfile(path) else 0  # noqa: PTH113
        if not MOST_WHOLE_TABLE_BYTES < size <= MOST_FILE_BYTES:
            most = MOST_FILE_BYTES if size else MOST_WHOLE_TABLE_BYTES
            self._data = read_text(path, most).encode()

    def open(self) -> IO[str]:
        if self._data is not None:
            return io.TextIOWrapper(io.BytesIO(self._data), "utf-8")
        try:
            return Path(self._path).open(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise unreadable(self._path, error) from None


class TextSheet:
    _row_word = "line"

    def __init__(self, file: _Text, is_header: IsHeader, example: str) -> None:
        self._file = file
        with file.open() as stream:
            top = list(islice(io.StringIO(stream.read(_TOP_CHARACTERS)), _TOP_LINES))
        self._is_long = len(top) == _TOP_LINES or sum(map(len, top)) == _TOP_CHARACTERS
        if not (layout := find_layout(top, is_header)):
            raise ModelError(f"has no header; start it with a row such as `{example}`")
        self._lay_out(layout)

    def take_first_row_as_header(self) -> None:
        first = self._first_rows[0]
        self._lay_out(Layout(self._layout.delimiter, first, None, first.number + 1))

    def turned(self, is_header: IsHeader, example: str) -> "TextSheet":
        """The same table, with its rows as columns."""
        header = self._layout.header
        return _TurnedSheet(
            _TurnedText([*([header] if header else []), *self._rows()], self._layout.delimiter),
            is_header,
            example,
        )

    def _lay_out(self, layout: Layout) -> None:
        self._layout = layout
        # The columns whose cells each end in their unit.
        self._cell_units: dict[int, str] = {}
        self._first_rows = list(islice(self._rows(), _CELLS_SHOWN))
        if not self._first_rows:
            raise ModelError(f"has no rows under its header on line {layout.start - 1}; add some")
        cells = layout.header.cells if layout.header else [""] * self._first_rows[0].width
        units = layout.units.cells if layout.units else []
        self._width = len(cells)
        self.headings = [heading(cell, *units[n : n + 1]) for n, cell in enumerate(cells)]
        for n, head in enumerate(self.headings):
            found = {unit_in_cell(cell) for cell in self.first_cells(n) if cell.lower() not in GAPS}
            if len(found) == 1 and (unit := found.pop()) and not head.unit_below:
                self.headings[n], self._cell_units[n] = head._replace(unit_below=unit), unit
        self._first_rows = list(islice(self._rows(), _CELLS_SHOWN))
        self._numbers: Sequence[int] = [line.number for line in self._first_rows]
        # Cells of the header that are numbers too, and so show how numbers are written.
        self.numbers_in_header: Sequence[str] = ()
        self.number_format = NumberFormat()

    def _rows(self) -> Iterator[Line]:
        with self._file.open() as stream:
            for line in split_lines(stream, self._layout.delimiter, self._layout.start):
                for n, unit in self._cell_units.items():
                    if n < len(line.cells):
                        line.cells[n] = line.cells[n].removesuffix(unit).rstrip()
                yield line

    def place(self, row: int | None = None) -> str:
        header = self._layout.header or self._first_rows[0]
        return f"{self._row_word} {header.number if row is None else self._numbers[row]}: "

    def first_cells(self, column: int) -> list[str]:
        return ["".join(line.cells[column : column + 1]) for line in self._first_rows]

    def has_more_than_zeros(self, columns: Sequence[int]) -> list[int]:
        left = set(columns)
        for _, cells, _ in self._rows() if left else ():
            left -= {n for n in left if n < len(cells) and cells[n].strip("0.,")}
            if not left:
                break
        return [column for column in columns if column not in left]

    def is_clock(self, column: int) -> bool:
        return is_stamp(next((c for c in self.first_cells(column) if c.lower() not in GAPS), ""))

    def read(self, columns: Sequence[tuple[int, Kind]]) -> list[Array]:
        units = self._layout.units
        if units and all(units.cells[n : n + 1] == ["1"] for n, _ in columns):
            raise ModelError(
                f"line {units.number}: could hold units or values; write 1.0 for a value, "
                "and - for no unit"
            )
        clocks = {n for n, kind in columns if kind == "time" and self.is_clock(n)}
        plain = [n for n, _ in columns if n not in clocks]
        found = self._read_in_bulk(plain, clocks) if self._is_long else None
        if found is None:
            self.number_format = self._format_of(plain, self._rows())
            found = self._read_by_line(dict(columns), clocks)
        return [
            clock_seconds([cell.strip() for cell in found[n]], n)
            if n in clocks
            else np.array(found[n], dtype=float)
            for n, _ in columns
        ]

    def _format_of(self, columns: Sequence[int], rows: Iterator[Line]) -> NumberFormat:
        def cells() -> Iterator[tuple[int, str]]:
            if header := self._layout.header:
                yield from ((header.number, cell) for cell in self.numbers_in_header)
            for number, row, _ in rows:
                yield from ((number, row[n]) for n in columns if n < len(row))

        delimiter = self._layout.delimiter
        return find_number_format(cells(), "," if delimiter == " " else delimiter)

    def _read_in_bulk(self, plain: Sequence[int], clocks: set[int]) -> dict[int, Any] | None:
        """None unless all rows are alike and all cells plain. pandas names no line at fault."""
        import pandas as pd

        delimiter, first = self._layout.delimiter, self._first_rows[0]
        with contextlib.suppress(ValueError), self._file.open() as stream:
            style = self._format_of(plain, islice(self._rows(), _TOP_LINES))
            marked = any(style.decimal in cell for n in plain for cell in self.first_cells(n))
            if style.has_thousands or not (marked or delimiter == ","):
                return None
            if first.width > self._width + 1 or not self._is_regular(first):
                return None
            for _ in range(first.number - 1):
                stream.readline()
            gaps: Any = {n: [*GAPS, *map(str.upper, GAPS), "NaN"] for n in plain}
            # Before 3.1, pandas lost the last digit unless it was asked not to.
            is_old = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
            exactly: Any = {"float_precision": "round_trip"} if is_old else {}
            frame = pd.read_csv(
                stream,
                sep=delimiter,
                header=None,
                usecols=[*plain, *clocks],
                dtype={**dict.fromkeys(plain, float), **dict.fromkeys(clocks, str)},
                decimal=style.decimal,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=gaps,
                **exactly,
            )
            self.number_format = style
            self._numbers = range(first.number, first.number + len(frame))
            return {n: frame.pop(n).to_numpy() for n in (*plain, *clocks)}
        return None

    def _is_regular(self, first: Line) -> bool:
        """Whether each line from the first row on is a row of as many cells."""
        delimiter, has_ended = self._layout.delimiter, False
        ending = (delimiter, delimiter + "\n") if first.width > self._width else ""
        with self._file.open() as stream:
            for text in islice(stream, first.number - 1, None):
                if text == "\n":
                    has_ended = True
                    continue
                is_whole = text.count(delimiter) == first.width - 1 and not text.count('"') % 2
                if has_ended or not is_whole or "#" in text[:4] or not text.endswith(ending):
                    return False
        return True

    def _read_by_line(self, kinds: dict[int, Kind], clocks: set[int]) -> dict[int, Any]:
        found: dict[int, Any] = {n: [] if n in clocks else array("d") for n in kinds}
        self._numbers = numbers = array("q")
        needed = max(kinds) + 1
        for row, (number, cells, width) in enumerate(self._rows()):
            numbers.append(number)
            if width < needed or len(cells) > self._width:
                raise ModelError(
                    f"line {number}: has {len(cells)} values for {self._width} columns; "
                    "give one each"
                )
            for column, kind in kinds.items():
                cell = cells[column] if column < len(cells) else ""
                if column in clocks:
                    found[column].append(cell)
                    continue
                text = cell.removesuffix("%").rstrip() if kind == "percent" else cell
                value = self.number_format.read(text, is_ratio=kind == "ratio")
                if value is None and cell.lower() not in GAPS:
                    raise BadCellError(row, column, cell)
                found[column].append(math.nan if value is None else value)
        return found


class _TurnedText:
    def __init__(self, lines: Sequence[Line], delimiter: str) -> None:
        self._rows = list(zip_longest(*(line.cells for line in lines), fillvalue=""))
        self._delimiter = "," if delimiter == " " else delimiter

    def open(self) -> IO[str]:
        text = io.StringIO()
        csv.writer(text, delimiter=self._delimiter, lineterminator="\n").writerows(self._rows)
        text.seek(0)
        return text


class _TurnedSheet(TextSheet):
    _row_word = "column"
