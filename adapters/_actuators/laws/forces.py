"""The law of forces, torques and impulses: each sends its drive a running total of impulse."""

from collections.abc import Sequence

from ..._common.variable_list import counter
from ..model.actuators import Pointed, Torque
from ..model.command_state import Command
from .base import Connections
from .profiled import ProfiledLaw

FIRINGS = counter("firings", "Strokes so far")


class ForceLaw(ProfiledLaw):
    def __init__(self, fields: Pointed | Torque, connections: Connections) -> None:
        super().__init__(fields, connections)
        self._firings = self.add_outputs(FIRINGS) if fields.kind == "impulse" else None
        if self._firings:
            self.event_kinds += ["stroke"]

    def begin(self, epoch: float) -> None:
        super().begin(epoch)
        self.state.sent = 0.0
        self.demands.write(sent=0, sentTime=0)

    def play(self, start: float, end: float) -> None:
        size = self.state.settings["magnitude"] * self.commanded.level
        if not self._firings:
            self.state.sent += size * self.player.integral(start, end)
            return
        count, time = self.player.firings(start, end)
        self.state.sent += size * count
        for _ in range(count):
            self.state.firings += 1
            self.emit("stroke", time, self.state.firings)
        if count and "firedAt" in self.demands:
            self.demands.write(firedAt=time - self.state.epoch)

    def end_step(self, time: float, step: float, upcoming: Sequence[tuple[float, Command]]) -> None:
        super().end_step(time, step, upcoming)
        self.demands.write(sent=self.state.sent, sentTime=time - self.state.epoch)
        if self._firings:
            self._firings.write(firings=self.state.firings)
