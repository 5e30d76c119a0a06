"""An actuator's live sizes, the events of hosts and parts, and an oar's pose."""

import math

import numpy as np
import pytest

from shaftnet import ModelError
from shaftnet.adapters import stroke_pose
from shaftnet.fmus import Scene
from support.common import last

STEP = 1 / 20
DISC = {"name": "disc", "inertia": 2}
SLED = {"name": "sled", "mass": 2, "inertia": [2, 2, 2], "position": [0, 0, 0]}
FREE = {"ground": False, "gravity": 0, "bodies": [SLED]}
PUSH = {"name": "push", "node": "sled", "kind": "force", "dir": [1, 0, 0], "magnitude": 4}
OAR = {"pivot": [0, 1, 0], "reach": [0, 2, 0], "arc": [-0.5, 0.5], "period": 2, "lift": 0.3}


def after(time, before, then):
    return lambda t: then if t > time - 1e-9 else before


def test_a_new_magnitude_takes_effect_at_its_time():
    inputs = {"push.magnitude": after(0.5, 4, -10), "push.at": 0.73}
    result = Scene(**FREE, actuators=[PUSH]).simulate(1, STEP, inputs)
    assert last(result, "bodies.sled.speed") == pytest.approx((4 * 0.73 - 10 * 0.27) / 2)


def test_a_magnitude_follows_an_expression():
    result = Scene(**FREE, actuators=[PUSH | {"magnitude": "8 * (time > 0.49)"}]).simulate(1, STEP)
    # The actuators get it one step late.
    assert last(result, "bodies.sled.speed") == pytest.approx(4 * (0.5 - STEP))


@pytest.mark.parametrize("kind", [{"kind": "motor"}, {"kind": "spin", "mode": "jammable"}])
@pytest.mark.parametrize("on_body", [False, True])
def test_a_motors_speed_and_torque_limit_are_live(kind, on_body):
    where = {"node": "sled", "axis": [0, 0, 1]} if on_body else {"node": "disc"}
    motor = {"name": "m", "speed": 50, "maxTorque": 4} | kind | where
    scene = Scene(**(FREE if on_body else {"parts": [DISC]}), actuators=[motor])
    inputs = {"m.maxTorque": after(0.5, 4, 20), "m.speed": after(1, 50, 3)}
    speeds = scene.simulate(1.5, STEP, inputs)["actuators.m.speed"].values
    assert speeds[[10, 20, 30]] == pytest.approx([1, 6, 3], rel=1e-5)


def test_a_motor_with_no_limit_can_be_given_one_but_no_negative_one():
    scene = Scene(
        parts=[DISC], actuators=[{"name": "m", "kind": "motor", "node": "disc", "speed": 9}]
    )
    assert last(scene.simulate(1, STEP, {"m.maxTorque": 6}), "parts.disc.speed") == pytest.approx(3)
    with pytest.raises(ModelError, match="give 0 or more"):
        scene.simulate(1, STEP, {"m.maxTorque": -1})


def test_an_unstoppable_spin_keeps_its_angle_when_its_speed_changes():
    spin = {"name": "s", "kind": "spin", "node": "disc", "speed": 3, "initialAngle": 1}
    result = Scene(parts=[DISC], actuators=[spin]).simulate(2, STEP, {"s.speed": after(1, 3, -7)})
    time = result["time"].values
    angle = 1 + 3 * np.minimum(time, 1) - 7 * np.maximum(time - 1, 0)
    assert result["parts.disc.angle"].values == pytest.approx(angle, abs=1e-9)


def test_a_setting_gives_way_to_another_variable_of_its_name():
    source = {"name": "m", "part": "disc", "maxTorque": 1, "demand": 1}
    idle = {"name": "m", "kind": "motor", "node": "disc", "speed": 1, "on": False}
    scene = Scene(parts=[DISC], motors=[source], actuators=[idle])
    assert last(scene.simulate(1, STEP, {"m.maxTorque": 8}), "parts.disc.speed") == pytest.approx(4)


def notified(name, **fields):
    match = {"entity": "crew", "name": name}
    return {"actuator": "push", "event": "anim:notify", "match": match, "as": "set"} | fields


def test_a_hosts_notifies_are_inputs():
    bindings = [notified("dig", value=2), notified("rest", value=0)]
    scene = Scene(**FREE, actuators=[PUSH | {"command": 0}], bindings=bindings)
    inputs = {"notifies.crew.dig": after(0.2, 0, 1), "notifies.crew.rest": after(0.7, 0, 1)}
    assert last(scene.simulate(1, STEP, inputs), "bodies.sled.speed") == pytest.approx(2)


def test_a_notify_needs_its_entity_and_name():
    scene = Scene(**FREE, actuators=[PUSH], bindings=[notified("dig", match={"name": "dig"})])
    with pytest.warns(RuntimeWarning, match="give just an `entity` and the notify's `name`"):
        scene.simulate(STEP, STEP)


@pytest.mark.parametrize(("torque", "pushed_for"), [(10, 1.5), (0, 2), (40, 2)])
def test_a_part_stalls_when_it_is_driven_and_stays_at_rest(torque, pushed_for):
    trip = {"actuator": "push", "event": "machine:stall", "match": {"element": "disc"}, "as": "off"}
    scene = Scene(**FREE, parts=[DISC | {"brake": 30}], actuators=[PUSH], bindings=[trip])
    # It is first seen at the end of the step that it starts in.
    result = scene.simulate(2, STEP, {"disc.torque": after(1 - STEP, 0, torque)})
    assert last(result, "bodies.sled.speed") == pytest.approx(2 * pushed_for)
    assert ("disc" in result["events.source"].values) == (pushed_for < 2)


def test_an_oars_pose_follows_its_arc_and_lifts_in_the_recovery():
    assert stroke_pose(OAR, 0).point == pytest.approx((2 * math.sin(0.5), 1 + 2 * math.cos(0.5), 0))
    # Half a cosine over 1 rad in 0.8 s, at a reach of 2 m.
    point, velocity, normal = stroke_pose(OAR, 0.4)
    assert (*point, *normal) == pytest.approx((0, 3, 0, -1, 0, 0))
    assert velocity == pytest.approx((-2 * math.pi / 2 / 0.8, 0, 0))
    point, _, normal = stroke_pose(OAR, 2 + 1.4)
    assert (*point, *normal) == pytest.approx((0, 3, 0.3, 0, 0, 1))


@pytest.mark.parametrize(
    ("oar", "time", "message"),
    [(OAR | {"drive": 1}, 0, "drive = 1"), (OAR, math.nan, "time = nan"), ([], 0, "as a dict")],
)
def test_a_bad_oar_or_time_is_refused(oar, time, message):
    with pytest.raises(ModelError, match=message):
        stroke_pose(oar, time)
