"""Who sees what and when, and what happens when an FMU goes wrong."""

import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork, SimulationError
from shaftnet.fmus import FmuError, Scene
from shaftnet.fmus._importer.unpacked import Unpacked
from shaftnet.fmus._scenes.scene import as_fmus
from shaftnet.studies import sweep
from support.common import MASTERS, last
from support.scenes import FLYWHEEL, block, wires


@pytest.fixture(scope="module")
def flywheel():
    return Scene(parts=FLYWHEEL)


@pytest.mark.parametrize("master", MASTERS)
def test_an_input_acts_in_the_step_that_it_starts(flywheel, master):
    torque = ([0, 1, 1], [0, 0, 5])
    result = flywheel.simulate(1.2, 0.1, {"wheel.torque": torque}, master=master)
    assert result["parts.wheel.speed"].sel(time=[1.0, 1.1]).values == pytest.approx([0, 0.5])


def test_a_scene_of_one_network_gives_that_networks_result(flywheel):
    run = (1.03, 0.1, {"wheel.torque": lambda time: 1 + time})
    assert flywheel.simulate(*run).equals(ShaftNetwork(FLYWHEEL).simulate(*run))


@pytest.mark.parametrize(("master", "lags"), [("ordered", (1, 0)), ("jacobi", (1, 1))])
def test_a_signal_is_at_most_one_step_late(tmp_path, master, lags):
    scene = Scene(
        components=[
            block(tmp_path, "before", "Echo"),
            block(tmp_path, "clock", "Clock"),
            block(tmp_path, "after", "Echo"),
        ],
        connections=wires(("clock.now", "before.heard"), ("clock.now", "after.heard")),
    )
    result = scene.simulate(1, 0.1, master=master).isel(time=slice(1, None))
    for name, lag in zip(("before", "after"), lags, strict=True):
        assert result[f"{name}.said"].values == pytest.approx(result.time.values - 0.1 * lag)


