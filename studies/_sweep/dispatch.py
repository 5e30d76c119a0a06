"""Hands a sweep's cases to threads, processes or a cluster, a chunk at a time."""

import math
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.time_limit import out_of_time
from shaftnet.core._base.workers import (
    TaskLimit,
    TaskTooLong,
    WorkerPool,
    wait_for_any,
    worker_count,
)

from .job import ChunkResult, Job

CaseNumbers = NDArray[np.intp]
RunChunk = Callable[[Array], ChunkResult]

# A chunk lasts long enough to hide the cost of sending it, yet an interruption loses little.
_CHUNK_SECONDS = 0.2
_CHUNK_BYTES = 4e6
# About what it takes a new process to import what it needs.
_PROCESS_START_SECONDS = 2.0
# A case that is out of time has this long to stop by itself, and to name the FMU that hangs.
_GRACE_SECONDS = 1.0
# What loky and Dask raise for a task whose worker has died.
_WORKER_DEATHS = ("TerminatedWorkerError", "KilledWorker")
_CRASH = "its process died; the case may have crashed an FMU, or run out of memory"


@lru_cache(maxsize=1)
def _unpickled(payload: bytes) -> Job:
    """Once for each worker, so that a scene exports its FMUs only once there."""
    job: Job = pickle.loads(payload)[1]
    if job.timeout:
        job.runner.get_ready()
    return job


def _get_ready(payload: bytes) -> None:
    _unpickled(payload)


def _run_payload(payload: bytes, values: Array) -> ChunkResult:
    return _unpickled(payload).run(values)


def checked_executor(executor: Any, workers: int | None) -> tuple[Executor | None, int]:
    """The user's executor, if one is given, and how many chunks run at once."""
    count = worker_count(workers)
    if hasattr(executor, "get_executor") and hasattr(executor, "nthreads"):
        # A Dask cluster that grows on demand may have no workers yet.
        threads = max(sum(executor.nthreads().values()), count)
        return executor.get_executor(pure=False), count if workers else threads
    if executor is not None and not isinstance(executor, Executor):
        raise ModelError(
            f"executor = {short_repr(executor)}: give a Dask Client or a "
            "concurrent.futures.Executor; `workers` takes a number of cores"
        )
    return executor, count


class Dispatcher:
    """Runs the rows of `values` that `cases` numbers, and gives each chunk to `receive`."""

    def __init__(
        self,
        job: Job,
        values: Array,
        cases: CaseNumbers,
        workers: int,
        receive: Callable[[CaseNumbers, ChunkResult], None],
    ) -> None:
        self._job, self._values, self._workers, self._receive = job, values, workers, receive
        self._waiting = cases
        # Cases whose chunk was lost with its worker. Each runs again alone, to find which crashed.
        self._retries: deque[int] = deque()
        self._seconds_per_case = math.inf

    def run(self, executor: Executor | None) -> None:
        job = self._job
        if executor is not None:
            self._run_on(executor, partial(_run_payload, self._payload()))
        elif job.timeout:
            # Only a process can be stopped whatever it does.
            payload = self._payload()
            limit = TaskLimit(job.timeout + _GRACE_SECONDS, partial(_get_ready, payload))
            with WorkerPool(self._workers, limit=limit) as pool:
                self._run_on(pool, partial(_run_payload, payload))
        elif self._workers == 1:
            self._run_here(math.inf)
        elif job.shares_threads:
            threads = ThreadPoolExecutor(self._workers, thread_name_prefix="sweep")
            try:
                self._run_on(threads, job.run)
            finally:
                threads.shutdown(wait=False)
        else:
            # A native model cannot crash this process, so a short sweep need not start others.
            if job.runner.shares_threads:
                self._run_here(_PROCESS_START_SECONDS * self._workers / (self._workers - 1))
            if len(self._waiting):
                with WorkerPool(self._workers) as pool:
                    self._run_on(pool, partial(_run_payload, self._payload()))

    def _payload(self) -> bytes:
        try:
            # The token keeps a worker from reusing the job of an earlier sweep.
            return bytes(cloudpickle.dumps((uuid.uuid4(), self._job)))
        except (TypeError, ValueError, pickle.PicklingError) as error:
            raise ModelError(
                f"a metric or an input cannot be sent to another process ({error}); keep open "
                "files and locks out of it, or give workers=1 and no timeout"
            ) from None

    def _next_chunk(self) -> CaseNumbers:
        even = len(self._waiting) / (2 * self._workers)
        limits = (_CHUNK_SECONDS / self._seconds_per_case, _CHUNK_BYTES / self._job.bytes_per_case)
        size = 1 if self._job.timeout else max(1, int(min(even, *limits)))
        cases, self._waiting = self._waiting[:size], self._waiting[size:]
        return cases

    def _accept(self, cases: CaseNumbers, chunk: ChunkResult) -> None:
        # Refused cases take no time, so they would make the others seem quick.
        if ran := len(cases) - len(chunk.failures):
            self._seconds_per_case = max(chunk.seconds / ran, 1e-6)
        self._receive(cases, chunk)

    def _run_here(self, seconds: float) -> None:
        """Runs cases in this thread, until a trial shows that the rest take over `seconds`."""
        started = time.perf_counter()
        while len(self._waiting):
            cases = self._next_chunk()
            self._accept(cases, self._job.run(self._values[cases]))
            is_tried = time.perf_counter() - started > _CHUNK_SECONDS
            if is_tried and self._seconds_per_case * len(self._waiting) > seconds:
                return

    def _run_on(self, executor: Executor, run: RunChunk) -> None:
        running: dict[Future[ChunkResult], CaseNumbers] = {}

        def submit(cases: CaseNumbers) -> None:
            try:
                future = executor.submit(run, self._values[cases])
            except Exception as error:
                # An executor that has just broken refuses work, which then counts as lost with it.
                future = Future()
                future.set_exception(error)
            running[future] = cases

        try:
            while running or self._retries or len(self._waiting):
                is_retry = bool(self._retries and not running)
                if is_retry:
                    submit(np.array([self._retries.popleft()]))
                elif not self._retries:
                    while len(self._waiting) and len(running) < 2 * self._workers:
                        submit(self._next_chunk())
                finished = wait_for_any(running)
                # Those with results first, since another's error ends the sweep.
                for future in sorted(finished, key=lambda f: f.cancelled() or bool(f.exception())):
                    self._collect(future, running.pop(future), is_retry)
        finally:
            for future in running:
                future.cancel()

    def _collect(self, future: Future[ChunkResult], cases: CaseNumbers, is_retry: bool) -> None:
        try:
            chunk = future.result()
        except TaskTooLong:
            self._receive(cases, ChunkResult({}, {0: out_of_time(self._job.timeout or 0)}, {}))
        except Exception as error:
            if type(error).__name__ not in _WORKER_DEATHS:
                raise SimulationError(
                    f"the executor failed ({type(error).__name__}: {error}); check that its "
                    "workers run, and have this version of shaftnet"
                ) from error
            if is_retry:
                self._receive(cases, ChunkResult({}, {0: _CRASH}, {}))
            else:
                self._retries.extend(cases.tolist())
        else:
            self._accept(cases, chunk)
