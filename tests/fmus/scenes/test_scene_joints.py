"""Joints as a scene shows them: events, peaks, live inputs, and the examples."""

import numpy as np
import pytest

from shaftnet.core import ModelError
from shaftnet.fmus import Scene
from support.common import EXAMPLES

G = 9.81


def drop(name="rope", steps=None, **fields):
    """2 kg falls 0.5 m on to a rope."""
    rope = {"name": name, "kind": "rope", "body": "load", "maxDistance": 1.5, **fields}
    load = {"name": "load", "mass": 2, "inertia": [1, 1, 1], "position": [0, 0, -1]}
    return Scene(ground=False, bodies=[load], joints=[rope], steps=steps or {})


def test_a_break_reaches_the_callback_while_running_and_the_table():
    heard = []
    result = drop(breakForce=100).simulate(
        0.5, 0.1, on_event=heard.append, progress=lambda time, _: heard.append(round(time, 1))
    )
    *before, event, _, _ = heard
    assert before == [0, 0.1, 0.2, 0.3]
    assert (event.source, event.kind) == ("rope", "break")
    assert event.time == pytest.approx((1 / G) ** 0.5, abs=1.5 / 240)
    assert tuple(result[f"events.{field}"].item() for field in event._fields) == event
    assert result["joints.rope.broken"].values.tolist() == [False] * 4 + [True] * 2


def test_the_event_dimension_needs_something_that_can_raise_events():
    assert drop().simulate(0.1).sizes["event"] == 0
    plain = Scene(bodies=[{"name": "box", "mass": 1, "size": [1, 1, 1]}])
    assert "event" not in plain.simulate(0.1).sizes
    with pytest.raises(ModelError, match="on_event = 3: give a function"):
        plain.simulate(0.1, on_event=3)


def test_a_row_holds_the_peak_of_all_steps_since_the_last():
    peaks = [
        drop(steps=steps).simulate(0.6, 0.2)["joints.rope.peakForce"].values
        for steps in ({}, {"bodies": "1/60"})
    ]
    assert peaks[0] == pytest.approx(peaks[1])
    assert peaks[1][2] > 500
    assert peaks[1][3] == pytest.approx(2 * G)


def test_a_joint_may_have_a_ports_name_and_is_switched_by_an_input():
    result = drop("yaw").simulate(0.7, 0.1, {"yaw.active": ([0, 0.5], [True, False])})
    assert result["joints.yaw.engaged"].values.tolist() == [True] * 6 + [False] * 2
    assert result["joints.yaw.length"][-1] == pytest.approx(1.5 + G * 0.02, abs=5e-3)


def test_the_truss_example_breaks_at_its_top_chord():
    scene = Scene.load(EXAMPLES / "truss.toml")
    result = scene.simulate(0.46, 1 / 240, {"jack.command": 8}, outputs=["joints.de_d.*"])
    breaks = result["events.source"].values[result["events.kind"].values == "break"]
    assert breaks[0].startswith("de_")
    assert result["joints.de_d.axial"].min() == pytest.approx(-20000, rel=0.02)


def test_the_coaster_example_clears_its_loop():
    result = Scene.load(EXAMPLES / "coaster.toml").simulate(7, 0.1, outputs=["*.z", "*.speed"])
    height, speed = result["bodies.car.z"].values, result["joints.track.speed"].values
    assert height[45:].max() == pytest.approx(20, abs=0.1)
    # Its friction takes about a metre of height.
    assert speed == pytest.approx(np.sqrt(64 + 2 * G * (25 - height)), abs=0.8)
