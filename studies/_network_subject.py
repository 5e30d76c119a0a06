"""Cases of a network, run straight in the kernel.

Checking and lowering a model takes longer than most runs. So the model is lowered once, and each
case writes its values into that kernel, provided that this gives the very state that a network
built with those values starts in.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from shaftnet.core import ModelError, ShaftNetwork, SimulationError
from shaftnet.core._component import Variable
from shaftnet.core._kernel import Kernel
from shaftnet.core._network import model_of, reauthored
from shaftnet.core._schedule import Array
from shaftnet.core._simulate import _switch_on_optional_fields
from shaftnet.core._variables import Binding, output_bindings, settable_bindings

from ._metrics import Mask
from ._subject import Batch, Subject, Wanted, empty_extremes, unsettled_warning


def _by_name(bindings: Iterable[Binding]) -> dict[str, Binding]:
    return {binding.variable.name: binding for binding in bindings}


def _numbers(bindings: Iterable[Binding], names: Iterable[str]) -> list[int]:
    known = _by_name(bindings)
    return [known[name].index for name in names]


class _Bench:
    """A kernel that takes one case after another."""

    def __init__(self, subject: "NetworkSubject", kernel: Kernel, watched: Sequence[str]) -> None:
        self.kernel, self._subject, self._saved = kernel, subject, kernel.save()
        fields = [field.name for field in subject.fields]
        numbers = _numbers(settable_bindings(kernel.lowered, True), [*fields, *subject.inputs])
        self._open = numbers[: len(fields)]
        self._driven = np.array(numbers[len(fields) :], np.int32)
        self._read = np.array(_numbers(output_bindings(kernel.lowered), watched), np.int32)

    def take(self, values: Sequence[float]) -> None:
        kernel, is_fresh = self.kernel, self._subject.is_fresh
        kernel.restore(self._saved)
        for field, value in zip(self._open, values, strict=True):
            (kernel.author if is_fresh else kernel.request)(field, value)
        if is_fresh:
            kernel.start()

    def run(self, samples: Array) -> None:
        kernel, grid, given = self.kernel, self._subject.grid, self._subject.given
        _switch_on_optional_fields(kernel, self._subject.inputs)
        samples[0] = [kernel.read(output) for output in self._read.tolist()]
        whole = len(samples) - 1 - (grid.last_step != grid.step)
        kernel.run(grid.step, self._driven, given, self._read, samples[1 : whole + 1])
        if whole < len(samples) - 1:
            kernel.run(grid.last_step, self._driven, given[whole:], self._read, samples[-1:])


class NetworkSubject(Subject):
    runs_in_kernel = True

    def __init__(self, network: ShaftNetwork) -> None:
        self._network = network.copy()
        lowered, time = network._kernel.lowered, network._kernel.time
        self.is_fresh = time == 0
        settable = {b.variable.name: b.variable for b in settable_bindings(lowered, True)}
        outputs = {b.variable.name: b.variable for b in output_bindings(lowered)}
        super().__init__(network.name, settable, outputs, time)

    def present_value(self, field: Variable) -> float | None:
        kernel = self._network._kernel
        [number] = _numbers(settable_bindings(kernel.lowered, True), [field.name])
        return kernel.requested(number)

    def limits(self, field: Variable) -> tuple[float, float]:
        """Beyond its clamp, a field has no effect to be fitted by."""
        owner, _, key = field.name.rpartition(".")
        place = self._network._authored.places.get(owner)
        declared = place and place.kind.fields[place.kind.attributes[key]]
        return getattr(declared, "clamp", None) or super().limits(field)

    def leave_open(self, names: Iterable[str], values: Array) -> None:
        super().leave_open(names, values)
        if not self.is_fresh and (late := [f.name for f in self.fields if f.role == "fixed"]):
            raise ModelError(f"{late[0]}: is read only at the start; reset() the network first")
        self._template = self._shared_template(values)

    def identity(self) -> list[object]:
        network = self._network
        return [*super().identity(), model_of(network, True).as_data(), network._kernel.save()]

    def network_at(self, values: Sequence[float]) -> ShaftNetwork:
        """As if its file gave these values. One that has run already takes them as by `set`."""
        self.check_values(values)
        original = self._network
        named = {field.name: value for field, value in zip(self.fields, values, strict=True)}
        # The others are the points of curves, and the fields of the whole.
        owned = {
            n: v for n, v in named.items() if n.rpartition(".")[0] in original._authored.places
        }
        changes = {owner: dict(fields) for owner, fields in original._overlay.items()}
        for name, value in owned.items():
            owner, _, key = name.rpartition(".")
            attribute = original._authored.places[owner].kind.attributes[key]
            changes.setdefault(owner, {})[attribute] = value
            if self.is_fresh:
                del changes[owner][attribute]
        network = reauthored(original, owned) if self.is_fresh else original.copy()
        for owner, fields in changes.items():
            network.set(owner, fields)
        if rest := [name for name in named if name not in owned]:
            kernel = network._kernel
            numbers = _numbers(settable_bindings(kernel.lowered), rest)
            for field, name in zip(numbers, rest, strict=True):
                (kernel.author if self.is_fresh else kernel.request)(field, named[name])
            if self.is_fresh:
                kernel.start()
        return network

    def _is_valid(self, values: Array) -> Mask:
        valid = np.ones(len(values), bool)
        for field, column in zip(self.fields, values.T, strict=True):
            valid &= ~np.isin(column, [v for v in np.unique(column).tolist() if field.fault(v)])
        return valid

    def _shared_template(self, values: Array) -> ShaftNetwork | None:
        """A network that serves for all cases, if the extreme ones show that one does."""
        values = values[self._is_valid(values)]
        if not len(values):
            return None
        rankings = (values, -values, np.abs(values), -np.abs(values - np.round(values)))
        extreme = np.unique([ranking.argmin(axis=0) for ranking in rankings])
        try:
            rows = values[extreme].tolist()
            networks = list(map(self.network_at, rows))
            bench = _Bench(self, networks[0].copy()._kernel, ())
            tables = bench.kernel.lowered.tables
            for row, network in zip(rows, networks, strict=True):
                bench.take(row)
                own = network._kernel
                differing = {
                    name
                    for name, table in own.lowered.tables.items()
                    if table.tobytes() != tables[name].tobytes()
                }
                if differing - {"authored"} or own.save() != bench.kernel.save():
                    return None
        except (ModelError, SimulationError):
            return None
        return networks[0]

    def run(self, values: Array, wanted: Wanted) -> Batch:
        alarms = [name for name, variable in self.outputs.items() if variable.alarms]
        read = list(dict.fromkeys([*wanted.series, *wanted.extremes, "settled", *alarms]))
        samples = np.zeros((len(values), len(self.grid.times), len(read)))
        columns = dict(zip(read, np.moveaxis(samples, 2, 0), strict=True))
        batch = Batch(columns, {name: empty_extremes(len(values)) for name in wanted.extremes})
        shared = self._template and _Bench(self, self._template.copy()._kernel, read)
        for case, row in enumerate(values.tolist()):
            try:
                if bench := shared:
                    self.check_values(row)
                    bench.take(row)
                else:
                    bench = _Bench(self, self.network_at(row)._kernel, read)
                bench.run(samples[case])
                if wanted.inspect:
                    result = self.network_at(row).simulate(self.duration, self.step, self.inputs)
                    wanted.inspect(case, result)
            except (ModelError, SimulationError) as error:
                batch.fail(case, error)
        for name, extremes in batch.extremes.items():
            extremes.values[:] = np.c_[columns[name].min(axis=1), columns[name].max(axis=1)]
        self._note_warnings(batch, alarms)
        return batch

    def _note_warnings(self, batch: Batch, alarms: Sequence[str]) -> None:
        settled = batch.series["settled"]
        codes = {name: batch.series[name][:, -1].astype(int) for name in alarms}
        troubled = np.any([~settled.all(axis=1), *codes.values()], axis=0)
        for case in set(np.flatnonzero(troubled).tolist()) - batch.failures.keys():
            notes = [self.outputs[n].alarms[c[case] - 1] for n, c in codes.items() if c[case]]
            if not settled[case].all():
                notes.append(unsettled_warning(self.grid.times, settled[case]))
            batch.warnings[case] = "\n".join(notes)
