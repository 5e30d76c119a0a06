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


@pytest.mark.parametrize("master", ["ordered", "jacobi"])
@pytest.mark.parametrize(
    ("keys", "field"),
    [({"speed": 0}, "speed"), ({"speed": 1, "mode": "switchable", "command": 0}, "command")],
)
def test_a_table_ramps_a_clock_driven_spin_with_its_true_force(keys, field, master):
    force = MASS * ARM * GAIN
    scene = arm({"breakForce": 2.5 * force}, actuators=[ON_ARM | {"kind": "spin"} | keys])
    result = scene.simulate(0.4, 0.02, {f"m.{field}": ([0, 0.2], [0, 0.2 * GAIN])}, master=master)
    assert result["joints.j.shear"].sel(time=0.16, method="nearest") == pytest.approx(force, 1e-3)
    assert result["joints.j.peakForce"].max() == pytest.approx(force, rel=0.01)
    # The table is read at the start of each step.
    assert result["joints.j.angle"][-1] == pytest.approx(GAIN * (0.2 * 0.3 - 0.2 * 0.01), 1e-6)


SPIN = ON_ARM | {"kind": "spin", "speed": 3}
JUMPS = {
    "input": lambda: arm(actuators=[SPIN | {"speed": 0}]),
    "within a sub-step": lambda: arm(
        actuators=[SPIN | {"mode": "switchable", "on": False}],
        commands=[{"at": 0.0637, "actuator": "m", "do": "on"}],
    ),
    "joint's motor": lambda: arm({"motorMode": "velocity", "motorVelocity": 3}),
}


@pytest.mark.parametrize("jump", JUMPS)
def test_a_jump_in_speed_leaves_only_the_force_of_the_motion_that_it_starts(jump):
    inputs = {"m.speed": ([0, 0.05, 0.05], [0, 0, 3])} if jump == "input" else {}
    result = JUMPS[jump]().simulate(0.2, 0.05, inputs)
    assert result["joints.j.peakForce"].max() == pytest.approx(MASS * ARM * 3**2, rel=1e-3)


def test_a_spin_still_breaks_a_joint_that_stands_in_its_way():
    joints = [joint("hinge", axisZ=1), joint("fixed", "weld", breakTorque=1000)]
    scene = Scene(ground=False, bodies=[body()], joints=joints, actuators=[SPIN | {"speed": 0}])
    result = scene.simulate(0.1, 0.05, {"m.speed": 3})
    assert result["joints.weld.broken"][-1]
    assert result["joints.j.angle"][-1] == pytest.approx(0.3, rel=1e-6)


def test_a_soft_motor_does_not_lag_its_ramp():
    gain, time = 0.5, 0.4
    motor = {"kind": "motor", "speed": GAIN, "gain": gain, "profile": {"ramp": {"time": 1}}}
    scene = Scene(
        ground=False, bodies=[body(inertia=[1, 1, 1])], actuators=[ON_ARM | motor], gravity=0
    )
    speed = GAIN * (time - (1 - np.exp(-gain * time)) / gain)
    assert scene.simulate(time, 0.05)["bodies.bob.yawRate"][-1] == pytest.approx(speed, rel=0.01)


def test_fast_planets_add_no_inertia_to_their_carrier():
    bodies = [body("carrier", initialSpin=[0, 0, 600]), body(position=[ARM, 0, 0])]
    joints = [
        joint("hinge", "axle", "carrier", axisZ=1),
        joint("hinge", connected="carrier", axisZ=1),
    ]
    scene = Scene(ground=False, gravity=0, bodies=bodies, joints=joints)
    speeds = scene.simulate(0.2, 0.05, {"carrier.torqueZ": 100})["joints.axle.velocity"]
    assert speeds[-1] - speeds[0] == pytest.approx(100 * 0.2 / (0.1 + 2 * ARM**2), rel=1e-4)
