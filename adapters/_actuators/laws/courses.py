"""What a profile runs over, as a function of time within a step, and the profile on its way."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ..model.actuators import Profiled
from ..model.waveforms import SAME, first_where
from .signals import Block

Course = Callable[[float], float]

# A shaft that rocks back by less than this (cycles) does not fire again as it comes forward.
_ROCKING = 0.5


@dataclass
class Sweep:
    """A straight line through each step, from where the last one ended. The lines tile the axis,
    so nothing on it is missed or passed twice."""

    time: float = 0.0
    step: float = 1.0
    first: float = 0.0
    last: float | None = None

    def lay(self, time: float, step: float, present: float, foreseen: float) -> None:
        self.time, self.step = time, step
        self.first, self.last = present if self.last is None else self.last, foreseen

    def follow(
        self, gauge: Block, time: float, step: float, elapsed: float, turns: float = 1.0
    ) -> None:
        """Lays the way to where a shaft will be a step after `elapsed`, the gauge's own time."""
        speed, cycle = gauge["speed"], math.tau * turns
        angle = gauge["angle"] + speed * (elapsed - gauge["time"])
        self.lay(time, step, angle / cycle, (angle + speed * step) / cycle)

    def __call__(self, time: float) -> float:
        last, share = self.last or 0.0, (time - self.time) / self.step
        return last if share > 1 - 1e-9 else self.first + (last - self.first) * share


@dataclass
class _Place:
    # Of the variable: where it was at the last restart, and the farthest that it has fired to.
    origin: float = 0.0
    farthest: float = -1e300


class Player:
    """A profile with all its instances. Over time, it runs from its last restart."""

    def __init__(self, fields: Profiled) -> None:
        self.shape = fields.shape()
        self.place = _Place()
        # Unless it runs over time.
        self.course: Course | None = None
        self._shifts = fields.shifts(self.shape)
        self._variable = fields.variable
        trail = 0.0 if self.shape.repeats else max(self._shifts)
        self.span = self.shape.span + trail
        self.end = math.inf if fields.over else self.shape.end + trail

    def at(self, time: float) -> float:
        return self.course(time) if self.course else time - self.place.origin

    def restart(self, time: float) -> None:
        self.place.origin = self.course(time) if self.course else time

    def when(self, distance: float, start: float, end: float) -> float:
        """When it has come so far from its restart; over time, exactly, even beyond `end`."""
        if self.course is None:
            return self.place.origin + distance

        def has_come(time: float) -> bool:
            return abs(self.at(time) - self.place.origin) >= distance

        return first_where(has_come, start, end) if has_come(end) else math.inf

    def value(self, time: float) -> float:
        x = self.at(time)
        return sum(self.shape.value(x - shift) for shift in self._shifts)

    def integral(self, start: float, end: float) -> float:
        """Of the value, over time."""
        first, last, area = self.at(start), self.at(end), self.shape.area
        if self._variable == "sensor" and not self.shape.repeats:
            return self.value(math.inf) * (end - start)
        if self.course and abs(last - first) < 1e-9 * (1 + abs(last)):
            return self.value((start + end) / 2) * (end - start)
        total = sum(area(last - shift) - area(first - shift) for shift in self._shifts)
        return total * (end - start) / (last - first) if self.course else total

    def firings(self, start: float, end: float) -> tuple[int, float]:
        """How many rising edges it passes going forward, and when it passes the last."""
        first, place = self.at(start), self.place
        if self._variable == "angle":
            first = min(max(place.farthest, first), first + _ROCKING)
        place.farthest = max(first, self.at(end))
        total = self._edges(place.farthest)
        if (count := total - self._edges(first)) <= 0:
            return 0, end
        passed = first_where(lambda time: self._edges(self.at(time), 0) >= total, start, end)
        return count, passed

    def _edges(self, x: float, margin: float = SAME) -> int:
        """One at x itself, however x was rounded, is left for the step that starts there."""
        return sum(self.shape.edges(x - shift - margin) for shift in self._shifts)
