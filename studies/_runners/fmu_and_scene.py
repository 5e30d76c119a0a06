"""Cases of a scene or of an FMU, each of which is one run of the master."""

import contextlib
import copy
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import numpy as np
import xarray as xr

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import collected, reporting
from shaftnet.core._base.errors import check_choice
from shaftnet.core._base.files import read_bytes
from shaftnet.core._base.units import is_quantity, quantity
from shaftnet.core._base.variable import NamePath, Variable, decode_name
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.document import Kinds
from shaftnet.core._declaration.element import Element, units_open_to
from shaftnet.core._declaration.fields import Number
from shaftnet.core._language.scope import PARAMETERS, read_scope
from shaftnet.core._timeseries.inputs import Inputs
from shaftnet.core._timeseries.unsettled import UnsettledSteps
from shaftnet.fmus import FmuError, Scene, simulate_fmu
from shaftnet.fmus._format.fmpy_import import import_fmpy
from shaftnet.fmus._format.read_description import StartValues, read_fmu
from shaftnet.fmus._loader.host_library import host_library
from shaftnet.fmus._loader.remote import SpareProcesses
from shaftnet.fmus._master.harness import Harness
from shaftnet.fmus._master.master import whole_duration
from shaftnet.fmus._master.task import Task
from shaftnet.fmus._scenes.keys import SCENE
from shaftnet.fmus._scenes.layout.check import check_scene
from shaftnet.fmus._scenes.runs.timed_run import TimedRun
from shaftnet.fmus._scenes.scene import (
    Master,
    layout_of,
    prepared_of,
    recorded_outputs,
    scene_of,
    settable_variables,
)

from .base import BatchResult, ModelRunner, Recording, is_effort, running_alone
from .metrics import Extremes

_SPIKE_FACTOR = 2


def _record_extremes(extremes: Extremes, case: int, series: Array, variable: Variable) -> None:
    """An FMU hides its inner steps, so a spike that lasts one step is taken for an impact."""
    first = int(is_effort(variable) and len(series) > 1)
    series = series[first:]
    rows = np.array([series.argmin(), series.argmax()])
    sizes = np.pad(np.abs(series), 1)
    is_spike = sizes[rows + 1] > _SPIKE_FACTOR * np.maximum(sizes[rows], sizes[rows + 2])
    extremes.values[case] = series[rows]
    extremes.from_impact[case] = is_spike & bool(first and len(series) > 1)


def _columns_of(result: xr.Dataset) -> dict[str, Array]:
    return {str(name): variable.values for name, variable in result.variables.items()}


class _SimulatingRunner(ModelRunner):
    @cached_property
    def _spares(self) -> SpareProcesses:
        return SpareProcesses()

    def _tasks(self) -> list[Task]:
        return []

    def get_ready(self) -> None:
        super().get_ready()
        import_fmpy()
        host_library()
        Harness(self._tasks(), []).close()

    def set_run(self, duration: float, step: float, inputs: Inputs) -> None:
        super().set_run(self._whole_duration(duration, step), step, inputs)

    @abstractmethod
    def _whole_duration(self, duration: float, step: float) -> Any: ...

    def _named(self, row: list[float]) -> dict[str, float | str]:
        return {
            field.name: [*self.texts[field.name]][int(value)] if field.name in self.texts else value
            for field, value in zip(self.fields, row, strict=True)
        }

    @abstractmethod
    def _simulate(self, values: StartValues, outputs: list[str]) -> xr.Dataset: ...

    def _columns(self, values: StartValues, outputs: list[str]) -> Mapping[str, Array]:
        return _columns_of(self._simulate(values, outputs))

    @contextlib.contextmanager
    def _noting(self) -> Iterator[list[str]]:
        """Yields a list that holds the run's warnings once the block has ended."""
        if self.shares_threads:
            with collected() as notes:
                yield notes
            return
        notes = []
        with running_alone() as caught:
            yield notes
        notes += (str(w.message) for w in caught if issubclass(w.category, RuntimeWarning))

    def run(self, values: Array, recording: Recording) -> BatchResult:
        series = {name: np.zeros((len(values), len(self.grid.times))) for name in recording.series}
        batch, shape = BatchResult(series, {}), (len(values), 2)
        for name in recording.extremes:
            batch.extremes[name] = Extremes(np.zeros(shape), np.zeros(shape, bool))
        flags = [name for name, output in self.outputs.items() if output.field == "settled"]
        outputs = [*recording.series, *recording.extremes, *flags]
        if recording.inspect:
            outputs += self.default_outputs or self.outputs
        for case, row in enumerate(values.tolist()):
            try:
                self.check_values(row)
                named = self._named(row)
                with self._noting() as notes, self._spares.in_use():
                    result = self._simulate(named, outputs) if recording.inspect else None
                    columns = (
                        self._columns(named, outputs) if result is None else _columns_of(result)
                    )
                if recording.inspect and result is not None:
                    recording.inspect(case, result)
            except Exception as error:
                batch.fail(case, error)
                continue
            times = columns["time"]
            for name, table in series.items():
                table[case, : len(times)], table[case, len(times) :] = columns[name], np.nan
            if times[-1] != self.grid.times[-1]:
                notes.append(
                    f"an FMU ended the run early; the last row is for t = {times[-1]:.9g} s"
                )
            for name, extremes in batch.extremes.items():
                _record_extremes(extremes, case, columns[name] * 1.0, self.outputs[name])
            for flag in flags:
                if not any("settle" in note for note in notes):
                    notes += UnsettledSteps(times).add(columns[flag]).warnings()
            if notes:
                batch.warnings[case] = "\n".join(dict.fromkeys(notes))
        return batch


