"""What the precise method works with, and the warning that points to it."""

import warnings

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from shaftnet import ModelError, ShaftNetwork


def oscillator(damping=0.0, **settings):
    parts = [{"name": "bob", "inertia": 1}, {"name": "frame", "drivenSpeed": 0}]
    spring = {"stiffness": 600, "damping": damping, "initialWindup": 0.1}
    links = [{"name": "coil", "kind": "spring", "a": "bob", "b": "frame", **spring}]
    return ShaftNetwork(parts, links, **settings)


def test_a_line_chassis_with_wheels_keeps_the_fourth_order():
    inertia, torque, mass, drag, radius, stiffness = 2, 600, 400, 0.5, 0.3, 2000

    def rates(_, speeds):
        spin, speed = speeds
        force = stiffness * (spin * radius - speed) / speed
        return (torque - force * radius) / inertia, (force - drag * speed**2) / mass

    times = np.linspace(0, 1, 31)
    wanted = solve_ivp(rates, (0, 1), [17, 5], "DOP853", times, rtol=1e-13, atol=1e-13).y[0]
    network = ShaftNetwork(
        [{"name": "hub", "inertia": inertia, "torque": torque, "wheel": "w", "initialSpeed": 17}],
        chassis={"mass": mass, "drag": drag, "initialSpeed": 5},
        wheels=[{"name": "w", "radius": radius, "slipStiffness": stiffness}],
        method="precise",
        tolerance=1,
    )
    rates_hz = np.array([60, 120, 240, 480])
    runs = (network.simulate(1, 1 / hz)["parts.hub.speed"].values[:: hz // 30] for hz in rates_hz)
    errors = [np.abs(run - wanted).max() for run in runs]
    assert np.polyfit(-np.log(rates_hz), np.log(errors), 1)[0] == pytest.approx(4, abs=0.1)


def test_the_error_falls_with_the_tolerance():
    for tolerance in (1e-4, 1e-7, 1e-10):
        result = oscillator(method="precise", tolerance=tolerance).simulate(1, 0.1)
        error = abs(result["links.coil.windup"] - 0.1 * np.cos(600**0.5 * result["time"])).max()
        assert 1e-3 * tolerance < error / 0.1 < 10 * tolerance


def test_a_torque_flange_takes_its_input():
    hub = {"name": "hub", "inertia": 4, "flange": {"input": "torque"}}
    result = ShaftNetwork([hub], method="precise").simulate(1, inputs={"hub.flange.torque": 2})
    assert result["flanges.hub.speed"][-1] == pytest.approx(0.5)
    assert result["flanges.hub.angle"][-1] == pytest.approx(0.25)


def test_a_speed_flange_passes_a_slipping_clutch_s_torque():
    parts = [
        {"name": "motor", "drivenSpeed": 50},
        {"name": "hub", "inertia": 0.1, "flange": {"input": "speed", "inertia": 2}},
    ]
    links = [{"name": "clutch", "kind": "clutch", "a": "motor", "b": "hub", "capacity": 30}]
    network, speed = ShaftNetwork(parts, links, method="precise"), 0.0
    for _ in range(100):
        network.set("hub.flange", speed=speed)
        network.step(0.01)
        speed += 0.01 * network.state().flanges["hub"].torque / 2
    assert speed == pytest.approx(30 / 2.1, rel=0.01)
    assert network.state().flanges["hub"].alarm is None


def test_ports_are_refused_by_name():
    wheels = [{"name": "w", "radius": 0.3}]
    with pytest.raises(ModelError, match='"precise": cannot work with the port chassis'):
        ShaftNetwork([{"name": "x"}], chassis={"kind": "port"}, wheels=wheels, method="precise")


def test_every_event_is_kept_when_there_are_thousands():
    parts = [{"name": "bob", "inertia": 1, "initialSpeed": 1}, {"name": "frame", "drivenSpeed": 0}]
    spring = {"kind": "spring", "a": "bob", "b": "frame", "stiffness": 1e6, "backlash": 0.002}
    result = ShaftNetwork(parts, [{"name": "play", **spring}], method="precise").simulate(4)
    contacts = result["events.time"].values[result["events.kind"].values == "contact"]
    np.testing.assert_allclose(contacts, np.arange(0.001, 4, 0.002 + np.pi / 1e3), atol=1e-4)
    assert result.sizes["event"] == result["eventCount"][-1] > 1500


@pytest.mark.parametrize(
    ("fields", "warns"),
    [
        ({"damping": 9.9}, True),
        ({"damping": 10.1}, False),
        ({"damping": 1, "maxStep": 1e-3}, False),
        ({"method": "precise"}, False),
    ],
)
def test_simulate_warns_where_stiffness_times_the_tick_exceeds_the_damping(fields, warns):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = oscillator(**fields).simulate(0.1, 1 / 60)
    assert ["link 'coil'" in str(warning.message) for warning in caught] == [True] * warns
    assert result["overdamped"][-1] == warns
