"""What a validation case is made of, and how cases are grouped into families and subsystems."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from types import ModuleType
from typing import Any

from .checks import INVARIANTS, Check, Expected, LedgerCloses, Only, flag
from .convergence import Convergence
from .grid import RunSpec
from .inputs import CaseInput
from .rigs import NATIVE, Rig


@dataclass(frozen=True)
class Equation:
    """One line of a derivation, as plain text. In `J_a`, the `a` is a subscript."""

    formula: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Case:
    """A machine, what is done to it, and what physics says must happen."""

    # `cases_in` takes it from the name of the case's function.
    name: str = ""
    title: str
    setup: str
    rig: Rig = NATIVE
    # If empty, the rig's own runs.
    runs: Sequence[RunSpec] = ()
    parts: Sequence[dict[str, Any]] = ()
    links: Sequence[dict[str, Any]] = ()
    # The other keys of its model file or scene file.
    keys: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, CaseInput] = field(default_factory=dict)
    duration: float = 0.0
    # Each formula, with the reason for it.
    derivation: Mapping[str, str]
    checks: Sequence[Check | Only]
    convergence: Sequence[Convergence] = ()
    # Whether the solver can meet every link in each step.
    settled: Expected = True
    # What a long run records; otherwise everything.
    outputs: Sequence[str] | None = None
    contrast: "Contrast | None" = None
    # A long case runs only under --full.
    is_long: bool = False

    @property
    def closed_form(self) -> Sequence[Equation]:
        lines = dict(self.derivation)
        for check in self.checks:
            lines |= check.derivation if isinstance(check, Only) else {}
        return [Equation(formula, reason) for formula, reason in lines.items()]

    @property
    def judged_runs(self) -> Sequence[RunSpec]:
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
    inputs: Mapping[str, CaseInput]
    run: RunSpec
    # For each of the case's variables, the one that stands for it here.
    names: Mapping[str, str]


def part(name: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, **fields}


def link(name: str, kind: str, a: str, b: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, "kind": kind, "a": a, "b": b, **fields}


class Subsystem(StrEnum):
    """The report's sections, in their order."""

    NETWORKS = "Networks"
    DRIVELINE = "Driveline library"
    PRECISE = "Precise method"
    CONTROL = "Closed loops"
    VEHICLES = "Vehicles"
    ENERGY = "Energy use"
    JOINTS = "Joints"
    MECHANISMS = "Mechanisms"
    MODULES = "Modules"
    ACTUATORS = "Actuators"
    MODES = "Modes"
    VIBRATION = "Torsional vibration"
    OWN = "Your cases"

    @property
    def rank(self) -> int:
        return list(Subsystem).index(self)


@dataclass(frozen=True)
class NeedsData:
    """A case that is made from other people's data, which the user gives with --reference."""

    title: str
    # Takes the title and the folder.
    make: Callable[[str, Path], Case]
    is_long: bool = False


@dataclass(frozen=True)
class Family:
    subsystem: Subsystem
    title: str
    # A function, where making the cases takes time that an import should not.
    source: Sequence[Case | NeedsData] | Callable[[], Sequence[Case | NeedsData]]

    @property
    def cases(self) -> Sequence[Case | NeedsData]:
        return self.source() if callable(self.source) else self.source


def cases_in(*modules: ModuleType) -> Callable[[], list[Case]]:
    """A family's source: each function `case_NAME` of the modules, in order, makes case NAME."""
    return lambda: [
        replace(make(), name=name.removeprefix("case_"))
        for module in modules
        for name, make in vars(module).items()
        if name.startswith("case_")
    ]
