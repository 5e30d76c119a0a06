"""Warns where `tick` damps a spring more than the spring's own damping does.

One implicit Euler tick acts on a spring as a damper of stiffness × tick would.
"""

from collections.abc import Iterable, Iterator

from .._compiler.tables import Lowered
from .._elements.links.bar import Bar, stiffness_of
from .._elements.links.spring_curve import pieces_of
from .._elements.links.springs import Spring
from .._elements.sources.base import table_in
from .clocks import shortest_period
from .kernel import Kernel

_MOST_NAMED = 3
_HINT = 'use method = "precise", or a shorter `maxStep`'


def spring_names(lowered: Lowered) -> list[str]:
    """The links that have a stiffness."""
    links = lowered.groups["links"]
    return [
        n for n, e in links.items() if "stiffness" in e.type.fields or isinstance(e.element, Bar)
    ]


def alarm_text(springs: Iterable[str]) -> str:
    """The warning that an FMU logs. It knows only that one of the springs is overdamped."""
    first, *others = springs
    which = "a spring or rope" if others else repr(first)
    return (
        f"the step damps {which} more than its own damping does (stiffness × step > damping), so "
        f"vibration and peaks are understated; {_HINT}"
    )


def _springs_of(kernel: Kernel, name: str) -> Iterator[tuple[float, float]]:
    """A link's stiffness and damping: at the steepest of any curve, and then of any stop."""
    offsets = kernel.lowered.elements[name]

    def value(field: str) -> float:
        return kernel.requested(offsets.field(field))

    if isinstance(offsets.element, Bar):
        yield stiffness_of(offsets.element), value("damping")
        return
    curve = table_in(offsets.type.equations, "curve")
    slopes = [piece.stiffness for piece in pieces_of(curve)] if curve else []
    yield value("stiffness") + max(slopes, default=0), value("damping")
    if isinstance(offsets.element, Spring) and offsets.element.stop is not None:
        yield value("stop_stiffness"), value("stop_damping")


def overdamping_warnings(kernel: Kernel, tick: float) -> list[str]:
    """A warning for each of the springs that a tick of `tick` seconds overdamps most."""
    excess, tick = [], min(tick, shortest_period(kernel))
    for name in spring_names(kernel.lowered):
        excess += sorted(
            (damping / stiffness, name, stiffness * tick, damping)
            for stiffness, damping in _springs_of(kernel, name)
            if stiffness * tick > damping
        )[:1]
    lines = [
        f"link {name!r}: a step of {tick:.3g} s damps it as a damping of {added:.3g} would, more "
        f"than its own {own:g}, so vibration and peaks are understated; {_HINT}"
        for _, name, added, own in sorted(excess)[:_MOST_NAMED]
    ]
    more = len(excess) - _MOST_NAMED
    return [*lines, f"the same holds for {more} more springs"] if more > 0 else lines
