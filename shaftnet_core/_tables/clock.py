"""Clock times and date stamps, as seconds."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.arrays import Array
from .sheet import GAPS, BadCellError

_DATE = r"\d{1,4}[-./]\d\d?[-./]\d{1,4}"
_STAMP = re.compile(
    rf"(?:({_DATE})[T ,]+)?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?( ?[AP]M)? ?(?:Z|UTC|[-+]\d\d:?\d\d)?",
    re.IGNORECASE | re.ASCII,
)
_HOUR, _DAY = 3600, 86400


def is_stamp(cell: str) -> bool:
    return ":" in cell and bool(_STAMP.fullmatch(cell))


def since_first(stamps: Any) -> Array:
    """Seconds from the first of a pandas Series of dates."""
    seconds: Array = (stamps - stamps.bfill().iloc[0]).dt.total_seconds().to_numpy(float)
    return seconds


def clock_seconds(cells: Sequence[str], column: int) -> Array:
    """Dates and times of day count from the first row; a stopwatch's times stay as they are."""
    import pandas as pd

    texts = pd.Series([None if cell.lower() in GAPS else cell for cell in cells], dtype=object)
    start = int(texts.notna().argmax())
    first = _STAMP.fullmatch(cells[start])
    assert first
    for row, cell in enumerate(cells):
        stamp = _STAMP.fullmatch(cell)
        if cell.lower() not in GAPS and not (stamp and bool(stamp[1]) == bool(first[1])):
            raise BadCellError(row, column, cell, f"give a time such as {first[0]}")
    texts = texts.str.replace(r"(?<=:\d\d),", ".", regex=True)
    if first[1] or first[2]:
        readings = _dated(texts, first[1] or "")
    else:
        readings = [_of_day(texts, start, column)]
    # Of day first and month first, the one in which time does not run backwards.
    readings.sort(key=lambda times: (np.isnan(times).sum(), (np.diff(times) < 0).sum()))
    seconds, other = readings[0], readings[-1]
    if (unread := np.isnan(seconds) & texts.notna().to_numpy()).any():
        row = int(unread.argmax())
        raise BadCellError(row, column, cells[row], "is no date or time of day; correct it")
    if (differs := np.abs(seconds - other) > 0).any() and not (np.diff(other) < 0).any():
        row = int(differs.argmax())
        hint = "could have the day or the month first; write dates as 2026-02-01"
        raise BadCellError(row, column, cells[row], hint)
    if not first[1]:
        # A log may run past midnight.
        seconds = seconds + _DAY * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -_DAY / 2)
    return seconds


def _dated(texts: Any, date: str) -> list[Array]:
    import pandas as pd

    is_iso = bool(re.match(r"\d{4}", date))
    orders = [False] if is_iso or not date else [True] if "." in date else [True, False]
    with warnings.catch_warnings(action="ignore"):
        return [
            since_first(
                pd.to_datetime(texts, format="mixed", dayfirst=order, utc=True, errors="coerce")
            )
            for order in orders
        ]


def _of_day(texts: Any, start: int, column: int) -> Array:
    import pandas as pd

    first = texts[start]
    if re.fullmatch(r"\d+:\d\d", first):
        raise BadCellError(start, column, first, "could be hours or minutes; write it as h:mm:ss")
    whole = texts.str.replace(r"^(\d+:\d\d(?:\.|$))", r"0:\1", regex=True)
    whole = whole.str.replace(r"\s*(Z|UTC)$", "", regex=True)
    spans = pd.to_timedelta(whole, errors="coerce")
    seconds: Array = spans.dt.total_seconds().to_numpy(float)
    return since_first(spans) if seconds[start] >= _HOUR else seconds
