"""Runs a model that C steps in this process, as a component."""

import ctypes
import hashlib
from collections.abc import Sequence
from ctypes import c_char_p, c_double, c_int32, c_size_t, c_void_p
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet.core._base.errors import SimulationError
from shaftnet.core._base.variable import Variable
from shaftnet.core._native.build import built_for_host, export_attribute

from .c_model import CModel, Kind
from .variable_list import check_step, saved_numbers

# The members of sn_steppable in order, each with the types of its result and its arguments.
_CALLS: dict[str, tuple[Any, ...]] = {
    "size": (c_size_t, c_void_p),
    "open": (c_void_p, c_void_p, c_void_p),
    "reset": (None, c_void_p),
    "author": (None, c_void_p, c_int32, c_double),
    "start": (c_int32, c_void_p, c_double),
    "set": (None, c_void_p, c_int32, c_void_p, c_void_p),
    "field": (c_double, c_void_p, c_int32),
    "get": (None, c_void_p, c_int32, c_void_p, c_void_p),
    "step": (c_int32, c_void_p, c_double),
    "is_settled": (c_int32, c_void_p),
    "explain": (None, c_void_p, c_int32, c_void_p),
    "state_length": (c_size_t, c_void_p),
    "save": (None, c_void_p, c_void_p),
    "restore": (None, c_void_p, c_void_p),
    "start_alone": (c_int32, c_void_p, c_double),
}


class Steppable(ctypes.Structure):
    _fields_ = [(name, ctypes.CFUNCTYPE(*types)) for name, types in _CALLS.items()]


class _Failure(ctypes.Structure):
    _fields_ = (("reason", c_char_p), ("subject", c_char_p), ("field", c_int32), ("time", c_double))


@cache
def library(
    kind: Kind, headers: Path | None = None, loader: type[ctypes.CDLL] = ctypes.CDLL
) -> ctypes.CDLL:
    """The kind as a shared library for this machine, compiled on first use.

    `headers` is the folder of another library's headers, if it includes any.
    """
    includes = sorted({f"-I{source.parent}" for source in kind.sources})
    included = list(kind.sources)
    if headers:
        includes += "-isystem", str(headers)
        included += sorted(headers.rglob("*.h"))
    flags = (*includes, f"-DSN_KIND={export_attribute()}", "-DSN_FOR_PYTHON")
    return loader(str(built_for_host(kind.name, kind.source, flags, included)))


class CComponent:
    """For a kind of flat_run.h, where a variable's place is its index in the state."""

    def __init__(self, model: CModel) -> None:
        self.model = model
        self._places = model.places
        self._calls = calls = Steppable.in_dll(library(model.kind), f"sn_{model.kind.name}")
        self._struct = model.struct()
        tables = ctypes.addressof(self._struct)
        self._memory = np.zeros(calls.size(tables) // 8 + 1)
        self._run = calls.open(tables, self._memory.ctypes.data)
        # A copy, since a call into C for each variable would cost more than the step.
        self._state = (c_double * calls.state_length(tables))()
        calls.save(self._run, self._state)

    @property
    def variables(self) -> Sequence[Variable]:
        return self.model.variables

    def set(self, variable: int, value: float) -> None:
        self._state[self._places[variable]] = value

    def get(self, variable: int) -> float:
        value: float = self._state[self._places[variable]]
        return value

    def start(self, time: float) -> None:
        self._calls.restore(self._run, self._state)
        self._calls.start(self._run, time)
        self._calls.save(self._run, self._state)

    def step(self, step: float) -> None:
        check_step(step)
        calls, run = self._calls, self._run
        calls.restore(run, self._state)
        if status := calls.step(run, step):
            failure = _Failure()
            calls.explain(run, status, ctypes.byref(failure))
            subject = failure.subject + b": " if failure.subject else b""
            raise SimulationError((subject + failure.reason).decode())
        calls.save(run, self._state)

    @cached_property
    def _fingerprint(self) -> bytes:
        return hashlib.sha256(self.model.fingerprint()).digest()[:16]

    def save(self) -> bytes:
        return self._fingerprint + bytes(self._state)

    def restore(self, saved: bytes) -> None:
        self._state[:] = saved_numbers(saved, self._fingerprint, len(self.save()))
