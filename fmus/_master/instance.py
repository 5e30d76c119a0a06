"""One FMI 2.0 co-simulation FMU, unpacked and loaded through FMPy."""

import contextlib
import ctypes
import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.files import FilePath, sha256
from shaftnet.core._native.build import cache_folder, host_platform

from .._format.archive import open_archive
from .._format.read_description import FmuContents, read_fmu

_C_TYPES: dict[str, Any] = {
    "Real": ctypes.c_double,
    "Integer": ctypes.c_int,
    "Boolean": ctypes.c_int,
}
_WARNING, _DISCARD, _FATAL = 1, 2, 4
_MESSAGES_KEPT = 8


def _temporary_roots() -> Iterator[Path]:
    yield Path(tempfile.gettempdir())
    yield cache_folder()
    yield Path(os.environ.get("PUBLIC", "/") if os.name == "nt" else "/tmp")


def _make_folder(needs_python: bool) -> Path:
    """A Python FMU needs a plain path: pythonfmu crashes on any escape in its URI but %20."""
    for root in _temporary_roots():
        if not needs_python or "%" not in root.absolute().as_uri().replace("%20", ""):
            with contextlib.suppress(OSError):
                return Path(tempfile.mkdtemp(prefix="shaftnet-", dir=root)).absolute()
    raise SimulationError(
        "found no folder to unpack an FMU in; set TMPDIR to a writable one whose path has only "
        "ASCII letters, digits and spaces"
    )


def _remove_folder(folder: Path, owner: int) -> None:
    # A forked worker must leave its parent's files alone.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def temporary_folder(owner: object, needs_python: bool = False) -> Path:
    """A new folder, which lasts as long as `owner`."""
    folder = _make_folder(needs_python)
    weakref.finalize(owner, _remove_folder, folder, os.getpid())
    return folder


class Unpacked:
    """An FMU's files in a temporary folder, which lasts as long as this object."""

    def __init__(self, path: FilePath, label: str = "") -> None:
        self.contents = read_fmu(path)
        if (host := host_platform().name) not in self.contents.platforms:
            has = ", ".join(self.contents.platforms) or "no platform"
            raise ModelError(f"{label or path}: has binaries for {has}; export it for {host} too")
        self.sha256 = sha256(path)
        self.folder = temporary_folder(self, self.contents.needs_python)
        with open_archive(path) as archive:
            archive.unpack(self.folder)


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


class Channel:
    """Moves a fixed list of variables to or from an FMU, with one call for each type."""

    def __init__(self, fmu: Any, contents: FmuContents, names: Sequence[str], verb: str) -> None:
        self._batches = []
        for type_name, c_type in _C_TYPES.items():
            columns = [n for n, name in enumerate(names) if contents.types[name] == type_name]
            if columns:
                references = (ctypes.c_uint * len(columns))(
                    *(contents.references[names[n]] for n in columns)
                )
                values = (c_type * len(columns))()
                call = getattr(fmu, f"fmi2{verb}{type_name}")
                arguments = (fmu.component, references, len(columns), values)
                view = np.ctypeslib.as_array(values)
                self._batches.append((np.array(columns), view, call, arguments))

    def write(self, row: Array) -> None:
        for columns, view, call, arguments in self._batches:
            view[:] = row[columns]
            call(*arguments)

    def read(self, row: Array) -> None:
        for columns, view, call, arguments in self._batches:
            call(*arguments)
            row[columns] = view


class Instance:
    """A loaded FMU. `fmu` is FMPy's object, on which the FMI calls are made."""

    def __init__(self, unpacked: Unpacked, name: str) -> None:
        self._unpacked = unpacked
        self._name = name
        self._messages: deque[str] = deque(maxlen=_MESSAGES_KEPT)
        self._may_be_freed = False
        self.fmu: Any = None

    def load(self) -> None:
        from fmpy.fmi2 import FMU2Slave

        host, contents, folder = host_platform(), self._unpacked.contents, self._unpacked.folder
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

    def channel(self, verb: str, names: Sequence[str]) -> Channel:
        return Channel(self.fmu, self._unpacked.contents, names, verb)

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
