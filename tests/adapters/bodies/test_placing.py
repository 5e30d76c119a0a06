"""Bodies that are switched off and on, and put at new poses, during a run."""

import math

import numpy as np
import pytest
from fmpy import simulate_fmu

from shaftnet.adapters._multibody import bodies_of
from shaftnet.fmus import Scene, export_fmu
from support.common import last
from support.couplings import SPACE, body, hinge

STEP = 0.05
# A shape that can collide puts a scene on MuJoCo.
POST = {"name": "post", "static": True, "size": [1, 1, 1], "position": [-50, -50, 5]}
engines = pytest.mark.parametrize("others", [[], [POST]], ids=["native", "mujoco"])


def after(time, value, before=0.0):
    return lambda t: value if t > time - 1e-6 else before


def off_between(start, end):
    return lambda t: not start - 1e-6 < t < end - 1e-6


def at(result, time, name, fields):
    row = result.sel(time=time, method="nearest")
    return [row[f"bodies.{name}.{field}"].item() for field in fields]


def car(others, **keys):
    corners = [(x, y) for x in (1.2, -1.3) for y in (0.8, -0.8)]
    wheels = [
        {"name": f"w{n}", "body": "car", "position": [x, y, -0.2], "radius": 0.3, "tyre": "t"}
        for n, (x, y) in enumerate(corners)
    ]
    own = {"name": "car", "mass": 1200, "inertia": [500, 2000, 2200], "initialSpeed": 10}
    return {"tyres": [{"name": "t"}], "wheels": wheels, "bodies": [own, *others], **keys}


@engines
def test_a_body_pauses_while_it_is_off(others):
    ball = body("b", [1, 2, 30], initialVelocity=[3, 0, 0], initialSpin=[0, 0, 2])
    scene = Scene(ground=False, bodies=[ball, *others])
    result = scene.simulate(1, STEP, {"b.active": off_between(0.3, 0.7)})
    assert at(result, 0.7, "b", "xz") == pytest.approx(at(result, 0.3, "b", "xz"), abs=1e-12)
    assert at(result, 0.5, "b", ["speed", "velocityZ", "yawRate"]) == [0, 0, 0]
    assert at(result, 1, "b", ["x", "velocityZ", "yaw"]) == pytest.approx([2.8, -9.81 * 0.6, 1.2])


@engines
def test_a_body_that_starts_off_is_launched_by_an_expression(others):
    dart = body("b", initialSpeed=4, heading=math.pi / 2, active="time > 0.49")
    assert last(Scene(**SPACE, bodies=[dart, *others]).simulate(1, STEP), "bodies.b.y") == (
        pytest.approx(2, abs=0.21)
    )
    scene = Scene(**SPACE, bodies=[dart | {"active": False}, *others])
    result = scene.simulate(1, STEP, {"b.active": after(0.5, True, False)})
    assert at(result, 0, "b", ["speed"]) == [0]
    assert at(result, 1, "b", "xy") == pytest.approx([0, 2], abs=1e-12)


@engines
def test_a_change_sets_one_coordinate_and_speeds_turn_with_the_body(others):
    scene = Scene(**SPACE, bodies=[body("b", [1, 2, 3], initialSpeed=2), *others])
    inputs = {"b.x": 1, "b.z": after(0.25, 7, 3), "b.yaw": after(0.5, 2.5 * math.pi)}
    result = scene.simulate(1, STEP, inputs)
    assert at(result, 0.5, "b", "xyz") == pytest.approx([2, 2, 7])
    assert at(result, 1, "b", ["x", "y", "z", "yaw"]) == pytest.approx([2, 3, 7, 2.5 * math.pi])


@engines
def test_an_angle_can_be_led_past_the_vertical(others):
    scene = Scene(**SPACE, bodies=[body("b", active=False), *others])
    result = scene.simulate(1, STEP, {"b.pitch": lambda t: min(math.pi * t / 0.5, 0.75 * math.tau)})
    angles = at(result, 0.9, "b", ["pitch"])
    assert angles == pytest.approx([-math.pi / 2])


