"""An epicyclic gear whose planets are bodies on a carrier."""

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, part
from ..._harness.checks import Derived, column, flag, steady, within
from ..._harness.inputs import Steps
from ..common import RPM, example, scene_case
from .mechanisms import SUB_STEP

_SUN, _PLANET, _RING = 0.04, 0.03, 0.1
_LOAD = 35.0


def case_willis() -> Case:
    keys = example("epicyclic") | SUB_STEP
    ring_speed, settled = -20.0, 1.8
    keys["bodies"][0] |= {"static": False, "mass": 2, "inertia": [0.011, 0.011, 0.022]}
    keys["joints"].append({"name": "ringAxle", "kind": "hinge", "body": "ring", "axis": [0, 0, 1]})
    keys["parts"].append(part("annulus", joint="ringAxle", drivenSpeed=ring_speed))
    torque = _LOAD * _SUN / (_SUN + _RING)
    sun_speed = 1500 * RPM * (1 - torque / 30)
    carrier_speed = (_SUN * sun_speed + _RING * ring_speed) / (_SUN + _RING)
    force = torque / (3 * _SUN)

    def residual(result: xr.Dataset) -> Array:
        sun, ring, carrier = (
            column(result, f"joints.{name}Axle.velocity") for name in ("sun", "ring", "carrier")
        )
        return (_SUN * sun + _RING * ring) / (_SUN + _RING) - carrier

    return scene_case(
        title="The Willis relation",
        setup="A motor turns the sun (r_s), the ring (r_r) is driven backwards, and the carrier of "
        "three planets works against a friction T. All six are bodies, joined by six meshes.",
        **keys,
        duration=2.0,
        derivation={
            "ω_c = (r_s·ω_s + r_r·ω_r)/(r_s + r_r)": (
                "Willis, at every step. Limit: 1e-4 rad/s, a millionth of the sun's speed."
            ),
            "τ_s = T·r_s/(r_s + r_r),  F = τ_s/(3·r_s)": (
                "The sun's torque sets the motor's speed, and the planets share it. Limit: 0.1 %."
            ),
        },
        checks=[
            within(Derived("Willis residual", "rad/s", residual), 0, 1e-4),
            steady("joints.carrierAxle.velocity", carrier_speed, 1e-3, settled, plot=True),
            steady("joints.sunAxle.velocity", sun_speed, 1e-3, settled),
            *(steady(f"meshes.sun{planet}.force", force, 1e-3, settled) for planet in (1, 2, 3)),
        ],
    )


def _phase(turns: int, is_long: bool) -> Case:
    # The carrier turns 0.5 rad in such a sub-step. Longer ones lose energy, and the run warns.
    keys = example("epicyclic")
    keys["maxSubStep"] = 1 / 960
    # 200 turns a second or more, once it is up to speed.
    keys["parts"][0] |= {"inertia": 0.002, "curve": [[0, 90], [18000, 0]]}
    duration = turns / 200 + 1

    def errors(result: xr.Dataset) -> Array:
        sun, carrier, *planets = (
            column(result, f"joints.{name}.angle")
            for name in ("sunAxle", "carrierAxle", "pin1", "pin2", "pin3")
        )
        at_sun = [planet + (sun - carrier) * _SUN / _PLANET for planet in planets]
        at_ring = [planet + carrier * _RING / _PLANET for planet in planets]
        return np.asarray(np.abs([*at_sun, *at_ring]).max(axis=0))

    def is_far_enough(result: xr.Dataset) -> Array:
        angle = column(result, "joints.sunAxle.angle")
        return np.full_like(angle, angle[-1] >= turns * 2 * np.pi)

    return scene_case(
        title=f"Meshes keep their phase for {turns:,} turns",
        setup="The sun of an epicyclic gear with a fixed ring runs at over 12,000 rpm. The load on "
        "the carrier doubles, turns into a drive, and comes back.",
        **keys,
        inputs={"output.torque": Steps({0: 0, 0.6: -_LOAD, 1.0: 2 * _LOAD, 1.4: -_LOAD})},
        duration=duration,
        outputs=["joints.*.angle", "settled", "energy.*"],
        derivation={
            "r_p·θ_p = −r_s·(θ_s − θ_c) = −r_r·θ_c": (
                "Teeth do not slip. θ_p is a planet's angle on the carrier. Limit: 1 mrad of it."
            )
        },
        checks=[
            within(Derived("worst phase error", "rad", errors), 0, 1e-3, plot=True),
            flag(Derived(f"the sun makes {turns:,} turns", "", is_far_enough), True),
        ],
        is_long=is_long,
    )


def case_mesh_phase_200() -> Case:
    return _phase(200, is_long=False)


def case_mesh_phase_10000() -> Case:
    return _phase(10_000, is_long=True)
