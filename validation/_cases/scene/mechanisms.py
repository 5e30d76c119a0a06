"""Bodies that a network drives through their joints: a winch, a windmill, a floating motor."""

from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import Derived, Values, column, steady, weighted_sum, within
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..common import RPM, example, scene_case
from .joint_motion import joint

# Half as many sub-steps as by default, to keep the run short.
SUB_STEP: dict[str, Any] = {"maxSubStep": 1 / 120}
_SHARE = 0.001


def case_winch() -> Case:
    keys = example("winch") | SUB_STEP
    keys["bodies"][1]["position"], keys["winches"][0]["slack"] = [0, 0, 1], 0
    stall, idle, radius, weight = 40 * 30, 1500 * RPM / 30, 0.2, 200 * 9.81
    inertia, braked, still = 0.05 * 30**2 + 0.45 + 200 * radius**2, 2.5, 3.0
    speed = "bodies.load.velocityZ"
    top = idle * (1 - weight * radius / stall)
    slowing = (30 * 30 + weight * radius) / inertia

    def lift(g: CaseGrid) -> Array:
        rising = top * (1 - (1 + g.h * stall / (idle * inertia)) ** -np.minimum(g.n, braked / g.h))
        return radius * np.maximum(rising - slowing * np.maximum(g.t - braked, 0), 0)

    def sinking(result: xr.Dataset) -> Array:
        height = column(result, "bodies.load.z")
        return np.asarray(height[np.abs(column(result, "time") - still).argmin()] - height)

    def lifting_speed(result: xr.Dataset) -> float:
        return float(result[speed].sel(time=2.4, method="nearest"))

    return scene_case(
        title="A winch lifts, and its brake holds",
        setup="A motor lifts a mass m on a rope through 30:1, on a drum of radius r that is a "
        "hundred times lighter than the reflected motor. Then it is cut, and braked.",
        **keys,
        inputs={
            "motor.throttle": Steps({0: 1, braked: 0}),
            "motor.brake": Steps({0: 0, braked: 30}),
        },
        duration=5.0,
        derivation={
            "J·ω′ = τ_0·(1 − ω/ω_0) − m·g·r,  J = 30²·J_m + J_d + m·r²": (
                "At the drum, the motor stalls at τ_0 and idles at ω_0."
            ),
            "v = r·ω_0·(1 − m·g·r/τ_0)": (
                f"The load rises at {radius * top:.5g} m/s. Limit: {_SHARE} of that."
            ),
            "v_n = v·(1 − (1 + h·τ_0/(ω_0·J))^−n)": (
                "Its approach at a step h; then it slows evenly. Under Jacobi, a step late."
            ),
            "|Δz| ≤ 1 µm,  F = m·g": "Braked, the load hangs still on its rope.",
        },
        checks=[
            within(speed, lift, _SHARE * radius * top, slope=radius * slowing, plot=True),
            Values("lifting speed", lifting_speed, radius * top, relative=_SHARE, units="m/s"),
            within(Derived("sinking", "m", sinking), 0, 1e-6, since=still),
            steady("winches.rope.tension", weight, _SHARE, still),
        ],
    )


def case_windmill() -> Case:
    keys = example("windmill")
    # A lone rotor needs no sub-steps.
    keys["maxSubStep"] = 1 / 30
    # From 10 to 30 rpm the sails give 450 N·m less 11 for each rpm.
    speed = 450 / (11 / RPM + 2 * 8**2)
    return scene_case(
        title="A windmill reaches its steady speed",
        setup="Sails on a hinge start from rest, and drive a pump of damping d through 1:8.",
        **keys,
        duration=7.0,
        derivation={
            "τ_0 − k·ω = 8²·d·ω": (
                f"On the curve's falling piece, the sails balance the pump at {speed:.5g} rad/s."
            ),
            f"|Δω| ≤ {_SHARE}·ω": "Limit, after nine time constants.",
        },
        checks=[
            within("joints.hub.velocity", speed, _SHARE * speed, since=6, plot=True),
            within("parts.pump.speed", 8 * speed, _SHARE * 8 * speed, since=6),
        ],
    )


_FLOATING = (
    {"name": "base", "mass": 20, "inertia": [2, 3, 4], "position": [0, 0, 0]},
    {"name": "rotor", "mass": 2, "inertia": [0.03, 0.03, 0.05], "position": [0.5, 0.2, 0.3]},
)


def _angular_momentum(result: xr.Dataset) -> Array:
    """Its size, of  Σ R·I·ω + m·x × v."""
    from scipy.spatial.transform import Rotation

    total = np.zeros((result.sizes["time"], 3))
    for body in _FLOATING:
        place, velocity, angles, spin = (
            np.transpose([column(result, f"bodies.{body['name']}.{name}") for name in names])
            for names in (
                "xyz",
                ("velocityX", "velocityY", "velocityZ"),
                ("yaw", "pitch", "roll"),
                ("rollRate", "pitchRate", "yawRate"),
            )
        )
        total += Rotation.from_euler("ZYX", angles).apply(spin * np.array(body["inertia"]))
        total += np.array(body["mass"]) * np.cross(place, velocity)
    return np.asarray(np.linalg.norm(total, axis=1))


def case_floating_motor() -> Case:
    torque, duration = 0.5, 2.0
    impulse = torque * duration
    both = Derived("angular momentum of both", "N.m.s", _angular_momentum)
    rotor = weighted_sum("the rotor's spin momentum", "N.m.s", {"bodies.rotor.yawRate": 0.05})
    return scene_case(
        title="A motor on a free-floating base",
        setup="With no gravity, a motor of torque τ spins up a rotor (J) on a hinge that is off "
        "all three of its base's axes, so that the base tumbles.",
        parts=[part("motor", inertia=1e-6, torque=torque / 5), part("spindle", joint="bearing")],
        links=[link("gear", "gear", "motor", "spindle", ratio=5)],
        gravity=0,
        ground=False,
        bodies=_FLOATING,
        joints=[joint("bearing", "hinge", "rotor", connected="base", axis=[0, 0, 1])],
        duration=duration,
        derivation={
            "Σ (R·I·ω + m·x × v) = 0": (
                f"The torque is equal and opposite. Limit: {_SHARE} of the rotor's momentum."
            ),
            "J·ω = τ·t": "The rotor's own, about its axis, with the same limit.",
        },
        checks=[
            within(both, 0, _SHARE * impulse, plot=True),
            within(rotor, lambda g: torque * g.t, _SHARE * impulse),
        ],
    )
