"""What the master is asked to do with each FMU, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from shaftnet.core import Interrupted, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.units import Conversion
from shaftnet.core._timeseries.time_grid import TimeGrid

from .._format.read_description import StartValues
from .members import Member

if TYPE_CHECKING:
    import xarray as xr

# An FMU's name, and the name of one of its variables.
Endpoint = tuple[str, str]
# Takes the time reached and the duration, in s.
Progress = Callable[[float, float], object]


@dataclass(frozen=True)
class Task:
    """One member's place in a scene."""

    name: str
    member: Member
    # Values to set before the start.
    parameters: StartValues
    # 0 if it takes the steps of the scene (s).
    own_step: float = 0.0
    # Its connected inputs, and the output that feeds each.
    sources: Mapping[str, Endpoint] = field(default_factory=dict)
    # Connected inputs that the ordered master passes again, once those after it have stepped.
    feedback: Sequence[str] = ()
    # Whether shafts join it to other FMUs, so that its initial outputs depend on theirs.
    has_shafts: bool = False
    # The factor and the offset of each connected input that does not take its output as it is.
    conversions: Mapping[str, Sequence[float]] = field(default_factory=dict)
    # Connected inputs that its first outputs follow. A network's otherwise wait for a step.
    authored: Sequence[str] = ()
    # Whether it only passes values on, so that no master may delay them.
    is_relay: bool = False

    def converted(self, name: str, value: float) -> float:
        """What a connected input gets of its output's value."""
        return Conversion(*self.conversions.get(name, ()))(value)


@dataclass(frozen=True)
class Track:
    """What a run of known length gives one member, and keeps of it, at each of its own steps."""

    grid: TimeGrid
    # The variables that the user drives, and their values from one row of the grid up to another.
    driven: Sequence[str]
    given: Callable[[int, int], Array]
    traced: Sequence[str] = ()


@dataclass(frozen=True)
class Trace:
    """One FMU's `traced` outputs, at each of its own steps."""

    times: Array
    columns: Mapping[str, Array]


# Takes a run's next rows, with a column for each recorded output, and the traces so far.
TakeRows = Callable[[Array, Mapping[str, Trace]], None]


@dataclass(frozen=True)
class Outcome:
    traces: Mapping[str, Trace]
    # The FMU, the time and the reason, if the run ended early.
    failure: tuple[str, float, str] | None
    is_interrupted: bool
    # The FMU and the time, if one asked for the run to end.
    ending: tuple[str, float] | None

    def finish(self, result: "xr.Dataset", label: str | None = None) -> "xr.Dataset":
        """Returns the run's result, or raises an error that holds it. `label` names a lone FMU."""
        if self.ending:
            result.attrs["ended"] = "{} ended the run at t = {:.9g} s".format(*self.ending)
        if self.failure:
            fmu, time, reason = self.failure
            raise FmuError(label or fmu, time, reason, result)
        if self.is_interrupted:
            raise Interrupted(result)
        return result


class FmuError(SimulationError):
    """An FMU failed during a run.

    Attributes:
        fmu: The FMU's name in its scene, or its path.
        time: When the step that failed started, in s.
        reason: What the FMU, or the master, said of the failure.
        result: The run up to that time.
    """

    def __init__(self, fmu: str, time: float, reason: str, result: "xr.Dataset") -> None:
        super().__init__(f"{fmu} failed at t = {time:.9g} s: {reason}")
        self.fmu, self.time, self.reason, self.result = fmu, time, reason, result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fmu, self.time, self.reason, self.result)
