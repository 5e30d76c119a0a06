"""Cars whose tyres flex, relax, lean and align, against closed forms."""

import numpy as np
import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene
from support.adapters import SMALL_TIR

MASS, HALF_BASE, CORNERING = 1500, 1.35, 60_000
ALL = {
    "verticalStiffness": 220_000,
    "verticalDamping": 100,
    "relaxationLength": 0.6,
    "slipRelaxationLength": 0.3,
    "camberStiffness": 3000,
    "trail": 0.04,
}
HUBS = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
MASTERS = pytest.mark.parametrize("master", ["ordered", "jacobi"])


def car(tyre, body=(), wheel=(), **keys):
    common = {"body": "car", "radius": 0.3, "mass": 25, "inertia": 1.2, "tyre": "t", **dict(wheel)}
    return Scene(
        bodies=[{"name": "car", "mass": MASS - 100, "inertia": [500, 2200, 2400], **dict(body)}],
        wheels=[
            {"name": name, "position": [x * HALF_BASE, y * 0.8, -0.2], **common}
            for name, (x, y) in HUBS.items()
        ],
        tyres=[{"name": "t", **({} if "file" in tyre else {"rollingResistance": 0}), **tyre}],
        **keys,
    )


@MASTERS
@pytest.mark.parametrize("law", [{}, {"file": str(SMALL_TIR)}])
def test_a_car_brakes_to_a_stop_on_a_slope_and_stays(master, law):
    scene = car(
        ALL | law, {"initialSpeed": 3, "heading": 0.5}, {"brakeTorque": 900}, ground={"grade": 0.2}
    )
    run = scene.simulate(20, 1 / 30, master=master).sel(time=slice(10, None))
    for axis in "xyz":
        assert np.ptp(run[f"bodies.car.{axis}"].values) < 1e-6
    for name in ("force", "sideForce", "load"):
        assert np.ptp(run[f"wheels.fl.{name}"].values) < 0.1


@MASTERS
def test_the_body_gets_all_the_impulse_of_the_tyres(master):
    scene = car(ALL, {"initialSpeed": 10}, {"motorTorque": 200})
    torque = {f"{name}.motorTorque": lambda t: 200.0 * (t < 1) for name in HUBS}
    run = scene.simulate(6, 1 / 30, torque, master=master)
    pushed = sum(run[f"wheels.{name}.force"].values[1:].sum() for name in HUBS) / 30
    assert pushed > 2000
    assert MASS * (run["bodies.car.velocityX"].values[-1] - 10) == pytest.approx(pushed, rel=1e-4)


def test_a_tyre_deflects_in_series_with_its_spring():
    scene = car({"verticalStiffness": 200_000}, wheel={"stiffness": 30_000})
    assert np.ptp(scene.simulate(1, 1 / 60)["bodies.car.z"].values) < 1e-8
    z = scene.simulate(6, 1 / 60, {"car.forceZ": -4000})["bodies.car.z"].values
    assert z[0] - z[-1] == pytest.approx(1000 / 30_000 + 1000 / 200_000, rel=1e-4)


def test_the_trail_makes_a_neutral_car_understeer():
    # Each side force acts t behind its axle:  r = v steer / (L + m v² t / (C_axle L/2)).
    def yaw_rate(tyre):
        run = car(tyre, {"initialSpeed": 20}).simulate(
            3, 1 / 100, {"fl.steer": 1e-4, "fr.steer": 1e-4}
        )
        return run["bodies.car.yawRate"].values[-1]

    base = 2 * HALF_BASE
    expected = base / (base + MASS * 20**2 * 0.04 / (2 * CORNERING * HALF_BASE))
    assert yaw_rate({"trail": 0.04}) / yaw_rate({}) == pytest.approx(expected, rel=1e-3)


def test_a_wheel_does_not_take_its_tyres_numbers():
    with pytest.raises(ModelError, match="tyreStiffness = 1: unknown field"):
        car({}, wheel={"tyreStiffness": 1})


def test_a_soft_tyre_is_refused_on_mujoco():
    with pytest.raises(ModelError, match="tyres are rigid"):
        car({"verticalStiffness": 200_000}, {"size": [4, 1.6, 0.4]})


def test_leaning_wheels_push_the_car_towards_their_tops():
    # Both sides lean outwards, so the thrusts cancel and no slip angle arises.
    scene = car({"camberStiffness": 3000}, {"initialSpeed": 20}, {"camber": 0.03})
    run = scene.simulate(1, 1 / 60)
    forces = [run[f"wheels.{name}.sideForce"].values[-1] for name in ("fl", "fr")]
    assert forces == pytest.approx([90, -90], rel=1e-3)
