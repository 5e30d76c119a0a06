"""A steered car, as one FMU or one Modelica block, gives the numbers of `Scene.simulate`."""

import shutil
import subprocess
import tomllib
import zipfile

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, export_modelica
from shaftnet.fmus._builder.native import fmi_header_folder
from support.common import EXAMPLES

from .drivers import run_fmpy, run_omc, run_omsimulator, run_plain_c
from .drivers.job import Job

pytestmark = pytest.mark.slow

STEP = 0.02
OUTPUTS = ["bodies.car.x", "bodies.car.y", "parts.engine.speed", "settled"]


@pytest.fixture(scope="module")
def scene():
    data = tomllib.loads((EXAMPLES / "rear-drive.toml").read_text())
    for wheel in data["wheels"][:2]:
        wheel["steer"] = "0.2 * sin(time) - 0.02 * bodies.car.y"
    return Scene(**data, fmu={"inputs": ["engine.throttle"], "outputs": OUTPUTS})


@pytest.fixture(scope="module")
def expected(scene):
    result = scene.simulate(3, STEP, {"engine.throttle": 0.7})
    assert result["bodies.car.y"][-1] > 1
    return result


@pytest.fixture(scope="module")
def fmu(scene, tmp_path_factory):
    return export_fmu(scene, tmp_path_factory.mktemp("scene") / "car.fmu", step=STEP)


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(run_fmpy.run_fmu, id="FMPy"),
        pytest.param(run_omsimulator.run_fmu, id="OMSimulator"),
        pytest.param(run_plain_c.run_fmu, id="C"),
        pytest.param(run_plain_c.run_fmu_under_wine, id="Wine"),
    ],
)
def test_one_fmu_at_five_times_its_step(run, fmu, expected, tmp_path):
    job = Job(fmu, 5 * STEP, {"engine.throttle": np.full(30, 0.7)})
    for port, column in zip(job.outputs, run(job, tmp_path).T, strict=True):
        wanted = expected[port.name].values[::5].astype(float)
        np.testing.assert_allclose(column, wanted, rtol=0, atol=1e-8, err_msg=port.name)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a system compiler")
def test_its_sources_build_as_one_file_without_a_warning(fmu, tmp_path):
    zipfile.ZipFile(fmu).extractall(tmp_path)
    flags = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{fmi_header_folder()}")
    command = ["cc", *flags, "-c", "sources/rear_drive.c"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_it_is_a_block_in_openmodelica_beside_a_network(scene, expected, tmp_path):
    wheel = ShaftNetwork([{"name": "w", "inertia": 2, "torque": 4}], fmu={"inputs": []})
    packages = [
        export_modelica(wheel, tmp_path / "Wheel"),
        export_modelica(scene, tmp_path / "Car", step=STEP),
    ]
    source = "model Both Wheel.Drivetrain w; Car.Drivetrain car(engine_throttle = 0.7); end Both;"
    simulation = run_omc.build(source, "Both", packages, tmp_path)
    assert simulation.program.exists(), simulation.log
    end = simulation.run(3 + STEP / 4).iloc[-1]
    assert end["w.parts_w_speed"] == pytest.approx(6)
    for name in OUTPUTS:
        assert end["car." + name.replace(".", "_")] == pytest.approx(float(expected[name][-1]))
