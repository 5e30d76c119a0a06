"""Shafts and joint ports in other people's masters."""

import numpy as np
import pytest

from shaftnet.fmus import Scene, export_ssp
from support.common import EXAMPLES

from .test_ssp_hosts import HOSTS, STEP, STEPS

pytestmark = pytest.mark.slow


@HOSTS
def test_a_winch_behind_a_users_clutch_ends_as_in_our_jacobi_run(host, tmp_path):
    motor = {"name": "rotor", "inertia": 2, "torque": 60, "initialSpeed": 30}
    clutch = {"python": f"{EXAMPLES / 'clutch.py'}:FadingClutch", "parameters": {"capacity": 90}}
    scene = Scene(
        maxSubStep=STEP,
        bodies=[
            {"name": "drum", "mass": 5, "inertia": [1, 1, 1], "position": [0, 0, 30]},
            {"name": "load", "mass": 50, "size": [1, 1, 1], "position": [0, 0, 2]},
        ],
        joints=[{"name": "axle", "kind": "hinge", "body": "drum"}],
        winches=[{"name": "rope", "drum": "axle", "radius": 0.1, "end": "load"}],
        parts=[{"name": "barrel", "joint": "axle"}],
        networks=[{"name": "motor", "parts": [motor]}],
        components=[{"name": "clutch", **clutch}],
        shafts=[
            {"name": "input", "from": "motor.rotor", "to": "clutch"},
            {"name": "output", "from": "clutch", "to": "barrel"},
        ],
    )
    signals = [("bodies", "bodies.load.velocityZ"), ("motor", "parts.rotor.speed")]
    theirs = host(export_ssp(scene, tmp_path / "winch.ssp", step=STEP), signals, tmp_path)
    result = scene.simulate(STEPS * STEP, STEP, master="jacobi")
    ours = np.column_stack([result["bodies.load.velocityZ"], result["motor.parts.rotor.speed"]])[1:]
    # Once the clutch has locked, all share the motor's momentum and the impulses since.
    speed = (2 * 30 + (60 - 50 * 9.81 * 0.1) * STEPS * STEP) / (2 + 1 + 50 * 0.1**2)
    assert theirs[-1] == pytest.approx([0.1 * speed, speed], rel=1e-3)
    assert ours[-1] == pytest.approx(theirs[-1], rel=1e-6)
    # At first it slips, and our harness has told each FMU so before the first step.
    assert ours[0, 0] == pytest.approx(0.1 * STEP * (90 - 50 * 9.81 * 0.1) / 1.5, rel=1e-3)


@HOSTS
@pytest.mark.filterwarnings("ignore:shaft propshaft")  # Jacobi is coarse as the clutch bites
def test_the_modules_example_agrees_with_our_jacobi_run_from_the_first_step(host, tmp_path):
    scene = Scene.load(EXAMPLES / "modules.toml")
    signals = [
        ("engine", "parts.crank.speed"),
        ("gearbox", "parts.input.speed"),
        ("axle", "parts.pinion.speed"),
    ]
    theirs = host(export_ssp(scene, tmp_path / "car.ssp", step=STEP), signals, tmp_path)
    result = scene.simulate(STEPS * STEP, STEP, master="jacobi")
    ours = np.column_stack([result[".".join(signal)][1:] for signal in signals])
    assert theirs == pytest.approx(ours, rel=1e-6, abs=1e-6)


@HOSTS
def test_modules_in_a_row_make_no_loop_at_the_start(host, tmp_path):
    clutch = {"python": f"{EXAMPLES / 'clutch.py'}:FadingClutch", "parameters": {"capacity": 90}}
    scene = Scene(
        networks=[
            {"name": "drive", "parts": [{"name": "rotor", "inertia": 1, "torque": 6}]},
            {"name": "load", "parts": [{"name": "disc", "inertia": 2}]},
        ],
        components=[{"name": name, **clutch} for name in ("first", "second")],
        shafts=[
            {"name": "a", "from": "drive.rotor", "to": "first"},
            {"name": "b", "from": "first", "to": "second"},
            {"name": "c", "from": "second", "to": "load.disc"},
        ],
    )
    signals = [("drive", "parts.rotor.speed"), ("load", "parts.disc.speed")]
    speeds = host(export_ssp(scene, tmp_path / "row.ssp", step=STEP), signals, tmp_path)[-1]
    assert speeds == pytest.approx(6 / (1 + 2) * STEPS * STEP, rel=1e-3)
