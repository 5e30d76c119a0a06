"""Runs cases in other processes, so that all cores work and a crash costs only its own case."""

import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

import loky

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
# Each worker has a core, and no more.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _start(scratch: str) -> loky.ProcessPoolExecutor:
    """A pool of one, since a death fails everything that its pool holds."""
    return loky.ProcessPoolExecutor(
        1,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=_ONE_THREAD | {"TMPDIR": scratch},
    )


def in_workers(
    work: Callable[[_Job], _Result], jobs: Sequence[_Job], count: int
) -> Iterator[tuple[int, _Result | BaseException]]:
    """Each job's position and result as it ends, or the error if its worker failed."""
    waiting = deque(enumerate(jobs))
    # A worker that dies or is killed cannot remove its own files.
    scratch = tempfile.TemporaryDirectory(prefix="shaftnet-", ignore_cleanup_errors=True)
    pools = [_start(scratch.name) for _ in range(min(count, len(jobs)))]
    running: dict[Future[_Result], tuple[int, int]] = {}

    def hand_out(worker: int) -> None:
        if waiting:
            position, job = waiting.popleft()
            running[pools[worker].submit(work, job)] = worker, position

    try:
        for worker in range(len(pools)):
            hand_out(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, position = running.pop(future)
                if error := future.exception():
                    pools[worker].shutdown(kill_workers=True)
                    pools[worker] = _start(scratch.name)
                hand_out(worker)
                yield position, error or future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=bool(running))
        scratch.cleanup()