class FmuRunner(_SimulatingRunner):
    """Holds the archive itself, since a worker may not see this machine's files."""

    def __init__(self, path: Path) -> None:
        contents = read_fmu(path)
        self._archive, self._file_name = read_bytes(path), path.name
        outputs, proposed = contents.outputs, contents.experiment
        super().__init__(contents.model_name, contents.settable, outputs, proposed.start)
        self.usual_duration, self.usual_step = proposed.duration, proposed.step
        self.spellings, self.fixed_step = contents.spellings, contents.fixed_step
        if any(variable.is_optional for variable in outputs.values()):
            self.default_outputs = [name for name, v in outputs.items() if not v.is_optional]
        self.cycle_left = contents.cycle_duration
        self.enumerations, self.texts = contents.items, {name: {} for name in contents.texts}
        self._rigid = [] if contents.takes_variable_steps else [contents.model_name]

    def _whole_duration(self, duration: float, step: float) -> Any:
        return whole_duration(self._rigid, duration, step)

    def stated(self) -> dict[str, object]:
        return super().stated() | {"fmu": self._archive}

    def _simulate(self, values: StartValues, outputs: list[str]) -> xr.Dataset:
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
            path = Path(folder, self._file_name)
            path.write_bytes(self._archive)
            try:
                return simulate_fmu(
                    path, self.duration, self.step, self.inputs, outputs=outputs, parameters=values
                )
            except FmuError as error:
                raise FmuError(self._file_name, error.time, error.reason, error.result) from None


def _entry_named(data: Mapping[str, Any], path: NamePath) -> Any:
    """The table of a body, wheel, tyre or the like in a scene's file, or None."""
    if path == (PARAMETERS,) and isinstance(data.get(PARAMETERS), dict):
        return data[PARAMETERS]
    # A component's numbers are all variables of its FMU.
    lists = (v for key, v in data.items() if isinstance(v, list) and key != "components")
    for entry in chain.from_iterable(lists):
        if isinstance(entry, dict) and (entry.get("name"),) == path[:1]:
            if len(path) == 1:
                return entry
            if found := _entry_named(entry, path[1:]):
                return found
    return None


def _unit_in_file(data: Mapping[str, Any], entry: Mapping[str, Any], name: str) -> str | None:
    """The unit of a key of one of a scene's entries, where it has just one."""
    for key, entries in data.items():
        if key in SCENE.keys and isinstance(entries, list) and any(e is entry for e in entries):
            holds = SCENE.table_under(key)
            table = holds.choose(entry) if isinstance(holds, Kinds) else holds
            if table and name in table.keys and isinstance(field := table.keys[name].field, Number):
                units = units_open_to(table.element or Element, name, field, entry)
                return units[0] if len(units) == 1 else field.unit
    return None


