"""Step steers against the multi-body model of CommonRoad, whose results the user supplies."""

import json
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.adapters import read_table
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.files import read_text

from ..._harness.case import Case, NeedsData
from ..._harness.checks import Values, column
from ..._harness.grid import RunSpec
from ..._harness.inputs import Sampled
from ..._harness.rigs import SCENE
from ..._harness.traces import Trace
from ..common import reference_file

_VEHICLES = "handling/commonroad_vehicles.json"
_CURE = f"give a folder that holds {_VEHICLES} and the step steers beside it"
_SPEED, _RAMP, _STEADY, _GRAVITY = 20.0, (2.0, 2.1), 4.0, 9.81
_COEFFICIENTS = (
    "p_cx1 p_dx1 p_ex1 p_kx1 p_cy1 p_dy1 p_ey1 r_bx1 r_bx2 r_cx1 r_ex1 r_by1 r_by2 r_cy1 r_ey1"
)
# The load at which the cornering stiffness peaks, in nominal loads. So far below it, the stiffness
# is in proportion to the load.
_STIFFEST = 100.0


def _tyre(p: Mapping[str, Any]) -> dict[str, Any]:
    fit = p["tire"]
    coefficients = {key.replace("_", "").upper(): fit[key] for key in _COEFFICIENTS.split()}
    coefficients |= {"FITTYP": 6, "FNOMIN": 3000.0, "UNLOADED_RADIUS": p["R_w"]}
    coefficients |= {"PKY1": fit["p_ky1"] * _STIFFEST / 2, "PKY2": _STIFFEST}
    return {"name": "tyre", "coefficients": coefficients, "verticalStiffness": p["K_zt"]}


def _scene(p: Mapping[str, Any]) -> dict[str, Any]:
    """The reference turns about the body's centre of mass, from which a and b are measured, with
    the whole car's mass. Its weight acts `moment` / (m g) ahead of that point, since the axles
    weigh on their own tyres. This car has the first point as its centre, and that moment."""
    a, b, sprung = p["a"], p["b"], p["m_s"]
    offset = p["m_uf"] * a - p["m_ur"] * b
    shift, moment = offset / sprung, offset * _GRAVITY
    wheels: list[dict[str, Any]] = []
    axles, yaw_inertia = [], p["I_z"] - sprung * shift**2
    for end, x in (("f", a), ("r", -b)):
        track, unsprung = p[f"T_{end}"], p[f"m_u{end}"]
        wheel = {"body": "car", "radius": p["R_w"], "inertia": p["I_y_w"], "tyre": "tyre"}
        wheel |= {"mass": unsprung / 2, "stiffness": p[f"K_s{end}"], "damping": p[f"K_sd{end}"]}
        wheels += (
            {"name": end + side, "position": [x + shift, y, p["R_w"] - p["h_s"]], **wheel}
            for side, y in (("l", track / 2), ("r", -track / 2))
        )
        links = {"antiRoll": -p[f"K_ts{end}"], "rollCentre": p[f"h_ra{end}"]}
        axles.append({"wheels": [end + "l", end + "r"], **links})
        yaw_inertia -= unsprung * (x**2 + track**2 / 4)
    body = {"name": "car", "mass": sprung, "inertia": [p["I_Phi_s"], p["I_y_s"], yaw_inertia]}
    body |= {"initialSpeed": _SPEED, "steering": {"wheels": ["fl", "fr"], "ackermann": 0}}
    # It is about the car's own y, and torques are given about the world's axes.
    connections = [
        {"from": f"{-moment} * sin(bodies.car.yaw)", "to": "car.torqueX"},
        {"from": f"{moment} * cos(bodies.car.yaw)", "to": "car.torqueY"},
    ]
    keys = {"bodies": [body], "wheels": wheels, "axles": axles, "tyres": [_tyre(p)]}
    return keys | {"gravity": _GRAVITY, "connections": connections}


def _figures(times: Array, yaw_rate: Array, roll: Array) -> tuple[float, float, float]:
    """The steady yaw rate and roll, and the time from mid-ramp to 90 % of that yaw rate."""
    steady = float(np.interp(_STEADY, times, yaw_rate))
    row = int((yaw_rate >= 0.9 * steady).argmax())
    risen = np.interp(0.9 * steady, yaw_rate[[row - 1, row]], times[[row - 1, row]])
    return steady, float(np.interp(_STEADY, times, roll)), float(risen) - sum(_RAMP) / 2


def _measured(number: int, result: xr.Dataset) -> float:
    names = "time", "bodies.car.yawRate", "bodies.car.roll"
    return _figures(*(column(result, name) for name in names))[number]


def _case(vehicle: str, degrees: float, title: str, folder: Path) -> Case:
    parameters = json.loads(read_text(reference_file(folder, _VEHICLES, _CURE)))[vehicle]
    file = f"handling/{vehicle}_no_camber_{degrees:g}deg.csv"
    columns = {"time": "s", "yaw_rate": "rad/s", "roll": "rad"}
    times, yaw_rate, roll = read_table(
        reference_file(folder, file, _CURE), columns, skip_others=True
    )
    # Its axes are SAE's and it turns right. This is its mirror image.
    expected = _figures(times, yaw_rate, -roll)
    turning = Trace("bodies.car.yawRate", units="rad/s", reference=(times, yaw_rate))
    rolling = Trace("bodies.car.roll", units="rad", reference=(times, -roll))
    limits = (
        ("yaw rate", "rad/s", 0.03, turning),
        ("roll", "rad", 0.1, rolling),
        ("rise time", "s", 0.1, None),
    )
    return Case(
        name=f"step_steer_{vehicle}_{degrees:g}".replace(".", "_"),
        title=title,
        setup=f"The car coasts at {_SPEED:g} m/s, and both front wheels turn by {degrees:g}° in "
        "0.1 s. It has CommonRoad's masses, springs, anti-roll bars and Magic Formula. That "
        "model turns about the body's centre of mass, while the axles' weight acts at the axles. "
        "So the car has its centre of mass at that point, and bears that weight's moment.",
        rig=SCENE,
        runs=(RunSpec(240, "ordered"), RunSpec(240, "jacobi")),
        keys=_scene(parameters),
        inputs={
            "car.steeringAngle": Sampled(
                f"a ramp to {degrees:g}° from {_RAMP[0]:g} to {_RAMP[1]:g} s",
                lambda t: np.interp(t, _RAMP, (0, math.radians(degrees))),
                _STEADY,
                10,
            )
        },
        duration=_STEADY,
        outputs=["bodies.car.*"],
        derivation={
            "Ω(4 s), φ(4 s), t_90": f"As CommonRoad's model of 29 states gives them, in {file}.",
            "|ΔΩ| ≤ 3 %,  |Δφ| ≤ 10 %,  |Δt_90| ≤ 10 %": "Limits, for two different models.",
        },
        checks=[
            Values(
                label, partial(_measured, n), expected[n], relative=limit, units=unit, trace=trace
            )
            for n, (label, unit, limit, trace) in enumerate(limits)
        ],
    )


CASES = tuple(
    NeedsData(f"Step steer of {degrees:g}°, {car}", partial(_case, vehicle, degrees))
    for car, vehicle, degrees in (
        ("Ford Escort", "ford_escort", 2),
        ("BMW 320i", "bmw_320i", 0.5),
        ("BMW 320i", "bmw_320i", 2),
    )
)
