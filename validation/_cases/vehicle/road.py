"""A car on a slope, coasting, flat out, and in a slow turn."""

import math

import numpy as np
import xarray as xr

from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, part
from ..._harness.checks import Derived, column, steady, weighted_sum, within
from ..._harness.grid import CaseGrid
from ..common import GRAVITY
from . import saloon
from .saloon import COUPLED, Car

_SHARE = 0.001
_ROLLING_FORCE = saloon.ROLLING * saloon.MASS * GRAVITY
_ROLLING_MASS = saloon.MASS + 4 * saloon.RIM_MASS
_SPEED_LIMIT = {
    f"|Δv| ≤ {_SHARE}·max v + lag·max |v′|": (
        "Limit: the closed form leaves out slip and pitch. The lag is h under Jacobi, or else 0."
    )
}


def slope_hold(car: Car) -> Case:
    grade, settled, minute, most_creep = 0.2, 5.0, 60.0, 1e-3
    holding = saloon.MASS * GRAVITY * math.sin(math.atan(grade))

    def creep(result: xr.Dataset) -> Array:
        position = np.array([column(result, name) for name in car.position])
        start = np.abs(column(result, "time") - settled).argmin()
        return np.asarray(np.linalg.norm(position - position[:, [start]], axis=0))

    forces = {f"wheels.{wheel}.force": 1 for wheel in saloon.HUBS}
    traction = weighted_sum("sum of the tyres' forces", "N", forces)
    return Case(
        name=f"{car.prefix}_slope_hold",
        title="Braked on a 20 % slope",
        setup="The car (M) stands on its brakes, facing uphill, for a minute after it has settled.",
        rig=car.rig,
        parts=saloon.REAR_PARTS,
        keys=car.keys(grade=grade, brakeTorque=dict.fromkeys(saloon.HUBS, 600.0)),
        duration=settled + minute,
        derivation={
            "|x − x_0| ≤ 1 mm": "Limit: a tyre that needs slip to give force would creep.",
            "ΣF = M·g·sin(atan 0.2)": (
                f"The tyres hold {holding:.5g} N between them. Limit: {_SHARE} of that."
            ),
        },
        checks=[
            within(Derived("creep", "m", creep), 0, most_creep, since=settled, plot=True),
            steady(traction, holding, _SHARE, settled),
        ],
    )


def coast_down(car: Car) -> Case:
    start = 40.0
    # At this speed, drag equals rolling resistance.
    even = math.sqrt(_ROLLING_FORCE / saloon.DRAG)
    steepest = (_ROLLING_FORCE + saloon.DRAG * start**2) / _ROLLING_MASS

    def speed(g: CaseGrid) -> Array:
        return even * np.tan(math.atan(start / even) - saloon.DRAG * even * g.t / _ROLLING_MASS)

    return Case(
        name=f"{car.prefix}_coast_down",
        title="Coast-down",
        setup="The car (M) rolls out from v_0 against air drag c and rolling resistance f.",
        rig=car.rig,
        parts=saloon.REAR_PARTS,
        keys=car.keys(speed=start),
        duration=20.0,
        derivation={
            "M_e·v′ = −f·M·g − c·v²,  M_e = M + 4·J/r²": "The wheels slow with the car.",
            "v = w·tan(atan(v_0/w) − c·w·t/M_e),  w² = f·M·g/c": "Its solution.",
            **_SPEED_LIMIT,
        },
        checks=[within(car.speed, speed, _SHARE * start, slope=steepest, plot=True)],
    )


def top_speed() -> Case:
    # The gap to the top speed falls by e every 40 s.
    start, torque, inertia, duration = 30.0, 90.0, 0.2, 320.0
    leverage = saloon.FINAL_DRIVE / saloon.RADIUS
    mass = _ROLLING_MASS + inertia * leverage**2
    top = math.sqrt((torque * leverage - _ROLLING_FORCE) / saloon.DRAG)
    steepest = saloon.DRAG * (top**2 - start**2) / mass

    def speed(g: CaseGrid) -> Array:
        return top * np.tanh(math.atanh(start / top) + saloon.DRAG * top * g.t / mass)

    return Case(
        name="coupled_top_speed",
        title="Top speed",
        is_long=True,
        setup="A steady torque τ on the driveshaft (J_d) takes the car (M) from v_0 to the speed "
        "at which air drag c and rolling resistance f use it all.",
        rig=COUPLED.rig,
        parts=[part("driveshaft", inertia=inertia, torque=torque), *saloon.REAR_PARTS],
        links=[saloon.rear_differential()],
        keys=COUPLED.keys(speed=start),
        duration=duration,
        derivation={
            "c·w² = τ·G/r − f·M·g": f"With final drive G, the top speed is {top:.5g} m/s.",
            "v = w·tanh(atanh(v_0/w) + c·w·t/M_e),  M_e = M + (4·J + G²·J_d)/r²": (
                "The approach to it."
            ),
            **_SPEED_LIMIT,
        },
        checks=[
            within(COUPLED.speed, speed, _SHARE * top, slope=steepest, plot=True),
            steady(COUPLED.speed, top, _SHARE, duration - 10),
        ],
    )


def slow_turn() -> Case:
    speed, radius, settled = 1.0, 10.0, 3.0
    yaw_rate = speed / radius
    # From the turn's centre, which lies on the rear axle's line: ahead, and outwards.
    arms = {wheel: (x + saloon.HALF_BASE, radius - y) for wheel, (x, y) in saloon.HUBS.items()}
    steer = {wheel: round(math.atan2(*arms[wheel]), 6) for wheel in ("fl", "fr")}
    spins = {wheel: yaw_rate * math.hypot(*arm) / saloon.RADIUS for wheel, arm in arms.items()}
    return Case(
        name="coupled_slow_turn",
        title="Slow turn",
        setup="The car is driven at walking pace v through an open differential, with its front "
        "wheels steered about one centre, at R from the middle of the rear axle.",
        rig=COUPLED.rig,
        parts=[
            part("driveshaft", drivenSpeed=speed * saloon.FINAL_DRIVE / saloon.RADIUS),
            *saloon.REAR_PARTS,
        ],
        links=[saloon.rear_differential()],
        keys=COUPLED.keys(speed=speed, drag=0, rolling=0, steer=steer),
        duration=5.0,
        derivation={
            "Ω = v/R,  ω = Ω·√(x² + (R − y)²)/r": (
                "A wheel x ahead of the rear axle and y to the left rolls round its own circle."
            ),
            f"|Δω| ≤ {_SHARE}·ω": (
                "Limit: slip angles of 6e-4 rad move the centre by 6 mm, or 2e-4 of a front "
                "wheel's circle. The rear wheels' speeds differ by 16 %."
            ),
        },
        checks=[
            steady("bodies.car.yawRate", yaw_rate, _SHARE, settled),
            *(steady(f"wheels.{w}.speed", spins[w], _SHARE, settled, w == "fl") for w in spins),
        ],
    )
