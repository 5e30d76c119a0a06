"""A scene with actuators, in other people's masters."""

import numpy as np
import pytest

from shaftnet.fmus import Scene, export_ssp

from .test_ssp_hosts import HOSTS, STEP, STEPS

pytestmark = pytest.mark.slow


@HOSTS
def test_schedules_and_bindings_keep_their_times(host, tmp_path):
    spin = {"kind": "spin", "speed": 10, "rampDown": 0.5}
    pulses = {"pulse": {"period": 0.013, "count": 50}}
    scene = Scene(
        parts=[{"name": "mill"}, {"name": "disc", "inertia": 1}, {"name": "belt", "brake": 9}],
        actuators=[
            spin | {"name": "wind", "node": "mill", "mode": "switchable"},
            {"name": "kicks", "node": "disc", "kind": "impulse", "magnitude": 2, "profile": pulses},
            {"name": "motor", "node": "belt", "kind": "motor", "speed": 1, "maxTorque": 5},
        ],
        commands=[{"at": 1.234, "actuator": "wind", "command": 0}],
        bindings=[{"actuator": "motor", "event": "actuator:stall", "as": "off"}],
    )
    names = ("parts.mill.angle", "parts.disc.speed", "actuators.motor.drive.torque")
    archive = export_ssp(scene, tmp_path / "rig.ssp", step=STEP)
    angle, speed, torque = host(archive, [("network", name) for name in names], tmp_path).T
    times = STEP * np.arange(1, STEPS + 1)
    slowing = np.clip(times - 1.234, 0, 0.5)
    assert angle == pytest.approx(10 * (np.minimum(times, 1.234) + slowing - slowing**2))
    assert speed[-1] == pytest.approx(100)
    assert (torque[10], torque[-1]) == pytest.approx((5, 0))
