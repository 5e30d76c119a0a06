"""A validation run from end to end: the cases chosen, run on all cores, and collected."""

import os
import platform
import re
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.workers import WorkerPool, wait_for_any, worker_count

from ._cases.catalogue import FAMILIES
from ._harness.case import Case
from ._harness.outcomes import CaseOutcome, Validation
from ._harness.runner import run_case
from ._harness.selection import Entry, select
from ._harness.user_cases import read_case_file

# The packages that build, step or judge the FMUs.
_PACKAGES = ("shaftnet", "fmpy", "ziglang", "pythonfmu", "mujoco-core", "numpy", "scipy")
# Each worker has a core, and no more.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CRASH = "its process died, as when an FMU crashes or memory runs out"

Progress = Callable[[str, int, int], None]


def run_validation(
    progress: Progress | None = None,
    *,
    files: FilePath | Iterable[FilePath] = (),
    built_in: bool | None = None,
    full: bool = False,
    reference: FilePath | None = None,
    only: str | Iterable[str] = (),
    workers: int | None = None,
) -> Validation:
    """Runs cases as FMUs in FMPy, and compares them with their known answers.

    Args:
        progress: Called after each case with its title, the number of cases done, and their total.
        files: The path of a case file of your own, or several.
        built_in: Whether to run the built-in cases. By default they run only if there are no
            `files`.
        full: Whether to add the long built-in cases.
        reference: A folder of outside data, which adds the built-in cases that need it.
        only: The subsystems, families and cases to keep, with `*` as a wildcard.
        workers: How many processes share the cases; by default one for each core. With 1, the
            cases run in this process.

    Returns:
        The outcome of every case. A case that misses a check, or cannot be run, raises nothing.

    Raises:
        ModelError: An argument or a case file is not valid. Nothing has run by then.
    """
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    names = (only,) if isinstance(only, str) else tuple(only)
    built_in = not paths if built_in is None else built_in
    if not built_in and (full or reference is not None):
        raise ModelError("--full and --reference choose among built-in cases; add --built-in")
    workers = worker_count(workers)
    families = [*(FAMILIES if built_in else ()), *map(read_case_file, paths)]
    folder = None if reference is None else Path(reference)
    entries, left_out = select(families, full=full, reference=folder, only=names)
    return run_entries(entries, progress, left_out, names, workers)


def run_entries(
    entries: Sequence[Entry],
    progress: Progress | None = None,
    left_out: Mapping[str, str] | None = None,
    only: Sequence[str] = (),
    workers: int = 1,
) -> Validation:
    started, clock = datetime.now(UTC), time.perf_counter()
    outcomes: dict[int, CaseOutcome] = {}
    with closing(_run_cases([entry.case for entry in entries], workers)) as finished:
        for position, fields in finished:
            entry = entries[position]
            outcomes[position] = CaseOutcome(entry.subsystem, entry.family, entry.case, **fields)
            if progress:
                progress(entry.case.title, len(outcomes), len(entries))
    return Validation(
        cases=tuple(outcomes[position] for position in sorted(outcomes)),
        left_out=left_out or {},
        only=tuple(only),
        started=started,
        seconds=time.perf_counter() - clock,
        platform=platform.platform(),
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )


def _run_cases(
    cases: Sequence[Case], workers: int
) -> Generator[tuple[int, dict[str, Any]], None, None]:
    """Each case's position and the fields of its outcome, as it ends."""
    if workers == 1:
        yield from enumerate(map(_outcome_fields, cases))
        return
    # The quick networks last, so that no core ends up waiting long for another.
    order = sorted(range(len(cases)), key=lambda n: (not cases[n].is_long, not cases[n].keys))
    with WorkerPool(workers, _ONE_THREAD) as pool:
        running = {pool.submit(_outcome_fields, cases[n]): n for n in order}
        while running:
            for future in wait_for_any(running):
                error = future.exception()
                failure = _CRASH if isinstance(error, BrokenExecutor) else repr(error)
                fields = {"fmus": {}, "failure": failure} if error else future.result()
                yield running.pop(future), fields


def _outcome_fields(case: Case) -> dict[str, Any]:
    """The fields of a CaseOutcome that running the case decides."""
    clock = time.perf_counter()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for category in (DeprecationWarning, FutureWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        fmus, checks, failure = run_case(case)
    # Each run tends to repeat a warning, with other numbers.
    messages: dict[str, str] = {}
    for message in (str(warning.message) for warning in caught):
        messages.setdefault(re.sub(r"(?<!\w)\d[\d.e+-]*", "", message), message)
    return {
        "fmus": fmus,
        "checks": checks,
        "failure": failure,
        "warnings": tuple(messages.values()),
        "seconds": time.perf_counter() - clock,
    }
