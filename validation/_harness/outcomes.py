"""What a validation run found."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from .case import Case
from .checks import Basis, Comparison
from .convergence import OrderFit
from .grid import RunSpec


@dataclass(frozen=True)
class CheckOutcome:
    """One check, with its comparison in each run, and in the case's contrast if it has one."""

    label: str
    basis: Basis
    plot: bool
    by_run: Mapping[RunSpec, Comparison]
    contrast: Comparison | None = None
    fit: OrderFit | None = None

    @cached_property
    def worst_run(self) -> RunSpec:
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
    """What one validation case found.

    Attributes:
        subsystem: The section of the report that the case belongs to.
        family: The title of its group of cases within that section.
        case: Its model, inputs, derivation and checks.
        fmus: The SHA-256 of each FMU that ran, by the FMU's name.
        checks: The outcome of each check. There are none if the case could not be run.
        failure: Why the case could not be run, or None.
        warnings: What its runs warned of.
        seconds: The wall time that it took, in s.
    """

    subsystem: str
    family: str
    case: Case
    fmus: Mapping[str, str]
    checks: tuple[CheckOutcome, ...] = ()
    failure: str | None = None
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0

    @property
    def title(self) -> str:
        """The case's title, as the report shows it."""
        return self.case.title

    @property
    def passed(self) -> bool:
        """Whether the case ran, and every check was within its tolerance."""
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def misses(self) -> list[str]:
        """Why it did not pass: a line for each check that missed, or the failure."""
        missed = [str(check) for check in self.checks if not check.passed]
        return missed if self.failure is None else [self.failure]


@dataclass(frozen=True)
class Validation:
    """The outcome of `run_validation`, which `shaftnet.reports.write_report` turns into a report.

    Attributes:
        cases: The outcome of each case, in the report's order.
        left_out: For the title of each case that was not run, the options of `shaftnet validate`
            that would run it.
        only: The names that narrowed the run to some of the cases.
        started: When the run started, in UTC.
        seconds: The wall time that it took, in s.
        platform: The operating system and machine that it ran on.
        versions: The version of Python, and of each package that took part.
    """

    cases: tuple[CaseOutcome, ...]
    left_out: Mapping[str, str]
    only: tuple[str, ...]
    started: datetime
    seconds: float
    platform: str
    versions: Mapping[str, str]

    @property
    def passed(self) -> bool:
        """Whether there was at least one case, and every case passed."""
        return bool(self.cases) and all(case.passed for case in self.cases)
