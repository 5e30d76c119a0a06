"""A run's events. An FMU shows them as `events.<source>.<kind>.count`, `.time` and `.value`."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from shaftnet.core._base.arrays import Array
from shaftnet.core._timeseries.results import event_variables

from .._master.master import Watch
from .check import Layout

if TYPE_CHECKING:
    import xarray as xr

_OUTPUT = re.compile(r"events\.(.+)\.([^.]+)\.(count|time|value)")
_DESCRIPTIONS = {
    "time": "When it happened",
    "source": "The name of what it happened to",
    "kind": "What happened",
    "value": "Its size, such as the force at a break",
}


class Event(NamedTuple):
    """Something that happened at one time, such as a joint's break."""

    time: float
    source: str
    kind: str
    value: float


OnEvent = Callable[[Event], object]


def is_event_output(name: str) -> bool:
    return _OUTPUT.fullmatch(name) is not None


class EventLog:
    """Turns each rise of a counter into an event. An FMU shows only its latest time and value, so
    events of one counter within one of its steps share those."""

    def __init__(self, layout: Layout, on_event: OnEvent | None) -> None:
        self._on_event = on_event
        self._events: list[Event] = []
        self._labels: list[tuple[str, str]] = []
        addresses = []
        for public, (fmu, name) in layout.names.items():
            if (match := _OUTPUT.fullmatch(name)) and match[3] == "count":
                outputs = [name.removesuffix("count") + part for part in ("count", "time", "value")]
                if all(output in layout.members[fmu].variables for output in outputs):
                    addresses += [(fmu, output) for output in outputs]
                    self._labels.append((public.removesuffix(name) + match[1], match[2]))
        self._counts = [0.0] * len(self._labels)
        self.watch = Watch(addresses, self._look) if addresses else None

    def _look(self, values: Array) -> None:
        if (counts := values[::3].tolist()) == self._counts:
            return
        found = [
            Event(time, *label, value)
            for label, before, (count, time, value) in zip(
                self._labels, self._counts, values.reshape(-1, 3).tolist(), strict=True
            )
            for _ in range(int(count - before))
        ]
        self._counts = counts
        for event in sorted(found, key=lambda event: event.time):
            self._events.append(event)
            if self._on_event:
                self._on_event(event)

    def add_to(self, result: "xr.Dataset") -> None:
        if not self.watch:
            return
        events = sorted(self._events, key=lambda event: event.time)
        times, sources, kinds, values = zip(*events, strict=True) if events else [()] * 4
        result.update(event_variables(times, sources, kinds, values, _DESCRIPTIONS))