class SceneRunner(_SimulatingRunner):
    """A variable of one of its FMUs is set on that FMU; any other number is changed in the file."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._master: Any = "ordered"
        super().__init__(scene.name, settable_variables(scene), recorded_outputs(scene, ["*"]))
        self.default_outputs = list(recorded_outputs(scene, None))
        prepared = prepared_of(scene)
        self.cycle_left, self.spellings = prepared.cycle_duration, prepared.spellings
        self.usual_duration, self.usual_step = (
            prepared.experiment.duration,
            prepared.experiment.step,
        )
        if any(m.contents and m.contents.fixed_step for m in prepared.layout.subsystems.values()):
            self.fixed_step = self.usual_step
        self.enumerations = prepared.enumerations
        self.texts = {name: {} for name in prepared.texts}

    def _whole_duration(self, duration: float, step: float) -> Any:
        return prepared_of(self._scene).whole_duration(duration, step)

    def _tasks(self) -> list[Task]:
        return prepared_of(self._scene).tasks({}, {})

    def set_master(self, master: str) -> None:
        check_choice("master", master, get_args(Master))
        self._master = master

    def field(self, name: str) -> Variable:
        try:
            return super().field(name)
        except ModelError:
            key = decode_name(name, "fixed")
            if (entry := _entry_named(layout_of(self._scene).source[0], key.owner)) is None:
                raise
            if key.owner == (PARAMETERS,) and key.field not in entry:
                raise
        stated = entry.get(key.field)
        unit = _unit_in_file(layout_of(self._scene).source[0], entry, key.field)
        if key.owner == (PARAMETERS,):
            scope = read_scope(Checker(), {PARAMETERS: entry})
            unit = scope.definitions[PARAMETERS][key.field].unit
            stated = scope.definitions[PARAMETERS][key.field].value
        if isinstance(stated, str) and is_quantity(stated):
            with contextlib.suppress(ValueError):
                stated = quantity(stated, unit)
        return replace(key, unit=unit, start=stated if isinstance(stated, int | float) else None)

    def is_fixed_in_file(self, field: Variable) -> bool:
        entry = _entry_named(layout_of(self._scene).source[0], field.owner)
        return field.role == "fixed" and entry is not None

    def vary(self, names: Iterable[str], values: Array) -> None:
        super().vary(names, values)
        prepared_of(self._scene).refuse_connected(self.inputs)
        # A number of the file is changed by checking the scene again, which is all Python.
        self.shares_threads = all(field.name in self.settable for field in self.fields) and all(
            subsystem.is_native for subsystem in layout_of(self._scene).subsystems.values()
        )
        self.shares_threads &= not any(map(callable, self.inputs.values()))
        for field, column in zip(self.fields, values.T, strict=True):
            if field.name not in self.settable and field.name not in self.texts:
                self._check_file_takes(field.name, column)

    def _check_file_takes(self, name: str, values: Array) -> None:
        """Raises if the file refuses both ends of the range, as it does for a misspelt key."""
        try:
            self.with_file_values({name: float(values.max())})
        except ModelError:
            self.with_file_values({name: float(values.min())})

    def stated(self) -> dict[str, object]:
        layout = layout_of(self._scene)
        scene = {"scene": layout.source[0], "files": layout.files, "master": self._master}
        return super().stated() | scene

    def with_file_values(self, values: Mapping[str, float]) -> Scene:
        source, folder = layout_of(self._scene).source
        data = copy.deepcopy(source)
        for name, value in values.items():
            key = decode_name(name, "fixed")
            _entry_named(data, key.owner)[key.field] = value
        return scene_of(check_scene(data, folder, self.name))

    def _run(self, values: StartValues, outputs: list[str]) -> TimedRun:
        texts = {name: value for name, value in values.items() if isinstance(value, str)}
        numbers = {name: value for name, value in values.items() if not isinstance(value, str)}
        in_file = {name: value for name, value in numbers.items() if name not in self.settable}
        scene = self.with_file_values(in_file) if in_file else self._scene
        live = {name: value for name, value in numbers.items() if name not in in_file}
        starts = {name: live.pop(name) for name in [*live] if self.settable[name].role == "fixed"}
        inputs, recorded = {**self.inputs, **live}, recorded_outputs(scene, outputs)
        span, ordered = (self.duration, self.step), self._master == "ordered"
        return TimedRun(prepared_of(scene), {**starts, **texts}, *span, inputs, recorded, ordered)

    @reporting
    def _simulate(self, values: StartValues, outputs: list[str]) -> xr.Dataset:
        return self._run(values, outputs).result()

    def _columns(self, values: StartValues, outputs: list[str]) -> Mapping[str, Array]:
        return self._run(values, outputs).columns()
