"""What a validation case is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._checks import Check, ClosedForm, flag
from ._inputs import Input
from ._invariants import INVARIANTS


@dataclass(frozen=True)
class Equation:
    """One line of a derivation, as plain text. In `J_a`, the `a` is a subscript."""

    formula: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Case:
    """A machine, what is done to it, and what physics says must happen."""

    name: str
    title: str
    setup: str
    parts: Sequence[dict[str, Any]]
    links: Sequence[dict[str, Any]] = ()
    inputs: Mapping[str, Input] = field(default_factory=dict)
    duration: float
    closed_form: Sequence[Equation]
    checks: Sequence[Check]
    settled: ClosedForm = lambda _: True

    @property
    def all_checks(self) -> tuple[Check, ...]:
        """The case's own checks, then those that every case gets."""
        return (*self.checks, flag("settled", self.settled), *INVARIANTS)


def part(name: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, **fields}


def link(name: str, kind: str, a: str, b: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, "kind": kind, "a": a, "b": b, **fields}
