"""A straight-line chassis that shifts its load, and a grade over distance."""

import math

import pytest

from shaftnet import ModelError, ShaftNetwork

MASS, HEIGHT, BASE, G, GRIP = 1200, 0.55, 2.5, 9.81, 0.8
SHAPE = {"height": HEIGHT, "wheelbase": BASE}


def car(front=(), rear=(), shape=SHAPE, **chassis):
    wheel = {"radius": 0.3, "inertia": 1e-6, "grip": GRIP}
    return ShaftNetwork(
        chassis={"mass": MASS, **shape, **chassis},
        wheels=[
            {"name": "front", "axle": "front", "loadShare": 0.6, **wheel, **dict(front)},
            *({"name": name, "axle": "rear", **wheel, **dict(rear)} for name in ("rl", "rr")),
        ],
    )


@pytest.mark.parametrize(
    ("driven", "expected"),
    [
        ("front", GRIP * G * 0.6 / (1 + GRIP * HEIGHT / BASE)),
        ("rear", GRIP * G * 0.4 / (1 - GRIP * HEIGHT / BASE)),
    ],
)
def test_the_limit_of_traction(driven, expected):
    run = car(**{driven: {"motorTorque": 5000, "inertia": 1}}).simulate(2, 1 / 30)
    speed = run["bodies.chassis.speed"].values
    assert (speed[-1] - speed[-31]) == pytest.approx(expected, rel=1e-6)
    moved = MASS * expected * HEIGHT / BASE
    assert run["wheels.front.load"].values[-1] == pytest.approx(0.6 * MASS * G - moved, rel=1e-6)
    assert run["wheels.rl.load"].values[-1] == pytest.approx(0.2 * MASS * G + moved / 2, rel=1e-6)


def test_a_car_parked_uphill_leans_on_its_rear_axle():
    brake = {"brakeTorque": 2000}
    network = car(brake, brake, grade=0.25)
    network.step(1)
    angle, state = math.atan(0.25), network.state()
    expected = MASS * G * (0.6 * math.cos(angle) - math.sin(angle) * HEIGHT / BASE)
    assert state.wheels["front"].load == pytest.approx(expected)
    assert abs(state.bodies["chassis"].x) < 1e-12


def test_a_wheel_on_an_axle_keeps_the_outputs_of_any_wheel():
    network = car(initialSpeed=6)
    plain = ShaftNetwork(chassis={"mass": MASS}, wheels=[{"name": "front", "radius": 0.3}])
    assert set(network.simulate(0.1)) > set(plain.simulate(0.1))
    assert network.state().wheels["front"].speed == pytest.approx(20)


def test_an_axle_carries_at_most_the_whole_weight():
    tall = car(rear={"motorTorque": 5000, "inertia": 1}, shape={"height": 3, "wheelbase": BASE})
    run = tall.simulate(1, 1 / 30)
    assert run["wheels.front.load"].values[-1] == 0
    assert run["wheels.rl.load"].values[-1] == pytest.approx(MASS * G / 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": {}}, "needs its `height`"),
        ({"shape": {"height": 0.5}}, "only with a `wheelbase`"),
        ({"shape": {"wheelbase": 2.5}}, "needs `height`"),
        ({"front": {"axle": None}}, "wheel 'front': the chassis has a `height`"),
        ({"front": {"axle": "rear"}}, "between two axles"),
    ],
)
def test_half_a_description_is_refused(changes, message):
    with pytest.raises(ModelError, match=message):
        car(**changes)


def test_a_car_coasts_up_a_hill_that_is_a_table_over_distance():
    network = ShaftNetwork(
        tables={"hill": {"x": [0, 20, 120], "values": [0, 0, 0.1]}},
        chassis={"mass": MASS, "initialSpeed": 15, "grade": "hill(bodies.chassis.x)"},
        wheels=[{"name": "all", "radius": 0.3, "inertia": 1e-6}],
    )
    run = network.simulate(12, 0.002)
    # height = ∫ sin(atan(grade)) dx, with the grade rising by 0.001 a metre and then level
    ramp = (math.hypot(1, 0.1) - 1) / 0.001
    x, speed = run["bodies.chassis.x"].values[-1], run["bodies.chassis.speed"].values[-1]
    assert x > 120
    height = ramp + (x - 120) * math.sin(math.atan(0.1))
    assert (15**2 - speed**2) / 2 == pytest.approx(G * height, rel=1e-3)
