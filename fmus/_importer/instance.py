"""Loads an FMU's library through FMPy, instantiates it and hears what it logs."""

import contextlib
import ctypes
import logging
import os
import threading
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from shaftnet.core import SimulationError
from shaftnet.core._native.build import host_platform

from .unpacked import Unpacked

_WARNING, _DISCARD, _FATAL = 1, 2, 4
_MESSAGES_KEPT = 8


class _Listeners(threading.local):
    def __init__(self) -> None:
        self.by_instance: dict[bytes, deque[str]] = {}
        self.warnings: list[str] | None = None


_LISTENERS = _Listeners()


@cache
def _logger() -> Any:
    """FMPy's proxy, which formats messages, keeps one logger for the whole process."""
    from fmpy import fmi2

    def log(environment: object, name: bytes, status: int, category: bytes, text: bytes) -> None:
        messages = _LISTENERS.by_instance.get(name)
        if messages is None:
            if status >= _DISCARD:
                fmi2.printLogMessage(environment, name, status, category, text)
        elif status >= _WARNING:
            kept = messages if status >= _DISCARD else _LISTENERS.warnings
            if kept is not None:
                kept.append(text.decode(errors="replace").replace("##", "#"))

    return fmi2.fmi2CallbackLoggerTYPE(log)


@contextlib.contextmanager
def unprinted_logs() -> Iterator[None]:
    """Keeps Python FMUs from printing their messages, for a caller that reports them itself."""
    python_fmus, quiet = logging.getLogger("shaftnet.fmus"), logging.NullHandler()
    python_fmus.addHandler(quiet)
    try:
        yield
    finally:
        python_fmus.removeHandler(quiet)


@contextlib.contextmanager
def logged_warnings() -> Iterator[list[str]]:
    """Yields a list that collects the warnings that this thread's FMUs log."""
    before, _LISTENERS.warnings = _LISTENERS.warnings, []
    try:
        with unprinted_logs():
            yield _LISTENERS.warnings
    finally:
        _LISTENERS.warnings = before


def _callbacks() -> Any:
    import fmpy
    from fmpy import fmi2
    from fmpy.logging import addLoggerProxy

    callbacks = fmi2.fmi2CallbackFunctions()
    callbacks.logger = _logger()
    callbacks.allocateMemory = fmi2.fmi2CallbackAllocateMemoryTYPE(fmpy.calloc)
    callbacks.freeMemory = fmi2.fmi2CallbackFreeMemoryTYPE(fmpy.free)
    addLoggerProxy(ctypes.byref(callbacks))
    return callbacks


class Instance:
    """A loaded FMU. `fmu` is FMPy's object, on which the FMI calls are made."""

    def __init__(self, unpacked: Unpacked, name: str) -> None:
        self.unpacked = unpacked
        self._name = name
        self._messages: deque[str] = deque(maxlen=_MESSAGES_KEPT)
        self._may_be_freed = False
        self.fmu: Any = None

    def load(self) -> None:
        from fmpy.fmi2 import FMU2Slave

        host, contents, folder = host_platform(), self.unpacked.contents, self.unpacked.folder
        _LISTENERS.by_instance[self._name.encode()] = self._messages
        working_folder = Path.cwd()
        try:
            self.fmu = FMU2Slave(
                guid=contents.guid,
                modelIdentifier=contents.identifier,
                unzipDirectory=str(folder),
                libraryPath=str(folder / "binaries" / host.name / contents.identifier)
                + host.suffix,
                instanceName=self._name,
            )
            # pythonfmu passes on messages only while logging is on.
            self.fmu.instantiate(callbacks=_callbacks(), loggingOn=True)
        except Exception as error:  # FMPy raises plain Exceptions here
            raise SimulationError(str(error)) from None
        finally:
            # FMPy changes folder to load a library, and stays there if that fails.
            os.chdir(working_folder)
        self._may_be_freed = True

    def explain(self, error: BaseException) -> str:
        """Why a call failed: what the FMU logged, or else what FMPy raised."""
        if getattr(error, "status", None) == _FATAL:
            # The standard allows no further call, and pythonfmu crashes on one.
            self._may_be_freed = False
        logged = "; ".join(dict.fromkeys(self._messages))
        # An FMU in Python has to catch Ctrl-C, which cannot pass through its binary.
        if logged.endswith("KeyboardInterrupt"):
            raise KeyboardInterrupt from None
        return logged or str(error)

    def close(self) -> None:
        if self._may_be_freed:
            self._may_be_freed = False
            self.fmu.freeInstance()
        _LISTENERS.by_instance.pop(self._name.encode(), None)
