"""The events that `precise` locates and that charts and sources make, as variables of a result."""

import math
from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiler.tables import Lowered
from .._declaration.element import event_kinds
from .._native import abi
from .._timeseries.results import EventVariables, event_variables
from .kernel import Kernel, Observer

_KINDS = {
    abi.CONSTANTS["SN_" + kind.upper()]: kind
    for kind in ("stick", "slip", "reverse", "contact", "release")
}
_TRANSITION, _OWN = abi.CONSTANTS["SN_TRANSITION"], abi.CONSTANTS["SN_OWN_EVENT"]
_FIRST_CAPACITY = 65_536
# A call that finds more events than there is room for is made again.
_STEPS_PER_CALL = 1024


def has_own_events(lowered: Lowered) -> bool:
    """Whether it can have events under either method."""
    return bool(lowered.expressions.charts or lowered.model.batteries or lowered.model.engines)


class EventLog:
    """Runs a kernel and keeps every event."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._observer = Observer(_FIRST_CAPACITY)
        self._found = list[NDArray[Any]]()

    def run(self, step: float, *series: NDArray[Any]) -> None:
        """As Kernel.run."""
        fields, inputs, outputs, samples = series
        for first in range(0, len(samples), _STEPS_PER_CALL):
            rows = slice(first, first + _STEPS_PER_CALL)
            start = self._kernel.save()
            while True:
                self._kernel.observe(self._observer)
                self._kernel.run(step, fields, inputs[rows], outputs, samples[rows])
                if (count := self._observer.struct.event_count) <= len(self._observer.events):
                    break
                self._kernel.restore(start)
                self._observer = Observer(2 * count)
            self._found.append(self._latest().copy())
            self._observer.struct.event_count = 0

    def _latest(self) -> NDArray[Any]:
        return self._observer.events[: self._observer.struct.event_count]

    @property
    def complete_until(self) -> float:
        """After an interrupted run, the time before which no event was dropped for lack of room."""
        has_dropped = self._observer.struct.event_count > len(self._observer.events)
        return float(self._observer.events["time"].max()) if has_dropped else math.inf

    def variables(self, until: float) -> EventVariables:
        events = np.concatenate([*self._found, self._latest()])
        events = events[events["time"] <= until]
        events = events[np.argsort(events["time"], kind="stable")]
        elements = self._kernel.lowered.elements
        names, first_rows = list(elements), [offsets.first_row for offsets in elements.values()]
        charts = self._kernel.lowered.expressions.charts
        every = list(self._kernel.lowered.every_element.items())
        sources, kinds = [], []
        for number, (_, value, row, kind) in enumerate(events.tolist()):
            if kind >= _OWN:
                sources.append(every[row][0])
                kinds.append(event_kinds(every[row][1].element)[kind - _OWN])
                continue
            is_chart = kind == _TRANSITION
            sources.append(charts[row][0] if is_chart else names[bisect_right(first_rows, row) - 1])
            name = charts[row][1][int(value)] if is_chart else _KINDS[kind]
            if isinstance(name, int):
                events["torque"][number], name = name, "shift"
            kinds.append(name)
        model = self._kernel.lowered.model
        others = {
            "a new state or gear": charts,
            "a battery's charge": model.batteries,
            "an engine's speed": model.engines,
        }
        meanings = ["Its torque or force then", *filter(others.get, others)]
        described = {"value": ", or ".join(meanings)}
        return event_variables(events["time"], sources, kinds, events["torque"], described)
