"""What the master is asked to do with each FMU, and what it hands back.

Keeps peaks whole where an FMU takes several steps between two rows of a result.

One FMU as the master steps it.

Steps connected FMUs, each at its own rate.

An FMU reads its inputs at the start of its step. What the step gives is published when the
clock reaches its end, and only then do the result and the other FMUs see it. The exception makes
the ordered master: there, an FMU sees the newest outputs of those that come before it, and
modules then hear back from those after them, last to first.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._timeseries.results import get_ready_for_results
from shaftnet.core._timeseries.time_grid import Grid

from .instance import Instance, Unpacked

if TYPE_CHECKING:
    import xarray as xr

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


class Peaks:
    def __init__(
        self, peaks: Sequence[Address], recorded: Sequence[Address], slots: Mapping[Address, int]
    ) -> None:
        """`slots` are the outputs' places among the published ones."""
        column = {address: number for number, address in enumerate(recorded)}
        self._columns = np.array([column[address] for address in peaks])
        self._slots = np.array([slots[address] for address in peaks])
        owners = np.array([fmu for fmu, _ in peaks])
        self._owned = {fmu: np.flatnonzero(owners == fmu) for fmu in set(owners.tolist())}
        self._highest = np.full(len(peaks), -np.inf)

    def take(self, fmu: str, published: Array) -> None:
        if (own := self._owned.get(fmu)) is not None:
            self._highest[own] = np.maximum(self._highest[own], published[self._slots[own]])

    def fill(self, row: Array) -> None:
        row[self._columns] = np.maximum(row[self._columns], self._highest)
        self._highest[:] = -np.inf


