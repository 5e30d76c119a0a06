"""What takes part in the bodies' sub-steps: joints, and whatever else pushes on bodies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from .._common.variable_list import VariableList

if TYPE_CHECKING:
    from .mujoco.jointed_stepper import Mechanics


class Extension:
    """Every hook is optional. Extensions are built and called in the order of `EXTENSIONS`."""

    # The keys of the bodies' data that it reads. It is built if one of them holds anything.
    keys: ClassVar[tuple[str, ...]] = ()
    # Those of them that the scene derives, so that a scene file may not state them.
    derived_keys: ClassVar[tuple[str, ...]] = ()
    # The most rows that it adds in one `act`.
    most_rows = 0

    def __init__(self, data: Mapping[str, Any], world: "Mechanics", listing: VariableList) -> None:
        """Checks its keys and lists its variables. Of the motion, only `world.poses` is known."""
        self.world = world

    def describe(self, spec: Any) -> None:
        """Adds to MuJoCo's spec, before each compile. Bodies that it adds need names."""

    def bind(self) -> None:
        """After each compile: `world.model` and `world.data` are new."""

    def begin(self) -> None:
        """Publishes the start, after a trial sub-step that moved nothing."""

    def begin_step(self, step: float) -> None:
        """The inputs hold from here to `end_step`."""

    def act(self, h: float) -> None:
        """Adds the forces and rows of a sub-step. It may be tried again, or halved, so this
        keeps no state."""

    def objects(self, h: float) -> bool:
        """Sees the solved forces. True has the sub-step tried again, after a change."""
        return False

    def follow(self, h: float) -> None:
        """The sub-step stands. Poses, twists and time are those at its end."""

    def end_step(self, step: float) -> None:
        """Writes the outputs."""

    @property
    def memory(self) -> list[float]:
        """All that later steps depend on, besides its variables. Its length never changes."""
        return []

    @memory.setter
    def memory(self, numbers: list[float]) -> None:
        pass
