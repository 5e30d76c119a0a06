"""Targets are followed evenly through the sub-steps, so joints read true loads."""

import numpy as np
import pytest

from shaftnet.fmus import Scene
from support.joints import body, joint

# An arm of 5 kg, whose centre is 0.4 m from its hinge, gains 2 rad/s in each second.
MASS, ARM, MOMENT, GAIN = 5, 0.4, 0.1 + 5 * 0.4**2, 2
ON_ARM = {"name": "m", "node": "bob", "axis": [0, 0, 1]}


def arm(hinge=None, **keys):
    hinge = joint("hinge", axisZ=1, localAnchorX=-ARM, **(hinge or {}))
    bodies = [body(position=[ARM, 0, 0], mass=MASS)]
    return Scene(ground=False, gravity=0, bodies=bodies, joints=[hinge], **keys)


def drives(time):
    """Each ramps for this time, and then holds its speed."""
    top, ramp = GAIN * time, {"ramp": {"time": time}}
    spin = {**ON_ARM, "kind": "spin", "speed": top, "rampUp": time}
    table = {"j.motorVelocity": ([0, time], [0, top])}
    leader = {
        "parts": [{"name": "lead", "inertia": 1}],
        "connections": [{"from": "parts.lead.speed", "to": "j.motorVelocity"}],
    }
    push = {"lead.torque": ([0, time, time], [GAIN, GAIN, 0])}
    return {
        "spin": (arm(actuators=[spin | {"mode": "switchable"}]), {}),
        "jammable": (
            arm(actuators=[spin | {"mode": ["switchable", "jammable"], "maxTorque": 50}]),
            {},
        ),
        "motor": (arm(actuators=[ON_ARM | {"kind": "motor", "speed": top, "profile": ramp}]), {}),
        "table": (arm({"motorMode": "velocity"}), table),
        "connection": (arm({"motorMode": "velocity"}, **leader), push),
    }


@pytest.fixture(scope="module")
def ramps():
    return drives(0.215)


@pytest.mark.parametrize("step", [1 / 25, 1 / 60])
@pytest.mark.parametrize("drive", ["spin", "jammable", "motor", "table", "connection"])
def test_a_ramp_that_ends_within_a_step_gives_its_true_force_and_no_peak(ramps, drive, step):
    scene, inputs = ramps[drive]
    result = scene.simulate(0.4, step, inputs)
    force = MASS * ARM * GAIN
    assert result["joints.j.shear"].sel(time=0.16, method="nearest") == pytest.approx(force, 1e-3)
    assert result["joints.j.peakForce"].max() == pytest.approx(force, rel=0.01)


def test_a_spin_is_even_and_on_the_clock_under_the_jacobi_master():
    spin = {**ON_ARM, "kind": "spin", "speed": GAIN, "rampUp": 1, "mode": "switchable"}
    result = arm(actuators=[spin]).simulate(0.4, 0.04, master="jacobi")
    assert result["joints.j.shear"][-1] == pytest.approx(MASS * ARM * GAIN, rel=1e-3)
    assert result["joints.j.angle"][-1] == pytest.approx(GAIN * 0.4**2 / 2, rel=1e-6)


def test_the_axial_force_is_that_of_the_speed_at_the_start_of_the_last_sub_step():
    spin = {**ON_ARM, "kind": "spin", "speed": GAIN, "rampUp": 1, "mode": "switchable"}
    result = arm(actuators=[spin]).simulate(0.2, 0.05)
    speed = GAIN * (0.2 - 1 / 240)
    assert result["joints.j.axial"][-1] == pytest.approx(MASS * ARM * speed**2, rel=1e-4)


def test_a_pin_on_a_carrier_that_gains_speed_feels_the_same_whatever_its_wheel_does():
    bodies = [body("carrier"), body(position=[ARM, 0, 0], mass=MASS, initialSpin=[0, 0, 30])]
    joints = [
        joint("hinge", "axle", "carrier", axisZ=1, motorMode="velocity"),
        joint("hinge", connected="carrier", axisZ=1),
    ]
    scene = Scene(ground=False, gravity=0, bodies=bodies, joints=joints)
    result = scene.simulate(0.25, 0.05, {"axle.motorVelocity": ([0, 1], [0, GAIN])})
    speed = float(result["joints.axle.velocity"][-1]) - GAIN / 480
    assert result["joints.j.connectedAxial"][-1] == pytest.approx(MASS * ARM * speed**2, rel=1e-4)


def test_a_stiff_position_motor_follows_a_ramp_at_a_steady_speed():
    scene = arm({"motorMode": "position", "motorStiffness": 1e4, "motorDamping": 200})
    result = scene.simulate(0.6, 0.04, {"j.motorTarget": ([0, 1], [0, np.degrees(1)])})
    assert result["joints.j.velocity"][-1] == pytest.approx(1, rel=1e-3)
    assert result["joints.j.peakForce"][-1] == pytest.approx(MASS * ARM, rel=1e-3)


KICK = {"name": "m", "node": "bob", "kind": "impulse", "dir": [0, 1, 0], "magnitude": 3}


@pytest.mark.parametrize("sub_step", [1 / 240, 1 / 2000])
def test_an_impulse_leaves_only_the_force_of_the_motion_that_it_starts(sub_step):
    result = arm(actuators=[KICK], maxSubStep=sub_step).simulate(0.1, 0.05)
    speed = 3 * ARM / MOMENT
    assert result["joints.j.velocity"][-1] == pytest.approx(speed)
    assert result["joints.j.peakForce"].max() == pytest.approx(MASS * ARM * speed**2, rel=1e-6)


def test_an_impulse_breaks_nothing_and_says_so():
    with pytest.warns(RuntimeWarning, match="joint 'j': an impulse has no finite force"):
        result = arm({"breakForce": 10}, actuators=[KICK]).simulate(0.1, 0.05)
    assert not result["joints.j.broken"][-1]
