"""What cases of several families use: constants, and the example files as they are shipped."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shaftnet.core._model.file import read_model_data

from .._harness.grid import RunSpec
from .._harness.inputs import Samples

GRAVITY = 9.81  # m/s²
RPM = math.pi / 30  # rad/s
BOTH_MASTERS = (RunSpec(30, "ordered"), RunSpec(30, "jacobi"))
EXAMPLES = Path(__file__).absolute().parents[2] / "examples"


def example(name: str) -> dict[str, Any]:
    """An example file's keys, without those that a case gives itself."""
    data = read_model_data(EXAMPLES / f"{name}.toml")
    return {key: value for key, value in data.items() if key not in ("format", "name", "fmu")}


@dataclass(frozen=True)
class Column:
    """An input from one of the examples' tables."""

    file: str
    name: str

    def table(self) -> Samples:
        import pandas as pd

        rows = pd.read_csv(EXAMPLES / self.file)
        return rows["time"].tolist(), rows[self.name].tolist()

    def describe(self) -> str:
        return f"as {self.name} in examples/{self.file}"
