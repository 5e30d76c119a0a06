"""The car's FMU gives the numbers of `ShaftNetwork.simulate` in every host."""

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu

from .drivers import run_fmpy, run_libcosim, run_omsimulator, run_plain_c, run_pyfmi
from .drivers.job import Job
from .drivers.python_environment import preloaded_python, python_path

pytestmark = pytest.mark.slow

STEP = 0.02
# A launch, a shift into second, and a stop with one brake stronger than the other.
DRIVE = {
    "engine.throttle": ([0, 0.5, 2.5, 2.6, 2.9, 3.2, 4, 4.1], [0.3, 1, 1, 0, 0, 1, 1, 0.1]),
    "clutch.engage": ([0, 1.5, 2.5, 2.6, 2.8, 3.2, 4, 4.1], [0, 1, 1, 0, 0, 1, 1, 0]),
    "gear.ratio": ([0, 2.7], [3.2, 1.9]),
    "rearLeft.brake": ([0, 4.2, 4.4], [0, 0, 2500]),
    "rearRight.brake": ([0, 4.2, 4.4], [0, 0, 2000]),
}


@pytest.fixture(scope="module")
def expected(car_file):
    return ShaftNetwork.load(car_file).simulate(6, STEP, DRIVE)


@pytest.fixture(scope="module")
def jobs(car_file, expected, tmp_path_factory):
    car, folder = ShaftNetwork.load(car_file), tmp_path_factory.mktemp("fmus")
    fmus = {
        "native": export_fmu(car, folder / "native.fmu"),
        "fmi3": export_fmu(car, folder / "fmi3.fmu", fmi=3),
        "python": export_fmu(car, folder / "python.fmu", "python"),
        "structured": export_fmu(car, folder / "bus.fmu", naming="structured", platforms="host"),
    }
    given = {name: expected[name].values[:-1] for name in DRIVE}
    return {kind: Job(fmu, STEP, given) for kind, fmu in fmus.items()}


def assert_same_numbers(samples, job, expected):
    assert {port.name for port in job.outputs} == set(expected) - set(DRIVE)
    for port, column in zip(job.outputs, samples.T, strict=True):
        wanted = expected[port.name].values.astype(float)
        np.testing.assert_allclose(column, wanted, rtol=0, atol=1e-9, err_msg=port.name)


def test_the_drive_launches_shifts_and_stops(expected):
    slipping, speed = expected["links.clutch.slipping"], expected["parts.rearLeft.speed"]
    assert slipping.sel(time=[0.2, 2.4, 2.9, 3.9]).values.tolist() == [True, False, True, False]
    assert speed.sel(time=4) > 20
    assert speed[-1] == 0


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(run_fmpy.run_fmu, id="FMPy"),
        pytest.param(run_pyfmi.run_fmu, id="PyFMI"),
        pytest.param(run_omsimulator.run_fmu, id="OMSimulator"),
        pytest.param(run_plain_c.run_fmu, id="C"),
        pytest.param(run_plain_c.run_fmu_under_wine, id="Wine"),
    ],
)
def test_native_fmu(run, jobs, expected, tmp_path):
    assert_same_numbers(run(jobs["native"], tmp_path), jobs["native"], expected)


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(run_fmpy.run_fmu, id="FMPy"),
        pytest.param(run_plain_c.run_fmu, id="C"),
        pytest.param(run_plain_c.run_fmu_under_wine, id="Wine"),
    ],
)
def test_fmi_3(run, jobs, expected, tmp_path):
    assert_same_numbers(run(jobs["fmi3"], tmp_path), jobs["fmi3"], expected)


def test_structured_names_in_omsimulator(jobs, expected, tmp_path):
    job = jobs["structured"]
    assert job.description.variableNamingConvention == "structured"
    assert_same_numbers(run_omsimulator.run_fmu(job, tmp_path), job, expected)


def test_python_fmu_in_fmpy_again_and_again(jobs, expected, tmp_path):
    for _ in range(3):
        assert_same_numbers(run_fmpy.run_fmu(jobs["python"], tmp_path), jobs["python"], expected)


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_either_runtime_in_libcosim(runtime, jobs, expected, tmp_path):
    samples = run_libcosim.run_fmu(jobs[runtime], tmp_path)
    assert_same_numbers(samples, jobs[runtime], expected.isel(time=slice(1, None)))


def test_python_fmu_in_pyfmi(jobs, expected, tmp_path):
    samples = run_pyfmi.run_fmu(jobs["python"], tmp_path, python_path(tmp_path / "packages"))
    assert_same_numbers(samples, jobs["python"], expected)


def test_python_fmu_in_omsimulator(jobs, expected, tmp_path):
    environment = python_path(tmp_path / "packages") | preloaded_python()
    samples = run_omsimulator.run_fmu(jobs["python"], tmp_path, environment)
    assert_same_numbers(samples, jobs["python"], expected)
