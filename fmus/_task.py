"""What the master is asked to do with each FMU, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from shaftnet.core._schedule import Array, Grid

from ._instance import Unpacked

# An FMU's name, and the name of one of its variables.
Address = tuple[str, str]
Progress = Callable[[float, float], object]


@dataclass(frozen=True)
class Task:
    """What one FMU is to do in a run."""

    name: str
    unpacked: Unpacked
    grid: Grid
    # The variables that the user drives, and their values at the grid's times.
    driven: Sequence[str]
    given: Array
    parameters: Mapping[str, float]
    # Its connected inputs, and the output that feeds each.
    sources: Mapping[str, Address] = field(default_factory=dict)
    # Outputs to keep from each of its own steps.
    traced: Sequence[str] = ()
    # Connected inputs that the ordered master passes again, once those after it have stepped.
    returning: Sequence[str] = ()
    # Whether its first outputs hold a model of itself, which takes in those of its neighbours.
    has_shafts: bool = False


@dataclass(frozen=True)
class Watch:
    """`look` is given these outputs whenever an FMU has published."""

    outputs: Sequence[Address]
    look: Callable[[Array], None]


@dataclass(frozen=True)
class Trace:
    times: Array
    columns: Mapping[str, Array]


@dataclass(frozen=True)
class Outcome:
    times: Array
    samples: Array  # a row for each time, and a column for each recorded output
    traces: Mapping[str, Trace]
    # The FMU, the time and the reason, if the run ended early.
    failure: tuple[str, float, str] | None
    is_interrupted: bool
