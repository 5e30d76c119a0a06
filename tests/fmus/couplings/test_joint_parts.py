"""Parts that move with a hinge or a slider."""

import math

import numpy as np
import pytest
from typer.testing import CliRunner

from shaftnet import ModelError, ShaftNetwork
from shaftnet._cli import app
from shaftnet.fmus import Scene
from support.common import EXAMPLES, refusal
from support.couplings import SPACE, Stepped, Z, body, both_masters, hinge, link, network, part


def geared(**motor):
    return {
        "parts": [part("motor", **{"inertia": 0.05} | motor), part("axle", joint="h")],
        "links": [link("gear", "motor", "axle", ratio=30)],
    }


@both_masters
@pytest.mark.parametrize("rate", [30, 60, 1000])
@pytest.mark.slow
def test_a_brake_on_a_hinge_between_free_bodies(master, rate):
    rig = Stepped(
        master,
        1 / rate,
        **SPACE,
        bodies=[body("a", initialSpin=[0, 0, 10]), body("b", moment=4, initialSpin=[0, 0, 0])],
        joints=[hinge("h", "a", connected="b")],
        parts=[part("disc", joint="h", brake=8)],
    )
    first, second = rig.run(1.1, "bodies.a.yawRate", "bodies.b.yawRate")
    times = np.arange(1, len(first) + 1) / rate
    assert first == pytest.approx(np.maximum(10 - 8 * times, 2), abs=1e-5)
    assert first + 4 * second == pytest.approx(10, abs=1e-9)
    assert rig["parts.disc.loss"] == pytest.approx(40, rel=1e-5)


@both_masters
@pytest.mark.parametrize("loaded", ["a.torqueZ", "axle.torque"])
def test_a_sudden_load_just_under_the_brakes_moves_nothing(master, loaded):
    keys = {"bodies": [body("a")], "joints": [hinge("h", "a")]}
    rig = Stepped(master, **SPACE, **keys, **geared(inertia=0.001, brake=1))
    rig.run(0.1)
    rig[loaded] = 29
    assert rig.run(0.3, "joints.h.angle", "parts.axle.angle") == pytest.approx(0, abs=1e-7)


@both_masters
def test_a_heavy_drive_stops_at_a_limit_and_leaves_it(master):
    keys = {"bodies": [body("a", moment=0.45)], "joints": [hinge("h", "a", limitMax=10)]}
    rig = Stepped(master, **SPACE, **keys, **geared(torque=2))
    [angle] = rig.run(1, "joints.h.angle")
    assert angle.max() == pytest.approx(math.radians(10), abs=1e-5)
    assert rig["parts.motor.speed"] == pytest.approx(0, abs=1e-3)
    assert rig["joints.h.limitForce"] == pytest.approx(-60, rel=1e-4)
    rig["motor.torque"] = -2
    [speed] = rig.run(0.5, "joints.h.velocity")
    assert np.diff(speed)[3:] * 30 == pytest.approx(-60 / 45.45, rel=1e-4)
    assert speed.min() > -0.5 * 60 / 45.45 * 1.1


@both_masters
@pytest.mark.parametrize("holder", ["yield", "wall"])
def test_a_light_damped_drive_does_not_ring_against_a_stuck_body(master, holder):
    arm = {"name": "a", "mass": 0.2, "size": [1, 0.1, 0.1], "position": [0.5, 0, 0]}
    wall = {"name": "w", "static": True, "size": [0.2, 0.2, 0.2], "position": [0.7, 0.2, 0]}
    stuck = {"yieldTorque": 70} if holder == "yield" else {}
    joints = [hinge("h", "a", localAnchor=[-0.5, 0, 0], **stuck)]
    drive = geared(inertia=1e-4, damping=0.01, torque=0.5)
    rig = Stepped(master, **SPACE, bodies=[arm, wall], joints=joints, **drive)
    rig.run(0.7)
    assert rig.run(0.3, "parts.axle.speed", "joints.h.velocity") == pytest.approx(0, abs=1e-3)


@both_masters
def test_a_crank_in_a_loop_meets_the_mass_of_its_slider(master):
    """The work done is the kinetic energy of motor, crank and slider; the rod is light."""
    rig = Stepped(
        master,
        1 / 120,
        **SPACE,
        bodies=[
            body("crank", moment=0.1),
            body("rod", [0.6, 0, 0], 1e-5, 1e-4),
            body("piston", [1, 0, 0], mass=20),
        ],
        joints=[
            hinge("h", "crank"),
            hinge("pin", "rod", connected="crank", localAnchor=[-0.4, 0, 0]),
            {"name": "bore", "kind": "prismatic", "body": "piston", "axis": [1, 0, 0]},
            hinge("wrist", "rod", connected="piston", localAnchor=[0.4, 0, 0]),
        ],
        **geared(inertia=1e-3, torque=0.1),
    )
    angle, spin, speed, motor = rig.run(
        1.2, "joints.h.angle", "joints.h.velocity", "joints.bore.velocity", "parts.motor.speed"
    )
    assert 20 * speed[-1] ** 2 > 0.5 * spin[-1] ** 2
    assert (1.0 * spin[-1] ** 2 + 20 * speed[-1] ** 2) / 2 == pytest.approx(3 * angle[-1], rel=0.01)
    assert motor == pytest.approx(30 * spin, abs=0.03)


