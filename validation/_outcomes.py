"""What a validation run found."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from ._case import Case
from ._checks import Basis, Comparison
from ._convergence import Fit
from ._grid import Run


@dataclass(frozen=True)
class CheckOutcome:
    """One check, with its comparison in each run, and in the case's contrast if it has one."""

    label: str
    basis: Basis
    plot: bool
    by_run: Mapping[Run, Comparison]
    contrast: Comparison | None = None
    fit: Fit | None = None

    @property
    def worst_run(self) -> Run:
        """The run in which the error comes nearest to the tolerance, or farthest past it."""
        return max(self.by_run, key=lambda run: self.by_run[run].share)

    @property
    def worst(self) -> Comparison:
        return self.by_run[self.worst_run]

    @property
    def passed(self) -> bool:
        return self.worst.passed


@dataclass(frozen=True)
class CaseOutcome:
    """One case. If it could not be run, `failure` says why and there are no checks."""

    subsystem: str
    family: str
    case: Case
    # The SHA-256 of each FMU that ran, by its name.
    fmus: Mapping[str, str]
    checks: tuple[CheckOutcome, ...] = ()
    failure: str | None = None

    @property
    def title(self) -> str:
        return self.case.title

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)


@dataclass(frozen=True)
class Validation:
    """Every case's outcome, and what produced them."""

    cases: tuple[CaseOutcome, ...]
    # The title of each case that was not run, and the options of `shaftnet validate` that run it.
    left_out: Mapping[str, str]
    started: datetime
    seconds: float
    platform: str
    versions: Mapping[str, str]

    @property
    def passed(self) -> bool:
        return bool(self.cases) and all(case.passed for case in self.cases)
