"""A scene's run of known length: its inputs, its recorded columns and its warnings."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries.input_rows import InputRows
from shaftnet.core._timeseries.recorder import Recorder
from shaftnet.core._timeseries.time_grid import make_grid, takes_state, whole_steps

from ..._format.read_description import StartValues
from ..._importer.instance import unprinted_logs
from ..._master.master import run
from ..._master.task import Progress, Trace, Track
from .coupling_errors import coupling_columns, coupling_warnings
from .events import EventLog, OnEvent
from .live_inputs import LiveInputs
from .prepared import Prepared

if TYPE_CHECKING:
    import xarray as xr


class TimedRun:
    """Making one takes the run, and states its warnings. `starts` are set before it starts."""

    def __init__(
        self,
        prepared: Prepared,
        starts: StartValues,
        duration: float | str,
        step: float | str,
        inputs: Mapping[str, Any],
        recorded: Mapping[str, Variable],
        ordered: bool,
        progress: Progress | None = None,
        on_event: OnEvent | None = None,
    ) -> None:
        layout, settable = prepared.layout, prepared.settable
        self._prepared, self._names = prepared, [*inputs, *recorded]
        duration = prepared.whole_duration(duration, step)
        self._recorder = recorder = Recorder(0.0, duration, step, len(self._names))
        functions = {
            name: each
            for name, each in inputs.items()
            if name in settable and settable[name].role != "fixed"
            if takes_state(each) or (on_event and callable(each))
        }
        known = {name: each for name, each in inputs.items() if name not in functions}
        steps = prepared.stated_steps(recorder.grid.step)
        own_steps = {fmu: own for fmu, own in steps.items() if own != recorder.grid.step}
        # The inputs that the result shows, in groups that are sampled together.
        self._shown: list[tuple[Sequence[str], InputRows]] = []
        try:
            tracks = self._tracks(duration, own_steps, known)
        except (KeyError, ModelError):
            # This lists the faults of all the inputs, and not only those of one member.
            recorder.sampled(known, settable)
            raise
        self._events = EventLog(prepared.event_sources, on_event)
        grids = {fmu: track.grid for fmu, track in tracks.items()}
        self._live = live = LiveInputs(prepared, functions, grids, self._events)
        tasks = prepared.tasks(own_steps, {**starts, **live.starts()})
        self._read = [name for name in recorded if name in layout.names]
        sums = {name: terms for name, terms in prepared.ledger.items() if name in recorded}
        self._records_couplings = len(self._read) + len(sums) < len(recorded)
        endpoints = [layout.names[name] for name in self._read]
        summed = dict.fromkeys(endpoint for terms in sums.values() for endpoint in terms)
        places = {endpoint: n for n, endpoint in enumerate(endpoints) if endpoint in summed}
        for endpoint in (each for each in summed if each not in places):
            places[endpoint] = len(endpoints)
            endpoints.append(endpoint)
        # The columns of the samples that each term of the scene's ledger adds, and their weights.
        self._sums = {
            name: [(places[endpoint], weight) for endpoint, weight in terms.items()]
            for name, terms in sums.items()
        }
        peaks = [layout.names[name] for name in self._read if recorded[name].is_peak]
        self._columns: dict[str, Array] = {}

        recorder.begin(layout.name, [*map(settable.__getitem__, inputs), *recorded.values()])
        with unprinted_logs():
            what = tasks, list(tracks.values()), recorder, endpoints, self._take
            outcome = run(*what, ordered, progress, live.watch(), peaks, prepared.lower)
        self._outcome = outcome
        live.warn_of_shares()
        warn(*prepared.warnings)
        warn(*coupling_warnings(layout, outcome.traces, recorder.grid.times[: recorder.rows_done]))

    def _tracks(
        self, duration: float | str, own_steps: Mapping[str, float], inputs: Mapping[str, Any]
    ) -> dict[str, Track]:
        prepared, recorder, tracks = self._prepared, self._recorder, {}
        names, settable = prepared.layout.names, prepared.settable
        for fmu, traced in prepared.traced.items():
            own = {name: inputs[name] for name in inputs if names[name][0] == fmu}
            grid = recorder.grid
            if fmu in own_steps:
                grid = make_grid(0.0, duration, own_steps[fmu], len(traced) + len(own))
                if grid.last_step != grid.step and not prepared.members[fmu].takes_variable_steps:
                    # Its last step reaches past the end, as any other may reach past a row.
                    end = whole_steps(grid.times.item(-1), grid.step)
                    grid = make_grid(0.0, end, grid.step, len(traced) + len(own))
            given = recorder.driving(own, settable, grid)
            is_shown = fmu not in own_steps and not recorder.is_streaming
            self._shown.append(([*own], given if is_shown else recorder.sampled(own, settable)))
            tracks[fmu] = Track(grid, [names[name][1] for name in own], given.rows, traced)
        return tracks

    def _take(self, samples: Array, traces: Mapping[str, Trace]) -> None:
        recorder, count = self._recorder, len(samples)
        first, times = recorder.rows_done, recorder.next_times(count)
        self._columns = columns = self._live.columns(times)
        if self._records_couplings:
            columns |= coupling_columns(self._prepared.layout, traces, times)
        columns.update(zip(self._read, samples.T, strict=False))
        for name, terms in self._sums.items():
            columns[name] = sum((weight * samples[:, n] for n, weight in terms), np.zeros(count))
        for names, given in self._shown:
            columns.update(zip(names, given.rows(first, first + count).T, strict=True))
        recorder.add(count, [columns[name] for name in self._names])

    def result(self) -> "xr.Dataset":
        """Raises FmuError or Interrupted, with the result so far, if the run ended early."""
        return self._outcome.finish(self._recorder.result(self._events.table()))

    def columns(self) -> Mapping[str, Array]:
        """The numbers of `result`, which take far less time than a Dataset."""
        if self._outcome.failure or self._outcome.is_interrupted:
            self.result()
        return {**self._columns, "time": self._recorder.grid.times[: self._recorder.rows_done]}
