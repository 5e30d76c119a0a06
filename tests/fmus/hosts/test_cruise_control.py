"""The cruise-controlled car is one FMU, which gives the same bits in every host."""

import tomllib

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu, export_modelica
from support.common import ROOT

from .drivers import run_fmpy, run_omc, run_omsimulator, run_plain_c
from .drivers.job import Job

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "cruise-control.toml"
STEP = 0.1
DRIVE = {
    "inputs.pedal": ([0, 50, 51, 53, 54], [0, 0, 0.8, 0.8, 0]),
    "inputs.target": ([0, 30, 32], [25, 25, 27]),
}


@pytest.fixture(scope="module")
def expected():
    result = ShaftNetwork.load(EXAMPLE).simulate(60, STEP, DRIVE)
    assert result["events.kind"].values.tolist() == ["overridden", "holding"]
    assert result["signals.grade"].max() == 0.08
    return result


@pytest.fixture(scope="module")
def fmus(tmp_path_factory):
    car, folder = ShaftNetwork.load(EXAMPLE), tmp_path_factory.mktemp("fmus")
    return {kind: export_fmu(car, folder / f"{kind}.fmu", kind) for kind in ("native", "python")}


@pytest.mark.parametrize(
    ("runtime", "run"),
    [
        pytest.param("native", run_fmpy.run_fmu, id="FMPy"),
        pytest.param("native", run_plain_c.run_fmu, id="C"),
        pytest.param("native", run_omsimulator.run_fmu, id="OMSimulator"),
        pytest.param("native", run_plain_c.run_fmu_under_wine, id="Wine"),
        pytest.param("python", run_fmpy.run_fmu, id="Python runtime"),
    ],
)
def test_every_output_has_the_bits_of_python(runtime, run, fmus, expected, tmp_path):
    job = Job(fmus[runtime], STEP, {name: expected[name].values[:-1] for name in DRIVE})
    assert {"signals.demand", "charts.cruise.state"} < {port.name for port in job.outputs}
    # OMSimulator's clock drifts, so it cuts the last step to end on the stop time.
    rows = slice(-1 if run is run_omsimulator.run_fmu else None)
    for port, column in zip(job.outputs, run(job, tmp_path).T, strict=True):
        np.testing.assert_array_equal(column[rows], expected[port.name].values[rows], port.name)


def test_the_modelica_block_climbs_the_hill_with_its_own_gain(tmp_path):
    car = ShaftNetwork.load(EXAMPLE)
    package = export_modelica(car, tmp_path / "Cruise")
    source = (
        "model Hill Cruise.Drivetrain it(samplePeriod = 0.1, parameters_gain = 0.3);"
        " equation it.inputs_target = 25; it.inputs_pedal = 0; end Hill;"
    )
    simulation = run_omc.build(source, "Hill", [package], tmp_path)
    assert simulation.program.exists(), simulation.log
    last = simulation.run(30.05).iloc[-1]
    model = tomllib.loads(EXAMPLE.read_text())
    model["parameters"]["gain"] = 0.3
    wanted = ShaftNetwork(**model).simulate(30, STEP).isel(time=-1)
    for name in ("parts.car.speed", "signals.demand", "signals.grade", "charts.cruise.time"):
        assert last[f"it.{name.replace('.', '_')}"] == pytest.approx(wanted[name].item(), rel=1e-9)
