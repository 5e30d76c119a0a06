"""The interface of all that acts on bodies: joints, actuators, meshes, winches and ports."""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from shaftnet.core._base.arrays import Array


class Part:
    """What Python does for something that takes part in a step. Its laws are in mujoco/c, where
    `kind` picks the hooks that work on the struct `c`."""

    kind: int | None = None
    c: Any = None
    # The most constraint rows that it adds in one sub-step.
    max_rows = 0

    def after_assembly(self) -> None:
        """The bodies stand in their initial poses, and have no speeds yet."""

    def start(self) -> None:
        """The inputs have their first values. This may be called again, with others."""

    def begin_step(self, step: float) -> None:
        """Reads the inputs that C does not."""

    def after_move(self, bodies: Collection[int]) -> None:
        """These bodies have been put at new poses, between two steps."""

    def answer(self, subject: int) -> bool:
        """Answers its hooks' sn_ask, within a sub-step. It may change the topology."""
        raise NotImplementedError

    def failure(self, code: int, amount: float) -> Exception:
        """The error for its hooks' sn_fail."""
        raise NotImplementedError

    def report(self) -> None:
        """Writes the outputs that C does not, at the start and after each step."""

    def saved(self) -> Sequence[Array]:
        """Views of all that later steps depend on, besides the variables."""
        return ()

    def after_restore(self) -> None:
        """Its `saved` arrays have been filled, and those of the parts before it."""


class Extension(Part):
    """Constructed from the scene's data, the `Stepper` and the `VariableList`. It checks its keys
    and lists its variables then, when only the bodies' poses are known."""

    # Its joints, drives or ports. Each hook is called on these first, and then on the extension.
    parts: Sequence[Part] = ()
    # The keys of the bodies' data that it reads. It is built if one of them holds anything.
    keys: ClassVar[tuple[str, ...]] = ()
    # Those of them that the scene derives, so that a scene file may not state them.
    derived_keys: ClassVar[tuple[str, ...]] = ()
