"""`acceleration` and `power` are means over the step, and agree with the energy ledger."""

import numpy as np
import pytest

from shaftnet import ShaftNetwork

each_stepping = pytest.mark.parametrize(
    "settings",
    [{}, {"maxStep": 0.003}, {"method": "precise"}, {"method": "precise", "maxStep": 0.003}],
    ids=str,
)
STEP = 0.02


@each_stepping
def test_a_geared_pair_under_a_constant_torque(settings):
    parts = [{"name": "a", "inertia": 1, "torque": 12}, {"name": "b", "inertia": 8}]
    links = [{"name": "g", "kind": "gear", "a": "a", "b": "b", "ratio": 2}]
    result = ShaftNetwork(parts, links, **settings).simulate(1, STEP).isel(time=slice(1, None))
    mean_speed = 4 * (result["time"].values - STEP / 2)
    assert result["parts.a.acceleration"].values == pytest.approx(4)
    assert result["parts.b.acceleration"].values == pytest.approx(2)
    assert result["parts.a.power"].values == pytest.approx(12 * mean_speed)
    assert result["links.g.power"].values == pytest.approx(8 * mean_speed)
    assert not result["parts.b.power"].values.any()


CONVERTER = {"capacityFactor": [[0, 9], [0.9, 14]], "torqueRatio": [[0, 2], [0.9, 1]]}
PAIR = {"a": "a", "b": "b"}
LINKS = [
    {"kind": "shaft", **PAIR},
    {"kind": "gear", "ratio": -3, "efficiency": 0.8, **PAIR},
    {"kind": "gear", "ratio": 3, "housing": "c", "efficiency": 0.9, **PAIR},
    {"kind": "gearbox", "ratios": [2, 1], **PAIR},
    {"kind": "clutch", "capacity": 20, **PAIR},
    {"kind": "freewheel", **PAIR},
    {"kind": "converter", **CONVERTER, **PAIR},
    {"kind": "spring", "stiffness": 900, "damping": 30, "backlash": 0.1, **PAIR},
    {"kind": "differential", "input": "a", "a": "b", "b": "c", "ratio": 2, "preload": 1},
    {"kind": "planetary", "sun": "a", "ring": "b", "carrier": "c", "ratio": 2},
    {"kind": "rack", "a": "a", "b": "m", "radius": 0.2},
    {"kind": "drum", "a": "a", "b": "m", "radius": 0.2, "stiffness": 1e4, "damping": 400},
]


@each_stepping
@pytest.mark.parametrize("link", LINKS, ids=lambda link: link["kind"])
def test_each_step_balances(link, settings):
    parts = [
        {"name": "a", "inertia": 0.5, "initialSpeed": 30},
        {"name": "b", "inertia": 2, "torque": -5, "damping": 0.3},
        {"name": "c", "inertia": 3, "drivenSpeed": 4},
        {"name": "m", "mass": 7, "hangs": True},
    ]
    network = ShaftNetwork(parts, [{"name": "l", **link}], **settings)
    result = network.simulate(0.4, STEP, {"a.torque": lambda t: 60 * np.cos(20 * t)})

    def means(name):
        return result[name].values[1:]

    def rate(values):
        return np.diff(values) / STEP

    for name in "abcm":
        speeds = result[f"parts.{name}.speed"].values
        assert means(f"parts.{name}.acceleration") == pytest.approx(rate(speeds), abs=1e-7)
    supplied = sum(means(f"parts.{name}.power") for name in "abcm")
    assert supplied == pytest.approx(rate(result["energy.supplied"].values), abs=1e-7)
    # What a's torque gives, and a does not keep, goes into the link.
    kept = rate(0.5 * result["parts.a.speed"].values ** 2 / 2)
    allowed = 1e-2 if "method" in settings else 1e-7
    assert means("links.l.power") == pytest.approx(means("parts.a.power") - kept, abs=allowed)
    assert result["parts.m.acceleration"].attrs["units"] == "m/s2"
