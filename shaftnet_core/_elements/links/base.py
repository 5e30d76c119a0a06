"""What links share.

Each class is the whole of its kind: fields, rows, outputs and loss. A row's slip is the sum of its
Jacobian times the speeds, and its torque T puts -Jacobian T on them.
"""

from typing import Annotated, ClassVar

from ..._declaration.element import Element
from ..._declaration.equations import Record
from ..._declaration.fields import End, Name
from ..._declaration.formula import Formula, where


class Link(Element):
    """What every link has."""

    noun: ClassVar[str] = "a link"

    # The ends that must be parts with a `mass`, where all others must turn.
    travelling_ends: ClassVar[tuple[str, ...]] = ()
    # Whether it may also join parts that all travel.
    works_along_a_line: ClassVar[bool] = False
    elsewhere: ClassVar[dict[str, str]] = {
        "backlash": "only a `spring` has it; put one behind this link, with a part between them",
        "efficiency": "only a `gear` has it; put one of ratio 1 behind this link",
        "inertia": "links have none; add it to a part",
    }

    name: Annotated[str, Name("A name that no other part or link has")]
    kind: str

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        """(fast, slow, ratio) for each pair of parts, when the link turns without slip."""
        raise NotImplementedError


class PairLink(Link):
    a: Annotated[str, End("The part on the first side")]
    b: Annotated[str, End("The part on the second side")]

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, 1.0)]


def is_slipping(row: Record, a: Record, b: Record) -> Formula:
    """The row let go, and its sides differ by more than rounding."""
    return where(row.held, 0, abs(a.speed - b.speed) > (abs(a.speed) + abs(b.speed)) * 1e-13)
