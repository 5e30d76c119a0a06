"""The driveline's examples do what their comments say, and their plots show it."""

from functools import cache

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.reports import plot
from support.common import EXAMPLES


@cache
def run(name, duration, step=1 / 60):
    network = ShaftNetwork.load(EXAMPLES / f"{name}.toml")
    return network.simulate(duration, step, EXAMPLES / f"{name}.csv")


def legends(result):
    panels = (axes for axes in plot(result).axes if axes.get_ylabel())
    return {
        a.get_ylabel(): [text.get_text() for text in a.get_legend().get_texts()] for a in panels
    }


def test_the_automatic_takes_its_four_ratios_and_locks_up():
    result = run("automatic", 16)
    ratios = (result["parts.turbine.speed"] / result["parts.ring.speed"]).sel(time=[3, 7, 11, 16])
    np.testing.assert_allclose(ratios, [2.85, 1.58, 1, 0.685], rtol=3e-3)
    assert result["links.converter.speedRatio"][-1] == pytest.approx(1)
    assert (result["links.tyres.force"][1:] > 0).all()
    assert result["settled"].all()


def test_the_dual_clutch_shifts_with_no_break_in_its_drive():
    result = run("dual-clutch", 10)
    ratios = (result["parts.engine.speed"] / result["parts.output.speed"]).sel(time=[2.5, 6, 10])
    np.testing.assert_allclose(ratios, [3.5, 2.1, 1.45])
    assert result["links.tyres.force"].sel(time=slice(0.5, 10)).min() > 2000
    assert result["settled"].all()


def test_the_eased_tip_in_hardly_overshoots():
    result = run("electric-axle", 3, 0.002)
    torque = result["links.halfShafts.torque"]
    steady = float(torque[-1])
    assert torque.sel(time=slice(0.2, 1)).max() > 2 * steady
    assert torque.sel(time=slice(1.8, 3)).max() < 1.05 * steady
    assert result["events.kind"].values[:2].tolist() == ["release", "contact"]
    assert result["settled"].all()


def test_the_worm_holds_its_load_and_has_to_be_driven_down():
    result = run("worm-hoist", 10)
    assert (result["parts.drum.speed"].sel(time=slice(4.5, 6)) == 0).all()
    assert result["links.worm.torque"].sel(time=slice(7, 8)).max() < 0
    assert result["events.kind"].values.tolist() == ["slip", "stick"] * 2
    assert result["settled"].all()


def test_a_hoist_s_plot_keeps_metres_apart_from_radians():
    shown = legends(run("worm-hoist", 10))
    assert shown["speed (rad/s)"] == ["motor", "drum"]
    assert shown["speed (m/s)"] == shown["position (m)"] == ["load"]
    assert shown["rope tension (N)"] == ["rope"]
    assert shown["input"] == ["motor.throttle"]


def test_a_gearbox_s_plot_has_gears_and_temperatures():
    shown = legends(run("dual-clutch", 10))
    assert shown["gear"] == ["oddGears", "evenGears"]
    assert shown["temperature (K)"] == ["odd", "even"]
    assert "oddGears.gear" not in shown["input"]
