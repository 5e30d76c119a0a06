"""The interface of all that acts on bodies: joints, actuators, meshes, winches and ports."""

from collections.abc import Sequence
from typing import ClassVar

from .._common.state import Stateful


class StepHooks(Stateful):
    """The hooks of a step, in the order of their calls."""

    # The most constraint rows that it adds in one sub-step.
    max_rows = 0

    def after_assembly(self) -> None:
        """The bodies stand in their initial poses, and have no speeds yet."""

    def begin(self) -> None:
        """Writes the first outputs, after a trial sub-step that moved nothing."""

    def begin_step(self, step: float) -> None:
        """Reads the inputs, which hold until `end_step`."""

    def apply_forces(self, h: float) -> None:
        """Adds forces and rows. The sub-step may be tried again, so this changes no state."""

    def rejects_substep(self, h: float) -> bool:
        """Sees the solved forces. True has the sub-step solved again: a joint broke, say."""
        return False

    def after_substep(self, h: float) -> None:
        """Updates the state. The sub-step is accepted: poses, twists and time are at its end."""

    def end_step(self, step: float) -> None:
        """Writes the outputs."""


class Extension(StepHooks):
    """Constructed from the scene's data, the `JointedStepper` and the `VariableList`. It checks its
    keys and lists its variables then, when only the bodies' poses are known."""

    # Its joints, drives or ports. Each hook is called on these first, and then on the extension.
    parts: Sequence[StepHooks] = ()
    # The keys of the bodies' data that it reads. It is built if one of them holds anything.
    keys: ClassVar[tuple[str, ...]] = ()
    # Those of them that the scene derives, so that a scene file may not state them.
    derived_keys: ClassVar[tuple[str, ...]] = ()
