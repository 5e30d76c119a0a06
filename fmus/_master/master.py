"""Runs members for a known time. The loop is c/scene.c; this feeds it inputs and takes its rows."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import first_few
from shaftnet.core._base.interrupts import uninterrupted
from shaftnet.core._base.time_limit import has_time_limit, overdue, restart_time_limit
from shaftnet.core._timeseries.recorder import Recorder
from shaftnet.core._timeseries.results import get_ready_for_results
from shaftnet.core._timeseries.time_grid import make_grid, whole_steps

from .harness import Ended, Failure, Harness, Watch
from .tables import SceneTables, lower_scene
from .task import Endpoint, Outcome, Progress, TakeRows, Task, Trace, Track

_PROGRESS_REPORTS = 200
# Python hears of Ctrl-C only between calls into C, so each call aims to last this long (s).
_CALL_SECONDS = 0.05
_MOST_GROWTH = 32
# Times closer than this share of a step are the same time.
_SAME_TIME = 1e-6
_MOST_NAMED = 5


def whole_duration(rigid: Sequence[str], duration: float | str, step: float | str) -> float | str:
    """The duration for a run whose `rigid` members take steps of one length only (s)."""
    if not rigid:
        return duration
    grid = make_grid(0.0, duration, step, 0)
    if grid.last_step == grid.step or len(grid.times) <= 2:
        return duration
    longer = whole_steps(grid.times.item(-1), grid.step)
    warn(
        f"{', '.join(rigid)}: takes steps of one length only, so the run lasts {longer:.9g} s; "
        f"give a duration that is a multiple of {grid.step:g} s"
    )
    return longer


def step_warnings(task: Task, *steps: float) -> list[str]:
    """For a member that is to take steps of these lengths (s)."""
    own = task.member.outside.internal_step if task.member.outside else None
    return [
        f"{task.name}: computes in fixed steps of {own:g} s, so a step of {step:g} s gets its "
        "outputs for another time; make the step and the duration multiples of that"
        for step in steps
        if own and not math.isclose(whole_steps(step, own), step)
    ][:1]


class _Feeder:
    """The arrays behind one member's sn_track."""

    def __init__(self, harness: Harness, number: int, task: Task, track: Track) -> None:
        self._track, self._shared = track, harness.tracks[number]
        is_input = [task.member.variables[name].role == "input" for name in track.driven]
        # Inputs come first, since driven parameters wait for the first step.
        self._order = sorted(range(len(is_input)), key=lambda n: not is_input[n])
        indices = [task.member.indices[track.driven[n]] for n in self._order]
        self._driven = np.array(indices, np.int32)
        self._traced = harness.slots((task.name, name) for name in track.traced)
        self._trace = np.empty((len(track.traced), len(track.grid.times)))
        shared = self._shared
        shared.driven_count, shared.input_count = len(is_input), sum(is_input)
        shared.traced_count, shared.row_count = self._trace.shape
        shared.last_step = track.grid.last_step
        shared.driven, shared.traced = self._driven.ctypes.data, self._traced.ctypes.data
        shared.trace = self._trace.ctypes.data

    def give_until(self, end: float) -> None:
        """Hands C the inputs of each step that starts by the time `end` (s)."""
        if self._order:
            times, first = self._track.grid.times, max(self._shared.rows_traced - 1, 0)
            stop = min(int(times.searchsorted(end)) + 2, len(times))
            self._given = np.ascontiguousarray(self._track.given(first, stop)[:, self._order])
            self._shared.first_given, self._shared.given = first, self._given.ctypes.data

    def trace(self) -> Trace:
        rows = self._shared.rows_traced
        columns = dict(zip(self._track.traced, self._trace[:, :rows], strict=True))
        return Trace(self._track.grid.times[:rows], columns)


