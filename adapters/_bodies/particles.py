"""The outputs that show how a soft body is deformed."""

from array import array

from .._common.variable_list import VariableList, output
from .extension import Part
from .mujoco.stepper import Stepper

PARTICLES = "particles"
_PLACE = [output(a, "m", f"Position along the world's {a}") for a in "xyz"]


class ParticleOutputs(Part):
    """`particles.<body>.<number>.x` and its like, numbered from 1 with z running fastest."""

    def __init__(self, body: int, world: Stepper, variables: VariableList) -> None:
        self._body, self._world, self._values = body, world, variables.values
        first = len(variables.values)
        for number in range(len(world.particle_grid(body))):
            variables.add(PARTICLES, f"{world.names[body]}.{number + 1}", _PLACE)
        self._places = slice(first, len(variables.values))

    def report(self) -> None:
        self._values[self._places] = array("d", self._world.particle_places(self._body).tobytes())
