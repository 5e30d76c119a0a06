"""A whole scene exported as one FMU, or as one Modelica block."""

import json
import tomllib
import zipfile

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import FmuError, Scene, export_fmu, export_modelica, simulate_fmu
from shaftnet.fmus._importer.channel import Channel
from shaftnet.fmus._importer.instance import Instance, unprinted_logs
from shaftnet.fmus._importer.unpacked import Unpacked
from support.common import EXAMPLES, last
from support.scenes import FLYWHEEL, block, wires

CAR = tomllib.loads((EXAMPLES / "rear-drive.toml").read_text())
STEERING = {"engine.throttle": 0.8, "fl.steer": ([0, 1], [0, 0.1]), "fr.steer": ([0, 1], [0, 0.1])}
# A torque of 3 N·m on 1 + 2 kg·m², with a clock in a network of its own.
CHAIN = {
    "networks": [
        {"name": "a", "parts": [{"name": "m", "inertia": 1, "torque": 3}]},
        {"name": "b", "parts": [{"name": "m", "inertia": 2}]},
        {"name": "ecu", "signals": {"now": "time"}, "maxStep": 1},
    ],
    "shafts": [{"name": "s", "from": "a.m", "to": "b.m"}],
}
RUNTIMES = ["native", "python"]


def export(scene, folder, runtime="native", **options):
    return export_fmu(scene, folder / "scene.fmu", runtime, platforms=["host"], **options)


def assert_same(result, expected):
    assert len(result.data_vars) > 5
    for name in result.data_vars:
        np.testing.assert_array_equal(result[name], expected[name], name)


def started(path):
    instance = Instance(Unpacked(path), "scene")
    instance.load()
    instance.fmu.setupExperiment(startTime=0.0)
    instance.fmu.enterInitializationMode()
    instance.fmu.exitInitializationMode()
    return instance


def read(instance, name):
    row = np.zeros(1)
    Channel(instance.fmu, instance.unpacked.contents, [name], "Get").read(row)
    return row[0]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_car_gives_the_bits_of_its_scene(tmp_path, runtime):
    scene = Scene(**CAR)
    path = export(scene, tmp_path, runtime)
    assert validate_fmu(str(path)) == []
    result, expected = simulate_fmu(path, 1, 1 / 60, STEERING), scene.simulate(1, 1 / 60, STEERING)
    assert_same(result, expected)
    own = (name for name in expected.data_vars if not name.startswith("energy.scene."))
    lacking = {name.rpartition(".")[2] for name in own if name not in result}
    assert lacking == {"energyResidual", "drift"}
    files = zipfile.ZipFile(path).namelist()
    assert ("sources/shaftnet/scene.c" in files) == (runtime == "native")
    assert ("resources/slavemodule.txt" in files) == (runtime == "python")


def test_a_long_step_is_cut_into_equal_pieces(tmp_path):
    scene = Scene(**CAR)
    result = simulate_fmu(export(scene, tmp_path, step=1 / 64), 1, 0.25)
    assert_same(result, scene.simulate(1, 1 / 64).isel(time=slice(None, None, 16)))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_member_keeps_its_own_rate_whatever_the_hosts_step(tmp_path, runtime):
    path = export(Scene(**CHAIN, steps={"ecu": 0.25}), tmp_path, runtime, step=0.01)
    result = simulate_fmu(path, 1, 0.1)
    # The last step that it has completed began a quarter of a second before that step's end.
    ended = np.arange(11) * 4 // 10 / 4
    assert result["ecu.signals.now"].values == pytest.approx(np.maximum(ended - 0.25, 0))
    assert last(result, "b.parts.m.speed") == pytest.approx(1, rel=1e-6)


def test_the_fmu_table_narrows_what_the_host_sees(tmp_path):
    lists = {"inputs": ["engine.throttle", "f*.steer"], "outputs": ["bodies.car.speed"]}
    path = export(Scene(**CAR, fmu=lists), tmp_path)
    roles = {v.name: v.causality for v in fmpy.read_model_description(path).modelVariables}
    assert {n for n in roles if roles[n] == "input"} == {"engine.throttle", "fl.steer", "fr.steer"}
    assert [n for n in roles if roles[n] == "output"] == ["bodies.car.speed"]
    assert roles["clutch.engage"] == "parameter"
    assert "car.surge.sent" not in roles
    with pytest.raises(ModelError, match=r"fmu: outputs: .*did you mean `bodies.car.speed`"):
        Scene(**CAR, fmu={"outputs": ["bodies.car.sped"]})


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_its_state_is_restored_in_another_instance(tmp_path, runtime):
    path = export(Scene(**CAR, steps={"bodies": 1 / 90}), tmp_path, runtime)
    first, second = started(path), started(path)
    first.fmu.doStep(0, 0.51)
    saved = first.fmu.serializeFMUState(first.fmu.getFMUState())
    second.fmu.setFMUState(second.fmu.deserializeFMUState(saved))
    for instance in (first, second):
        instance.fmu.doStep(0.51, 0.5)
    assert read(first, "bodies.car.speed") == read(second, "bodies.car.speed") > 0.5
    for instance in (first, second):
        instance.close()


