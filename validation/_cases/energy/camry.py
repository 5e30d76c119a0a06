"""A 2018 Toyota Camry from published figures, against its fuel on Argonne's dynamometer."""

import math
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet.adapters import read_table
from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Values, last
from ..._harness.rigs import NATIVE, BuiltModel, Model, Rig
from ..common import RPM
from .cycle import MPH, RUNS, SPEED, TIMING, TRACE_LIMITS, driven, follows
from .data import figures, find, reading

_TESTS = {"udds": 61811012, "hwfet": 61811013}
_EPA_LIST, _EPA_CAR = "energy/epa_test_cars_2022.csv", ("CAMRY XLE/XSE", 1)
_FUEL = "engines.engine.fuelVolume"
_LIMIT = 0.05
# Of the one figure that is fitted, the efficiency from the turbine to the wheels.
_RANGE = (0.85, 0.97)

# What the data do not give. These are typical of such a car, and none is fitted.
_DENSITY = 743  # kg/m³
_ACCESSORIES = 500  # W
_MOST_LOAD = 0.8
_IDLE, _LEAST, _STALL = 650 * RPM, 1200 * RPM, 2200 * RPM


def _log(folder: Path, cycle: str) -> list[Array]:
    """Times, speeds and flows of fuel, in SI."""
    path = find(folder, f"energy/camry_2018_anl_{_TESTS[cycle]}.csv")
    times, mph, flows = read_table(
        path, {"time|time_s": "s", "speed_mph": "mph", "fuel_cc_per_s": ""}
    )
    return [times, mph * MPH, flows * 1e-6]


def _road_load(folder: Path, top_ratio: float) -> dict[str, Any]:
    import pandas as pd

    with reading(path := find(folder, _EPA_LIST)):
        keys = ["Represented Test Veh Model", "Test Veh Configuration #"]
        row: Any = pd.read_csv(path).groupby(keys).first().loc[_EPA_CAR]
        units = {"A": "lbf", "B": "lbf/mph", "C": "lbf/mph**2"}
        return {
            **{key: float(row[f"Target Coef {key} ({unit})"]) for key, unit in units.items()},
            "mass": f"{row['Equivalent Test Weight (lbs.)']} lb",
            # N/V is the engine's rpm for each mph in top gear.
            "radius": top_ratio * MPH / (float(row["N/V Ratio"]) * RPM),
        }


def _engine(car: dict[str, Any], idle_flow: float) -> dict[str, Any]:
    fuel = {"rpm": car["fuel_rpm"], "load": car["fuel_load"], "flow": car["fuel_g_per_s"]}
    return {
        "name": "engine",
        "part": "crank",
        "curve": np.c_[car["full_load"]["rpm"], car["full_load"]["Nm"]].tolist(),
        "motoring": np.c_[car["motoring"]["rpm"], car["motoring"]["Nm"]].tolist(),
        "fuel": fuel | {"units": {"flow": "g/s"}},
        "heatingValue": car["lower_heating_value_J_per_kg"],
        "density": _DENSITY,
        "idleSpeed": _IDLE,
        "idleFuel": idle_flow * _DENSITY,
        "load": _ACCESSORIES,
        "throttle": "blend.throttle",
    }


def _shift_controller(engine: dict[str, Any], ratios: list[float]) -> dict[str, Any]:
    """It takes the next gear once that turns fast enough, and gives the power at 80 % load."""
    rpms, torques = np.transpose(engine["curve"])
    pedals, shares = np.linspace(0, 1, 21), rpms * torques / max(rpms * torques)
    least = np.maximum(np.interp(pedals, _MOST_LOAD * shares, rpms) * RPM, _LEAST)
    upshift = {
        "x": list(range(1, len(ratios))),
        "y": pedals.tolist(),
        "values": [(least * low / high).tolist() for low, high in pairwise(ratios)],
    }
    return {
        "name": "shift",
        "library": "shift-controller",
        "parameters": {"gears": len(ratios)},
        "inputs": {"speed": "parts.output.speed", "pedal": "blend.pedal"},
        "tables": {"ratios": "ratios", "upshift": upshift},
    }


def _throttle_blend(engine: dict[str, Any], gearing: float) -> dict[str, Any]:
    power = max(rpm * RPM * torque for rpm, torque in engine["curve"])
    return {
        "name": "blend",
        "library": "throttle-blend",
        "parameters": {"maxPower": power},
        "inputs": {
            "force": "driver.force",
            "speed": SPEED,
            "gearing": f"shift.ratio * {gearing}",
            "engineSpeed": "parts.crank.speed",
            "idleSpeed": _IDLE,
            "envelope": "engines.engine.envelope",
            "motoringTorque": "engines.engine.motoringTorque",
            "pumpTorque": "links.converter.torque",
            "turbineTorque": "links.converter.outputTorque",
            "lockUp": "shift.lockUp",
        },
    }


