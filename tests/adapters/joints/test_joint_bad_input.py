"""The slips that people make in stating bodies and joints."""

import pytest

from shaftnet import ModelError
from support.joints import body, joint, machine, trace

G = 9.81
WHEELS = [
    {"name": f"w{n}", "body": "bob", "position": [x, y, -0.2], "radius": 0.3}
    for n, (x, y) in enumerate([(1, 1), (1, -1), (-1, 1), (-1, -1)])
]


@pytest.mark.parametrize(
    "slip", [{"mass": 1e308}, {"radius": 1e308}, {"position": [1e308, 0, 0]}, {"mass": 1e-300}]
)
def test_an_absurd_wheel_is_refused_by_name(slip):
    with pytest.raises(ModelError, match=f"wheel 'w0': {next(iter(slip))} = .*no machine has"):
        machine([body(position=(0, 0))], [], ground=True, wheels=[WHEELS[0] | slip, *WHEELS[1:]])


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"size": [1e-200] * 3}, "size = .* give 1e-30 or more"),
        ({"size": [1, 1, 1], "soft": {"young": 1e308}}, "soft: young = 1e.308: no machine"),
        ({"heading": 90}, "heading: 90 rad .* give 1.5707963"),
        ({"orientation": [0, -45, 1]}, "orientation: -45 rad .* give -0.78539816"),
    ],
)
def test_a_slip_in_a_body_is_refused(slip, message):
    with pytest.raises(ModelError, match="body 'bob': " + message):
        machine([body(**slip)], [])


def test_a_marker_in_degrees_is_refused():
    with pytest.raises(ModelError, match="marker 'm': orientation: 90 rad"):
        machine([body()], [], markers=[{"name": "m", "orientation": [0, 0, 90]}])


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (joint("rail", path=[[0, 0, 0], [1e308, 0, 0]]), "path = .* no machine"),
        (joint("spring", restLength=1e308), "restLength = 1e.308: no machine"),
        (joint("ball", axisMotors={"angX": {"mode": "velocity", "velocity": 1e308}}), "no machine"),
        (joint("hinge", motorVelocity=2), 'add motorMode = "velocity"'),
        (joint("hinge", motorTarget=30), 'add motorMode = "position"'),
        (joint("hinge", motorMode="velocity", motorTarget=30), "follows `motorVelocity`"),
        (joint("ball", swingLimit=270), "at most 180 degrees"),
        (joint("rope", maxDistance=1, remoteAnchorZ=3), r"start 3 m apart.* at \[0, 0, 3\]"),
    ],
)
def test_a_slip_in_a_joint_is_refused(slip, message):
    with pytest.raises(ModelError, match="joint 'j': .*" + message):
        machine([body()], [slip])


def test_a_motor_may_wait_for_its_mode():
    rig = machine([body()], [joint("hinge", motorMode="none", motorVelocity=2)])
    rig["j.motorMode"] = 1
    rig.step(0.01)
    assert rig["joints.j.velocity"] == pytest.approx(2)


def test_an_absurd_input_is_held_off_and_nothing_is_lost():
    rig = machine([body()], [joint("hinge", motorMode="velocity")])
    rig["j.motorVelocity"] = 1e308
    with pytest.warns(RuntimeWarning, match=r"joint 'j': motorVelocity = 1e.308"):
        rig.step(0.01)
    rig["j.motorVelocity"] = 2
    rig.step(0.01)
    assert rig["joints.j.velocity"] == pytest.approx(2)


def test_one_part_of_an_axis_is_that_axis():
    rig = machine([body(torque=[0, 0, 1])], [joint("hinge", axisZ=1)])
    [rate] = trace(rig, ["bodies.bob.yawRate"], 0.1)
    assert rate[-1] == pytest.approx(1 / 0.1 * 0.1)


def reel(rig, speed, steps):
    for _ in range(steps):
        rig["j.maxDistance"] += speed / 30
        rig.step(1 / 30)


@pytest.mark.parametrize("speed", [-0.25, 0.25])
@pytest.mark.parametrize("strength", [0, 50])
def test_a_rope_that_is_reeled_steadily_carries_the_weight(speed, strength):
    rig = machine([body(position=(0, 0, -4))], [joint("rope", maxDistance=4, yieldForce=strength)])
    reel(rig, speed, 20)
    rig["joints.j.peakForce"]
    reel(rig, speed, 2)
    assert rig["joints.j.tension"] == pytest.approx(2 * G, rel=1e-3)
    assert rig["joints.j.peakForce"] == pytest.approx(2 * G, rel=1e-3)
    assert rig["joints.j.velocity"] == pytest.approx(speed, rel=1e-3)
    assert rig["joints.j.maxDistance"] == pytest.approx(4 + speed * 22 / 30, abs=1e-12)


def test_a_rope_that_is_restored_while_reeling_goes_on_identically():
    rig = machine([body(position=(0, 0, -4))], [joint("rope", maxDistance=4)])
    reel(rig, -0.25, 3)
    saved = rig.component.save()
    reel(rig, -0.25, 1)
    expected = rig.component.save()
    rig.step(1 / 30)
    rig.component.restore(saved)
    reel(rig, -0.25, 1)
    assert rig.component.save() == expected


@pytest.mark.parametrize(("miss", "latches"), [(0.009, 1), (0.011, 0)])
def test_a_latch_catches_what_would_pass_it_between_two_sub_steps(miss, latches):
    bullet = body(position=(-0.1, miss, 0), initialSpeed=10)
    rig = machine([bullet], [joint("ball", latchReach=0.01)], gravity=0).run(0.3)
    assert rig["events.j.latch.count"] == latches
    assert rig["bodies.bob.x"] == pytest.approx(0 if latches else 2.9, abs=1e-6)


def test_joined_soft_faces_that_would_press_each_other_apart_are_refused():
    jelly = {"size": [0.2] * 3, "soft": {"young": 1e5}}
    pair = [body("a", (0.2, 0, 0), **jelly), body(**jelly)]
    with pytest.raises(ModelError, match=r"joint 'j': .* set `collideConnected = false`"):
        machine(pair, [joint("fixed", connected="a", collideConnected=True)])
