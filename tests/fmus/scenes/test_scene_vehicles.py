"""Bodies, tyres and networks, coupled through their ports."""

import pickle

import numpy as np
import pytest

from shaftnet.fmus import Scene
from support.common import EXAMPLES, MASTERS, last, problems
from support.scenes import WHEELS, example, free_rolling_tyres, vehicle

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MASS, RADIUS, WHEEL_INERTIA = 1500, 0.3, 1.2


def momentum(result, body="car", prefix=""):
    """Of the car and its spinning wheels, which only torque on the axles can change."""
    spin = sum(last(result, f"wheels.{prefix}{wheel}.speed") for wheel in WHEELS)
    return MASS * last(result, f"bodies.{body}.speed") + WHEEL_INERTIA * spin / RADIUS


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize(
    "steps", [{}, {"car": "1/240"}, {"bodies": "1/200", "tyres": "1/30"}, {"car": "1/30"}]
)
def test_an_undriven_body_rolls_and_momentum_arrives_at_any_rates(master, steps):
    body, wheels = vehicle("car", initialSpeed=5)
    scene = Scene(bodies=[body], wheels=wheels, tyres=free_rolling_tyres(), steps=steps)
    push = ([0.2, 0.2, 0.7, 0.7], [0, 300, 300, 0])
    result = scene.simulate(
        4, inputs={"rl.motorTorque": push, "rr.motorTorque": push}, master=master
    )
    start = 5 * (MASS + 4 * WHEEL_INERTIA / RADIUS**2)
    assert momentum(result) - start == pytest.approx(2 * 300 * 0.5 / RADIUS, rel=2e-3)
    assert result["car.settled"].all()
    # The push passes 5 kJ over 20 m, and one step in flight would be 170 J and 0.09 m.
    assert abs(result["ports.car.surge.energyResidual"]).max() < 10
    assert abs(result["ports.car.surge.drift"]).max() < 0.03


def test_each_body_has_one_network_and_the_earlier_network_wins():
    car, car_wheels = vehicle("car")
    van, van_wheels = vehicle("van", "van_", position=[0, 10])

    def motor(name, wheel):
        return {"name": name, "wheel": wheel, "inertia": 2, "torque": 60}

    scene = Scene(
        bodies=[car, van],
        wheels=car_wheels + van_wheels,
        tyres=free_rolling_tyres(),
        parts=[motor("own", "rl"), motor("stray", "van_rl"), motor("odd", "van")],
        networks=[{"name": "second", "parts": [motor("late", "rl"), motor("own", "van_rr")]}],
    )
    with pytest.warns(RuntimeWarning, match="so it turns on its own") as warned:
        result = scene.simulate(1)
    assert len(warned) == 3
    loose = {"parts.odd": 1, "second.parts.late": 2, "parts.stray": 3}
    for part, code in loose.items():
        assert last(result, f"{part}.problem") == code
        assert last(result, f"{part}.speed") == pytest.approx(60 / 2)
    assert last(result, "second.parts.own.problem") == last(result, "parts.own.problem") == 0
    assert momentum(result) == pytest.approx(60 / RADIUS, rel=2e-3)
    assert momentum(result, "van", "van_") == pytest.approx(60 / RADIUS, rel=2e-3)


def test_a_misspelt_wheel_is_an_error_even_in_a_network_with_no_other():
    data = example("rear-drive") | {"parts": [{"name": "hub", "wheel": "rll"}], "links": []}
    assert problems(**data) == ("wheel = 'rll': no such wheel; did you mean `rl`?",)


def test_a_coupling_that_is_too_coarse_is_reported_with_its_hint():
    body, wheels = vehicle("car", initialSpeed=5)
    scene = Scene(bodies=[body], wheels=wheels, tyres=free_rolling_tyres())
    shaking = {"car.forceY": lambda time: 8000 * (-1) ** round(time * 10)}
    with pytest.warns(RuntimeWarning, match=r"port car\.\w+: at t = .*shorten the step"):
        result = scene.simulate(3, 0.1, shaking, master="jacobi")
    assert "port car.sway" in result.attrs["warnings"]
    assert scene.simulate(3, 1 / 120, shaking).attrs["warnings"] == ""


