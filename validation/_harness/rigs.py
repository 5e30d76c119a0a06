"""The ways in which a case's model becomes FMUs, and the runs that those then make."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.files import sha256
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._scenes.scene import as_fmus, scene_hashes
from shaftnet.fmus._scenes.wiring.vehicles import tyres_subsystem

from .checks import Check, flag
from .grid import ONCE, RunSpec

Model = Mapping[str, Any]

_WARNINGS = "coupling warnings"


@dataclass(frozen=True)
class BuiltModel:
    """A model that is ready to run."""

    # Takes a RunSpec, then `duration`, `inputs` and `outputs` by keyword.
    simulate: Callable[..., xr.Dataset]
    # The SHA-256 of each FMU by its name, once the runs are over.
    hashes: Callable[[], Mapping[str, str]] = dict


@dataclass(frozen=True)
class Rig:
    """How a case's model is built and run. The report quotes its `description`."""

    description: str
    runs: tuple[RunSpec, ...]
    # Is given a folder that lasts as long as the runs.
    build: Callable[[Model, Path], BuiltModel]
    checks: tuple[Check, ...] = ()
    # Whether a run gives a row for each step.
    is_series: bool = True


def _hashes(*fmus: Path) -> dict[str, str]:
    return {fmu.stem: sha256(fmu) for fmu in sorted(fmus)}


def procedure(description: str, measure: Callable[[Model, Path, RunSpec], Any]) -> Rig:
    """A rig for anything but one run from start to end.

    `measure` gives a Dataset, or a dict of numbers and arrays. FMUs that it leaves in its folder
    are hashed.
    """

    def build(model: Model, folder: Path) -> BuiltModel:
        def simulate(run: RunSpec, **_: Any) -> xr.Dataset:
            found = measure(model, folder, run)
            if isinstance(found, xr.Dataset):
                return found
            return xr.Dataset({k: (f"{k} row", np.ravel(values)) for k, values in found.items()})

        return BuiltModel(simulate, lambda: _hashes(*folder.glob("*.fmu")))

    return Rig(description, (ONCE,), build, is_series=False)


def _one_fmu(fmu: Path) -> BuiltModel:
    def simulate(run: RunSpec, **options: Any) -> xr.Dataset:
        return simulate_fmu(fmu, step=1 / run.rate, **options)

    return BuiltModel(simulate, lambda: _hashes(fmu))


def _build_native(model: Model, folder: Path) -> BuiltModel:
    network = ShaftNetwork(**model)
    return _one_fmu(
        export_fmu(network, folder / "network.fmu", runtime="native", platforms=["host"])
    )


def _build_tyres(model: Model, folder: Path) -> BuiltModel:
    fmu = folder / "tyres.fmu"
    tyres_subsystem(model["tyres"], model["wheels"], Path.cwd()).export(fmu, ["host"])
    return _one_fmu(fmu)


def _build_scene(model: Model, _: Path) -> BuiltModel:
    scene = as_fmus(Scene(**model))

    def simulate(run: RunSpec, **options: Any) -> xr.Dataset:
        # A check counts the warnings, and the report quotes them.
        result = scene.simulate(step=1 / run.rate, master=run.master or "ordered", **options)
        count = len(result.attrs["warnings"].splitlines())
        return result.assign({_WARNINGS: ("time", np.full(result.sizes["time"], count))})

    return BuiltModel(simulate, lambda: scene_hashes(scene))


def _build_in_python(model: Model, _: Path) -> BuiltModel:
    network = ShaftNetwork(**model)
    return BuiltModel(lambda run, **options: network.simulate(step=1 / run.rate, **options))


NATIVE = Rig("one native FMU", (RunSpec(30), RunSpec(60), RunSpec(1000)), _build_native)
IN_PYTHON = Rig("a network in Python", NATIVE.runs, _build_in_python)
TYRES = Rig("the tyre FMU alone", (RunSpec(30), RunSpec(60)), _build_tyres)
SCENE = Rig(
    "a scene of coupled FMUs",
    (RunSpec(30, "ordered"), RunSpec(60, "ordered"), RunSpec(30, "jacobi"), RunSpec(60, "jacobi")),
    _build_scene,
    checks=(flag(_WARNINGS, 0),),
)
