"""What the cars share: the library's driver and road load, and the checks of a driven cycle."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.checks import Check, Values, column, within
from ..._harness.grid import RunSpec

MPH = 0.44704  # m/s
SPEED = "car.parts.body.speed"
RUNS = (RunSpec(10),)
TIMING = {"period": 0.1, "maxStep": 0.1}
TRACE_LIMITS = {
    "rms(Δv) ≤ 1 km/h": "Limit, over every step, about the trace joined by lines.",
    "|Δv| ≤ 2 mph": "Limit at each step: the band that a test driver must keep to.",
}


def driven(road_load: Mapping[str, Any], brake: str, max_force: str) -> list[dict[str, Any]]:
    """The assemblies `car` and `driver`."""
    return [
        {
            "name": "car",
            "library": "road-load",
            "parameters": dict(road_load),
            "inputs": {"brake": brake},
        },
        {
            "name": "driver",
            "library": "driver",
            "parameters": {"mass": road_load["mass"]},
            "inputs": {"speed": SPEED, "resistance": "car.resistance", "maxForce": max_force},
        },
    ]


def follows(times: Array, speeds: Array) -> list[Check]:
    def rms_miss(result: xr.Dataset) -> float:
        misses = column(result, SPEED) - np.interp(column(result, "time"), times, speeds)
        return 3.6 * float(np.sqrt(np.mean(misses**2)))

    return [
        Values("rms miss of the speed trace", rms_miss, 0, absolute=1, units="km/h"),
        within(SPEED, lambda g: np.interp(g.t, times, speeds), 2 * MPH, plot=True),
    ]
