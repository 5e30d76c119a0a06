"""A car on its springs, pushed through its ports."""

import math

import numpy as np
import pytest

from shaftnet.adapters._multibody import Bodies, bodies_of
from support.adapters import (
    FRONT,
    HALF_TRACK,
    HUB_DROP,
    HUBS,
    MASS,
    RADIUS,
    REAR,
    SPRUNG,
    UNSPRUNG,
    G,
    Holder,
    Named,
    car_data,
    lever,
    ports,
    send,
)

WHEELBASE = FRONT + REAR
# Of the whole car's centre of mass.
HEIGHT = RADIUS + HUB_DROP * SPRUNG / MASS
FRONT_SHARE = (SPRUNG * REAR / WHEELBASE + 2 * UNSPRUNG) / MASS
# Stiff enough that the body's own tilt moves the loads by under 0.2 %.
STIFF = {"stiffness": 1e6}


@pytest.fixture(params=[bodies_of, Bodies], ids=["native", "mujoco"])
def engine(request):
    return request.param


@pytest.fixture
def car(engine):
    return lambda *parts, **top: Named(engine(car_data(*parts, **top)))


def loads(world):
    return np.array([world[f"wheels.{wheel}.load"] for wheel in HUBS])


def push(world, force, duration, step=1 / 60):
    """Sends the port forces that `force()` gives at each step."""
    sent = ports(world, "received")
    time = world["ports.car.surge.receivedTime"]
    for _ in range(round(duration / step)):
        sent, time = sent + force() * step, time + step
        send(world, sent, time)
        world.step(step)


def test_it_starts_level_with_static_loads_and_stays_so(car):
    world = car()
    expected = MASS * G / 2 * np.repeat([FRONT_SHARE, 1 - FRONT_SHARE], 2)
    for _ in range(2):
        assert loads(world) == pytest.approx(expected, rel=1e-6)
        assert world["bodies.car.z"] == pytest.approx(RADIUS + HUB_DROP, abs=1e-6)
        assert world["bodies.car.pitch"] == pytest.approx(0, abs=1e-6)
        assert ports(world, "connected").all()
        world.run(2)


def test_the_default_springs_bounce_at_one_and_a_half_hertz(car):
    world = car({"initialVelocity": [0, 0, -0.1]}, {"damping": 0})
    heights = [world.run(1 / 1000, 1 / 1000)["bodies.car.z"] for _ in range(400)]
    assert (np.argmin(heights) + 1) / 1000 == pytest.approx(1 / 1.5 / 4, abs=0.002)


def test_unequal_wheels_start_at_rest(engine):
    data = car_data()
    data["wheels"][0]["radius"] = 0.35
    data["wheels"][3]["stiffness"] = 90_000
    world = Named(engine(data))
    start = loads(world)
    assert start.sum() == pytest.approx(MASS * G, rel=1e-9)
    assert loads(world.run(0.2)) == pytest.approx(start, rel=1e-4)


def test_on_a_slope_it_starts_with_the_loads_of_a_braked_car(car):
    world = car({"position": [10, 3]}, STIFF, ground={"grade": 0.2})
    cosine = 1 / math.hypot(1, 0.2)
    front = MASS * G * cosine * (FRONT_SHARE - 0.2 * HEIGHT / WHEELBASE)
    assert loads(world)[:2].sum() == pytest.approx(front, rel=2e-3)
    assert loads(world).sum() == pytest.approx(MASS * G * cosine, rel=1e-9)


def test_unbraked_it_rolls_down_a_slope(car):
    world = car(wheel=STIFF, ground={"grade": 0.2})
    expected = -G * 0.2 / math.hypot(1, 0.2)
    assert world["ports.car.surge.acceleration"] == pytest.approx(expected, rel=5e-3)
    assert world.run(2)["ports.car.surge.speed"] == pytest.approx(2 * expected, rel=1e-5)


def test_the_heading_holds_on_a_slope(car):
    world = car({"heading": 1.0}, STIFF, ground={"grade": 0.5})
    assert world["bodies.car.yaw"] == pytest.approx(1.0, abs=1e-3)


