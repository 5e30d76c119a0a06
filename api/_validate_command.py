"""`shaftnet validate`"""

import sys
from pathlib import Path

from ._terminal import progress_bar
from .reports import write_report
from .validation import run_validation


def run(folder: Path) -> bool:
    """Returns whether every case passed."""
    folder.mkdir(parents=True, exist_ok=True)
    with progress_bar() as show:
        validation = run_validation(progress=show)
        show("Drawing the report", 0, 1)
        page = write_report(validation, folder)
    for case in validation.cases:
        if not case.passed:
            missed = ", ".join(check.label for check in case.checks if not check.passed)
            print(f"missed: {case.title}: {case.failure or missed}", file=sys.stderr)
    passed = sum(case.passed for case in validation.cases)
    print(f"{passed} of {len(validation.cases)} cases passed; see {page}")
    return validation.passed
