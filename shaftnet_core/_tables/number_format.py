"""Reads numbers as spreadsheets write them, with any locale's decimal and thousands marks."""

import re
from collections import Counter
from collections.abc import Iterable

from .._base.errors import ModelError, short_repr
from .._base.struct import Struct

_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.I | re.A)
_BOOLEANS = {"true": 1.0, "false": 0.0}
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ \xa0\u202f\u2009'’]\d{3})+([.,]\d*)?", re.A)
# A number with grouped thousands, by the mark between the groups.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.A),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?", re.A),
}
# So few numbers with the other mark may be decimals that were typed the wrong way.
_MOST_SLIPS = 2
_OTHER = {",": ".", ".": ","}


class NumberFormat(Struct):
    """The decimal mark of one file, and whether the other mark separates thousands."""

    decimal: str = "."
    has_thousands: bool = False

    def read(self, cell: str, *, is_ratio: bool = False) -> float | None:
        """None if the cell is no number. A ratio may also be TRUE, FALSE or a percentage."""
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


_STYLES = (NumberFormat(".", True), NumberFormat(",", True))


def is_number(cell: str) -> bool:
    """Whether the cell is a number in any locale."""
    return any(style.read(cell.removesuffix("%").rstrip()) is not None for style in _STYLES)


def find_number_format(cells: Iterable[tuple[int, str]], delimiter: str) -> NumberFormat:
    """Infers the format from (line number, cell) pairs. Raises if a mark is ambiguous."""
    first: dict[str, tuple[int, str]] = {}
    decimal_marks = set()
    grouped: Counter[str] = Counter()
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
                return NumberFormat(other, has_thousands=True)
            else:
                grouped[mark] += 1
    # A comma delimiter usually goes with decimal points, and a semicolon with decimal commas.
    usual = {",": ".", ";": ","}.get(delimiter)
    if not first:
        return NumberFormat()
    if len(first) == 1 and (decimal_marks or usual in first):
        return NumberFormat(next(iter(first)))
    if usual and decimal_marks == {usual} and grouped[_OTHER[usual]] > _MOST_SLIPS:
        # The other mark only ever stands before three digits, as in 1.500 beside 80,5.
        return NumberFormat(usual, has_thousands=True)
    mark = "," if "," in first else "."
    line, cell = first[mark]
    raise ModelError(
        f"line {line}: the {'comma' if mark == ',' else 'point'} in {short_repr(cell)} could mark "
        "decimals or thousands; use one decimal mark throughout, and none for thousands"
    )
