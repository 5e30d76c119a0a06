"""The order in which the kernel eliminates the parts, and the shape of the factor that results."""

import heapq
from collections.abc import Iterable, Sequence

from .._base.struct import Struct


class Ordering(Struct):
    column_of: list[int]  # by part
    fill: list[list[int]]  # by column: the later columns in its row of the factor, ascending


def minimum_degree(count: int, groups: Iterable[Sequence[int]]) -> Ordering:
    """Each group is a set of parts that share a row. Ties go to the part listed first."""
    neighbours: list[set[int]] = [set() for _ in range(count)]
    for group in groups:
        for part in group:
            neighbours[part].update(group)
    for part, others in enumerate(neighbours):
        others.discard(part)

    queue = [(len(others), part) for part, others in enumerate(neighbours)]
    heapq.heapify(queue)
    column_of = [-1] * count
    order: list[int] = []
    while queue:
        degree, part = heapq.heappop(queue)
        if column_of[part] >= 0 or degree != len(neighbours[part]):
            continue
        column_of[part] = len(order)
        order.append(part)
        for other in neighbours[part]:
            neighbours[other] |= neighbours[part]
            neighbours[other] -= {part, other}
            heapq.heappush(queue, (len(neighbours[other]), other))
    fill = [sorted(column_of[other] for other in neighbours[part]) for part in order]
    return Ordering(column_of, fill)


def rotation_limit(fill: Sequence[Sequence[int]], rows_per_column: Sequence[int]) -> int:
    """The most rotations that any factorisation can record, whichever rows are on which level.

    The equations that start at a column are its own rows and the two lower levels' slots. Each is
    rotated once there, and at most once in each later column that fill-in can carry it to.
    """
    merged: list[set[int]] = [set() for _ in fill]
    limit = 0
    for later, row_count in zip(fill, rows_per_column, strict=True):
        remaining, rotations = set(later), 1
        while remaining:
            column = min(remaining)
            remaining.remove(column)
            merged[column] |= remaining
            remaining |= merged[column]
            rotations += 1
        limit += (row_count + 2) * rotations
    return limit
