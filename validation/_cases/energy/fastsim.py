"""Two of FASTSim's cars, driven forwards, against what FASTSim 2.1.5 finds backwards."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet.adapters import read_table
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Values, last
from ..common import RPM
from .cycle import MPH, RUNS, SPEED, TIMING, TRACE_LIMITS, driven, follows
from .data import figures, find

Car = dict[str, Any]

_LIMIT = 0.01
# FASTSim has no shaft speeds, and its tables are over power, so any ratio gives the same energy.
_RATIO = 5.0
_TRACE_COLUMNS = {"BEV": "ess_kw_out_ach", "Conv": "fc_kw_in_ach"}


def _road_load(car: Car) -> tuple[float, float]:
    """A and C of the force A + C v², in SI."""
    air, gravity = car["props"]["air_density_kg_per_m3"], car["props"]["a_grav_mps2"]
    rolling = car["veh_kg"] * gravity * car["wheel_rr_coef"]
    return rolling, air / 2 * car["drag_coef"] * car["frontal_area_m2"]


def _stair(kw: Array, points: list[float], values: list[float], first: int = 0) -> Array:
    return np.asarray(values)[np.maximum(np.searchsorted(points, kw, "right") - 1, first)]


def _from_cells(car: Car, terminals: Array) -> Array:
    return np.asarray(terminals * car["ess_round_trip_eff"] ** (-np.sign(terminals) / 2))


def fastsim_energy(car: Car, times: Array, speeds: Array) -> float:
    """The energy from the cells or the fuel (J), by FASTSim's equations for a trace that is met."""
    (rolling, drag), gear, aux = _road_load(car), car["trans_eff"], car["aux_kw"]
    mass = (
        car["veh_kg"] + car["num_wheels"] * car["wheel_inertia_kg_m2"] / car["wheel_radius_m"] ** 2
    )
    dt, v = np.diff(times), (speeds[1:] + speeds[:-1]) / 2
    wheels = (rolling * v + drag * v**3 + mass * np.diff(speeds**2) / (2 * dt)) / 1e3
    share = car["max_regen"] / (1 + car["regen_a"] * np.exp(-car["regen_b"] * (v / MPH + 1)))
    regenerated = np.minimum(car["mc_max_kw"] * gear, -share * wheels) * gear
    shaft = np.where(wheels > 0, wheels / gear, -regenerated)
    if car["veh_pt_type"] == "Conv":
        engine = np.maximum(shaft + aux / car["alt_eff"], 0)
        source = engine / _stair(engine, car["fc_kw_out_array"], car["fc_eff_array"])
    else:
        shares = car["mc_full_eff_array"]
        driving = shaft / _stair(shaft, car["mc_kw_out_array"], shares, 1)
        braking = shaft * _stair(-shaft, car["mc_kw_in_array"], shares, 1)
        source = _from_cells(car, aux + np.where(shaft > 0, driving, braking))
    return 1e3 * float(source @ dt)


def _steps(kw: Array | list[float], shares: list[float]) -> dict[str, Any]:
    return {"power": (1e3 * np.asarray(kw)).tolist(), "efficiency": shares, "steps": True}


def _electric(car: Car, road_load: Car, torque: float) -> dict[str, Any]:
    volts, gear = 360.0, car["trans_eff"]
    # The blend's ramp is the tangent to FASTSim's logistic curve at its middle.
    middle, half = math.log(car["regen_a"]) / car["regen_b"] - 1, 2 / car["regen_b"]
    blend = {
        "regeneration": car["max_regen"],
        "leastSpeed": (middle - half) * MPH,
        "fullSpeed": (middle + half) * MPH,
    }
    battery = {
        "name": "pack",
        "capacity": car["ess_max_kwh"] * 3.6e6 / volts,
        "voltage": volts,
        "initialCharge": car["max_soc"],
        "efficiency": math.sqrt(car["ess_round_trip_eff"]),
        "load": 1e3 * car["aux_kw"],
    }
    motor = {
        "name": "motor",
        "part": "shaft",
        "battery": "pack",
        "maxTorque": torque,
        "maxPower": 1e3 * car["mc_max_kw"],
        "efficiency": _steps(car["mc_kw_out_array"], car["mc_full_eff_array"]),
        "demand": "blend.demand",
    }
    force = f"motors.motor.envelope * {_RATIO / road_load['radius']}"
    # The gear's loss takes from the motor's drive, and adds to its braking.
    either_way = f"{force} * ({gear} if driver.force > 0 else 1 / {gear})"
    inputs = {"force": "driver.force", "speed": SPEED, "maxForce": either_way}
    return {
        "batteries": [battery],
        "motors": [motor],
        "assemblies": [
            *driven(road_load, "blend.brake", f"{force} * {gear}"),
            {"name": "blend", "library": "brake-blend", "parameters": blend, "inputs": inputs},
        ],
    }


