"""Imports FMPy, which is slow to import, and which complains on ARM Linux."""

import contextlib
import importlib
import io
import threading
from functools import cache
from types import ModuleType

_REDIRECTING = threading.Lock()


@cache
def import_fmpy() -> ModuleType:
    """Where its logging library, which we never use, does not load, FMPy prints that to stdout."""
    with _REDIRECTING, contextlib.redirect_stdout(io.StringIO()):
        return importlib.import_module("fmpy")
