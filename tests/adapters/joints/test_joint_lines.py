"""Ropes, springs and rails."""

import math

import numpy as np
import pytest

from support.adapters import G
from support.joints import body, joint, machine, trace

H = 1 / 240
SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]


def hanging(kind, depth=2, **fields):
    return machine([body(position=[0, 0, -depth])], [joint(kind, **fields)])


def test_a_slack_rope_catches_its_load_without_a_bounce():
    rig = hanging("rope", maxDistance=2.5)
    length, tension, peak = trace(
        rig, [f"joints.j.{n}" for n in ("length", "tension", "peakForce")], 1
    )
    assert not tension[:18].any()
    assert length[20:] == pytest.approx(2.5, abs=1e-6)
    assert tension[-1] == peak[-1] == pytest.approx(2 * G)
    assert peak.max() > 2 * math.sqrt(2 * G * 0.5) / H / 2


def test_a_peak_lasts_until_it_is_read():
    rig = hanging("rope", maxDistance=2.5).run(1)
    assert rig["joints.j.peakForce"] > 500
    assert rig.run(0.1)["joints.j.peakForce"] == pytest.approx(2 * G)


@pytest.mark.parametrize(
    ("fields", "speed"), [({}, 3), ({"yieldForce": 60, "reelSpeed": 1.5}, 1.5)]
)
def test_a_shortened_rope_reels_in_and_arrives(fields, speed):
    rig = hanging("rope", 4, maxDistance=4, **fields)
    rig["j.maxDistance"] = 2
    length, rate = trace(rig, ["joints.j.length", "joints.j.velocity"], 2)
    assert rate.min() == pytest.approx(-speed, rel=1e-5)
    assert [length.min(), length[-1]] == pytest.approx([2, 2], abs=2e-4)


def test_an_overloaded_winch_pays_out_and_holds_from_there():
    rig = hanging("rope", maxDistance=2, yieldForce=30)
    rig["j.maxDistance"], rig["bob.forceZ"] = 1, -20
    assert rig.run(0.3)["joints.j.slipping"]
    assert rig["joints.j.tension"] == pytest.approx(30)
    rig["bob.forceZ"] = 0
    assert not rig.run(0.8)["joints.j.slipping"]
    out, back = (2 * G - 10) / 2, (30 - 2 * G) / 2
    fallen = out * 0.3**2 / 2 * (1 + out / back)
    assert rig["joints.j.maxDistance"] == pytest.approx(2 + fallen, abs=1e-3)
    assert rig["joints.j.length"] == pytest.approx(rig["joints.j.maxDistance"], abs=1e-6)


def test_a_spring_has_its_own_defaults_and_a_live_rest_length():
    rig = hanging("spring")
    (length,) = trace(rig, ["joints.j.length"], 1)
    t, damped = np.arange(1, 61) / 60 + H / 2, math.sqrt(50 - 2.5**2)
    ringing = np.exp(-2.5 * t) * (np.cos(damped * t) + 2.5 / damped * np.sin(damped * t))
    assert length == pytest.approx(2 + 2 * G / 100 * (1 - ringing), abs=1e-4)
    rig["j.restLength"], rig["j.damping"] = 1, 28
    rig.run(0.1)
    rig["j.restLength"] = -1
    assert rig.run(2)["joints.j.length"] == pytest.approx(1 + 2 * G / 100, abs=1e-4)


def test_a_spring_far_too_stiff_for_the_step_is_stable():
    rig = hanging("spring", stiffness=1e10, damping=1e7).run(0.5)
    assert rig["joints.j.tension"] == pytest.approx(2 * G, rel=1e-3)


def slope(friction=0.0, **fields):
    """A 3-4-5 slope, with the body at its top."""
    return machine(
        [body()], [joint("rail", path=[[0, 0, 0], [4, 0, -3]], friction=friction, **fields)]
    )


@pytest.mark.parametrize("friction", [0, 0.5, 0.76])
def test_rail_friction_is_a_share_of_the_holding_force(friction):
    rig = slope(friction).run(0.5)
    rate = G * max(0.6 - 0.8 * friction, 0)
    assert rig["joints.j.speed"] == pytest.approx(rate * 0.5, rel=1e-5, abs=1e-8)
    assert rig["joints.j.frictionForce"] == pytest.approx(2 * (rate - 0.6 * G), abs=1e-5)


