"""Compares the car coupled through flanges with the same car solved as one network.

    omc build.mos && python survey.py

prints the tables in docs/reference/accuracy.md. An argument may name the folder of the FMUs.
"""

import math
import sys
import tomllib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet import ShaftNetwork
from shaftnet.fmus import FmuError, Scene

HERE = Path(__file__).parent
REFERENCE_STEP = 1e-4
RADIUS, WHEEL_INERTIA = 0.3, 1.2
STEPS_MS = (1, 2, 4, 5, 10, 20)
SIDES = ("left", "right")


@dataclass(frozen=True, eq=False)
class Drive:
    duration: float
    grade: float
    inputs: Mapping[str, Any]


_BRAKE = ([0, 1.5, 2], [1500, 1500, 0])
DRIVES = {
    # Pulls away with wheelspin, and shifts to second gear.
    "launch and shift": Drive(
        5,
        0,
        {
            "engine.throttle": ([0, 0.3, 1.8, 2.9, 3, 3.3, 3.7], [0.6, 0.6, 1, 1, 0, 0, 1]),
            "clutch.engage": ([0.3, 1.8, 2, 2.9, 3, 3.3, 3.7], [0, 0.65, 1, 1, 0, 0, 1]),
            "gear.ratio": ([0, 3.2], [3.2, 2.1]),
        },
    ),
    # Stands on the drivetrain's brakes on a 20 % slope, and then climbs it with grip.
    "hill start": Drive(
        4,
        0.2,
        {
            "engine.throttle": ([0, 1, 2], [0.15, 0.15, 0.85]),
            "clutch.engage": ([1.2, 2], [0, 0.36]),
            **{f"{side}.brake": _BRAKE for side in SIDES},
        },
    ),
}


def _scene_keys(causality: str) -> dict[str, Any]:
    return tomllib.loads((HERE / f"{causality}-in.toml").read_text("utf-8"))


@cache
def one_network(drive: Drive) -> xr.Dataset:
    keys = _scene_keys("torque")
    for part in keys["parts"]:
        if part.pop("flange", None):
            part["wheel"] = part["name"] + "Wheel"
    wheels = [{"name": side + "Wheel", "radius": RADIUS} for side in SIDES]
    wheels += [
        {"name": side + "Front", "radius": RADIUS, "inertia": WHEEL_INERTIA} for side in SIDES
    ]
    chassis = {"mass": 1500, "drag": 0.4, "grade": drive.grade, "initialSpeed": 0}
    car = ShaftNetwork(keys["parts"], keys["links"], chassis=chassis, wheels=wheels)
    return car.simulate(drive.duration, REFERENCE_STEP, drive.inputs)


def coupled(
    folder: Path,
    causality: str,
    drive: Drive,
    step: float,
    *,
    slope: bool = True,
    stated: float = 1,
) -> xr.Dataset:
    """Under Jacobi. A speed flange states `stated` times the wheel's true inertia."""
    keys = _scene_keys(causality)
    [car] = keys["components"]
    car |= {"fmu": folder / car["fmu"], "parameters": {"grade": drive.grade}}
    keys["connections"] = [c for c in keys["connections"] if slope or "slope" not in c["to"]]
    for part in keys["parts"]:
        if "inertia" in part.get("flange", {}):
            part["flange"]["inertia"] *= stated
    outputs = ["car.speed", "car.x", "parts.engine.speed", "flanges.*"]
    return Scene(**keys).simulate(
        drive.duration, step, drive.inputs, master="jacobi", outputs=outputs
    )


def errors(run: xr.Dataset, drive: Drive) -> dict[str, float]:
    """The largest difference from the one network at any time, over that network's peak."""
    reference = one_network(drive)
    pairs = {
        "speed": ("car.speed", "bodies.chassis.speed"),
        "distance": ("car.x", "bodies.chassis.x"),
        "engine speed": ("parts.engine.speed", "parts.engine.speed"),
    }
    found = {}
    for label, (ours, theirs) in pairs.items():
        expected = np.interp(run["time"], reference["time"], reference[theirs])
        found[label] = float(np.abs(run[ours].values - expected).max() / np.abs(expected).max())
    return found


def _cell(folder: Path, causality: str, step: float, **options: Any) -> str:
    worst, alarmed = 0.0, False
    for drive in DRIVES.values():
        try:
            run = coupled(folder, causality, drive, step, **options)
            worst = max(worst, *errors(run, drive).values())
        except FmuError as failure:
            run, worst = failure.result, math.inf
        alarmed |= "flange" in run.attrs["warnings"]
    return ("fails" if worst == math.inf else f"{100 * worst:.1f} %") + ", alarm" * alarmed


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _accuracy_rows(folder: Path) -> Iterator[list[str]]:
    for causality in ("torque", "speed"):
        for name, drive in DRIVES.items():
            found = errors(coupled(folder, causality, drive, 1e-3), drive).values()
            yield [f"{causality} in", name, *(f"{100 * error:.2f} %" for error in found)]


def _map_rows(folder: Path) -> Iterator[list[str]]:
    rows: dict[str, tuple[str, dict[str, Any]]] = {
        "torque in, no slope": ("torque", {"slope": False}),
        "torque in, with slope": ("torque", {}),
    }
    for stated in (0.1, 0.25, 0.5, 1, 2, 3, 4):
        rows[f"speed in, stating {stated:g} × the inertia"] = ("speed", {"stated": stated})
    for label, (causality, options) in rows.items():
        yield [label, *(_cell(folder, causality, ms / 1000, **options) for ms in STEPS_MS)]


def main(folder: Path) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    # The tables come last, after all that the FMUs print.
    tables = (
        _table(["At 1 ms", "Drive", "Speed", "Distance", "Engine speed"], _accuracy_rows(folder)),
        _table(["Step", *(f"{ms} ms" for ms in STEPS_MS)], _map_rows(folder)),
    )
    print("", *tables, sep="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HERE)
