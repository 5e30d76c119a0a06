"""Steps connected FMUs, each at its own rate.

The FMUs exchange values through a bus of two rows, with a column for each output. An FMU reads its
inputs at the start of its step, and writes what the step gives to the row of newest values. That is
copied to the row of published values when the master's clock reaches the end of the step.

The result holds published values, and under the Jacobi master the FMUs read only those. Under the
ordered (Gauss-Seidel) master, an FMU reads the newest values of the FMUs before it. Modules are
then given the newest values of those after them too, from the last to the first.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.interrupts import uninterrupted
from shaftnet.core._timeseries.recorder import Recorder
from shaftnet.core._timeseries.results import get_ready_for_results

from .stepper import FmuStepper
from .task import Endpoint, Outcome, Progress, TakeRows, Task, Trace, Watch

# Times closer than this fraction of the shortest step are the same time.
_SAME_TIME = 1e-6
_PROGRESS_REPORTS = 200


class _PeakHold:
    """Keeps the highest value of each peak output over an FMU's steps between two result rows."""

    def __init__(
        self, peaks: Sequence[Endpoint], recorded: Sequence[Endpoint], slots: Mapping[Endpoint, int]
    ) -> None:
        """`slots` gives each output's column on the bus."""
        column = {endpoint: number for number, endpoint in enumerate(recorded)}
        self._columns = np.array([column[endpoint] for endpoint in peaks])
        self._slots = np.array([slots[endpoint] for endpoint in peaks])
        owners = np.array([fmu for fmu, _ in peaks])
        self._owned = {fmu: np.flatnonzero(owners == fmu) for fmu in set(owners.tolist())}
        self._highest = np.full(len(peaks), -np.inf)

    def take(self, fmu: str, published: Array) -> None:
        if (own := self._owned.get(fmu)) is not None:
            self._highest[own] = np.maximum(self._highest[own], published[self._slots[own]])

    def fill(self, row: Array) -> None:
        row[self._columns] = np.maximum(row[self._columns], self._highest)
        self._highest[:] = -np.inf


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


