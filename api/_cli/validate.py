"""`shaftnet validate`"""

import sys

import typer

from shaftnet.core import ModelError
from shaftnet.core._base.progress import progress_bar
from shaftnet.reports import write_report
from shaftnet.reports._validation.report import RENDERERS
from shaftnet.validation import run_validation
from shaftnet.validation._harness.user_cases import read_case_file

from .commands import Validate
from .targets import check_folder, check_writable


def run(args: Validate) -> None:
    folder = args.output
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise ModelError(f"{existing}: is a file; name a folder for the report")
    check_folder(existing, folder)
    if earlier := [folder / name for name in RENDERERS if (folder / name).exists()]:
        # Reading the cases shows which files they use.
        for file in args.files or ():
            read_case_file(file)
        for path in earlier:
            check_writable(path)
    is_terminal = sys.stderr.isatty()
    with progress_bar() as bar:

        def show(title: str, done: int, total: int) -> None:
            bar(f"{title:32.32}", done, total)
            # A log has no bar.
            if not is_terminal:
                print(f"[{done}/{total}] {title}", file=sys.stderr, flush=True)

        validation = run_validation(
            show,
            files=args.files or (),
            built_in=args.built_in or None,
            only=args.only or (),
            full=args.full,
            reference=args.reference,
            workers=args.workers,
        )
    page = write_report(validation, folder)
    for case in validation.cases:
        for miss in case.misses:
            print(f"missed: {case.title} ({case.family}): {miss}", file=sys.stderr)
    for needs in sorted(set(validation.left_out.values())):
        count = list(validation.left_out.values()).count(needs)
        print(f"left out: {count} that need{'s' * (count == 1)} {needs}")
    passed = sum(case.passed for case in validation.cases)
    print(f"{passed} of {len(validation.cases)} cases passed; see {page}")
    if not validation.passed:
        raise typer.Exit(1)
