"""Runs a network over time, looping inside the kernel."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from .._base.doubts import warn
from .._base.errors import ModelError, SimulationError
from .._base.gc import without_collection
from .._base.interrupts import Interrupted, uninterrupted
from .._base.variable import matching
from .._compiler.tables import Lowered
from .._timeseries.recorder import Recorder
from .._timeseries.results import get_ready_for_results
from .._timeseries.time_grid import InputSignal, takes_state
from .._timeseries.unsettled import UnsettledSteps
from .events import EventLog, has_own_events
from .kernel import Kernel
from .overdamping import overdamping_warnings
from .past_curve import past_curve_warnings
from .snapshot import snapshot
from .state_inputs import StateInputs
from .variables import Binding, output_bindings, settable_bindings

if TYPE_CHECKING:
    import xarray as xr

# Listed once for all the runs of a compiled model.
_outputs = WeakKeyDictionary[Lowered, list[Binding]]()


def _indices(bindings: Iterable[Binding]) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    return np.fromiter((binding.index for binding in bindings), np.int32)


def simulate(
    kernel: Kernel,
    duration: float | str,
    step: float | str,
    inputs: Mapping[str, InputSignal],
    outputs: Iterable[str] | None,
) -> "xr.Dataset":
    """Advances `kernel` by `duration` seconds, in steps of `step` seconds.

    `inputs` is by the variables' own names, and `outputs` holds patterns for those to record.
    Returns one row for the start and one for each step.
    """
    lowered = kernel.lowered
    with without_collection():
        if (recorded := _outputs.get(lowered)) is None:
            recorded = _outputs[lowered] = list(output_bindings(lowered))
        bindings = settable_bindings(lowered, undeclared=True) if inputs else ()
        settable = {binding.variable.name: binding for binding in bindings}
    settled = next(binding for binding in recorded if binding.variable.name == "settled")
    if outputs is not None:
        wanted = matching(outputs, (b.variable.name for b in recorded), "state variable")
        recorded = [binding for binding in recorded if binding.variable.name in wanted]
    fields_by_name = {name: binding.variable for name, binding in settable.items()}
    recorder = Recorder(kernel.time, duration, step, len(recorded) + len(inputs))
    grid = recorder.grid
    feedback = None
    if any(map(takes_state, inputs.values())):
        feedback = StateInputs(kernel, recorder, inputs, fields_by_name)
        feedback.decide(0)
    given = feedback or recorder.driving(inputs, fields_by_name, grid)
    driven = [settable[name] for name in inputs]

    # `settled` is read last, whether or not it is recorded too.
    fields, readings = _indices(driven), _indices([*recorded, settled])
    unsettled = UnsettledSteps(grid.times)
    # The piece in hand. Its first row is row `recorder.rows_done` of the run.
    samples = np.empty((recorder.piece_rows, len(readings)))
    samples[0] = kernel.read_all()[readings]
    is_precise = lowered.model.settings.method == "precise" or "method" in inputs
    log = EventLog(kernel) if is_precise or has_own_events(lowered) else None
    run = log.run if log else kernel.run

    def fill(length: float, first: int, stop: int) -> None:
        """Takes the steps that end in these rows."""
        at_once = 1 if feedback else max(stop - first, 1)
        for row in range(first, stop, at_once):
            rows = samples[row - recorder.rows_done :][:at_once]
            run(length, fields, given.rows(row - 1, row - 1 + at_once), readings, rows)
            if feedback:
                feedback.decide(row)

    def hand_over(stop: int) -> None:
        first = recorder.rows_done
        *columns, is_settled = samples[: stop - first].T
        with uninterrupted():
            recorder.add(stop - first, (*given.rows(first, stop).T, *columns))
            unsettled.add(is_settled, first)

    get_ready_for_results()
    recorder.begin(lowered.model.name, [binding.variable for binding in (*driven, *recorded)])
    count = len(grid.times)
    stopped_by: BaseException | None = None
    try:
        for first in range(0, count, recorder.piece_rows):
            stop = min(first + recorder.piece_rows, count)
            fill(grid.step, max(first, 1), min(stop, count - 1))
            fill(grid.last_step, max(count - 1, 1), stop)
            hand_over(stop)
    except (KeyboardInterrupt, ModelError, SimulationError) as error:
        if not isinstance(error, KeyboardInterrupt) and not recorder.is_streaming:
            raise
        reached = kernel.time + min(grid.step, grid.last_step) / 2
        known = min(reached, log.complete_until) if log else reached
        count = max(1, recorder.rows_done, int(np.searchsorted(grid.times, known)))
        hand_over(count)
        stopped_by = error

    events = log.variables(grid.times[count - 1] if stopped_by else np.inf) if log else None
    result = recorder.result(events)
    warn(*past_curve_warnings(kernel), *kernel.alarms(), *unsettled.warnings())
    if snapshot(kernel).overdamped:
        warn(*overdamping_warnings(kernel, min(grid.step, lowered.model.settings.max_step)))
    if isinstance(stopped_by, KeyboardInterrupt):
        raise Interrupted(result)
    if stopped_by:
        # As an FMU's failure does, so that the file of the rows so far can be finished.
        vars(stopped_by)["result"] = result
        raise stopped_by
    return result
