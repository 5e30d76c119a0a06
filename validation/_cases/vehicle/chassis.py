"""A sine road, roll stiffness, the understeer gradient, and a car in the air."""

import cmath
import math
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, part
from ..._harness.checks import Derived, column, steady, weighted_sum, within
from ..common import GRAVITY
from . import saloon
from .saloon import COUPLED

_AXLES = ["fl", "fr"], ["rl", "rr"]


def _saloon(body: dict[str, Any], **options: Any) -> dict[str, Any]:
    keys = COUPLED.keys(drag=0, rolling=0, **options)
    keys["bodies"][0] |= body
    return keys


def case_quarter_car() -> Case:
    amplitude, wavelength, speed, share = 0.01, 8.0, 12.0, 0.015
    mass, rest = saloon.BODY_MASS / 4, saloon.RADIUS + saloon.HUB_DROP
    wavenumber = 2 * math.pi / wavelength
    strut = saloon.SPRING + 1j * saloon.DAMPER * wavenumber * speed
    gain, phase = cmath.polar(strut / (strut - mass * (wavenumber * speed) ** 2))
    x = np.arange(0, 64, 0.05)
    keys = _saloon({"mass": mass, "inertia": [1e9] * 3}, speed=speed)
    keys["wheels"] = [keys["wheels"][0] | {"position": [0, 0, -saloon.HUB_DROP]}]
    heights = (amplitude * np.sin(wavenumber * x)).round(9)
    keys["ground"] = {"height": {"x": x.round(2).tolist(), "values": heights.tolist()}}

    def miss(result: xr.Dataset) -> Array:
        wave = np.sin(wavenumber * column(result, "bodies.car.x") + phase)
        return np.asarray(column(result, "bodies.car.z") - rest - gain * amplitude * wave)

    return Case(
        title="Quarter car over a sine road",
        setup="A mass m on one spring k and damper c, with a rigid tyre, is driven at v over "
        "waves of height A and wavenumber κ, near its resonance.",
        rig=COUPLED.rig,
        parts=[part("hub", wheel="fl", drivenSpeed=speed / saloon.RADIUS)],
        keys=keys | {"maxSubStep": 1 / 960},
        duration=5.0,
        derivation={
            "T = (k + i·c·ω)/(k + i·c·ω − m·ω²),  ω = κ·v": f"Its gain is {gain:.4g}.",
            "z = A·|T|·sin(κ·x + arg T)": "The motion once the start has died away.",
            f"|Δz| ≤ {share}·A·|T|": "Limit: 1.5·ω·h, since the sub-step h is first order.",
        },
        checks=[
            within(
                Derived("height, less its closed form", "m", miss),
                0,
                share * gain * amplitude,
                since=3,
                plot=True,
            )
        ],
    )


def case_roll_stiffness() -> Case:
    torque, bars, share = 1000.0, (30_000.0, 10_000.0), 0.002
    front, rear = (2 * saloon.SPRING * saloon.HALF_TRACK**2 + bar for bar in bars)
    toppling = GRAVITY * (saloon.MASS * saloon.RADIUS + saloon.BODY_MASS * saloon.HUB_DROP)
    roll = torque / (front + rear - toppling)
    keys = _saloon({"torque": [torque, 0, 0]}, brakeTorque=dict.fromkeys(saloon.HUBS, 600.0))
    keys["axles"] = [{"wheels": w, "antiRoll": bar} for w, bar in zip(_AXLES, bars, strict=True)]

    def moment(label: str, left: str, right: str) -> Derived:
        arm = saloon.HALF_TRACK
        return weighted_sum(
            label, "N.m", {f"wheels.{left}.load": -arm, f"wheels.{right}.load": arm}
        )

    return Case(
        title="Roll stiffness, and its share between the axles",
        setup="A torque τ rolls the parked car (M), which has a stiffer anti-roll bar in front.",
        rig=COUPLED.rig,
        parts=saloon.REAR_PARTS,
        keys=keys,
        duration=4.0,
        derivation={
            "K = k·t²/2 + K_bar": "An axle's roll stiffness, with springs k and track t.",
            "φ = τ/(K_f + K_r − M·g·H)": f"With the centre of mass at H, it rolls {roll:.4g} rad.",
            "ΔF·t/2 = K·φ": f"Each axle's loads take its share. Limit: {share} of each value.",
        },
        checks=[
            steady("bodies.car.roll", roll, share, 3, plot=True),
            steady(moment("front axle's moment", *_AXLES[0]), front * roll, share, 3),
            steady(moment("rear axle's moment", *_AXLES[1]), rear * roll, share, 3),
        ],
    )


