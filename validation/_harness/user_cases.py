"""Users' own cases: a file of models, scenes or FMUs, each compared with expected values."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath, sha256
from shaftnet.core._base.units import is_quantity, quantity
from shaftnet.core._base.variable import Variable, matching, suggest_settable
from shaftnet.core._declaration.checker import Checker, check_table
from shaftnet.core._declaration.document import Entry, Key, ListOf, Table
from shaftnet.core._declaration.fields import (
    ByName,
    Field,
    FileName,
    Fractional,
    Number,
    Text,
    Word,
    checked,
)
from shaftnet.core._elements.settings import choice_named
from shaftnet.core._model.file import read_model_data
from shaftnet.core._model.keys import HEADER_KEYS, check_format
from shaftnet.core._network import settable_fields, tables_of
from shaftnet.core._reauthor import reauthored, starting_from
from shaftnet.core._runtime.variables import exposed_bindings
from shaftnet.core._tables.columns import Names, target_of
from shaftnet.core._tables.logs import Log, read_log
from shaftnet.core._tables.sheet import TIME
from shaftnet.core._timeseries.input_tables import read_input_table
from shaftnet.core._timeseries.time_grid import DEFAULT_STEP, STEP
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._format.read_description import read_fmu
from shaftnet.fmus._scenes.layout.check import flattened
from shaftnet.fmus._scenes.load import load
from shaftnet.fmus._scenes.scene import as_fmus, recorded_outputs, scene_hashes, settable_variables

from .case import Case, Family, Subsystem
from .checks import Basis, Comparison, column
from .grid import CaseGrid, RunSpec
from .rigs import BuiltModel, Rig

# Times closer than this share of a step are the same time, as a table rounds them.
_SAME_TIME = 1e-3


@dataclass(frozen=True)
class CaseModel:
    """What a case runs. It is loaded again by the process that runs it."""

    path: Path
    kind: str
    settable: Mapping[str, Variable]
    outputs: Mapping[str, Variable]

    @classmethod
    def load(cls, path: Path, held: Mapping[str, Any]) -> "CaseModel":
        """A network gains those of the `held` fields that its file leaves out."""
        loaded = load(path)
        if isinstance(loaded, Path):
            kind, variables = "FMU", list(read_fmu(loaded).variables.values())
        elif isinstance(loaded, Scene):
            outputs = recorded_outputs(loaded, "*")
            kind, variables = "scene", [*settable_variables(loaded).values(), *outputs.values()]
        else:
            bindings = exposed_bindings(tables_of(_network_having(loaded, held)))
            kind, variables = "network", [binding.variable for binding in bindings]
        settable = {v.name: v for v in variables if v.role != "output"}
        return cls(path, kind, settable, {v.name: v for v in variables if v.role == "output"})

    def rig(self, inputs: Mapping[str, Any], settings: Mapping[str, float]) -> Rig:
        def build(_: Mapping[str, Any], folder: Path) -> BuiltModel:
            given = {**inputs, **settings}
            if self.kind == "scene":
                return _scene(Scene.load(self.path), given)
            fmu = self.path
            if self.kind == "network":
                network = starting_from(
                    _network_having(ShaftNetwork.load(self.path), settings), settings
                )
                fmu = export_fmu(network, folder / "network.fmu", platforms=["host"])
            starts = {n: value for n, value in settings.items() if self.settable[n].role != "input"}
            live = {n: table for n, table in given.items() if n not in starts}

            def simulate(run: RunSpec, duration: float, outputs: Any, **_: Any) -> xr.Dataset:
                span = _whole_steps(duration, run)
                return simulate_fmu(fmu, *span, live, outputs=outputs, parameters=starts)

            return BuiltModel(simulate, lambda: {fmu.stem: sha256(fmu)})

        descriptions = {"network": "one native FMU", "scene": "a scene of coupled FMUs"}
        return Rig(descriptions.get(self.kind, "the FMU given"), (), build, is_series=False)


def _network_having(network: ShaftNetwork, held: Mapping[str, Any]) -> ShaftNetwork:
    exposed = {binding.variable.name for binding in exposed_bindings(tables_of(network))}
    added = {name: held[name] for name in settable_fields(network).keys() & held.keys() - exposed}
    return reauthored(network, added) if added else network


def _whole_steps(duration: float, run: RunSpec) -> tuple[float, float]:
    """A duration and a step. Not every FMU can take a shorter last step."""
    return max(1, math.ceil(duration * run.rate - _SAME_TIME)) / run.rate, 1 / run.rate


def _scene(scene: Scene, inputs: Mapping[str, Any]) -> BuiltModel:
    scene = as_fmus(scene)

    def simulate(run: RunSpec, duration: float, outputs: Any, **_: Any) -> xr.Dataset:
        span = _whole_steps(duration, run)
        return scene.simulate(*span, inputs, master=run.master or "ordered", outputs=outputs)

    return BuiltModel(simulate, lambda: scene_hashes(scene))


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

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        rows, signal = column(result, "time"), column(result, self.label)
        before = np.searchsorted(rows, self.times + _SAME_TIME * grid.h, side="right") - 1
        is_held = self.variable.discrete or self.variable.is_boolean
        on_a_row = is_held | (self.times - rows[before] < _SAME_TIME * grid.h)
        simulated = np.where(on_a_row, signal[before], np.interp(self.times, rows, signal))
        # A stored result may have 0 for a load before the first step, which is no measurement.
        kept = (self.times > rows[0]) | (self.values != 0) | (not self.variable.is_load)
        kept |= not kept.any()
        units = self.variable.unit or ""
        return Comparison(
            self.times[kept], simulated[kept], self.values[kept], self.tolerance, units
        )


def comparable(variable: Variable) -> Variable:
    """An expected value is not held to the variable's bounds."""
    return replace(variable, minimum=-math.inf, zero_hint=None)


