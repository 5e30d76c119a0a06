"""A closed loop inside an FMU."""

import pytest
from fmpy.fmi1 import FMICallException

from shaftnet import ShaftNetwork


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


def test_it_logs_a_clamp_once_and_names_what_is_not_finite(new):
    fmu = new(speed_loop).start()
    fmu["inputs.load"] = -1
    fmu.step(0.05, 4)
    assert sum("w.friction = 'load': left its range" in text for *_, text in fmu.log) == 1
    fmu["inputs.divisor"] = 0
    with pytest.raises(FMICallException):
        fmu.step(0.05)
    assert "t = 0.2 s, signals.ratio = 'sin(time) / divisor'" in fmu.log[-1][2]
