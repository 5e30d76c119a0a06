"""What commands do to an actuator, and the ramp along which a spin follows them."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Order(NamedTuple):
    # "command", "on", "off" or "fire"
    verb: str
    command: float | None = None


@dataclass
class CommandState:
    command: float
    on: bool
    # The command of a single cycle that was fired from idle, while that lasts.
    shot: float | None = None

    @property
    def level(self) -> float:
        """The command in effect."""
        return self.shot if self.shot is not None else self.command * self.on

    @property
    def is_engaged(self) -> bool:
        return self.on or self.shot is not None

    def obey(self, order: Order) -> None:
        self.shot = None
        if order.verb == "fire":
            if not self.level:
                self.shot = (self.command or 1.0) if order.command is None else order.command
            return
        if order.command is not None:
            self.command = order.command
        if order.verb != "command":
            self.on = order.verb == "on"


@dataclass
class Ramp:
    """A share of full speed that moves to `goal`, and its integral. Both are closed forms of the
    time since the last change of goal, so no error builds up from step to step."""

    # The seconds that a share of 1 takes to gain, and to lose.
    up: float
    down: float
    goal: float = 0.0
    since: float = 0.0
    share_then: float = 0.0
    integral_then: float = 0.0

    def aim(self, goal: float, time: float) -> None:
        if goal != self.goal:
            self.share_then, self.integral_then = self.at(time)
            self.goal, self.since = goal, time

    def at(self, time: float) -> tuple[float, float]:
        share, integral, left = self.share_then, self.integral_then, time - self.since
        # A reversal slows to rest first.
        for stop in (0.0, self.goal) if share * self.goal < 0 else (self.goal,):
            pace = self.up if abs(stop) > abs(share) else self.down
            needed = abs(stop - share) * pace
            if left < needed:
                stop, needed = share + math.copysign(left / pace, stop - share), left
                return stop, integral + (share + stop) / 2 * needed
            share, integral, left = stop, integral + (share + stop) / 2 * needed, left - needed
        return share, integral + share * left
