"""`shaftnet validate`"""

import sys
from pathlib import Path

from ._terminal import progress_bar
from .core import ModelError
from .reports import write_report
from .validation import run_validation


def run(folder: Path, full: bool, reference: Path | None, only: list[str]) -> bool:
    """Returns whether every case passed."""
    if folder.exists() and not folder.is_dir():
        raise ModelError(f"{folder}: is a file; name a folder for the report")
    with progress_bar() as show:
        validation = run_validation(show, full=full, reference=reference, only=only)
        show("Drawing the report", 0, 1)
        page = write_report(validation, folder)
    for case in validation.cases:
        if not case.passed:
            missed = ", ".join(check.label for check in case.checks if not check.passed)
            print(f"missed: {case.title}: {case.failure or missed}", file=sys.stderr)
    for title, options in validation.left_out.items():
        print(f"left out: {title}; run it with {options}")
    passed = sum(case.passed for case in validation.cases)
    print(f"{passed} of {len(validation.cases)} cases passed; see {page}")
    return validation.passed
