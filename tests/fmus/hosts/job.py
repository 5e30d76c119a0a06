"""One FMU under a table of inputs: what each host's `run_fmu(job, folder)` is asked to do.

It returns an array with a row for the start and for each step, and a column for each output.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shaftnet.fmus._format.read_description import read_fmu


class Port(NamedTuple):
    name: str
    reference: int
    type: str  # "Real", "Boolean" or "Integer"


@dataclass(frozen=True)
class Job:
    fmu: Path
    step: float
    given: dict[str, np.ndarray]  # each input's value over each step

    @cached_property
    def contents(self):
        return read_fmu(self.fmu)

    def _port(self, name):
        return Port(name, self.contents.references[name], self.contents.types[name])

    @cached_property
    def inputs(self):
        return [self._port(name) for name in self.given]

    @cached_property
    def outputs(self):
        return [self._port(n) for n, v in self.contents.variables.items() if v.role == "output"]

    @cached_property
    def rows(self):
        """The inputs of each step."""
        return np.column_stack(list(self.given.values())).astype(float)