class _Master:
    """One run, with a result row at each time of the recorder's grid."""

    def __init__(
        self,
        harness: Harness,
        tasks: Sequence[Task],
        tracks: Sequence[Track],
        recorder: Recorder,
        recorded: Sequence[Endpoint],
        take: TakeRows,
    ) -> None:
        self._harness = harness
        self._feeders = {t.name: _Feeder(harness, n, t, tracks[n]) for n, t in enumerate(tasks)}
        self._rows, self._piece_rows, self._take = recorder.grid, recorder.piece_rows, take
        # A row's coupling errors are known only once every FMU has stepped past it.
        lag = math.ceil(2 * max(track.grid.step for track in tracks) / self._rows.step) + 1
        room = min(self._piece_rows + lag, len(self._rows.times))
        self._samples = np.empty((room, len(recorded)))
        self._rows_taken = 0
        self._is_alone = len(tasks) == 1 and not tasks[0].own_step
        outside = {task.name: task.member.outside for task in tasks if task.member.outside}
        # The columns that C does not check, until they have been warned of.
        self._locals = {
            column: (fmu, name)
            for column, (fmu, name) in enumerate(recorded)
            if fmu in outside and name in outside[fmu].local_names
        }

    def start(self) -> None:
        for feeder in self._feeders.values():
            feeder.give_until(self._rows.times.item(0))
        self._harness.start()
        self._harness.record(self._samples[0])

    def advance(self, progress: Progress | None) -> None:
        grid, harness = self._rows, self._harness
        count = len(grid.times)
        rows_per_report = math.ceil(count / _PROGRESS_REPORTS) if progress else count
        # Only the main thread gets signals.
        is_watched = threading.current_thread() is threading.main_thread() or has_time_limit()
        most = 1 if is_watched else count
        while True:
            done = harness.rows_done
            if progress and (done == count or (done - 1) % rows_per_report == 0):
                progress(grid.times.item(done - 1), grid.times.item(-1))
            if done == count:
                return
            if reason := overdue():
                raise Failure("the run", harness.time, reason)
            if done - self._rows_taken == len(self._samples):
                self._hand_over(self._piece_rows, len(self._samples) - self._piece_rows)
            stop = min(
                done + most,
                done + rows_per_report - (done - 1) % rows_per_report,
                self._rows_taken + len(self._samples),
                count if done == count - 1 or grid.last_step == grid.step else count - 1,
            )
            for feeder in self._feeders.values():
                feeder.give_until(grid.times.item(stop - 1))
            began = time.perf_counter()
            rows = self._samples[done - self._rows_taken : stop - self._rows_taken]
            harness.advance(grid.last_step if stop == count else grid.step, rows)
            growth = _CALL_SECONDS / (time.perf_counter() - began + 1e-9)
            most = max(1, int(min(len(rows) * growth, most * _MOST_GROWTH)))

    def traces(self) -> dict[str, Trace]:
        return {name: feeder.trace() for name, feeder in self._feeders.items()}

    def _warn_of_locals(self, rows: Array) -> None:
        columns = list(self._locals)
        is_bad = ~np.isfinite(rows[:, columns])
        if bad := [columns[n] for n in np.flatnonzero(is_bad.any(axis=0))]:
            names = [".".join(self._locals.pop(column)) for column in bad]
            first = self._rows.times[self._rows_taken + is_bad.any(axis=1).argmax()]
            warn(
                f"{first_few(names, _MOST_NAMED)}: not finite, first at t = {first:g} s; "
                "check the FMU's inputs, or record other `outputs`"
            )

    def _hand_over(self, count: int, kept: int = 0) -> None:
        """Gives away the first rows, and moves up the `kept` ones that follow them."""
        with uninterrupted():
            self._warn_of_locals(self._samples[:count])
            self._take(self._samples[:count], self.traces())
            self._rows_taken += count
            self._samples[:kept] = self._samples[count : count + kept]

    def _rows_until(self, end: float) -> int:
        """An FMU that ends the run within a step has a row then, unless others had gone on."""
        times, margin = self._rows.times, _SAME_TIME * self._rows.step
        count = int(times.searchsorted(end + margin))
        if self._is_alone and count < self._harness.rows_done and end > times[count - 1] + margin:
            times[count] = end
            return count + 1
        return min(count, self._harness.rows_done)

    def hand_over_rest(self) -> None:
        ending = self._harness.ending
        done = self._rows_until(ending[1]) if ending else self._harness.rows_done
        if done > self._rows_taken:
            self._hand_over(done - self._rows_taken)


def run(
    tasks: Sequence[Task],
    tracks: Sequence[Track],
    recorder: Recorder,
    recorded: Sequence[Endpoint],
    take: TakeRows,
    ordered: bool = True,
    progress: Progress | None = None,
    watch: Watch | None = None,
    peaks: Sequence[Endpoint] = (),
    lower: Callable[..., SceneTables] = lower_scene,
) -> Outcome:
    """Runs the FMUs to the end of the recorder's grid, or until one fails or ends the run.

    Where steps start together, the FMUs take them in the order of `tasks`. `peaks` are those of the
    `recorded` outputs that keep their highest value since the row before.
    """
    for task, track in zip(tasks, tracks, strict=True):
        warn(*step_warnings(task, track.grid.step, track.grid.last_step))
    get_ready_for_results()
    harness = Harness(
        tasks,
        recorded,
        peaks=peaks,
        tracks=tracks,
        watch=watch,
        ordered=ordered,
        start_time=recorder.grid.times.item(0),
        lower=lower,
    )
    # A first run has imported and compiled until now, which no member should be blamed for.
    restart_time_limit()
    master = _Master(harness, tasks, tracks, recorder, recorded, take)
    failure, is_interrupted = None, True
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(harness):
        try:
            master.start()
            with contextlib.suppress(Ended):
                master.advance(progress)
            master.hand_over_rest()
            harness.terminate()
        except Failure as error:
            failure = error.facts
        is_interrupted = False
    master.hand_over_rest()
    warn(*harness.new_warnings())
    return Outcome(master.traces(), failure, is_interrupted, harness.ending)
