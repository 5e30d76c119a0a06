"""The launch, and its answer from SciPy: the car's equations, with nothing of shaftnet's solver."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

from shaftnet.core._base.arrays import Array

from . import saloon as car

LAUNCH_TIME, BRAKE_TIME, DURATION = 0.5, 5.5, 14.0
ENGINE_INERTIA, ENGINE_FRICTION, IDLE_SPEED = 0.2, 15.0, 400.0
CURVE = [[1000, 180], [4500, 260], [6500, 210], [7200, 0]]
CLUTCH_CAPACITY, GEAR_RATIO, SHAFT_INERTIA = 230.0, 2.0, 0.02
BRAKE_TORQUE = 600.0

# Of the whole car's centre of mass over the road, and its pitch inertia about there.
_HEIGHT = car.RADIUS + car.HUB_DROP * car.BODY_MASS / car.MASS
_PITCH_INERTIA = car.PITCH_INERTIA + car.HUB_DROP**2 * car.BODY_MASS * 4 * car.WHEEL_MASS / car.MASS
_OVERALL_RATIO = GEAR_RATIO * car.FINAL_DRIVE
# One rear wheel, with its half of the gearbox and the driveshaft.
_REAR_INERTIA = car.WHEEL_INERTIA + SHAFT_INERTIA * (_OVERALL_RATIO**2 + car.FINAL_DRIVE**2) / 2
_CURVE_SPEEDS, _CURVE_TORQUES = (np.array(CURVE) * [math.pi / 30, 1]).T


def _rates(
    _: float, state: Array, pedal: float, brake: float, height: float, sharpness: float
) -> list[float]:
    speed, pitch, pitch_rate, engine, front, rear = state.tolist()
    ground_speed = speed - height * pitch_rate
    transfer = car.HALF_BASE * (car.SPRING * pitch + car.DAMPER * pitch_rate)

    def sign(slip: float) -> float:
        return math.tanh(slip * sharpness)

    def wheel(spin: float, load: float) -> tuple[float, float]:
        # F = C (ω r − u)/|u| within ±μ N;  torque = −F r − (B + f N r) sign ω
        slip = (spin * car.RADIUS - ground_speed) / math.hypot(ground_speed, 1 / sharpness)
        force = min(max(car.SLIP_STIFFNESS * slip, -car.GRIP * load), car.GRIP * load)
        return force, -force * car.RADIUS - (brake + car.ROLLING * load * car.RADIUS) * sign(spin)

    front_force, front_torque = wheel(front, car.WHEEL_LOAD + transfer)
    rear_force, rear_torque = wheel(rear, car.WHEEL_LOAD - transfer)
    traction = 2 * (front_force + rear_force)
    clutch = pedal * CLUTCH_CAPACITY * sign(engine - _OVERALL_RATIO * rear)
    source = pedal * float(np.interp(engine, _CURVE_SPEEDS, _CURVE_TORQUES))
    return [
        (traction - car.DRAG * speed * abs(speed)) / car.MASS,
        pitch_rate,
        -(height * traction + 4 * car.HALF_BASE * transfer) / _PITCH_INERTIA,
        (source - clutch - ENGINE_FRICTION * sign(engine)) / ENGINE_INERTIA,
        front_torque / car.WHEEL_INERTIA,
        (rear_torque + clutch * _OVERALL_RATIO / 2) / _REAR_INERTIA,
    ]


@cache
def reference_speed(
    is_sprung: bool, tolerance: float = 1e-8, sharpness: float = 1e4
) -> Callable[[Array], Array]:
    """The car's speed over time. Dry friction is tanh(sharpness × slip)."""
    state = np.array([0, 0, 0, IDLE_SPEED, 0, 0])
    phases = []
    for span, pedal, brake in (
        ((0, LAUNCH_TIME), 0, 0),
        ((LAUNCH_TIME, BRAKE_TIME), 1, 0),
        ((BRAKE_TIME, DURATION), 0, BRAKE_TORQUE),
    ):
        solution = solve_ivp(
            _rates,
            span,
            state,
            method="Radau",
            dense_output=True,
            args=(pedal, brake, _HEIGHT * is_sprung, sharpness),
            rtol=tolerance,
            atol=tolerance,
        )
        if not solution.success or solution.sol is None:
            raise ArithmeticError(f"the launch's reference failed: {solution.message}")
        state = solution.y[:, -1]
        phases.append((span, solution.sol))

    def speed(times: Array) -> Array:
        speeds = np.zeros_like(times)
        for span, states in phases:
            speeds = np.where(times >= span[0], states(np.clip(times, *span))[0], speeds)
        return speeds

    return speed
