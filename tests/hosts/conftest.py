from pathlib import Path

import pytest

from shaftnet import ShaftNetwork


@pytest.fixture(scope="session")
def car_file():
    return Path(__file__).parents[2] / "examples" / "car.toml"


@pytest.fixture
def car(car_file):
    return ShaftNetwork.load(car_file)
