"""What each kind of differential can pull with ice under one wheel."""

from typing import Any

from ..._harness.case import Case, part
from ..._harness.checks import steady
from . import saloon
from .saloon import Car

_ICE, _WET, _BIAS = 0.1, 0.6, 3.0
_AXLE_SPEED = 40.0
_FORCE_SHARE = 0.001
_STEADY, _DURATION = 2.0, 3.0


def _right_force(left: float, bias: float, mobility: float) -> float:
    """`mobility` is the car's acceleration per newton of traction."""
    # F_r + m a = B (F_l − m a), with a = mobility (F_l + F_r)
    inertial = (1 + bias) * saloon.RIM_MASS * mobility
    return left * (bias - inertial) / (1 + inertial)


def _case(car: Car, name: str, title: str, **lock: Any) -> Case:
    left = _ICE * saloon.GRIP * saloon.WHEEL_LOAD
    if car.is_sprung:
        # Moving, it would yaw and shift its load, and have no closed form.
        brakes, mobility = {"fl": 3000.0, "fr": 3000.0}, 0.0
        motion = "The car pulls against its front brakes, which stand on dry road."
        acceleration = {"a = 0": "The tyres' forces cancel at the road, so no load shifts."}
    else:
        brakes, mobility = {}, 1 / (saloon.MASS + 2 * saloon.RIM_MASS)
        motion = "The car pulls away."
        acceleration = {"(M + 2·m)·a = F_l + F_r": "The front wheels spin up with the car."}
    if lock.get("locked"):
        right = _WET * saloon.GRIP * saloon.WHEEL_LOAD
        law = {"F_r = μ_r·M·g/4": f"The right wheel must spin too: {right:.5g} N."}
    else:
        right = _right_force(left, lock.get("bias", 1.0), mobility)
        balance = {
            "F_r + m·a = B·(F_l − m·a),  m = J/r²": (
                "The right wheel gets B times the left's torque (open, B = 1), and gains the speed "
                f"that the left loses: {right:.5g} N."
            )
        }
        law = balance | acceleration
    return Case(
        name=f"{car.prefix}_split_grip_{name}",
        title=f"Split grip, {title} differential",
        setup="The driveshaft turns at a fixed speed, with ice (μ_l) under the left rear wheel and "
        f"wet road (μ_r) under the right. {motion}",
        rig=car.rig,
        parts=[
            part("driveshaft", drivenSpeed=_AXLE_SPEED * saloon.FINAL_DRIVE),
            *saloon.REAR_PARTS,
        ],
        links=[saloon.rear_differential(**lock)],
        keys=car.keys(drag=0, rolling=0, ground_grip={"rl": _ICE, "rr": _WET}, brakeTorque=brakes),
        duration=_DURATION,
        derivation={
            "F_l = μ_l·M·g/4": f"The left wheel spins on the ice: {left:.5g} N.",
            **law,
            f"|ΔF| ≤ {_FORCE_SHARE}·F": (
                "Limit, once the start has died away. A gripping tyre's slip is left out."
            ),
        },
        checks=[
            steady("wheels.rl.force", left, _FORCE_SHARE, _STEADY),
            steady("wheels.rr.force", right, _FORCE_SHARE, _STEADY, plot=True),
        ],
    )


def cases(car: Car) -> list[Case]:
    return [
        _case(car, "open", "open"),
        _case(car, "limited_slip", "limited-slip", bias=_BIAS),
        _case(car, "locked", "locked", locked=True),
    ]
