"""The interface of all that acts on bodies: joints, actuators, meshes, winches and ports."""

from collections.abc import Iterator, Sequence
from typing import ClassVar


class StepHooks:
    """The hooks of a step, in the order of their calls. They are passed on to `parts`."""

    parts: Sequence["StepHooks"] = ()
    # The most constraint rows that it adds in one sub-step.
    max_rows = 0
    # The names of its float and bool attributes that later steps depend on.
    saved: ClassVar[tuple[str, ...]] = ()

    def after_assembly(self) -> None:
        """The bodies stand in their initial poses, and have no speeds yet."""
        for part in self.parts:
            part.after_assembly()

    def begin(self) -> None:
        """Writes the first outputs, after a trial sub-step that moved nothing."""
        for part in self.parts:
            part.begin()

    def begin_step(self, step: float) -> None:
        """Reads the inputs, which hold until `end_step`."""
        for part in self.parts:
            part.begin_step(step)

    def apply_forces(self, h: float) -> None:
        """Adds forces and rows. The sub-step may be tried again, so this changes no state."""
        for part in self.parts:
            part.apply_forces(h)

    def rejects_substep(self, h: float) -> bool:
        """Sees the solved forces. True has the sub-step solved again: a joint broke, say."""
        return bool(self.parts) and any(part.rejects_substep(h) for part in self.parts)

    def after_substep(self, h: float) -> None:
        """Updates the state. The sub-step is accepted: poses, twists and time are at its end."""
        for part in self.parts:
            part.after_substep(h)

    def end_step(self, step: float) -> None:
        """Writes the outputs."""
        for part in self.parts:
            part.end_step(step)

    def save_state(self) -> list[float]:
        """All that later steps depend on, besides the variables. Its length never changes."""
        own = [getattr(self, name) for name in self.saved]
        return own + [number for part in self.parts for number in part.save_state()]

    def restore_state(self, numbers: Iterator[float]) -> None:
        """Takes from `numbers` as many as `save_state` gives."""
        for name, number in zip(self.saved, numbers, strict=False):
            setattr(self, name, bool(number) if isinstance(getattr(self, name), bool) else number)
        for part in self.parts:
            part.restore_state(numbers)


class Extension(StepHooks):
    """Constructed from the scene's data, the `JointedStepper` and the `VariableList`. It checks its
    keys and lists its variables then, when only the bodies' poses are known."""

    # The keys of the bodies' data that it reads. It is built if one of them holds anything.
    keys: ClassVar[tuple[str, ...]] = ()
    # Those of them that the scene derives, so that a scene file may not state them.
    derived_keys: ClassVar[tuple[str, ...]] = ()
