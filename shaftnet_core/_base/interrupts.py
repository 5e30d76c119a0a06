"""Ctrl-C: how it gets through a long call into C, and how it carries a run's result."""

import ctypes
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

_POLL = ctypes.CFUNCTYPE(ctypes.c_int)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds its steps up to there."""

    def __init__(self, result: "xr.Dataset") -> None:
        times = result["time"].values
        where = f"at t = {times[-1]:g} s" if len(times) else "before its start"
        super().__init__(f"the run was stopped {where}")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


def _answers(raised: list[BaseException]) -> Iterator[bool]:
    # A waiting signal's handler runs as this resumes, inside the `try`. In a function it would run
    # on entry, outside any, and ctypes would drop what it raises.
    while True:
        try:
            while True:
                yield bool(raised)
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)


class SignalPoll:
    """A C `function` that runs Python's signal handlers, and returns 1 if one has `raised`."""

    def __init__(self) -> None:
        self.raised: list[BaseException] = []
        answers = _answers(self.raised)
        if next(answers):
            raise self.raised.pop()
        self.function = _POLL(answers.__next__)
