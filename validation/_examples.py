"""The example files, for cases that try them as they are shipped."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shaftnet.core._model_file import read_model_data

from ._inputs import Table

EXAMPLES = Path(__file__).absolute().parents[1] / "examples"


def example(name: str) -> dict[str, Any]:
    """Its keys, without those that a case gives itself."""
    data = read_model_data(EXAMPLES / f"{name}.toml")
    return {key: value for key, value in data.items() if key not in ("format", "name", "fmu")}


@dataclass(frozen=True)
class Column:
    """An input from one of the examples' tables."""

    file: str
    name: str

    def table(self) -> Table:
        import pandas as pd

        rows = pd.read_csv(EXAMPLES / self.file)
        return rows["time"].tolist(), rows[self.name].tolist()

    def describe(self) -> str:
        return f"as {self.name} in examples/{self.file}"
