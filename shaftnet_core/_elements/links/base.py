"""The base classes of links.

A kind of link is one class, which declares its fields, its rows and its outputs. A row is one
equation between speeds. With its Jacobian J and the parts' speeds v, it has

    slip = J v,    torques on the parts = -Jᵀ T

where T is the row's own torque. A row's `power` is what it takes from the first part in its J.
"""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Self

from ..._declaration.element import Element
from ..._declaration.equations import KindEquations, Record
from ..._declaration.fields import End, Field, Name, Number
from ..._declaration.formula import Formula, where
from ..parts import LINEAR_UNITS
from .own_equations import own_equations
from .own_kinds import built_in_base, has_own_law, own_entry


class Link(Element):
    """The base class of links, each of which passes torque between two or three parts."""

    noun: ClassVar[str] = "a link"
    _takes_expressions: ClassVar[bool] = True

    # The ends that must be parts with a `mass`. All other ends must be parts that turn.
    travelling_ends: ClassVar[tuple[str, ...]] = ()
    # Whether it may also join parts that all have a `mass`.
    works_along_a_line: ClassVar[bool] = False
    elsewhere: ClassVar[dict[str, str]] = {
        "backlash": "only a `spring` has it; put one behind this link, with a part between them",
        "efficiency": "only links with gears have it; put a `gear` of ratio 1 behind this link",
        "inertia": "links have none; add it to a part",
    }

    name: Annotated[str, Name("A name that no other part or link has")]
    kind: str

    @classmethod
    def _units(cls, name: str, field: Number, given: Mapping[str, Any]) -> tuple[str | None, ...]:
        if cls.works_along_a_line and field.unit in LINEAR_UNITS:
            return field.unit, LINEAR_UNITS[field.unit]
        return super()._units(name, field, given)

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        """(first part, second part, first speed / second speed) for each pair, without slip."""
        return []

    @classmethod
    def _equations(
        cls, fields: Mapping[str, Field], optional: set[str], ends: int
    ) -> KindEquations:
        build = partial(own_equations, cls) if has_own_law(cls) else super()._equations
        return build(fields, optional, ends)

    def _written_fields(self) -> dict[str, Any]:
        """`stated_fields`, with each quantity as it was written, and a kind of your own marked."""
        written = super()._written_fields()
        return written if built_in_base(type(self)) is type(self) else own_entry(self, written)

    def with_fields(self, changes: Mapping[str, Any]) -> Self:
        """Returns a checked copy with `changes`, a mapping of field names to new values."""
        return super().with_fields({"kind": self.kind, **changes})


class PairLink(Link):
    """The base class of links that join two parts. Subclass it for a kind of your own.

    A subclass that sets `works_along_a_line = True` may also join two parts with a `mass`.
    """

    a: Annotated[str, End("The part on the first side")]
    b: Annotated[str, End("The part on the second side")]

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, 1.0)]


def is_slipping(row: Record, a: Record, b: Record) -> Formula:
    """1 while the row does not hold, and the two speeds differ by more than rounding."""
    return where(row.held, 0, abs(a.speed - b.speed) > (abs(a.speed) + abs(b.speed)) * 1e-13)
