"""The guide's scripts as they are printed, and what it says of a controller from Modelica."""

import math
import re

import pandas as pd
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, export_ssp
from support.common import EXAMPLES, last
from support.manual import blocks

from .drivers.locate import openmodelica, run_program
from .drivers.run_omc import run_script
from .drivers.run_omsimulator import run_lua

pytestmark = pytest.mark.slow

LAUNCH, LOOP = blocks("docs/guides/openmodelica.md", "lua")
TARGET = 1000 * math.pi / 30

DAMPER = """
model Damper
  input Real stated(unit = "rad/s");
  input Real plain;
  output Real torque(unit = "N.m") = -4 * plain;
end Damper;
"""
DAMPED = """
ok(oms_newModel("m"))
ok(oms_addSystem("m.root", oms_system_wc))
ok(oms_addSubModel("m.root.plant", "wheel.fmu"))
ok(oms_addSubModel("m.root.damper", "Damper.fmu"))
local speed, stated = "m.root.plant.parts.wheel.speed", "m.root.damper.stated"
ok(oms_addConnection(speed, "m.root.damper.plain"))
ok(oms_addConnection("m.root.damper.torque", "m.root.plant.wheel.torque"))
assert(oms_addConnection(speed, stated) ~= 0, "the guide says that this is refused")
ok(oms_setUnit(speed, "rad/s"))
ok(oms_setUnit(stated, "rad/s"))
ok(oms_addConnection(speed, stated))
ok(oms_setFixedStepSize("m.root", 0.125))
ok(oms_setStopTime("m", 1))
ok(oms_instantiate("m"))
ok(oms_initialize("m"))
ok(oms_simulate("m"))
print(got(oms_getReal(stated)))
"""


def export_examples(folder, *names):
    for name in names:
        network = ShaftNetwork.load(EXAMPLES / f"{name}.toml")
        export_fmu(network, folder / f"{name}.fmu", platforms="host")


def printed(script, folder):
    log = run_lua(script, folder)
    [number] = re.findall(r"(?m)^[\d.]+$", log)
    return float(number), log


def test_the_launch(tmp_path):
    export_examples(tmp_path, "car")
    rpm, log = printed(LAUNCH, tmp_path)
    run = ShaftNetwork.load(EXAMPLES / "car.toml").simulate(4, 0.02, {"engine.throttle": 1})
    assert rpm == pytest.approx(last(run, "parts.engine.rpm"), rel=1e-9)
    assert "error" not in log


def test_the_loop_holds_its_target_under_load(tmp_path):
    export_examples(tmp_path, "servo", "servo-controller")
    speed, log = printed(LOOP, tmp_path)
    assert speed == pytest.approx(TARGET, abs=0.05)
    assert "error" not in log
    torque = pd.read_csv(tmp_path / "loop.csv")["loop.root.pi.signals.torque"].iloc[-1]
    assert torque == pytest.approx(1 + (0.001 + 0.004) * TARGET, rel=1e-3)


def test_the_loop_as_an_ssp(tmp_path):
    export_ssp(Scene.load(EXAMPLES / "servo-loop.toml"), tmp_path / "loop.ssp", step=0.001)
    options = "--stopTime=2", "--resultFile=loop.csv"
    run_program([openmodelica("OMSimulator"), "loop.ssp", *options], tmp_path)
    speeds = pd.read_csv(tmp_path / "loop.csv").filter(like="plant.parts.load.speed")
    assert speeds.iloc[-1].item() == pytest.approx(TARGET, abs=0.05)


def test_a_modelica_controller_joins_in_radians_and_acts_in_the_same_step(tmp_path):
    (tmp_path / "Damper.mo").write_text(DAMPER)
    run_script('loadFile("Damper.mo"); buildModelFMU(Damper, fmuType="cs");', tmp_path)
    wheel = ShaftNetwork(
        parts=[{"name": "wheel", "inertia": 2, "initialSpeed": 100}],
        fmu={"inputs": ["wheel.torque"]},
    )
    export_fmu(wheel, tmp_path / "wheel.fmu", platforms="host")
    # With no delay but the hold, each step keeps 1 − c h / J of the speed.
    assert printed(DAMPED, tmp_path)[0] == pytest.approx(100 * (1 - 4 * 0.125 / 2) ** 8)
