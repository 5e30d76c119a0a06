"""Other processes, a cluster on this machine, and the models that need them."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.core._model.file import read_model_data
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.studies import final, peak
from shaftnet.studies._sweep import dispatch
from support.sweeps import CAR, EXAMPLES, GRID, LAUNCH, assert_same_run, cases_of, two_discs


def launches(**options):
    metrics = {"heat": final("links.clutch.loss"), "peak": peak("links.gear.torque")}
    metrics["own"] = lambda run: run["parts.engine.rpm"].mean()
    inputs = LAUNCH | {"rearLeft.brake": lambda t: 100 * t}
    return sweep(CAR, GRID, 2, inputs=inputs, outputs="*", metrics=metrics, **options)


@pytest.mark.slow
def test_a_dask_cluster_and_any_executor_give_the_same_numbers(tmp_path):
    distributed = pytest.importorskip("distributed")
    here = launches(workers=1)
    with ThreadPoolExecutor(3) as threads:
        xr.testing.assert_identical(launches(executor=threads), here)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, scheduler_kwargs=scheduler, **local
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        xr.testing.assert_identical(launches(executor=client), here)
        where = sweep(CAR, GRID, 0.1, metrics={"pid": lambda _: os.getpid()}, executor=client)
        assert set(where["pid"].values.flat) <= set(client.run(os.getpid).values())


def test_an_executor_that_goes_away_costs_nothing_that_has_finished():
    with ThreadPoolExecutor(1) as threads, pytest.warns(RuntimeWarning, match="executor failed"):
        partial = launches(
            executor=threads, workers=1, progress=lambda n, _: n and threads.shutdown()
        )
    assert 0 < partial["done"].sum() < 6
    xr.testing.assert_identical(launches(resume=partial, workers=1), launches(workers=1))


def test_a_case_that_kills_its_process_fails_alone(monkeypatch):
    monkeypatch.setattr(dispatch.Dispatcher, "_run_here", lambda *_: None)

    def fragile(run):
        if run["parts.motor.torque"][-1] == 8:
            os._exit(1)
        return run["parts.load.speed"][-1]

    with pytest.warns(RuntimeWarning, match="1 of 2 cases failed.*process died"):
        result = sweep(two_discs(), {"motor.torque": [4, 8]}, 1, metrics={"v": fragile}, workers=2)
    assert result["v"].values == pytest.approx([1, np.nan], nan_ok=True)


@pytest.mark.slow
def test_each_case_of_an_fmu_equals_its_single_run(tmp_path):
    fmu = export_fmu(ShaftNetwork.load(CAR), tmp_path / "car.fmu", platforms=["host"])
    cases = {"gear.ratio": [2, 3.5], "engine.initialSpeed": [90, 300]}
    result = sweep(fmu, cases, 1, inputs=LAUNCH, workers=2)
    for case, swept in cases_of(result, cases):
        assert_same_run(swept, simulate_fmu(fmu, 1, inputs=LAUNCH, parameters=case))
    assert result["parts.engine.speed"][0, :, 0].values.tolist() == [90, 300]


def test_each_case_of_a_scene_equals_its_single_run():
    scene = Scene.load(EXAMPLES / "rear-drive.toml")
    case = {"car.mass": 900, "engine.initialSpeed": 200, "gear.ratio": 2}
    keys = read_model_data(EXAMPLES / "rear-drive.toml")
    keys["bodies"][0]["mass"], keys["parts"][0]["initialSpeed"] = 900, 200
    single = Scene(**keys).simulate(0.3, inputs={"gear.ratio": 2})
    assert_same_run(sweep(scene, [case], 0.3, workers=1).isel(case=0), single)
    with pytest.raises(ModelError, match="did you mean `mass`"):
        sweep(scene, {"car.mas": [900]})