class Runner:
    """One FMU on the bus: a row of every FMU's newest outputs, and one of the published ones."""

    def __init__(self, task: Task, outputs: Sequence[str], bus: Array, first: int) -> None:
        self.task = task
        self.time = 0.0
        self.instance = Instance(task.unpacked, task.name)
        self._times: list[float] = task.grid.times.tolist()
        self._steps_taken = 0
        self._bus = bus.reshape(-1)
        self._outputs = outputs
        self._newest, self._published = bus[:, first : first + len(outputs)]
        position = {name: n for n, name in enumerate(outputs)}
        self._traced = np.array([position[name] for name in task.traced], np.intp)
        self._trace = np.empty((len(self._times), len(task.traced)))
        self._traced_rows = 0

    def enter_initialization(self, slots: Sequence[int]) -> None:
        """`slots` are the places on the bus that its connected inputs read."""
        task, instance = self.task, self.instance
        instance.load()
        self._slots = np.array(slots, np.intp)
        self._row = np.empty(len(slots) + len(task.driven))
        self._connected, self._driven = self._row[: len(slots)], self._row[len(slots) :]
        self._setter = instance.channel("Set", [*task.sources, *task.driven])
        self._getter = instance.channel("Get", self._outputs)
        self._returner = instance.channel("Set", task.returning)
        newest = dict(zip(task.sources, self._slots % (len(self._bus) // 2 or 1), strict=True))
        self._return_slots = np.array([newest[name] for name in task.returning], np.intp)
        instance.fmu.setupExperiment(startTime=0.0)
        instance.channel("Set", list(task.parameters)).write(np.array([*task.parameters.values()]))
        instance.fmu.enterInitializationMode()
        self._getter.read(self._newest)
        self._published[:] = self._newest

    def take_initial_inputs(self) -> None:
        """Others' FMUs may shape their start by these. A driven parameter waits for the step."""
        task = self.task
        variables = task.unpacked.contents.variables
        inputs = [n for n, name in enumerate(task.driven) if variables[name].role == "input"]
        setter = self.instance.channel("Set", [*task.sources, *(task.driven[n] for n in inputs)])
        setter.write(np.concatenate([self._bus[self._slots], task.given[0, inputs]]))
        self._getter.read(self._newest)
        self._published[:] = self._newest

    def exit_initialization(self) -> None:
        self.instance.fmu.exitInitializationMode()
        self._read()

    def publish(self) -> None:
        self._published[:] = self._newest
        if len(self._traced):
            self._trace[self._steps_taken] = self._newest[self._traced]
        self._traced_rows = self._steps_taken + 1

    def step(self) -> None:
        grid, taken = self.task.grid, self._steps_taken
        self._bus.take(self._slots, out=self._connected)
        self._driven[:] = self.task.given[taken]
        self._setter.write(self._row)
        is_last = taken == len(self._times) - 2
        self.instance.fmu.doStep(self.time, grid.last_step if is_last else grid.step)
        self._read()
        self._steps_taken += 1
        self.time = self._times[taken + 1]

    def hear_back(self) -> None:
        self._returner.write(self._bus[self._return_slots])
        self._read()

    def _read(self) -> None:
        self._getter.read(self._newest)
        finite = np.isfinite(self._newest)
        if not finite.all():
            first = int(finite.argmin())
            raise SimulationError(
                f"its output {self._outputs[first]} is {self._newest[first]}; check what feeds "
                "it, or shorten the step"
            )

    def trace(self) -> Trace:
        rows = self._traced_rows
        columns = dict(zip(self.task.traced, self._trace[:rows].T, strict=True))
        return Trace(self.task.grid.times[:rows], columns)


# Times closer than this share of the shortest step are the same time.
_SAME_TIME = 1e-6
_PROGRESS_REPORTS = 200


class FmuError(SimulationError):
    """The FMU named `fmu` failed in the step from `time`. `result` holds the run up to there."""

    def __init__(self, fmu: str, time: float, reason: str, result: "xr.Dataset") -> None:
        super().__init__(f"{fmu} failed at t = {time:.9g} s: {reason}")
        self.fmu, self.time, self.reason, self.result = fmu, time, reason, result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fmu, self.time, self.reason, self.result)


def _check_last_steps(tasks: Sequence[Task]) -> None:
    if problems := [
        f"{task.name}: takes steps of one length only; give a duration that is a multiple of "
        f"{task.grid.step:g} s"
        for task in tasks
        if task.grid.last_step != task.grid.step
        and len(task.grid.times) > 2
        and not task.unpacked.contents.takes_variable_steps
    ]:
        raise ModelError(*problems)


class _Run:
    def __init__(
        self,
        tasks: Sequence[Task],
        rows: Grid,
        recorded: Sequence[Address],
        ordered: bool,
        watch: Watch | None,
        peaks: Sequence[Address],
    ) -> None:
        watched = watch.outputs if watch else ()
        outputs: dict[str, dict[str, None]] = {t.name: dict.fromkeys(t.traced) for t in tasks}
        sources = (address for task in tasks for address in task.sources.values())
        for fmu, name in (*recorded, *watched, *sources):
            outputs[fmu][name] = None
        addresses = [(fmu, name) for fmu, names in outputs.items() for name in names]
        column = {address: n for n, address in enumerate(addresses)}
        bus = np.zeros((2, len(addresses)))

        self.runners: list[Runner] = []
        self._slots: list[list[int]] = []
        first, earlier = 0, set[str]()
        for task in tasks:
            self.runners.append(Runner(task, list(outputs[task.name]), bus, first))
            self._slots.append(
                [
                    column[source] + (0 if ordered and source[0] in earlier else len(addresses))
                    for source in task.sources.values()
                ]
            )
            first += len(outputs[task.name])
            earlier.add(task.name)
        self._way_back = [r for r in reversed(self.runners) if ordered and r.task.returning]
        self._published = bus[1]
        self._recorded = np.array([column[address] for address in recorded], np.intp)
        self._watch, self._watched = watch, np.array([column[a] for a in watched], np.intp)
        self._peaks = Peaks(peaks, recorded, column) if peaks else None
        self._rows = rows
        self.samples = np.empty((len(rows.times), len(recorded)))
        self.rows_done = 0
        # The FMU that is being called, and so the one to blame.
        self.current = self.runners[0]

    def _each(self) -> Iterator[Runner]:
        for runner in self.runners:
            self.current = runner
            yield runner

    def initialize(self) -> None:
        for runner, slots in zip(self._each(), self._slots, strict=True):
            runner.enter_initialization(slots)
        for runner in self._each():
            runner.take_initial_inputs()
        chained = [runner for runner in self.runners if runner.task.has_shafts]
        for runner in (*reversed(chained), *chained):
            self.current = runner
            runner.take_initial_inputs()
        for runner in self._each():
            runner.exit_initialization()

    def _go_back(self, due: Sequence[Runner]) -> None:
        for runner in self._way_back:
            if runner in due:
                self.current = runner
                runner.hear_back()

    def advance(self, progress: Progress | None) -> None:
        times: list[float] = self._rows.times.tolist()
        grids = (self._rows, *(runner.task.grid for runner in self.runners))
        tolerance = _SAME_TIME * min(min(grid.step, abs(grid.last_step)) for grid in grids)
        rows_per_report = math.ceil(len(times) / _PROGRESS_REPORTS)
        while True:
            row = self.rows_done
            now = min(times[row], *[runner.time for runner in self.runners])
            now += tolerance + 4 * math.ulp(now)
            due = [runner for runner in self.runners if runner.time <= now]
            for runner in due:
                runner.publish()
                if self._peaks:
                    self._peaks.take(runner.task.name, self._published)
            if self._watch:
                self._watch.look(self._published[self._watched])
            if times[row] <= now:
                self._published.take(self._recorded, out=self.samples[row])
                if self._peaks:
                    self._peaks.fill(self.samples[row])
                self.rows_done += 1
                is_last = self.rows_done == len(times)
                if progress and (is_last or row % rows_per_report == 0):
                    progress(times[row], times[-1])
                if is_last:
                    return
            for runner in due:
                self.current = runner
                runner.step()
            self._go_back(due)

    def terminate(self) -> None:
        for runner in self._each():
            runner.instance.fmu.terminate()


def run(
    tasks: Sequence[Task],
    rows: Grid,
    recorded: Sequence[Address],
    *,
    ordered: bool = True,
    progress: Progress | None = None,
    watch: Watch | None = None,
    peaks: Sequence[Address] = (),
) -> Outcome:
    """Where steps start together, the FMUs take them in the order of `tasks`."""
    from fmpy.fmi1 import FMICallException

    _check_last_steps(tasks)
    get_ready_for_results()
    running = _Run(tasks, rows, recorded, ordered, watch, peaks)
    failure, is_interrupted = None, True
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as loaded:
        for runner in running.runners:
            loaded.callback(runner.instance.close)
        try:
            running.initialize()
            running.advance(progress)
            running.terminate()
        except (FMICallException, SimulationError) as error:
            failed = running.current
            failure = failed.task.name, failed.time, failed.instance.explain(error)
        is_interrupted = False
    traces = {runner.task.name: runner.trace() for runner in running.runners}
    done = running.rows_done
    return Outcome(rows.times[:done], running.samples[:done], traces, failure, is_interrupted)
