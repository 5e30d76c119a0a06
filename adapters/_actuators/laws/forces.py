"""Actuators that follow a profile, and among them those that push: force, impulse and torque."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..._common.variable_list import VariableList, counter
from ..model.actuators import Pointed, Profiled, Torque
from ..model.command_state import Order
from ..model.waveforms import SAME
from .base import DriveSignals, Event, Runner
from .courses import Player, Sweep

FIRINGS = counter("firings", "Strokes so far")


class ProfiledRunner(Runner):
    def __init__(
        self,
        listing: VariableList,
        fields: Profiled,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        super().__init__(listing, fields, hookup, notify)
        self.player = Player(fields)
        self._over = fields.over
        self._sweep = Sweep()
        self.memories += [self.player.place, self._sweep]
        if fields.variable in ("angle", "sensor"):
            self.player.course = self._sweep
        # Gives the sensor's reading, if it follows one.
        self.sensor: Callable[[], float] | None = None
        if self.player.end < math.inf:
            self.event_kinds += ["done"]

    def open_step(self, time: float, step: float) -> None:
        if self.sensor:
            self._sweep.lay(time, step, self.sensor(), self.sensor())
        elif self.watched and self._over:
            # What is sent now may be applied later, when the shaft has turned on.
            elapsed = time - self.state.epoch + self.feedback.get("lag")
            self._sweep.follow(self.watched, time, step, elapsed, self._over.turns)

    def restart(self, time: float) -> None:
        self.player.restart(time)

    def _length(self) -> float:
        """How far it plays from its restart."""
        return self.player.end if self.gear.shot is None else self.player.span

    def due(self) -> float:
        is_timed = self.state.is_running and not self._over
        return self.player.place.origin + self._length() if is_timed else math.inf

    def advance(self, start: float, end: float) -> None:
        if not self.state.is_running:
            return
        stop = self.player.when(self._length(), start, end)
        self.play(start, min(stop, end))
        if stop <= end + SAME:
            self.gear.shot = None
            if self.player.end < math.inf:
                self.state.is_finished = True
                self.emit("done", stop)

    def play(self, start: float, end: float) -> None:
        raise NotImplementedError

    def value(self, time: float) -> float:
        return self.player.value(time) if self.state.is_running else 0.0

    def cycles(self, time: float) -> float:
        has_place = self.state.is_active or self._over
        return self.player.shape.cycles(self.player.at(time)) if has_place else 0.0


@dataclass
class _Total:
    sent: float = 0.0


class Pusher(ProfiledRunner):
    def __init__(
        self,
        listing: VariableList,
        fields: Pointed | Torque,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        super().__init__(listing, fields, hookup, notify)
        self._magnitude = fields.magnitude
        self._total = _Total()
        self.memories.append(self._total)
        self._firings = self.show(FIRINGS) if fields.kind == "impulse" else None
        if self._firings:
            self.event_kinds += ["stroke"]

    def begin(self, epoch: float) -> None:
        super().begin(epoch)
        self._total.sent = 0.0
        self.laws.write(sent=0, sentTime=0)

    def play(self, start: float, end: float) -> None:
        size = self._magnitude * self.gear.level
        if not self._firings:
            self._total.sent += size * self.player.integral(start, end)
            return
        count, time = self.player.firings(start, end)
        self._total.sent += size * count
        for _ in range(count):
            self.state.firings += 1
            self.emit("stroke", time, self.state.firings)
        if count and "firedAt" in self.laws:
            self.laws.write(firedAt=time - self.state.epoch)

    def close_step(self, time: float, step: float, coming: Sequence[tuple[float, Order]]) -> None:
        super().close_step(time, step, coming)
        self.laws.write(sent=self._total.sent, sentTime=time - self.state.epoch)
        if self._firings:
            self._firings.write(firings=self.state.firings)
