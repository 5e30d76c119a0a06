"""The one way to warn. Whatever finds something doubtful calls `warn`, and need know no more.

While a model is read, its warnings are `collected` and kept with it, for `check` and for each of
its runs. A run is `reporting`: it gives each warning once, and lists them all in its result.
"""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from types import FrameType
from typing import TYPE_CHECKING, ParamSpec

if TYPE_CHECKING:
    import xarray as xr

_Arguments = ParamSpec("_Arguments")
_PASSED_OVER = ("shaftnet", "contextlib")
_collector: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def _depth_of_user() -> int:
    """The `stacklevel`, for this function's caller, of the nearest line outside shaftnet."""
    frame: FrameType | None = sys._getframe(1)
    depth = 1
    while frame and str(frame.f_globals.get("__name__")).split(".")[0] in _PASSED_OVER:
        frame, depth = frame.f_back, depth + 1
    return depth


def warn(*messages: str) -> None:
    """States doubts, each as one line with its cause and its cure.

    They go to whatever is collecting. If nothing is, each is a RuntimeWarning at the user's line.
    """
    if (collector := _collector.get()) is not None:
        collector += (message for message in dict.fromkeys(messages) if message not in collector)
        return
    for message in messages:
        warnings.warn(message, RuntimeWarning, stacklevel=_depth_of_user())


@contextlib.contextmanager
def redirected(collector: list[str] | None) -> Iterator[None]:
    """Sends this thread's warnings to a list, or with None to Python's `warnings`."""
    token = _collector.set(collector)
    try:
        yield
    finally:
        _collector.reset(token)


@contextlib.contextmanager
def collected() -> Iterator[list[str]]:
    """Yields a list that takes each distinct warning, in place of the user."""
    messages: list[str] = []
    with redirected(messages):
        yield messages


def within(place: object, messages: Iterable[str]) -> list[str]:
    """The messages, each starting with `place`, such as a network's name."""
    return [f"{place}: {message}" for message in messages]


def reporting(run: Callable[_Arguments, "xr.Dataset"]) -> Callable[_Arguments, "xr.Dataset"]:
    """Makes a run list its warnings in its result's `warnings` attribute, and then give them.

    That holds too for the result so far, which an error may carry. One such run may call another.
    """

    @functools.wraps(run)
    def reported(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> "xr.Dataset":
        messages: list[str] = []
        result = None
        try:
            with redirected(messages):
                result = run(*args, **kwargs)
        except BaseException as error:
            result = getattr(error, "result", None)
            raise
        finally:
            if result is not None:
                result.attrs["warnings"] = "\n".join(messages)
                warn(*messages)
        return result

    return reported