def test_a_failed_step_names_its_member_and_changes_nothing(tmp_path):
    scene = Scene(
        parts=[{"name": "wheel", "inertia": 1, "torque": 1}],
        networks=[{"name": "ecu", "signals": {"drag": {"value": "-(time > 0.5)", "unit": "N.m"}}}],
        connections=wires(("ecu.signals.drag", "wheel.friction")),
    )
    path = export(scene, tmp_path)
    with pytest.raises(FmuError, match=r"network: wheel.friction: .* left its range"):
        simulate_fmu(path, 1, 0.1)
    instance = started(path)
    with pytest.raises(Exception, match="fmi2DoStep"), unprinted_logs():
        instance.fmu.doStep(0, 1)
    instance.fmu.doStep(0, 0.25)
    assert read(instance, "parts.wheel.speed") == pytest.approx(0.25)
    instance.close()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_alarm_in_an_early_piece_is_logged_even_if_it_is_not_shown(tmp_path, runtime):
    parts = [{"name": "wheel", "inertia": 1, "friction": "0.1 - time"}]
    scene = Scene(networks=[{"name": "n", "parts": parts}], fmu={"outputs": ["*.speed"]})
    with pytest.warns(RuntimeWarning, match="friction.*left its range"):
        simulate_fmu(export(scene, tmp_path, runtime), 2, 1)


def test_other_members_make_it_a_python_fmu_and_are_named(tmp_path):
    outside = export_fmu(ShaftNetwork(FLYWHEEL), tmp_path / "other.fmu", platforms=["host"])
    scene = Scene(
        components=[block(tmp_path, "clock", "Clock"), {"name": "other", "fmu": str(outside)}],
        connections=wires(("clock.steps", "other.wheel.torque")),
    )
    needs = "the Python component 'clock', the FMU 'other'"
    with pytest.warns(RuntimeWarning, match=f"needs Python.*{needs}"):
        path = export(scene, tmp_path, step=0.1)
    with pytest.raises(ModelError, match=needs):
        export_modelica(scene, tmp_path / "Block")
    assert_same(simulate_fmu(path, 1, 0.1), scene.simulate(1, 0.1))


@pytest.mark.slow
def test_the_crane_runs_as_one_fmu_in_fmpy(tmp_path):
    scene = Scene.load(EXAMPLES / "crane.toml")
    with pytest.warns(RuntimeWarning, match="`joints`"):
        path = export(scene, tmp_path)
    result = fmpy.simulate_fmu(path, stop_time=1, output_interval=1 / 60)
    expected = scene.simulate(1)
    names = [name for name in result.dtype.names if name.startswith("bodies.")]
    assert names
    for name in names:
        assert result[name] == pytest.approx(expected[name].values, abs=1e-8), name


def test_arguments_that_suit_only_the_other_model_are_refused(tmp_path):
    with pytest.raises(ModelError, match="host chooses the step"):
        export(ShaftNetwork(FLYWHEEL), tmp_path, step=0.1)
    with pytest.raises(ModelError, match="current: a scene"):
        export(Scene(**CHAIN), tmp_path, current=True)
    with pytest.raises(ModelError, match="give more than 0"):
        export(Scene(**CHAIN), tmp_path, step=0)


def test_the_command_writes_one_fmu_only_if_it_is_asked_to(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.json").write_text(json.dumps(CHAIN))
    assert command("export pair.json -o pair.fmu --step 0.01 --platform host")[0] == 0
    assert float(fmpy.read_model_description("pair.fmu").defaultExperiment.stepSize) == 0.01
    assert command("export pair.json --platform host")[0] == 1
    assert command("export pair.json --fmi 3 --platform host")[0] == 0
    assert fmpy.read_model_description("pair.fmu").fmiVersion == "3.0"
    assert command("export pair.json --fmi 3 -o pair.ssp")[0] == 1
    assert command("export pair.json --modelica -o Pair")[0] == 0
    assert (tmp_path / "Pair" / "package.mo").exists()
