"""Actuators on parts and bodies, as FMUs."""

import math
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from shaftnet.adapters._multibody import Bodies
from shaftnet.fmus import Scene, export_actuators, simulate_fmu
from shaftnet.validation._cases.scene.actuator_schedules import case_actuator_timed_switch
from shaftnet.validation._harness.runner import run_case
from support.actuators import SPACE, body, times, torque
from support.common import EXAMPLES, MASTERS, last

SHAFT = [{"name": "shaft", "inertia": 2}]
Z = [0, 0, 1]


@pytest.mark.parametrize("steps", [{"actuators": 0.07}, {"actuators": 0.011, "bodies": 0.05}])
def test_impulse_and_angle_are_exact_at_any_rates(steps):
    burst = {"profile": {"pulse": {"period": 0.03, "width": 0.001, "count": 10}}, "magnitude": 100}
    scene = Scene(
        **SPACE,
        networks=[{"name": "rig", "parts": [*SHAFT, {"name": "mill"}]}],
        bodies=[body("box")],
        actuators=[
            torque("a", node="rig.shaft", **burst),
            torque("b", kind="force", node="box", dir={"frame": "world", "v": [1, 0, 0]}, **burst),
            torque("c", kind="impulse", node="box", axis=Z, **burst),
            {"name": "d", "kind": "spin", "node": "mill", "speed": 3},
        ],
        steps=steps,
    )
    for master in MASTERS:
        result = scene.simulate(1.5, 1 / 30, master=master)
        assert last(result, "rig.parts.shaft.speed") == pytest.approx(0.5, rel=1e-12)
        assert last(result, "bodies.box.velocityX") == pytest.approx(0.5, rel=1e-12)
        assert last(result, "bodies.box.yawRate") == pytest.approx(1000, rel=1e-12)
        assert result["rig.parts.mill.angle"].values == pytest.approx(3 * result["time"].values)


def test_a_motor_s_work_is_what_the_network_s_ledger_shows_as_supplied():
    wobble = {"periodic": {"period": 0.7, "shape": "sine"}}
    motor = {"name": "a", "kind": "motor", "node": "shaft", "speed": 9, "maxTorque": 30, "gain": 8}
    parts = [SHAFT[0] | {"friction": 1}]
    result = Scene(parts=parts, actuators=[motor | {"profile": wobble}], maxStep=0.01).simulate(
        2, 0.1
    )
    assert result["energy.supplied"].values == pytest.approx(result["actuators.a.work"].values)
    assert result["energy.dissipated"].values == pytest.approx(result["parts.shaft.loss"].values)
    assert len(times(result, "a", "overload")) > 2


def test_a_cam_stays_in_phase_under_both_masters():
    cam = torque(
        "cam", node="shaft", over={"angle": "crank"}, profile={"periodic": {"shape": "sine"}}
    )
    spin = {"name": "spin", "kind": "spin", "node": "crank", "speed": 5}
    scene = Scene(parts=[*SHAFT, {"name": "crank"}], actuators=[cam, spin])
    for master in MASTERS:
        result = scene.simulate(2, 0.1, master=master)
        mean = -np.diff(np.cos(5 * result["time"].values)) / 0.5
        assert result["actuators.cam.torque"].values[4:] == pytest.approx(mean[3:], abs=1e-12)


def test_directions_follow_their_frames_and_arrows_are_reported():
    aims = {"own": [2, 0, 0], "world": {"frame": "world", "v": [1, 0, 0]}}
    aims["vane"] = {"frame": "vane", "v": [1, 0, 0]}
    bodies = [body("box", heading=math.pi / 2, position=[1, 2, 3], mass=1e12, inertia=[1e12] * 3)]
    bodies.append(body("vane", orientation=[0, -math.pi / 2, 0]))
    pushes = [torque(n, kind="force", node="box", dir=aim, at=[1, 0, 0]) for n, aim in aims.items()]
    result = Scene(**SPACE, bodies=bodies, actuators=pushes).simulate(0.1, 0.1)
    for name, vector in (("own", [0, 1, 0]), ("world", [1, 0, 0]), ("vane", Z)):
        arrow = [
            last(result, f"actuators.{name}.{q}{a}") for q in ("force", "point") for a in "XYZ"
        ]
        assert arrow == pytest.approx([*vector, 1, 3, 3], abs=1e-9)


def test_an_unstoppable_body_starts_at_its_angle_and_carries_what_stands_on_it():
    table = {
        "name": "table",
        "mass": 1,
        "shape": "cylinder",
        "size": [2, 0.2],
        "position": [0, 0, 1],
    }
    crate = {"name": "crate", "mass": 50, "size": [0.3] * 3, "position": [1, 0, 1.25]}
    spin = {
        "name": "a",
        "kind": "spin",
        "node": "table",
        "axis": Z,
        "speed": 0.5,
        "initialAngle": 1,
    }
    result = Scene(bodies=[table, crate], actuators=[spin]).simulate(1.5, 0.05)
    assert last(result, "bodies.table.yaw") == pytest.approx(1.75, abs=1e-6)
    assert last(result, "actuators.a.angle") == 1.75
    assert last(result, "bodies.crate.yawRate") == pytest.approx(0.5, rel=0.02)


def test_a_door_jams_on_its_stop():
    hinge = {
        "name": "pin",
        "kind": "hinge",
        "body": "door",
        "axis": Z,
        "limited": True,
        "limitMin": -1,
        "limitMax": math.degrees(0.5),
    }
    motor = {"name": "a", "kind": "spin", "mode": "jammable", "node": "door", "axis": Z}
    scene = Scene(
        **SPACE,
        bodies=[body("door")],
        joints=[hinge],
        actuators=[motor | {"speed": 1, "maxTorque": 20}],
    )
    result = scene.simulate(1.5, 1 / 30)
    assert times(result, "a", "stall")[-1] == pytest.approx(0.025 + 0.5 + 0.5, abs=1 / 30)
    assert last(result, "actuators.a.torque") == pytest.approx(20)


