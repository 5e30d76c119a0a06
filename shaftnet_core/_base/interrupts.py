"""Ctrl-C: how it stops a long call into C, and how it returns the run's result so far."""

import ctypes
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

_POLL = ctypes.CFUNCTYPE(ctypes.c_int)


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
