"""A heavy top in steady precession, and a body that tumbles freely."""

import math
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case
from ..._harness.checks import Derived, Values, column, within
from ..common import GRAVITY, scene_case
from .joint_motion import AT_30_HZ, joint

_MOMENTS = np.array([1.0, 2.0, 2.5])
_SPIN = np.array([30.0, 0.0, 40.0])


def case_heavy_top() -> Case:
    mass, across, axial, arm = 1.5, 0.004, 0.006, 0.08
    spin, lean, duration, share = 1000.0, math.radians(50), 1.0, 0.02
    sine, cosine = math.sin(lean), math.cos(lean)
    momentum, tilting = axial * spin, (across + mass * arm**2) * cosine
    rate = (momentum - math.sqrt(momentum**2 - 4 * tilting * mass * GRAVITY * arm)) / (2 * tilting)
    top = {
        "mass": mass,
        "inertia": [across, across, axial],
        "position": [arm * sine, 0, arm * cosine],
        "orientation": [0, lean, 0],
        "initialSpin": [-rate * sine, 0, spin],
        "initialVelocity": [0, rate * arm * sine, 0],
    }
    ring = {"mass": 1e-4, "inertia": [1e-7] * 3, "position": [0, 0, 0]}
    names, tip = ["ball", "gimbals"], {"localAnchorZ": -arm}

    def rates(result: xr.Dataset) -> list[float]:
        places = ((column(result, f"bodies.{n}.{axis}")[-1] for axis in "yx") for n in names)
        return [math.atan2(*place) / duration for place in places]

    return scene_case(
        title="A heavy top at 1,000 rad/s",
        setup="A top (m, J across, C axial) spins at ω, and leans by θ = 50° with its centre at l "
        "from its tip. One stands on a ball joint, and one in two light gimbals.",
        runs=AT_30_HZ,
        ground=False,
        bodies=[
            *({"name": name, **top} for name in names),
            *({"name": name, **ring} for name in ("outer", "inner")),
        ],
        joints=[
            joint("tip", "ball", "ball", **tip),
            joint("slew", "hinge", "outer", axis=[0, 0, 1]),
            joint("tilt", "hinge", "inner", connected="outer", axis=[0, 1, 0]),
            joint("axle", "hinge", "gimbals", connected="inner", axis=[0, 0, 1], **tip),
        ],
        duration=duration,
        derivation={
            "(J + m·l²)·cos θ·Ω² − C·ω·Ω + m·g·l = 0": (
                f"Its smaller root Ω is the rate of steady precession. Limit: {share}·Ω."
            ),
            "y = l·sin θ·sin(Ω·t)": "Its centre goes round. Limit: the arc of that error in Ω.",
            "z = l·cos θ": "It neither climbs nor falls. Limit: 0.001·l.",
            "numerical = 0": "No work is done. Limit: the energy to lift both by 0.001·l.",
        },
        checks=[
            Values("precession", rates, [rate] * 2, relative=share, units="rad/s", names=names),
            within(
                "bodies.ball.y",
                lambda grid: arm * sine * np.sin(rate * grid.t),
                arm * sine * share * rate * duration,
                plot=True,
            ),
            *(within(f"bodies.{name}.z", arm * cosine, 1e-3 * arm, plot=True) for name in names),
            within("energy.scene.numerical", 0.0, 2 * mass * GRAVITY * 1e-3 * arm),
        ],
    )


def _spins(result: xr.Dataset) -> Array:
    return np.column_stack(
        [column(result, f"bodies.block.{n}Rate") for n in ("roll", "pitch", "yaw")]
    )


def _wander(result: xr.Dataset) -> Array:
    """How far the angular momentum is from its start, as a share of its size."""
    from scipy.spatial.transform import Rotation

    angles = np.column_stack(
        [column(result, f"bodies.block.{n}") for n in ("yaw", "pitch", "roll")]
    )
    momenta, first = (
        Rotation.from_euler("ZYX", angles).apply(_spins(result) * _MOMENTS),
        _MOMENTS * _SPIN,
    )
    return np.asarray(np.linalg.norm(momenta - first, axis=1) / np.linalg.norm(first))


def _tumbling(engine: str, *others: dict[str, Any]) -> Case:
    from scipy.special import ellipj

    (a, b, c), (x, _, z), share = _MOMENTS, _SPIN, 0.01
    rate = z * math.sqrt((c - b) * (c - a) / (a * b))
    parameter = a * (b - a) * x**2 / (c * (c - b) * z**2)
    energy = Derived("kinetic energy", "J", lambda result: _spins(result) ** 2 @ _MOMENTS / 2)
    kinetic = float(_SPIN**2 @ _MOMENTS / 2)
    block = {"mass": 3, "inertia": _MOMENTS.tolist(), "initialSpin": _SPIN.tolist()}
    return scene_case(
        title=f"A body that tumbles at 50 rad/s, on {engine}",
        setup="A free body with the moments A < B < C starts with the spin (x, 0, z).",
        runs=AT_30_HZ,
        ground=False,
        gravity=0,
        bodies=[{"name": "block", "position": [0, 0, 0], **block}, *others],
        duration=10.0,
        derivation={
            "E = const, L = const": f"No torque acts. Limit: {share} of each.",
            "ω_z = z·dn(z·t·√((C − B)(C − A)/(A·B)) | A(B − A)x²/(C(C − B)z²))": (
                f"Jacobi's solution of Euler's equations. Limit: {share}·z."
            ),
        },
        checks=[
            within(energy, kinetic, share * kinetic, plot=True),
            within("energy.scene.kinetic", kinetic, share * kinetic),
            within("energy.scene.numerical", 0.0, share * kinetic),
            within(Derived("change of L, over L", "", _wander), 0.0, share, plot=True),
            within(
                "bodies.block.yawRate",
                lambda grid: z * ellipj(rate * grid.t, parameter)[2],
                share * z,
            ),
        ],
    )


def case_tumbling_body() -> Case:
    return _tumbling("the native engine")


def case_tumbling_body_on_mujoco() -> Case:
    return _tumbling("MuJoCo", {"name": "post", "static": True, "position": [5, 0, 0]})
