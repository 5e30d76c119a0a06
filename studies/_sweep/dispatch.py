"""Hands a sweep's cases to threads, processes or a cluster, a share at a time."""

import math
import pickle
import signal
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from functools import lru_cache, partial
from typing import Any

import cloudpickle
import loky
import numpy as np
from numpy.typing import NDArray

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr

from .job import ChunkResult, Job

Numbers = NDArray[np.intp]

# A share lasts long enough to hide the cost of sending it, yet an interruption loses little.
_SHARE_SECONDS = 0.2
_SHARE_BYTES = 4e6
# About what it takes a new process to import what it needs.
_PROCESS_START_SECONDS = 2.0
_CRASH = "its process died; the case may have crashed an FMU, or run out of memory"


@lru_cache(maxsize=1)
def _unpacked(parcel: bytes) -> Job:
    """Once for each worker, so that a scene exports its FMUs only once there."""
    job: Job = pickle.loads(parcel)[1]
    return job


def _run_parcel(parcel: bytes, values: Array) -> ChunkResult:
    return _unpacked(parcel).run(values)


def _prepare_worker(folder: str) -> None:
    """The parent handles Ctrl-C, and removes the FMUs that a killed worker leaves unpacked."""
    tempfile.tempdir = folder
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def checked_executor(executor: Any, workers: Any) -> tuple[Executor | None, int]:
    """The executor, if one is given, and how many shares run at once."""
    if workers is not None and (not isinstance(workers, int | np.integer) or workers < 1):
        raise ModelError(f"workers = {short_repr(workers)}: give a whole number, 1 or more")
    if hasattr(executor, "get_executor") and hasattr(executor, "nthreads"):
        # A cluster that grows on demand may have no workers yet.
        threads = max(sum(executor.nthreads().values()), loky.cpu_count())
        return executor.get_executor(pure=False), int(workers or threads)
    if executor is not None and not isinstance(executor, Executor):
        raise ModelError(
            f"executor = {short_repr(executor)}: give a Dask Client or a concurrent.futures.Executor; "
            "`workers` takes a number of cores"
        )
    return executor, int(workers or loky.cpu_count())


class Dispatch:
    def __init__(
        self,
        job: Job,
        values: Array,
        cases: Numbers,
        workers: int,
        receive: Callable[[Numbers, ChunkResult], None],
    ) -> None:
        self._job, self._values, self._workers, self._receive = job, values, workers, receive
        self._waiting = cases
        # Cases whose share was lost with its worker. Each runs again alone, to find the culprit.
        self._suspects: deque[int] = deque()
        self._seconds_per_case = math.inf

    def run(self, executor: Executor | None) -> None:
        job = self._job
        if executor is not None:
            self._feed(executor, self._portable_run())
        elif self._workers == 1:
            self._run_here(math.inf)
        elif job.runs_in_kernel:
            threads = ThreadPoolExecutor(self._workers, thread_name_prefix="sweep")
            try:
                self._feed(threads, job.run)
            finally:
                threads.shutdown(wait=False)
        else:
            if job.subject.runs_in_kernel:
                self._run_here(_PROCESS_START_SECONDS * self._workers / (self._workers - 1))
            with tempfile.TemporaryDirectory("", "shaftnet-", ignore_cleanup_errors=True) as folder:
                self._run_in_processes(folder)

    def _portable_run(self) -> Callable[[Array], ChunkResult]:
        try:
            # The token keeps a worker from reusing the job of an earlier sweep.
            return partial(_run_parcel, cloudpickle.dumps((uuid.uuid4(), self._job)))
        except (TypeError, ValueError, pickle.PicklingError) as error:
            raise ModelError(
                f"a metric or an input cannot be sent to another process ({error}); keep open "
                "files and locks out of it, or give workers=1"
            ) from None

    def _next_share(self) -> Numbers:
        even = len(self._waiting) / (2 * self._workers)
        limits = (_SHARE_SECONDS / self._seconds_per_case, _SHARE_BYTES / self._job.bytes_per_case)
        size = max(1, int(min(even, *limits)))
        cases, self._waiting = self._waiting[:size], self._waiting[size:]
        return cases

    def _accept(self, cases: Numbers, share: ChunkResult) -> None:
        # Refused cases take no time, and say nothing of the others.
        if ran := len(cases) - len(share.failures):
            self._seconds_per_case = max(share.seconds / ran, 1e-6)
        self._receive(cases, share)

    def _run_here(self, seconds: float) -> None:
        """Stops once the rest would take longer than `seconds`, after a trial of a few cases."""
        started = time.perf_counter()
        while len(self._waiting):
            cases = self._next_share()
            self._accept(cases, self._job.run(self._values[cases]))
            is_tried = time.perf_counter() - started > _SHARE_SECONDS
            if is_tried and self._seconds_per_case * len(self._waiting) > seconds:
                return

    def _run_in_processes(self, folder: str) -> None:
        run = self._portable_run() if len(self._waiting) else self._job.run
        while count := len(self._waiting) + len(self._suspects):
            pool = loky.ProcessPoolExecutor(
                min(self._workers, count), initializer=_prepare_worker, initargs=(folder,)
            )
            try:
                self._feed(pool, run, is_replaceable=True)
            except BaseException:
                pool.shutdown(kill_workers=True)
                raise
            pool.shutdown()

    def _feed(
        self, executor: Executor, run: Callable[[Array], ChunkResult], is_replaceable: bool = False
    ) -> None:
        """Until all cases have run, or a replaceable executor has lost a worker."""
        running: dict[Future[ChunkResult], Numbers] = {}
        try:
            while running or self._suspects or len(self._waiting):
                is_alone = bool(self._suspects and not running)
                if is_alone:
                    cases = np.array([self._suspects.popleft()])
                    running[_submit(executor, run, self._values[cases])] = cases
                while len(self._waiting) and len(running) < 2 * self._workers:
                    if is_alone or self._suspects:
                        break
                    cases = self._next_share()
                    running[_submit(executor, run, self._values[cases])] = cases
                if not self._collect(running, is_alone, is_replaceable):
                    return
        finally:
            for future in running:
                future.cancel()

    def _collect(
        self, running: dict[Future[ChunkResult], Numbers], is_alone: bool, is_replaceable: bool
    ) -> bool:
        """Takes in at least one share. Returns whether the executor can take more."""
        # Without a timeout, Windows would not see Ctrl-C.
        while not (finished := wait(running, 0.5, FIRST_COMPLETED).done):
            pass
        is_broken = False
        # Those with results first, since another's error ends the sweep.
        for future in sorted(finished, key=lambda f: f.cancelled() or f.exception() is not None):
            cases = running.pop(future)
            try:
                share = future.result()
            except Exception as error:
                has_died = type(error).__name__ in ("TerminatedWorkerError", "KilledWorker")
                if not has_died:
                    raise SimulationError(
                        f"the executor failed ({type(error).__name__}: {error}); check that its "
                        "workers run, and have this version of shaftnet"
                    ) from error
                is_broken = is_replaceable
                if is_alone:
                    self._receive(cases, ChunkResult({}, {0: _CRASH}, {}))
                else:
                    self._suspects.extend(cases.tolist())
            else:
                self._accept(cases, share)
        while is_broken and running:
            self._collect(running, False, False)
        return not is_broken


def _submit(
    executor: Executor, run: Callable[[Array], ChunkResult], values: Array
) -> Future[ChunkResult]:
    """An executor that has just broken refuses work, which then counts as lost with it."""
    try:
        return executor.submit(run, values)
    except Exception as error:
        refused: Future[ChunkResult] = Future()
        refused.set_exception(error)
        return refused
