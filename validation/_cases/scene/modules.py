"""Drivelines that are split into FMUs, joined by shafts."""

from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.files import EXAMPLES

from ..._harness.case import Case, link, part
from ..._harness.checks import column, exact, flag, within
from ..._harness.grid import CaseGrid, RunSpec
from ..._harness.inputs import Steps
from ..common import Column, example, scene_case

_SHARE = 0.005
_RATE = 60
_RUNS = (RunSpec(_RATE, "ordered"), RunSpec(_RATE, "jacobi"))
_LAUNCH = 10.0
_DRIVER = ("engine.throttle", "clutch.engage", "gear.ratio")


def _shaft(name: str, source: str, application: str) -> dict[str, str]:
    return {"name": name, "from": source, "to": application}


def _network(name: str, *parts: dict[str, Any], **keys: Any) -> dict[str, Any]:
    return {"name": name, "parts": parts, **keys}


@cache
def _whole_car() -> xr.Dataset:
    inputs = {name: Column("launch.csv", name).table() for name in _DRIVER}
    return ShaftNetwork(**example("straight-line")).simulate(_LAUNCH, 1 / _RATE, inputs)


def case_split_car() -> Case:
    engine, gearbox, axle = example("modules")["networks"]
    # The clutch's plate takes a quarter of the inertia of the gearbox's input.
    engine["parts"].append(part("plate", inertia=0.005))
    engine["links"] = [link("clutch", "clutch", "crank", "plate", capacity=450)]
    gearbox["parts"][0]["inertia"] = 0.015
    shafts = [
        _shaft("spigot", "engine.plate", "gearbox.input"),
        _shaft("propshaft", "gearbox.output", "axle.pinion"),
    ]
    speed, distance, revs = (
        column(_whole_car(), name)
        for name in ("bodies.chassis.speed", "bodies.chassis.x", "parts.engine.speed")
    )
    steepest = float(np.abs(np.diff(revs)).max()) * _RATE
    driven = ("engine.crank.throttle", "engine.clutch.engage", "gearbox.gear.ratio")
    return scene_case(
        title="A car in three FMUs",
        setup="The straight-line car launches and shifts twice. Engine and clutch, gearbox, and "
        "axle with chassis are three native FMUs, joined by two shafts.",
        runs=_RUNS,
        networks=[engine, gearbox, axle],
        shafts=shafts,
        inputs={new: Column("launch.csv", old) for new, old in zip(driven, _DRIVER, strict=True)},
        duration=_LAUNCH,
        derivation={
            f"|Δv| ≤ {_SHARE}·max v,  |Δx| ≤ {_SHARE}·max x": (
                "The reference is the same car as one network, at the same step."
            ),
            f"|Δω| ≤ {_SHARE}·max ω + lag·max |ω′|": (
                "For the engine. The lag is h under Jacobi, or else 0."
            ),
        },
        checks=[
            within("axle.bodies.chassis.speed", speed, _SHARE * speed.max(), plot=True),
            within("axle.bodies.chassis.x", distance, _SHARE * distance.max()),
            within(
                "engine.parts.crank.speed", revs, _SHARE * revs.max(), slope=steepest, plot=True
            ),
        ],
    )


def case_split_locked_clutch() -> Case:
    start, jump, calm, low, high, ratio = 200.0, 0.5, 0.6, -40.0, 150.0, 12.0
    source, application = 0.2, 0.02 + 140 / ratio**2
    whole = source + application

    def speed(g: CaseGrid) -> Array:
        return start + (low * jump + high * (g.t - jump)) / whole

    def after_jump(name: str, expected: Any, size: float, plot: bool = False) -> Any:
        return within(name, expected, 1e-9 * size, since=calm, plot=plot)

    gearbox = _network(
        "gearbox",
        part("flywheel", inertia=0.05),
        part("input", inertia=0.02, initialSpeed=start),
        part("output", inertia=1),
        links=[
            link("clutch", "clutch", "flywheel", "input", capacity=450),
            link("gear", "gear", "input", "output", ratio=ratio),
        ],
    )
    networks = [
        _network("engine", part("crank", inertia=source - 0.05, initialSpeed=start)),
        gearbox,
        _network("axle", part("wheels", inertia=139)),
    ]
    shafts = [
        _shaft("crankshaft", "engine.crank", "gearbox.flywheel"),
        _shaft("propshaft", "gearbox.output", "axle.wheels"),
    ]
    return scene_case(
        title="A locked clutch between two FMUs",
        setup="Engine (J_e), gearbox and car (J_c at the engine) are three native FMUs, with a "
        "locked clutch in the middle one. The engine's torque τ jumps from overrun to full drive.",
        runs=_RUNS,
        networks=networks,
        shafts=shafts,
        inputs={"engine.crank.torque": Steps({0: low, jump: high})},
        duration=2.0,
        derivation={
            "(J_e + J_c)·ω′ = τ": "All turns as one, and the clutch never slips.",
            "T = τ·J_c/(J_e + J_c)": (
                "The clutch's torque. Limit: 1e-9 of it, from 0.1 s after the jump: no ringing."
            ),
        },
        checks=[
            flag("gearbox.links.clutch.slipping", False),
            after_jump("gearbox.links.clutch.torque", high * application / whole, high, True),
            after_jump("engine.parts.crank.speed", speed, start),
            after_jump("axle.parts.wheels.speed", lambda g: speed(g) / ratio, start / ratio),
        ],
    )


def case_users_clutch() -> Case:
    clutch = {
        "name": "clutch",
        "python": f"{EXAMPLES / 'clutch.py'}:FadingClutch",
        "parameters": {"capacity": 150, "engage": 0.5, "fade": 0},
    }
    networks = [
        _network("motor", part("rotor", inertia=1, initialSpeed=100)),
        _network("load", part("flywheel", inertia=3)),
    ]
    shafts = [_shaft("input", "motor.rotor", "clutch"), _shaft("output", "clutch", "load.flywheel")]
    return scene_case(
        title="A user's clutch in a chain",
        setup="The clutch of examples/clutch.py, a pythonfmu FMU, passes T = 75 N·m from one "
        "native FMU (J_a = 1, at 100 rad/s) to another (J_b = 3, at rest).",
        runs=_RUNS,
        components=[clutch],
        networks=networks,
        shafts=shafts,
        duration=2.0,
        derivation={
            "ω_a = 100 − T·t/J_a,  ω_b = T·t/J_b": "While it slips.",
            "ω = 25 from t = 1 s": "It locks, and the momentum is kept.",
        },
        checks=[
            exact("motor.parts.rotor.speed", lambda g: np.maximum(100 - 75 * g.t, 25), plot=True),
            exact("load.parts.flywheel.speed", lambda g: np.minimum(25 * g.t, 25)),
        ],
    )
