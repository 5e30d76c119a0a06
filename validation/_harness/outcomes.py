"""What a validation run found."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from .case import Case
from .checks import Basis, Comparison
from .convergence import Fit
from .grid import Run


@dataclass(frozen=True)
class CheckOutcome:
    """One check, with its comparison in each run, and in the case's contrast if it has one."""

    label: str
    basis: Basis
    plot: bool
    by_run: Mapping[Run, Comparison]
    contrast: Comparison | None = None
    fit: Fit | None = None

    @cached_property
    def worst_run(self) -> Run:
        """The run in which the error comes nearest to the tolerance, or farthest past it."""
        return max(self.by_run, key=lambda run: self.by_run[run].share)

    @property
    def worst(self) -> Comparison:
        return self.by_run[self.worst_run]

    @property
    def passed(self) -> bool:
        return self.worst.passed

    def __str__(self) -> str:
        worst, run = self.worst, self.worst_run
        error = f"{worst.error:.3g} / {worst.tolerance:.3g} {worst.units}".rstrip()
        return f"{self.label} = {worst.worst_values}{f' ({run})' * bool(run.rate)}; error {error}"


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
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0

    @property
    def title(self) -> str:
        return self.case.title

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def misses(self) -> list[str]:
        """Why it did not pass: a line for each check that missed, or the failure."""
        missed = [str(check) for check in self.checks if not check.passed]
        return missed if self.failure is None else [self.failure]


@dataclass(frozen=True)
class Validation:
    """Every case's outcome, and what produced them."""

    cases: tuple[CaseOutcome, ...]
    # The title of each case that was not run, and the options of `shaftnet validate` that run it.
    left_out: Mapping[str, str]
    # The names that narrowed the run to some of the cases.
    only: tuple[str, ...]
    started: datetime
    seconds: float
    platform: str
    versions: Mapping[str, str]

    @property
    def passed(self) -> bool:
        return bool(self.cases) and all(case.passed for case in self.cases)
