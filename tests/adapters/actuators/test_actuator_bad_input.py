"""Mistakes that would otherwise leave a machine doing the wrong thing quietly."""

import logging

import pytest

from shaftnet.fmus import FmuError, Scene
from shaftnet.fmus._scenes.scene import scene_summary
from support.actuators import SPACE, body, times, torque
from support.common import last, refusal

PART = [{"name": "p", "inertia": 1}]
HINGED = SPACE | {"bodies": [body("b")], "joints": [{"name": "j", "kind": "hinge", "body": "b"}]}
OAR = {"pivot": [0, 0, 0], "reach": [0, 2, 0], "arc": [-30, 45], "period": 2}
FIRING = {"over": {"sensor": "s"}, "profile": {"periodic": {}}}


def warnings_of(**keys):
    return "\n".join(scene_summary(Scene(**keys)).warnings)


@pytest.mark.parametrize(
    ("actuator", "message"),
    [
        (torque(magnitude=1e308), "no machine has this"),
        (torque(profile={"periodic": {"period": 1, "phase": 90}}), 'an angle as "90deg"'),
        (torque(**FIRING, instances=4, offset=180), 'an angle as "180deg"'),
        (torque(offset=1), "add `instances`"),
        ({"name": "a", "kind": "blade", "oar": OAR}, "arc: 45 rad is over a whole turn"),
    ],
)
def test_a_slip_is_refused(actuator, message):
    assert message in refusal(actuators=[actuator])


@pytest.mark.parametrize("kind", ["spin", "motor"])
def test_an_unlimited_drive_across_a_hinge_ends_the_run(kind, capsys, monkeypatch):
    # As in a program that has not set up logging.
    monkeypatch.setattr(logging.getLogger("shaftnet.fmus"), "propagate", False)
    drive = {"name": "a", "kind": kind, "node": "b", "axis": [0, 0, 1], "speed": 1}
    with pytest.raises(FmuError, match=r"actuator 'a' has no limit.* check its `axis`"):
        Scene(**HINGED, actuators=[drive]).simulate(0.1, 0.05)
    assert not capsys.readouterr().err


def test_a_forgotten_node_is_warned_of():
    with pytest.warns(RuntimeWarning, match="actuator 'a' moves nothing; add its `node`"):
        Scene(parts=PART, actuators=[torque()]).simulate(0.1, 0.1)


def test_an_actuator_that_is_used_needs_no_node():
    clock = torque(profile={"periodic": {"period": 1}})
    follower = torque("f", node="p", over={"phase": "a"})
    wire = {"from": "actuators.a.torque", "to": "p.torque"}
    assert "moves nothing" in warnings_of(parts=PART, actuators=[clock])
    assert not warnings_of(actuators=[clock])
    assert not warnings_of(parts=PART, actuators=[clock, follower])
    assert not warnings_of(parts=PART, actuators=[clock], connections=[wire])


def test_a_joint_as_a_node_is_told_to_take_a_part():
    assert 'add a part with joint = "j"' in warnings_of(**HINGED, actuators=[torque(node="j")])


def test_a_misspelt_output_is_called_one():
    binding = {"actuator": "a", "event": "parts.p.sped"}
    assert "no other FMU has this output" in warnings_of(
        parts=PART, actuators=[torque(node="p")], bindings=[binding]
    )


def test_a_break_is_matched_by_the_body_of_its_joint():
    joints = [{"name": "j", "kind": "fixed", "body": "b", "breakTorque": 0.5}]
    binding = {"actuator": "a", "event": "joint:break", "match": {"entity": "b"}, "as": "off"}
    actuators = [torque(node="b", axis=[0, 0, 1])]
    scene = Scene(**HINGED | {"joints": joints}, actuators=actuators, bindings=[binding])
    result = scene.simulate(0.2, 0.05)
    assert times(result, "a", "stop") == pytest.approx([0.05])
    assert last(result, "bodies.b.yawRate") == pytest.approx(0.05)
