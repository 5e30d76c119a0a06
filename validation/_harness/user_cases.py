"""A user's own case: a model, scene or FMU, compared with a table of expected values.

A file of a user's own cases, checked with every problem found at once.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.files import FilePath, sha256
from shaftnet.core._base.variable import Variable, matching
from shaftnet.core._declaration.fields import Number, Text
from shaftnet.core._elements.settings import choice_named
from shaftnet.core._model.file import read_model_data
from shaftnet.core._model.model import check_format
from shaftnet.core._network import reauthored, settable_fields, starting_from
from shaftnet.core._runtime.variables import exposed_bindings
from shaftnet.core._timeseries.csv_files import match_columns, read_input_table
from shaftnet.core._timeseries.csv_reader import TIME, has_column, open_table
from shaftnet.core._timeseries.time_grid import DEFAULT_STEP, STEP, checked
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._format.read_description import read_fmu
from shaftnet.fmus._scenes.check import flattened, is_scene_data
from shaftnet.fmus._scenes.coupling_errors import port_variables
from shaftnet.fmus._scenes.scene import layout_of, settable_variables

from .case import Case, Equation, Family, Subsystem
from .checks import Basis, Comparison, column
from .grid import Grid, Run
from .rigs import Built, Rig, scene_hashes

# Times closer than this share of a step are the same time, as a table rounds them.
_SAME_TIME = 1e-3


@dataclass(frozen=True)
class Subject:
    """What a case runs. It is loaded again by the process that runs it."""

    path: Path
    kind: str
    settable: Mapping[str, Variable]
    outputs: Mapping[str, Variable]

    @classmethod
    def load(cls, path: Path, held: Mapping[str, Any]) -> "Subject":
        """A network gains those of the `held` fields that its file leaves out."""
        if path.suffix.lower() == ".fmu":
            kind, variables = "FMU", list(read_fmu(path).variables.values())
        elif is_scene_data(read_model_data(path)):
            scene = Scene.load(path)
            layout = layout_of(scene)
            every = (*map(layout.variable, layout.names), *port_variables(layout))
            variables = [*settable_variables(scene).values()]
            kind, variables = "scene", variables + [v for v in every if v.role == "output"]
        else:
            bindings = exposed_bindings(_network_having(path, held)._authored)
            kind, variables = "network", [binding.variable for binding in bindings]
        settable = {v.name: v for v in variables if v.role != "output"}
        return cls(path, kind, settable, {v.name: v for v in variables if v.role == "output"})

    def rig(self, inputs: Mapping[str, Any], settings: Mapping[str, float]) -> Rig:
        def build(_: Mapping[str, Any], folder: Path) -> Built:
            given = {**inputs, **settings}
            if self.kind == "scene":
                return _scene(Scene.load(self.path), given)
            fmu = self.path
            if self.kind == "network":
                network = starting_from(_network_having(self.path, settings), settings)
                fmu = export_fmu(network, folder / "network.fmu", platforms=["host"])
            starts = {n: value for n, value in settings.items() if self.settable[n].role != "input"}
            live = {n: table for n, table in given.items() if n not in starts}

            def simulate(run: Run, duration: float, outputs: Any, **_: Any) -> xr.Dataset:
                span = _whole_steps(duration, run)
                return simulate_fmu(fmu, *span, live, outputs=outputs, parameters=starts)

            return Built(simulate, lambda: {fmu.stem: sha256(fmu)})

        descriptions = {"network": "one native FMU", "scene": "a scene of coupled FMUs"}
        return Rig(descriptions.get(self.kind, "the FMU given"), (), build, is_series=False)


def _network_having(path: Path, held: Mapping[str, Any]) -> ShaftNetwork:
    network = ShaftNetwork.load(path)
    exposed = {binding.variable.name for binding in exposed_bindings(network._authored)}
    added = {name: held[name] for name in settable_fields(network).keys() & held.keys() - exposed}
    return reauthored(network, added) if added else network


def _whole_steps(duration: float, run: Run) -> tuple[float, float]:
    """A duration and a step. Not every FMU can take a shorter last step."""
    return max(1, math.ceil(duration * run.rate - _SAME_TIME)) / run.rate, 1 / run.rate


def _scene(scene: Scene, inputs: Mapping[str, Any]) -> Built:
    def simulate(run: Run, duration: float, outputs: Any, **_: Any) -> xr.Dataset:
        span = _whole_steps(duration, run)
        return scene.simulate(*span, inputs, master=run.master or "ordered", outputs=outputs)

    return Built(simulate, lambda: scene_hashes(scene))


@dataclass(frozen=True, eq=False)
class Expected:
    """One column of the table, at the table's own times."""

    variable: Variable
    times: Array
    values: Array
    tolerance: float
    basis: Basis = Basis.LIMIT
    plot: bool = True

    @property
    def label(self) -> str:
        return self.variable.name

    def compare(self, result: xr.Dataset, grid: Grid) -> Comparison:
        rows, signal = column(result, "time"), column(result, self.label)
        before = np.searchsorted(rows, self.times + _SAME_TIME * grid.h, side="right") - 1
        is_held = self.variable.discrete or self.variable.is_boolean
        on_a_row = is_held | (self.times - rows[before] < _SAME_TIME * grid.h)
        simulated = np.where(on_a_row, signal[before], np.interp(self.times, rows, signal))
        units = self.variable.unit or ""
        return Comparison(self.times, simulated, self.values, self.tolerance, units)


