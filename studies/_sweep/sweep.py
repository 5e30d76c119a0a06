"""Runs a model once for each of many cases."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.progress import progress_bar
from shaftnet.core._timeseries.inputs import Inputs
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION, DEFAULT_STEP

from .._runners.choose import AnyModel, runner_for
from .._runners.metrics import AnyMetric
from .designs import Cases, Design, design_of
from .dispatch import CaseNumbers, Dispatcher, checked_executor
from .job import ChunkResult, Job
from .results import FAILURE, WARNING, SweepResults

Report = Callable[[int, int], object]

_CHECKPOINT_SECONDS = 5.0
# Saving takes at most this share of the time.
_CHECKPOINT_SHARE = 0.05


class _Checkpoint:
    def __init__(self, path: FilePath | None, results: SweepResults) -> None:
        self._path, self._results = None if path is None else Path(path), results
        self._due = 0.0
        if self._path and self._path.exists():
            results.load(self._path)
        elif self._path and not self._path.absolute().parent.is_dir():
            raise ModelError(f"{path}: the folder {self._path.parent} does not exist; create it")
        # Now, so that a file which cannot be written is found out before the work.
        self.save()

    def save(self) -> None:
        started = time.monotonic()
        if self._path:
            self._results.save(self._path)
        now = time.monotonic()
        self._due = now + max(_CHECKPOINT_SECONDS, (now - started) / _CHECKPOINT_SHARE)

    def try_to_save(self, only_if_due: bool = False) -> None:
        """A full disk must not cost the results that are in memory."""
        if only_if_due and time.monotonic() < self._due:
            return
        try:
            self.save()
        except OSError as error:
            warnings.warn(f"{self._path}: not saved ({error.strerror})", RuntimeWarning, 2)
            self._due = time.monotonic() + _CHECKPOINT_SECONDS


def sweep(
    model: AnyModel,
    cases: Cases,
    duration: float = DEFAULT_DURATION,
    step: float = DEFAULT_STEP,
    inputs: Inputs = None,
    *,
    outputs: Iterable[str] | None = None,
    metrics: Mapping[str, AnyMetric] | None = None,
    master: str | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | Report = True,
    resume: xr.Dataset | None = None,
    checkpoint: FilePath | None = None,
) -> xr.Dataset:
    """Runs a network, a scene or an FMU once for each case, on all cores.

    `cases` is a grid, {"gear.ratio": [2, 3], …}, which gives one dimension for each name; or a
    list of dicts, such as `latin_hypercube` makes, which gives the dimension `case`.

    `outputs` are kept over time, with `*` as a wildcard. `metrics` keep one number each:
    {"heat": final("links.clutch.loss")}, or any function of a run's result. With neither, all
    outputs are kept.

    `master` is for a scene, as in its `simulate`.

    `workers` limits the cores. `executor` is a Dask Client or a concurrent.futures.Executor.
    `progress` is a bar, False, or a function of (cases done, total).

    A failed case has NaN for its results and its reason in `failure`. If interrupted, the sweep
    warns and returns what has finished; pass that as `resume` to run the rest. A `checkpoint` file
    does the same for a process that is killed: it is saved as the sweep goes, and read first.
    """
    pool, workers = checked_executor(executor, workers)
    design, runner = design_of(cases), runner_for(model)
    if master is not None:
        runner.set_master(master)
    runner.set_run(duration, step, inputs)
    runner.vary(design.names, design.values)
    job = Job(runner, outputs, metrics)
    results = SweepResults(design, job)
    if resume is not None:
        results.resume_from(resume)
    saved = _Checkpoint(checkpoint, results)

    total, ended = len(design.values), int(results.done.sum())
    stop = ""
    try:
        with _reporting(progress) as report:

            def receive(numbers: CaseNumbers, chunk: ChunkResult) -> None:
                nonlocal ended
                results.add(numbers, chunk)
                ended += len(numbers)
                saved.try_to_save(only_if_due=True)
                report(ended, total)

            report(ended, total)
            Dispatcher(job, design.values, np.flatnonzero(~results.done), workers, receive).run(
                pool
            )
    except KeyboardInterrupt:
        stop = "the sweep was interrupted"
    except SimulationError as error:
        if not results.done.any():
            raise
        stop = str(error)
    finally:
        saved.try_to_save()

    for message in _summary(design, results, stop, checkpoint):
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return results.dataset()


@contextlib.contextmanager
def _reporting(progress: bool | Report) -> Iterator[Report]:
    if callable(progress):
        yield progress
    elif progress:
        with progress_bar("cases", redirect_stdout=False) as show:
            yield partial(show, "Sweeping")
    else:
        yield lambda done, total: None


def _summary(
    design: Design, results: SweepResults, stop: str, checkpoint: FilePath | None
) -> Iterable[str]:
    total = len(design.values)
    for name, verb, texts in (
        (FAILURE, "failed", results.failures),
        (WARNING, "gave a warning", results.warnings),
    ):
        if texts:
            first = min(texts)
            yield (
                f"{len(texts):,} of {total:,} cases {verb}; see `{name}` in the result. The first, "
                f"at {design.label(first)}: {texts[first]}"
            )
    if stop:
        way = "run it again" if checkpoint else "run it again with resume=<this result>"
        yield f"{stop}: {results.done.sum():,} of {total:,} cases are done; to go on, {way}"