class _OneOrMore(Field):
    item: Field

    def check(self, value: object) -> list[Any]:
        given = value if isinstance(value, list) and value else [value]
        return [self.item.check(each) for each in given]

    def json_schema(self) -> dict[str, Any]:
        one = self.item.json_schema()
        return {"anyOf": [one, {"type": "array", "items": one}]}


class _Unchecked(Field):
    """A key whose reader takes any value, or can only check it later."""

    schema: dict[str, Any]

    def check(self, value: object) -> object:
        return value

    def json_schema(self) -> dict[str, Any]:
        return self.schema


_STEP = Fractional(STEP.meaning, "s", positive=True)
_MASTER = Word("", ("ordered", "jacobi"))
_CASE = Table(
    "case",
    {
        "name": Key(Text("Its title in the report"), required=True),
        "model": Key(FileName("The path of a network, a scene or an FMU"), required=True),
        "expected": Key(
            FileName("The path of a CSV file with `time` and a column for each signal"),
            required=True,
        ),
        "tolerance": Key(
            _Unchecked(
                'A number in the signal\'s unit, a quantity, a share such as "0.5%", or a table '
                "of those by column",
                {"type": ["number", "string", "object"], "minimum": 0},
            ),
            required=True,
        ),
        "inputs": Key(FileName("The path of an input table")),
        "columns": Key(
            ByName(
                "The columns to read from `expected` and `inputs`, and the variable of each",
                '{ "n_mot [rpm]" = "parts.motor.speed" }',
                Text("A variable's name"),
            )
        ),
        "set": Key(ByName("Fields held at one value", "{ engine.throttle = 1 }")),
        "step": Key(_OneOrMore("In seconds; a list makes a run for each", _STEP), "1/60"),
        "master": Key(_OneOrMore("For a scene; a list makes a run for each", _MASTER)),
        "description": Key(_Unchecked("Shown with the case", {"type": "string"})),
    },
)
CASES = Table(
    "cases",
    {**HEADER_KEYS, "cases": Key(ListOf("Runs to compare with tables", _CASE), required=True)},
)
_TOLERANCE = Number("Largest error allowed", None, minimum=0)
_MOST_PLOTS = 12
_METHOD = {
    "|y(t) − y_expected(t)| ≤ tolerance": (
        "At every time in the table. Between its steps a run is joined by straight lines, and "
        "a discrete signal holds. A tolerance in % is a share of the column's largest magnitude."
    )
}


