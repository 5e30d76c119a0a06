"""Heights from tables, banking and roughness."""

import math

import numpy as np
import pytest
from scipy.signal import periodogram

from shaftnet import ModelError
from shaftnet.fmus import Scene
from support.chassis import (
    AHEAD,
    ASIDE,
    FRONT,
    HEIGHT,
    MASS,
    PLACES,
    RADIUS,
    REAR,
    G,
    car,
    end,
    of_wheels,
    on_both_engines,
)

KERB = {"x": [3, 3], "values": [0, 0.15]}
approx = pytest.approx


def hub_heights(result, sign=1):
    """Of the front left hub, or with -1 the front right, for small angles."""
    body = {name: result[f"bodies.car.{name}"].values for name in ("z", "pitch", "roll")}
    rise = result[f"wheels.f{'l' if sign > 0 else 'r'}.compression"].values
    return body["z"] - AHEAD * body["pitch"] + sign * ASIDE * body["roll"] - HEIGHT + RADIUS + rise


@on_both_engines
def test_a_kerb_lifts_the_car_and_slows_it(jointed):
    result = car(jointed, {"initialSpeed": 4}, ground={"height": KERB}).simulate(4, step=1 / 120)
    assert result["bodies.car.pitch"].min() < -0.05
    assert end(result, "bodies.car.z") == approx(HEIGHT + 0.15, abs=1e-3)
    assert 0 < end(result, "bodies.car.speed") ** 2 < 4**2 - 2 * G * 0.15


def test_a_wheel_rolls_round_the_edge_of_a_kerb():
    # A light, soft wheel under a body that nothing slows.
    body = {"initialSpeed": 0.5, "mass": 1e7, "inertia": [1e8] * 3}
    wheel = {"mass": 0.1, "stiffness": 100, "damping": 10, "travel": 0.3}
    scene = car(False, body, wheel, ground={"left": KERB}, gravity=1e-6)
    result = scene.simulate(4, step=1 / 60)
    short = np.clip(3 - AHEAD - result["bodies.car.x"].values, 0, RADIUS)
    circle = np.maximum(0.15 + np.sqrt(RADIUS**2 - short**2), RADIUS)
    assert np.abs(hub_heights(result) - circle).max() < 0.008
    assert hub_heights(result, -1) == approx(RADIUS, abs=1e-3)


@on_both_engines
def test_a_grid_that_is_a_plane_acts_as_that_plane(jointed):
    xs, ys = np.array([-20.0, 40]), np.array([-20.0, 0, 20])
    grid = {"x": xs, "y": ys, "values": np.add.outer(0.05 * xs, 0.08 * ys)}
    grounds = {"height": grid}, {"grade": 0.05, "bank": 0.08}
    first, second = (
        car(jointed, {"initialSpeed": 5}, ground=ground).simulate(2, step=1 / 30)
        for ground in grounds
    )
    for name in ("x", "y", "z", "roll", "pitch", "speed"):
        assert end(first, f"bodies.car.{name}") == approx(
            end(second, f"bodies.car.{name}"), abs=0.01
        )
    assert end(second, "bodies.car.roll") > math.atan(0.08)
    assert of_wheels(second, "load").sum() == approx(
        MASS * G / math.hypot(1, 0.05, 0.08), rel=0.002
    )


@on_both_engines
@pytest.mark.parametrize("master", ["ordered", "jacobi"])
@pytest.mark.parametrize(
    "ground",
    [
        {"bank": 0.2, "grade": 0.1},
        {"roughness": {"isoClass": "E", "seed": 3}, "bank": -0.1},
        {"left": {"x": [AHEAD - 1, AHEAD, AHEAD + 1], "values": [0.1, -0.05, 0.1]}},
    ],
    ids=["banked", "rough", "in a dip"],
)
def test_a_parked_car_neither_creeps_nor_chatters(jointed, master, ground):
    links = {"antiRoll": 2e4, "rollCentre": 0.1, "antiDive": 0.4, "antiSquat": 0.4}
    axles = [{"wheels": pair} | links for pair in (FRONT, REAR)]
    body = {"wheelMoments": True, "steering": {"wheels": FRONT, "angle": 0.2}}
    scene = car(jointed, body, {"brakeTorque": 1500}, ground=ground, axles=axles)
    result = scene.simulate(6 if jointed else 30, step=1 / 30, master=master)
    late = result.sel(time=slice(4, None))
    for axis in "xyz":
        assert np.ptp(result[f"bodies.car.{axis}"].values) < 0.02
        assert np.ptp(late[f"bodies.car.{axis}"].values) < 1e-4
    assert np.ptp(late["wheels.fl.load"].values) < 5


def test_tyres_that_give_carry_a_car_over_a_rough_road_and_park_on_it():
    ground = {"roughness": {"isoClass": "C", "length": 100}}
    tyre = {"verticalStiffness": 2e5}
    scene = car(False, {"initialSpeed": 10}, tyre=tyre, ground=ground)
    brakes = {f"{name}.brakeTorque": ([1, 1], [0, 600]) for name in FRONT + REAR}
    result = scene.simulate(7, step=1 / 30, master="jacobi", inputs=brakes)
    assert result["wheels.fl.load"].min() > 0
    assert np.ptp(result["wheels.fl.load"].values[:30]) > 500
    assert np.ptp(result["bodies.car.x"].values[-30:]) < 1e-4


