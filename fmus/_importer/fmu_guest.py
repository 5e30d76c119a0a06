"""The calls that the master makes on a loaded FMU, in the order that the standard allows."""

import ctypes
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array

from .._format.read_description import FmuContents
from .instance import Instance
from .unpacked import Unpacked

_C_TYPES: dict[str, Any] = {
    "Real": ctypes.c_double,
    "Integer": ctypes.c_int,
    "Boolean": ctypes.c_int,
}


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


class FmuGuest:
    def __init__(self, unpacked: Unpacked, name: str, time: float, times: Array | None) -> None:
        self._instance = Instance(unpacked, name)
        self._contents = unpacked.contents
        self._names = list(unpacked.contents.variables)
        self._time, self._times, self._steps_taken = time, times, 0
        self._channels: dict[tuple[str, Sequence[int]], Channel] = {}
        self._has_started = False

    @cached_property
    def _fmu(self) -> Any:
        """Loaded within the first call, so that a failure is that of this member."""
        self._instance.load()
        self._instance.fmu.setupExperiment(startTime=self._time)
        return self._instance.fmu

    def _channel(self, verb: str, variables: Sequence[int]) -> Channel:
        if (verb, variables) not in self._channels and self._fmu:
            names = [self._names[variable] for variable in variables]
            self._channels[verb, variables] = Channel(self._fmu, self._contents, names, verb)
        return self._channels[verb, variables]

    def set(self, variables: Sequence[int], values: Array) -> None:
        self._channel("Set", variables).write(values)

    def get(self, variables: Sequence[int], values: Array) -> None:
        self._channel("Get", variables).read(values)

    def start(self) -> None:
        if not self._has_started:
            self._has_started = True
            self._fmu.enterInitializationMode()

    def begin(self) -> None:
        self._fmu.exitInitializationMode()

    def step(self, step: float) -> None:
        self._fmu.doStep(self._time, step)
        self._steps_taken += 1
        known = self._times
        self._time = self._time + step if known is None else known.item(self._steps_taken)

    def save(self) -> bytes:
        state = self._fmu.getFMUState()
        try:
            return bytes(self._fmu.serializeFMUState(state))
        finally:
            self._fmu.freeFMUState(state)

    def restore(self, saved: bytes, time: float) -> None:
        state = self._fmu.deserializeFMUState(saved)
        try:
            self._fmu.setFMUState(state)
        finally:
            self._fmu.freeFMUState(state)
        self._time = time

    def explain(self, error: BaseException) -> str:
        return self._instance.explain(error)

    def terminate(self) -> None:
        self._fmu.terminate()

    def close(self) -> None:
        self._instance.close()
