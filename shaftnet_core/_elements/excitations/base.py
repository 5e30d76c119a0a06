"""The base class of excitations."""

from typing import ClassVar

from ..._declaration.equations import KindEquations
from ..._declaration.formula import Formula, Term
from ..periodic import or_mean
from ..sources.base import Source
from .spectrum import Periodic


class Excitation(Source, Periodic):
    """The base class of torques that vary with a part's angle."""

    noun: ClassVar[str] = "an excitation"

    def _parts(self) -> tuple[str, ...]:
        return tuple(self.ends.values())

    def _has_mean(self) -> bool:
        return False


def excited_parts(excitation: Excitation) -> tuple[str, ...]:
    """Each once, in the order of its equations' ends."""
    return excitation._parts()


def can_drive(excitation: Excitation) -> bool:
    return excitation._has_mean()


def declare_torques(eq: KindEquations, torques: list[tuple[Formula, Term]]) -> None:
    """Puts a torque on each end, and books its work as supplied. Each comes with its mean."""
    rows = []
    for end, (torque, mean) in zip(eq.ends, torques, strict=True):
        rows += eq.nonlinear(({end: 1}, -or_mean(eq, torque, mean)))
    eq.mark_as_source(rows)
    eq.output(
        torque=-sum(row.torque for row in rows),
        power=-sum(row.power for row in rows),
        work=-sum(row.loss for row in rows),
    )
