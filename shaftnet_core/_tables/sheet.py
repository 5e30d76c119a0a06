"""What every source of a table offers."""

from collections.abc import Sequence
from typing import Literal, Protocol

from .._base.arrays import Array
from .._base.variable import Variable
from .headings import Heading

TIME = Variable("time", "input", unit="s")
# Cells that stand for a missing sample, in lower case.
GAPS = frozenset(("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"))

# What a column may hold beside numbers: a ratio TRUE and 50%, and a time clock times and dates.
# A column in per cent may repeat the sign.
Kind = Literal["number", "ratio", "percent", "time"]


class BadCellError(Exception):
    """A cell that is no number. Whoever knows the column's variable words the message."""

    def __init__(self, row: int, column: int, cell: object, hint: str = "") -> None:
        self.row, self.column, self.cell = row, column, cell
        self.hint = hint or "give a number, or leave the cell empty"


class Sheet(Protocol):
    """Columns under headings. Rows and columns count from 0."""

    # All are empty where the table has no header.
    headings: list[Heading]

    def place(self, row: int | None = None) -> str:
        """How a message names a row, or else the header, with its colon: `line 3: `."""

    def first_cells(self, column: int) -> list[str]:
        """The top of a column, as text."""

    def is_clock(self, column: int) -> bool:
        """Whether a column holds clock times, dates or durations, which are read as seconds."""

    def read(self, columns: Sequence[tuple[int, Kind]]) -> list[Array]:
        """Arrays of one length, with NaN for a gap.

        Raises:
            BadCellError: For the first cell that is neither.
        """
