"""Runs one FMI 2.0 co-simulation FMU, as a network is run."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from shaftnet.core import Interrupted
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
    DEFAULT_DURATION,
    DEFAULT_STEP,
    UNSTATED_DURATION,
    checked_timeout,
)

from .._format.read_description import check_parameters
from .._importer.instance import logged_warnings
from .._importer.unpacked import Unpacked
from .master import run
from .members import loaded_member
from .task import FmuError, Task, Track

if TYPE_CHECKING:
    import xarray as xr

_MOST_WARNINGS = 8


@reporting
def simulate_fmu(
    path: FilePath,
    duration: float | str = UNSTATED_DURATION,
    step: float | str = DEFAULT_STEP,
    inputs: Inputs = None,
    *,
    outputs: Iterable[str] | None = None,
    parameters: Mapping[str, float] | None = None,
    columns: Columns = None,
    sampling: Sampling = "start",
    from_first_row: bool = False,
    timeout: float | str | None = None,
) -> "xr.Dataset":
    """Runs an FMU as `ShaftNetwork.simulate` runs a network. Loading an FMU runs its code.

    Args:
        path: An FMI 2.0 co-simulation FMU with a binary for this machine.
        duration: How long to run, in s. By default to the end of its drive cycle, or else 10.
        step: The communication step, in s.
        inputs: Values for the FMU's inputs and tunable parameters by name, in the FMU's units and
            in any form that `ShaftNetwork.simulate` takes.
        outputs: The outputs to record, with `*` as a wildcard; by default all.
        parameters: Values to set before initialization, by name and in the FMU's units.
        columns: As for `ShaftNetwork.simulate`.
        sampling: As for `ShaftNetwork.simulate`.
        from_first_row: As for `ShaftNetwork.simulate`.
        timeout: The clock time after which the run fails, in s. By default there is none.

    Returns:
        The inputs and the outputs over `time`. Each warning that the FMU logs is a line of the
        "warnings" attribute, and gives a RuntimeWarning too.

    Raises:
        ModelError: The file or an argument is not valid.
        FmuError: The FMU failed. The error holds the result so far.
        Interrupted: The user pressed Ctrl-C. The error holds the result so far.
    """
    unpacked = Unpacked(path)
    contents, settable = unpacked.contents, unpacked.contents.settable
    inputs = timed_inputs(named_inputs(inputs, settable, columns), sampling, from_first_row)
    recorded = [name for name in contents.variables if name not in settable]
    if outputs is not None:
        wanted = matching(outputs, recorded, "output")
        recorded = [name for name in recorded if name in wanted]
    if duration is UNSTATED_DURATION:
        duration = contents.cycle_duration or DEFAULT_DURATION
    recorder = Recorder(0.0, duration, step, len(recorded) + len(inputs))
    given = recorder.driving(inputs, settable, recorder.grid)
    starts = check_parameters(parameters or {}, contents)

    def take(samples: Array, _: object) -> None:
        first, count = recorder.rows_done, len(samples)
        recorder.add(count, (*given.rows(first, first + count).T, *samples.T))

    task = Task(contents.identifier, loaded_member(unpacked), starts)
    track = Track(recorder.grid, list(inputs), given.rows)
    recorder.begin(contents.model_name, [contents.variables[n] for n in (*inputs, *recorded)])
    warn(*within(contents.model_name, contents.warnings))
    with logged_warnings() as logged, time_limit(checked_timeout(timeout)):
        outcome = run([task], [track], recorder, [(task.name, name) for name in recorded], take)
    result = recorder.result()
    # Unsettled steps give no warning here: the output `settled` shows them, as for a network.
    if lines := [line for line in dict.fromkeys(logged) if not line.startswith("not settled")]:
        more = len(lines) - _MOST_WARNINGS
        lines[_MOST_WARNINGS:] = [f"it logged {more} more warnings"] * (more > 0)
        warn(*within(contents.model_name, lines))
    if outcome.failure:
        raise FmuError(str(path), *outcome.failure[1:], result)
    if outcome.is_interrupted:
        raise Interrupted(result)
    return result
