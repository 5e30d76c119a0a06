"""Sinks that keep a part of a streamed run in memory, or pass a part of it on."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._base.arrays import Array
from .._base.variable import Variable
from .recorder import Sink
from .results import make_dataset, variables_over

if TYPE_CHECKING:
    import xarray as xr


class Selected:
    """Passes the variables that are `wanted` on to `sink`."""

    def __init__(self, sink: Sink, wanted: Callable[[Variable], bool]) -> None:
        self._sink, self._wanted = sink, wanted

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        self._chosen = [n for n, variable in enumerate(variables) if self._wanted(variable)]
        self._sink.begin([variables[n] for n in self._chosen], row_count)

    def add(self, times: Array, columns: Array) -> None:
        is_all = len(self._chosen) == len(columns)
        self._sink.add(times, columns if is_all else columns[self._chosen])


class LastRow:
    """Keeps the row at which the run stands."""

    time = 0.0

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        self.variables = variables

    def add(self, times: Array, columns: Array) -> None:
        self.time, self.values = float(times[-1]), columns[:, -1].copy()


def _envelope(times: Array, columns: Array, stride: int) -> tuple[Array, Array]:
    """Two rows for each `stride` rows: each column's least and greatest, in their own order."""
    spans = columns.reshape(len(columns), len(times) // stride, stride)
    extremes = np.sort(np.stack([spans.argmin(axis=2), spans.argmax(axis=2)], axis=2), axis=2)
    ends = times.reshape(-1, stride)[:, [0, -1]].ravel()
    return ends, np.take_along_axis(spans, extremes, axis=2).reshape(len(columns), len(ends))


class Kept:
    """Keeps every row, or of a longer run about `most_rows` that a plot would draw the same."""

    def __init__(self, most_rows: float = math.inf) -> None:
        self._most_rows = most_rows
        self._pieces: list[tuple[Array, Array]] = []

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        self._variables = variables
        self._stride = math.ceil(2 * row_count / self._most_rows)

    def add(self, times: Array, columns: Array) -> None:
        if self._stride <= 2 or len(times) <= 2:
            self._pieces.append((times, columns))
            return
        stride = min(self._stride, len(times))
        whole = len(times) - len(times) % stride
        self._pieces.append(_envelope(times[:whole], columns[:, :whole], stride))
        self.add(times[whole:], columns[:, whole:].copy())

    def result(self, end: "xr.Dataset") -> "xr.Dataset":
        """The rows kept, with the events and attributes of the run's result `end`."""
        times, columns = (np.hstack(pieces) for pieces in zip(*self._pieces, strict=True))
        kept = make_dataset("", times, zip(self._variables, columns, strict=True))
        # Each of xarray's `assign` methods would copy every variable.
        kept.attrs |= end.attrs
        return kept.assign(events) if (events := variables_over(end, "event")) else kept
