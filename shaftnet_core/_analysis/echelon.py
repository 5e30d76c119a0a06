"""Sparse Gaussian elimination, for questions about which motions a set of rows allows."""

from collections import defaultdict
from collections.abc import Mapping
from random import Random

Terms = dict[int, float]  # column -> coefficient

# As in the kernel: rows that agree this well are the same row.
_CANCELLED = 1e-10


def _add(terms: Terms, factor: float, other: Terms) -> None:
    """terms += factor × other"""
    for column, coefficient in other.items():
        total = terms.get(column, 0.0) + factor * coefficient
        if abs(total) > _CANCELLED * abs(factor * coefficient):
            terms[column] = total
        else:
            terms.pop(column, None)


class Echelon:
    """The rows `J v = 0`, eliminated in the order of their columns."""

    def __init__(self, rows: Mapping[int, Terms], column_count: int) -> None:
        self._column_count = column_count
        self._pivots: dict[int, Terms] = {}
        self._subtractions: list[tuple[int, int, float]] = []
        self._redundant: list[int] = []
        left = {number: dict(terms) for number, terms in rows.items()}
        starting_at: dict[int, list[int]] = defaultdict(list)

        def enqueue(row: int) -> None:
            (starting_at[min(left[row])] if left[row] else self._redundant).append(row)

        for row in left:
            enqueue(row)
        for column in range(column_count):
            if column not in starting_at:
                continue
            pivot, *others = sorted(starting_at[column], key=lambda row: len(left[row]))
            self._pivots[column] = left[pivot]
            for row in others:
                factor = left[row][column] / left[pivot][column]
                _add(left[row], -factor, left[pivot])
                self._subtractions.append((row, pivot, factor))
                enqueue(row)

    @property
    def rank(self) -> int:
        return len(self._pivots)

    def _substitute(self, free_motion: Mapping[int, Terms]) -> list[Terms]:
        speeds = [free_motion[column] for column in range(self._column_count)]
        for column in sorted(self._pivots, reverse=True):
            terms, speeds[column] = self._pivots[column], {}
            for later in terms.keys() - {column}:
                _add(speeds[column], -terms[later] / terms[column], speeds[later])
        return speeds

    def motions(self) -> list[Terms]:
        """Each column's speed, as a sum over the columns that are left free."""
        return self._substitute({column: {column: 1.0} for column in range(self._column_count)})

    def stopped_columns(self) -> set[int]:
        """The columns that the rows stop. One that is 0 in a random motion is 0 in all."""
        draw = Random(0).uniform
        speeds = self._substitute({c: {0: draw(1, 2)} for c in range(self._column_count)})
        return {column for column, speed in enumerate(speeds) if not speed}

    def indeterminate_rows(self) -> set[int]:
        """The statically indeterminate rows: those in a set of torques with Jᵀ T = 0."""
        draw = Random(0).uniform
        torques = {row: draw(1, 2) for row in self._redundant}
        for row, pivot, factor in reversed(self._subtractions):
            if row in torques:
                _add(torques, -factor, {pivot: torques[row]})
        return set(torques)
