"""What a study needs of a model, whether it is a network, a scene or an FMU."""

import contextlib
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import xarray as xr

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import redirected
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.variable import Variable, decode_name, suggest_settable
from shaftnet.core._elements.settings import choice_named
from shaftnet.core._timeseries.input_warnings import driving_values
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.results import make_dataset
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION, DEFAULT_STEP, make_grid

from .metrics import Extremes

# Catching warnings is not safe among threads.
_ONE_RUN_AT_A_TIME = threading.Lock()


@contextlib.contextmanager
def running_alone() -> Iterator[list[warnings.WarningMessage]]:
    """Yields the run's warnings, which a study reports once for all its cases."""
    with _ONE_RUN_AT_A_TIME, warnings.catch_warnings(record=True) as caught, redirected(None):
        warnings.simplefilter("always", RuntimeWarning)
        yield caught


def is_effort(variable: Variable) -> bool:
    """A step's mean, such as a torque: the first row is none of a step, and impacts show in it."""
    is_rate = variable.group in ("parts", "links") and variable.field in ("acceleration", "power")
    return is_rate or variable.unit in ("N.m", "N")


@dataclass(frozen=True)
class Recording:
    """What to take from each run."""

    series: Sequence[str]
    extremes: Sequence[str] = ()
    # Takes a case's number in its batch, and its whole result. If it raises, the case fails.
    inspect: Callable[[int, xr.Dataset], None] | None = None


@dataclass
class BatchResult:
    """The results of several cases, numbered from 0. Those of a failed case are undefined."""

    series: Mapping[str, Array]  # case, time
    extremes: dict[str, Extremes]
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)

    def fail(self, case: int, error: Exception) -> None:
        is_ours = isinstance(error, ModelError | SimulationError)
        self.failures[case] = str(error) if is_ours else f"{type(error).__name__}: {error}"


class ModelRunner(ABC):
    """Runs one model for many values of some of its fields. It can be pickled.

    Call `set_run`, then `vary`, then `run` as often as needed.
    """

    # If so, it is one network, and a case costs no Python.
    runs_in_kernel: ClassVar[bool] = False
    # If so, its runs release the GIL and cannot crash the process.
    shares_threads = False

    def __init__(
        self,
        name: str,
        settable: Mapping[str, Variable],
        outputs: Mapping[str, Variable],
        start_time: float = 0.0,
    ) -> None:
        self.name, self.settable, self.outputs = name, dict(settable), dict(outputs)
        self.start_time = start_time
        # The time to the end of the model's drive cycle (s), if it has one.
        self.cycle_left: float | None = None
        # The defaults of a run (s).
        self.usual_duration, self.usual_step = DEFAULT_DURATION, DEFAULT_STEP
        # The step of an FMU that cannot follow another (s).
        self.fixed_step: float | None = None
        # Names that cannot be set themselves, and the field that is set in their place.
        self.spellings: Mapping[str, str] = {}
        # The fields that take words, each with the numbers that stand for them among the cases.
        self.enumerations: Mapping[str, Mapping[str, int]] = {}
        self.texts: dict[str, dict[str, int]] = {}
        # The outputs that a run records by default. None stands for all.
        self.default_outputs: list[str] | None = None

    def set_run(self, duration: float, step: float, inputs: Inputs) -> None:
        self.duration, self.step = duration, step
        self.inputs = named_inputs(inputs, self.settable)
        self.grid = make_grid(self.start_time, duration, step, len(self.inputs) + 1)
        self.given = driving_values(self.inputs, self.settable, self.grid)

    def set_master(self, master: str) -> None:
        raise ModelError(f"{self.name}: is no scene, so it has no master; leave that out")

    def field(self, name: str) -> Variable:
        """The field that `name` stands for, in camelCase or snake_case."""
        if name in self.texts:
            return decode_name(name, "fixed")
        (spelled,) = named_inputs({self.spellings.get(name, name): 0.0}, self.settable)
        if spelled not in self.settable:
            raise ModelError(f"{name}: no such field; {suggest_settable(spelled, self.settable)}")
        return self.settable[spelled]

    def words(self, name: str) -> Mapping[str, int] | None:
        """The words that a field takes, with their numbers. A string has those given so far."""
        if name in self.texts:
            return self.texts[name]
        choice = choice_named(name)
        own = {word: n for n, word in enumerate(choice.options)} if choice else None
        return self.enumerations.get(self.spellings.get(name, name), own)

    def present_value(self, field: Variable) -> float | None:
        return field.start

    def limits(self, field: Variable) -> tuple[float, float]:
        return field.minimum, field.maximum

    def vary(self, names: Iterable[str], values: Array) -> None:
        """Names the fields that the cases will set, one for each column of `values`.

        `values` has a row for each case to come, or for cases that span their range.
        """
        self.fields: list[Variable] = []
        problems: list[str] = []
        for name in names:
            try:
                self.fields.append(variable := self.field(name))
            except ModelError as error:
                problems += error.problems
                continue
            if self.texts.get(name) == {}:
                problems.append(f"{name}: is a string; sweep it over a list of texts")
            if variable.name in self.inputs or self.fields.count(variable) > 1:
                problems.append(f"{name}: is varied, and also given another way; keep one")
        if problems:
            raise ModelError(*problems)
        self._refuse_unused_tolerance()

    def _refuse_unused_tolerance(self) -> None:
        varied = {field.name for field in self.fields}
        if "tolerance" not in varied or "method" in varied or "method" in self.inputs:
            return
        if "method" in self.settable and self.present_value(self.settable["method"]) == 0:
            raise ModelError('tolerance: has no effect under "tick"; give method = "precise" too')

    def check_values(self, values: Sequence[float]) -> None:
        for variable, value in zip(self.fields, values, strict=True):
            if hint := variable.hint_for(value):
                raise ModelError(f"{variable.name} = {short_repr(value)}: {hint}")

    def stated(self) -> dict[str, object]:
        """All that the user gave and the results depend on. A sweep's digest is made from it."""
        inputs = {name: v.tobytes() for name, v in zip(self.inputs, self.given.T, strict=True)}
        stated = {"duration": self.duration, "step": self.step, "inputs": inputs}
        texts = {name: [*given] for name, given in self.texts.items() if given}
        return stated | ({"texts": texts} if texts else {})

    def get_ready(self) -> None:
        """Does the work that only a process's first run would do, such as compiling."""
        make_dataset(self.name, self.grid.times[:1], [])

    @abstractmethod
    def run(self, values: Array, recording: Recording) -> BatchResult:
        """One run for each row of `values`."""
