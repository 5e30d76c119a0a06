"""A user's own case: a model, scene or FMU, compared with a table of expected values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ShaftNetwork
from shaftnet.core._component import Variable
from shaftnet.core._files import sha256
from shaftnet.core._held_fields import starting_from
from shaftnet.core._model_file import read_model_data
from shaftnet.core._network import reauthored, settable_fields
from shaftnet.core._variables import exposed_bindings
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._contents import read_fmu
from shaftnet.fmus._scenes._file import is_scene_data
from shaftnet.fmus._scenes._health import port_variables
from shaftnet.fmus._scenes._scene import layout_of, settable_variables

from ._checks import Basis, Comparison, column
from ._grid import Array, Grid, Run
from ._rigs import Built, Rig, scene_hashes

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
    return replace(variable, minimum=-math.inf, zero_fault=None)
