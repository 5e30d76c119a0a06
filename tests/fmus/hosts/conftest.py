import pytest

from shaftnet import ShaftNetwork
from support.common import ROOT


@pytest.fixture(scope="session")
def car_file():
    return ROOT / "examples" / "car.toml"


@pytest.fixture
def car(car_file):
    return ShaftNetwork.load(car_file)
