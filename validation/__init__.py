"""Cases with known answers, run through exported FMUs in FMPy."""

from ._outcomes import CaseOutcome, Validation
from ._run_all import run_validation

__all__ = ["CaseOutcome", "Validation", "run_validation"]
