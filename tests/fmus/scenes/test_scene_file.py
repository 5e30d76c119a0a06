"""Reading scenes, and refusing bad ones with every problem and its hint."""

import json

import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.keys import is_scene_data
from shaftnet.fmus._scenes.scene import scene_summary, settable_variables
from support.common import EXAMPLES, problems
from support.scenes import FLYWHEEL, block, example, wires


def assert_each_is_found_once(found, wanted):
    assert [sum(text in problem for problem in found) for text in wanted] == [1] * len(wanted), (
        found
    )
    assert len(found) == len(wanted), found


def test_all_problems_come_at_once_with_the_file(tmp_path):
    data = example("rear-drive")
    data["gravty"] = 9.8
    data["bodies"][0]["mass"] = -1
    data["wheels"][0] |= {"brakeTorqe": 5, "tyre": "raod"}
    data["wheels"][1]["radius"] = 0
    data["parts"][3]["wheel"] = "rll"
    data["links"][0]["capacity"] = "450 kg"
    data["components"] = [{"name": "ecu", "fmu": "ecu.fmu"}, {"name": "parts"}]
    data["steps"] = {"bodys": 0.01, "tyres": "1/0"}
    path = tmp_path / "bad.json"
    path.write_text(json.dumps(data))
    with pytest.raises(ModelError) as refusal:
        Scene.load(path)
    found = refusal.value.problems
    assert all(problem.startswith(f"{path}: ") for problem in found)
    wanted = [
        "gravty = 9.8: unknown key; did you mean `gravity`?",
        "body 'car': mass = -1: give more than 0",
        "wheel 'fl': brakeTorqe = 5: unknown field; did you mean `brakeTorque`?",
        "wheel 'fl': tyre = 'raod': no such tyre; did you mean `road`?",
        "wheel 'fr': radius = 0: give more than 0",
        "wheel = 'rll': no such wheel; did you mean `rl`?",
        "link 'clutch': capacity = '450 kg'",
        f"component 'ecu': {tmp_path / 'ecu.fmu'}: cannot be read",
        "component 'parts': give one of fmu",
        "name = 'parts': the scene uses this word itself",
        "steps: bodys = 0.01: no such FMU; did you mean `bodies`?",
        "steps: tyres = '1/0'",
    ]
    assert_each_is_found_once(found, wanted)


def test_connections_are_checked(tmp_path):
    found = problems(
        parts=FLYWHEEL,
        components=[block(tmp_path, "clock", "Clock"), block(tmp_path, "fuse", "Fuse", blowsAt=1)],
        connections=[
            *wires(
                ("clock.nwo", "wheel.torque"),
                ("wheel.brake", "clock.steps"),
                ("clock.steps", "fuse.blowsAt"),
                ("clock.now", "wheel.torque"),
                ("clock.steps", "wheel.torque"),
                ("fuse.blown", "wheel.brake"),
                ("parts.wheel.speed", "wheel.throttle"),
            ),
            {"from": "clock.now", "too": "wheel.damping"},
        ],
    )
    wanted = [
        "1: from = 'clock.nwo': no such output; did you mean `clock.now`?",
        "2: from = 'wheel.brake': is an input",
        "2: to = 'clock.steps': is an output",
        "3: to = 'fuse.blowsAt': is a parameter",
        "4: clock.now → wheel.torque: joins s to N.m",
        "5: to = 'wheel.torque': clock.now feeds it already",
        "6: fuse.blown → wheel.brake: joins the type Boolean to Real",
        "joins rad/s to a pure number",
        "8: too = 'wheel.damping': unknown key; did you mean `to`?",
        "8: give `to` the name of an input",
    ]
    assert_each_is_found_once(found, wanted)


@pytest.mark.parametrize("junk", [None, 3, "text", [3], [{}], [{"name": 3}], {"a": 1}, [[]]])
def test_no_shape_of_junk_escapes_as_another_exception(junk):
    for key in ("bodies", "wheels", "tyres", "networks", "components", "connections", "parts"):
        assert problems(**example("rear-drive") | {key: junk})
    for field in ("name", "body", "position", "tyre"):
        data = example("rear-drive")
        data["wheels"][2][field] = junk
        assert problems(**data)


def test_names_must_not_clash(tmp_path):
    twice = [{"name": "a", "parts": FLYWHEEL}] * 2
    assert "name = 'a': used 2 times" in problems(networks=twice)[0]
    clash = {"name": "echo", "python": f"{tmp_path / 'force.py'}:Force"}
    (tmp_path / "force.py").write_text(
        "from shaftnet.adapters import *\n"
        "class Force(Block):\n"
        "    damping = Input('A damping')\n"
        "    def step(self, step): pass\n"
    )
    [found] = problems(parts=[{"name": "echo"}], components=[clash])
    assert "both have a variable named 'echo.damping'" in found
    assert "the scene is empty" in problems()[0]
    assert "upgrade shaftnet" in problems(format=2)[0]


def test_paths_start_at_the_scene_and_a_named_network_is_a_prefix(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/car.toml").write_bytes((EXAMPLES / "car.toml").read_bytes())
    (tmp_path / "rig.toml").write_text('networks = [{ name = "left", file = "models/car.toml" }]')
    monkeypatch.chdir(tmp_path / "models")
    scene = Scene.load("../rig.toml")
    # The file's [fmu] list does not offer the engine's torque.
    inputs = {"left.engine.torque": 17 + 0.2 * 6, "left.clutch.engage": 0}
    result = scene.simulate(0.001, 0.001, inputs)
    assert scene.name == "rig"
    assert all(name.startswith("left.") for name in result)
    assert float(result["left.parts.engine.speed"][-1]) == pytest.approx(100.006, abs=1e-6)


def test_users_see_one_vocabulary_and_no_plumbing():
    scene = Scene.load(EXAMPLES / "drive-cycle.toml")
    settable = settable_variables(scene)
    assert {"fl.steer", "rl.motorTorque", "diff.locked", "car.forceX"} <= set(settable)
    assert not {"engine.throttle", "rl.load", "rl.limit", "car.surge.sent"} & set(settable)
    result = scene.simulate(0)
    assert {"wheels.rl.load", "wheels.rl.speed", "tyres.rl.slip", "driver.gear"} <= set(result)
    assert {name.split(".")[-1] for name in result if name.startswith("ports.")} == {
        "energyResidual",
        "drift",
    }
    assert not [name for name in result if "along" in name or "connected" in name]
    assert result["ports.car.yaw.drift"].attrs["units"] == "rad"


def test_summary_lists_the_fmus_in_order(tmp_path):
    loose = block(tmp_path, "clock", "Clock")
    summary = scene_summary(Scene(**example("rear-drive"), components=[loose], steps={"tyres": 1}))
    assert [(f.name, f.step, f.connected_inputs, bool(f.network)) for f in summary.fmus] == [
        ("clock", None, 0, False),
        ("tyres", 1, 4 * 5, False),
        ("network", None, 6 * 6 + 4 * (12 + 7), True),
        ("bodies", None, 6 * 2, False),
    ]
    assert summary.warnings == [
        "component 'clock': is connected to nothing; add `connections`, or remove it"
    ]


def test_a_scene_is_told_from_a_network():
    assert is_scene_data(example("rear-drive"))
    assert not is_scene_data(example("car") | {"chassis": {"mass": 1}, "wheels": []})
