"""The process that an outside FMU runs in. It makes the C calls that its parent sends.

A request is the name of a method of `_Server`, and its arguments. Any number of ("log", status,
text) may come back, and then ("done", result) or ("failed", reason).
"""

import ctypes
import gc
import os
import sys
import threading
import time
from functools import partial
from multiprocessing import connection
from typing import Any

from .binary import C_LIBRARY, Binary, host_calls

# A function, the codes of its result's and arguments' types in ctypes, and its arguments. A list
# stands for a pointer to a copy of the bytes in it, and a tuple for an array of strings.
Call = tuple[str, str, list[Any]]
# What a function returned, and what it left behind each pointer.
Reply = tuple[Any, list[Any]]
# The number of a call, that of one of its arguments, and the values that this takes in turn.
Change = tuple[int, int, list[Any]]

_WARNING, _KILL = 1, 9
# Among the pointers of fmi3DoStep.
_ENDED_OR_EARLY = slice(1, 3)
_PATIENCE = 10  # s
_TYPES = {
    kind._type_: kind
    for name, kind in vars(ctypes).items()
    if name.startswith("c_") and hasattr(kind, "_type_")
}


class _Server:
    def __init__(self, pipe: Any, host_path: str) -> None:
        self._pipe, self._host_path = pipe, host_path
        self._working_folder = os.getcwd()  # noqa: PTH109
        # An FMU may log from threads of its own.
        self._sending = threading.Lock()

    def send(self, *message: object) -> None:
        with self._sending:
            self._pipe.send(message)

    def load(self, folder: str, library: str, import_path: list[str]) -> None:
        self._folder, self._functions = folder, dict[str, Any]()
        sys.path[:] = import_path
        # Some libraries find those that they need only from their own folder.
        os.chdir(os.path.dirname(library))  # noqa: PTH120
        is_pythonfmu = os.path.isfile(f"{folder}/resources/slavemodule.txt")  # noqa: PTH113
        self._binary = Binary(library, self._host_path, partial(self.send, "log"), is_pythonfmu)
        os.chdir(self._working_folder)

    def instantiate(self, *arguments: Any) -> int | None:
        return self._binary.instantiate(*arguments)

    def call(self, calls: list[Call]) -> list[Reply]:
        """Makes the calls in turn, until one fails."""
        replies = []
        for name, codes, given in calls:
            if (function := self._functions.get(name)) is None:
                self._functions[name] = function = getattr(self._binary, name)
                function.restype, *function.argtypes = map(_TYPES.get, codes)
            arguments, pointed = list(given), list[Any]()
            for place, value in enumerate(given):
                if type(value) is list:
                    arguments[place] = (ctypes.c_char * len(value[0])).from_buffer_copy(value[0])
                elif type(value) is tuple:
                    arguments[place] = (ctypes.c_char_p * len(value))(*value)
                else:
                    continue
                pointed.append(arguments[place])
            result = function(*arguments)
            replies.append((result, [p.raw if hasattr(p, "raw") else list(p) for p in pointed]))
            if function.restype is ctypes.c_int and result > _WARNING:
                break
        return replies

    def repeat(self, calls: list[Call], changes: list[Change], path: str) -> list[Reply] | None:
        """Makes a step's calls again, with each of the changed values in turn.

        After each step, a byte and what the gets gave go to the file, which outlasts a crash. At a
        step that fails or is the FMU's last, it stops and returns the replies.
        """
        step = next(n for n, (name, _, _) in enumerate(calls) if name.endswith("DoStep"))
        with open(path, "wb", buffering=0) as file:  # noqa: PTH123
            for row in range(len(changes[0][2])):
                for number, place, values in changes:
                    calls[number][2][place] = values[row]
                replies = self.call(calls)
                if replies[-1][0] > _WARNING or b"\1" in replies[step][1][_ENDED_OR_EARLY]:
                    return replies
                file.write(b"".join([b"\0", *(got[1] for _, got in replies[step + 1 :])]))
        return None

    def release(self) -> bool:
        """Leaves no file unwritten. Returns whether the FMU could start afresh in this process."""
        is_clean = True
        for name, module in list(sys.modules.items()):
            if (file := str(getattr(module, "__file__", ""))).startswith(self._folder):
                # An extension module cannot be unloaded.
                is_clean &= file.endswith(".py")
                # pythonfmu has dropped a reference to its module's globals that it never took.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(vars(module)))
                del sys.modules[name]
        gc.collect()
        self._binary.release(is_freed=True)
        C_LIBRARY.fflush(None)
        return is_clean


def _end_with_parent(host_path: str) -> None:
    """Standard input is a pipe that closes however the parent ends. The FMU must not read it."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "win32":
        read, end = C_LIBRARY._read, (ctypes.windll.kernel32.TerminateProcess, ctypes.c_void_p(-1))
    else:
        # The whole group, which has any process that the FMU started.
        read, end = C_LIBRARY.read, (C_LIBRARY.kill, ctypes.c_void_p(0))
    watch = host_calls(host_path).sn_end_with_pipe
    threading.Thread(target=watch, args=(read, lifeline, *end, _KILL), daemon=True).start()


def serve(handle: int, host_path: str) -> None:
    _end_with_parent(host_path)
    # The parent's standard output may be a table of results.
    os.dup2(2, 1)
    if sys.platform == "win32":
        pipe = connection.PipeConnection(handle)
    else:
        pipe = connection.Connection(handle)
    server = _Server(pipe, host_path)
    try:
        while True:
            method, *arguments = pipe.recv()
            try:
                reply = "done", getattr(server, method)(*arguments)
            except (OSError, AttributeError) as error:  # what ctypes raises
                reply = "failed", str(error)
            server.send(*reply)
    except (EOFError, OSError):
        # The lifeline is about to close too.
        time.sleep(_PATIENCE)
