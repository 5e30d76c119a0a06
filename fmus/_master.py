"""Steps connected FMUs, each at its own rate.

An FMU reads its inputs at the start of its step. What the step gives is published when the
clock reaches its end, and only then do the result and the other FMUs see it. The exception makes
the ordered master: there, an FMU sees the newest outputs of those that come before it, and
modules then hear back from those after them, last to first.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._results import get_ready_for_results
from shaftnet.core._schedule import Grid

from ._peaks import Peaks
from ._runner import Runner
from ._task import Address, Outcome, Progress, Task, Watch

if TYPE_CHECKING:
    import xarray as xr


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
