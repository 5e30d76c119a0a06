"""What the installed version makes of a stored model or scene: its variables and its numbers."""

import warnings
import xml.etree.ElementTree as ET
import zipfile
from collections import defaultdict

import numpy as np

from shaftnet import ShaftNetwork, sweep
from shaftnet.fmus import Scene, export_fmu

from .pins import FIRST

STEP = 1 / 60
DURATION = {"network": 4.0, "scene": 1.0}
SAMPLES = 4
INPUT_TABLES = {"car": "launch.csv", "every_kind-saved": "every_kind.csv"}


def load(path, kind):
    return {"network": ShaftNetwork, "scene": Scene}[kind].load(path)


def simulate(path, kind, refined=1):
    """Returns the result at SAMPLES even times after the start."""
    table = path.with_name(INPUT_TABLES.get(path.stem, f"{path.stem}.csv"))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = load(path, kind).simulate(
            DURATION[kind], STEP / refined, table if table.exists() else None
        )
    times = np.linspace(0, DURATION[kind], SAMPLES + 1)[1:]
    return result.sel(time=times, method="nearest")


def result_names(result):
    """The names of each unit."""
    groups = defaultdict(list)
    for name, variable in result.data_vars.items():
        groups[f"result {variable.attrs.get('units', '-')}"].append(name)
    return groups


def fmu_names(model, naming, folder):
    """The names of each type, causality, variability and unit."""
    # Neither of these compiles the model.
    runtime, platforms = ("python", ["host"]) if isinstance(model, Scene) else ("native", ())
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        path = export_fmu(model, folder / "names.fmu", runtime, platforms=platforms, naming=naming)
    with zipfile.ZipFile(path) as archive:
        description = ET.fromstring(archive.read("modelDescription.xml"))
    groups = defaultdict(list)
    for variable in description.iter("ScalarVariable"):
        [typed] = variable.findall("*")[:1]
        traits = variable.get("causality"), variable.get("variability", "continuous")
        key = " ".join((naming, typed.tag, *traits, typed.get("unit", "-")))
        groups[key].append(variable.get("name"))
    return groups


def sweep_of_all_outputs(**options):
    """The model has parts, links and a curve."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return sweep(
            FIRST / "files/car.toml",
            {"engine.throttle": [0.5, 1]},
            duration=0.25,
            step=0.25,
            workers=1,
            progress=False,
            **options,
        )


def sweep_with(checkpoint):
    return sweep(
        FIRST / "files/flywheel.toml",
        {"flywheel.friction": [1, 2, 3]},
        duration=1,
        step=0.5,
        outputs=["parts.flywheel.speed"],
        workers=1,
        progress=False,
        checkpoint=checkpoint,
    )
