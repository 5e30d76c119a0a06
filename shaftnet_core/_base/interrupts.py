"""Ctrl-C: how it stops a long call into C, and how it returns the run's result so far."""

import contextlib
import ctypes
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

_POLL = ctypes.CFUNCTYPE(ctypes.c_int)
_PATIENCE = 2.0  # s


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run.

    Args:
        result: The run's Dataset up to the last whole step. It is kept as the attribute `result`.
    """

    def __init__(self, result: "xr.Dataset") -> None:
        times = result["time"].values
        where = f"at t = {times[-1]:g} s" if len(times) else "before its start"
        super().__init__(f"the run was stopped {where}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


@contextlib.contextmanager
def _handling(number: int, handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    before = signal.getsignal(number)
    # Only the main thread gets signals, and one that the caller ignores stays ignored.
    if threading.current_thread() is not threading.main_thread() or before in (
        None,
        signal.SIG_IGN,
    ):
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def _as_ctrl_c(_: int, frame: FrameType | None) -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def sigterm_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    return _handling(signal.SIGTERM, _as_ctrl_c)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back until the block ends, unless the block hangs and it is pressed again."""
    held: list[tuple[float, int]] = []

    def hold(number: int, _: FrameType | None) -> None:
        held.append((time.monotonic(), number))
        if held[-1][0] - held[0][0] > _PATIENCE:
            raise KeyboardInterrupt

    with _handling(signal.SIGINT, hold), _handling(signal.SIGTERM, hold):
        yield
    if held:
        signal.raise_signal(held[0][1])


def _poll_results(raised: list[BaseException]) -> Iterator[bool]:
    # A generator, so that a pending handler runs as this resumes, inside the `try`. In a plain
    # function it would run on entry, before any `try`, and ctypes would discard its exception.
    while True:
        try:
            while True:
                yield bool(raised)
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)


class SignalPoll:
    """A callback with which C code checks for Ctrl-C.

    `function` runs Python's pending signal handlers. It returns 1 once one of them has raised an
    exception, which is kept in `raised`.
    """

    def __init__(self) -> None:
        self.raised: list[BaseException] = []
        results = _poll_results(self.raised)
        if next(results):
            raise self.raised.pop()
        self.function = _POLL(results.__next__)
