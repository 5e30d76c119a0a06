"""An FMU's shared library, with one instance.

A child process imports this, so it uses only the standard library: that starts in a tenth of the
time that shaftnet takes.
"""

import _ctypes
import ctypes
import itertools
import sys
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

# Takes the status and the text of each message that is a warning or worse.
Log = Callable[[int, str], None]

C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
_CO_SIMULATION = 1
_MESSAGE_BYTES = 1 << 16
# By the number that an instance is given as its environment.
_logs: dict[int, Callable[[int, bytes, int], None]] = {}
_numbers = itertools.count(1)


def _listen(environment: int, status: int, form: bytes, values: int) -> None:
    # Some FMUs do not hand their environment back. Those are alone in their process.
    logs = dict(_logs)
    if log := logs.get(environment) or next(iter(logs.values()), None):
        log(status, form, values)


def _formatted(form: bytes, values: int) -> bytes:
    text = ctypes.create_string_buffer(_MESSAGE_BYTES)
    ctypes.pythonapi.PyOS_vsnprintf(text, c_size_t(len(text)), form, c_void_p(values))
    return text.value


_LISTENER = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p, c_void_p)(_listen)


@cache
def host_calls(path: str) -> ctypes.CDLL:
    """c/host.c, which is built at `path`."""
    calls = ctypes.CDLL(path)
    calls.sn_log_to(_LISTENER)
    return calls


class Binary:
    """Its attributes are the FMU's C functions.

    With `logs_plain_text`, an FMI 2.0 message is no format. pythonfmu hands on its model's text as
    one, so that "5% slip" would read a string that is not there.
    """

    def __init__(self, path: str, host_path: str, log: Log, logs_plain_text: bool = False) -> None:
        self._host, self._library = host_calls(host_path), ctypes.CDLL(path)
        self._number = next(_numbers)
        self._log, self._logs_plain_text = log, logs_plain_text

    def __getattr__(self, name: str) -> object:
        return getattr(self._library, name)

    def instantiate(self, version: int, name: bytes, token: bytes, resources: bytes) -> int | None:
        """Logging is on, since some FMUs, such as pythonfmu's, otherwise give no reasons."""
        environment = c_void_p(self._number)

        def hear(status: int, text: bytes, values: int) -> None:
            if version == 3:
                text = _formatted(text, values)
            elif not self._logs_plain_text:
                # FMI 2.0 writes # twice.
                text = _formatted(text, values).replace(b"##", b"#")
            self._log(status, text.decode(errors="replace"))

        _logs[self._number] = hear
        if version == 2:
            functions = self._host.sn_log_fmi2, C_LIBRARY.calloc, C_LIBRARY.free, None, environment
            self._callbacks = (c_void_p * 5)(*(ctypes.cast(f or 0, c_void_p) for f in functions))
            call = self._library["fmi2Instantiate"]
            arguments: tuple[object, ...] = _CO_SIMULATION, token, resources, self._callbacks, 0, 1
        else:
            call = self._library["fmi3InstantiateCoSimulation"]
            # Visible, logging, event mode and early return. There are no intermediate updates.
            flags = map(c_bool, (False, True, False, False))
            logger = self._host.sn_log_fmi3
            arguments = token, resources, *flags, None, c_size_t(0), environment, logger, None
        call.restype = c_void_p
        component: int | None = call(name, *arguments)
        return component

    def release(self, is_freed: bool) -> None:
        """The library stays loaded if it still holds an instance."""
        _logs.pop(self._number, None)
        if is_freed and sys.platform == "win32":
            _ctypes.FreeLibrary(self._library._handle)
        elif is_freed:
            _ctypes.dlclose(self._library._handle)
