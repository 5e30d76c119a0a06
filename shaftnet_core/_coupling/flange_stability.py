"""Which input suits a flange, and the largest step at which its coupling is stable.

This assumes a Jacobi master, under which each side sees the other's signals a step late. One step
of the network and a linear host is then a matrix, built here by stepping the rows of an identity
matrix. The coupling is stable while no eigenvalue lies outside the unit circle. The network's own
friction and damping are left out, so a real machine has some margin.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._base.arrays import Array
from .flanges import HOLDING_STIFFNESS, TRUSTED_SHARE, Flange, Load, SpeedFlange, next_load

SHORTEST_STEP, LONGEST_STEP = 1e-5, 1.0
_STEPS_TRIED, _HALVINGS = 120, 20
_ROUNDING = 1e-9


@dataclass(frozen=True)
class FlangeAdvice:
    part: str
    stated_input: str
    network_inertia: float  # the least that a torque at the flange can meet
    host_inertia: float | None
    # The apparent stiffness between a speed flange and its host, times the step squared.
    holding_stiffness: float | None
    # For each way to wire the flange, the largest stable step. Empty if no load is stated.
    largest_steps: dict[str, float]

    @property
    def suitable_input(self) -> str:
        """Only the side that has an inertia can integrate the speed."""
        return "speed" if self.host_inertia else "torque"


def _torque_in(load: Load, inertia: float, slope: float, step: float) -> Array:
    """The step's matrix for a torque flange."""
    angle, speed, held_speed = np.eye(3)
    torque = -load.stiffness * angle - load.slope * held_speed
    return np.array([angle + step * speed, speed + torque * step / (inertia + slope * step), speed])


def _speed_in(load: Load, inertia: float, host: float, stated: float, step: float) -> Array:
    """The step's matrix for a speed flange, whose `stated` inertia may differ from the `host`'s."""
    from scipy.linalg import expm

    angle, speed, last_speed, part_speed, in_flight, seen, estimate = np.eye(7)
    damping = stated * TRUSTED_SHARE / step
    estimate = next_load(estimate, (speed - last_speed) * damping, seen, 1.0)
    if math.isinf(inertia):
        part_speed = end_speed = 0 * speed
    else:
        push = estimate + damping * (speed - part_speed)
        end_speed = part_speed + push / (inertia / step + damping)
    sent = damping * (end_speed - speed) - estimate
    # host d(speed)/dt = torque - slope speed - stiffness angle, with the torque held
    rates = np.array([[0, host, 0], [-load.stiffness, -load.slope, 1], [0, 0, 0]]) / host
    moved = expm(rates * step)[:2] @ np.array([angle, speed, in_flight])
    return np.array([*moved, speed, end_speed, sent, in_flight, estimate])


def _largest_step(load: Load, *cases: Callable[[float], Array]) -> float:
    # With no spring the angle acts on nothing, and would only blur the eigenvalues at 1.
    first = 0 if load.stiffness else 1

    def is_stable(step: float) -> bool:
        matrices = (case(step)[first:, first:] for case in cases)
        return all(np.abs(np.linalg.eigvals(m)).max() <= 1 + _ROUNDING for m in matrices)

    stable = 0.0
    for unstable in np.geomspace(SHORTEST_STEP, LONGEST_STEP, _STEPS_TRIED).tolist():
        if not is_stable(unstable):
            break
        stable = unstable
    else:
        return math.inf
    for _ in range(_HALVINGS if stable else 0):
        middle = (stable + unstable) / 2
        stable, unstable = (middle, unstable) if is_stable(middle) else (stable, middle)
    return stable


def _largest_torque_step(load: Load, inertia: float, slope: float) -> float:
    if math.isinf(inertia):
        return math.inf
    # An undamped spring is unstable at any step, though too weakly for eigenvalues to show it.
    if load.stiffness and not load.slope:
        return 0.0
    return _largest_step(load, partial(_torque_in, load, inertia, slope))


def advise(part: str, flange: Flange, network_inertia: float) -> FlangeAdvice:
    stated = flange.inertia if isinstance(flange, SpeedFlange) else None
    host = (flange.load and flange.load.inertia) or stated
    steps = {}
    if load := flange.load:
        if host:
            # The network may be at its lightest, or held by a brake.
            inertias = (network_inertia, math.inf)
            cases = (partial(_speed_in, load, each, host, stated or host) for each in inertias)
            steps["speed in"] = _largest_step(load, *cases)
        together = network_inertia + (host or 0)
        steps["torque in"] = _largest_torque_step(load, together, 0)
        steps["torque and slope in"] = _largest_torque_step(load, together, load.slope)
    stiffness = stated and stated * HOLDING_STIFFNESS
    return FlangeAdvice(part, flange.input, network_inertia, host, stiffness, steps)
