"""A run's events. An FMU shows them as `events.<source>.<kind>.count`, `.time` and `.value`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from shaftnet.core._base.variable import EVENTS, Variable
from shaftnet.core._timeseries.results import EventVariables, event_variables

from ..._master.harness import Harness
from ..._master.task import Endpoint
from ..layout.check import Layout

_FIELDS = ("count", "time", "value")
_DESCRIPTIONS = {
    "time": "When it happened",
    "source": "The name of what it happened to",
    "kind": "What happened",
    "value": "Its size, such as the force at a break",
}


class Event(NamedTuple):
    """Something that happened at one time, such as a joint's break.

    Attributes:
        time: When it happened (s).
        source: The name of what it happened to.
        kind: What happened, such as "break".
        value: Its size, such as the force at a break (N). The unit depends on the kind.
    """

    time: float
    source: str
    kind: str
    value: float


OnEvent = Callable[[Event], object]


def is_event_output(variable: Variable) -> bool:
    """Whether it is the count, time or value of one source's events of one kind."""
    return variable.group == EVENTS and len(variable.owner) > 1 and variable.field in _FIELDS


class EventSources(NamedTuple):
    # The source and the kind of each counter, and then its three outputs.
    labels: list[tuple[str, str]]
    outputs: list[Endpoint]


def event_sources(layout: Layout) -> EventSources:
    found = EventSources([], [])
    for variable, (fmu, name) in layout.public.values():
        if is_event_output(variable) and variable.field == "count":
            own = layout.subsystems[fmu].variables
            outputs = [replace(own[name], field=field).name for field in _FIELDS]
            if all(output in own for output in outputs):
                found.outputs.extend((fmu, output) for output in outputs)
                *source, kind = variable.scope + variable.owner
                found.labels.append((".".join(source), kind))
    return found


class EventLog:
    """Turns each rise of a counter into an event. An FMU shows only its latest time and value, so
    events of one counter within one of its steps share those."""

    def __init__(self, sources: EventSources, on_event: OnEvent | None) -> None:
        self._on_event = on_event
        self._events: list[Event] = []
        self._so_far: tuple[Event, ...] = ()
        self._labels, endpoints = sources
        self._counts = [0.0] * len(self._labels)
        self.outputs, self.counters = endpoints, endpoints[::3]
        self._slots: Any = None

    def read(self, harness: Harness) -> None:
        if self._slots is None:
            self._slots = harness.slots(self.outputs)
        values = harness.published[self._slots]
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
        found.sort(key=lambda event: event.time)
        self._events += found
        if self._on_event:
            for event in found:
                self._on_event(event)

    @property
    def so_far(self) -> tuple[Event, ...]:
        if len(self._so_far) != len(self._events):
            self._so_far = tuple(self._events)
        return self._so_far

    def table(self) -> EventVariables | None:
        """The table of events, if any of the scene's FMUs can raise one."""
        if not self.outputs:
            return None
        events = sorted(self._events, key=lambda event: event.time)
        times, sources, kinds, values = zip(*events, strict=True) if events else [()] * 4
        return event_variables(times, sources, kinds, values, _DESCRIPTIONS)
