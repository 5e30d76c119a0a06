"""The base class of users' own components, and the declarations that go in one."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any


@dataclass(frozen=True)
class _DeclaredSignal:
    meaning: str
    unit: str | None = None
    _: KW_ONLY
    start: float = 0.0
    discrete: bool = False

    if TYPE_CHECKING:
        # In a running block, a plain attribute hides the declaration.
        def __get__(self, block: object, owner: type | None = None) -> float: ...


class Input(_DeclaredSignal):
    """Declares a number that a block reads, and that is set before each step.

    Args:
        meaning: What it is, for the FMU's description.
        unit: Its unit as FMI spells it, such as "rad/s" or "N.m"; None for a plain number.
        start: Its value until it is first set. True or False makes it a Boolean.
        discrete: Whether it jumps between values, as a gear does, and so is never interpolated.
    """


class Output(_DeclaredSignal):
    """Declares a number that a block assigns in `start` or `step`.

    Args:
        meaning: What it is, for the FMU's description.
        unit: Its unit as FMI spells it, such as "rad/s" or "N.m"; None for a plain number.
        start: Its value until it is first assigned. True or False makes it a Boolean.
        discrete: Whether it jumps between values, as a gear does, and so is never interpolated.
    """


@dataclass(frozen=True)
class Parameter:
    """Declares a value that the scene gives a block before the start.

    A number or a Boolean is also a parameter of the FMU; text and lists are built into it.

    Args:
        meaning: What it is, for the FMU's description.
        unit: Its unit as FMI spells it, such as "rad/s" or "N.m"; None for a plain number.
        default: Its value if the scene gives none. With None, the scene must give one.
    """

    meaning: str
    unit: str | None = None
    _: KW_ONLY
    default: Any = None

    if TYPE_CHECKING:

        def __get__(self, block: object, owner: type | None = None) -> Any: ...


@dataclass(frozen=True)
class DataFile:
    """Declares a parameter that names a file, which is packed into the FMU. The block sees a Path.

    Args:
        meaning: What the file holds.
    """

    meaning: str

    if TYPE_CHECKING:

        def __get__(self, block: object, owner: type | None = None) -> Path: ...


class Block:
    """A component of your own: declare its signals as class attributes, and write `step`.

        class Governor(Block):
            speed = Input("Speed to hold down", "rad/s")
            throttle = Output("Throttle to apply")
            top_speed = Parameter("Speed at which the throttle closes", "rad/s", default=300)

            def step(self, step):
                self.throttle = max(0, 1 - self.speed / self.top_speed)

    Files and results spell `top_speed` as `topSpeed`. Keep any other state in attributes of
    `self`: a host that saves the FMU's state gets those, by pickle.

    Attributes:
        time: The time at the start of the step (s).
    """

    time: float

    def start(self) -> None:
        """Called once before the first step, with the parameters set. Raise to refuse them."""

    def step(self, step: float) -> None:
        """Reads the inputs, and assigns the outputs for `time + step`.

        Args:
            step: The length of the step, in s.
        """
        raise NotImplementedError