@engines
def test_a_connection_takes_a_body_back_to_its_start_at_rest(others):
    wire = {"from": "bodies.b.z < 9", "to": "b.place"}
    scene = Scene(ground=False, bodies=[body("b", [0, 0, 10]), *others], connections=[wire])
    result = scene.simulate(2, 0.01)
    assert 8.85 < result["bodies.b.z"].min() < 9
    assert np.count_nonzero(np.diff(result["bodies.b.z"]) > 0.9) == 4
    assert result["bodies.b.velocityZ"].min() > -math.sqrt(2 * 9.81 * 1.15)


@engines
def test_a_car_is_put_back_on_a_hill_and_rolls_on(others):
    scene = Scene(**car(others, ground={"grade": 0.05}))
    plain = scene.simulate(1, 0.02)
    moved = scene.simulate(1, 0.02, {"car.x": after(0.5, 200), "car.y": after(0.5, 3)})
    gained = 200 - at(plain, 0.5, "car", "x")[0]
    x, y, z, speed = at(plain, 1, "car", ["x", "y", "z", "speed"])
    assert at(moved, 1, "car", ["x", "y", "z", "speed"]) == pytest.approx(
        [x + gained, y + 3, z + 0.05 * gained, speed], abs=0.01
    )


@engines
def test_a_car_that_is_off_loads_no_wheel(others):
    result = Scene(**car(others)).simulate(1.5, 0.02, {"car.active": off_between(0.3, 0.7)})
    assert not result["wheels.w0.load"].sel(time=slice(0.33, 0.69)).any()
    plain = Scene(**car(others)).simulate(1.1, 0.02)
    fields = ["x", "z", "speed"]
    assert at(result, 1.5, "car", fields) == pytest.approx(at(plain, 1.1, "car", fields), abs=0.02)


@engines
@pytest.mark.parametrize("saved_at", [0.1, 0.3])
def test_saved_states_hold_what_was_ordered(others, saved_at):
    joints = [hinge("h", "b", connected="post")] if others else []
    bodies = bodies_of({"ground": False, "bodies": [body("b"), *others], "joints": joints})
    places = {variable.name: n for n, variable in enumerate(bodies.variables)}
    orders = {0.1: {"b.active": 0}, 0.2: {"b.x": 0.5, "post.z": 6}, 0.35: {"b.active": 1}}

    def run(start, end):
        for time in np.arange(start, end - 1e-9, STEP).round(2):
            for name, value in orders.get(time, {}).items():
                if name in places:
                    bodies.set(places[name], value)
            bodies.step(STEP)
        return bodies.save()

    saved = run(0, saved_at)
    first = run(saved_at, 0.6)
    bodies.restore(saved)
    assert run(saved_at, 0.6) == first


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*[Pp]ython")
@engines
def test_a_host_that_feeds_the_start_values_moves_nothing(others, tmp_path):
    path = tmp_path / "thrown.fmu"
    export_fmu(Scene(**SPACE, bodies=[body("b", [1, 2, 3], initialSpeed=2), *others]), path)
    kinds = [("time", float), ("b.x", float), ("b.y", float), ("b.active", bool)]
    rows = np.array([(0, 1, 2, True), (0.5, 1, 2, True), (0.5, 1, 9, True), (1, 1, 9, True)], kinds)
    end = simulate_fmu(str(path), stop_time=1, output_interval=0.1, input=rows)[-1]
    assert [end["bodies.b.x"], end["bodies.b.y"]] == pytest.approx([3, 9])


