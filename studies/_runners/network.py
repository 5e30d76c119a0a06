"""Cases of a network, run straight in the kernel.

Checking and lowering a model takes longer than most runs. So the model is lowered once, and each
case writes its values into that kernel, provided that this gives the very state that a network
built with those values starts in.
"""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from shaftnet.core import ModelError, ShaftNetwork, SimulationError
from shaftnet.core._base.arrays import Array, Mask
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.element import element_type
from shaftnet.core._network import (
    changes_of,
    cycle_left,
    kernel_of,
    model_of,
    refuse_driven,
    settable_fields,
    tables_of,
    warnings_of,
)
from shaftnet.core._reauthor import reauthored
from shaftnet.core._runtime.kernel import Kernel
from shaftnet.core._runtime.variables import (
    CURVE,
    camel,
    field_named,
    output_bindings,
    settable_bindings,
)
from shaftnet.core._timeseries.unsettled import UnsettledSteps

from .base import BatchResult, ModelRunner, Recording, is_effort, running_alone
from .kernel_batch import KernelBatch, KernelResults, indices_of
from .metrics import Extremes

# The outputs that tell where a network stands after it has run. Stored digests rely on this list.
_STATE_FIELDS = {
    "parts": ("angle", "position", "speed"),
    "links": ("windup", "loss", "temperature"),
    "wheels": ("groundSpeed", "sideSpeed"),
}


def _is_scalar_field(field: Variable) -> bool:
    """A part's or link's own field: not an item of a list, and not a setting of the network."""
    return bool(field.owner) and not field.list_item


def _outputs(kernel: Kernel) -> dict[str, Variable]:
    return {b.variable.name: b.variable for b in output_bindings(kernel.lowered)}


