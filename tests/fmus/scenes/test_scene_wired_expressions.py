"""Expressions that read any output of a scene, and drive any input."""

import tomllib

import numpy as np
import pytest

from shaftnet import ModelError, Part
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from support.common import EXAMPLES, last
from support.scenes import block

PUCK = {"gravity": 0, "bodies": [{"name": "puck", "mass": 2, "inertia": [1, 1, 1]}]}


def car(**on_front_wheels):
    data = tomllib.loads((EXAMPLES / "rear-drive.toml").read_text())
    for wheel in data["wheels"][:2]:
        wheel |= on_front_wheels
    return data


@pytest.mark.parametrize("field", ["steer", "brakeTorque"])
def test_a_wheels_field_follows_its_expression_as_it_would_an_input(field):
    size = {"steer": 0.1, "brakeTorque": 300}[field]
    scene = Scene(**car(**{field: "size * sin(time)"}), parameters={"size": size}, maxStep=1)
    inputs = {f"{wheel}.{field}": lambda time: size * np.sin(time) for wheel in ("fl", "fr")}
    result, expected = scene.simulate(2), Scene(**car(), maxStep=1).simulate(2, inputs=inputs)
    for name in ("bodies.car.x", "bodies.car.y"):
        assert result[name].values == pytest.approx(expected[name].values, rel=1e-6, abs=1e-9)
    assert last(scene.simulate(2, inputs={"parameters.size": 0}), "bodies.car.x") == pytest.approx(
        last(Scene(**car(), maxStep=1).simulate(2), "bodies.car.x")
    )


def test_a_scene_of_bodies_alone_closes_a_loop_and_stays_native(tmp_path):
    # m dv/dt = 4 (3 − v), so v = 3 (1 − exp(−2 t)).
    scene = Scene(
        **PUCK, connections=[{"from": "4 * (3 - bodies.puck.speed)", "to": "puck.forceX"}]
    )
    result = scene.simulate(1, 0.001)
    assert last(result, "bodies.puck.speed") == pytest.approx(3 * (1 - np.exp(-2)), rel=1e-3)
    assert result["signals.puck.forceX"].attrs["units"] == "N"
    fmu = export_fmu(scene, tmp_path / "puck.fmu", platforms=["host"], step=0.001)
    assert last(simulate_fmu(fmu, 1, 0.1), "bodies.puck.speed") == pytest.approx(
        last(result, "bodies.puck.speed")
    )
    with pytest.raises(ModelError, match="no such field"):
        scene.simulate(1, inputs={"inputs.bodies.puck.speed": 1})


def test_a_network_reads_components_and_other_networks(tmp_path):
    scene = Scene(
        parts=[Part(name="w", inertia=1, torque="clock.steps > 5")],
        signals={"calm": "other.settled", "twice": '2 * other.parts["m"].speed'},
        networks=[{"name": "other", "parts": [{"name": "m", "inertia": 1, "initialSpeed": 4}]}],
        components=[block(tmp_path, "clock", "Clock")],
    )
    result = scene.simulate(1, 0.1)
    assert last(result, "parts.w.speed") == pytest.approx(0.5)
    assert (last(result, "signals.calm"), last(result, "signals.twice")) == (1, 8)


def test_a_switch_is_on_unless_its_expression_is_zero():
    bodies = [{"name": "ball", "mass": 1, "inertia": [1, 1, 1], "position": [0, 0, 50]}]
    hook = {"name": "hook", "kind": "fixed", "body": "ball", "active": "5 * (time < 0.999)"}
    result = Scene(bodies=bodies, joints=[hook], maxStep=1).simulate(2, 0.01)
    assert 50 - last(result, "bodies.ball.z") == pytest.approx(9.81 / 2, rel=0.02)


def test_an_input_that_is_driven_out_of_range_is_clamped_with_one_warning():
    other = {"name": "other", "parts": [{"name": "m", "inertia": 1, "initialSpeed": 4}]}
    scene = Scene(
        networks=[other], connections=[{"from": "1 - 2 * time", "to": "other.m.friction"}]
    )
    with pytest.warns(RuntimeWarning, match="other.m.friction.*at least 0.*clamped") as heard:
        result = scene.simulate(2, 0.001)
    assert len(heard) == 1
    # The friction's impulse is the triangle under the part that is positive.
    assert last(result, "other.parts.m.speed") == pytest.approx(4 - 0.25, abs=2e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (car(steer="bodies.car.sped"), "did you mean `bodies.car.speed`"),
        (car(stiffness="30000 + time"), "only a field that is an input"),
        (car(radius="0.3 + time"), "only a field that is an input"),
        (PUCK | {"connections": [{"from": "2 * time", "to": "puck.forcex"}]}, "`puck.forceX`"),
        (
            car(steer="time") | {"connections": [{"from": "2 * time", "to": "fl.steer"}]},
            "keep one",
        ),
    ],
)
def test_a_mistake_is_explained(keys, message):
    with pytest.raises(ModelError, match=message):
        Scene(**keys)
