"""How a run hands over its rows: as one result, or piece by piece to sinks such as a file."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

import numpy as np

from .._base.arrays import Array
from .._base.variable import Variable
from .input_rows import InputRows
from .results import EventVariables, make_dataset
from .time_grid import InputSignal, TimeGrid, make_grid

if TYPE_CHECKING:
    import xarray as xr

_NUMBERS_PER_PIECE = 2_000_000
# A sink pays for each column of a piece, so a wide piece must not be too short.
_LEAST_ROWS_PER_PIECE = 128


class Sink(Protocol):
    """Takes the rows of a run as it goes."""

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        """`row_count` is that of the whole run. One that stops early gives fewer."""

    def add(self, times: Array, columns: Array) -> None:
        """`columns[n]` has the values of variable n at `times`."""


_sinks: ContextVar[Sequence[Sink] | None] = ContextVar("sinks", default=None)


@contextlib.contextmanager
def streaming_to(sinks: Sequence[Sink]) -> Iterator[None]:
    """The next run gives its rows to `sinks`. Its result has only its last time and its events."""
    token = _sinks.set(sinks)
    try:
        yield
    finally:
        _sinks.reset(token)


class Recorder:
    """The rows of one run. Call `begin`, then `add` for each `piece_rows` rows, then `result`.

    Unless the run streams, it is all one piece, which becomes the result without being copied.
    """

    def __init__(
        self, start: float, duration: float | str, step: float | str, column_count: int
    ) -> None:
        self._sinks = _sinks.get()
        self.is_streaming = self._sinks is not None
        # A run within this one, such as a block's own, keeps its rows.
        _sinks.set(None)
        self.grid = make_grid(start, duration, step, 0 if self.is_streaming else column_count)
        self.piece_rows = len(self.grid.times)
        if self.is_streaming:
            most = max(_NUMBERS_PER_PIECE // (column_count + 1), _LEAST_ROWS_PER_PIECE)
            self.piece_rows = min(most, self.piece_rows)
        self.rows_done = 0

    def sampled(
        self, inputs: Mapping[str, InputSignal], settable: Mapping[str, Variable]
    ) -> InputRows:
        """The inputs as the result shows them."""
        return InputRows(inputs, settable, self.grid, in_windows=self.is_streaming, warns=False)

    def driving(
        self, inputs: Mapping[str, InputSignal], settable: Mapping[str, Variable], grid: TimeGrid
    ) -> InputRows:
        """The inputs for a model that steps along `grid`, with a warning of what is doubtful."""
        return InputRows(inputs, settable, grid, in_windows=self.is_streaming, warns=True)

    def begin(self, name: str, variables: Sequence[Variable]) -> None:
        self._name, self._variables = name, () if self.is_streaming else variables
        self._times = self.grid.times[:0]
        self._columns: Sequence[Array] = [self._times] * len(self._variables)
        for sink in self._sinks or ():
            sink.begin(variables, len(self.grid.times))

    def next_times(self, count: int) -> Array:
        return self.grid.times[self.rows_done : self.rows_done + count]

    def add(self, count: int, columns: Sequence[Array]) -> None:
        """Takes the next `count` rows, as a column for each variable."""
        if not count:
            return
        times = self.next_times(count)
        if self._sinks is not None:
            piece = np.array(columns).reshape(len(columns), count)
            for sink in self._sinks:
                sink.add(times, piece)
            times, columns = times[-1:], []
        self._times, self._columns = times, columns
        self.rows_done += count

    def result(self, events: EventVariables | None = None) -> "xr.Dataset":
        columns = zip(self._variables, self._columns, strict=True)
        return make_dataset(self._name, self._times, columns, events)
