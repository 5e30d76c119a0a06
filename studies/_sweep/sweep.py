"""Runs a model once for each of many cases."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.doubts import reporting, warn
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.progress import progress_bar
from shaftnet.core._base.shares import share_warning
from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.input_timing import Sampling, timed_inputs
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.time_grid import (
    UNSTATED_DURATION,
    UNSTATED_STEP,
    checked_timeout,
)

from .._runners.choose import AnyModel, runner_for
from .._runners.metrics import AnyMetric
from .designs import Cases, Design, design_of
from .dispatch import CaseNumbers, Dispatcher, checked_executor
from .job import ChunkResult, Job
from .results import FAILURE, WARNING, SweepResults

Report = Callable[[int, int], object]

_CHECKPOINT_SECONDS = 5.0
# Saving takes at most this fraction of the time.
_CHECKPOINT_FRACTION = 0.05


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
        self._due = now + max(_CHECKPOINT_SECONDS, (now - started) / _CHECKPOINT_FRACTION)

    def try_to_save(self, only_if_due: bool = False) -> None:
        """A full disk must not cost the results that are in memory."""
        if only_if_due and time.monotonic() < self._due:
            return
        try:
            self.save()
        except OSError as error:
            warn(f"{self._path}: not saved ({error.strerror})")
            self._due = time.monotonic() + _CHECKPOINT_SECONDS


@reporting
def sweep(
    model: AnyModel,
    cases: Cases,
    duration: float = UNSTATED_DURATION,
    step: float = UNSTATED_STEP,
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
    columns: Columns = None,
    sampling: Sampling = "start",
    from_first_row: bool = False,
    timeout: float | str | None = None,
) -> xr.Dataset:
    """Runs a network, a scene or an FMU once for each case, on all cores.

    Args:
        model: A ShaftNetwork, a Scene, or the path of a model file, scene file or FMU.
        cases: The values of the fields to vary, each in its own unit. A grid, such as
            `{"gear.ratio": [2, 3]}`, gives the result one dimension for each name. A list of dicts,
            such as `latin_hypercube` makes, or a DataFrame gives it the dimension `case`.
        duration: How long each case runs, in s. By default to the end of a `cycle`, or else 10.
        step: The step, in s. By default 1/60, or what other people's FMUs propose.
        inputs: The inputs that all cases share, as for `ShaftNetwork.simulate`.
        outputs: The outputs to keep over time, with `*` as a wildcard. With neither these nor
            `metrics`, all are kept.
        metrics: One number to keep from each run, by name: `{"heat": final("links.clutch.loss")}`.
            A metric may also be any function of a run's result.
        master: For a scene, "ordered" or "jacobi", as in `Scene.simulate`.
        workers: How many cores to use; by default all.
        executor: A Dask Client or a `concurrent.futures.Executor` to run the cases on.
        progress: True for a bar, False for none, or a function of (cases done, total).
        resume: The result of an interrupted sweep, whose finished cases are not run again.
        checkpoint: A file that does the same for a process that is killed. It is read first if it
            exists, and saved as the sweep goes.
        columns: As for `ShaftNetwork.simulate`.
        sampling: As for `ShaftNetwork.simulate`.
        from_first_row: As for `ShaftNetwork.simulate`.
        timeout: The clock time after which a case fails and the sweep goes on, in s. By default
            there is none.

    Returns:
        The outputs and metrics of every case, with `done`, `failure` and `warning`. A failed case
        has NaN for its results, and its reason in `failure`. An interrupted sweep warns, and
        returns what has finished.

    Raises:
        ModelError: An argument is not valid.
        SimulationError: The executor failed before any case had finished.
    """
    pool, workers = checked_executor(executor, workers)
    runner = runner_for(model)
    design = design_of(cases, runner)
    if master is not None:
        runner.set_master(master)
    named = named_inputs(inputs, runner.settable, columns)
    if duration is UNSTATED_DURATION:
        duration = runner.cycle_left or runner.usual_duration
    step = runner.usual_step if step is UNSTATED_STEP else step
    runner.set_run(duration, step, timed_inputs(named, sampling, from_first_row, runner.start_time))
    runner.vary(design.names, design.values)
    for field, values in zip(runner.fields, design.values.T, strict=True):
        if field.is_share:
            warn(*share_warning(field.name, values))
    job = Job(runner, outputs, metrics, checked_timeout(timeout))
    results = SweepResults(design, job)
    if resume is not None:
        results.resume_from(resume)
    saved = _Checkpoint(checkpoint, results)

    total, ended = len(design.values), int(results.done.sum())
    stop = ""
    try:
        with _progress_report(progress) as report:

            def receive(numbers: CaseNumbers, chunk: ChunkResult) -> None:
                nonlocal ended
                results.add(numbers, chunk)
                ended += len(numbers)
                saved.try_to_save(only_if_due=True)
                report(ended, total)

            report(ended, total)
            waiting = np.flatnonzero(~results.done)
            Dispatcher(job, design.values, waiting, workers, receive).run(pool)
    except KeyboardInterrupt:
        stop = "the sweep was interrupted"
    except SimulationError as error:
        if not results.done.any():
            raise
        stop = str(error)
    finally:
        saved.try_to_save()

    warn(*_summary(design, results, stop, checkpoint))
    return results.dataset()


@contextlib.contextmanager
def _progress_report(progress: bool | Report) -> Iterator[Report]:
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
