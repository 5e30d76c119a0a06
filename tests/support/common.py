"""What tests in several folders share."""

import csv
from pathlib import Path

import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
CAR = EXAMPLES / "car.toml"
# Other people's data, which is no part of the repository.
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")
MASTERS = ("ordered", "jacobi")


def last(result, name):
    return float(result[name][-1])


def column(path, name):
    with Path(path).open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def problems(**keys):
    """Why a scene with these keys is refused."""
    with pytest.raises(ModelError) as refused:
        Scene(**keys)
    return refused.value.problems


def refusal(**keys):
    return "\n".join(problems(**keys))
