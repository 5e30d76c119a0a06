"""Parameters, signals and assemblies in scenes."""

import zipfile

import numpy as np
import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene, export_ssp
from shaftnet.studies import sweep

ROTOR = """
parameters = { size = { value = 2, unit = "kg.m2" }, gain = 10 }
inputs = { demand = 0 }
parts = [{ name = "rotor", inertia = "size", torque = "gain * demand" }]
"""
SCENE = """
signals = { demand = "2 * level" }
parameters = { level = 0.5 }
connections = [{ from = "signals.demand", to = "rig.inputs.demand" }]
assemblies = [{ name = "own", file = "rotor.toml", inputs = { demand = "demand" } }]
networks = [{ name = "rig", file = "rotor.toml", parameters = { size = "50000 kg.cm2" } }]
"""
BALL = {"name": "ball", "mass": "2 * m", "size": [1, 1, 1], "position": [0, 0, "h + 1"]}


@pytest.mark.slow
def test_the_language_works_at_the_top_and_in_each_network(tmp_path):
    (tmp_path / "rotor.toml").write_text(ROTOR)
    (tmp_path / "scene.toml").write_text(SCENE)
    scene = Scene.load(tmp_path / "scene.toml")
    end = scene.simulate(1, 0.1).isel(time=-1)
    assert float(end["own.parts.rotor.speed"]) == pytest.approx(5)
    assert float(end["rig.parts.rotor.speed"]) == pytest.approx(2)
    export_ssp(scene, tmp_path / "scene.ssp")
    assert b"signals.demand" in zipfile.ZipFile(tmp_path / "scene.ssp").read("SystemStructure.ssd")


@pytest.mark.slow
def test_a_shaft_and_an_actuator_reach_an_assemblys_part():
    inner = [{"name": "a", "network": {"parts": [{"name": "rotor", "inertia": 2}]}}]
    scene = Scene(
        parts=[{"name": "flywheel", "inertia": 1, "initialSpeed": 10}],
        networks=[{"name": "rig", "assemblies": inner}],
        shafts=[{"name": "shaft", "from": "flywheel", "to": "rig.a.rotor"}],
        parameters={"push": 3},
        actuators=[{"name": "motor", "kind": "torque", "node": "rig.a.rotor", "magnitude": "push"}],
    )
    speeds = scene.simulate(1, 0.01)["rig.a.parts.rotor.speed"]
    assert float(speeds[0]) == 10
    assert float(speeds[-1]) == pytest.approx(11, abs=0.02)


@pytest.mark.slow
def test_a_bodys_fields_follow_parameters_which_only_a_sweep_can_change():
    scene = Scene(parameters={"m": 1, "h": "2 * w", "w": "3 m"}, signals={"y": "w"}, bodies=[BALL])
    z = "bodies.ball.z"
    swept = sweep(scene, {"parameters.w": [3, 4]}, duration=0.1, step=0.1, workers=1)
    np.testing.assert_allclose(swept[z].isel(time=0), [7, 9])
    np.testing.assert_allclose(swept["signals.y"].isel(time=0), [3, 4])
    with pytest.raises(ModelError, match=r"parameters\.w"):
        scene.simulate(0.1, 0.1, {"parameters.w": 5})


@pytest.mark.parametrize("mass", ["time", "y", "lag(m, 1)", "parts.a.speed"])
def test_a_bodys_field_may_name_only_parameters(mass):
    with pytest.raises(ModelError, match=r"^bodies 'ball': mass = .*here"):
        Scene(parameters={"m": 1, "h": 1}, signals={"y": "m"}, bodies=[BALL | {"mass": mass}])


def test_a_component_may_be_called_signals():
    assert "signals" in repr(Scene(networks=[{"name": "signals", "parts": [{"name": "inputs"}]}]))


@pytest.mark.slow
def test_an_ssp_offers_no_parameter_that_a_body_is_built_with(tmp_path):
    parameters = {"m": 1, "h": "2 * w", "w": 3, "gain": 2}
    scene = Scene(parameters=parameters, signals={"y": "gain * m * w"}, bodies=[BALL])
    with zipfile.ZipFile(export_ssp(scene, tmp_path / "scene.ssp")) as archive:
        [name] = (each for each in archive.namelist() if each.endswith("network.fmu"))
        description = zipfile.ZipFile(archive.open(name)).read("modelDescription.xml").decode()
    assert [each for each in parameters if f'"parameters.{each}"' in description] == ["gain"]