@on_both_engines
def test_a_car_starts_at_rest_on_a_twisted_road_with_bars_and_curves(jointed):
    curve = {"x": [-0.1, 0, 0.01, 0.1], "values": [-2000, 0, 300, 6000]}
    wheel = {"stiffness": None, "springCurve": curve, "brakeTorque": 1000}
    ground = {"left": {"x": [-0.1, 0.1], "values": [2, 2.08]}, "right": {"x": [0], "values": [2]}}
    scene = car(jointed, None, wheel, ground=ground, axles=[{"wheels": FRONT, "antiRoll": 5e4}])
    result = scene.simulate(1, step=1 / 30)
    assert np.ptp(of_wheels(result, "compression", 0)) > 0.02
    assert of_wheels(result, "compression") == approx(of_wheels(result, "compression", 0), abs=2e-4)


@pytest.mark.slow
def test_roughness_has_the_density_of_its_class_and_follows_its_seed():
    def heights(seed):
        # A tiny, light wheel traces the road.
        body = {"initialSpeed": 5, "mass": 1e9, "inertia": [1e10] * 3}
        wheel = {"mass": 1e-3, "stiffness": 1e3, "damping": 1, "travel": 0.3}
        ground = {"roughness": {"isoClass": "C", "seed": seed, "length": 100}}
        scene = car(False, body, wheel, ground=ground, gravity=1e-6)
        return hub_heights(scene.simulate(20, step=1 / 100))[1:]

    road = heights(1)
    waves, density = periodogram(road, fs=20)
    band = (waves > 0.02) & (waves < 1)
    assert np.mean(density[band] * (waves[band] / 0.1) ** 2) == approx(256e-6, rel=0.03)
    assert (heights(1) == road).all()
    assert np.abs(heights(2) - road).max() > 0.01


@on_both_engines
def test_a_sub_step_that_jumps_over_a_bump_warns(jointed):
    cleat = {"x": [3, 3, 3.02, 3.02], "values": [0, 0.02, 0.02, 0]}

    def run(**keys):
        scene = car(jointed, {"initialSpeed": 30}, ground={"height": cleat}, **keys)
        return scene.simulate(0.2, step=1 / 30)

    with pytest.warns(RuntimeWarning, match="jumped over a bump.*lower `maxSubStep`"):
        run(maxSubStep=1 / 30)
    assert "jumped" not in run(maxSubStep=1 / 600).attrs["warnings"]


def test_a_road_is_read_from_a_file_beside_its_scene(tmp_path):
    (tmp_path / "road.csv").write_text("Survey\nDistance [km];Level [mm]\n-1;250\n1;250\n")
    (tmp_path / "post.toml").write_text(
        'ground.height = { file = "road.csv", x = "Distance", values = "Level" }\n'
        'tyres = [{ name = "t" }]\n'
        'bodies = [{ name = "b", mass = 10, inertia = [1, 1, 1] }]\n'
        'wheels = [{ name = "w", body = "b", position = [0, 0, 0], radius = 0.3, tyre = "t" }]\n'
    )
    scene = Scene.load(tmp_path / "post.toml")
    (tmp_path / "road.csv").unlink()
    assert end(scene.simulate(0.1), "bodies.b.z") == approx(0.55, abs=1e-5)


def test_a_shape_over_an_uneven_road_warns():
    with pytest.warns(RuntimeWarning, match="which only wheels feel"):
        car(body={"size": [4, 1.6, 0.4]}, ground={"height": KERB}).simulate(0.1)


@pytest.mark.parametrize(
    ("ground", "message"),
    [
        ({"height": {"x": [1, 0], "values": [0, 0]}}, "rising order"),
        ({"height": {"file": "nowhere.csv"}}, "nowhere.csv"),
        ({"height": KERB | {"steps": True}}, "remove `steps`"),
        ({"height": KERB | {"unit": "kg"}}, "kg"),
        ({"left": {"x": [0], "y": [0], "values": [[0]]}}, "remove `y`"),
        ({"roughness": {"isoClass": "Z"}}, "isoClass"),
    ],
)
def test_a_bad_road_is_refused(ground, message):
    with pytest.raises(ModelError, match=message):
        car(ground=ground)


@pytest.mark.slow
def test_a_joint_that_breaks_elsewhere_leaves_a_car_at_its_height():
    wheel = {"body": "car", "radius": 0.3, "inertia": 1, "tyre": "plain"}
    scene = Scene(
        bodies=[
            {"name": "car", "mass": 1200, "inertia": [450, 1800, 2000], "initialSpeed": 10},
            {"name": "post", "mass": 1, "inertia": [1, 1, 1], "position": [0, 50, 5]},
        ],
        wheels=[
            {"name": n, "position": [x, 0.8 * y, -0.2], **wheel} for n, (x, y) in PLACES.items()
        ],
        tyres=[{"name": "plain"}],
        ground={"height": {"x": [3, 8], "values": [0, -0.2]}},
        joints=[{"name": "pin", "kind": "hinge", "body": "post", "breakForce": 50}],
    )
    whole = scene.simulate(2)
    broken = scene.simulate(2, inputs={"post.forceX": lambda time: 100 * (time > 1.5)})
    assert end(broken, "joints.pin.broken")
    assert end(broken, "bodies.car.z") == pytest.approx(end(whole, "bodies.car.z"), abs=1e-9)


@on_both_engines
def test_wheels_stay_on_a_motorway(jointed):
    # Its bumps accelerate a wheel by far less than its load over its mass.
    ground = {"roughness": {"isoClass": "A", "seed": 3, "length": 100}}
    result = car(jointed, {"initialSpeed": 18}, ground=ground).simulate(1, step=1 / 240)
    loads = result["wheels.fl.load"].values
    assert loads.min() > 0.4 * MASS * G / 4
