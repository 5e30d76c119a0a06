"""The native engine for bodies: when it is chosen, against closed forms, and against MuJoCo."""

import math

import numpy as np
import pytest

from shaftnet.adapters._common.geometry import from_angles, rotation_of
from shaftnet.adapters._multibody import Bodies, bodies_of
from shaftnet.core import ModelError, SimulationError
from support.adapters import HUB_DROP, HUBS, MASS, SPRUNG, UNSPRUNG, G, Named, car, car_data, send

BALL = {"name": "b", "mass": 2, "shape": "sphere", "size": [0.1], "position": [0, 0, 9]}
ANGLES = ("roll", "pitch", "yaw")


def read(world, body, names):
    return np.array([world[f"bodies.{body}.{name}"] for name in names])


@pytest.mark.parametrize(
    ("data", "is_native"),
    [
        (car_data(), True),
        (car_data({"size": [4, 1.7, 0.5]}), False),
        (car_data({"size": [4, 1.7, 0.5], "collides": False}), True),
        ({"bodies": [BALL], "ground": False}, True),
        ({"bodies": [BALL, BALL | {"name": "c", "position": [1, 0, 9]}], "ground": False}, False),
        (car_data(joints=[{"name": "j", "kind": "fixed", "body": "car"}]), False),
    ],
)
def test_it_is_chosen_where_nothing_collides_or_is_joined(data, is_native):
    chosen = bodies_of(data)
    assert isinstance(chosen, Bodies) != is_native
    assert list(chosen.variables) == list(Bodies(data).variables)


def test_a_tumbling_body_keeps_its_energy_and_angular_momentum():
    moments, spin = np.array([1.0, 2.0, 2.5]), np.array([0.1, 5.0, 0.1])
    body = {"name": "b", "mass": 1, "inertia": moments, "initialSpin": spin}
    world = Named(bodies_of({"ground": False, "gravity": 0, "bodies": [body]}))
    spins = np.array(
        [read(world.run(0.5), "b", [f"{angle}Rate" for angle in ANGLES]) for _ in range(400)]
    )
    assert spins[:, 1].min() < -4
    assert spins**2 @ moments == pytest.approx(spin**2 @ moments, rel=1e-3)
    assert spins**2 @ moments**2 == pytest.approx(spin**2 @ moments**2, rel=1e-3)


def test_a_car_that_tumbles_through_the_air_keeps_its_momentum():
    def momentum():
        axes = np.array(rotation_of(from_angles(*read(world, "car", ANGLES))))
        spin = read(world, "car", [f"{angle}Rate" for angle in ANGLES])
        hubs = [(x, y, world[f"wheels.{w}.compression"] - HUB_DROP) for w, (x, y) in HUBS.items()]
        swing = UNSPRUNG * axes @ np.cross(spin, np.sum(hubs, axis=0))
        return MASS * read(world, "car", [f"velocity{axis}" for axis in "XYZ"]) + swing

    # A spin about z alone moves no strut, whose rate is not an output.
    world = car({"position": [0, 0, 50], "initialSpin": [0, 0, 6]}, {"stiffness": 1e9}, gravity=0)
    start = momentum()
    world["car.forceY"] = 100
    world.run(5)
    assert momentum()[:2] == pytest.approx(start[:2] + np.array([0, 500]), abs=1e-3)


def test_it_agrees_with_mujoco_through_a_hard_push_and_a_landing():
    data = car_data({"initialSpeed": 15, "drag": 0.4, "position": [0, 0, 0.9]}, maxSubStep=1e-4)
    names = ("x", "y", "z", *ANGLES, "speed", "sideSpeed", "yawRate")
    runs = []
    for world in (Named(bodies_of(data)), Named(Bodies(data))):
        send(world, [6000, 9000, 0, 5000, -3000, 1500], 2.0)
        runs.append(np.array([read(world.run(0.1), "car", names) for _ in range(20)]))
    assert (np.abs(runs[0] - runs[1]).max(axis=0) < 0.01 * np.ptp(runs[1], axis=0)).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_car_that_is_thrown_down_any_way_up_gains_no_energy(seed):
    random = np.random.default_rng(seed)
    body = {
        "position": [0, 0, 4],
        "orientation": random.uniform(-3, 3, 3),
        "initialSpin": random.uniform(-2, 2, 3),
    }
    world = car(body, {"travel": random.choice([0.01, 0.15])})

    def energy():
        speed = math.hypot(*read(world, "car", ("speed", "sideSpeed", "upSpeed")))
        spin = read(world, "car", [f"{angle}Rate" for angle in ANGLES])
        kinetic = (SPRUNG * speed**2 + spin**2 @ [500, 2200, 2400]) / 2
        return kinetic + SPRUNG * G * world["bodies.car.z"]

    # The wheels' own energy is left out, and is under a fifth of the body's.
    most = 1.2 * energy()
    for _ in range(300):
        world.step(1 / 30)
        assert energy() < most
    assert sum(world[f"wheels.{w}.load"] for w in HUBS) == pytest.approx(MASS * G, rel=0.05)


def test_restoring_continues_bit_identically_and_refuses_another_model():
    first, second = (car({"position": [0, 0, 1], "drag": 0.4}) for _ in "12")
    send(first, [900, 100, 0, 50, 20, 300], 3.0)
    saved = first.run(0.3).component.save()
    second.component.restore(saved)
    assert second.run(1).outputs() == first.run(1).outputs()
    with pytest.raises(ModelError, match="another model"):
        car().component.restore(saved)


def test_an_endless_step_is_refused_at_once():
    with pytest.raises(SimulationError, match="maxSubStep"):
        car().step(1e9)