class NetworkRunner(ModelRunner):
    runs_in_kernel = True
    shares_threads = True

    def __init__(self, network: ShaftNetwork) -> None:
        self._network = network.copy()
        kernel = kernel_of(network)
        super().__init__(network.name, settable_fields(network), _outputs(kernel), kernel.time)
        self.cycle_left = cycle_left(network)

    def field(self, name: str) -> Variable:
        refuse_driven(self._network, [name])
        try:
            return super().field(name)
        except ModelError:
            # It may be a field that exists only if the file states it, such as `heatCapacity`.
            with contextlib.suppress(ModelError, LookupError):
                field = field_named(tables_of(self._network), name)
                if _is_scalar_field(field) and not self.start_time:
                    having = NetworkRunner(reauthored(self._network, {name: 1.0}))
                    return replace(ModelRunner.field(having, name), start=None)
            raise

    def present_value(self, field: Variable) -> float | None:
        kernel = kernel_of(self._network)
        fields = {b.variable.name: b.index for b in settable_bindings(kernel.lowered, True)}
        return kernel.requested(fields[field.name]) if field.name in fields else field.start

    def leaves_unstated(self, name: str) -> bool:
        """Whether it has this optional field, and the model gives that no value."""
        stated = settable_bindings(kernel_of(self._network).lowered)
        return name in self.settable and all(b.variable.name != name for b in stated)

    def limits(self, field: Variable) -> tuple[float, float]:
        """A clamped field has no effect beyond its clamp, so a fit must stay within that."""
        offsets = tables_of(self._network).elements.get(field.owner_name)
        if not (offsets and _is_scalar_field(field)):
            return super().limits(field)
        kind = element_type(type(offsets.element))
        declared = kind.fields.get(kind.attributes.get(field.field, ""))
        return getattr(declared, "clamp", None) or super().limits(field)

    def vary(self, names: Iterable[str], values: Array) -> None:
        super().vary(names, values)
        warn(*warnings_of(self._network, [*self.inputs, *(field.name for field in self.fields)]))
        if self.start_time and (late := [f.name for f in self.fields if f.role == "fixed"]):
            raise ModelError(f"{late[0]}: is read only at the start; reset() the network first")
        values = values[self._is_valid(values)]
        self._template = self._shared_template(values) if values.size else None
        # A field that the model left out may bring outputs of its own.
        with contextlib.suppress(ModelError, SimulationError):
            for row in values[:1].tolist():
                network = self._template or self.network_at(row)
                self.outputs = _outputs(KernelBatch(self, network).kernel)

    def stated(self) -> dict[str, object]:
        network, kernel = self._network, kernel_of(self._network)
        model = {key: v for key, v in model_of(network).as_data().items() if key != "format"}
        changes = {
            f"{owner}.{camel(key)}": value
            for owner, fields in changes_of(network).items()
            for key, value in fields.items()
        }
        state = {
            b.variable.name: kernel.read(b.index)
            for b in (output_bindings(kernel.lowered) if self.start_time else ())
            if b.variable.field in _STATE_FIELDS.get(b.variable.group, ())
        }
        return super().stated() | {"model": model, "set": changes, "at": (self.start_time, state)}

    def network_at(self, values: Sequence[float]) -> ShaftNetwork:
        """The network as if its file gave these values, or as by `set` if it has run already."""
        self.check_values(values)
        original = self._network
        named = {field.name: value for field, value in zip(self.fields, values, strict=True)}
        if self.start_time:
            network = original.copy()
            for field in filter(_is_scalar_field, self.fields):
                network.set(field.owner_name, {field.field: named[field.name]})
        else:
            points = {f.name for f in self.fields if f.list_item and f.list_item[0] == CURVE}
            network = reauthored(original, {n: v for n, v in named.items() if n not in points})
            for owner, fields in changes_of(original).items():
                kept = {
                    key: v
                    for key, v in fields.items()
                    if not named.keys() & {f"{owner}.{camel(key)}", f"{owner}.{key}"}
                }
                network.set(owner, kept)
        if rest := [field.name for field in self.fields if not _is_scalar_field(field)]:
            kernel = kernel_of(network)
            write = kernel.request if self.start_time else kernel.author
            numbers = indices_of(settable_bindings(kernel.lowered), rest)
            for index, name in zip(numbers.tolist(), rest, strict=True):
                write(index, named[name])
            if not self.start_time:
                kernel.start()
        return network

    def _is_valid(self, values: Array) -> Mask:
        valid = np.ones(len(values), bool)
        for field, column in zip(self.fields, values.T, strict=True):
            valid &= ~np.isin(column, [v for v in np.unique(column).tolist() if field.hint_for(v)])
        return valid

    def _shared_template(self, values: Array) -> ShaftNetwork | None:
        """A network whose kernel can run every case, or None. The extreme cases are the test."""
        if tables_of(self._network).expressions.built_in & {field.name for field in self.fields}:
            return None
        rankings = (values, -values, np.abs(values))
        rows = values[np.unique([ranking.argmin(axis=0) for ranking in rankings])]
        try:
            template = self.network_at(rows[0].tolist())
            shared = KernelBatch(self, template)
            for row in rows:
                shared.take(row)
                own = KernelBatch(self, self.network_at(row.tolist())).kernel
                differing = {
                    name
                    for name, table in own.lowered.tables.items()
                    if table.tobytes() != shared.kernel.lowered.tables[name].tobytes()
                }
                if differing - {"authored"} or own.save() != shared.kernel.save():
                    return None
        except (ModelError, SimulationError):
            return None
        return template

    def _runs(self, values: Array, sampled: Sequence[str], watched: Sequence[str]) -> KernelResults:
        if self._template and self._is_valid(values).all():
            return KernelBatch(self, self._template, sampled, watched).run(values, self.grid)
        runs = KernelResults.blank(len(values), len(self.grid.times), len(sampled), len(watched))
        shared = self._template and KernelBatch(self, self._template, sampled, watched)
        for case, row in enumerate(values.tolist()):
            try:
                self.check_values(row)
                batch = shared or KernelBatch(self, self.network_at(row), sampled, watched)
            except (ModelError, SimulationError) as error:
                runs.errors[case] = error
                continue
            one = batch.run(values[case : case + 1], self.grid)
            runs.samples[case], runs.ranges[case] = one.samples[0], one.ranges[0]
            if one.errors:
                runs.errors[case] = one.errors[0]
        return runs

    def run(self, values: Array, recording: Recording) -> BatchResult:
        alarms = [name for name, variable in self.outputs.items() if variable.alarms]
        # The kernel's ranges leave out the start, so a state's first value comes from samples.
        states = [name for name in recording.extremes if not is_effort(self.outputs[name])]
        sampled = list(dict.fromkeys([*recording.series, *states, "settled", *alarms]))
        runs = self._runs(values, sampled, recording.extremes)
        batch = BatchResult(dict(zip(sampled, np.moveaxis(runs.samples, 2, 0), strict=True)), {})
        for case, error in runs.errors.items():
            batch.fail(case, error)
        if recording.inspect:
            for case in sorted(set(range(len(values))) - runs.errors.keys()):
                try:
                    network = self.network_at(values[case].tolist())
                    with running_alone():
                        result = network.simulate(self.duration, self.step, self.inputs)
                    recording.inspect(case, result)
                except (ModelError, SimulationError) as error:
                    batch.fail(case, error)
        for name, own in zip(recording.extremes, runs.ranges.T, strict=True):
            batch.extremes[name] = _extremes(own, batch.series[name] if name in states else None)
        self._note_warnings(batch, alarms)
        return batch

    def _note_warnings(self, batch: BatchResult, alarms: Sequence[str]) -> None:
        settled = batch.series["settled"]
        codes = {name: batch.series[name][:, -1].astype(int) for name in alarms}
        troubled = np.any([~settled[:, 1:].all(axis=1), *codes.values()], axis=0)
        for case in set(np.flatnonzero(troubled).tolist()) - batch.failures.keys():
            notes = [self.outputs[n].alarms[c[case] - 1] for n, c in codes.items() if c[case]]
            notes += UnsettledSteps(self.grid.times).add(settled[case]).warnings()
            batch.warnings[case] = "\n".join(notes)


def _extremes(ranges: np.ndarray, state: Array | None) -> Extremes:
    """Only a torque or force from an impact depends on the step; a state after it does not."""
    low, high = ranges["lowest"], ranges["highest"]
    from_impact = np.c_[ranges["lowest_is_impact"], ranges["highest_is_impact"]] != 0
    if state is None:
        return Extremes(np.where((low <= high)[:, None], np.c_[low, high], 0), from_impact)
    values = np.c_[np.minimum(low, state[:, 0]), np.maximum(high, state[:, 0])]
    return Extremes(values, np.zeros_like(from_impact))
