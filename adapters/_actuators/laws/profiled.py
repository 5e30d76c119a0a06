"""Actuators that follow a profile.

A profile is a function of one variable, its *abscissa*: time, a shaft's angle, a sensor's reading
or another actuator's phase.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ..model.actuators import Profiled
from ..model.waveforms import TOLERANCE, bisect_first
from .base import ActuatorLaw, Connections
from .signals import SignalGroup

# The abscissa as a function of time, within a step.
Abscissa = Callable[[float], float]

# A shaft that rocks back by less than this (cycles) does not fire again as it comes forward.
_ROCKING = 0.5


@dataclass
class StepLine:
    """An abscissa that is a straight line within each step.

    Each line starts where the last one ended, so no value is missed or passed twice.
    """

    time: float = 0.0
    step: float = 1.0
    first: float = 0.0
    last: float | None = None

    def extend(self, time: float, step: float, present: float, foreseen: float) -> None:
        self.time, self.step = time, step
        self.first, self.last = present if self.last is None else self.last, foreseen

    def follow(
        self, gauge: SignalGroup, time: float, step: float, elapsed: float, turns: float = 1.0
    ) -> None:
        """Extends the line to the shaft's predicted angle, in cycles, at `elapsed` + `step`."""
        speed, cycle = gauge["speed"], math.tau * turns
        angle = gauge["angle"] + speed * (elapsed - gauge["time"])
        self.extend(time, step, angle / cycle, (angle + speed * step) / cycle)

    def __call__(self, time: float) -> float:
        last, share = self.last or 0.0, (time - self.time) / self.step
        return last if share > 1 - 1e-9 else self.first + (last - self.first) * share


@dataclass
class _Place:
    # The abscissa at the last restart, and the farthest value that was checked for firings.
    origin: float = 0.0
    farthest: float = -1e300


class ProfilePlayer:
    """Evaluates the sum of a profile's instances, each shifted along the abscissa."""

    def __init__(self, fields: Profiled) -> None:
        self.shape = fields.shape()
        self.place = _Place()
        # None if it runs over time.
        self.abscissa: Abscissa | None = None
        self._shifts = fields.shifts(self.shape)
        self._variable = fields.variable
        trail = 0.0 if self.shape.repeats else max(self._shifts)
        self.span = self.shape.span + trail
        self.end = math.inf if fields.over else self.shape.end + trail

    def at(self, time: float) -> float:
        return self.abscissa(time) if self.abscissa else time - self.place.origin

    def restart(self, time: float) -> None:
        self.place.origin = self.abscissa(time) if self.abscissa else time

    def when(self, distance: float, start: float, end: float) -> float:
        """When the abscissa is `distance` from its restart. Only time is foreseen past `end`."""
        if self.abscissa is None:
            return self.place.origin + distance

        def has_come(time: float) -> bool:
            return abs(self.at(time) - self.place.origin) >= distance

        return bisect_first(has_come, start, end) if has_come(end) else math.inf

    def value(self, time: float) -> float:
        x = self.at(time)
        return sum(self.shape.value(x - shift) for shift in self._shifts)

    def integral(self, start: float, end: float) -> float:
        """The integral of the value over time."""
        first, last, area = self.at(start), self.at(end), self.shape.area
        if self._variable == "sensor" and not self.shape.repeats:
            return self.value(math.inf) * (end - start)
        if self.abscissa and abs(last - first) < 1e-9 * (1 + abs(last)):
            return self.value((start + end) / 2) * (end - start)
        total = sum(area(last - shift) - area(first - shift) for shift in self._shifts)
        return total * (end - start) / (last - first) if self.abscissa else total

    def firings(self, start: float, end: float) -> tuple[int, float]:
        """How many rising edges it passes going forward, and when it passes the last."""
        first, place = self.at(start), self.place
        if self._variable == "angle":
            first = min(max(place.farthest, first), first + _ROCKING)
        place.farthest = max(first, self.at(end))
        total = self._edges(place.farthest)
        if (count := total - self._edges(first)) <= 0:
            return 0, end
        passed = bisect_first(lambda time: self._edges(self.at(time), 0) >= total, start, end)
        return count, passed

    def _edges(self, x: float, margin: float = TOLERANCE) -> int:
        """The count of edges before x. One within `margin` of x is left for the next step."""
        return sum(self.shape.edges(x - shift - margin) for shift in self._shifts)


class ProfiledLaw(ActuatorLaw):
    def __init__(self, fields: Profiled, connections: Connections) -> None:
        super().__init__(fields, connections)
        self.player = ProfilePlayer(fields)
        self.over = fields.over
        self._line = StepLine()
        self.saved += [self.player.place, self._line]
        if fields.variable in ("angle", "sensor"):
            self.player.abscissa = self._line
        # Gives the sensor's reading, if it follows one.
        self.sensor: Callable[[], float] | None = None
        if self.player.end < math.inf:
            self.event_kinds += ["done"]

    def begin_step(self, time: float, step: float) -> None:
        if self.sensor:
            self._line.extend(time, step, self.sensor(), self.sensor())
        elif self.gauge and self.over:
            # What is sent now may be applied later, when the shaft has turned on.
            elapsed = time - self.state.epoch + self.feedback.get("lag")
            self._line.follow(self.gauge, time, step, elapsed, self.over.turns)

    def restart(self, time: float) -> None:
        self.player.restart(time)

    def _length(self) -> float:
        """How far it plays from its restart."""
        return self.player.end if self.commanded.shot is None else self.player.span

    def next_change(self) -> float:
        is_timed = self.state.is_running and not self.over
        return self.player.place.origin + self._length() if is_timed else math.inf

    def advance(self, start: float, end: float) -> None:
        if not self.state.is_running:
            return
        stop = self.player.when(self._length(), start, end)
        self.play(start, min(stop, end))
        if stop <= end + TOLERANCE:
            self.commanded.shot = None
            if self.player.end < math.inf:
                self.state.is_finished = True
                self.emit("done", stop)

    def play(self, start: float, end: float) -> None:
        raise NotImplementedError

    def value(self, time: float) -> float:
        return self.player.value(time) if self.state.is_running else 0.0

    def cycles(self, time: float) -> float:
        has_place = self.state.is_active or self.over
        return self.player.shape.cycles(self.player.at(time)) if has_place else 0.0
