"""A limit on the clock time of a run, which holds wherever this thread waits for an outside FMU."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

from .errors import SimulationError

# When it runs out by `time.monotonic`, and how long it was (s).
_limit: ContextVar[tuple[float, float] | None] = ContextVar("time limit", default=None)


def out_of_time(seconds: float) -> str:
    return f"the time limit of {seconds:g} s ran out; find what hangs, or raise the timeout"


@contextlib.contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """With None, any limit from further out still holds."""
    token = _limit.set((time.monotonic() + seconds, seconds) if seconds else _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def check_time_limit() -> None:
    if (limit := _limit.get()) and time.monotonic() > limit[0]:
        raise SimulationError(out_of_time(limit[1]))
