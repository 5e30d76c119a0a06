"""A closed loop inside an FMU."""

import pytest
from fmpy.fmi1 import FMICallException

from shaftnet import ShaftNetwork
from support.fmus import ODD_TEXT, oddly_worded


def speed_loop():
    thermostat = {
        "name": "mode",
        "states": ["off", "on"],
        "transitions": [{"from": "off", "to": "on", "when": "time >= 0.1"}],
    }
    return ShaftNetwork(
        [
            {"name": "w", "inertia": 2, "torque": "demand * charts.mode.on", "friction": "load"},
            {"name": "x", "inertia": "gain / gain"},
        ],
        [{"name": "g", "kind": "gear", "a": "w", "b": "x", "ratio": "1 + 0 * time"}],
        period=0.01,
        parameters={"gain": 4},
        inputs={"load": 0, "divisor": 1},
        tables={"target": {"x": [0, 1], "values": [0, 10]}},
        signals={
            "demand": "lag(pid(target(time) - delay(parts.w.speed, 0.03), gain, 8, 0), 0.02)",
            "ratio": "sin(time) / divisor",
        },
        charts=[thermostat],
    )


def every_function():
    calls = (
        *("integral(x, -1, 1)", "lag(x, 0.1)", "rate(x, 2)", "derivative(x)", "previous(x)"),
        *("delay(x, 0.07)", "hysteresis(x, -0.5, 0.5)", "held(x > 0)", "pid(x, 1, 2, 0.1, -1, 1)"),
    )
    signals = {call.partition("(")[0]: call for call in calls}
    signals["x"] = {"value": "wave(time % 0.4) + 0.1 * noise(1) - parts.w.speed", "period": 0.03}
    transitions = [
        {"from": "off", "to": "on", "when": "hysteresis"},
        {"from": "on", "to": "off", "when": "charts.mode.time > 0.1"},
    ]
    return ShaftNetwork(
        [{"name": "w", "inertia": 2, "torque": "pid * charts.mode.on - 0.1 * parts.w.torque"}],
        period=0.007,
        signals=signals,
        tables={"wave": {"x": [0, 0.2, 0.4], "values": [-1, 1, -1]}},
        charts=[{"name": "mode", "states": ["off", "on"], "transitions": transitions}],
    )


def test_it_gives_the_bits_of_python_and_restores_its_states(new):
    fmu, network = new(speed_loop).start(), speed_loop()
    assert fmu.variables["parameters.gain"].variability == "tunable"
    assert fmu.variables["inputs.load"].causality == "input"
    assert "w.torque" not in fmu.variables
    fmu["parameters.gain"], fmu["inputs.load"] = 6, 3
    network.set("parameters", gain=6)
    network.set("inputs", load=3)
    saved, time = fmu.step(0.05, 10).save(), fmu.time
    first = fmu.step(0.05, 10).values()
    fmu.restore(saved)
    fmu.time = time
    assert fmu.step(0.05, 10).values() == first
    network.step(1)
    assert fmu["parts.w.speed"] == network.state().parts["w"].speed
    assert fmu["signals.demand"] == network.state().signals["demand"]
    # The integral takes up the friction, and leaves no error.
    fmu.step(0.05, 400)
    assert (fmu["parts.w.speed"], fmu["signals.demand"]) == pytest.approx((10, 3))


@pytest.mark.parametrize("method", [0, 1])
def test_a_state_carries_every_function_into_a_new_instance(new, method):
    steady = new(every_function)
    steady["method"] = method
    steady.start()
    spares = [new(every_function).start() for _ in range(2)]
    saved = steady.save()
    for n in range(60):
        # Each spare has missed a step, and 1/60 s is no multiple of either period.
        spare = spares[n % 2]
        spare.restore(saved)
        spare.time = steady.time
        saved = spare.step().save()
        assert spare.values() == steady.step().values()
    assert steady["eventCount"] > 2


def test_users_text_stays_text(new):
    fmu = new(oddly_worded).start().step(0.5)
    assert fmu.variables["parameters.k"].description == ODD_TEXT
    assert ODD_TEXT in fmu.variables[f"charts.{ODD_TEXT}.state"].description
    assert fmu[f"signals.{ODD_TEXT}"] == 0.5
    assert any(
        "left its range" in text and "%s%n" in text.replace("%%", "%") for *_, text in fmu.log
    )
    fmu["parameters.k"] = 0
    with pytest.raises(FMICallException):
        fmu.step(0.5)
    assert "*/ ??/" in fmu.log[-1][2]


def test_it_logs_a_clamp_once_and_names_what_is_not_finite(new):
    fmu = new(speed_loop).start()
    fmu["inputs.load"] = -1
    fmu.step(0.05, 4)
    assert sum("w.friction = 'load': left its range" in text for *_, text in fmu.log) == 1
    fmu["inputs.divisor"] = 0
    with pytest.raises(FMICallException):
        fmu.step(0.05)
    assert "t = 0.2 s, signals.ratio = 'sin(time) / divisor'" in fmu.log[-1][2]
