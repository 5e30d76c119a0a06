"""Cases with known answers, run through exported FMUs in FMPy."""

from ._case import Case, Equation
from ._checks import Basis, Comparison
from ._outcomes import CaseOutcome, CheckOutcome, Validation
from ._runner import run_validation

__all__ = [
    "Basis",
    "Case",
    "CaseOutcome",
    "CheckOutcome",
    "Comparison",
    "Equation",
    "Validation",
    "run_validation",
]
