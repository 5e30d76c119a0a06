"""Quantities in scenes."""

import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene
from shaftnet.studies import final, sweep

BALL = {"name": "ball", "mass": 2, "shape": "sphere", "size": [0.1], "position": [0, 0, 1]}


def jointed(kind, **fields):
    joint = {"name": "j", "kind": kind, "body": "ball", **fields}
    return Scene(bodies=[BALL], joints=[joint], gravity=0, ground=False)


def test_a_pushed_body_is_swept_in_other_units():
    ball = BALL | {"mass": "2000 g", "size": ["10 cm"], "position": [0, 0, "3 ft"]}
    push = {"name": "f", "kind": "force", "node": "ball", "dir": [1, 0, 0], "magnitude": "1 daN"}
    scene = Scene(bodies=[ball], actuators=[push], gravity="0 g", ground=False)
    metrics = {"v": final("bodies.ball.speed"), "z": final("bodies.ball.z")}
    cases = {"ball.mass": ["500 g"], "f.magnitude": ["0.02 kN"]}
    result = sweep(scene, cases, "500 ms", "1/60 s", metrics=metrics, workers=1, progress=False)
    assert result["v"].item() == pytest.approx(20 / 0.5 * 0.5)
    assert result["z"].item() == pytest.approx(0.9144)


def test_a_hinge_stops_at_a_limit_in_radians():
    motor = {"motorMode": "velocity", "motorVelocity": "30 rpm", "motorMaxForce": "100 mNm"}
    result = jointed("hinge", limitMax="0.5 rad", **motor).simulate(1, 1 / 60)
    assert result["joints.j.angle"].values[-1] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("kind", "fields", "hint"),
    [
        ("hinge", {"limitMax": "5 mm"}, "convert to deg"),
        ("prismatic", {"motorVelocity": "5 rpm"}, "convert to m/s"),
        ("hinge", {"motorStiffness": "5 Nm/deg"}, "convert to 1/s2"),
        ("hinge", {"stiffness": "5 N/mm"}, "convert to 1/s2"),
        ("generic", {"axisLimits": {"linX": ["0 deg", 1]}}, "linX: min = '0 deg'.*convert to m"),
        ("generic", {"motorTarget": "5 deg"}, "both turns and travels"),
        ("fixed", {"localAnchorX": "5 kg"}, "convert to m"),
    ],
)
def test_a_joints_axis_decides_its_units(kind, fields, hint):
    with pytest.raises(ModelError, match=hint):
        jointed(kind, **fields)


def test_a_blocks_parameters_and_inputs_take_quantities(tmp_path):
    (tmp_path / "cap.py").write_text(
        "from shaftnet.adapters import Block, Input, Output, Parameter\n"
        "class Cap(Block):\n"
        "    top = Parameter('Top speed', 'm/s')\n"
        "    speed = Input('Speed', 'm/s')\n"
        "    left = Output('What is left', 'm/s')\n"
        "    def step(self, step):\n"
        "        self.left = self.top - self.speed\n"
    )
    parameters = {"top": "90 km/h", "speed": "36 km/h"}
    block = {"name": "cap", "python": f"{tmp_path}/cap.py:Cap", "parameters": parameters}
    result = Scene(components=[block]).simulate(0.1, 0.1)
    assert result["cap.left"].values[-1] == pytest.approx(15)


@pytest.mark.parametrize("target", ["wide", "wide / 2", "wide * min(time, 1)", "'90 deg' * time"])
def test_radians_do_not_pass_for_a_joints_degrees(target):
    hinge = {"name": "h", "kind": "hinge", "body": "door", "motorMode": "position"}
    with pytest.raises(ModelError, match="this takes deg"):
        Scene(
            parameters={"wide": "90 deg"},
            bodies=[{"name": "door", "mass": 30, "size": [1, 0.05, 2]}],
            joints=[{**hinge, "motorTarget": target, "motorMaxForce": 50}],
        )


def test_a_signal_with_no_unit_is_told_to_state_one():
    with pytest.raises(ModelError, match=r'give `signals\.push` its unit, as in .*unit = "N\.m"'):
        Scene(
            signals={"push": "2 * time"},
            networks=[{"name": "rig", "parts": [{"name": "wheel", "inertia": 1}]}],
            connections=[{"from": "signals.push", "to": "rig.wheel.torque"}],
        )