@pytest.mark.parametrize("master", MASTERS)
def test_a_braked_car_stands_on_a_slope(master):
    scene = Scene(**example("rear-drive"), ground={"grade": 0.2})
    inputs = {f"{wheel}.brakeTorque": 1500 for wheel in WHEELS} | {"clutch.engage": 0}
    result = scene.simulate(10, 1 / 30, inputs, master=master)
    held = sum(last(result, f"wheels.{wheel}.force") for wheel in WHEELS)
    assert held == pytest.approx(MASS * 9.81 * np.sin(np.arctan(0.2)), rel=1e-4)
    # Under a millimetre a minute.
    assert np.ptp(result["bodies.car.x"].sel(time=slice(7, 10)).values) < 1e-3 / 20


def test_the_rear_drive_car_pulls_away_alike_under_both_masters():
    scene = Scene.load(EXAMPLES / "rear-drive.toml")
    ordered, jacobi = (scene.simulate(5, 1 / 30, master=m)["bodies.car.speed"] for m in MASTERS)
    assert ordered[-1] > 3
    # One step's lag, at under 1 m/s².
    assert abs(ordered - jacobi).sel(time=slice(1, None)).max() < 1 / 30


def test_the_four_wheel_drive_needs_its_limited_slip_to_cross_the_ice():
    scene = Scene.load(EXAMPLES / "four-wheel-drive.toml")
    assert last(scene.simulate(10, 1 / 30), "bodies.car.x") > 32
    opened = {f"{name}.bias": 1 for name in ("centre", "front", "rear")}
    assert last(scene.simulate(10, 1 / 30, opened), "bodies.car.speed") < 0


def test_the_tank_turns_towards_its_braked_track():
    scene = Scene.load(EXAMPLES / "tank.toml")
    left = scene.simulate(8, 1 / 30)
    right = scene.simulate(8, 1 / 30, {"leftTrack.brake": 0, "rightTrack.brake": 14000})
    assert last(left, "bodies.hull.yaw") > 1
    assert last(right, "bodies.hull.yaw") == pytest.approx(-last(left, "bodies.hull.yaw"))


@pytest.mark.parametrize("master", MASTERS)
def test_the_driver_follows_the_cycle_within_2_mph(master):
    result = Scene.load(EXAMPLES / "drive-cycle.toml").simulate(70, 1 / 30, master=master)
    times, speeds = np.loadtxt(EXAMPLES / "town-cycle.csv", delimiter=",", skiprows=1).T
    error = result["bodies.car.speed"] - np.interp(result.time, times, speeds)
    assert abs(error).max() < 2 * 0.44704
    assert result["driver.gear"].max() >= 4
    assert result["parts.engine.rpm"].min() > 700


def test_a_hard_turn_on_a_coarse_step_is_no_trouble():
    body, wheels = vehicle("car", initialSpeed=16)
    scene = Scene(bodies=[body], wheels=wheels, tyres=free_rolling_tyres())
    steering = dict.fromkeys(("fl.steer", "fr.steer"), ([0, 2], [0, 0.1]))
    result = scene.simulate(4, 1 / 30, steering, master="jacobi")
    assert (result["bodies.car.speed"] * result["bodies.car.yawRate"]).max() > 0.7 * 9.81
    assert result.attrs["warnings"] == ""


def test_no_wheel_loses_its_load_in_a_steady_turn():
    result = Scene.load(EXAMPLES / "tank.toml").simulate(6, outputs=["wheels.*.load"])
    # Half of a wheel's share of the 12 t.
    assert result.to_array().min() > 12_000 * 9.81 / 8 / 2


def test_a_car_can_be_sent_to_the_workers_of_a_sweep():
    scene = Scene.load(EXAMPLES / "rear-drive.toml")
    first = scene.simulate(0.2)
    sent = pickle.dumps(scene)
    assert pickle.loads(sent).simulate(0.2).identical(first)
    # A cluster's workers have shaftnet in another folder.
    assert b"_tyres/c" not in sent
