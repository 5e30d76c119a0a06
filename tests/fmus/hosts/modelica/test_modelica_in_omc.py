"""The Modelica block, compiled and run by OpenModelica."""

import re
from pathlib import Path

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_modelica
from support.fmus import oddly_worded

from ..drivers import run_omc

pytestmark = pytest.mark.slow

PERIOD = 0.02
HELD = {"clutch.engage": 1, "gear.ratio": 3.2, "rearLeft.brake": 100, "rearRight.brake": 100}


def built(source, model, packages, folder):
    simulation = run_omc.build(source, model, packages, folder)
    assert simulation.program.exists(), simulation.log
    assert not re.search("Warning|Error", simulation.log), simulation.log
    return simulation


@pytest.fixture(scope="module")
def speed_loop(car_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("speed_loop")
    package = export_modelica(ShaftNetwork.load(car_file), folder / "Car")
    source = Path(__file__).with_name("speed_loop.mo").read_text()
    return built(source, "SpeedLoop", [package], folder)


def after_samples(table, start, period, count):
    """The rows that stand between each sample and the next."""
    times = start + period * (np.arange(count) + 1e-6)
    return table.iloc[np.searchsorted(table["time"], times) - 1]


def assert_same_loop(rows, instance, network, period, control):
    """Closes the same loop in Python, and compares every output at every sample."""
    throttles, stepped = [], network.copy()
    for name, value in HELD.items():
        owner, field = name.split(".")
        stepped.set(owner, {field: value})
    for _ in range(len(rows)):
        throttles.append(control(stepped.state().parts["rearLeft"].speed))
        stepped.set("engine", throttle=throttles[-1])
        stepped.step(period)
    throttle = (period * np.arange(len(rows)), throttles, "discrete")
    inputs = HELD | {"engine.throttle": throttle}
    for name, wanted in network.simulate(period * (len(rows) - 1), period, inputs).items():
        column = rows[f"{instance}.{name.replace('.', '_')}"]
        np.testing.assert_allclose(column, wanted.astype(float), rtol=0, atol=1e-9, err_msg=name)


def clamp(value):
    return min(1, max(0, value))


@pytest.mark.parametrize(("start", "period"), [(0, PERIOD), (1.375, PERIOD), (-3.01, 0.05)])
def test_a_speed_controller_gives_the_numbers_of_python(speed_loop, car, start, period):
    count, integral = round(12 / period), 0

    def control(speed):
        nonlocal integral
        integral = clamp(integral + 0.4 * period * (20 - speed))
        return clamp(0.5 * (20 - speed) + integral)

    table = speed_loop.run(start + (count - 0.5) * period, start, period=period)
    assert_same_loop(after_samples(table, start, period, count), "car", car, period, control)
    assert table["car.parts_rearLeft_speed"].iloc[-1] == pytest.approx(20, abs=0.01)
    assert table["car.parts_engine_speed"].iloc[0] == 100


def test_a_second_instance_has_its_own_parameters_and_state(speed_loop, car_file, tmp_path):
    heavier = car_file.read_text("utf-8").replace("inertia = 70", "inertia = 140", 1)
    (tmp_path / "heavy.toml").write_text(heavier, "utf-8")
    heavy = ShaftNetwork.load(tmp_path / "heavy.toml")
    rows = after_samples(speed_loop.run(3.99), 0, 2 * PERIOD, 100)
    assert_same_loop(rows, "heavy", heavy, 2 * PERIOD, lambda speed: clamp(0.5 * (10 - speed)))


def test_a_loop_of_expressions_runs_inside_the_block(tmp_path):
    network = ShaftNetwork(
        [{"name": "w", "inertia": 2, "torque": "gain * error"}],
        name="Loop",
        parameters={"gain": 8},
        signals={"error": "10 - parts.w.speed"},
        period=0.01,
        fmu={"inputs": []},
    )
    package = export_modelica(network, tmp_path / "Loop")
    source = "model Closed Loop.Drivetrain it(samplePeriod = 0.1); end Closed;"
    table = built(source, "Closed", [package], tmp_path).run(0.55)
    assert table["it.parts_w_speed"].iloc[-1] == pytest.approx(10 * (1 - 0.96**50))


def test_users_text_in_expressions_stays_text(tmp_path):
    package = export_modelica(oddly_worded(), tmp_path / "Odd")
    source = "model Worded Odd.Drivetrain it(samplePeriod = 0.1); end Worded;"
    table = built(source, "Worded", [package], tmp_path).run(0.55)
    assert table["it.parts_w_speed"].iloc[-1] == pytest.approx(0.25)


def test_sources_run_inside_the_block(tmp_path):
    motor = {"maxTorque": 20, "demand": 1, "efficiency": 0.5}
    network = ShaftNetwork(
        [{"name": "w", "inertia": 2}],
        name="Drive",
        batteries=[{"name": "pack", "capacity": "100 A.s", "voltage": [400, 400]}],
        motors=[{"name": "motor", "part": "w", "battery": "pack", **motor}],
        fmu={"inputs": []},
    )
    package = export_modelica(network, tmp_path / "Drive")
    source = "model Run Drive.Drivetrain it(samplePeriod = 0.1); end Run;"
    table = built(source, "Run", [package], tmp_path).run(0.55)
    assert table["it.batteries_pack_energy"].iloc[-1] == pytest.approx(2 * 5**2 / 2 / 0.5)


def test_feedback_makes_no_algebraic_loop(speed_loop):
    solved = speed_loop.program.with_name("SpeedLoop_info.json").read_text()
    assert "Internal.advance" in solved
    assert not re.search(r'"tag":"(system|tornsystem|mixed)"', solved)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        (
            "car.clutch_capacity",
            -1,
            "SpeedLoop.car.clutch_capacity = -1 at t = 0 s: give 0 or more",
        ),
        (
            "car.engine_curve_2_rpm",
            500,
            "SpeedLoop.car.engine_curve_2_rpm = 500 at t = 0 s: a curve",
        ),
        ("period", -1, r"\.samplePeriod = -\d at t = 0 s: give a finite number above 0"),
    ],
)
def test_a_bad_parameter_ends_the_run_and_is_named(speed_loop, name, value, message):
    with pytest.raises(run_omc.RunFailed, match=message):
        speed_loop.run(1, **{name: value})


