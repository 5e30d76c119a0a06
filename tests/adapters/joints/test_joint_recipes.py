"""Small machines, stated as briefly as users state them, against statics and closed forms."""

import math

import numpy as np
import pytest

from shaftnet.fmus import Scene
from support.common import last
from support.joints import body, joint

G = 9.81
POST = {"name": "post", "static": True, "position": [0, 0, 0]}


def run(duration, bodies, joints, inputs=None, **keys):
    scene = Scene(ground=False, bodies=bodies, joints=joints, **keys)
    return scene.simulate(duration, 1 / 30, inputs)


def test_a_hinge_and_its_part_share_a_name_and_each_keeps_its_damping():
    hinge = joint("hinge", "bob", connected="post", axisX=1, stiffness=0, damping=0)
    parts = [{"name": "bob", "joint": "bob", "torque": 3}]
    ends = [
        last(run(2, [POST, body()], [hinge], inputs, parts=parts), "bodies.bob.rollRate")
        for inputs in ({"bob.damping": 2}, {"bodies.bob.damping": 10})
    ]
    # A joint's damping is per unit of inertia, which is 0.1.
    assert ends == pytest.approx([3 / 2, 3], rel=1e-3)


def face(side):
    low, high = sorted((0.45 * side, 0.5 * side))
    return {"box": {"min": [-0.5, -0.5, low], "max": [0.5, 0.5, high]}}


def jelly(name, z):
    return body(name, (0, 0, z), size=[0.2] * 3, soft={"young": 1e5})


@pytest.mark.parametrize(("pull", "breaks"), [(45, False), (55, True)])
def test_soft_bodies_that_touch_are_held_face_to_face_until_they_break(pull, breaks):
    glue = joint("fixed", connected="top", region=face(1), remoteRegion=face(-1), breakForce=50)
    ramp = {
        "top.forceZ": lambda t: pull * min(t / 0.2, 1),
        "bob.forceZ": lambda t: -pull * min(t / 0.2, 1),
    }
    result = run(0.4, [jelly("bob", 0), jelly("top", 0.2)], [glue], ramp, gravity=0)
    assert last(result, "joints.j.broken") == breaks
    assert last(result, "joints.j.force") == pytest.approx(0 if breaks else pull, abs=0.05)


def test_a_soft_body_that_could_swing_into_what_it_touches_warns():
    hook = POST | {"size": [0.05] * 3, "position": [0, 0, 0.1]}
    pin = joint("ball", connected="post", region={"nearest": [0, 0, 0.5]})
    with pytest.warns(RuntimeWarning, match="start in contact, and one is soft, so they do not"):
        result = run(0.5, [hook, jelly("bob", 0)], [pin])
    assert last(result, "joints.j.force") == pytest.approx(2 * G, rel=0.01)


def test_a_soft_bodys_particles_are_outputs_whose_mean_is_its_centre():
    result = run(0.2, [jelly("bob", 0)], [joint("fixed", region=face(1))])
    heights = np.array([result[f"particles.bob.{n}.z"].values for n in range(1, 28)])
    assert heights[:3, 0] == pytest.approx([-0.1, 0, 0.1])
    assert heights.mean(axis=0) == pytest.approx(result["bodies.bob.z"].values)
    assert heights[0, -1] < -0.1001


def test_a_doors_motor_is_switched_on_by_inputs_and_closes_it():
    door = joint("hinge", connected="post", axis=[0, 0, 1], limitMin=0, limitMax=80)
    inputs = {"j.motorMode": lambda t: 2 * (t > 0.5), "j.motorTarget": 0, "j.motorMaxForce": 5}
    angles = run(2.5, [POST, body(initialSpin=[0, 0, 4])], [door], inputs)["joints.j.angle"].values
    assert (math.degrees(angles.max()), angles[-1]) == pytest.approx((80, 0), abs=0.01)


def test_a_joint_that_starts_off_takes_hold_and_lets_go():
    grip = joint("fixed", connected="post", active=False)
    held = {"j.active": lambda t: 0.19 < t < 0.59}
    speeds = run(0.8, [POST, body()], [grip], held)["bodies.bob.velocityZ"].values
    assert speeds[[6, 18, 24]] == pytest.approx([-0.2 * G, 0, -0.2 * G], abs=1e-4)
