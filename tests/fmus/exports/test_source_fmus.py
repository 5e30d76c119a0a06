"""Batteries, motors and engines inside an FMU, and in a scene."""

import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene
from support.common import last

KEYS = {
    "parts": [{"name": "crank", "inertia": 0.5}],
    "batteries": [{"name": "pack", "capacity": "20 A.s", "voltage": [300, 400], "resistance": 0.1}],
    "motors": [{"name": "motor", "part": "crank", "battery": "pack", "maxTorque": 50, "demand": 1}],
    "engines": [{"name": "engine", "part": "crank", "curve": [[0, 100]], "idleSpeed": 80}],
}


def hybrid():
    return ShaftNetwork(**KEYS)


@pytest.mark.filterwarnings("ignore:battery 'pack'", "ignore:engine 'engine'")
def test_it_gives_the_bits_of_python_and_logs_each_miss_once(new):
    fmu, network = new(hybrid).start(), hybrid()
    for brake in (0, 400):
        fmu["crank.brake"] = brake
        network.set("crank", brake=brake)
        fmu.step(0.1, 20)
        for _ in range(20):
            network.step(0.1)
    state = network.state()
    assert fmu["batteries.pack.loss"] == state.batteries["pack"].loss > 0
    assert fmu["engines.engine.fuel"] == state.engines["engine"].fuel > 0
    assert fmu.variables["pack.voltage[2]"].variability == "tunable"
    for miss in ("battery 'pack': is empty", "engine 'engine': has stalled"):
        assert sum(miss in text for *_, text in fmu.log) == 1


def rated_by_energy():
    pack = {"name": "pack", "capacity": "2 Wh", "voltage": [300, 300], "load": 900}
    return ShaftNetwork(batteries=[pack])


def test_a_capacity_that_is_an_energy_holds_when_a_host_changes_the_voltage(new):
    fmu = new(rated_by_energy).start()
    assert (fmu["pack.capacity"], fmu.variables["pack.capacity"].unit) == (7200, "J")
    fmu["pack.voltage[1]"] = fmu["pack.voltage[2]"] = 100
    fmu.step(0.1, 20)
    assert fmu["batteries.pack.charge"] == pytest.approx(0.75)


def test_a_scene_takes_sources_at_its_top():
    with pytest.warns(RuntimeWarning, match="is empty"):
        run = Scene(**KEYS).simulate(2, 0.1)
    assert last(run, "batteries.pack.energy") == pytest.approx(20 * 350, rel=1e-2)
