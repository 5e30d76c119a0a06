"""Joints that hold the same motion twice share its load, whatever their order."""

from itertools import permutations

import numpy as np
import pytest
from typer.testing import CliRunner

from shaftnet._cli import app
from support.adapters import G
from support.joints import body, joint, machine


def load(rig, name, kind="force"):
    return np.array([rig[f"joints.{name}.{kind}{axis}"] for axis in "XYZ"])


@pytest.mark.parametrize("size", [0.01, 1, 50])
@pytest.mark.parametrize("order", [1, -1])
def test_a_gate_hangs_on_both_hinges_which_carry_its_moment_as_a_couple(order, size):
    hinges = [
        joint("hinge", name, axisZ=1, localAnchor=[-0.6 * size, 0, height * size])
        for name, height in (("upper", 0.4), ("lower", -0.4))
    ]
    rig = machine([body(mass=12, inertia=[size**2] * 3)], hinges[::order]).run(0.1)
    couple = 12 * G * 0.6 / 0.8
    assert load(rig, "upper") == pytest.approx([-couple, 0, 6 * G], rel=1e-3, abs=1e-6)
    assert load(rig, "lower") == pytest.approx([couple, 0, 6 * G], rel=1e-3, abs=1e-6)
    assert rig["joints.upper.torque"] < 1e-3 * couple * size


def clamps(*places, **fields):
    return [joint("fixed", f"at{n}", localAnchorX=x, **fields) for n, x in enumerate(places)]


def test_a_beam_off_centre_loads_its_clamps_by_the_lever_rule():
    rig = machine([body(mass=8)], clamps(-1, 3))
    forces = [rig["joints.at0.forceZ"], rig["joints.at1.forceZ"]]
    assert forces == pytest.approx([6 * G, 2 * G], rel=1e-3)


@pytest.mark.parametrize(("strength", "broken"), [(2.1 * G, 0), (1.9 * G, 3)])
def test_breaking_is_judged_on_the_shared_load(strength, broken):
    rig = machine([body(mass=6)], clamps(-1, 0, 1, breakForce=strength)).run(0.1)
    assert sum(rig[f"joints.at{n}.broken"] for n in range(3)) == broken


def test_the_share_follows_a_support_that_comes_and_goes():
    rig = machine([body(mass=6)], clamps(0, -1, 1))
    for is_on, share in ((0, 3), (1, 2)):
        rig["at0.active"] = is_on
        assert rig.run(0.05)["joints.at1.forceZ"] == pytest.approx(share * G, rel=1e-4)


def test_a_swinging_four_bar_shares_a_side_load_alike_in_any_order():
    bars = [body("left", [-1, 0, -0.5]), body("right", [1, 0, -0.5])]
    bars.append(body("seat", [0, 0, -1], initialVelocity=[1, 0, 0]))
    pins = [
        joint("hinge", "a", "left", localAnchorZ=0.5),
        joint("hinge", "b", "right", localAnchorZ=0.5),
        joint("hinge", "c", "seat", connected="left", localAnchorX=-1),
        joint("hinge", "d", "seat", connected="right", localAnchorX=1),
    ]
    found = []
    for order in list(permutations(pins))[::7]:
        rig = machine(bars, list(order))
        rig["seat.forceY"] = 30
        rig.run(0.1)
        found.append([load(rig, name, kind) for name in "abcd" for kind in ("force", "torque")])
        assert rig["joints.a.forceY"] + rig["joints.b.forceY"] == pytest.approx(-30)
    assert np.ptp(found, axis=0).max() < 0.02
    assert rig["joints.a.forceY"] == pytest.approx(-15, rel=0.1)


@pytest.mark.parametrize("first", range(3))
def test_three_bars_on_one_pin_carry_the_least_sum_of_squares(first):
    """With equally stiff bars at 45 degrees either side of a plumb one, that takes half."""
    bodies, joints = [body(mass=100)], []
    for n in np.roll([0, 1, 2], first).tolist():
        half = [(n - 1) / 2, 0, 0.5]
        bodies.append(body(f"bar{n}", half, mass=1e-3, inertia=[1e-2] * 3))
        joints += (
            joint("ball", f"top{n}", f"bar{n}", localAnchor=half),
            joint("ball", f"pin{n}", "bob", connected=f"bar{n}"),
        )
    rig = machine(bodies, joints).run(0.05)
    tensions = [rig[f"joints.top{n}.axial"] for n in range(3)]
    assert tensions == pytest.approx(50 * G * np.array([0.5**0.5, 1, 0.5**0.5]), rel=1e-3)


def test_check_names_only_the_joints_that_share(tmp_path):
    file = tmp_path / "shelf.toml"
    file.write_text("""ground = false
        bodies = [
          { name = "shelf", mass = 3, inertia = [1, 1, 1], position = [0, 0, 0] },
          { name = "lamp", mass = 1, inertia = [1, 1, 1], position = [0, 0, -1] },
        ]
        joints = [
          { name = "near", kind = "ball", body = "shelf", localAnchorX = -1 },
          { name = "far", kind = "ball", body = "shelf", localAnchorX = 1 },
          { name = "cord", kind = "ball", body = "lamp", connected = "shelf", localAnchorZ = 1 },
        ]""")
    output = CliRunner().invoke(app, ["check", str(file)]).output
    assert "joints 'near', 'far' are statically indeterminate" in output
    file.write_text(file.read_text().replace('"far", kind = "ball"', '"far", kind = "spring"'))
    assert "indeterminate" not in CliRunner().invoke(app, ["check", str(file)]).output


def test_a_node_that_is_off_its_pin_only_by_rounding_takes_the_members_axis():
    bodies = [body("node", [1e-9, 0, 1]), body()]
    pin = joint("ball", connected="node", localAnchorZ=1)
    rig = machine(bodies, [joint("fixed", "post", "node"), pin])
    assert rig["joints.j.connectedAxial"] == pytest.approx(2 * G)
