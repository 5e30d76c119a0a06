"""What several families use: constants, scenes, and the example files as they are shipped."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.files import EXAMPLES
from shaftnet.core._model.file import read_model_data

from .._harness.case import Case
from .._harness.grid import RunSpec
from .._harness.inputs import Samples
from .._harness.rigs import SCENE

GRAVITY = 9.81  # m/s²
RPM = math.pi / 30  # rad/s
BOTH_MASTERS = (RunSpec(30, "ordered"), RunSpec(30, "jacobi"))


def scene_case(**given: Any) -> Case:
    """A scene under both masters. Each argument that is no field of Case is a key of its file."""
    own = {field.name: given.pop(field.name) for field in fields(Case) if field.name in given}
    return Case(rig=SCENE, runs=own.pop("runs", BOTH_MASTERS), keys=given, **own)


def example(name: str) -> dict[str, Any]:
    """An example file's keys, without those that a case gives itself."""
    data = read_model_data(EXAMPLES / f"{name}.toml")
    return {key: value for key, value in data.items() if key not in ("format", "name", "fmu")}


def reference_file(folder: Path, name: str, cure: str) -> Path:
    if not (folder / name).is_file():
        raise ModelError(f"reference data in {folder}: has no {name}; {cure}")
    return folder / name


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
