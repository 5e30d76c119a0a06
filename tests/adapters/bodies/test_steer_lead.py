"""A steer that changes steadily reaches the tyres without the delay of the coupling."""

import numpy as np
import pytest
from scipy.signal import lsim

from shaftnet.fmus import Scene

MASS, YAW_INERTIA, HALF_BASE, AXLE, SPEED = 1500, 2400, 1.35, 120_000, 20


def flat_car():
    """Its centre of mass is at the road, so it does not roll."""
    wheel = {"body": "car", "radius": 0.3, "mass": 0.1, "inertia": 0.01, "tyre": "t"}
    hubs = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
    body = {"mass": MASS, "inertia": [500, 2200, YAW_INERTIA], "initialSpeed": SPEED}
    return Scene(
        bodies=[{"name": "car", **body}],
        wheels=[
            {"name": name, "position": [x * HALF_BASE, y * 0.8, 0.3], **wheel}
            for name, (x, y) in hubs.items()
        ],
        tyres=[{"name": "t", "corneringStiffness": AXLE / 2, "rollingResistance": 0}],
    )


@pytest.mark.parametrize(("rate", "share"), [(60, 0.08), (150, 0.02)])
def test_a_step_steer_follows_the_single_track_model(rate, share):
    ramp = [0, 0.2, 0.3, 1], [0, 0, 0.01, 0.01]
    run = flat_car().simulate(1, 1 / rate, {"fl.steer": ramp, "fr.steer": ramp})
    # The car steers neutrally:  I r' = a C steer - 2 a² C r / v
    time = run["time"].values
    plant = [HALF_BASE * AXLE], [YAW_INERTIA, 2 * HALF_BASE**2 * AXLE / SPEED]
    _, expected, _ = lsim(plant, np.interp(time, *ramp), time)
    assert run["bodies.car.yawRate"].values == pytest.approx(expected, abs=share * expected.max())


def test_a_jump_of_the_steer_is_not_overdone():
    jump = [0, 0.2, 0.2, 1], [0, 0, 0.01, 0.01]
    run = flat_car().simulate(1, 1 / 60, {"fl.steer": jump, "fr.steer": jump})
    assert 0.7 < run["wheels.fl.sideForce"].values.max() / (0.01 * AXLE / 2) < 1
