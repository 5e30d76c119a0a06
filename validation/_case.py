"""What a validation case is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._checks import Check, ClosedForm, Only, flag
from ._convergence import Convergence
from ._grid import Run
from ._inputs import Input
from ._invariants import INVARIANTS, LedgerCloses
from ._rigs import NATIVE, Rig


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
    rig: Rig = NATIVE
    # Otherwise those of its rig.
    runs: Sequence[Run] = ()
    parts: Sequence[dict[str, Any]] = ()
    links: Sequence[dict[str, Any]] = ()
    # The other keys of its model file or scene file.
    keys: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, Input] = field(default_factory=dict)
    duration: float = 0.0
    closed_form: Sequence[Equation]
    checks: Sequence[Check | Only]
    convergence: Sequence[Convergence] = ()
    settled: ClosedForm = lambda _: True
    # What a long run records; otherwise everything.
    outputs: Sequence[str] | None = None
    contrast: "Contrast | None" = None
    # A long case runs only under --full.
    is_long: bool = False

    @property
    def judged_runs(self) -> Sequence[Run]:
        return self.runs or self.rig.runs

    @property
    def model(self) -> dict[str, Any]:
        network = {"parts": self.parts, "links": self.links} if self.parts else {}
        return {"name": self.name, **self.keys, **network}

    @property
    def all_checks(self) -> tuple[Check | Only, ...]:
        """The case's own checks, then those that every time series gets."""
        if not self.rig.is_series:
            return (*self.checks, *self.rig.checks)
        network = (flag("settled", self.settled), LedgerCloses()) if self.parts else ()
        return (*self.checks, *network, *self.rig.checks, *INVARIANTS)


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """The same machine coupled in another way. It is run and drawn, and has no verdict."""

    label: str
    scene: Mapping[str, Any]
    inputs: Mapping[str, Input]
    run: Run
    # For each of the case's variables, the one that stands for it here.
    names: Mapping[str, str]


def part(name: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, **fields}


def link(name: str, kind: str, a: str, b: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, "kind": kind, "a": a, "b": b, **fields}