AWKWARD_NAMES = ["end", 'a "b" \\ */ %s ${x} <html>', "Räder", "Rader", "車", "輪", "parts_end"]
SEVERAL_PACKAGES = """
model Several
  connector Flag = output Boolean;
  parameter Real badFrom = 10;
  Flag lock = time > 0.255;
  Awkward.Drivetrain awkward(Rader_inertia = if time < badFrom then 1 else -2);
  Coasting.Drivetrain coasting;
  Silent.Drivetrain silent;
equation
  connect(lock, awkward.when_locked);
end Several;
"""


@pytest.fixture(scope="module")
def awkward():
    parts = [{"name": name, "inertia": 1, "torque": n} for n, name in enumerate(AWKWARD_NAMES, 1)]
    link = {"name": "when", "kind": "differential", "input": "end", "a": "車", "b": "輪"}
    inputs = ["when.locked", "Rader.inertia"]
    return ShaftNetwork(
        name='"; end Awkward; /* \\', parts=parts, links=[link], fmu={"inputs": inputs}
    )


@pytest.fixture(scope="module")
def several(awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    wheel = {"name": "wheel", "inertia": 2, "initialSpeed": 10, "friction": 4}
    networks = {
        "Awkward": awkward,
        "Coasting": ShaftNetwork(parts=[wheel], fmu={"inputs": [], "outputs": ["*.speed"]}),
        "Silent": ShaftNetwork(parts=[wheel], fmu={"inputs": [], "outputs": []}),
    }
    packages = [export_modelica(network, folder / name) for name, network in networks.items()]
    return built(SEVERAL_PACKAGES, "Several", packages, folder)


def test_packages_share_a_model_whatever_their_names_and_lists(several, awkward):
    rows = after_samples(several.run(0.505), 0, 0.01, 51)
    np.testing.assert_allclose(rows["coasting.parts_wheel_speed"], np.linspace(10, 9, 51), 1e-12)
    wanted = awkward.simulate(0.5, 0.01, {"when.locked": ([0, 0.255], [0, 1])})
    plain_names = ["end", "a_b_s_x_html", "Rader_2", "Rader", "x", "x_2", "parts_end"]
    for name, plain in zip(AWKWARD_NAMES, plain_names, strict=True):
        # The part `parts_end` has a parameter of this name, so the output is numbered.
        torque = f"parts_{plain}_torque" + ("_2" if name == "end" else "")
        for column, field in ((f"parts_{plain}_speed", "speed"), (torque, "torque")):
            values = wanted[f"parts.{name}.{field}"]
            np.testing.assert_allclose(rows[f"awkward.{column}"], values, rtol=0, atol=1e-9)
    assert rows["awkward.links_when_slipping"].iloc[[20, 30]].tolist() == [1, 0]


def test_a_bad_input_ends_the_run_and_is_named(several):
    with pytest.raises(run_omc.RunFailed, match=r"awkward.Rader_inertia = -2 at t = 0.11 s: give"):
        several.run(1, badFrom=0.105)
