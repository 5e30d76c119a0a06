"""Runs one co-simulation FMU, as a network is run."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import reporting, warn, within
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.time_limit import time_limit
from shaftnet.core._base.variable import matching
from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.input_timing import Sampling, timed_inputs
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.recorder import Recorder
from shaftnet.core._timeseries.time_grid import (
    UNSTATED_DURATION,
    UNSTATED_STEP,
    checked_timeout,
)
from shaftnet.core._timeseries.unsettled import UnsettledSteps

from .._format.start_values import check_parameters
from .._importer.instance import unprinted_logs
from .._importer.unpacked import Unpacked
from .master import run, whole_duration
from .members import loaded_member
from .task import Task, Track

if TYPE_CHECKING:
    import xarray as xr


@reporting
def simulate_fmu(
    path: FilePath,
    duration: float | str = UNSTATED_DURATION,
    step: float | str = UNSTATED_STEP,
    inputs: Inputs = None,
    *,
    outputs: Iterable[str] | None = None,
    parameters: Mapping[str, object] | None = None,
    columns: Columns = None,
    sampling: Sampling = "start",
    from_first_row: bool = False,
    timeout: float | str | None = None,
) -> "xr.Dataset":
    """Runs an FMU as `ShaftNetwork.simulate` runs a network. Loading an FMU runs its code.

    Args:
        path: An FMI 2.0 or 3.0 co-simulation FMU with a binary for this machine.
        duration: How long to run from the FMU's start time, in s. By default to the end of its
            drive cycle, or to the stop time that it proposes, or else 10.
        step: The communication step, in s. By default the one that it proposes, or else 1/60.
        inputs: Values for the FMU's inputs and tunable parameters by name, in the FMU's units and
            in any form that `ShaftNetwork.simulate` takes.
        outputs: The outputs and local variables to record, with `*` as a wildcard. By default all
            its outputs or, if it declares none, its local variables that change with time.
        parameters: Values to set before initialization, by name and in the FMU's units: those of
            parameters, inputs, and states that have start values. A string takes text, an
            enumeration the name of an item too, and an array a list.
        columns: As for `ShaftNetwork.simulate`.
        sampling: As for `ShaftNetwork.simulate`.
        from_first_row: As for `ShaftNetwork.simulate`.
        timeout: The clock time after which the run fails, in s. By default there is none.

    Returns:
        The inputs and the outputs over `time`. Each warning that the FMU logs is a line of the
        "warnings" attribute, and gives a RuntimeWarning too. If the FMU ends the run itself, the
        attribute "ended" says when.

    Raises:
        ModelError: The file or an argument is not valid.
        FmuError: The FMU failed. The error holds the result so far.
        Interrupted: The user pressed Ctrl-C. The error holds the result so far.
    """
    unpacked = Unpacked(path)
    starts, contents = check_parameters(parameters or {}, unpacked.contents)
    settable, readable, proposed = contents.settable, contents.outputs, contents.experiment
    named = named_inputs(inputs, settable, columns)
    inputs = timed_inputs(named, sampling, from_first_row, proposed.start)
    recorded = [name for name, variable in readable.items() if not variable.is_optional]
    if outputs is not None:
        wanted = matching(outputs, readable, "output")
        recorded = [name for name in readable if name in wanted]
    if duration is UNSTATED_DURATION:
        duration = contents.cycle_duration or proposed.duration
    step = proposed.step if step is UNSTATED_STEP else step
    name = contents.model_name or contents.identifier
    duration = whole_duration([] if contents.takes_variable_steps else [name], duration, step)
    recorder = Recorder(proposed.start, duration, step, len(recorded) + len(inputs))
    given = recorder.driving(inputs, settable, recorder.grid)
    unsettled = UnsettledSteps(recorder.grid.times)
    has_settled = contents.is_ours and "settled" in readable
    read = list(dict.fromkeys(recorded + ["settled"] * has_settled))

    def take(samples: Array, _: object) -> None:
        first, count = recorder.rows_done, len(samples)
        recorder.add(count, (*given.rows(first, first + count).T, *samples.T[: len(recorded)]))
        if has_settled:
            unsettled.add(samples[:, read.index("settled")], first)

    task = Task(name, loaded_member(unpacked, starts), starts)
    track = Track(recorder.grid, list(inputs), given.rows)
    recorder.begin(contents.model_name, [contents.variables[n] for n in (*inputs, *recorded)])
    warn(*within(contents.model_name, contents.warnings))
    with unprinted_logs(), time_limit(checked_timeout(timeout)):
        outcome = run([task], [track], recorder, [(task.name, name) for name in read], take)
    warn(*unsettled.warnings())
    return outcome.finish(recorder.result(), str(path))
