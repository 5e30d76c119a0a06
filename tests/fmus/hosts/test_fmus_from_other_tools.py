"""FMUs from OpenModelica's exporter and from stock pythonfmu."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from shaftnet.fmus import Scene, simulate_fmu
from support.common import last
from support.scenes import wires
from support.strict_fmu import StrictFmus

from .drivers.run_omc import run_script

pytestmark = pytest.mark.slow

MODELS = """
model Motor
  parameter Real P(unit = "W") = 1000;
  input Real w(unit = "rad/s");
  output Real tau(unit = "N.m");
equation
  tau = P / w;
end Motor;

model Fan "It declares no outputs."
  parameter Real drag = 0.02;
  input Real n(unit = "rev/min") "The speed of its shaft";
  Real air(start = 1, fixed = true);
  Real load(unit = "N.m", start = 0, fixed = true);
equation
  0.5 * der(air) = 0.01 * n - air;
  0.1 * der(load) = -drag * air ^ 2 - load;
  annotation(experiment(StopTime = 2, Interval = 0.001));
end Fan;
"""

CONTROLLER = """
from pythonfmu import Fmi2Causality, Fmi2Slave, Real

class Controller(Fmi2Slave):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.target = self.measured = self.demand = self.integral = 0.0
        for name in ("target", "measured"):
            self.register_variable(Real(name, causality=Fmi2Causality.input))
        self.register_variable(Real("demand", causality=Fmi2Causality.output))

    def do_step(self, time, step):
        error = self.target - self.measured
        self.integral += error * step
        self.demand = {} * error + {} * self.integral
        return True
"""
OUTER, INNER = (8.0, 10.0), (3.0, 1.0)


@pytest.fixture(scope="module")
def modelica(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modelica")
    (folder / "models.mo").write_text(MODELS)
    builds = (
        f'buildModelFMU({name}, fmuType="cs"); getErrorString();' for name in ("Motor", "Fan")
    )
    log = run_script("\n".join(['loadFile("models.mo");', *builds]), folder)
    assert (folder / "Fan.fmu").exists(), log
    return folder


def controller(folder, gains):
    folder.mkdir()
    (folder / "model.py").write_text(CONTROLLER.format(*gains))
    command = sys.executable, "-m", "pythonfmu", "build", "-f", "model.py"
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "Controller.fmu"


def test_openmodelicas_outputs_wait_for_their_inputs(modelica):
    path = modelica / "Motor.fmu"
    assert simulate_fmu(path, 0.1, 0.1, {"w": 100})["tau"].values.tolist() == [10, 10]
    scene = Scene(
        parts=[{"name": "wheel", "inertia": 1, "initialSpeed": 100}],
        components=[{"name": "motor", "fmu": path}],
        connections=wires(("parts.wheel.rpm", "motor.w"), ("motor.tau", "wheel.torque")),
    )
    assert scene.simulate(0.1)["motor.tau"].values[0] == pytest.approx(10)


def test_openmodelicas_states_and_experiment(modelica):
    result = simulate_fmu(modelica / "Fan.fmu", parameters={"air": 3})
    assert result.sizes["time"] == 2001
    assert last(result, "air") == pytest.approx(3 * np.exp(-4), rel=0.01)


def test_a_scene_of_five_makers_follows_an_independent_integration(modelica, tmp_path):
    """Two controllers in cascade hold a fan's flow of air, which an FMI 3.0 FMU adds up."""
    motor, ratio, shaft = 0.1, 2.0, 0.6
    scene = Scene(
        parts=[{"name": "motor", "inertia": motor}, {"name": "shaft", "inertia": shaft}],
        links=[{"name": "gear", "kind": "gear", "a": "motor", "b": "shaft", "ratio": ratio}],
        components=[
            {"name": "fan", "fmu": modelica / "Fan.fmu", "parameters": {"air": 2}},
            {"name": "outer", "fmu": controller(tmp_path / "outer", OUTER)},
            {"name": "inner", "fmu": controller(tmp_path / "inner", INNER)},
            {"name": "meter", "fmu": StrictFmus(tmp_path, 3)(), "parameters": {"h": 0}},
        ],
        connections=wires(
            ("fan.air", "outer.measured"),
            ("outer.demand", "inner.target"),
            ("parts.shaft.speed", "inner.measured"),
            ("inner.demand", "motor.torque"),
            ("parts.shaft.speed", "fan.n"),
            ("fan.load", "shaft.torque"),
            ("fan.air", "meter.u"),
        ),
    )

    def rates(_, state):
        speed, air, load, _, outer, inner = state
        target = OUTER[0] * (10 - air) + OUTER[1] * outer
        torque = INNER[0] * (target - speed) + INNER[1] * inner
        return [
            (ratio * torque + load) / (shaft + motor * ratio**2),
            (0.01 * speed * 30 / np.pi - air) / 0.5,
            (-0.02 * air**2 - load) / 0.1,
            air,
            10 - air,
            target - speed,
        ]

    names = ["parts.shaft.speed", "fan.air", "fan.load", "meter.h"]
    exact = solve_ivp(rates, (0, 2), [0, 2, 0, 0, 0, 0], rtol=1e-10, atol=1e-10, dense_output=True)

    def errors(result):
        expected = exact.sol(result["time"].values)[: len(names)]
        found = np.array([result[name] for name in names])
        return np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1)

    given = {"inputs": {"outer.target": 10}, "outputs": names}
    first, second = scene.simulate(2, **given), scene.simulate(2, **given)
    assert first.identical(second)
    assert first.sizes["time"] == 2001
    # The coupling is of first order, and its quickest time constant is 100 steps long.
    assert errors(first).max() < 0.01
    assert errors(scene.simulate(2, 0.002, **given)) / errors(first) == pytest.approx(
        [2] * 4, rel=0.1
    )