def test_a_capped_end_holds_the_point():
    rig = slope().run(1.5)
    assert rig["joints.j.progress"] == pytest.approx(5, abs=1e-6)
    assert (rig["joints.j.atEnd"], rig["joints.j.onPath"]) == (2, 1)


def test_an_open_end_lets_go_until_reattached():
    rig = slope(ends="open").run(1.5)
    assert (rig["joints.j.left"], rig["joints.j.onPath"], rig["joints.j.broken"]) == (2, 0, 0)
    assert rig["events.j.leave.value"] == pytest.approx(math.sqrt(2 * G * 3), rel=5e-3)
    rig["j.reattach"], rig["j.motorMode"], rig["j.motorVelocity"] = 1, 1, -2
    rig.run(0.5)
    assert (rig["joints.j.left"], rig["joints.j.onPath"]) == (0, 1)
    assert rig["joints.j.progress"] == pytest.approx(4, abs=1e-5)
    assert rig["joints.j.railMotorForce"] == pytest.approx(-2 * G * 0.6)


def test_a_position_motor_brings_the_point_along_a_bend():
    fields = {"path": SQUARE, "motorMode": "position", "motorTarget": 1.7}
    rig = machine([body()], [joint("rail", **fields)]).run(1.6)
    assert rig["joints.j.progress"] == pytest.approx(1.7, abs=1e-4)
    assert rig["joints.j.offset"] < 1e-6


@pytest.mark.parametrize("speed", [3.1, -3.1])
def test_corners_take_no_energy(speed):
    bodies = [body(position=[0.5, 0, 0], initialVelocity=[speed, 0, 0])]
    rig = machine(bodies, [joint("rail", path=SQUARE, closed=True, curve="linear")]).run(2.7)
    assert rig["joints.j.speed"] == pytest.approx(speed, rel=1e-4)
    assert rig["joints.j.laps"] == math.copysign(2, speed)


def test_a_bend_reads_its_curvature_and_pull():
    angles = np.linspace(0, math.tau, 48, endpoint=False)
    circle = np.column_stack([2 * np.cos(angles), 2 * np.sin(angles), 0 * angles])
    bodies = [body(position=[2.3, 0, 0.2], initialVelocity=[0, 3, 0])]
    rig = machine(bodies, [joint("rail", path=circle, closed=True)])
    assert [rig["bodies.bob.x"], rig["bodies.bob.z"]] == pytest.approx([2, 0], abs=1e-9)
    rig.run(0.5)
    names = ("length", "curvature", "localForceX", "localForceY", "localForceZ", "normalX")
    expected = [4 * math.pi, 0.5, 0, 9, 2 * G, -math.cos(0.75)]
    assert [rig[f"joints.j.{name}"] for name in names] == pytest.approx(
        expected, rel=3e-3, abs=1e-3
    )


def test_a_rail_moves_with_its_body():
    """A bead on a spinning wire flies out as cosh."""
    bodies = [
        body("wire", initialSpin=[0, 0, 2]),
        body(position=[0.1, 0, 0], initialVelocity=[0, 0.2, 0]),
    ]
    joints = [
        joint("hinge", "hub", "wire", axis=[0, 0, 1], motorMode="velocity", motorVelocity=2),
        joint("rail", connected="wire", path=[[0, 0, 0], [5, 0, 0]]),
    ]
    rig = machine(bodies, joints).run(1)
    assert rig["joints.j.progress"] == pytest.approx(0.1 * math.cosh(2), rel=1e-4)


def test_a_car_on_two_bogies_is_drawn_on_to_its_track():
    track = {"path": [[-5, 0, 0], [5, 0, 0]]}
    joints = [joint("rail", n, localAnchor=[x, 0, 0], **track) for n, x in (("j", 1), ("k", -0.5))]
    rig = machine([body(position=[0, 0, 0.1])], joints).run(0.6)
    assert rig["bodies.bob.z"] == pytest.approx(0, abs=1e-6)
    assert rig["joints.k.forceZ"] == pytest.approx(2 * G * 2 / 3, rel=1e-5)
