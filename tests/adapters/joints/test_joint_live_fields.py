"""Every field is an input, whether or not the scene states it, and a bad value is held off."""

import math

import numpy as np
import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene
from support.adapters import G
from support.joints import body, joint, machine


def test_an_unstated_spring_can_be_given_to_a_hinge():
    rig = machine([body(initialSpin=[0, 1, 0])], [joint("hinge")])
    rig["j.stiffness"] = 16
    assert rig.run(0.5)["joints.j.angle"] == pytest.approx(math.sin(4 * 0.5) / 4, rel=0.01)


def test_an_unstated_remote_anchor_starts_where_it_is_and_can_be_moved():
    rig = machine([body(position=[1, 2, 3])], [joint("fixed", localAnchorX=0.5)])
    assert [rig[f"j.remoteAnchor{axis}"] for axis in "XYZ"] == [1.5, 2, 3]
    rig["j.remoteAnchorZ"] = 3.2
    rig.run(1)
    assert [rig[f"bodies.bob.{axis}"] for axis in "xyz"] == pytest.approx([1, 2, 3.2], abs=1e-6)
    rig["j.remoteAnchorZ"] = 3
    rig.run(1)
    assert [rig[f"bodies.bob.{axis}"] for axis in "xyz"] == pytest.approx([1, 2, 3], abs=1e-6)


def test_an_unstated_axis_takes_a_motor_and_a_limit():
    rig = machine([body()], [joint("generic", axis=[1, 0, 0])])
    rig["j.linX.motorMode"], rig["j.linX.motorVelocity"], rig["j.linZ.limitMin"] = 1, 2, -0.3
    rig.run(0.5)
    assert (rig["bodies.bob.x"], rig["bodies.bob.z"]) == pytest.approx((1, -0.3), abs=1e-5)


def test_a_part_keeps_the_name_that_it_shares_with_its_hinge():
    parts = [{"name": "j", "joint": "j"}]
    scene = Scene(ground=False, bodies=[body()], joints=[joint("hinge")], parts=parts)
    result = scene.simulate(0.5, 1 / 60, {"j.torque": 0.2, "bodies.j.damping": 0})
    assert result["joints.j.velocity"][-1] == pytest.approx(1, rel=1e-3)


def test_a_load_is_handed_to_another_body_and_a_saved_state_takes_it_back():
    lift = {"axis": [0, 0, 1], "motorMode": "velocity", "motorVelocity": 0.5}
    bodies = [body(position=[1, 0, 0]), body("hand")]
    rig = machine(bodies, [joint("fixed"), joint("prismatic", "lift", "hand", **lift)]).run(0.2)
    saved = rig.component.save()
    rig["j.connected"] = 2
    assert rig.run(0.4)["bodies.bob.z"] == pytest.approx(0.2, abs=1e-3)
    assert rig["joints.lift.motorForce"] == pytest.approx(4 * G, rel=1e-4)
    rig.component.restore(saved)
    assert rig.run(0.4)["bodies.bob.z"] == pytest.approx(0, abs=1e-9)


def test_a_rope_is_moved_to_a_marker():
    hook = {"name": "hook", "body": "world", "position": [0, 0, 1]}
    rig = machine([body()], [joint("rope", maxDistance=2)], markers=[hook])
    rig["j.connected"] = 2
    assert rig.run(1)["bodies.bob.z"] == pytest.approx(-1, abs=1e-4)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("yieldForce", -5, "give 0 or more"),
        ("reelSpeed", 0, "give more than 0"),
        ("maxDistance", -1, "give more than 0"),
        ("connected", 1, "both of its ends are on 'bob'"),
        ("connected", 7, "give 0 for the world"),
    ],
)
def test_a_bad_value_warns_once_and_a_sound_one_beside_it_is_taken(field, value, cause):
    rope = joint("rope", maxDistance=1, yieldForce=100)
    scene = Scene(ground=False, bodies=[body(position=[0, 0, -1])], joints=[rope])
    inputs = {f"j.{field}": value, "j.breakForce": ([0, 1], [4 * G, 5 * G])}
    with pytest.warns(RuntimeWarning, match=f"joint 'j': .*{cause}.*`{field}` keeps") as given:
        result = scene.simulate(0.2, 0.1, inputs)
    assert len(given) == 1
    assert cause in result.attrs["warnings"]
    assert result["bodies.bob.z"][-1] == pytest.approx(-1, abs=1e-5)
    assert result["joints.j.load"][-1] == pytest.approx(2 / 4.1, rel=1e-4)


def test_a_point_put_back_at_an_open_end_stays_until_it_has_moved_in():
    rig = machine([body()], [joint("rail", path=[[0, 0, 0], [1, 0, -0.5]], ends="open")]).run(1)
    assert not rig["joints.j.onPath"]
    rig["j.reattach"] = 1
    rig.run(0.5)
    assert rig["joints.j.onPath"]
    assert rig["joints.j.progress"] == pytest.approx(np.hypot(1, 0.5), abs=1e-5)
    rig["j.motorMode"], rig["j.motorVelocity"] = 1, -1
    rig.run(0.2)
    rig["j.motorMode"] = 0
    assert not rig.run(1.5)["joints.j.onPath"]


