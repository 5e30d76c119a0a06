"""What a validation run found."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from ._case import Case
from ._checks import Basis, Comparison


@dataclass(frozen=True)
class CheckOutcome:
    """One check, with its comparison at each rate in Hz."""

    label: str
    basis: Basis
    plot: bool
    by_rate: Mapping[int, Comparison]

    @property
    def worst_rate(self) -> int:
        """The rate at which the error comes nearest to the tolerance, or farthest past it."""
        return max(self.by_rate, key=lambda rate: self.by_rate[rate].share)

    @property
    def worst(self) -> Comparison:
        return self.by_rate[self.worst_rate]

    @property
    def passed(self) -> bool:
        return self.worst.passed


@dataclass(frozen=True)
class CaseOutcome:
    """One case. If it could not be run, `failure` says why and there are no checks."""

    family: str
    case: Case
    fmu_sha256: str | None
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
    rates: tuple[int, ...]
    started: datetime
    seconds: float
    platform: str
    versions: Mapping[str, str]

    @property
    def passed(self) -> bool:
        return bool(self.cases) and all(case.passed for case in self.cases)
