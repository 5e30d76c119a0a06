"""Loads an FMU's library, instantiates it and hears what it logs."""

import contextlib
import logging
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from shaftnet.core import SimulationError
from shaftnet.core._base.time_limit import time_limit

from .._format.identifiers import OWN_MASTER
from .._loader.binary import Binary
from .._loader.host_library import host_library
from .._loader.remote import ProcessEnded, RemoteBinary
from .unpacked import Unpacked

_DISCARD, _FATAL = 2, 4
_MESSAGES_KEPT = 8
_FREEING_SECONDS = 10.0
# pythonfmu changes `sys.path` while it instantiates.
_ONE_AT_A_TIME = threading.RLock()


@contextlib.contextmanager
def unprinted_logs() -> Iterator[None]:
    """Keeps Python FMUs from printing their messages, for a caller that reports them itself."""
    python_fmus, quiet = logging.getLogger("shaftnet.fmus"), logging.NullHandler()
    python_fmus.addHandler(quiet)
    try:
        yield
    finally:
        python_fmus.removeHandler(quiet)


def _hear(errors: deque[tuple[int, str]], warnings: list[str], status: int, text: str) -> None:
    if status >= _DISCARD:
        errors.append((status, text))
    else:
        warnings.append(text)


def _fmpy_calls(version: int, binary: Binary | RemoteBinary) -> Any:
    """FMPy's object for a loaded library. Its constructor would change the working folder."""
    from fmpy import fmi2, fmi3

    fmu: Any = object.__new__(fmi2.FMU2Slave if version == 2 else fmi3.FMU3Slave)
    vars(fmu).update(dll=binary, fmiCallLogger=None, _functions={})
    fmu._loadFunctions()
    return fmu


class Instance:
    """A loaded FMU. `fmu` is FMPy's object, on which the FMI calls are made.

    One that shaftnet exported runs in this process, and any other in a process of its own.
    """

    def __init__(self, unpacked: Unpacked, name: str) -> None:
        self.unpacked = unpacked
        self._name = name
        self._messages: deque[tuple[int, str]] = deque(maxlen=_MESSAGES_KEPT)
        self._binary: Binary | RemoteBinary | None = None
        self._may_be_freed = False
        self.fmu: Any = None
        self.warnings: list[str] = []

    def load(self) -> None:
        unpacked, log = self.unpacked, partial(_hear, self._messages, self.warnings)
        contents, resources = unpacked.contents, unpacked.folder / "resources"
        version = contents.version
        location = resources.as_uri() if version == 2 else f"{resources}{os.sep}"
        name = OWN_MASTER + self._name if contents.is_ours else self._name
        arguments = version, name.encode(), contents.guid.encode(), os.fsencode(location)
        if contents.is_ours:
            with _ONE_AT_A_TIME:
                try:
                    self._binary = Binary(str(unpacked.library), host_library(), log)
                except OSError as error:
                    raise SimulationError(f"in loading, {error}") from None
                component = self._binary.instantiate(*arguments)
        else:
            key = None if contents.is_once_per_process else unpacked.sha256
            self._binary = RemoteBinary(unpacked.folder, unpacked.library, self._name, key, log)
            component = self._binary.instantiate(*arguments)
        if not component:
            raise SimulationError("it could not be instantiated, and gave no reason")
        self.fmu = _fmpy_calls(version, self._binary)
        self.fmu.component, self._may_be_freed = component, True
        self._free = partial(getattr(self.fmu, f"fmi{version}FreeInstance"), component)

    def repeat(self, times: list[float], values: Sequence[Sequence[bytes]]) -> bytes:
        """`RemoteBinary.repeat`."""
        assert isinstance(self._binary, RemoteBinary)
        return self._binary.repeat(times, values)

    def warn_of_errors(self) -> None:
        """For an FMU that has logged errors and yet ends its run as if all were well."""
        self.warnings += (text for status, text in self._messages if status > _DISCARD)

    def explain(self, error: BaseException) -> str:
        """Why a call failed: what the FMU logged, or else what FMPy raised."""
        if getattr(error, "status", None) == _FATAL:
            # The standard allows no further call, and pythonfmu crashes on one.
            self._may_be_freed = False
        logged = "; ".join(dict.fromkeys(text for _, text in self._messages))
        # An FMU in Python has to catch Ctrl-C, which cannot pass through its binary.
        if logged.endswith("KeyboardInterrupt"):
            raise KeyboardInterrupt from None
        if logged and isinstance(error, ProcessEnded):
            return f"{error}. It had logged: {logged}"
        return logged or str(error)

    def close(self) -> None:
        """The results are whole by now, so a crash or a hang here is no failure."""
        binary, is_freed = self._binary, self._may_be_freed
        self._binary, self._may_be_freed = None, False
        if binary:
            with contextlib.suppress(ProcessEnded), time_limit(_FREEING_SECONDS):
                if is_freed:
                    self._free()
                binary.release(is_freed)