def read_case_file(path: FilePath) -> Family:
    data = read_model_data(path, CASES)
    try:
        return _family(data, Path(path).absolute())
    except ModelError as error:
        raise error.within(path) from None


def _family(data: Mapping[str, Any], path: Path) -> Family:
    check_format(data)
    if not data.get("cases"):
        needed = ", ".join(name for name, key in _CASE.keys.items() if key.required)
        raise ModelError(f"has no cases; add a [[cases]] table with {needed}")
    checker = Checker()
    title = checker.read(CASES, {"name": path.stem, **data}, skip=["cases"]).get("name", "")
    entries, cases = checker.list_of_tables(data, "cases", _CASE), []
    for number, entry in enumerate(entries, start=1):
        with checker.collecting(f"case {short_repr(entry.get('name', number))}"):
            cases.append(_case(check_table(_CASE, entry), path.parent))
    checker.require_distinct_names(entries, "case")
    checker.finish()
    return Family(Subsystem.OWN, title, cases)


def _case(entry: Entry, folder: Path) -> Case:
    files = {key: entry[key] for key in ("model", "inputs", "expected") if key in entry}
    held = flattened(entry.get("set", {}))
    model = CaseModel.load(folder / files["model"], held)
    inputs, settings, log = _read_tables(entry, folder, model, held)
    columns = {signal: log.samples(signal)[1] for signal in log.values}
    variables = {**model.settable, **model.outputs}
    limits = _tolerances(entry["tolerance"], columns, variables)
    checks = [
        Expected(variables[signal], *log.samples(signal), limits[signal], plot=number < _MOST_PLOTS)
        for number, signal in enumerate(columns)
    ]
    listed = [
        {"name": file, "kind": key, "sha256": sha256(folder / file)} for key, file in files.items()
    ]
    return Case(
        name=entry["name"],
        title=entry["name"],
        setup=str(entry.get("description", "")),
        rig=model.rig(inputs, settings),
        runs=_runs(entry, model),
        keys={"files": listed, **({"set": settings} if settings else {})},
        duration=float(log.times[-1]),
        outputs=[signal for signal in columns if signal in model.outputs],
        derivation=_METHOD,
        checks=checks,
    )


def _settings(
    held: Mapping[str, Any], model: CaseModel, inputs: Mapping[str, Any]
) -> dict[str, float]:
    settings = {}
    for name, given in held.items():
        if name not in model.settable:
            raise ModelError(
                f"set: {name!r}: no such field; {suggest_settable(name, model.settable)}"
            )
        if name in inputs:
            raise ModelError(f"{name} is in `inputs` and in `set`; keep one")
        value = float(given) if isinstance(given, bool) else given
        if isinstance(given, str) and (choice := choice_named(name)):
            value = choice.options.index(checked(name, given, choice))
        settings[name] = checked(name, value, Number("", model.settable[name].unit))
        if hint := model.settable[name].hint_for(settings[name]):
            raise ModelError(f"{name} = {short_repr(given)}: {hint}")
    return settings


