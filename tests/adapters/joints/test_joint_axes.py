"""Hinges, balls, sliders and generic joints against closed forms, in trees and held by rows."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shaftnet.adapters._common.geometry import ORIGIN, Pose
from shaftnet.adapters._joints.frames import RelativePose
from shaftnet.adapters._multibody import Bodies
from support.adapters import G
from support.joints import body, joint, machine, off_the_tree, trace

H = 1 / 240
X, Y, Z = np.eye(3).tolist()
both_ways = pytest.mark.parametrize("held", [lambda rig: rig, off_the_tree], ids=["tree", "rows"])


def door(**fields):
    """0.6 kg·m² about a vertical hinge."""
    fields = {"axis": Z, "localAnchor": [-0.5, 0, 0], **fields}
    return machine([body(position=[0.5, 0, 0])], [joint("hinge", **fields)])


def arm(kind="hinge", **fields):
    """Level, so that gravity puts 9.81 N·m on it."""
    return machine([body(position=[0.5, 0, 0])], [joint(kind, localAnchor=[-0.5, 0, 0], **fields)])


@pytest.mark.parametrize("twisting", range(3))
def test_directions_are_the_coordinates_gradients(twisting):
    def relation(rotation):
        rows = tuple(map(tuple, rotation.as_matrix()))
        return RelativePose(Pose((0, 0, 0), rows), ORIGIN, twisting)

    for rotation in Rotation.random(5, 1):
        spin = np.array([0.3, -0.5, 0.8])
        later, earlier = (
            relation(Rotation.from_rotvec(spin * t) * rotation) for t in (1e-6, -1e-6)
        )
        rates = np.subtract(later.values, earlier.values)[3:] / 2e-6
        given = [spin @ relation(rotation).direction(index) for index in range(3, 7)]
        assert given == pytest.approx(rates, rel=1e-5)


@both_ways
def test_a_cantilever_reads_shear_bending_and_torsion(held):
    rig = held(arm("fixed", breakForce=100, breakTorque=20))
    rig["bob.forceX"], rig["bob.torqueX"] = 7, 3
    rig.run(0.1)
    read = [rig[f"joints.j.{n}"] for n in ("axial", "shear", "bending", "torsion", "load")]
    assert read == pytest.approx([7, 2 * G, G, 3, math.hypot(G, 3) / 20], rel=1e-6)
    # With its X along the body's y, the frame's Y is the body's −x.
    assert rig["joints.j.localForceY"] == pytest.approx(7)


@both_ways
def test_a_limit_stops_and_holds(held):
    rig = held(arm(limitMin=-10, maxAngle=30))
    angle, at_limit = trace(rig, ["joints.j.angle", "joints.j.atLimit"], 0.6)
    assert angle.max() == pytest.approx(math.radians(30), abs=1e-6)
    assert not at_limit[0]
    assert at_limit[-1]
    assert rig["joints.j.limitForce"] == pytest.approx(-G * math.cos(math.radians(30)), rel=1e-5)
    rig["j.limitMax"] = 10
    assert rig.run(0.6)["joints.j.angle"] == pytest.approx(math.radians(10), abs=1e-6)
    rig["j.limited"] = 0
    assert rig.run(0.3)["joints.j.angle"] > 0.7


@both_ways
def test_a_capped_velocity_motor_accelerates_then_holds(held):
    rig = held(door(motorMode="velocity", motorVelocity=5, motorMaxForce=6))
    assert rig.run(0.25)["joints.j.velocity"] == pytest.approx(6 / 0.6 * 0.25, rel=1e-4)
    assert rig["joints.j.motorForce"] == pytest.approx(6)
    rig.run(1.5)
    assert rig["joints.j.velocity"] == pytest.approx(5, rel=1e-4)
    assert rig["joints.j.angle"] == pytest.approx(5 * (1.75 - 0.25 + H / 2), rel=1e-4)
    assert rig["joints.j.axial"] == pytest.approx(2 * 0.5 * 25, rel=1e-3)


def test_a_hinge_in_a_tree_counts_turns_at_any_speed():
    rig = machine([body(initialSpin=[0, 5000, 0])], [joint("hinge")])
    assert rig.run(0.5)["joints.j.angle"] == pytest.approx(2500, rel=1e-12)


@pytest.mark.parametrize(("cap", "pressed"), [(0, 0), (4, 4)])
def test_a_motor_at_a_limit_presses_with_its_cap(cap, pressed):
    rig = door(motorMode="velocity", motorVelocity=2, motorMaxForce=cap, limitMax=20).run(0.6)
    assert rig["joints.j.angle"] == pytest.approx(math.radians(20), abs=1e-6)
    assert rig["joints.j.limitForce"] == pytest.approx(-pressed, abs=1e-3)


@both_ways
@pytest.mark.parametrize(("model", "inertia"), [("acceleration", 1), ("force", 0.6)])
def test_a_position_motor_is_a_damped_spring(held, model, inertia):
    gains = {"motorStiffness": 25 * inertia, "motorDamping": 10 * inertia, "motorModel": model}
    rig = held(door(motorMode="position", motorTarget=90, **gains))
    (angle,) = trace(rig, ["joints.j.angle"], 1)
    t = np.arange(1, 61) / 60 + H / 2
    assert angle == pytest.approx(math.pi / 2 * (1 - (1 + 5 * t) * np.exp(-5 * t)), abs=1e-3)


def test_a_joint_spring_keeps_its_energy():
    bodies = [body(initialVelocity=[0, 1, 0])]
    rig = machine(bodies, [joint("prismatic", stiffness=100)])
    (travel,) = trace(rig, ["joints.j.travel"], 3)
    assert travel == pytest.approx(0.1 * np.sin(10 * np.arange(1, 181) / 60), abs=5e-4)


@both_ways
def test_a_hinge_holds_below_its_yield_and_turns_at_it(held):
    rig = held(door(yieldTorque=5))
    rig["bob.torqueZ"] = 4.99
    assert abs(rig.run(0.5)["joints.j.angle"]) < 1e-8
    assert not rig["joints.j.slipping"]
    rig["bob.torqueZ"] = 8
    assert rig.run(0.2)["joints.j.velocity"] == pytest.approx(3 / 0.6 * 0.2, rel=1e-4)
    assert rig["joints.j.slipping"]
    rig["bob.torqueZ"] = 0
    angle = rig.run(0.2)["joints.j.angle"]
    assert rig.run(0.2)["joints.j.angle"] == pytest.approx(angle, abs=1e-9)


@both_ways
@pytest.mark.parametrize("cone", [40, 120])
def test_a_ball_stays_in_its_cone_and_twist(held, cone):
    rig = held(machine([body()], [joint("ball", axis=X, swingLimit=cone, twistLimit=15)]))
    rig["bob.torqueY"], rig["bob.torqueZ"], rig["bob.torqueX"] = 2, 1, 0.3
    swing, twist = trace(rig, ["joints.j.swing", "joints.j.twist"], 1)
    assert swing.max() == pytest.approx(math.radians(cone), abs=2e-4)
    assert np.abs(twist).max() == pytest.approx(math.radians(15), abs=2e-4)


def test_a_ball_holds_below_its_yield_and_spins_under_its_motor():
    assert abs(arm("ball", yieldTorque=10).run(0.5)["bodies.bob.z"]) < 1e-8
    assert arm("ball", yieldTorque=9).run(0.2)["joints.j.slipping"]
    motors = {"angY": {"mode": "velocity", "velocity": 9}}
    rig = machine([body()], [joint("ball", axis=X, axisMotors=motors)]).run(0.6)
    assert rig["bodies.bob.pitchRate"] == pytest.approx(9)


def test_a_generic_joint_frees_what_it_does_not_lock():
    fields = {
        "axis": X,
        "lockedAxes": ["linX", "linY", "angX", "angZ"],
        "axisLimits": {"linZ": {"min": -0.5}},
        "axisMotors": {"angY": {"mode": "velocity", "velocity": 8, "maxForce": 50}},
    }
    rig = machine([body(force=[3, 4, 0], torque=[1, 0, 1])], [joint("generic", **fields)]).run(1)
    assert [rig[f"bodies.bob.{axis}"] for axis in "xyz"] == pytest.approx([0, 0, -0.5], abs=1e-6)
    assert rig["joints.j.linZ.limitForce"] == pytest.approx(2 * G)
    assert rig["joints.j.angY.angle"] == pytest.approx(8 * (1 - 0.008), abs=0.03)
    rig["j.angY.motorVelocity"], rig["j.linZ.limitMin"] = -1, -1
    rig.run(0.5)
    assert [rig["bodies.bob.pitchRate"], rig["bodies.bob.z"]] == pytest.approx([-1, -1], abs=1e-5)


def test_signs_follow_the_body_whichever_end_is_the_parent():
    heavy, light = body("a", mass=50, torque=[0, 1, 0]), body("b")
    for first, second, sign in (("a", "b", 1), ("b", "a", -1)):
        joints = [joint("hinge", body=first, connected=second, limitMin=-5, limitMax=5)]
        rig = machine([heavy, light], joints, gravity=0).run(0.4)
        assert rig["joints.j.angle"] == pytest.approx(sign * math.radians(5), abs=1e-6)
        assert rig["joints.j.torqueY"] == pytest.approx(-sign * 0.5)


def test_a_double_pendulums_energy_error_is_second_order_or_better():
    bodies = [body("a", [0.5, 0, 0]), body("b", [1.5, 0, 0])]
    pin = {"localAnchor": [-0.5, 0, 0]}
    joints = [joint("hinge", body="a", **pin), joint("hinge", "k", "b", connected="a", **pin)]
    names = [f"bodies.{b}.{n}" for b in "ab" for n in ("x", "z", "pitchRate")]

    def error(h):
        x, z, spin = trace(machine(bodies, joints), names, 1.5, h).reshape(2, 3, -1).swapaxes(0, 1)
        # In the middle of each sub-step, where its speeds stand.
        moving = (np.diff(x) ** 2 + np.diff(z) ** 2) / h**2 + 0.05 * spin[:, 1:] ** 2
        return np.abs((G * (z[:, 1:] + z[:, :-1]) + moving).sum(axis=0)).max()

    assert error(H) / error(H / 2) > 3.5


def test_a_four_bar_loop_stays_a_parallelogram():
    bodies = [body("a", [0, 0, 0.5]), body("top", [1, 0, 1]), body("b", [2, 0, 0.5])]
    foot, head = {"localAnchor": [0, 0, -0.5]}, {"localAnchor": [0, 0, 0.5], "connected": "top"}
    joints = [
        joint("hinge", "j", "a", motorMode="velocity", motorVelocity=1, **foot),
        joint("hinge", "k", "b", **foot),
        joint("hinge", "l", "a", **head),
        joint("hinge", "m", "b", **head),
    ]
    rig = machine(bodies, joints).run(1)
    assert rig["joints.k.angle"] == pytest.approx(1, abs=1e-6)
    # It holds back two half-height cranks and the coupler.
    assert rig["joints.j.motorForce"] == pytest.approx(-4 * G * math.sin(1 - H), rel=1e-4)


def test_markers_carry_anchor_and_axis():
    markers = [
        {
            "name": "end",
            "body": "bob",
            "position": [-0.25, 0, 0],
            "orientation": [0, 0, math.pi / 2],
        },
        {"name": "tip", "body": "end", "position": [0, 0.25, 0]},
        {"name": "hook", "body": "post", "position": [0, 0, 1]},
    ]
    post = {"name": "post", "static": True, "position": [0, 0, -1]}
    joints = [joint("hinge", body="tip", connected="hook", axis=X)]
    marked = machine([post, body(position=[0.5, 0, 0])], joints, markers=markers).run(0.3)
    assert marked["bodies.bob.z"] == pytest.approx(arm().run(0.3)["bodies.bob.z"], abs=1e-12)


@both_ways
def test_stated_velocities_carry_through_joints(held):
    bodies = [body("a", mass=9, initialVelocity=[3, 0, 0]), body("b", [-1, 0, 0])]
    rig = machine(bodies, [joint("hinge", body="b", connected="a", localAnchor=[0, 0, 1])])
    assert held(rig)["bodies.b.velocityX"] == pytest.approx(3, abs=1e-4)
    swung = body(position=[0.5, 0, 0], initialSpin=[0, 0, 2])
    rig = held(machine([swung], [joint("hinge", axis=Z, localAnchor=[-0.5, 0, 0])]))
    assert rig["bodies.bob.velocityY"] == pytest.approx(1)


def test_an_anchor_moves_while_running():
    rig = arm("fixed")
    rig["j.localAnchorX"] = -1
    assert rig.run(1)["bodies.bob.x"] == pytest.approx(1, abs=1e-6)


def test_an_axis_is_part_of_a_variables_owner():
    body = {"name": "box", "mass": 1, "size": [1, 1, 1], "position": [0, 0, 2]}
    joint = {"name": "mount", "kind": "generic", "body": "box", "axisLimits": {"linX": [-1, 1]}}
    variables = Bodies({"bodies": [body], "joints": [joint]}).variables
    paths = {variable.name: (variable.owner, variable.field) for variable in variables}
    assert paths["joints.mount.linX.travel"] == (("mount", "linX"), "travel")
    assert paths["mount.linX.limitMin"] == (("mount", "linX"), "limitMin")
