"""Time limits for runs and for a sweep's cases, and the processes that a study keeps."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shaftnet import ModelError, SimulationError, fit, sweep
from shaftnet.fmus import FmuError, Scene, simulate_fmu
from shaftnet.studies import final
from support import outside_fmus as vices
from support.fmus import wheel
from support.outside_fmus import command, unruly_fmu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
LAST = {"y": final("y"), "process": final("process")}


def test_a_hang_fails_at_the_limit_and_names_its_member(unruly):
    good = {"name": "good", "fmu": str(unruly)}
    scene = Scene(components=[good, good | {"name": "bad", "parameters": {"vice": vices.HANG}}])
    scene.simulate(0.1, 0.1)
    with pytest.raises(FmuError, match=r"^bad .* 0.3 s: in fmi2DoStep, the time limit of 1 s") as e:
        scene.simulate(1, 0.1, timeout="1 s")
    np.testing.assert_allclose(e.value.result["bad.y"], [0, 0.3, 0.6, 0.9])


def test_the_limit_holds_for_a_native_scene_on_any_thread():
    scene = Scene(parts=[{"name": "a", "inertia": 1}], maxStep=1e-6)
    with ThreadPoolExecutor(1) as thread, pytest.raises(FmuError, match="time limit"):
        thread.submit(scene.simulate, 100, 0.01, timeout=0.05).result()


@pytest.mark.parametrize("timeout", [0, -1, "soon", True, float("nan")])
def test_a_limit_that_is_no_time_is_refused(unruly, timeout):
    with pytest.raises(ModelError, match=r"^timeout = "):
        simulate_fmu(unruly, timeout=timeout)
    with pytest.raises(ModelError, match=r"^timeout = "):
        sweep(wheel(), {"wheel.torque": [1]}, timeout=timeout)


@pytest.mark.parametrize(("once", "count"), [(False, 1), (True, 3)])
def test_cases_share_a_process_where_the_fmu_allows(tmp_path, once, count):
    path = unruly_fmu(tmp_path, once)
    result = sweep(path, {"u": [1, 2, 3]}, 1, 0.5, metrics=LAST, workers=1, progress=False)
    assert result["y"].values.tolist() == [3, 6, 9]
    processes = set(result["process"].values)
    assert len(processes) == count
    gc.collect()
    assert not any(Path(f"/proc/{process:.0f}").exists() for process in processes)


def test_a_python_fmu_starts_each_case_afresh(gains):
    last = {"y": final("y"), "steps": final("steps")}
    result = sweep(gains[7], {"u": range(5)}, 1, 0.5, metrics=last, workers=1, progress=False)
    assert result["y"].values.tolist() == [0, 7, 14, 21, 28]
    assert set(result["steps"].values) == {2}


def test_a_users_executor_keeps_the_limit_and_survives_every_vice(unruly):
    cases = {"vice": [vices.CRASH, vices.HANG, vices.EXIT, 0]}
    with ThreadPoolExecutor(1) as threads, pytest.warns(RuntimeWarning, match="3 of 4 cases"):
        result = sweep(unruly, cases, 1, 0.5, metrics=LAST, executor=threads, timeout=1)
    reasons = ["crashed", "time limit of 1 s", "exit(0)", ""]
    assert all(map(str.__contains__, result["failure"].values, reasons))
    np.testing.assert_array_equal(result["y"], [np.nan] * 3 + [3])


@pytest.mark.slow
def test_the_limit_stops_any_python_too():
    def speed(result):
        while result["wheel.torque"] == 2:
            pass
        return result["parts.wheel.speed"][-1]

    cases = {"wheel.torque": [2, 4]}
    with pytest.warns(RuntimeWarning, match="1 of 2 cases failed.* time limit of 0.5 s"):
        result = sweep(wheel(), cases, 1, metrics={"w": speed}, workers=1, timeout=0.5)
    np.testing.assert_allclose(result["w"], [np.nan, 2])


@pytest.mark.slow
def test_the_commands_take_a_limit(unruly, tmp_path):
    rows, cases = tmp_path / "rows.csv", tmp_path / "cases.csv"
    how = unruly, "--duration", 1, "--step", 0.1, "--timeout", "2s", "-o"
    with (
        command("simulate", *how, rows, "--set", f"vice={vices.HANG}") as single,
        command("sweep", *how, cases, "--vary", "vice=1,0", "--metric", "y=final(y)") as many,
    ):
        for run in (single, many):
            assert "unruly.fmu failed at t = 0.3 s" in " ".join(run.stderr.read().split())
            assert run.wait() == 1
    assert len(pd.read_csv(rows)) == 4
    np.testing.assert_allclose(pd.read_csv(cases)["y"], [np.nan, 3])


@pytest.mark.parametrize("vice", [vices.HANG, vices.CRASH, vices.EXIT])
def test_steps_that_travel_together_keep_the_rows_before_a_fault(unruly, vice):
    with pytest.raises(FmuError, match="in fmi2DoStep, ") as error:
        simulate_fmu(unruly, 1, 0.001, parameters={"vice": vice}, timeout=1.5)
    result = error.value.result
    assert result["time"].values[-1] == error.value.time > 0.2
    np.testing.assert_allclose(result["y"], 3 * result["time"])


def test_a_fit_names_the_run_that_hangs(unruly):
    measured = {"time": [0, 0.5, 1], "y": [0, 3, 6]}
    with pytest.raises(SimulationError, match="in fmi2DoStep, the time limit of 1 s ran out"):
        fit(unruly, measured, {"vice": vices.HANG + 0.5}, timeout=1)