def _read_tables(
    entry: Entry, folder: Path, model: CaseModel, held: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, float], Log]:
    """The inputs, the settings and the expected values. `columns` serves both tables."""
    picks = entry.get("columns", {})
    targets = Names({"time": TIME, **model.settable, **model.outputs})
    roles = {}
    for key, target in picks.items():
        variable = target_of(key, target, targets, "input or output").variable
        roles[key] = "time" if variable is TIME else variable.name in model.outputs

    def picks_of(are_outputs: bool) -> dict[str, str] | None:
        own = {key: picks[key] for key, role in roles.items() if role in ("time", are_outputs)}
        return own if are_outputs in roles.values() else None

    if picks and not picks_of(True) and not (picks_of(False) and "inputs" in entry):
        raise ModelError("columns: picks no signal of these tables; add the outputs to compare")
    inputs = {}
    if "inputs" in entry:
        inputs = read_input_table(folder / entry["inputs"], model.settable, picks_of(False))
    elif picks_of(False):
        raise ModelError("columns: picks an input; name its table as `inputs`")
    settings = _settings(held, model, inputs)
    # A result holds its inputs too, so that a table of results serves as it stands.
    given = [*inputs, *(name for name in settings if model.settable[name].role == "input")]
    variables = {name: model.settable[name] for name in given} | {**model.outputs}
    known = {name: comparable(variable) for name, variable in variables.items()}
    path = folder / entry["expected"]
    log = read_log(path, known, picks_of(True), "output")
    if log.times[0] < 0:
        raise ModelError(f"{path}: time = {log.times[0]:g}: runs start at 0")
    if not log.values.keys() & model.outputs.keys():
        raise ModelError(
            f"{path}: has only inputs, so nothing could miss; add a column for an output"
        )
    return inputs, settings, log


def _tolerances(
    given: object, columns: Mapping[str, Array], variables: Mapping[str, Variable]
) -> dict[str, float]:
    """In a table of them, a later name or pattern replaces an earlier one, and a name wins."""
    by_pattern = flattened(given) if isinstance(given, Mapping) else {"*": given}
    limits: dict[str, tuple[Any, bool]] = {}
    for pattern in sorted(by_pattern, key=lambda pattern: pattern in columns):
        value, is_share = by_pattern[pattern], False
        if isinstance(value, str) and value.rstrip().endswith("%"):
            with contextlib.suppress(ValueError):
                value, is_share = float(value.rstrip()[:-1]) / 100, True
        if isinstance(value, str) and not is_quantity(value):
            hint = 'give a number with its unit, or a share such as "0.5%"'
            raise ModelError(f"tolerance = {short_repr(value)}: {hint}")
        for name in matching([pattern], columns, "column of `expected`"):
            limits[name] = value, is_share
    if lacking := [name for name in columns if name not in limits]:
        raise ModelError(f'tolerance: has none for {", ".join(lacking)}; add it, or "*" for all')
    return {
        name: _tolerance(value, variables[name])
        * (float(np.abs(columns[name]).max()) if is_share else 1)
        for name, (value, is_share) in limits.items()
    }


def _tolerance(value: object, signal: Variable) -> float:
    if isinstance(value, str):
        try:
            value = quantity(value, signal.unit, difference=True)
        except ValueError as hint:
            raise ModelError(f"tolerance = {short_repr(value)}: {signal.name}: {hint}") from None
    limit: float = checked("tolerance", value, _TOLERANCE)
    return limit


def _rate(step: float) -> float:
    """Steps per second, as a whole number where only rounding keeps it from being one."""
    rate = 1 / step
    return round(rate) if rate < 1e9 and math.isclose(rate, round(rate), rel_tol=1e-12) else rate


def _runs(entry: Mapping[str, Any], model: CaseModel) -> list[RunSpec]:
    """Every step under every master."""
    if "master" in entry and model.kind != "scene":
        raise ModelError("the model is no scene, so it has no master; leave out `master`")
    masters = entry.get("master", ["ordered" if model.kind == "scene" else None])
    rates = [_rate(step) for step in entry.get("step", [DEFAULT_STEP])]
    return list(dict.fromkeys(RunSpec(rate, master) for master in masters for rate in rates))
