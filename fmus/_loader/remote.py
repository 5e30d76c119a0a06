"""Stands for a `Binary` that a child process has loaded. A step costs one round trip.

For that, a call that sets values waits to travel with the next call of another kind. And a step
takes with it the gets that followed the step before, since the same ones nearly always follow.
Where the inputs are known, many steps travel together.
"""

import contextlib
import ctypes
import re
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet.core import SimulationError
from shaftnet.core._base.doubts import warn

from .binary import Log
from .child import Call, Change, Reply
from .host_library import host_library
from .process import Process

_MOVES_VALUES = re.compile(r"fmi\d(Get|Set)(Real|Integer|Boolean|Float\d+|U?Int\d+)")
# Among the arguments of such a call.
_VALUES = 3
# Among those of a step.
_TIME = 1
# A call that has taken this long at Ctrl-C is named.
_HANG_SECONDS = 1.0
# Some libraries cannot be unloaded, so a process grows with each use.
_MOST_USES = 200


class ProcessEnded(SimulationError):
    """The FMU's process crashed, left or was stopped."""


class SpareProcesses:
    """Keeps the processes of runs that ended well, for a study's next runs of the same FMUs."""

    def __init__(self) -> None:
        self.by_fmu: dict[str, list[Process]] = defaultdict(list)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpareProcesses, ()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _spares.set(self)
        try:
            yield
        finally:
            _spares.reset(token)


_spares: ContextVar[SpareProcesses | None] = ContextVar("spare processes", default=None)


def _code(c_type: Any) -> str:
    code = getattr(c_type, "_type_", "-")
    return code if isinstance(code, str) else ctypes.c_void_p._type_


def _pointed_at(argument: Any) -> Any:
    """The array itself, or the whole of what `byref`, `pointer` or `cast` was given."""
    if not isinstance(argument, ctypes._Pointer):
        return getattr(argument, "_obj", argument)
    # Its `contents` are only an array's first item, but it keeps the array alive.
    address, kept = ctypes.addressof(argument.contents), dict(argument._objects or {})
    for each in kept.values():
        if (
            isinstance(each, ctypes.Array | ctypes._SimpleCData)
            and ctypes.addressof(each) == address
        ):
            return each
    raise TypeError("a pointer to memory of unknown size cannot reach another process")


class _Function:
    """Is called as a function of ctypes is, with `restype` and `argtypes` set first."""

    restype: Any
    argtypes: Sequence[Any]

    def __init__(self, binary: "RemoteBinary", name: str) -> None:
        self._binary, self._name = binary, name
        self._verb = moves[1] if (moves := _MOVES_VALUES.fullmatch(name)) else name[len("fmi2") :]

    @cached_property
    def _codes(self) -> str:
        return "".join(map(_code, (self.restype, *self.argtypes)))

    def __call__(self, *arguments: Any) -> Any:
        given, pointed = list(arguments), []
        for place, value in enumerate(arguments):
            if isinstance(value, np.generic):  # which would make the child import NumPy
                given[place] = value = value.item()
            if isinstance(value, ctypes._Pointer) and not value:
                given[place] = value = None
            if value is None or isinstance(value, int | float | bytes):
                continue
            if isinstance(value, ctypes._SimpleCData):
                given[place] = value.value
                continue
            pointed.append(target := _pointed_at(value))
            if isinstance(target, ctypes.c_char_p):
                pointed[-1] = target = (ctypes.c_char_p * 1).from_buffer(target)
            given[place] = tuple(target) if target._type_ is ctypes.c_char_p else [bytes(target)]
        if self._verb == "Get":
            # So that it equals the same get of the step before.
            given[_VALUES] = [bytes(len(given[_VALUES][0]))]
        result, contents = self._binary.call(self._verb, (self._name, self._codes, given))
        for target, content in zip(pointed, contents, strict=False):
            if isinstance(content, bytes):
                ctypes.memmove(ctypes.byref(target), content, len(content))
            else:
                target[:] = content
        return result