def test_a_joint_s_break_and_a_signal_s_rise_reach_bindings():
    hook = {"name": "hook", "kind": "fixed", "body": "load", "breakForce": 30}
    pull = torque(
        "pull", kind="force", node="load", dir=Z, magnitude=60, profile={"ramp": {"time": 1}}
    )
    bindings = [
        {"actuator": "pull", "event": "joint:break", "match": {"joint": "hook"}, "as": "off"},
        {"actuator": "alarm", "event": "bodies.load.velocityZ"},
    ]
    scene = Scene(
        **SPACE,
        bodies=[body("load")],
        joints=[hook],
        actuators=[pull, torque("alarm", node="load", axis=Z, on=False)],
        bindings=bindings,
    )
    heard = []
    result = scene.simulate(1, 0.1, on_event=heard.append)
    assert times(result, "pull", "stop")[-1] == pytest.approx(0.6)
    assert last(result, "actuators.alarm.running")
    assert [(e.source, e.kind) for e in heard][:2] == [("pull", "start"), ("hook", "break")]


def test_the_conveyor_jams_switches_itself_off_and_starts_again():
    result = Scene.load(EXAMPLES / "conveyor.toml").simulate(8, 1 / 30)
    # The crate and the friction, less the motor, slow both inertias from full speed.
    slowing = (900 + 40 - 12 * 25) / (3 + 0.01 * 25**2)
    stall = 3 + 0.9 * 1450 * math.pi / 30 / 25 / slowing + 0.5
    at_5 = result.sel(time=5)
    assert times(result, "belt", "stop")[0] == pytest.approx(stall, abs=1 / 30)
    assert (at_5["actuators.belt.stalled"], at_5["actuators.belt.torque"]) == (True, 0)
    assert last(result, "parts.motor.rpm") == pytest.approx(1450)
    assert not last(result, "actuators.belt.stalled")


def test_the_engine_settles_where_its_mean_torque_meets_the_load():
    from scipy.interpolate import PchipInterpolator

    path = EXAMPLES / "four-cylinder.toml"
    keys = tomllib.loads(path.read_text("utf-8"))["actuators"][0]["profile"]["curve"]["keys"]
    mean_torque = 4 * 400 * PchipInterpolator(*zip(*keys, strict=True)).integrate(0, 1)
    speeds = Scene.load(path).simulate(12, 1 / 30)["parts.fan.speed"]
    assert speeds[-30:].mean() == pytest.approx((mean_torque - 8) / 0.3, rel=2e-3)


def test_the_boat_rows_to_the_mark_and_glides():
    result = Scene.load(EXAMPLES / "rowing-boat.toml").simulate(11, 0.1)
    arrival = times(result, "finish", "enter")[-1]
    assert result["bodies.boat.x"].interp(time=arrival) == pytest.approx(15)
    assert last(result, "actuators.left.work") == pytest.approx(
        last(result, "actuators.right.work")
    )
    assert 0 <= times(result, "left", "stop")[-1] - arrival <= 0.1
    assert last(result, "actuators.left.firings") == math.ceil(arrival / 2)
    assert last(result, "actuators.left.force") == 0 < last(result, "bodies.boat.speed")


def test_the_actuators_export_alone_and_count_their_events(tmp_path):
    from fmpy.validation import validate_fmu

    fmu = export_actuators(Scene.load(EXAMPLES / "conveyor.toml"), tmp_path / "belt.fmu")
    assert validate_fmu(str(fmu)) == []
    result = simulate_fmu(fmu, duration=2, step=0.05, inputs={"belt.nodeSpeed": 0})
    assert last(result, "events.belt.stall.count") == last(result, "events.belt.stop.count") == 1
    assert 0 == last(result, "actuators.belt.torque") < result["actuators.belt.torque"].max() <= 12


def test_the_bodies_drives_continue_identically_from_a_saved_state():
    pushes = [
        torque(node="box", axis=Z),
        {"name": "b", "kind": "spin", "node": "mill", "speed": 1, "axis": Z},
    ]
    drives = {"actuators": pushes, "nodes": {"a": "box", "b": "mill"}, "watched": {}}
    first, second = (
        Bodies(SPACE | {"bodies": [body("box"), body("mill")], "drives": drives}) for _ in "12"
    )
    position = {variable.name: n for n, variable in enumerate(first.variables)}
    laws = {"a.drive.sent": 3, "a.drive.sentTime": 1, "b.drive.connected": 1, "b.drive.rate": 2}
    for name, value in laws.items():
        first.set(position[name], value)
    first.step(0.1)
    second.restore(first.save())
    for bodies in (first, second):
        bodies.step(0.1)
    assert first.save() == second.save()
    found = [second.get(position[name]) for name in ("bodies.box.yawRate", "bodies.mill.yaw")]
    assert found == pytest.approx([0.6, 0.4])


def test_the_validation_misses_a_switch_that_is_a_microsecond_late():
    case = case_actuator_timed_switch()
    late = [command | {"at": command["at"] + 1e-6} for command in case.keys["commands"]]
    wrong = replace(case, name="late", runs=case.runs[:1], keys=case.keys | {"commands": late})
    _, checks, failure = run_case(wrong)
    assert failure is None
    assert [check.passed for check in checks[:3]] == [False] * 3
