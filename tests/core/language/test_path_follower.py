"""The library's path follower, steering vehicles that are written as expressions."""

import math

import numpy as np
import pytest

from shaftnet import ShaftNetwork

BASE = 2.7


def steered(signals, speed, tables, **parameters):
    driver = {"name": "driver", "library": "path-follower", "tables": tables}
    inputs = {"x": "x", "y": "y", "yaw": "yaw", "speed": speed}
    return ShaftNetwork(
        period=0.002,
        signals=signals,
        assemblies=[driver | {"inputs": inputs, "parameters": parameters}],
    )


def kinematic(speed, tables, offset=0, **parameters):
    """Its position is that of its rear axle."""
    signals = {
        "yaw": f"integral({speed} * tan(driver.signals.steer) / {BASE})",
        "x": f"integral({speed} * cos(yaw))",
        "y": f"integral({speed} * sin(yaw), start={offset})",
    }
    return steered(signals, speed, tables, rearAxle=0, **parameters)


def circle(radius, turns):
    angle = np.linspace(0, 2 * math.pi * turns, 4000)
    along = (radius * angle).tolist()
    return {
        "pathX": {"x": along, "values": (radius * np.sin(angle)).tolist()},
        "pathY": {"x": along, "values": (radius * (1 - np.cos(angle))).tolist()},
    }


def test_an_offset_dies_away_as_the_linear_law_says():
    # y'' + 2 k y' + 2 k² y = 0, with k = 1 / preview
    run = kinematic(20, {}, offset=0.1).simulate(3, 0.01)
    kt = run["time"].values / 0.5
    expected = 0.1 * np.exp(-kt) * (np.cos(kt) + np.sin(kt))
    assert run["driver.signals.miss"].values == pytest.approx(expected, abs=1e-3)


def test_it_laps_a_circle_at_ackermanns_angle_and_then_goes_straight():
    run = kinematic(10, circle(20, 2)).simulate(28, 0.02)
    lap = run.sel(time=slice(5, 24))
    assert lap["driver.signals.steer"].values == pytest.approx(math.atan(BASE / 20), rel=1e-3)
    assert np.hypot(lap["signals.x"], lap["signals.y"] - 20).values == pytest.approx(20, abs=0.01)
    assert run["driver.signals.ended"].values[-1] == 1
    assert run["driver.signals.steer"].values[-1] == 0
    assert np.abs(run["driver.signals.steer"].values).max() < 0.15


def test_it_keeps_to_its_lock_and_applies_its_ratio():
    run = kinematic(5, {}, offset=4, lock=0.02, ratio=15).simulate(0.1, 0.02)
    assert run["driver.signals.steer"].values[-1] == pytest.approx(-0.3)


def test_a_single_track_car_changes_lane_and_back():
    signals = {
        "front": "100000 * (driver.signals.steer - (side + 1.35 * turn) / 15)",
        "rear": "-140000 * (side - 1.35 * turn) / 15",
        "side": "integral((front + rear) / 1500 - 15 * turn)",
        "turn": "integral(1.35 * (front - rear) / 2400)",
        "yaw": "integral(turn)",
        "x": "integral(15 * cos(yaw) - side * sin(yaw))",
        "y": "integral(15 * sin(yaw) + side * cos(yaw))",
    }
    lanes = {"x": [0, 20, 55, 100, 135], "values": [0, 0, 3.5, 3.5, 0]}
    gradient = 750 / 100000 - 750 / 140000
    run = steered(signals, 15, {"pathY": lanes}, understeer=gradient).simulate(14, 0.02)
    x, y = run["signals.x"].values, run["signals.y"].values
    assert np.abs(y - np.interp(x, lanes["x"], lanes["values"])).max() < 0.3
    assert np.interp(88, x, y) == pytest.approx(3.5, abs=0.03)
    assert abs(y[-1]) < 0.01
