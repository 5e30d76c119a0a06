import math

import pytest

from shaftnet import Chassis, ModelError, Part, ShaftNetwork, Wheel
from shaftnet.fmus import export_fmu, simulate_fmu

MASS, RADIUS, GRAVITY = 1000.0, 0.25, 9.81


def cart(parts=(), chassis=None, **wheel):
    wheels = [Wheel(name=name, radius=RADIUS, **wheel) for name in ("left", "right")]
    return ShaftNetwork(parts, chassis=Chassis(mass=MASS, **(chassis or {})), wheels=wheels)


@pytest.mark.parametrize(("own", "in_effect"), [(0, 5), (2, 2)])
def test_a_wheel_spins_with_its_own_inertia_or_else_its_parts(own, in_effect):
    net = cart([Part(name="hub", wheel="left", inertia=5, torque=4)], inertia=own, grip=0)
    net.set("left", motorTorque=9, brakeTorque=3)
    net.step(1)
    state = net.state()
    assert state.parts["hub"].speed == state.wheels["left"].speed == pytest.approx(10 / in_effect)
    assert (state.parts["hub"].torque, state.parts["hub"].link_torque) == pytest.approx((13, -3))
    assert state.energy.supplied == pytest.approx(state.energy.kinetic + state.energy.dissipated)


def test_the_weight_is_shared_and_grip_limits_the_force():
    net = cart(chassis={"grade": 0.1}, inertia=1, motor_torque=5000, grip=0.5)
    net.set("left", load_share=0.2)
    net.step(0.1)
    weight = MASS * GRAVITY * math.cos(math.atan(0.1))
    forces = [wheel.force for wheel in net.state().wheels.values()]
    assert forces == pytest.approx([0.5 * 0.2 * weight, 0.5 * 0.5 * weight])
    assert net.state().wheels["left"].slipping


def test_a_braked_cart_stays_put_on_a_slope():
    net = cart(chassis={"grade": 0.2}, brake_torque=1000)
    net.step(60)
    assert net.state().bodies["chassis"].x == pytest.approx(0, abs=1e-12)
    assert net.state().wheels["left"].force == pytest.approx(
        MASS * GRAVITY * math.sin(math.atan(0.2)) / 2
    )


def test_coasting_against_drag_is_exact():
    net = ShaftNetwork(chassis=Chassis(mass=MASS, drag=0.5, initial_speed=40))
    net.step(50)
    assert net.state().bodies["chassis"].speed == pytest.approx(
        40 / (1 + 0.5 * 40 * 50 / MASS), rel=1e-12
    )


def test_wheels_and_chassis_start_rolling_together():
    from_chassis = cart(chassis={"initial_speed": 5}).state()
    from_wheel = cart([Part(name="hub", wheel="left", initial_speed=20)]).state()
    for state in (from_chassis, from_wheel):
        assert (state.bodies["chassis"].speed, state.wheels["right"].speed) == pytest.approx(
            (5, 20)
        )


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_a_part_that_cannot_turn_with_what_it_names_turns_alone_and_says_why(tmp_path, runtime):
    names = {"first": "left", "second": "left", "third": "chassis"}
    net = cart([Part(name=name, wheel=wheel, inertia=1, torque=1) for name, wheel in names.items()])
    problems = [part.problem for part in net.state().parts.values()]
    assert problems == [
        None,
        "the wheel already turns with another part",
        "what it names is no wheel",
    ]
    result = simulate_fmu(export_fmu(net, tmp_path / "cart.fmu", runtime, platforms=["host"]), 1)
    assert [result[f"parts.{name}.problem"][-1] for name in names] == [0, 2, 1]
    assert result["parts.second.speed"][-1] == pytest.approx(1)
    assert result.equals(net.simulate(1))


def test_a_vehicle_is_saved_whole(tmp_path):
    net = cart([Part(name="hub", wheel="left", torque=30)], inertia=1)
    net.set("chassis", grade=0.05)
    net.save(tmp_path / "cart.toml", current=True)
    saved = ShaftNetwork.load(tmp_path / "cart.toml")
    assert saved.simulate(1).identical(net.simulate(1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"parts": [{"name": "p", "wheel": "rl"}]}, "no such wheel; add `chassis` and `wheels`"),
        ({"wheels": [{"name": "w", "radius": 1}]}, "stand under nothing"),
        ({"chassis": {"mass": 0}}, "chassis: mass = 0: give more than 0"),
    ],
)
def test_bad_vehicles_are_refused(keys, message):
    with pytest.raises(ModelError, match=message):
        ShaftNetwork(**keys)
