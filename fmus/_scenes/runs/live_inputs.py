"""Input functions that are called as a run reaches each step, so that they can react to it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.shares import share_warning
from shaftnet.core._timeseries.time_grid import TimeGrid, returned_number, takes_state

from ..._master.harness import Harness, Watch
from .events import EventLog
from .prepared import Prepared
from .stepping import StateReader


class LiveInputs:
    """Each function is called at the steps of the member that it drives, which `grids` gives."""

    def __init__(
        self,
        prepared: Prepared,
        functions: Mapping[str, Callable[..., Any]],
        grids: Mapping[str, TimeGrid],
        events: EventLog,
    ) -> None:
        self._prepared, self._functions, self._events = prepared, functions, events
        self._endpoints = {name: prepared.layout.names[name] for name in functions}
        self._times = {name: grids[fmu].times for name, (fmu, _) in self._endpoints.items()}
        self._members = {name: list(grids).index(fmu) for name, (fmu, _) in self._endpoints.items()}
        self._values = {name: np.zeros(len(times)) for name, times in self._times.items()}
        self._counts = dict.fromkeys(functions, 0)
        self._with_state = {name for name, function in functions.items() if takes_state(function)}
        self._reader = StateReader(prepared) if self._with_state else None

    def _call(self, name: str, time: float, *state: object) -> float:
        given = self._functions[name](time, *state)
        return returned_number(self._prepared.settable[name], given, time)

    def starts(self) -> dict[str, float]:
        """The inputs that are known before there is a state, which that state may depend on."""
        known = (name for name in self._functions if name not in self._with_state)
        return {n: self._call(n, 0.0) for n in known if self._prepared.settable[n].role == "input"}

    def watch(self) -> Watch | None:
        """It watches the events too."""
        events = self._events
        if not self._functions:
            return (
                Watch(events.read, events.outputs, (), events.counters) if events.outputs else None
            )
        outputs = [*events.outputs, *(self._reader.outputs if self._reader else ())]
        return Watch(self._feed, outputs, list(self._endpoints.values()))

    def _feed(self, harness: Harness) -> None:
        self._events.read(harness)
        state = None
        for name, member in self._members.items():
            if (row := self._counts[name]) == harness.tracks[member].rows_traced:
                continue
            time = self._times[name].item(row)
            if self._reader and name in self._with_state:
                state = state or self._reader.read(harness, time, self._events)
                value = self._call(name, time, state)
            else:
                value = self._call(name, time)
            self._values[name][row], self._counts[name] = value, row + 1
            harness.set(self._endpoints[name], value)

    def columns(self, times: Array) -> dict[str, Array]:
        """What each input held at these times (s)."""
        return {
            name: values[self._times[name].searchsorted(times * (1 + 1e-12), side="right") - 1]
            for name, values in self._values.items()
        }

    def warn_of_shares(self) -> None:
        for name, values in self._values.items():
            if self._prepared.settable[name].is_share and self._counts[name]:
                warn(*share_warning(f"input {name!r}", values[: self._counts[name]]))
