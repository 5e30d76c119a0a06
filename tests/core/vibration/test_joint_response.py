"""A Cardan joint's second order in the forced response."""

import math

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.studies import track_orders

BEND = math.radians(8)
Q = math.tan(BEND / 2) ** 2
JOINT = {"name": "joint", "kind": "cardan", "a": "a", "b": "b", "bend": BEND}
DRIVEN = {"name": "a", "drivenSpeed": 50}


def test_a_driven_joint_swings_an_inertia():
    net = ShaftNetwork([DRIVEN, {"name": "b", "inertia": 2}], [JOINT])
    with pytest.warns(RuntimeWarning, match="'joint' has only its second order.* of 0 N.m"):
        response = net.forced_response("a", 3000 / math.pi, outputs=["parts.b.*", "links.*"])
    at = response.sel(order=2).squeeze("rpm")
    assert at["parts.b.angle"].item() == pytest.approx(-1j * Q)
    assert at["links.joint.torque"].item() == pytest.approx(2 * 200**2 * 1j * Q)
    assert at["links.joint.slip"].item() == pytest.approx(0, abs=1e-12)


def test_a_joint_shakes_the_base_of_a_spring():
    parts = [DRIVEN, {"name": "b", "inertia": 1}, {"name": "c", "inertia": 2}]
    spring = {"name": "s", "kind": "spring", "a": "b", "b": "c", "stiffness": 8e4}
    net, rpm = ShaftNetwork(parts, [JOINT, spring]), np.linspace(300, 2000, 7)
    response = net.forced_response("a", rpm, loss_factor=0.1, neglect=["joint"])
    k, inertial = 8e4 * (1 + 0.1j), 2 * (rpm * math.pi / 15) ** 2
    np.testing.assert_allclose(response["parts.c.angle"][:, 0], -1j * Q * k / (k - inertial))
    with pytest.warns(RuntimeWarning, match="is undamped"):
        net.forced_response("a", rpm, neglect=["joint"])


@pytest.mark.parametrize(("phase", "left"), [("90 deg", 0), (0, 2 * Q)])
def test_two_joints_cancel_or_add(phase, left):
    parts = [DRIVEN, {"name": "b", "inertia": 1}, {"name": "c", "inertia": 2}]
    net = ShaftNetwork(parts, [JOINT, JOINT | {"name": "rear", "a": "b", "b": "c", "phase": phase}])
    response = net.forced_response("a", 900, neglect=["*"])
    assert response["parts.c.angle.sum"].item() == pytest.approx(left, abs=1e-15)


@pytest.mark.parametrize("ratio", [2, -2])
def test_a_loaded_joint_behind_a_gear_agrees_with_a_run(ratio):
    way, bend = np.sign(ratio), math.radians(4)
    parts = [
        {"name": "motor", "drivenSpeed": 60},
        {"name": "gear", "inertia": 0.01, "initialSpeed": 30 * way},
        {"name": "a", "inertia": 0.1, "initialSpeed": 30 * way},
        {"name": "b", "inertia": 0.1, "drag": 0.05, "damping": 1},
        {"name": "c", "inertia": 0.3, "drag": 0.2, "initialSpeed": 30 * way},
    ]
    spring = {"kind": "spring", "stiffness": 1500, "damping": 6}
    links = [
        {"name": "box", "kind": "gear", "a": "motor", "b": "gear", "ratio": ratio},
        spring | {"name": "front", "a": "gear", "b": "a", "initialWindup": 255 / 1500 * way},
        JOINT | {"bend": bend, "phase": 0.4},
        spring | {"name": "rear", "a": "b", "b": "c", "initialWindup": 180 / 1500 * way},
    ]
    parts[2]["initialAngle"] = -255 / 1500 * way
    net = ShaftNetwork(parts, links, method="precise")
    signals = [f"links.{name}.torque" for name in ("front", "joint", "rear")]
    signals += ["parts.b.linkTorque", "parts.c.speed"]
    with pytest.warns(RuntimeWarning, match="mean torque of -?255"):
        response = net.forced_response("motor", 1800 / math.pi, outputs=signals)
    run = net.simulate(2, 0.001).sel(time=slice(1, 2))
    for signal in signals:
        tracked = track_orders(run, signal, "motor", 1)[signal].values[-1, 0]
        assert response[signal].item() == pytest.approx(tracked, rel=0.01), signal


def test_a_joint_that_cannot_lead_is_named():
    parts = [{"name": "a", "inertia": 1}, {"name": "b", "inertia": 1}]
    net = ShaftNetwork(parts, [JOINT, {"name": "s", "kind": "shaft", "a": "a", "b": "b"}])
    with pytest.warns(RuntimeWarning, match="its ripple is left out"):
        net.forced_response("a", 900, neglect=["joint"])