def test_shapes_meet_nothing_that_is_off_and_follow_what_is_moved():
    shelf = {"name": "shelf", "static": True, "size": [1, 1, 0.2], "position": [0, 0, 1.9]}
    crate = {"name": "crate", "mass": 2, "size": [0.2] * 3, "position": [0, 0, 2.1]}
    scene = Scene(bodies=[shelf, crate])
    for inputs, height in [
        ({}, 2.1),
        ({"shelf.active": after(0.1, False, True)}, 0.1),
        ({"shelf.x": after(0.1, 5)}, 0.1),
        ({"shelf.x": after(0.1, 5), "crate.x": after(0.1, 5)}, 2.1),
        ({"crate.z": after(0.1, -4, 2.1)}, 0.1),
    ]:
        assert last(scene.simulate(1.2, 0.1, inputs), "bodies.crate.z") == pytest.approx(
            height, abs=2e-3
        )
    with pytest.warns(RuntimeWarning, match="inside another's shape"):
        scene.simulate(0.3, 0.1, {"crate.z": after(0.1, 1.95, 2.1)})


def test_a_soft_body_is_moved_turned_and_paused():
    jelly = {"name": "j", "mass": 1, "size": [0.3] * 3, "position": [0, 0, 0], "initialSpeed": 1}
    scene = Scene(**SPACE, bodies=[jelly | {"soft": {"young": 1e4, "particles": [2, 2, 2]}}])
    inputs = {"j.yaw": after(0.1, math.pi / 2), "j.z": after(0.1, 4)}
    result = scene.simulate(0.5, STEP, inputs | {"j.active": off_between(0.2, 0.3)})
    assert at(result, 0.5, "j", ["x", "y", "z", "yaw"]) == pytest.approx(
        [0.1, 0.3, 4, math.pi / 2], abs=1e-4
    )


@pytest.mark.parametrize("leader", ["tractor", "trailer"])
def test_joined_bodies_move_as_one(leader):
    bodies = [body("tractor", mass=5, initialSpeed=1), body("trailer", [-2, 0, 0])]
    hitch = hinge("hitch", "trailer", connected="tractor", localAnchor=[1, 0, 0], breakForce=1)
    inputs = {f"{leader}.y": after(0.2, 6), f"{leader}.yaw": after(0.2, math.pi / 2)}
    result = Scene(**SPACE, bodies=bodies, joints=[hitch]).simulate(0.7, STEP, inputs)
    ahead, behind = (np.array(at(result, 0.7, name, "xy")) for name in ("tractor", "trailer"))
    assert at(result, 0.7, leader, "y") == pytest.approx([6.5])
    assert ahead - behind == pytest.approx([0, 2], abs=1e-9)
    assert last(result, "joints.hitch.engaged")


def test_a_joint_lets_go_of_a_body_that_is_off_and_draws_back_one_that_is_moved():
    bodies = [body("hook", [0, 0, 5]), body("load", [0, 0, 4])]
    joints = [hinge("hook", "hook"), {"name": "tie", "body": "load", "connected": "hook"}]
    joints[1]["kind"] = "fixed"
    scene = Scene(ground=False, bodies=bodies, joints=joints)
    result = scene.simulate(2, STEP, {"bodies.hook.active": off_between(0.1, 0.3)})
    assert at(result, 0.3, "load", ["velocityZ"]) == pytest.approx([-9.81 * 0.2])
    assert at(result, 2, "load", "z") == pytest.approx([4], abs=1e-4)
    result = scene.simulate(2, STEP, {"load.x": after(0.1, 0.5)})
    assert at(result, 0.15, "hook", "x") == pytest.approx([0.5], abs=0.01)
    assert at(result, 2, "load", "xz") == pytest.approx([0, 4], abs=1e-4)
    bodies[0]["active"] = "time < 0.1"
    result = Scene(ground=False, bodies=bodies, joints=joints).simulate(0.5, STEP)
    assert last(result, "bodies.hook.z") == pytest.approx(5)
    assert not last(result, "joints.tie.engaged")


def test_a_body_that_ran_off_its_rail_is_put_back_and_reattached():
    rail = {"name": "r", "kind": "rail", "body": "b", "path": [[0, 0, 0], [1, 0, 0]]}
    scene = Scene(
        bodies=[body("b", initialSpeed=2)], ground=False, joints=[rail | {"ends": "open"}]
    )
    inputs = {"b.x": after(1, 0.25), "b.place": after(1, True), "r.reattach": after(1, True)}
    result = scene.simulate(1.5, STEP, inputs)
    assert at(result, 1, "b", "z")[0] < -1
    assert at(result, 1.5, "b", "xz") == pytest.approx([0.25, 0], abs=1e-6)
    assert last(result, "joints.r.onPath")


