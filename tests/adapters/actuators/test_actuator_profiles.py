"""Profiles, and what they run over."""

import math

import numpy as np
import pytest

from shaftnet import ModelError, SimulationError
from shaftnet.adapters._actuators.model.check import build_actuator
from shaftnet.reports import plot_profile
from support.actuators import ActuatorRig, torque

KEYS = [[0, -1], [0.3, 2], [0.5, 0], [0.7, 0], [0.8, 1], [1, -1]]
# Each with its rising edges in the first 2.5 s.
PROFILES = [
    ("const", 1),
    ({"for": {"duration": 0.7}}, 1),
    ({"ramp": {"time": 2}}, 1),
    ({"delay": {"after": 0.4, "inner": {"periodic": {"period": 1}}}}, 3),
    ({"pulse": {"period": 0.1}}, 25),
    ({"pulse": {"period": 0.1, "count": 7, "width": 0.1}}, 7),
    *(
        ({"periodic": {"period": 0.6, "duty": 0.7, "phase": "270deg", "shape": shape}}, 4)
        for shape in ("square", "sine", "half-sine", "triangle", "saw")
    ),
    *(
        ({"curve": {"keys": KEYS, "interp": interp, "loop": loop}}, 5 if loop else 2)
        for interp in ("linear", "step", "smooth")
        for loop in (False, True)
    ),
    ({"curve": {"keys": [[0, 1], [1, 0]], "loop": True}}, 3),
    ({"curve": {"keys": [[0, 1], [0.5, 2], [1, 1]], "loop": True}}, 0),
]


@pytest.mark.parametrize(("profile", "edges"), PROFILES)
def test_a_profile_integrates_its_value_and_fires_as_it_rises(profile, edges):
    shape = build_actuator(torque(profile=profile)).shape()
    midpoints = (np.arange(2500) + 0.5) / 1000
    by_samples = sum(map(shape.value, midpoints.tolist())) / 1000
    for step in (2.5, 0.1, 1 / 30):
        assert ActuatorRig(torque(profile=profile)).run(2.5, step) == pytest.approx(
            by_samples, abs=2e-5
        )
        blows = ActuatorRig(torque(kind="impulse", profile=profile))
        assert blows.run(2.5, step) == pytest.approx(edges)
        assert blows["actuators.a.firings"] == blows.count("stroke") == edges


def test_a_flood_of_firings_is_an_error_and_no_hang():
    with pytest.raises(SimulationError, match="check its period"):
        ActuatorRig(torque(kind="impulse", profile={"pulse": {"period": 1e-8}})).run(1)


def test_instances_trail_each_other():
    rig = ActuatorRig(torque(profile={"for": {"duration": 0.1}}, instances=3, offset="200ms"))
    assert [rig.run(0.1) for _ in range(6)] == pytest.approx([0.1, 0, 0.1, 0, 0.1, 0])
    assert rig["events.a.done.time"] == pytest.approx(0.5)
    spread = ActuatorRig(torque(profile={"periodic": {"period": 1, "duty": 0.25}}, instances=4))
    assert [spread.run(0.1) for _ in range(10)] == pytest.approx([0.1] * 10)


def turn(rig, speeds, step, signals="over"):
    angle = impulse = 0.0
    for speed in speeds:
        rig[f"a.{signals}Angle"], rig[f"a.{signals}Speed"] = angle, speed
        impulse += rig.run(step, step)
        angle += speed * step
    return impulse


@pytest.mark.parametrize("step", [0.5, 0.013])
def test_a_firing_order_over_an_angle_is_never_missed_or_doubled(step):
    order = {"over": {"angle": "crank", "turns": 2}, "instances": 4, "offset": "180deg"}
    steps = round(6.5 / step)
    speeds = [20.6 * math.pi / 6.5] * steps
    sparks = ActuatorRig(torque(kind="impulse", profile={"pulse": {}}, **order))
    assert turn(sparks, speeds, step) == pytest.approx(21)
    order["node"] = "crank"
    speeds = [20 * math.pi / 6.5] * steps
    strokes = ActuatorRig(
        torque(profile={"periodic": {"duty": 0.25, "shape": "half-sine"}}, **order)
    )
    assert turn(strokes, speeds, step, "node") == pytest.approx(6.5 * 2 / math.pi)


def test_a_shaft_that_rocks_on_an_edge_fires_once():
    rig = ActuatorRig(torque(kind="impulse", profile={"pulse": {}}, over={"angle": "crank"}))
    assert turn(rig, [1, -2, 2, -2, 2], 0.1) == pytest.approx(1)


def test_a_profile_follows_the_phase_of_another_even_one_listed_later():
    follower = torque(over={"phase": "mill"}, profile={"for": {"duration": 0.25}})
    rig = ActuatorRig(follower, {"name": "mill", "kind": "spin", "speed": "30rpm"})
    assert [rig.run(0.4, 0.4) for _ in range(6)] == pytest.approx([0.4, 0.1, 0, 0, 0, 0.4])


def test_a_curve_over_a_sensor_is_a_look_up_table():
    rig = ActuatorRig(
        torque(over={"sensor": "lift"}, profile={"curve": {"keys": [[0, 0], [4, 8]]}})
    )
    for reading, value in ((1, 2), (3, 6), (9, 8), (-1, 0)):
        rig["sensors.lift"] = reading
        assert rig.run(0.1) == pytest.approx(0.1 * value)


def test_the_preview_draws_values_step_means_and_firings():
    [axes] = plot_profile({"pulse": {"period": 1, "width": 1e-6}}, 0, 3, step=0.5).axes
    value, firings = axes.lines
    assert value.get_ydata().max() == 1
    assert firings.get_xdata() == pytest.approx([0, 1, 2], abs=1e-9)
    assert axes.patches[0].get_data().values == pytest.approx([2e-6, 0] * 3, abs=1e-12)
    with pytest.raises(ModelError, match="did you mean `ramp`"):
        plot_profile({"ramps": {"time": 1}})
    with pytest.raises(ModelError, match="has no profile"):
        plot_profile({"kind": "spin", "speed": 1})
