"""One kernel, which takes one case after another without coming back to Python."""

import ctypes
from collections.abc import Iterable, Sequence
from ctypes import c_double, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._native import abi, build
from shaftnet.core._runtime.simulate import _switch_on_optional_fields
from shaftnet.core._runtime.variables import (
    Binding,
    addable_fields,
    output_bindings,
    settable_bindings,
)
from shaftnet.core._timeseries.time_grid import Grid

from .base import ModelRunner

_NO_STEPS = Grid(np.zeros(1), 1.0, 1.0)


class _Cases(ctypes.Structure):
    _fields_ = (
        ("steps", abi.TYPES["sn_series"]),
        ("last_step", c_double),
        ("observer", abi.TYPES["sn_observer"]),
        *((name, c_size_t) for name in ("case_count", "field_count", "state_length")),
        *((name, c_void_p) for name in ("fields", "values", "saved")),
        ("done", c_size_t),
    )


@cache
def _loop() -> ctypes.CDLL:
    host = build.host_platform()
    name = "cases" + host.suffix
    sources = (Path(__file__).absolute().parent / "c" / "cases.c", build.RUNTIME_SOURCE)
    flags = (*build.COMPILE_FLAGS, *build.LINK_FLAGS, f"-I{abi.SOURCE_FOLDER}")
    library = build.built_once(
        name,
        host,
        [*sources, abi.SOURCE_FOLDER / "kernel.h"],
        lambda folder: build.compile_c([*flags, *sources, "-o", name], host, folder),
    )
    return ctypes.CDLL(str(library))


def numbers_of(bindings: Iterable[Binding], names: Iterable[str]) -> NDArray[np.int32]:
    known = {binding.variable.name: binding.index for binding in bindings}
    return np.array([known[name] for name in names], np.int32)


@dataclass(frozen=True)
class Runs:
    samples: Array  # case, time, sampled output
    ranges: NDArray[Any]  # case, watched output
    errors: dict[int, Exception]

    @classmethod
    def blank(cls, count: int, times: int, sampled: int, watched: int) -> "Runs":
        ranges = np.empty((count, watched), abi.dtype("sn_range"))
        ranges[:] = (np.inf, -np.inf, 0, 0)
        return cls(np.zeros((count, times, sampled)), ranges, {})


class KernelBatch:
    """`sampled` outputs are read after every step, and `watched` ones after every inner step."""

    def __init__(
        self,
        subject: ModelRunner,
        network: ShaftNetwork,
        sampled: Sequence[str] = (),
        watched: Sequence[str] = (),
    ) -> None:
        network = network.copy()
        for variable in addable_fields(network._kernel.lowered):
            if variable.name in subject.inputs:
                network.set(variable.owner_name, {variable.field: variable.start})
        self.kernel = kernel = network._kernel
        _switch_on_optional_fields(kernel, subject.inputs)
        self._subject, self._saved = subject, np.frombuffer(kernel.save())
        fields = [field.name for field in subject.fields]
        numbers = numbers_of(settable_bindings(kernel.lowered, True), [*fields, *subject.inputs])
        self._open, self._driven = np.split(numbers, [len(fields)])
        numbers = numbers_of(output_bindings(kernel.lowered), [*sampled, *watched])
        self._sampled, self._watched = np.split(numbers, [len(sampled)])

    def take(self, values: Array) -> None:
        """Leaves the kernel as one case starts."""
        for error in self._run(values[None], _NO_STEPS).errors.values():
            raise error

    def run(self, values: Array) -> Runs:
        return self._run(values, self._subject.grid)

    def _calls(self) -> ctypes.Array[c_void_p]:
        begin = ("request", None) if self._subject.start_time else ("author", "start")
        names = ("state", "state_replaced", *begin, "read_many", "observe", "run")
        calls = (getattr(self.kernel._c, "sn_" + name) if name else 0 for name in names)
        return (c_void_p * len(names))(*(ctypes.cast(call, c_void_p) for call in calls))

    def _run(self, values: Array, grid: Grid) -> Runs:
        values, given = np.ascontiguousarray(values, np.float64), self._subject.given
        runs = Runs.blank(len(values), len(grid.times), len(self._sampled), len(self._watched))
        ends_short = grid.last_step != grid.step and len(grid.times) > 1
        cases = _Cases(
            steps=abi.TYPES["sn_series"](
                step=grid.step,
                step_count=len(grid.times) - 1 - ends_short,
                input_count=len(self._driven),
                output_count=len(self._sampled),
                input_fields=self._driven.ctypes.data,
                inputs=given.ctypes.data,
                outputs=self._sampled.ctypes.data,
                samples=runs.samples.ctypes.data,
            ),
            last_step=grid.last_step if ends_short else 0.0,
            observer=abi.TYPES["sn_observer"](
                range_count=len(self._watched),
                outputs=self._watched.ctypes.data,
                ranges=runs.ranges.ctypes.data,
            ),
            case_count=len(values),
            field_count=len(self._open),
            state_length=len(self._saved),
            fields=self._open.ctypes.data,
            values=values.ctypes.data,
            saved=self._saved.ctypes.data,
        )
        arguments = (self._calls(), c_void_p(self.kernel._handle), ctypes.byref(cases))
        while status := _loop().run_cases(*arguments):
            runs.errors[cases.done] = self.kernel._error(status)
            cases.done += 1
        return runs
