"""The warning about the steps in which a network's solver did not settle."""

from collections.abc import Iterator

import numpy as np

from .._base.arrays import Array


class UnsettledSteps:
    """Counts them in the pieces of a run, whose rows are at `times`."""

    def __init__(self, times: Array) -> None:
        self._times, self._count, self._first = times, 0, 0

    def add(self, settled: Array, first_row: int = 0) -> "UnsettledSteps":
        rows = first_row + np.flatnonzero(settled == 0)
        # Row 0 is the start, and ends no step of this run.
        if len(rows := rows[rows > 0]):
            self._count += len(rows)
            self._first = self._first or int(rows[0])
        return self

    def warnings(self) -> Iterator[str]:
        if self._count:
            yield (
                f"{self._count} steps did not settle, the first ending at "
                f"t = {self._times[self._first]:g} s: the links, frictions and drives could not "
                "all be met; `shaftnet check` may name the cause"
            )
