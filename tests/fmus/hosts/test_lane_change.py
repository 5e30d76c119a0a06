"""The lane change, with its driver, is one FMU or one Modelica block that needs no Python."""

import zipfile

import numpy as np
import pytest

from shaftnet.fmus import Scene, export_fmu, export_modelica
from support.common import EXAMPLES

from .drivers import run_fmpy, run_omc, run_omsimulator, run_plain_c
from .drivers.job import Job

pytestmark = pytest.mark.slow

STEP, STEP_COUNT, TARGET = 0.02, 400, 21


@pytest.fixture(scope="module")
def scene():
    return Scene.load(EXAMPLES / "lane-change.toml")


@pytest.fixture(scope="module")
def expected(scene):
    result = scene.simulate(STEP * STEP_COUNT, STEP, {"inputs.target": TARGET})
    assert result["bodies.car.y"].max() > 3.4
    assert abs(result["bodies.car.y"][-1]) < 0.1
    return result


@pytest.fixture(scope="module")
def fmu(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("lane") / "lane-change.fmu"
    export_fmu(scene, path, platforms=["host", "win64"], step=STEP)
    with zipfile.ZipFile(path) as archive:
        assert not [name for name in archive.namelist() if name.endswith(".py")]
    return path


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(run_fmpy.run_fmu, id="FMPy"),
        pytest.param(run_omsimulator.run_fmu, id="OMSimulator"),
        pytest.param(run_plain_c.run_fmu, id="C"),
        pytest.param(run_plain_c.run_fmu_under_wine, id="Wine"),
    ],
)
def test_a_host_drives_it_as_python_does(run, fmu, expected, tmp_path):
    job = Job(fmu, STEP, {"inputs.target": np.full(STEP_COUNT, TARGET)})
    assert {"bodies.car.y", "driver.signals.steer"} < {port.name for port in job.outputs}
    for port, column in zip(job.outputs, run(job, tmp_path).T, strict=True):
        wanted = expected[port.name].values
        np.testing.assert_allclose(column[1:], wanted[1:], 1e-8, 1e-8, err_msg=port.name)


def test_it_is_a_block_in_an_openmodelica_model(scene, expected, tmp_path):
    package = export_modelica(scene, tmp_path / "Lane", step=STEP)
    source = (
        "model Track Lane.Drivetrain car; Real distance(start = 0, fixed = true); equation"
        f" car.inputs_target = {TARGET}; der(distance) = car.bodies_car_velocityX; end Track;"
    )
    simulation = run_omc.build(source, "Track", [package], tmp_path)
    assert simulation.program.exists(), simulation.log
    table = simulation.run(STEP * (STEP_COUNT + 0.25))
    assert table["car.bodies_car_y"].max() == pytest.approx(float(expected["bodies.car.y"].max()))
    end = table.iloc[-1]
    for name in ("bodies.car.x", "bodies.car.y", "driver.signals.steer"):
        assert end["car." + name.replace(".", "_")] == pytest.approx(float(expected[name][-1]))
    assert end["distance"] == pytest.approx(end["car.bodies_car_x"], abs=TARGET * STEP)
