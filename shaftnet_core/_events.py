"""The events that `precise` locates, as variables of a result."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._kernel import Kernel, Observer

_KINDS = {
    _abi.CONSTANTS["SN_" + kind.upper()]: kind
    for kind in ("stick", "slip", "reverse", "contact", "release")
}
_FIRST_CAPACITY = 1024


class EventLog:
    """Runs a kernel and keeps every event."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._observer = Observer(event_capacity=_FIRST_CAPACITY)
        self._found = [self._observer.events[:0]]

    def run(self, step: float, *series: NDArray[Any]) -> None:
        """As Kernel.run."""
        start = self._kernel.save()
        while True:
            self._observer.clear()
            self._kernel.observe(self._observer)
            self._kernel.run(step, *series)
            if (count := self._observer.struct.event_count) <= len(self._observer.events):
                break
            self._observer = Observer(event_capacity=2 * count)
            self._kernel.restore(start)
        self._found.append(self._observer.events[:count].copy())

    def variables(self) -> dict[str, tuple[str, NDArray[Any], dict[str, str]]]:
        events = np.concatenate(self._found)
        events = events[np.argsort(events["time"], kind="stable")]
        places = self._kernel.lowered.places
        names, first_rows = list(places), [place.first_row for place in places.values()]
        sources = [names[bisect_right(first_rows, row) - 1] for row in events["row"].tolist()]
        kinds = [_KINDS[kind] for kind in events["kind"].tolist()]
        return {
            "events.time": ("event", events["time"], {"units": "s"}),
            "events.source": ("event", np.array(sources, str), {}),
            "events.kind": ("event", np.array(kinds, str), {}),
            "events.value": (
                "event",
                events["torque"],
                {"description": "Its torque or force then"},
            ),
        }
