"""Tops and tumbling bodies on each path that steps them. The validation has the fastest cases."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from support.adapters import G
from support.joints import body, joint, machine, off_the_tree

MOMENTS = np.array([0.3, 0.5, 0.7])
POST = {"name": "post", "static": True, "position": [9, 0, 0]}
PATHS = {
    "native": {},
    "free on MuJoCo": {"others": [POST]},
    "ball joint": {"joints": [joint("ball")]},
    "locks": {"joints": [joint("generic", lockedAxes=["linX", "linY", "linZ"])]},
}


def spinning(spin, moments=MOMENTS, others=(), joints=(), **fields):
    bodies = [body(inertia=list(moments), initialSpin=spin, **fields), *others]
    return Scene(ground=False, gravity=0, bodies=bodies, joints=list(joints))


def energy_and_momentum(result, moments=MOMENTS):
    spins = np.column_stack([result[f"bodies.bob.{n}Rate"] for n in ("roll", "pitch", "yaw")])
    angles = np.column_stack([result[f"bodies.bob.{n}"] for n in ("yaw", "pitch", "roll")])
    return spins**2 @ moments / 2, Rotation.from_euler("ZYX", angles).apply(spins * moments)


def assert_conserved(result, moments=MOMENTS):
    energy, momentum = energy_and_momentum(result, moments)
    assert energy == pytest.approx(energy[0], rel=0.01)
    assert np.linalg.norm(momentum - momentum[0], axis=1).max() < 0.01 * np.linalg.norm(momentum[0])


@pytest.mark.parametrize("spin", [[2, 49, 2], [25, -30, 20], [3, 2, 3]], ids=str)
@pytest.mark.parametrize("path", PATHS)
def test_a_tumbling_body_keeps_its_energy_and_angular_momentum(path, spin):
    assert_conserved(spinning(spin, **PATHS[path]).simulate(4, 1 / 30))


@pytest.mark.parametrize("spin", [[2.2, -5.7, 5.1], [0.5, -0.9, 0.4]], ids=str)
@pytest.mark.parametrize("path", PATHS)
def test_so_does_a_slender_one_that_tumbles_slowly(path, spin):
    moments = np.array([0.77, 0.19, 0.89])
    assert_conserved(spinning(spin, moments, **PATHS[path]).simulate(10, 1 / 30), moments)


@pytest.mark.slow
def test_so_does_one_in_an_exported_fmu(tmp_path):
    export_fmu(spinning([2, 49, 2]), tmp_path / "block.fmu")
    assert_conserved(simulate_fmu(tmp_path / "block.fmu", 10, 1 / 30))


@pytest.mark.parametrize("path", ["native", "free on MuJoCo"])
def test_a_torque_on_a_fast_rotor_turns_its_angular_momentum_the_way_that_it_points(path):
    moments = np.array([0.02, 0.02, 0.03])
    scene = spinning([0, 0, 600], moments, torque=[3, 0, 0], **PATHS[path])
    _, momentum = energy_and_momentum(scene.simulate(1, 1 / 30), moments)
    assert momentum[-1] == pytest.approx([3, 0, 18], abs=0.02 * 3)


@pytest.mark.parametrize("held", [lambda rig: rig, off_the_tree], ids=["branch", "rows"])
def test_a_slender_top_precesses_at_its_closed_form(held):
    mass, arm, axial, spin = 2, 0.1, 0.002, 400
    # With its axis level, the rate is exactly m g l / (C ω).
    rate = mass * G * arm / (axial * spin)
    starts = {"initialSpin": [spin, 0, rate], "initialVelocity": [0, rate * arm, 0]}
    top = body(position=[arm, 0, 0], mass=mass, inertia=[axial, 0.01, 0.01], **starts)
    rig = held(machine([top], [joint("ball", localAnchorX=-arm)])).run(0.5)
    turned = math.atan2(rig["bodies.bob.y"], rig["bodies.bob.x"])
    assert turned == pytest.approx(rate * 0.5, rel=0.02)


def test_a_rotor_on_a_fixed_hinge_leaves_the_sub_step_alone():
    """A body in free fall is ahead by g × time × sub-step / 2, which shows the sub-step."""
    rotor = body(inertia=[0.1, 0.15, 0.1], initialSpin=[0, 5000, 0])
    rig = machine([rotor, body("stone")], [joint("hinge")]).run(1)
    assert rig["joints.j.angle"] == pytest.approx(5000)
    assert rig["bodies.stone.z"] == pytest.approx(-G / 2 * (1 + 1 / 240), rel=1e-9)


@pytest.mark.parametrize("path", ["native", "ball joint"])
def test_a_spin_beyond_the_shortest_sub_step_warns(path):
    with pytest.warns(RuntimeWarning, match="spins too fast.*lower `maxSubStep`"):
        result = spinning([2e4, 2e4, 0], **PATHS[path]).simulate(1 / 240, 1 / 240)
    assert "spins too fast" in str(result.attrs["warnings"])


def assert_keeps_its_energy(result):
    kinetic = result["energy.bodies.kinetic"].values
    total = kinetic + result["energy.bodies.potential"] + result["energy.bodies.elastic"]
    assert np.ptp(total.values) < 0.01 * kinetic.max()
    assert not result.attrs["warnings"]


@pytest.mark.parametrize(
    "line",
    [
        {"kind": "rope", "maxDistance": 0.5},
        {"kind": "spring", "restLength": 0.45, "stiffness": 2e5, "damping": 0},
    ],
    ids=lambda line: line["kind"],
)
def test_a_whirled_body_keeps_its_speed_though_it_does_not_spin(line):
    stone = {"mass": 1, "inertia": [1, 1, 1], "position": [0.5, 0, 0]}
    bodies = [{"name": "stone", "initialVelocity": [0, math.sqrt(5000), 0], **stone}]
    joints = [{"name": "sling", "body": "stone", **line}]
    result = Scene(ground=False, gravity=0, bodies=bodies, joints=joints).simulate(2, 1 / 30)
    assert_keeps_its_energy(result)
    # m v² / r
    assert result["joints.sling.tension"][-30:].mean() == pytest.approx(1e4, rel=0.01)


def bar(name, x, length, mass=1, **fields):
    shape = {"size": [length, 0.03, 0.03], "collides": False}
    return {"name": name, "mass": mass, "position": [x, 0, 0], **shape, **fields}


def pin(name, connected, x):
    return {"name": name, "kind": "hinge", "body": name, "connected": connected, "localAnchorX": x}


def test_a_double_pendulum_keeps_its_energy():
    bodies = [bar("upper", 0.2, 0.4), bar("lower", 0.6, 0.4)]
    joints = [pin("upper", "world", -0.2), pin("lower", "upper", -0.2)]
    assert_keeps_its_energy(Scene(ground=False, bodies=bodies, joints=joints).simulate(10, 1 / 30))


CRANK = bar("crank", 0, 0.2, mass=3, initialSpin=[0, 314, 0])
BORE = joint("prismatic", "bore", "piston", axis=[1, 0, 0])
LINKAGES = {
    "slider-crank": (
        [CRANK, bar("rod", 0.15, 0.2, mass=0.3), bar("piston", 0.25, 0.05, mass=0.5)],
        [pin("crank", "world", 0), pin("rod", "crank", -0.1), pin("piston", "rod", 0), BORE],
    ),
    "Scotch yoke": (
        [CRANK, bar("block", 0.05, 0.03, mass=0.1), bar("piston", 0.05, 0.05, mass=0.7)],
        [
            pin("crank", "world", 0),
            pin("block", "crank", 0),
            joint("prismatic", "slot", "block", connected="piston", axis=[0, 0, 1]),
            BORE,
        ],
    ),
}


@pytest.mark.parametrize("closing", range(4))
@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_linkage_coasts_at_3000_rpm_whichever_joint_closes_it(linkage, closing):
    bodies, joints = LINKAGES[linkage]
    joints = sorted(joints, key=lambda each: each is joints[closing])
    result = Scene(ground=False, gravity=0, bodies=bodies, joints=joints).simulate(1, 1 / 30)
    kinetic = result["energy.bodies.kinetic"].values
    assert np.ptp(kinetic) < 0.001 * kinetic[0]
    assert not result.attrs["warnings"]


def test_a_rotors_second_bearing_leaves_the_sub_step_alone():
    bearings = [joint("hinge"), joint("hinge", "second", localAnchorY=0.1)]
    rig = machine([body(initialSpin=[0, 50, 0]), body("stone")], bearings).run(1)
    assert rig["bodies.stone.z"] == pytest.approx(-G / 2 * (1 + 1 / 240), rel=1e-9)