def case_understeer_gradient() -> Case:
    speed, steer, ratio, front, rear, share = 25.0, 0.01, 16.0, 40_000.0, 70_000.0, 0.01
    gradient = saloon.MASS / 4 * (1 / front - 1 / rear)
    steering = {"wheels": _AXLES[0], "ratio": ratio, "angle": ratio * steer}
    keys = _saloon({"steering": steering}, speed=speed)
    (tyre,) = keys["tyres"]
    keys["tyres"] = [
        tyre | {"name": name, "corneringStiffness": stiffness}
        for name, stiffness in (("f", front), ("r", rear))
    ]
    for wheel in keys["wheels"]:
        wheel["tyre"] = wheel["name"][0]

    def measured(result: xr.Dataset) -> Array:
        v, yaw_rate = column(result, "bodies.car.speed"), column(result, "bodies.car.yawRate")
        yaw_rate = np.maximum(yaw_rate, 0.01)
        return np.asarray((steer - 2 * saloon.HALF_BASE * yaw_rate / v) / (v * yaw_rate))

    return Case(
        title="Understeer gradient",
        setup="The car (M), of wheelbase L, coasts round a wide turn with its steering wheel held. "
        "Its front tyres are softer than its rear ones.",
        rig=COUPLED.rig,
        parts=saloon.REAR_PARTS,
        keys=keys,
        duration=5.0,
        derivation={
            "δ = L·Ω/v + K·v·Ω": "The steer angle δ in a steady turn at yaw rate Ω defines K.",
            "K = (M/4)·(1/C_f − 1/C_r)": (
                f"With each tyre's cornering stiffness C, it is {gradient:.4g} rad per m/s². "
                f"Limit: {share} of that, since the closed form leaves out roll and track."
            ),
        },
        checks=[steady(Derived("gradient", "rad.s2/m", measured), gradient, share, 3, plot=True)],
    )


def case_car_in_the_air() -> Case:
    torque, share = 20.0, 0.002
    # The wheels ride with the body, about the centre of mass of the whole.
    wheels = 4 * saloon.WHEEL_MASS
    inertia = saloon.PITCH_INERTIA + wheels * (
        saloon.HALF_BASE**2 + saloon.HUB_DROP**2 * saloon.BODY_MASS / saloon.MASS
    )
    slope, duration = 2 * torque / inertia, 3.0
    body = {"position": [0, 0, 10], "wheelMoments": True}
    return Case(
        title="A car in the air",
        setup="The car floats without weight, while a torque τ spins up each rear wheel.",
        rig=COUPLED.rig,
        parts=saloon.REAR_PARTS,
        keys=_saloon(body, motorTorque=dict.fromkeys(_AXLES[1], torque)) | {"gravity": 0},
        duration=duration,
        derivation={
            "I·q + Σ J·ω = 0,  so q = −2·τ·t/I": (
                f"Angular momentum is kept, so the nose rises. I = {inertia:.5g} kg·m² counts the "
                "wheels' masses."
            ),
            f"|Δq| ≤ {share}·max |q| + lag·|q′|": (
                "Limit: the struts give a little at first. The lag is h under Jacobi, or else 0."
            ),
        },
        checks=[
            within(
                "bodies.car.pitchRate",
                lambda g: -slope * g.t,
                share * slope * duration,
                slope=slope,
                plot=True,
            )
        ],
    )
