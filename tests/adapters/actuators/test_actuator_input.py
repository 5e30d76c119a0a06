"""Bad declarations are refused with their cause and their hint."""

import datetime

import pytest

from shaftnet.fmus import Scene
from support.actuators import SPACE, body, torque
from support.common import refusal

PARTS = [{"name": "shaft", "inertia": 1}]
SPIN = {"name": "a", "kind": "spin", "node": "shaft", "speed": 1}
FORCE = torque(kind="force", node="box", dir=[1, 0, 0])
OAR = {"pivot": [0, 0, 0], "reach": [0, 0, 2], "arc": [0, 1], "period": 2}


@pytest.mark.parametrize(
    ("actuator", "words"),
    [
        (torque(kind="torq"), "did you mean `torque`"),
        (torque(speed=3), "speed = 3: unknown field"),
        (SPIN | {"speed": "30rmp"}, "`rmp` is not a known unit"),
        (SPIN | {"speed": "1e999rpm"}, "finite"),
        (SPIN | {"mode": ["unstoppable", "jammable"]}, "cannot jam"),
        (SPIN | {"mode": "jammable"}, "`maxTorque` is missing"),
        (SPIN | {"rampUp": 1}, "make it switchable"),
        (torque(profile={"periodic": {}}), "`period` is missing"),
        (torque(profile={"periodic": {"period": 1, "duty": 2}}), "at most 1"),
        (torque(profile={"delay": {"after": 1, "inner": {"for": {}}}}), "`duration` is missing"),
        (torque(profile={"curve": {"keys": [[1, 0], [1, 1]]}}), "rising places"),
        (torque(profile={"pulse": {"period": 2}}, over={"sensor": "s"}), "it is 1 cycle"),
        (torque(profile={"curve": {"keys": [[0, 0], [720, 1]]}}, over={"angle": "shaft"}), "720"),
        (torque(over={"sensor": "s", "phase": "b"}), "give one of `angle`"),
        (torque(over={"phase": "a"}), "leads back"),
        (torque(over={"phase": "b"}), "no such actuator"),
        (torque(instances=2), "add `offset`"),
        (torque(instances=1.5), "whole number"),
        (FORCE | {"node": "shaft"}, "is a part, which only turns"),
        (FORCE | {"dir": [0, 0, 0]}, "some length"),
        (FORCE | {"dir": {"frame": "bx", "v": [1, 0, 0]}}, "did you mean `box`"),
        (FORCE | {"point": "tip"}, "no such body or marker"),
        (FORCE | {"point": "world"}, "is not on its node"),
        (torque(node="box"), "`axis` is missing"),
        (torque(node="shaft", over={"angle": "box"}), "add the `axis`"),
        ({"name": "a", "kind": "motor", "speed": 1}, "add `inertia`"),
        ({"name": "a", "kind": "blade", "node": "box", "oar": OAR}, "lies along `axis`"),
    ],
)
def test_a_bad_actuator_is_refused(actuator, words):
    assert words in refusal(**SPACE, parts=PARTS, bodies=[body("box")], actuators=[actuator])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"commands": [{"at": 1, "actuator": "a", "do": "off"}]}, 'add "switchable"'),
        ({"commands": [{"at": 1, "actuator": "b", "do": "off"}]}, "command 1: actuator = 'b'"),
        ({"commands": [{"at": 1, "actuator": "a"}]}, "it does nothing"),
        ({"zones": [{"name": "z", "radius": 1}]}, "`position` and a `radius`"),
        ({"actuators": [SPIN, SPIN]}, "used 2 times"),
        ({"actuators": [SPIN, SPIN | {"name": "b"}]}, "2 spins turn 'shaft'"),
        ({"parts": [{"name": "shaft", "drivenSpeed": 1}]}, "immovable"),
        ({"bodies": [body("shaft", position=[0, 0, 1])]}, '"bodies.shaft" or "parts.shaft"'),
    ],
)
def test_a_bad_scene_is_refused(keys, words):
    spin = SPIN | {"axis": [0, 0, 1]}
    assert words in refusal(**{"parts": PARTS, "actuators": [spin]} | keys)


def test_a_missing_node_is_reported_and_the_rest_run():
    actuators = [torque(node="shaf", profile={"ramp": {"time": 1}}), torque("b", node="shaft")]
    actuators.append(torque("c", node="shaft", over={"phase": "a"}))
    bindings = [{"actuator": "b", "action": datetime.date(2030, 1, 1)}]
    with pytest.warns(RuntimeWarning) as warned:
        result = Scene(parts=PARTS, actuators=actuators, bindings=bindings).simulate(1, 0.5)
    assert "did you mean `shaft`" in str(warned[0].message)
    assert "binding 1 does nothing: action = " in str(warned[2].message)
    assert [result[f"actuators.{name}.error"][-1] for name in "abc"] == [1, 0, 1]
    assert result["parts.shaft.speed"][-1] == pytest.approx(1)
