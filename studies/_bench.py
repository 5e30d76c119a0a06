"""One kernel, which takes one case after another."""

from collections.abc import Iterable, Sequence

import numpy as np

from shaftnet.core import ShaftNetwork
from shaftnet.core._kernel import Observer
from shaftnet.core._schedule import Array
from shaftnet.core._simulate import _switch_on_optional_fields
from shaftnet.core._variables import Binding, addable_fields, output_bindings, settable_bindings

from ._subject import Subject


def numbers_of(bindings: Iterable[Binding], names: Iterable[str]) -> list[int]:
    known = {binding.variable.name: binding.index for binding in bindings}
    return [known[name] for name in names]


class Bench:
    """`sampled` outputs are read after every step, and `watched` ones after every inner step."""

    def __init__(
        self,
        subject: Subject,
        network: ShaftNetwork,
        sampled: Sequence[str] = (),
        watched: Sequence[str] = (),
    ) -> None:
        network = network.copy()
        for variable in addable_fields(network._kernel.lowered):
            if variable.name in subject.inputs:
                network.set(variable.owner, {variable.name.rpartition(".")[2]: variable.start})
        self.kernel = kernel = network._kernel
        _switch_on_optional_fields(kernel, subject.inputs)
        self._subject, self._saved = subject, kernel.save()
        fields = [field.name for field in subject.fields]
        numbers = numbers_of(settable_bindings(kernel.lowered, True), [*fields, *subject.inputs])
        self._open = numbers[: len(fields)]
        self._driven = np.array(numbers[len(fields) :], np.int32)
        numbers = numbers_of(output_bindings(kernel.lowered), [*sampled, *watched])
        self._sampled = np.array(numbers[: len(sampled)], np.int32)
        self._observer = Observer(numbers[len(sampled) :])
        kernel.observe(self._observer)

    def take(self, values: Sequence[float]) -> None:
        kernel, is_fresh = self.kernel, self._subject.start_time == 0
        kernel.restore(self._saved)
        for field, value in zip(self._open, values, strict=True):
            (kernel.author if is_fresh else kernel.request)(field, value)
        if is_fresh:
            kernel.start()

    def run(self, samples: Array) -> np.ndarray:
        """Fills a row for the start and one for each step. Returns the watched outputs' ranges."""
        kernel, grid, given = self.kernel, self._subject.grid, self._subject.given
        self._observer.clear()
        samples[0] = [kernel.read(output) for output in self._sampled.tolist()]
        whole = len(samples) - 1 - (grid.last_step != grid.step)
        kernel.run(grid.step, self._driven, given, self._sampled, samples[1 : whole + 1])
        if whole < len(samples) - 1:
            kernel.run(grid.last_step, self._driven, given[whole:], self._sampled, samples[-1:])
        return self._observer.ranges