def comparable(variable: Variable) -> Variable:
    """An expected value is not held to the variable's bounds."""
    return replace(variable, minimum=-math.inf, zero_hint=None)


_KEYS = ("format", "name", "cases")
_NEEDED = {
    "name": "its title in the report",
    "model": "the path of a network, a scene or an FMU",
    "expected": "the path of a CSV file with `time` and a column for each signal",
    "tolerance": 'a number in the signals\' units, or a share such as "0.5%"',
}
_CASE_KEYS = (*_NEEDED, "description", "inputs", "set", "step", "master")
_MASTERS = ("ordered", "jacobi")
_TOLERANCE = Number("Largest error allowed", None, minimum=0)
_MOST_PLOTS = 12
_METHOD = (
    Equation(
        "|y(t) − y_expected(t)| ≤ tolerance",
        "At every time in the table. Between its steps a run is joined by straight lines, and "
        "a discrete signal holds. A tolerance in % is a share of the column's largest magnitude.",
    ),
)


def read_case_file(path: FilePath) -> Family:
    data = read_model_data(path)
    try:
        return _family(data, Path(path).absolute())
    except ModelError as error:
        raise error.within(path) from None


def _family(data: Mapping[str, Any], path: Path) -> Family:
    check_format(data)
    entries = data.get("cases")
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise ModelError(f"has no cases; add a [[cases]] table with {', '.join(_NEEDED)}")
    problems = list(_unknown(data, _KEYS))
    cases = []
    for number, entry in enumerate(entries, start=1):
        try:
            cases.append(_case(entry, path.parent))
        except ModelError as error:
            problems += error.within(f"case {short_repr(entry.get('name', number))}").problems
    problems += [
        f"name = {name!r}: used {count} times; give each case its own name"
        for name, count in Counter(case.name for case in cases).items()
        if count > 1
    ]
    if problems:
        raise ModelError(*problems)
    return Family(Subsystem.OWN, checked("name", data.get("name", path.stem), Text("")), cases)


