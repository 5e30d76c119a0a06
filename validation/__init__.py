"""Cases with known answers, run through exported FMUs in FMPy."""

from ._harness.outcomes import CaseOutcome, Validation
from ._run import run_validation

__all__ = ["CaseOutcome", "Validation", "run_validation"]