def _cycle(times: Array, speeds: Array) -> dict[str, list[float]]:
    return {"time": times.tolist(), "speed": speeds.tolist()}


def _with_efficiency(model: Model, share: float) -> Model:
    *others, final = model["links"]
    return {**model, "links": [*others, final | {"efficiency": share}]}


def _build_fitted(town: list[Array], model: Model, folder: Path) -> BuiltModel:
    """The car, with the efficiency within its range that best gives the UDDS test's fuel."""
    times, speeds, flows = town
    in_town = {**model, "cycle": _cycle(times, speeds)}

    def fuel(share: float) -> float:
        car = ShaftNetwork(**_with_efficiency(in_town, share))
        return float(car.simulate(times[-1], 1, outputs=[_FUEL])[_FUEL][-1])

    # Fuel is close to a line in 1 / efficiency, so the range's two ends are enough.
    ends = sorted(_RANGE, reverse=True)
    inverse = np.interp(flows[1:] @ np.diff(times), list(map(fuel, ends)), np.reciprocal(ends))
    return NATIVE.build(_with_efficiency(model, float(1 / inverse)), folder)


def measured_fuel(cycle: str, title: str, folder: Path) -> Case:
    times, speeds, flows = _log(folder, cycle)
    _, town_speeds, town_flows = town = _log(folder, "udds")
    idle_flow = float(np.median(town_flows[town_speeds == 0]))
    with figures(folder, "energy/camry_2018_powertrain.json") as car:
        engine, ratios, final = _engine(car, idle_flow), car["gear_ratios"], car["final_drive"]
        road_load, peak = _road_load(folder, ratios[-1] * final), max(car["full_load"]["Nm"])
    factor = _STALL / math.sqrt(peak)
    converter = {
        "capacityFactor": [[0, factor], [0.6, 1.1 * factor], [0.85, 1.5 * factor]],
        "torqueRatio": [[0, 2], [0.85, 1]],
    }
    return Case(
        name=f"camry_{cycle}",
        title=title,
        setup="The reference is a measurement: the fuel and speed of a 2018 Toyota Camry in test "
        f"{_TESTS[cycle]} of Argonne National Laboratory's Downloadable Dynamometer Database. The "
        "library's driver follows that speed. The engine's map is from the US EPA's bench test, "
        "at second hand, and the road load is from the EPA's Test Car List. The idling flow is "
        "the median at rest in the UDDS test. The converter, the inertias, the shift map and "
        f"{_ACCESSORIES} W of accessories are assumed. The final drive's efficiency stands for "
        f"all the gears'. It is fitted within {_RANGE[0]} to {_RANGE[1]} to the UDDS test's fuel "
        "alone, so HWFET is a prediction. It also takes up the other errors.",
        rig=Rig("a fit, and then one native FMU", RUNS, partial(_build_fitted, town)),
        parts=[
            part("crank", inertia=0.15),
            part("turbine", inertia=0.05),
            part("output", inertia=0.02),
        ],
        links=[
            link("converter", "converter", "crank", "turbine", **converter),
            link("lock", "clutch", "crank", "turbine", capacity=1.5 * peak, engage="shift.lockUp"),
            link(
                "box",
                "gearbox",
                "turbine",
                "output",
                ratios=ratios,
                gear="shift.gear",
                syncTorque=1.5 * peak,
            ),
            link("final", "gear", "output", "car.wheels", ratio=final),
        ],
        keys={
            "cycle": _cycle(times, speeds),
            **TIMING,
            "engines": [engine],
            "tables": {"ratios": {"x": list(range(1, len(ratios) + 1)), "values": ratios}},
            "assemblies": [
                *driven(road_load, "blend.brake", "blend.fullForce"),
                _throttle_blend(engine, final / road_load["radius"]),
                _shift_controller(engine, ratios),
            ],
        },
        duration=float(times[-1]),
        outputs=[SPEED, _FUEL, "energy.*", "settled"],
        derivation={
            f"|ΔV| ≤ {_LIMIT:g}·V": "Limit, on the volume of fuel over the whole test.",
            **TRACE_LIMITS,
        },
        checks=[
            Values("fuel", last(_FUEL), flows[1:] @ np.diff(times), relative=_LIMIT, units="m3"),
            *follows(times, speeds),
        ],
    )