class RemoteBinary:
    """`name` is the instance's. FMUs with the same `key` may use one process in turn."""

    def __init__(self, folder: Path, path: Path, name: str, key: str | None, log: Log) -> None:
        spares = _spares.get()
        self._spares = spares.by_fmu[key] if spares and key else None
        self._process = self._spares.pop() if self._spares else Process(host_library())
        self._name, self._log = name, log
        self._sets: list[Call] = []
        # The gets since the last step, until a call of another kind comes.
        self._gets: list[Call] = []
        self._follows_step = False
        self._read_ahead: deque[tuple[Call, Reply]] = deque()
        self._last_step: list[Call] = []
        # What the step at which `repeat` stopped gave, until that step is asked for.
        self._stop: list[Reply] | BaseException | None = None
        self._ask("loading", "load", str(folder), str(path), list(map(str, sys.path)))

    def __getattr__(self, name: str) -> _Function:
        if not name.startswith("fmi"):
            raise AttributeError(name)
        return _Function(self, name)

    def _ask(self, doing: str, *request: object) -> Any:
        if not self._process.end.alive:
            raise ProcessEnded("its process has ended; start another run")
        began = time.monotonic()
        try:
            return self._process.ask(request, self._log)
        except SimulationError as error:
            raise ProcessEnded(f"in {doing}, {error}") from None
        except KeyboardInterrupt:
            if (waited := time.monotonic() - began) > _HANG_SECONDS:
                warn(f"{self._name}: had been in {doing} for {waited:.0f} s, and may hang there")
            raise

    def instantiate(self, version: int, name: bytes, token: bytes, resources: bytes) -> int | None:
        arguments = version, name, token, resources
        component: int | None = self._ask(f"fmi{version}Instantiate", "instantiate", *arguments)
        return component

    def call(self, verb: str, call: Call) -> Reply:
        if verb == "Get" and self._follows_step:
            self._gets.append(call)
            if self._read_ahead and self._read_ahead[0][0] == call:
                return self._read_ahead.popleft()[1]
        else:
            self._follows_step = verb == "DoStep"
        self._read_ahead.clear()
        if verb == "Set":
            self._sets.append(call)
            return 0, []
        # Values that nothing has read must not keep an instance from being freed.
        sets, self._sets, gets = self._sets * (verb != "FreeInstance"), [], []
        if verb == "DoStep":
            gets, self._gets, self._last_step = self._gets, [], [*sets, call]
        stop, self._stop = self._stop if verb == "DoStep" else None, None
        if isinstance(stop, BaseException):
            raise stop
        replies: list[Reply] = stop or self._ask(call[0], "call", [*sets, call, *gets])
        if len(replies) <= len(sets):
            from fmpy.fmi1 import FMICallException

            raise FMICallException(sets[len(replies) - 1][0], replies[-1][0])
        self._read_ahead.extend(zip(gets, replies[len(sets) + 1 :], strict=False))
        return replies[len(sets)]

    def repeat(self, times: list[float], values: Sequence[Sequence[bytes]]) -> bytes:
        """Takes the last step again from each of the times (s), with other values for each set.

        Returns a byte and what the gets gave, for each step up to the first that goes otherwise.
        The next call of a step stands for that one, and must come.
        """
        *sets, step = self._last_step
        changes: list[Change] = [(len(sets), _TIME, times)]
        changes += ((n, _VALUES, [[row] for row in rows]) for n, rows in enumerate(values))
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
            (path := Path(folder, "steps")).touch()
            try:
                calls = [*sets, step, *self._gets]
                self._stop = self._ask(step[0], "repeat", calls, changes, str(path))
            except (ProcessEnded, KeyboardInterrupt) as error:
                self._stop = error
            return path.read_bytes()

    def release(self, is_freed: bool) -> None:
        process = self._process
        process.uses += 1
        is_clean = is_freed and self._ask("unloading", "release")
        if is_clean and self._spares is not None and process.uses < _MOST_USES:
            self._spares.append(process)
        else:
            process.end()