def test_an_axis_is_freed_and_locked_again_and_a_saved_state_keeps_its_locks():
    held = ["linX", "linY", "linZ", "angX", "angY", "angZ"]
    rig = machine([body()], [joint("generic", axis=[1, 0, 0], lockedAxes=held)]).run(0.1)
    saved = rig.component.save()
    rig["j.linZ.locked"] = 0
    assert rig.run(0.2)["bodies.bob.velocityZ"] == pytest.approx(-G * 0.2, rel=1e-4)
    rig["j.linZ.locked"] = 1
    assert rig.run(1)["bodies.bob.z"] == pytest.approx(0, abs=1e-6)
    assert rig["joints.j.force"] == pytest.approx(2 * G, rel=1e-4)
    rig["j.linZ.locked"] = 0
    rig.run(0.1).component.restore(saved)
    assert rig.run(0.2)["bodies.bob.z"] == pytest.approx(0, abs=1e-6)


def test_a_locked_axis_holds_against_its_motor_and_then_follows_it():
    motors = {"angZ": {"mode": "velocity", "velocity": 2}}
    keys = {"axis": [1, 0, 0], "lockedAxes": ["linX", "linY", "linZ"], "axisMotors": motors}
    rig = machine([body()], [joint("generic", **keys)])
    rig["j.angX.locked"] = rig["j.angY.locked"] = rig["j.angZ.locked"] = 1
    assert rig.run(0.2)["joints.j.angZ.angle"] == pytest.approx(0, abs=1e-6)
    rig["j.angZ.locked"] = 0
    assert rig.run(2)["joints.j.angZ.angle"] == pytest.approx(4, rel=1e-4)


@pytest.mark.parametrize(("stated", "code"), [("capped", 1), ("open", 0)])
def test_a_rails_ends_are_opened_and_capped(stated, code):
    rig = machine([body()], [joint("rail", path=[[0, 0, 0], [1, 0, -1]], ends=stated)]).run(0.2)
    rig["j.ends"] = code
    assert rig.run(1)["events.j.leave.count"] == code
    assert rig["joints.j.atEnd"] == 2 * (1 - code)


def test_a_path_is_closed_and_straightened():
    path = [[0, 0, 0], [3, 0, 0], [3, 4, 0]]
    rig = machine([body()], [joint("rail", path=path, motorMode="velocity", motorVelocity=10)])
    rig["j.closed"] = rig["j.curve"] = 1
    assert rig.run(1.3)["joints.j.length"] == pytest.approx(12)
    assert (rig["bodies.bob.x"], rig["bodies.bob.y"]) == pytest.approx((1, 0), abs=0.02)


def test_a_path_that_cannot_be_closed_stays_open():
    rig = machine([body()], [joint("rail", path=[[0, 0, 0], [1, 0, 0]])])
    rig["j.closed"] = 1
    with pytest.warns(RuntimeWarning, match="give at least 3.*`closed` keeps"):
        assert not rig.run(0.1)["joints.j.closed"]


def test_a_region_takes_other_particles_and_holds_them_where_they_are():
    jelly = body(size=[0.4, 0.4, 0.4], soft={"particles": [2, 2, 2], "young": 1e4})
    top = {"box": {"min": [-0.5, -0.5, 0.4], "max": [0.5, 0.5, 0.5]}}
    rig = machine([jelly], [joint("fixed", region=top)], gravity=0).run(0.05)
    saved = rig.component.save()
    rig["j.region.minZ"], rig["j.region.maxZ"] = -0.5, -0.4
    assert rig.run(0.05)["joints.j.z"] == pytest.approx(-0.2, abs=1e-6)
    assert rig["bodies.bob.z"] == pytest.approx(0, abs=1e-6)
    rig.component.restore(saved)
    assert rig.run(0.05)["joints.j.z"] == pytest.approx(0.2, abs=1e-6)
    rig["j.region.maxZ"] = 0.1
    with pytest.warns(RuntimeWarning, match="its box holds no particle.*`region.maxZ` keeps"):
        assert rig.run(0.05)["joints.j.z"] == pytest.approx(0.2, abs=1e-6)


@pytest.mark.parametrize(
    ("field", "cure"),
    [
        ("kind", "cannot change during a run; state a second joint"),
        ("body", "cannot change during a run; state a second joint"),
        ("path", "move its `connected` body"),
        ("lockedAxes", "as `j.linX.locked`"),
        ("region", "as `j.region.minX`"),
    ],
)
def test_a_field_that_is_no_input_says_what_to_do(field, cure):
    scene = Scene(ground=False, bodies=[body()], joints=[joint("generic")])
    with pytest.raises(ModelError, match=cure):
        scene.simulate(0.1, 0.1, {f"j.{field}": 1})
