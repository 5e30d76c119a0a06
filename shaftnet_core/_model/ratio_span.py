"""How far a network's ratios compound, which must stay within the range of a double."""

import math
from collections import defaultdict
from collections.abc import Iterable

from .._base.errors import ModelError
from .._declaration.element import has_driven_lists
from .._elements.links.base import Link

# Beyond this, a ratio's square times an inertia overflows.
MOST_DECADES = 100


def checked_span(links: Iterable[Link]) -> float:
    """The largest speed ratio between two parts, in decades. Raises ModelError past the limit."""
    neighbours: dict[str, list[tuple[str, float, Link]]] = defaultdict(list)
    for link in links:
        for fast, slow, ratio in () if has_driven_lists(link) else link.speed_ratios():
            neighbours[fast].append((slow, -math.log10(abs(ratio)), link))
            neighbours[slow].append((fast, math.log10(abs(ratio)), link))
    decades: dict[str, float] = {}
    span = 0.0
    for root in neighbours:
        if root in decades:
            continue
        decades[root] = slowest = fastest = 0.0
        reached = [root]
        for part in reached:
            for other, step, link in neighbours[part]:
                if other in decades:
                    continue
                decades[other] = decades[part] + step
                reached.append(other)
                slowest, fastest = min(slowest, decades[other]), max(fastest, decades[other])
                if (span := max(span, fastest - slowest)) > MOST_DECADES + 1e-9:
                    raise ModelError(
                        f"{link.label(link.name)}: ratio = {getattr(link, 'ratio', 1)!r}: the "
                        f"ratios up to here compound past 1e{MOST_DECADES}; check them"
                    )
    return span


def span_bound(span: float, old: float, new: float) -> float:
    """An upper bound on the span after one ratio changes. Leaving neutral can join two trains."""
    if old and new:
        return span + abs(math.log10(abs(new)) - math.log10(abs(old)))
    return 2 * span + abs(math.log10(abs(new))) if new else span