@both_masters
def test_two_joints_of_one_arm_are_geared_together(master):
    rig = Stepped(
        master,
        **SPACE,
        bodies=[body("a"), body("b", [0, 0, 1], 2)],
        joints=[hinge("h", "a"), hinge("k", "b", connected="a")],
        parts=[part("p", joint="h", torque=11), part("q", joint="k")],
        links=[link("gear", "p", "q", ratio=2)],
    )
    lower, upper = rig.run(0.5, "joints.h.velocity", "joints.k.velocity")
    assert lower == pytest.approx(11 / (1 + 2 * 1.5**2) * np.arange(1, 16) / 30, rel=1e-6)
    assert upper == pytest.approx(lower / 2, rel=1e-6)


@both_masters
def test_a_rack_lifts_a_slider_and_its_brake_holds_it(master):
    keys = {
        "ground": False,
        "bodies": [body("a", mass=50)],
        "joints": [{"name": "h", "kind": "prismatic", "body": "a", "axis": Z}],
        "parts": [part("motor", inertia=0.05, torque=20), part("lift", joint="h")],
        "links": [link("rack", "motor", "lift", radius=0.02)],
    }
    rig = Stepped(master, **keys)
    rig.run(0.3)
    assert rig["joints.h.velocity"] == pytest.approx(
        0.3 * (1000 - 50 * 9.81) / (50 + 125), rel=1e-6
    )
    assert rig["parts.lift.speed"] == pytest.approx(rig["joints.h.velocity"], rel=1e-6)
    rig["motor.torque"], rig["motor.brake"] = 0, 15
    rig.run(0.3)
    assert np.ptp(rig.run(0.3, "joints.h.travel")) < 1e-9
    result = Scene(**keys).simulate(duration=0.1, step=0.1)
    assert result["parts.lift.speed"].attrs["units"] == "m/s"


def test_a_drive_starts_at_its_joints_speed_and_runs_free_once_that_is_off():
    keys = {"bodies": [body("a", moment=45, initialSpin=[0, 0, 2])], "joints": [hinge("h", "a")]}
    rig = Stepped("ordered", **SPACE, **keys, **geared(torque=3))
    assert rig["parts.motor.speed"] == pytest.approx(60)
    assert np.diff(rig.run(0.2, "parts.motor.speed")[0]) * 30 == pytest.approx(30)
    rig["h.active"] = 0
    motor, spin = rig.run(0.2, "parts.motor.speed", "bodies.a.yawRate")
    assert np.diff(motor)[1:] * 30 == pytest.approx(60, rel=1e-4)
    assert spin == pytest.approx(2.2)


def test_a_part_that_cannot_have_its_joint_says_why_and_turns_alone():
    def spun(name, joint):
        return part(name, joint=joint, inertia=2, torque=6)

    rig = Stepped(
        "ordered",
        **SPACE,
        bodies=[body("a"), body("b")],
        joints=[hinge("h", "a"), {"name": "ball", "kind": "ball", "body": "b"}],
        parts=[spun("first", "h"), spun("second", "h"), spun("third", "ball"), spun("fourth", "a")],
        networks=[network("other", spun("fifth", "h"))],
    )
    rig.run(0.1)
    parts = ["parts.first", "parts.second", "parts.third", "parts.fourth", "other.parts.fifth"]
    assert [rig[f"{name}.problem"] for name in parts] == [0, 5, 4, 4, 5]
    assert [rig[f"{name}.speed"] for name in parts] == pytest.approx([0.6, 0.3, 0.3, 0.3, 0.3])


def test_bad_joint_parts_are_refused():
    keys = {"bodies": [body("a")], "joints": [hinge("hub", "a")]}
    assert "no such joint; did you mean `hub`" in refusal(**keys, parts=[part("p", joint="hubb")])
    assert "cannot turn" in refusal(**keys, parts=[part("p", joint="hub", mass=2)])
    precise = refusal(**keys, parts=[part("p", joint="hub")], method="precise")
    assert "cannot work with body port 'hub'" in precise
    assert "a scene adds this itself" in refusal(**keys, networks=[network("n", bodyPorts=[])])
    with pytest.raises(ModelError, match="no such joint; a scene has them"):
        ShaftNetwork([part("p", joint="hub")])


def test_check_lists_a_scenes_joints_winches_meshes_and_actuators():
    def rows(name):
        printed = CliRunner().invoke(app, ["check", str(EXAMPLES / name)]).stdout
        return [line.split() for line in printed.splitlines()]

    crane = rows("crane.toml")
    assert ["slewing", "hinge", "jib", "mast"] in crane
    assert ["rope", "drumAxle", "hook"] in crane
    assert ["slewRing", "internal", "pinion", "ring"] in crane
    hoist = "reflected inertia at hoist: 0.05 kg.m2, plus the bodies that move with barrel"
    assert hoist.split() in crane
    assert ["left", "blade", "boat"] in rows("rowing-boat.toml")
