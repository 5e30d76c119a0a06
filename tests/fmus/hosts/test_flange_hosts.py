"""Flanges between FMUs: under a vehicle exported by omc, and what is logged when they fail."""

import re
import runpy
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor

import fmpy
import numpy as np
import pytest
from fmpy import fmi2
from typer.testing import CliRunner

from shaftnet import ShaftNetwork
from shaftnet._cli import app
from shaftnet.fmus import FmuError, Scene, export_fmu
from support.common import ROOT

from .drivers.locate import openmodelica
from .drivers.run_omc import run_script

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples" / "flanges"
SURVEY = runpy.run_path(str(EXAMPLES / "survey.py"))


@pytest.fixture(scope="module")
def vehicle_fmus(tmp_path_factory):
    """Runs build.mos once for each of its FMUs, side by side."""
    openmodelica("omc")
    folder = tmp_path_factory.mktemp("vehicle")
    lines = (EXAMPLES / "build.mos").read_text().splitlines()
    builds = [line for line in lines if line.startswith("buildModelFMU")]

    def build(line):
        own = folder / str(builds.index(line))
        own.mkdir()
        shutil.copy(EXAMPLES / "Vehicle.mo", own)
        log = run_script(
            "\n".join(each for each in lines if each == line or each not in builds), own
        )
        fmu = next(own.glob("*.fmu"), None)
        assert fmu, log
        shutil.move(fmu, folder)

    # Each FMU holds omc's whole runtime, which is slow to optimise.
    (folder / "quick.cmake").write_text('set(CMAKE_C_FLAGS_RELEASE "-O0" CACHE STRING "")')
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setenv("CMAKE_TOOLCHAIN_FILE", str(folder / "quick.cmake"))
        list(pool.map(build, builds))
    return folder


@pytest.mark.parametrize("causality", ["torque", "speed"])
@pytest.mark.parametrize("name", SURVEY["DRIVES"])
def test_a_vehicle_from_omc_drives_as_one_network_does(vehicle_fmus, causality, name):
    drive = SURVEY["DRIVES"][name]
    run = SURVEY["coupled"](vehicle_fmus, causality, drive, 1e-3)
    assert run.attrs["warnings"] == ""
    assert max(SURVEY["errors"](run, drive).values()) < 0.01
    if drive.grade:
        # Two whole swings of the car on its tyres, before the clutch bites.
        parked = run.sel(time=slice(0.55, 1.2))
        holding = 1500 * 9.81 * np.sin(np.arctan(drive.grade)) * 0.3 / 2
        assert parked["flanges.left.torque"].mean() == pytest.approx(holding, rel=0.01)
        assert np.all(parked["flanges.left.angle"] == 0)


def fan_scene(slope):
    keys = tomllib.loads((EXAMPLES / "fan.toml").read_text())
    keys["components"][0]["python"] = f"{EXAMPLES / 'fan.py'}:Fan"
    return Scene(**keys | {"connections": keys["connections"][: 2 + slope]})


def test_the_fan_settles_with_its_slope():
    scene = fan_scene(slope=True)
    for master in ("jacobi", "ordered"):
        run = scene.simulate(5, master=master)
        assert run["flanges.hub.speed"][-1] == pytest.approx(np.sqrt(50 * 4 / 0.5))
        assert run.attrs["warnings"] == ""


def test_without_its_slope_the_harness_names_the_flange_and_the_hint():
    said = "network: at t = .* s, flange 'hub': the coupling chatters or diverges: .*`slope`"
    with pytest.warns(RuntimeWarning, match=said), pytest.raises(FmuError):
        fan_scene(slope=False).simulate(5, master="jacobi")


def test_check_gives_the_causality_and_the_limits():
    said = CliRunner().invoke(app, ["check", str(EXAMPLES / "fan.toml")]).output
    assert "Flange hub: torque in suits it" in said
    assert f"largest stable step with torque in: {(0.1 + 0.002 * 4**2) / 20:.3g} s" in said


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_an_fmu_logs_an_alarm_once(tmp_path, runtime):
    part = {"name": "hub 100%s", "inertia": 1, "torque": 1, "flange": {"input": "torque"}}
    network = ShaftNetwork([part], fmu={"outputs": ["flanges.*.speed"]})
    export_fmu(network, tmp_path / "hub.fmu", runtime, platforms=["host"])
    description = fmpy.read_model_description(tmp_path / "hub.fmu")
    references = {
        variable.name: [variable.valueReference] for variable in description.modelVariables
    }
    log = []
    fmu = fmpy.instantiate_fmu(
        fmpy.extract(tmp_path / "hub.fmu", tmp_path / "hub"),
        description,
        debug_logging=True,
        logger=lambda _, name, status, category, message: log.append((status, message.decode())),
    )
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    for number in range(100):
        [speed] = fmu.getReal(references["flanges.hub 100%s.speed"])
        fmu.doStep(number / 1000, 1 / 1000)
        fmu.setReal(references["hub 100%s.flange.torque"], [-3000 * speed])
    assert fmu.getInteger(references["flanges.hub 100%s.alarm"]) == [2]
    fmu.freeInstance()
    [(status, message)] = log
    assert status == fmi2.fmi2Warning
    assert re.match(r"at t = 0\.0\d+ s, flange 'hub 100%s': .* diverges: .*shorten the", message)
