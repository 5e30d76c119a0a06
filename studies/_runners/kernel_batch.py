"""One kernel, which takes one case after another without coming back to Python."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._native import abi
from shaftnet.core._network import changes_of, kernel_for_inputs
from shaftnet.core._runtime.kernel import series
from shaftnet.core._runtime.variables import Binding, output_bindings, settable_bindings
from shaftnet.core._timeseries.time_grid import TimeGrid

from .base import ModelRunner

_NO_STEPS = TimeGrid(np.zeros(1), 1.0, 1.0)


def indices_of(bindings: Iterable[Binding], names: Iterable[str]) -> NDArray[np.int32]:
    known = {binding.variable.name: binding.index for binding in bindings}
    return np.array([known[name] for name in names], np.int32)


@dataclass(frozen=True)
class KernelResults:
    samples: Array  # case, time, sampled output
    ranges: NDArray[Any]  # case, watched output
    errors: dict[int, Exception]

    @classmethod
    def blank(cls, count: int, times: int, sampled: int, watched: int) -> "KernelResults":
        ranges = np.empty((count, watched), abi.dtype("sn_range"))
        ranges[:] = (np.inf, -np.inf, 0, 0)
        return cls(np.zeros((count, times, sampled)), ranges, {})


class KernelBatch:
    """`sampled` outputs are read after every step, and `watched` ones after every inner step."""

    def __init__(
        self,
        runner: ModelRunner,
        network: ShaftNetwork,
        sampled: Sequence[str] = (),
        watched: Sequence[str] = (),
    ) -> None:
        self.kernel = kernel = kernel_for_inputs(network, runner.inputs)
        self._runner, self._saved = runner, np.frombuffer(kernel.save())
        self._was_set = bool(changes_of(network))
        fields = [field.name for field in runner.fields]
        numbers = indices_of(settable_bindings(kernel.lowered, True), [*fields, *runner.inputs])
        self._varied, self._driven = np.split(numbers, [len(fields)])
        numbers = indices_of(output_bindings(kernel.lowered), [*sampled, *watched])
        self._sampled, self._watched = np.split(numbers, [len(sampled)])

    def take(self, values: Array) -> None:
        """Puts the kernel into the initial state of one case."""
        for error in self.run(values[None], _NO_STEPS).errors.values():
            raise error

    def run(self, values: Array, grid: TimeGrid) -> KernelResults:
        values, given = np.ascontiguousarray(values, np.float64), self._runner.given
        runs = KernelResults.blank(
            len(values), len(grid.times), len(self._sampled), len(self._watched)
        )
        ends_short = grid.last_step != grid.step and len(grid.times) > 1
        full_steps = len(grid.times) - 1 - ends_short
        cases = abi.struct(
            "sn_cases",
            steps=series(grid.step, full_steps, self._driven, given, self._sampled, runs.samples),
            last_step=grid.last_step if ends_short else 0.0,
            observer=abi.struct(
                "sn_observer",
                range_count=len(self._watched),
                outputs=self._watched,
                ranges=runs.ranges,
            ),
            continues=bool(self._runner.start_time),
            was_set=self._was_set,
            case_count=len(values),
            field_count=len(self._varied),
            fields=self._varied,
            values=values,
            saved=self._saved,
        )
        runs.errors.update(self.kernel.run_cases(cases))
        return runs
