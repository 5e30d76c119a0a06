"""The driven cars in `examples` do what their comments say."""

import tomllib

import fmpy
import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.fmus import Scene, export_fmu
from shaftnet.reports import plot
from support.common import EXAMPLES, last

WHEELS = ("fl", "fr", "rl", "rr")


def keys_of(name):
    return tomllib.loads((EXAMPLES / f"{name}.toml").read_text(encoding="utf-8"))


def test_the_lane_change_keeps_to_its_path_and_its_speed():
    run = Scene.load(EXAMPLES / "lane-change.toml").simulate(10)
    x, y = run["bodies.car.x"].values, run["bodies.car.y"].values
    assert np.abs(y - np.interp(x, [40, 70, 95, 120], [0, 3.5, 3.5, 0])).max() < 0.4
    assert np.abs(y[x > 180]).max() < 0.03
    assert run["bodies.car.speed"].values == pytest.approx(80 / 3.6, rel=0.01)
    assert not run.attrs["warnings"]


@pytest.fixture(scope="module")
def split():
    """With control, and without."""
    scene = Scene.load(EXAMPLES / "split-friction.toml")
    return [scene.simulate(12, 0.01, {"parameters.control": on}) for on in (1, 0)]


def slips(run, start, end):
    """Of every wheel, while the car is over 3 m/s."""
    run = run.sel(time=slice(start, end))
    speed = run["bodies.car.speed"].values
    slip_speeds = np.array([run[f"wheels.{wheel}.slipSpeed"].values for wheel in WHEELS])
    return slip_speeds[:, speed > 3] / speed[speed > 3]


def test_traction_control_stops_the_spin_and_uses_the_dry_side(split):
    controlled, plain = split
    assert slips(controlled, 0, 6).max() < 0.15
    assert slips(plain, 0, 6).max() > 1
    # An open differential alone gives twice the icy wheel's grip, and that bears under a quarter.
    on_ice = 2 * 0.2 * 9.81 / 4
    gained = controlled["bodies.car.speed"].sel(time=6, method="nearest")
    assert gained > 1.5 * on_ice * 6


def test_abs_stops_the_car_straight_with_no_wheel_locked(split):
    controlled, plain = split
    assert slips(controlled, 6, 12).min() > -0.2
    assert slips(plain, 6, 12).min() < -0.95
    assert abs(last(controlled, "bodies.car.speed")) < 1e-3
    assert np.abs(controlled["bodies.car.yaw"]).max() < 0.05 < np.abs(plain["bodies.car.yaw"]).max()
    assert not controlled.attrs["warnings"]


def test_the_rough_road_shakes_the_electric_car_while_it_follows_its_cycle():
    keys, flat = keys_of("rough-road"), keys_of("electric-car")
    assert (keys["batteries"], keys["motors"]) == (flat["batteries"], flat["motors"])
    outputs = ["bodies.car.*", "wheels.fl.load", "driver.signals.miss", "batteries.*"]
    run = Scene.load(EXAMPLES / "rough-road.toml").simulate(step=0.01, outputs=outputs)
    assert last(run, "time") == pytest.approx(70)
    assert not run.attrs["warnings"]
    assert np.abs(run["driver.signals.miss"]).max() < 2 / 3.6
    assert np.abs(run["bodies.car.y"]).max() < 0.1
    load = run["wheels.fl.load"].sel(time=slice(46, 52))
    assert load.std() > 0.1 * load.mean()

    cycle = keys["cycle"] | {"file": str(EXAMPLES / keys["cycle"]["file"])}
    del flat["format"]
    straight = ShaftNetwork(**flat | {"cycle": cycle}).simulate(70, 0.1)
    energy = "batteries.battery.energy"
    assert last(run, energy) == pytest.approx(last(straight, energy), rel=0.1)


def test_a_sweep_and_an_fmu_of_a_scene_last_as_long_as_its_cycle(tmp_path):
    scene = Scene.load(EXAMPLES / "rough-road.toml")
    swept = sweep(scene, {"battery.load": [500]}, outputs=["bodies.car.x"], progress=False)
    assert last(swept, "time") == pytest.approx(70)
    fmu = export_fmu(scene, tmp_path / "car.fmu", platforms=[])
    assert float(fmpy.read_model_description(fmu).defaultExperiment.stopTime) == 70


@pytest.mark.parametrize("is_named", [False, True])
def test_a_scene_takes_another_cycle_from_the_working_folder(tmp_path, monkeypatch, is_named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.csv").write_text("time [s],speed [km/h]\n0,0\n3,18\n")
    path = EXAMPLES / "rough-road.toml"
    if is_named:
        path = tmp_path / "scene.toml"
        path.write_text(
            f"networks = [{{ name = 'ev', file = '{EXAMPLES / 'electric-car.toml'}' }}]"
        )
    run = Scene.load(path, cycle="short.csv").simulate(step=0.02)
    assert last(run, "time") == pytest.approx(3)
    speed = "ev.car.parts.body.speed" if is_named else "bodies.car.speed"
    assert last(run, speed) == pytest.approx(5, abs=0.3)


def test_a_scene_that_follows_no_cycle_refuses_one():
    with pytest.raises(ModelError, match="follows no cycle"):
        Scene.load(EXAMPLES / "lane-change.toml", cycle="nedc")


def test_the_lane_changes_plot_shows_the_cornering_and_not_the_drivers_workings():
    figure = plot(Scene.load(EXAMPLES / "lane-change.toml").simulate(3))
    headings = {axes.get_ylabel() for axes in figure.axes}
    assert {"side force (N)", "yaw rate (rad/s)", "roll (rad)"} <= headings
    labels = {line.get_label() for axes in figure.axes for line in axes.lines}
    assert {name for name in labels if "driver" in name} == {"driver.steer", "driver.miss"}
