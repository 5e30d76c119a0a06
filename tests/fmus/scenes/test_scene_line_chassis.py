"""A vehicle on a straight line, as a scene's own network."""

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import Scene

DRIVER = """
from shaftnet.adapters import Block, Input, Output


class Driver(Block):
    speed = Input("The cart's speed", "m/s")
    torque = Output("The motor's torque", "N.m")

    def step(self, step):
        self.torque = 30 * (3 - self.speed)
"""
CART = {
    "chassis": {"mass": 40},
    "wheels": [{"name": "rear", "radius": 0.2}],
    "parts": [{"name": "hub", "wheel": "rear", "inertia": 0.1, "torque": 4}],
}


@pytest.fixture
def driver(tmp_path):
    (tmp_path / "driver.py").write_text(DRIVER)
    return [{"name": "driver", "python": f"{tmp_path / 'driver.py'}:Driver"}]


def test_it_runs_beside_a_component_as_it_does_alone(driver):
    alone = ShaftNetwork(**CART).simulate(1)["bodies.chassis.speed"]
    assert Scene(**CART, components=driver).simulate(1)["bodies.chassis.speed"].equals(alone)


def test_a_component_drives_it(driver):
    connections = [
        {"from": "bodies.chassis.speed", "to": "driver.speed"},
        {"from": "driver.torque", "to": "hub.torque"},
    ]
    result = Scene(**CART, components=driver, connections=connections).simulate(5)
    assert result["bodies.chassis.speed"][-1] == pytest.approx(3, rel=1e-4)


def test_a_wheels_mistake_is_the_only_problem(driver):
    with pytest.raises(ModelError, match="radius") as caught:
        Scene(**CART | {"wheels": [{"name": "rear", "radius": -1}]}, components=driver)
    assert len(caught.value.problems) == 1
