"""Worker processes for sweeps and validation. A task that crashes its process fails alone."""

import contextlib
import multiprocessing
import numbers
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

import loky

from .errors import ModelError, short_repr

_Result = TypeVar("_Result")


def worker_count(workers: object) -> int:
    """The user's `workers` argument, checked. None stands for one on each core."""
    if workers is None:
        return int(loky.cpu_count())
    if not isinstance(workers, numbers.Integral) or workers < 1:
        raise ModelError(f"workers = {short_repr(workers)}: give a whole number, 1 or more")
    return int(workers)


def wait_for_any(futures: Iterable[Future[_Result]]) -> set[Future[_Result]]:
    """Those that have finished, as soon as there is one."""
    # A wait with no timeout can miss Ctrl-C: always on Windows, and now and then elsewhere.
    while not (finished := wait(futures, 0.5, FIRST_COMPLETED).done):
        pass
    return finished


def _end_with_parent(lifeline: Any, scratch: str) -> None:
    """Nothing is sent down the pipe `lifeline`. It closes however the parent ends."""
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _prepare_worker(lifeline: Any, scratch: str) -> None:
    """The parent handles Ctrl-C, and removes the files that a killed worker leaves behind."""
    tempfile.tempdir = scratch
    # Sent to the whole process group, either would otherwise count as a crash of the task.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, args=(lifeline, scratch), daemon=True).start()


class TaskLimit(NamedTuple):
    """How long a task may take. Each new process calls `get_ready` first, which does not count."""

    seconds: float
    get_ready: Callable[[], None]


class TaskTooLong(BrokenExecutor):
    """The task's process was killed at its limit."""


class WorkerPool(ThreadPoolExecutor):
    """An executor of up to `count` processes, with `env` added to their environment.

    A process pool fails all its tasks when one of its processes dies. So each thread here hands
    its tasks to a pool of one process, and replaces that pool if it breaks.
    Use it in a `with` block: an exception there, such as Ctrl-C, kills whatever still runs.
    """

    def __init__(
        self, count: int, env: Mapping[str, str] | None = None, limit: TaskLimit | None = None
    ) -> None:
        super().__init__(count, thread_name_prefix="shaftnet-worker")
        self._limit = limit
        self._scratch = tempfile.TemporaryDirectory(prefix="shaftnet-", ignore_cleanup_errors=True)
        self._env = {**(env or {}), "TMPDIR": self._scratch.name}
        self._processes: dict[int, loky.ProcessPoolExecutor] = {}  # by thread
        self._lifeline = multiprocessing.Pipe(duplex=False)
        # Keeps a thread from starting a process while the pool closes.
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, fn: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        return super().submit(self._run_in_process, fn, *args, **kwargs)

    def _run_in_process(self, /, *call: Any, **kwargs: Any) -> Any:
        thread, limit, ready = threading.get_ident(), self._limit, []
        try:
            with self._lock:
                if self._is_closed:
                    raise RuntimeError("the worker pool is closed")
                if thread not in self._processes:
                    given = self._lifeline[0], self._scratch.name
                    self._processes[thread] = loky.ProcessPoolExecutor(
                        1, initializer=_prepare_worker, initargs=given, env=self._env
                    )
                    ready = [self._processes[thread].submit(limit.get_ready)] if limit else []
                future = self._processes[thread].submit(*call, **kwargs)
            wait(ready)
            if limit and not wait([future], min(limit.seconds, threading.TIMEOUT_MAX)).done:
                raise TaskTooLong
            return future.result()
        except BrokenExecutor:
            self._processes.pop(thread).shutdown(kill_workers=True)
            raise

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._lock:
            self._is_closed = True
        for process in list(self._processes.values()):
            process.shutdown(kill_workers=error_type is not None)
        self.shutdown(cancel_futures=True)
        for end in self._lifeline:
            end.close()
        self._scratch.cleanup()
