"""The outputs that show how a soft body is deformed."""

from .._common.variable_list import VariableList, output
from .extension import StepHooks
from .mujoco.jointed_stepper import JointedStepper

PARTICLES = "particles"
_PLACE = [output(a, "m", f"Position along the world's {a}") for a in "xyz"]


class ParticleOutputs(StepHooks):
    """`particles.<body>.<number>.x` and its like, numbered from 1 with z running fastest."""

    def __init__(self, body: int, world: JointedStepper, variables: VariableList) -> None:
        self._body, self._world, self._values = body, world, variables.values
        first = len(variables.values)
        for number in range(len(world.particle_grid(body))):
            variables.add(PARTICLES, f"{world.names[body]}.{number + 1}", _PLACE)
        self._places = slice(first, len(variables.values))

    def begin(self) -> None:
        self.end_step(0.0)

    def end_step(self, step: float) -> None:
        self._values[self._places] = self._world.particle_places(self._body).ravel().tolist()