def _unknown(table: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[str]:
    return (
        f"{short_repr(key)}: unknown key; {suggest(key, keys)}" for key in table if key not in keys
    )


def _case(entry: Mapping[str, Any], folder: Path) -> Case:
    missing = [
        f"`{key}` is missing; add {what}" for key, what in _NEEDED.items() if key not in entry
    ]
    if problems := [*_unknown(entry, _CASE_KEYS), *missing]:
        raise ModelError(*problems)
    name = checked("name", entry["name"], Text(""))
    files = {key: entry[key] for key in ("model", "inputs", "expected") if key in entry}
    for key, file in files.items():
        if not isinstance(file, str):
            raise ModelError(f"{key} = {short_repr(file)}: give a path, in quotes")
    if not isinstance(held := entry.get("set", {}), Mapping):
        raise ModelError(
            f"set = {short_repr(held)}: give a table, such as {{ engine.throttle = 1 }}"
        )
    held = flattened(held)
    subject = Subject.load(folder / files["model"], held)
    inputs = (
        read_input_table(folder / files["inputs"], subject.settable) if "inputs" in files else {}
    )
    settings = _settings(held, subject, inputs)
    times, columns = _expected(folder / files["expected"], subject, inputs, settings)
    limits = _tolerances(entry["tolerance"], columns)
    variables = {**subject.settable, **subject.outputs}
    checks = [
        Expected(variables[signal], times, values, limits[signal], plot=number < _MOST_PLOTS)
        for number, (signal, values) in enumerate(columns.items())
    ]
    listed = [
        {"name": file, "kind": key, "sha256": sha256(folder / file)} for key, file in files.items()
    ]
    return Case(
        name=name,
        title=name,
        setup=str(entry.get("description", "")),
        rig=subject.rig(inputs, settings),
        runs=_runs(entry, subject),
        keys={"files": listed, **({"set": settings} if settings else {})},
        duration=float(times[-1]),
        outputs=[signal for signal in columns if signal in subject.outputs],
        closed_form=_METHOD,
        checks=checks,
    )


def _settings(
    held: Mapping[str, Any], subject: Subject, inputs: Mapping[str, Any]
) -> dict[str, float]:
    settings = {}
    for name, given in held.items():
        if name not in subject.settable:
            raise ModelError(f"set: {name!r}: no such field; {suggest(name, subject.settable)}")
        if name in inputs:
            raise ModelError(f"{name} is in `inputs` and in `set`; keep one")
        value = float(given) if isinstance(given, bool) else given
        if isinstance(given, str) and (choice := choice_named(name)):
            value = choice.options.index(checked(name, given, choice))
        settings[name] = checked(name, value, Number("", None))
        if hint := subject.settable[name].hint_for(settings[name]):
            raise ModelError(f"{name} = {short_repr(given)}: {hint}")
    return settings


def _expected(
    path: Path, subject: Subject, inputs: Mapping[str, Any], settings: Mapping[str, float]
) -> tuple[Array, dict[str, Array]]:
    """A result holds its inputs too, so that a table of results serves as it stands."""
    held = [name for name in settings if subject.settable[name].role == "input"]
    variables = {name: subject.settable[name] for name in (*inputs, *held)} | {**subject.outputs}
    known = {name: comparable(variable) for name, variable in variables.items()}
    with open_table(path, has_column("time"), "time,parts.engine.speed") as table:
        found = match_columns(table, [name for name, _ in table.headings], known, "output")
        columns = dict(zip(found.values(), map(np.array, table.read(found)), strict=True))
        times = columns.pop(TIME)
        if times[0] < 0:
            raise ModelError(f"line {table.rows.numbers[0]}: time = {times[0]:g}: runs start at 0")
        if not any(variable.role == "output" for variable in columns):
            raise ModelError("has only inputs, so nothing could miss; add a column for an output")
    return times, {variable.name: values for variable, values in columns.items()}


def _tolerances(given: object, columns: Mapping[str, Array]) -> dict[str, float]:
    """In a table of them, a later name or pattern replaces an earlier one, and a name wins."""
    by_pattern = flattened(given) if isinstance(given, Mapping) else {"*": given}
    limits = {}
    for pattern in sorted(by_pattern, key=lambda pattern: pattern in columns):
        value, is_share = by_pattern[pattern], False
        if isinstance(value, str) and value.rstrip().endswith("%"):
            with contextlib.suppress(ValueError):
                value, is_share = float(value.rstrip()[:-1]) / 100, True
        if isinstance(value, str):
            raise ModelError(f"tolerance = {short_repr(value)}: give {_NEEDED['tolerance']}")
        value = checked("tolerance", value, _TOLERANCE)
        for name in matching([pattern], columns, "column of `expected`"):
            limits[name] = value * float(np.abs(columns[name]).max()) if is_share else value
    if lacking := [name for name in columns if name not in limits]:
        raise ModelError(f'tolerance: has none for {", ".join(lacking)}; add it, or "*" for all')
    return limits


def _rate(step: object) -> float:
    if isinstance(step, str):
        numerator, slash, denominator = step.partition("/")
        with contextlib.suppress(ValueError, ArithmeticError):
            step = float(numerator) / float(denominator if slash else 1)
    rate: float = 1 / checked("step", step, STEP)
    return round(rate) if rate < 1e9 and math.isclose(rate, round(rate), rel_tol=1e-12) else rate


def _runs(entry: Mapping[str, Any], subject: Subject) -> list[Run]:
    """Every step under every master."""

    def listed(key: str, default: object) -> list[Any]:
        value = entry.get(key, default)
        return value if isinstance(value, list) and value else [value]

    if "master" in entry and subject.kind != "scene":
        raise ModelError("the model is no scene, so it has no master; leave out `master`")
    masters = listed("master", "ordered" if subject.kind == "scene" else None)
    for master in masters:
        if "master" in entry and master not in _MASTERS:
            raise ModelError(f"master = {short_repr(master)}: {suggest(master, _MASTERS)}")
    rates = [_rate(step) for step in listed("step", DEFAULT_STEP)]
    return list(dict.fromkeys(Run(rate, master) for master in masters for rate in rates))
