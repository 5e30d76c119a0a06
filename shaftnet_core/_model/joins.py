"""Checks that links and wheels join parts that exist, and that suit them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from .._base.errors import suggest
from .._declaration.checker import names_in
from .._declaration.document import Entry
from .._declaration.element import (
    element_type,
    quantities_of,
    unit_problems,
)
from .._declaration.fields import Number
from .._elements.links.base import Link
from .._elements.parts import LINEAR_UNITS, Part
from .keys import LINK


def travel_problems(parts: Iterable[Part], links: Iterable[Link]) -> Iterator[str]:
    travels = {part.name: part.mass is not None for part in parts}
    for link in links if any(travels.values()) else (k for k in links if k.travelling_ends):
        ends = {end: part for end, part in link.ends.items() if part in travels}
        if link.works_along_a_line and all(travels[part] for part in ends.values()):
            continue
        for end, part in ends.items():
            label = f"{link.label(link.name)}: {end} = {part!r}"
            if end in link.travelling_ends and not travels[part]:
                yield f"{label}: a {link.kind} moves it along a line; give that part a `mass`"
            elif end not in link.travelling_ends and travels[part]:
                yield (
                    f"{label}: has a `mass`, so it travels and does not turn; drive it as the `b` "
                    "of a `rack` or a `drum`"
                )


def link_unit_problems(parts: Iterable[Part], links: Iterable[Link]) -> Iterator[str]:
    """Only its ends say whether a link's quantities are for turning or for travelling."""
    swaps = {part.name: LINEAR_UNITS if part.mass else {} for part in parts}
    for link in links:
        end = next(iter(link.ends.values())) if quantities_of(link) else None
        if link.works_along_a_line and end in swaps:
            problems = unit_problems(link, partial(_swapped_unit, swaps[end]))
            yield from (f"{link.label(link.name)}: {problem}" for problem in problems)


def _swapped_unit(swaps: Mapping[str, str], name: str, declared: Number) -> str | None:
    return swaps.get(declared.unit or "", declared.unit)


def wheel_problems(parts: list[Entry], vehicle: list[Entry], known: set[str]) -> Iterator[str]:
    for part in parts:
        if isinstance(wheel := part.get("wheel"), str) and wheel not in known:
            wheels = names_in(vehicle)
            hint = suggest(wheel, wheels) if wheels else "add `chassis` and `wheels`"
            yield f"{Part.label(part.get('name'))}: wheel = {wheel!r}: no such wheel; {hint}"


def end_problems(parts: list[Entry], links: list[Entry]) -> Iterator[str]:
    part_names = dict.fromkeys(names_in(parts))
    for link in links:
        label, table = Link.label(link.get("name")), LINK.choose(link)
        seen: dict[str, str] = {}
        for end in element_type(table.elements[0]).ends if table else ("a", "b"):
            if not isinstance(part := link.get(end), str):
                continue
            if part not in part_names:
                yield f"{label}: {end} = {part!r}: no such part; {suggest(part, part_names)}"
            elif seen.setdefault(part, end) != end:
                yield (
                    f"{label}: {end} = {part!r}: `{seen[part]}` names the same part, and a link "
                    "cannot join a part to itself; name another"
                )
