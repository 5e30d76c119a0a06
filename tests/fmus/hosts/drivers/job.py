"""One FMU under a table of inputs: what each host's `run_fmu(job, folder)` is asked to do.

It returns an array with a row for the start and for each step, and a column for each output.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import fmpy
import numpy as np

_FMI2_TYPES = {"Float64": "Real", "Int32": "Integer"}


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
    def description(self):
        return fmpy.read_model_description(self.fmu, validate=False)

    @property
    def fmi(self):
        return int(self.description.fmiVersion[0])

    @cached_property
    def _ports(self):
        return {
            v.name: Port(v.name, v.valueReference, _FMI2_TYPES.get(v.type, v.type))
            for v in self.description.modelVariables
        }

    @cached_property
    def inputs(self):
        return [self._ports[name] for name in self.given]

    @cached_property
    def outputs(self):
        return [self._ports[output.variable.name] for output in self.description.outputs]

    @cached_property
    def rows(self):
        """The inputs of each step."""
        return np.column_stack(list(self.given.values())).astype(float)
