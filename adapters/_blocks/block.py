"""The base class of users' own components, and the declarations that go in one."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any


@dataclass(frozen=True)
class _Signal:
    meaning: str
    unit: str | None = None
    _: KW_ONLY
    # True or False makes it a Boolean.
    start: float = 0.0
    # It jumps between values, as a gear does, so a table of it is not interpolated.
    discrete: bool = False

    if TYPE_CHECKING:
        # In a running block, a plain attribute hides the declaration.
        def __get__(self, block: object, owner: type | None = None) -> float: ...


class Input(_Signal):
    """A number that is set before each step. Left unconnected, it keeps its `start`."""


class Output(_Signal):
    """A number that the block assigns. It is `start` until then."""


@dataclass(frozen=True)
class Parameter:
    """A value that the scene gives, and must give if there is no `default`.

    A number or a Boolean is also a parameter of the FMU; text and lists are built into it.
    """

    meaning: str
    unit: str | None = None
    _: KW_ONLY
    default: Any = None

    if TYPE_CHECKING:

        def __get__(self, block: object, owner: type | None = None) -> Any: ...


@dataclass(frozen=True)
class DataFile:
    """A parameter that names a file, which travels inside the FMU. The block sees a Path."""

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
    """

    time: float
    """The time at the start of the step, in seconds."""

    def start(self) -> None:
        """Called once before the first step, with the parameters set. Raise to refuse them."""

    def step(self, step: float) -> None:
        """Reads the inputs, and assigns the outputs for `time + step`."""
        raise NotImplementedError
