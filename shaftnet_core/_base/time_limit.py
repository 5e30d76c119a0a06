"""A limit on the clock time of this thread's run. What may take long checks it."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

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


def restart_time_limit() -> None:
    if limit := _limit.get():
        _limit.set((time.monotonic() + limit[1], limit[1]))


def has_time_limit() -> bool:
    return _limit.get() is not None


def overdue() -> str | None:
    """The reason to stop, once the limit has run out."""
    limit = _limit.get()
    return out_of_time(limit[1]) if limit and time.monotonic() > limit[0] else None
