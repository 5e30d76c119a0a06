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


def test_a_scene_takes_sources_at_its_top():
    with pytest.warns(RuntimeWarning, match="is empty"):
        run = Scene(**KEYS).simulate(2, 0.1)
    assert last(run, "batteries.pack.energy") == pytest.approx(20 * 350, rel=1e-2)