class _Master:
    """One run, with a result row at each time of the recorder's grid."""

    def __init__(
        self,
        tasks: Sequence[Task],
        recorder: Recorder,
        recorded: Sequence[Endpoint],
        take: TakeRows,
        ordered: bool,
        watch: Watch | None,
        peaks: Sequence[Endpoint],
    ) -> None:
        watched = watch.outputs if watch else ()
        outputs: dict[str, dict[str, None]] = {t.name: dict.fromkeys(t.traced) for t in tasks}
        sources = (endpoint for task in tasks for endpoint in task.sources.values())
        for fmu, name in (*recorded, *watched, *sources):
            outputs[fmu][name] = None
        endpoints = [(fmu, name) for fmu, names in outputs.items() for name in names]
        column = {endpoint: n for n, endpoint in enumerate(endpoints)}
        bus = np.zeros((2, len(endpoints)))

        self.steppers: list[FmuStepper] = []
        self._slots: list[list[int]] = []
        first, earlier = 0, set[str]()
        for task in tasks:
            self.steppers.append(FmuStepper(task, list(outputs[task.name]), bus, first))
            # Positions in the flattened bus: the newest row, then the published one.
            self._slots.append(
                [
                    column[source] + (0 if ordered and source[0] in earlier else len(endpoints))
                    for source in task.sources.values()
                ]
            )
            first += len(outputs[task.name])
            earlier.add(task.name)
        self._feedback_order = [r for r in reversed(self.steppers) if ordered and r.task.feedback]
        self._published = bus[1]
        self._recorded = np.array([column[endpoint] for endpoint in recorded], np.intp)
        self._watch, self._watched = watch, np.array([column[a] for a in watched], np.intp)
        self._peaks = _PeakHold(peaks, recorded, column) if peaks else None
        self._rows, self._piece_rows, self._take = recorder.grid, recorder.piece_rows, take
        # A row's coupling errors are known only once every FMU has stepped past it.
        lag = math.ceil(2 * max(task.grid.step for task in tasks) / self._rows.step) + 1
        room = min(self._piece_rows + lag, len(self._rows.times))
        self._samples = np.empty((room, len(recorded)))
        self._rows_done = self._rows_taken = 0
        # The FMU that is being called, which a failure is reported for.
        self.current = self.steppers[0]

    def _each(self) -> Iterator[FmuStepper]:
        for stepper in self.steppers:
            self.current = stepper
            yield stepper

    def initialize(self) -> None:
        for stepper, slots in zip(self._each(), self._slots, strict=True):
            stepper.enter_initialization(slots)
        for stepper in self._each():
            stepper.take_initial_inputs()
        # What each FMU presents at a shaft depends on its neighbours, so pass it both ways.
        chained = [stepper for stepper in self.steppers if stepper.task.has_shafts]
        for stepper in (*reversed(chained), *chained):
            self.current = stepper
            stepper.take_initial_inputs()
        for stepper in self._each():
            stepper.exit_initialization()

    def advance(self, progress: Progress | None) -> None:
        times = self._rows.times
        grids = (self._rows, *(stepper.task.grid for stepper in self.steppers))
        tolerance = _SAME_TIME * min(min(grid.step, abs(grid.last_step)) for grid in grids)
        rows_per_report = math.ceil(len(times) / _PROGRESS_REPORTS)
        while True:
            row = self._rows_done
            row_time = times.item(row)
            now = min(row_time, *[stepper.time for stepper in self.steppers])
            now += tolerance + 4 * math.ulp(now)
            due = [stepper for stepper in self.steppers if stepper.time <= now]
            for stepper in due:
                stepper.publish()
                if self._peaks:
                    self._peaks.take(stepper.task.name, self._published)
            if self._watch:
                self._watch.callback(self._published[self._watched])
            if row_time <= now:
                if row - self._rows_taken == len(self._samples):
                    self._hand_over_piece()
                samples = self._samples[row - self._rows_taken]
                self._published.take(self._recorded, out=samples)
                if self._peaks:
                    self._peaks.fill(samples)
                self._rows_done += 1
                is_last = self._rows_done == len(times)
                if progress and (is_last or row % rows_per_report == 0):
                    progress(row_time, times.item(-1))
                if is_last:
                    return
            for stepper in due:
                self.current = stepper
                stepper.step()
            for stepper in self._feedback_order:
                if stepper in due:
                    self.current = stepper
                    stepper.take_feedback()

    def traces(self) -> dict[str, Trace]:
        return {stepper.task.name: stepper.trace() for stepper in self.steppers}

    def _hand_over_piece(self) -> None:
        count = self._piece_rows
        with uninterrupted():
            self._take(self._samples[:count], self.traces())
            self._samples[:-count] = self._samples[count:]
            self._rows_taken += count

    def hand_over_rest(self) -> None:
        if count := self._rows_done - self._rows_taken:
            with uninterrupted():
                self._take(self._samples[:count], self.traces())
                self._rows_taken += count

    def terminate(self) -> None:
        for stepper in self._each():
            stepper.instance.fmu.terminate()


def run(
    tasks: Sequence[Task],
    recorder: Recorder,
    recorded: Sequence[Endpoint],
    take: TakeRows,
    ordered: bool = True,
    progress: Progress | None = None,
    watch: Watch | None = None,
    peaks: Sequence[Endpoint] = (),
) -> Outcome:
    """Runs the FMUs to the end of the recorder's grid, or until one fails or the user interrupts.

    Where steps start together, the FMUs take them in the order of `tasks`. `peaks` are those of the
    `recorded` outputs that keep their highest value since the row before.
    """
    from fmpy.fmi1 import FMICallException

    _check_last_steps(tasks)
    get_ready_for_results()
    master = _Master(tasks, recorder, recorded, take, ordered, watch, peaks)
    failure, is_interrupted = None, True
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as loaded:
        for stepper in master.steppers:
            loaded.callback(stepper.instance.close)
        try:
            master.initialize()
            master.advance(progress)
            master.hand_over_rest()
            master.terminate()
        except (FMICallException, SimulationError) as error:
            failed = master.current
            failure = failed.task.name, failed.time, failed.instance.explain(error)
        is_interrupted = False
    master.hand_over_rest()
    return Outcome(master.traces(), failure, is_interrupted)
