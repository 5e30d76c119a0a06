"""Runs a network over time, looping inside the kernel."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._base.doubts import warn
from .._base.gc import without_collection
from .._base.interrupts import Interrupted
from .._base.variable import matching
from .._timeseries.input_warnings import driving_values
from .._timeseries.results import get_ready_for_results, make_dataset
from .._timeseries.time_grid import InputSignal, make_grid
from .events import EventLog
from .kernel import Kernel
from .overdamping import overdamping_warnings
from .snapshot import snapshot
from .variables import Binding, output_bindings, settable_bindings

if TYPE_CHECKING:
    import xarray as xr


def _indices(bindings: Iterable[Binding]) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    return np.fromiter((binding.index for binding in bindings), np.int32)


def simulate(
    kernel: Kernel,
    duration: float,
    step: float,
    inputs: Mapping[str, InputSignal],
    outputs: Iterable[str] | None,
) -> "xr.Dataset":
    """Advances `kernel` by `duration` seconds, in steps of `step` seconds.

    `inputs` is by the variables' own names, and `outputs` holds patterns for those to record.
    Returns one row for the start and one for each step.
    """
    lowered = kernel.lowered
    with without_collection():
        recorded = list(output_bindings(lowered))
        bindings = settable_bindings(lowered, undeclared=True) if inputs else ()
        settable = {binding.variable.name: binding for binding in bindings}
    if outputs is not None:
        wanted = matching(outputs, (b.variable.name for b in recorded), "state variable")
        recorded = [binding for binding in recorded if binding.variable.name in wanted]
    fields_by_name = {name: binding.variable for name, binding in settable.items()}
    grid = make_grid(kernel.time, duration, step, len(recorded) + len(inputs))
    given = driving_values(inputs, fields_by_name, grid)
    driven = [settable[name] for name in inputs]

    fields, readings = _indices(driven), _indices(recorded)
    samples = np.empty((len(grid.times), len(recorded)))
    samples[0] = kernel.read_all()[readings]
    last = len(grid.times) - 2
    is_precise = lowered.model.settings.method == "precise" or "method" in inputs
    log = EventLog(kernel) if is_precise else None
    run = log.run if log else kernel.run
    get_ready_for_results()
    count, is_interrupted = len(grid.times), False
    try:
        if last >= 0:
            run(grid.step, fields, given[:last], readings, samples[1 : last + 1])
            run(grid.last_step, fields, given[last:], readings, samples[last + 1 :])
    except KeyboardInterrupt:
        reached = kernel.time + min(grid.step, grid.last_step) / 2
        known = min(reached, log.complete_until) if log else reached
        count, is_interrupted = max(1, int(np.searchsorted(grid.times, known))), True

    variables = (binding.variable for binding in (*driven, *recorded))
    columns = zip(variables, (*given[:count].T, *samples[:count].T), strict=True)
    result = make_dataset(lowered.model.name, grid.times[:count], columns)
    if snapshot(kernel).overdamped:
        warn(*overdamping_warnings(kernel, min(grid.step, lowered.model.settings.max_step)))
    if log:
        result = result.assign(log.variables(grid.times[count - 1] if is_interrupted else np.inf))
    if is_interrupted:
        raise Interrupted(result)
    return result
