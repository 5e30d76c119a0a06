"""A child process for an outside FMU, whose crash, exit or hang is then only an error here."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import weakref
from pathlib import Path
from typing import Any

from shaftnet.core import SimulationError
from shaftnet.core._base.time_limit import overdue

from .binary import Log

# Ctrl-C on Windows, a time limit and a death that leaves the pipe open are noticed this often.
_POLL_SECONDS = 0.05
# As a package of its own, so that it imports nothing else of shaftnet's.
_PROGRAM = (
    "import sys; sys.path.insert(0, sys.argv.pop()); from _loader.child import serve; "
    "serve(int(sys.argv.pop()), sys.argv.pop())"
)


def _interpreter() -> str:
    if sys.orig_argv:
        return sys.executable
    # Embedded in another program, Python only guesses at its executable.
    name = "python.exe" if sys.platform == "win32" else f"bin/python3.{sys.version_info.minor}"
    return str(Path(sys.base_prefix, name))


def _handing_on(handle: int) -> dict[str, Any]:
    """Popen's options. In a group of its own, the child leaves Ctrl-C to its parent."""
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        handles = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        return {"startupinfo": handles, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"pass_fds": [handle], "start_new_session": True}


def _end(process: subprocess.Popen[bytes], owner: int, *files: Any) -> None:
    # A forked worker must leave its parent's children alone.
    if os.getpid() == owner:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        for file in files:
            file.close()


def _cause_of_death(code: int) -> str:
    if code < 0:
        return f"it crashed ({signal.strsignal(-code)})"
    # Windows gives the code of the exception.
    return f"it crashed (code {code:#x})" if code > 255 else f"it called exit({code})"


class Process:
    """It lasts until `end` is called, this object is dropped, or this process ends."""

    def __init__(self, host_path: str) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            given = host_path, str(theirs.fileno()), str(Path(__file__).parents[1])
            command = _interpreter(), "-P", "-u", "-c", _PROGRAM, *given
            options = _handing_on(theirs.fileno())
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, **options)
        files = self._pipe, self._child.stdin
        self.end = weakref.finalize(self, _end, self._child, os.getpid(), *files)
        self.uses = 0

    def ask(self, request: tuple[object, ...], log: Log) -> Any:
        """The result of one of child.py's requests. Whatever stops the wait ends the process."""
        try:
            self._pipe.send(request)
            while True:
                if reason := overdue():
                    raise SimulationError(reason)
                if self._pipe.poll(_POLL_SECONDS):
                    kind, *content = self._pipe.recv()
                    if kind == "done":
                        return content[0]
                    if kind == "failed":
                        raise SimulationError(*content)
                    log(*content)
                elif self._child.poll() is not None:
                    raise EOFError
        except (EOFError, OSError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(1)
            self.end()
            raise SimulationError(_cause_of_death(self._child.returncode)) from None
        except BaseException:
            self.end()
            raise