def _petrol(car: Car, road_load: Car, torque: float) -> dict[str, Any]:
    engine = {
        "name": "engine",
        "part": "shaft",
        # Up to 100 m/s.
        "curve": [[0, torque], [100 * _RATIO / road_load["radius"] / RPM, torque]],
        "fuel": _steps(car["fc_kw_out_array"], car["fc_eff_array"]),
        "fuelCut": False,
        "load": 1e3 * car["aux_kw"] / car["alt_eff"],
        "throttle": "driver.pedal",
    }
    force = torque * _RATIO * car["trans_eff"] / road_load["radius"]
    return {"engines": [engine], "assemblies": driven(road_load, "driver.braking", str(force))}


def against_fastsim(name: str, cycle: str, title: str, folder: Path) -> Case:
    path = find(folder, f"cycles/{cycle}.csv")
    times, speeds = read_table(path, {"time|cycSecs": "s", "speed|cycMps": "m/s"})
    with figures(folder, f"energy/{name}.json") as car:
        (rolling, drag), radius = _road_load(car), car["wheel_radius_m"]
        road_load = {
            "mass": car["veh_kg"],
            "A": f"{rolling} N",
            "C": f"{drag} N/(m/s)^2",
            "radius": radius,
            "wheelInertia": car["num_wheels"] * car["wheel_inertia_kg_m2"],
        }
        is_electric = car["veh_pt_type"] == "BEV"
        torque = car["veh_kg"] * car["max_trac_mps2"] * radius / _RATIO
        keys = (_electric if is_electric else _petrol)(car, road_load, torque)
        gear = link(
            "gear", "gear", "shaft", "car.wheels", ratio=_RATIO, efficiency=car["trans_eff"]
        )
        expected = fastsim_energy(car, times, speeds)
        scenario, heading = car["scenario_name"], _TRACE_COLUMNS[car["veh_pt_type"]]
    energy = "batteries.pack.energy" if is_electric else "engines.engine.energy"
    label = "energy from the cells" if is_electric else "energy of the fuel"
    checks = [Values(label, last(energy), expected, relative=_LIMIT, units="J")]
    if cycle == "udds":
        columns = {"time|time_s": "s", heading: ""}
        at, kw = read_table(find(folder, f"energy/{name}_udds.csv"), columns, skip_others=True)
        own = 1e3 * float((_from_cells(car, kw) if is_electric else kw)[1:] @ np.diff(at))
        label = "the reference against FASTSim's own trace"
        checks.append(Values(label, lambda _: expected, own, relative=1e-6, units="J"))
    return Case(
        name=f"{name}_{cycle}",
        title=title,
        setup="The reference is another program's result, not a measurement: that of NREL's "
        f"FASTSim 2.1.5 for its {scenario}. FASTSim works backwards from the trace in steps of "
        "1 s. Here the library's driver drives the same car forwards, through one gear. Nothing "
        "is fitted.",
        runs=RUNS,
        parts=[part("shaft", inertia=1e-3)],
        links=[gear],
        keys={"cycle": str(path), **TIMING, **keys},
        duration=float(times[-1]),
        outputs=[SPEED, energy, "energy.*", "settled"],
        derivation={
            "P = A·v + C·v³ + m·Δ(v²)/(2Δt)": "FASTSim's power at the wheels, at a second's mean "
            "speed. It passes through the efficiencies of the gear, the machine and the cells. "
            "The reference is the sum of that, which on UDDS is checked against FASTSim's trace.",
            f"|ΔE| ≤ {_LIMIT:g}·E": "Limit, on the energy of the whole cycle.",
            **TRACE_LIMITS,
        },
        checks=[*checks, *follows(times, speeds)],
    )
