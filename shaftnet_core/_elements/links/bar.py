"""A shaft from its geometry, as finite elements with a consistent mass matrix.

An element of inertia J whose twist is linear has the kinetic energy (J/6) (a² + a b + b²). That is
exactly the energy of three discs: J/6 at each end, and 2J/3 held at the mean of the two. So a bar
is hidden discs and ordinary rows, which the ledger counts like any others.
"""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from ..._declaration.element import Element
from ..._declaration.equations import KindEquations
from ..._declaration.fields import Field, Number
from ..._declaration.formula import Formula, maximum, where
from .base import PairLink

_Size = TypeVar("_Size", float, Formula)
_COUNT = Number("", minimum=1, maximum=200, integer=True)


class _Count(Field):
    """It decides how many rows there are, so it is no variable."""

    count: int = 1

    def check(self, value: object) -> int:
        return int(_COUNT.check(value))

    def json_schema(self) -> dict[str, Any]:
        return _COUNT.json_schema()


_ELEMENTS = "Equal elements that it is cut into, up to 200"


class Disc(Element):
    """A hidden degree of freedom of a bar, which gives it its inertia."""

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        (dof,) = eq.ends
        eq.define(dof.housed, 1)
        # Its first speed follows through the bar.
        eq.start(dof.stated, -1)


def _polar_moment(outer: _Size, inner: _Size | float) -> _Size:
    # Ip = π (D⁴ - d⁴) / 32
    return (outer * outer * outer * outer - inner * inner * inner * inner) * (math.pi / 32)


class Bar(PairLink):
    """A round shaft, solid or hollow, whose stiffness and inertia come from its geometry."""

    elsewhere: ClassVar[dict[str, str]] = {
        "material": "give its `shearModulus` and `density`; unset, they are those of steel",
        "stiffness": "its geometry decides that; use a `spring` to state it",
        "inertia": "its geometry and `density` decide that",
    }

    kind: Literal["bar"] = "bar"
    length: Annotated[float, Number("Length", "m", positive=True, initial=True)]
    diameter: Annotated[float, Number("Outer diameter", "m", positive=True, initial=True)]
    inner_diameter: (
        Annotated[
            float,
            Number("Diameter of its bore", "m", minimum=0, initial=True, needs="inner_diameter"),
        ]
        | None
    ) = None
    shear_modulus: Annotated[
        float, Number("Shear modulus; steel's if unset", "Pa", positive=True, initial=True)
    ] = 80e9
    density: Annotated[
        float, Number("Density; steel's if unset", "kg/m3", positive=True, initial=True)
    ] = 7850.0
    damping: Annotated[
        float, Number("Torque per relative speed of its two ends", "N.m.s/rad", minimum=0)
    ] = 0.0
    elements: Annotated[int, _Count(_ELEMENTS)] = 1

    def conflicts(self) -> Iterator[str]:
        if (self.inner_diameter or 0) >= self.diameter:
            yield f"innerDiameter = {self.inner_diameter:g}: give less than its `diameter`"

    def _own_fields(self) -> tuple[tuple[str, Field], ...]:
        return (("elements", _Count(_ELEMENTS, self.elements)),)

    @classmethod
    def _equations(
        cls, fields: Mapping[str, Field], optional: set[str], ends: int
    ) -> KindEquations:
        elements = fields["elements"]
        assert isinstance(elements, _Count)
        return super()._equations(fields, optional, ends + 2 * elements.count + 1)

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b, *discs = eq.ends
        nodes, middles = discs[::2], discs[1::2]
        count, outer = len(middles), eq.field("diameter")
        polar = _polar_moment(outer, eq.field("inner_diameter") if eq.has("inner_diameter") else 0)
        # A host may set a bore that leaves no wall. That must fail, and not run.
        polar = where(polar > 0, polar, math.nan)
        length = eq.field("length") / count
        # J = ρ Ip l,  k = G Ip / l
        inertia = eq.field("density") * polar * length
        stiffness = eq.field("shear_modulus") * polar / length
        for number, node in enumerate(nodes):
            eq.define(node.inertia, inertia / (3 if 0 < number < count else 6))

        # The first rows are its sections, from a to b.
        first = eq.hold({a: 1, nodes[0]: -1})
        springs = [
            eq.spring({before: 1, after: -1}, stiffness, eq.field("damping") * count)
            for before, after in pairwise(nodes)
        ]
        last = eq.hold({nodes[-1]: 1, b: -1}, reported_as="output_torque")
        rows = [first, *springs, last]
        highest = maximum(*(abs(row.torque) for row in rows))
        for middle, (before, after) in zip(middles, pairwise(nodes), strict=True):
            eq.define(middle.inertia, inertia * (2 / 3))
            rows.append(eq.hold({middle: 1, before: -0.5, after: -0.5}))

        # τ = T (D / 2) / Ip
        per_torque = outer / (2 * polar)
        eq.output(
            torque=first.torque,
            output_torque=last.torque,
            slip=a.speed - b.speed,
            windup=reduce(add, (spring.windup for spring in springs)),
            stress=first.torque * per_torque,
            output_stress=last.torque * per_torque,
            max_stress=highest * per_torque,
            loss=reduce(add, (row.loss for row in rows)),
            power=first.power,
        )


def disc_count(bar: Bar) -> int:
    return 2 * bar.elements + 1


def section_count(bar: Bar) -> int:
    """Its two ends and its elements, whose torques are those of its first rows."""
    return bar.elements + 2


def section_modulus(bar: Bar) -> float:
    """Torque per shear stress at its surface (m³)."""
    return 2 * _polar_moment(bar.diameter, bar.inner_diameter or 0.0) / bar.diameter


def stiffness_of(bar: Bar) -> float:
    """From end to end (N.m/rad)."""
    return bar.shear_modulus * _polar_moment(bar.diameter, bar.inner_diameter or 0.0) / bar.length