def test_traction_moves_load_to_the_rear(car):
    world = car(wheel=STIFF)
    push(world, lambda: 2000 * (lever(world, "rl", "along") + lever(world, "rr", "along")), 2)
    transfer = MASS * G * FRONT_SHARE - loads(world)[:2].sum()
    assert transfer == pytest.approx(4000 * HEIGHT / WHEELBASE, rel=2e-3)


def test_side_force_moves_load_to_the_outside(car):
    world = car(wheel=STIFF)
    shares = dict(zip(HUBS, np.repeat([FRONT_SHARE, 1 - FRONT_SHARE], 2) / 2, strict=True))
    push(world, lambda: sum(4000 * shares[w] * lever(world, w, "across") for w in HUBS), 2)
    transfer = loads(world)[1::2].sum() - MASS * G / 2
    assert transfer == pytest.approx(4000 * HEIGHT / (2 * HALF_TRACK), rel=5e-3)


def test_run_up_to_top_speed_against_drag(car):
    world = car({"drag": 4.0})
    push(world, lambda: np.array([3600.0, 0, 0, 0, 0, 0]), 20, 1 / 30)
    expected = 30 * math.tanh(20 * 3600 / MASS / 30)
    assert world["ports.car.surge.speed"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("axis", range(6))
def test_the_published_inverse_inertia_is_the_measured_one_and_diagonal(car, axis):
    world = car({"position": [0, 0, 50], "orientation": [0.3, 0.2, 1]}, gravity=0)
    inverse = ports(world, "inverseInertia")
    impulse = np.eye(6)[axis]
    send(world, impulse, 1e-7)
    world.step(1e-7)
    assert ports(world, "speed") / inverse == pytest.approx(impulse, abs=1e-4)
    assert 1 / inverse[:3] == pytest.approx([MASS, MASS, SPRUNG])


def test_the_levers_give_the_speed_of_the_contact_point(car):
    velocity, spin, steer = np.array([3, 0.5, 0.1]), np.array([0.2, -0.1, 0.7]), 0.4
    world = car({"initialVelocity": velocity, "initialSpin": spin}, {"steer": steer})
    c, s = math.cos(steer), math.sin(steer)
    for wheel, (x, y) in HUBS.items():
        point = velocity + np.cross(spin, [x, y, -HUB_DROP - RADIUS])
        assert lever(world, wheel, "along") @ ports(world, "speed") == pytest.approx(
            point @ [c, s, 0]
        )
        assert lever(world, wheel, "across") @ ports(world, "speed") == pytest.approx(
            point @ [-s, c, 0]
        )


@pytest.mark.parametrize(("network_step", "body_step"), [(0.03, 0.01), (0.01, 0.03), (0.025, 0.01)])
def test_momentum_and_work_are_exact_at_any_rates(car, network_step, body_step):
    world = car()
    sent, time, clock = 0.0, 0.0, 0.0
    for _ in range(60):
        clock += body_step
        while time < min(clock, 0.3) - 1e-9:
            time += network_step
            sent += 100 * math.cos(3 * time)
        send(world, [sent, 0, 0, 0, 0, 0], time)
        world.step(body_step)
        received = world["ports.car.surge.received"]
        assert MASS * world["ports.car.surge.speed"] == pytest.approx(received, rel=1e-9)
    assert (received, world["ports.car.surge.receivedTime"]) == (sent, time)
    assert world["ports.car.surge.work"] == pytest.approx(sent**2 / (2 * MASS), rel=1e-9)


def test_a_long_impulse_is_spread_evenly_over_its_time(car):
    world = car()
    send(world, [MASS, 0, 0, 0, 0, 0], 1.0)
    world.run(0.5)
    assert world["ports.car.surge.received"] == pytest.approx(MASS / 2)
    assert world["ports.car.surge.receivedTime"] == pytest.approx(0.5)
    assert world["ports.car.surge.position"] == pytest.approx(0.5**2 / 2)


@pytest.mark.parametrize("late", [False, True])
def test_braked_across_a_slope_it_neither_creeps_nor_chatters(car, late):
    world = car({"heading": 1.0}, ground={"grade": 0.2})
    start = loads(world)
    holder = Holder(world, 1 / 30, late=late)
    holder.run(5)
    place = world["bodies.car.x"], world["bodies.car.y"]
    forces = holder.run(60)
    assert math.dist(place, (world["bodies.car.x"], world["bodies.car.y"])) < 1e-6
    assert np.ptp(forces, axis=0).max() < 0.01
    assert loads(world) == pytest.approx(start, rel=1e-4)
    balance = -ports(world, "inverseInertia") * forces[-1]
    assert ports(world, "acceleration") == pytest.approx(balance, abs=1e-6)


@pytest.mark.parametrize("body_steps", [1, 4])
@pytest.mark.parametrize(
    ("body", "wheel"),
    [
        ({}, {"stiffness": 2e6}),
        ({"inertia": [250, 900, 900]}, {}),
        ({"force": [0, 4000, 0]}, {"travel": 0.004}),
    ],
    ids=["stiff", "light", "on its stops"],
)
def test_an_awkward_car_comes_to_rest_when_each_side_is_a_step_late(car, body, wheel, body_steps):
    holder = Holder(
        car({"initialSpeed": 0.5} | body, wheel), 1 / 30, late=True, body_steps=body_steps
    )
    holder.run(6)
    assert np.ptp(holder.run(1), axis=0).max() < 0.1


@pytest.mark.parametrize("late", [False, True])
def test_a_slow_turn_follows_the_steering_geometry(car, late):
    turn_radius = 10
    world = car({"initialSpeed": 2}, STIFF)
    for wheel in ("fl", "fr"):
        world[f"{wheel}.steer"] = math.atan(WHEELBASE / (turn_radius - HUBS[wheel][1]))
    holder = Holder(world, 1 / 30, late=late, rows=[("fl", "across"), ("rl", "across")])
    holder.run(4)
    speed = world["bodies.car.speed"]
    assert speed == pytest.approx(2, rel=0.05)
    assert world["bodies.car.yawRate"] == pytest.approx(speed / turn_radius, rel=1e-3)


def test_each_wheel_reads_the_top_patch_under_it(car):
    patches = [{"y": [0, 5], "grip": 0.5}, {"x": [9, 12], "y": [0.5, 1], "grip": 0.1}]
    world = car({"initialSpeed": 10}, ground={"grip": 0.9, "patches": patches})
    assert [world[f"wheels.{w}.groundGrip"] for w in HUBS] == [0.5, 0.9, 0.5, 0.9]
    world.run(1)
    assert [world[f"wheels.{w}.groundGrip"] for w in HUBS] == [0.1, 0.9, 0.5, 0.9]


def test_a_dropped_car_has_no_load_until_it_lands_and_settles(car):
    world = car({"position": [0, 0, 2]})
    assert not loads(world).any()
    assert not loads(world.run(0.3)).any()
    assert loads(world.run(5)) == pytest.approx(loads(car()), rel=1e-4)


def test_inputs_change_no_output_until_a_step(car):
    world = car()
    expected = world.outputs()
    for variable in world.component.variables:
        if variable.role == "input":
            world[variable.name] = 0.3
    world.component.start(5.0)
    assert world.outputs() == expected


def test_two_cars_move_as_each_would_alone(car, engine):
    data = car_data({"initialSpeed": 5, "drag": 3})
    other = car_data({"name": "van", "position": [0, 9], "mass": 2500})
    data["bodies"] = other["bodies"] + data["bodies"]
    data["wheels"] += [w | {"name": f"v{w['name']}", "body": "van"} for w in other["wheels"]]
    together, alone = Named(engine(data)), car({"initialSpeed": 5, "drag": 3})
    for world in (together, alone):
        send(world, [900, 100, 0, 50, 20, 300], 1.0)
        world.run(1)
    expected = {n: value for n, value in alone.outputs().items() if not n.startswith("energy.")}
    assert {name: together[name] for name in expected} == pytest.approx(
        expected, rel=1e-6, abs=1e-8
    )