def test_actuators_leave_a_body_that_is_off_and_go_with_one_that_is_moved():
    actuators = [
        {"name": "spin", "node": "fan", "kind": "spin", "axis": [0, 0, 1], "speed": 3},
        {"name": "push", "node": "puck", "kind": "force", "dir": [1, 0, 0], "magnitude": 2},
    ]
    scene = Scene(**SPACE, bodies=[body("fan"), body("puck")], actuators=actuators)
    inputs = {name + ".active": off_between(0.2, 0.6) for name in ("fan", "puck")}
    result = scene.simulate(1, STEP, inputs | {"fan.y": after(0.8, 4)})
    assert at(result, 1, "fan", ["y", "yaw"]) == pytest.approx([4, 3 * 0.6], abs=1e-4)
    assert at(result, 1, "puck", ["speed"]) == pytest.approx([2 * 0.6])
    assert not result["actuators.push.force"].sel(time=slice(0.31, 0.59)).any()


def test_a_winch_pays_out_to_a_load_that_is_moved():
    scene = Scene(
        ground=False,
        bodies=[body("drum"), body("load", [0, 0, -2])],
        joints=[hinge("axle", "drum", axis=[0, 1, 0], motorMode="velocity")],
        winches=[{"name": "rope", "drum": "axle", "radius": 0.1, "end": "load"}],
    )
    result = scene.simulate(0.5, STEP, {"load.z": after(0.1, -9, -2)})
    assert last(result, "bodies.load.z") == pytest.approx(-9, abs=1e-3)
    assert last(result, "winches.rope.tension") == pytest.approx(9.81, rel=1e-3)


def test_gears_part_while_one_is_off_and_keep_the_phase_that_one_is_turned_to():
    keys = {
        "bodies": [body("a"), body("b", [0.3, 0, 0])],
        "joints": [hinge("h", "a", motorMode="velocity", motorVelocity=2), hinge("k", "b")],
        "meshes": [{"name": "m", "a": "a", "b": "b", "radiusA": 0.1, "radiusB": 0.2}],
    }
    inputs = {"b.active": off_between(0.2, 0.4), "b.yaw": after(0.6, 1)}
    result = Scene(**SPACE, **keys).simulate(1, STEP, inputs)
    assert list(result["events.kind"].values) == ["disengage", "engage"]
    assert at(result, 1, "b", ["yaw"]) == pytest.approx([1 - 0.4], abs=1e-4)
    assert at(result, 1, "a", ["yaw"]) == pytest.approx([2], abs=1e-4)


@engines
def test_the_energy_of_a_move_or_a_switch_is_supplied(others):
    scene = Scene(ground=False, bodies=[body("b", mass=2, initialSpeed=3), *others])
    inputs = {"b.z": after(0.1, 10), "b.active": after(0.3, False, True)}
    result = scene.simulate(0.4, STEP, inputs)
    # It ends at rest, where it had fallen to by then.
    height = 10 - 9.81 * (0.3**2 - 0.1**2) / 2
    assert last(result, "energy.bodies.supplied") == pytest.approx(2 * 9.81 * height - 9, rel=2e-3)


def test_a_spring_that_a_move_stretches_is_no_numerical_error():
    spring = {"name": "s", "kind": "spring", "body": "b", "remoteAnchor": [0, 0, 0], "damping": 0}
    scene = Scene(**SPACE, bodies=[body("b", [1, 0, 0])], joints=[spring | {"stiffness": 40}])
    result = scene.simulate(0.5, STEP, {"b.x": after(0.1, 1.5, 1)})
    assert last(result, "energy.bodies.supplied") == pytest.approx(40 * 0.5**2 / 2, rel=1e-3)