@pytest.mark.parametrize("master", MASTERS)
def test_each_fmu_keeps_its_own_rate(tmp_path, master):
    scene = Scene(
        components=[
            block(tmp_path, "echo", "Echo"),
            block(tmp_path, "fast", "Clock"),
            block(tmp_path, "slow", "Clock"),
            block(tmp_path, "odd", "Clock"),
        ],
        connections=wires(("fast.now", "echo.heard")),
        steps={"echo": 0.01, "fast": "1/100", "slow": 0.25, "odd": "1/7"},
    )
    result = scene.simulate(1, 0.1, master=master)
    tenths = np.arange(11)
    assert result["fast.steps"].values.tolist() == (10 * tenths).tolist()
    # A result never shows what lies ahead of its row's time.
    assert result["slow.now"].values == pytest.approx(tenths * 4 // 10 / 4)
    assert result["odd.steps"].values.tolist() == (tenths * 7 // 10).tolist()
    # Two fast FMUs talk at their own rate, between the rows.
    assert result["echo.said"].values[1:] == pytest.approx(tenths[1:] / 10 - 0.01)


def test_a_fast_fmu_reads_its_inputs_at_its_own_steps():
    scene = Scene(parts=FLYWHEEL, steps={"network": 0.01})
    pulse = ([0.03, 0.03, 0.05, 0.05], [0, 100, 100, 0])
    result = scene.simulate(0.2, 0.1, {"wheel.torque": pulse})
    assert last(result, "parts.wheel.speed") == pytest.approx(2)


@pytest.mark.parametrize(
    ("quietly", "reason"),
    [(False, r"blocks.py, line \d+: ZeroDivisionError"), (True, "self.level = nan")],
)
def test_a_failed_fmu_is_named_and_the_results_so_far_are_kept(tmp_path, quietly, reason):
    fuse = block(tmp_path, "fuse", "Fuse", blowsAt=0.5, quietly=quietly)
    scene = Scene(parts=FLYWHEEL, components=[fuse, block(tmp_path, "clock", "Clock")])
    with pytest.raises(SimulationError, match=f"fuse failed at t = 0.5 s: {reason}") as failure:
        scene.simulate(1, 0.1, {"wheel.torque": 2})
    error = pickle.loads(pickle.dumps(failure.value))
    assert (type(error), error.fmu, error.time) == (FmuError, "fuse", 0.5)
    assert error.result["parts.wheel.speed"].values == pytest.approx(np.arange(6) * 0.2)
    assert len(scene.simulate(0.5, 0.1).time) == 6


def test_a_refused_connected_value_is_blamed_on_its_input(tmp_path):
    scene = Scene(
        parts=FLYWHEEL,
        components=[block(tmp_path, "echo", "Echo", heard=0)],
        connections=wires(("echo.said", "wheel.friction")),
    )
    with pytest.raises(FmuError, match=r"network failed at t = 0.3 s: .*wheel.friction"):
        scene.simulate(1, 0.1, {"echo.heard": ([0.3, 0.3], [0, -1])})


def test_trouble_in_one_coupling_is_reported_and_the_others_go_on(tmp_path):
    scene = Scene(
        parts=[{"name": "left", "drivenSpeed": 0}, {"name": "right", "drivenSpeed": 0}],
        links=[{"name": "shaft", "kind": "shaft", "a": "left", "b": "right"}],
        components=[
            block(tmp_path, "clock", "Clock"),
            block(tmp_path, "echo", "Echo"),
            block(tmp_path, "motor", "Echo"),
        ],
        connections=wires(("clock.now", "echo.heard"), ("motor.said", "left.drivenSpeed")),
    )
    speed = ([0.5, 0.5], [0, 1])
    with pytest.warns(RuntimeWarning, match="network: 5 of 10 steps did not settle.*t = 0.6 s"):
        result = scene.simulate(1, 0.1, {"motor.heard": speed}, outputs=["echo.said"])
    assert result["echo.said"].values == pytest.approx(result.time.values)
    assert "did not settle" in result.attrs["warnings"]


def test_progress_runs_from_the_start_to_the_duration(flywheel):
    calls = []
    flywheel.simulate(10, 0.01, progress=lambda *call: calls.append(call))
    assert (calls[0], calls[-1]) == ((0, 10), (10, 10))
    assert calls == sorted(set(calls))


def test_bad_arguments_are_refused(tmp_path):
    scene = Scene(
        parts=FLYWHEEL,
        components=[block(tmp_path, "echo", "Echo")],
        connections=wires(("echo.said", "wheel.torque")),
    )
    for arguments, message in [
        ({"master": "jacoby"}, "did you mean `jacobi`"),
        ({"inputs": {"wheel.torque": 1}}, "echo.said feeds it already"),
        ({"inputs": {"wheel.brak": 1}}, "did you mean `wheel.brake`"),
        ({"outputs": ["echo.sad"]}, "did you mean `echo.said`"),
        ({"step": 0}, "give more than 0"),
    ]:
        with pytest.raises(ModelError, match=message):
            scene.simulate(**arguments)


def test_a_scene_exports_once_and_takes_its_files_with_it(monkeypatch):
    folders = []

    class Watched(Unpacked):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            folders.append(self.folder)

    monkeypatch.setattr("shaftnet.fmus._scenes.runs.prepared.Unpacked", Watched)
    scene = as_fmus(Scene(parts=FLYWHEEL))
    first = scene.simulate(1, inputs={"wheel.torque": 1})
    assert scene.simulate(1, inputs={"wheel.torque": 1}).identical(first)
    assert [folder.exists() for folder in folders] == [True]
    twin = pickle.loads(pickle.dumps(scene))
    del scene
    gc.collect()
    assert not folders[0].exists()
    assert twin.simulate(1, inputs={"wheel.torque": 1}).identical(first)


@pytest.mark.slow
def test_python_fmus_run_when_the_temporary_folder_has_an_odd_name(tmp_path):
    folders = [tmp_path / name for name in ("a b", "müller", "run(1)", "50%")]
    for folder in folders:
        folder.mkdir()
    # In a process of its own, because pythonfmu would crash it.
    script = (
        "import sys, tempfile\n"
        "from shaftnet.fmus import Scene\n"
        "from shaftnet.fmus._scenes.scene import as_fmus\n"
        "for tempfile.tempdir in sys.argv[1:]:\n"
        f"    scene = as_fmus(Scene(components=[{block(tmp_path, 'clock', 'Clock')!r}]))\n"
        "    print(float(scene.simulate(1, 0.5)['clock.now'][-1]))\n"
    )
    command = [sys.executable, "-c", script, *map(os.fspath, folders)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["1.0"] * 4), done.stderr


def test_a_native_scene_is_swept_with_no_fmu_and_no_guest(monkeypatch):
    for name in ("Unpacked", "python_member"):
        monkeypatch.delattr(f"shaftnet.fmus._scenes.runs.prepared.{name}")
    scene = Scene(
        networks=[
            {"name": "a", "parts": [{"name": "m", "inertia": 1, "initialSpeed": 0}]},
            {"name": "b", "parts": [{"name": "m", "inertia": 3}]},
        ],
        shafts=[{"name": "s", "from": "a.m", "to": "b.m"}],
    )
    cases = {"a.m.torque": [4, 8, 12], "a.m.initialSpeed": [0, 4]}
    speeds = sweep(scene, cases, duration=1, outputs=["b.parts.m.speed"], workers=2)
    # Momentum is shared by 4 kg·m².
    assert speeds["b.parts.m.speed"].isel(time=-1).values.ravel() == pytest.approx(
        [1, 2, 2, 3, 3, 4]
    )
