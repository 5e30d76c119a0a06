"""Bodies without wheels, against closed forms."""

import math

import numpy as np
import pytest

from shaftnet.adapters._multibody import Bodies
from shaftnet.core import ModelError, SimulationError
from support.adapters import G, Named, car, send


def one(top=None, **fields):
    body = {"name": "b", "mass": 2.0, "size": [0.4, 0.2, 0.1], **fields}
    return Named(Bodies({"bodies": [body], **(top or {})}))


def floating(**fields):
    return one({"gravity": 0}, position=[0, 0, 100], **fields)


@pytest.mark.parametrize("sub_step", [1 / 240, 1 / 2400])
def test_free_fall_is_exact_in_speed_and_first_order_in_height(sub_step):
    body = one({"maxSubStep": sub_step}, position=[0, 0, 100]).run(2)
    assert body["bodies.b.velocityZ"] == pytest.approx(-2 * G, rel=1e-12)
    assert body["bodies.b.z"] == pytest.approx(100 - G * 2 * (2 + sub_step) / 2, rel=1e-12)


@pytest.mark.parametrize("step", [1 / 1000, 1 / 30, 0.5])
def test_coast_down(step):
    body = floating(drag=0.1, initialSpeed=30, heading=2).run(2, step)
    assert body["bodies.b.speed"] == pytest.approx(30 / (1 + 0.1 / 2 * 30 * 2), rel=1e-10)


@pytest.mark.parametrize("drag", [0.01, 1e4])
def test_a_fall_through_air_follows_tanh_however_strong_the_drag(drag):
    body = one(drag=drag, position=[0, 0, 1000]).run(3, 1 / 30)
    terminal = math.sqrt(2 * G / drag)
    assert -body["bodies.b.velocityZ"] == pytest.approx(
        terminal * math.tanh(3 * G / terminal), rel=1e-9
    )


def test_force_and_torque_are_in_the_worlds_axes():
    body = floating(heading=math.pi / 2, inertia=[0.5, 1, 1])
    body["b.forceX"], body["b.torqueY"] = 6, 0.25
    body.run(1)
    assert body["bodies.b.velocityX"] == pytest.approx(3, rel=1e-12)
    assert body["bodies.b.rollRate"] == pytest.approx(0.5, rel=1e-12)


@pytest.mark.parametrize(
    ("shape", "size", "inside"),
    [
        ("box", [1.6, 1.0, 0.4], lambda x, y, z: (abs(x) < 0.8) & (abs(y) < 0.5) & (abs(z) < 0.2)),
        ("sphere", [0.8], lambda x, y, z: x * x + y * y + z * z < 0.64),
        ("cylinder", [0.5, 1.6], lambda x, y, z: (x * x + y * y < 0.25) & (abs(z) < 0.8)),
        (
            "capsule",
            [0.5, 0.8],
            lambda x, y, z: x * x + y * y + np.maximum(abs(z) - 0.4, 0) ** 2 < 0.25,
        ),
    ],
)
def test_a_shapes_inertia_and_resting_height_match_its_solid(shape, size, inside):
    cells = np.meshgrid(*[np.linspace(-0.99, 0.99, 100)] * 3)
    x, y, z = (axis[inside(*cells)] for axis in cells)
    for axis, rate, arm in (("X", "rollRate", y * y + z * z), ("Z", "yawRate", x * x + y * y)):
        body = floating(shape=shape, size=size)
        body[f"b.torque{axis}"] = 1
        assert 1 / body.run(1)[f"bodies.b.{rate}"] == pytest.approx(2 * arm.mean(), rel=0.01)
    assert one(shape=shape, size=size).run(0.5)["bodies.b.z"] == pytest.approx(
        z.max() + 0.01, abs=1e-4
    )


@pytest.mark.parametrize("rate", [3.0, -150.0])
def test_yaw_is_unwrapped(rate):
    body = floating(heading=7, initialSpin=[0, 0, rate]).run(3, 1 / 30)
    assert body["bodies.b.yaw"] == pytest.approx(7 + 3 * rate, rel=1e-12)


def test_orientation_is_yaw_then_pitch_then_roll():
    body = floating(orientation=[0.3, 0.2, 1.0], initialSpeed=1)
    assert [body[f"bodies.b.{a}"] for a in ("roll", "pitch", "yaw")] == pytest.approx(
        [0.3, 0.2, 1.0]
    )
    nose = [math.cos(0.2) * math.cos(1), math.cos(0.2) * math.sin(1), -math.sin(0.2)]
    assert [body[f"bodies.b.velocity{axis}"] for axis in "XYZ"] == pytest.approx(nose)


def test_a_box_holds_on_a_slope_within_its_friction():
    body = one({"ground": {"grade": 0.3}}, friction=0.4, position=[5, 0]).run(1)
    assert body["bodies.b.z"] == pytest.approx(1.5 + 0.05 * math.hypot(1, 0.3), abs=1e-4)
    before = body["bodies.b.x"]
    assert body.run(6)["bodies.b.x"] == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("friction", [0, 0.2])
def test_a_box_slides_down_a_slope_beyond_its_friction(friction):
    body = one({"ground": {"grade": 0.5}}, friction=friction).run(2)
    expected = 2 * G * (0.5 - friction) / math.hypot(1, 0.5)
    assert -body["bodies.b.speed"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("collides", [True, False])
def test_a_collision_keeps_momentum(collides):
    ball = {"shape": "sphere", "size": [0.5]}
    bodies = [
        {"name": "a", "mass": 1, "position": [0, 0, 5], "initialSpeed": 4, **ball},
        {"name": "b", "mass": 3, "position": [2, 0, 5], "collides": collides, **ball},
    ]
    world = Named(Bodies({"gravity": 0, "bodies": bodies})).run(1)
    a, b = world["bodies.a.speed"], world["bodies.b.speed"]
    assert a + 3 * b == pytest.approx(4, rel=1e-9)
    assert (a <= b) == collides


def test_restoring_continues_bit_identically_even_in_another_instance():
    def build():
        body = {"position": [0, 0, 1.4], "orientation": [1.2, 0.1, 9], "size": [4, 1.7, 0.6]}
        return car(body | {"drag": 0.4, "initialSpin": [1, 0, 2]}, ground={"grade": 0.1})

    first, second = build(), build()
    send(first, [900, 100, 0, 50, 20, 300], 3.0)
    saved = first.run(0.6).component.save()
    expected = first.run(1).outputs()
    for world in (first, second):
        world.component.restore(saved)
        assert world.run(1).outputs() == expected


def test_a_foreign_or_cut_state_is_refused():
    body = one()
    for saved in (one(mass=3).component.save(), body.component.save()[:-8], b""):
        with pytest.raises(ModelError, match="another model"):
            body.component.restore(saved)


@pytest.mark.parametrize("force", [1e30, 1e200, 1.7e308])
def test_a_blow_up_raises_keeps_the_outputs_and_leaves_no_file(force, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = car().run(0.1)
    saved, outputs = world.component.save(), world.outputs()
    world["car.torqueZ"] = world["car.forceX"] = force
    for _ in range(2):
        with pytest.raises(SimulationError, match="blew up"):
            world.step(1 / 60)
    assert world.outputs() == outputs
    assert not list(tmp_path.iterdir())
    world.component.restore(saved)
    assert world.run(0.1).outputs() == car().run(0.2).outputs()


@pytest.mark.parametrize("step", [0, -1, math.nan, math.inf])
def test_a_bad_step_is_refused(step):
    with pytest.raises(ModelError, match="step"):
        one().step(step)
