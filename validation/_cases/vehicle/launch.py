"""Launch, brake and park, with the usual torque-for-speed coupling beside it."""

from pathlib import Path

import numpy as np

from ..._harness.case import Case, Contrast, link, part
from ..._harness.checks import within
from ..._harness.grid import RunSpec
from ..._harness.inputs import Steps
from . import launch_reference as reference
from . import saloon
from .saloon import Car

_SPEED_SHARE = 0.005
# Three seconds after the stop, by when the body has stopped rocking.
_PARKED = 12.5
_CHATTER_SHARE = 0.001

_DRIVE = [
    part(
        "engine",
        inertia=reference.ENGINE_INERTIA,
        friction=reference.ENGINE_FRICTION,
        initialSpeed=reference.IDLE_SPEED,
        curve=reference.CURVE,
    ),
    part("gearbox", inertia=reference.SHAFT_INERTIA, initialSpeed=0),
    part("driveshaft", inertia=reference.SHAFT_INERTIA),
]
_LINKS = [
    link("clutch", "clutch", "engine", "gearbox", capacity=reference.CLUTCH_CAPACITY, engage=0),
    link("gear", "gear", "gearbox", "driveshaft", ratio=reference.GEAR_RATIO),
    saloon.rear_differential(),
]
_PEDALS = dict.fromkeys(
    ("engine.throttle", "clutch.engage"),
    Steps({0: 0, reference.LAUNCH_TIME: 1, reference.BRAKE_TIME: 0}),
)
_BRAKE = Steps({0: 0, reference.BRAKE_TIME: reference.BRAKE_TORQUE})


def _torque_for_speed(car: Car) -> Contrast:
    rolling = saloon.ROLLING * saloon.WHEEL_LOAD * saloon.RADIUS
    names = saloon.WHEEL_PARTS.values()
    wheels = [part(name, inertia=saloon.WHEEL_INERTIA, friction=rolling) for name in names]
    road = {
        "name": "road",
        "python": f"{Path(__file__).with_name('explicit_car.py')}:ExplicitCar",
        "parameters": {
            "mass": saloon.MASS,
            "drag": saloon.DRAG,
            "radius": saloon.RADIUS,
            "slipStiffness": saloon.SLIP_STIFFNESS,
            "limit": saloon.GRIP * saloon.WHEEL_LOAD,
        },
    }
    connections = [
        {"from": source, "to": target}
        for axle in ("front", "rear")
        for source, target in (
            (f"parts.{axle}Left.speed", f"road.{axle}Spin"),
            (f"road.{axle}Torque", f"{axle}Left.torque"),
            (f"road.{axle}Torque", f"{axle}Right.torque"),
        )
    ]
    return Contrast(
        label="torque for speed",
        scene={
            "parts": [*_DRIVE, *wheels],
            "links": _LINKS,
            "components": [road],
            "connections": connections,
        },
        inputs=_PEDALS | {f"{name}.brake": _BRAKE for name in names},
        run=RunSpec(60, "ordered"),
        names={car.speed: "road.speed", "wheels.rl.force": "road.rearForce"},
    )


def launch(car: Car) -> Case:
    speed = reference.reference_speed(car.is_sprung)
    # Over the shortest lag, since the lag's error is the change of speed in that time.
    times = np.arange(0, reference.DURATION, 1 / 60)
    top, steepest = speed(times).max(), np.abs(np.diff(speed(times))).max() * 60
    chatter = _CHATTER_SHARE * saloon.WHEEL_LOAD
    pitch = {
        "I·φ″ = −H·ΣF − 4·l·ΔN,  ΔN = l·(k·φ + d·φ′),  u = v − H·φ′": (
            "The body pitches on its springs, which shifts load and moves the contact points."
        )
    }
    beside = (
        " Drawn beside it is the same drivetrain swapping torque for speed with an FMU of "
        "explicit tyres and a chassis that does not pitch."
    )
    return Case(
        name=f"{car.prefix}_launch",
        title="Launch, brake and park",
        setup="A rear-driven car (M) pulls away at full throttle through a slipping clutch, "
        "declutches, brakes to a stop, and stands." + beside * car.is_sprung,
        rig=car.rig,
        parts=[*_DRIVE, *saloon.REAR_PARTS],
        links=_LINKS,
        keys=car.keys(),
        inputs=_PEDALS | {f"{wheel}.brakeTorque": _BRAKE for wheel in saloon.HUBS},
        duration=reference.DURATION,
        derivation={
            "M·v′ = ΣF − c·v·|v|,  F = C·(ω·r − u)/|u| within ±μ·N": (
                "The car, and each tyre at ground speed u and load N."
            ),
            "J·ω′ = T − F·r − (B + f·N·r)·sign ω": (
                "Each wheel, under the drive T, its brake B and rolling resistance f. SciPy "
                "integrates these with the engine and clutch (Radau, tolerance 1e-8)."
            ),
            **(pitch if car.is_sprung else {}),
            f"|Δv| ≤ {_SPEED_SHARE}·max v + lag·max |v′|": (
                f"Limit: the top speed is {top:.4g} m/s. The lag is h under Jacobi, or else 0."
            ),
            f"|F| ≤ {_CHATTER_SHARE}·M·g/4": (
                "Limit: parked on the level, a tyre has nothing to hold, so any force is chatter."
            ),
        },
        checks=[
            within(car.speed, lambda g: speed(g.t), _SPEED_SHARE * top, slope=steepest, plot=True),
            *(
                within(f"wheels.{w}.force", 0, chatter, since=_PARKED, plot=w == "rl")
                for w in saloon.HUBS
            ),
        ],
        contrast=_torque_for_speed(car) if car.is_sprung else None,
    )
