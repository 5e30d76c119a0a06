"""Spins: shafts that turn at a set speed, exactly by the clock or with a motor that can jam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..._common.variable_list import output
from ..model.actuators import Spin
from ..model.command_state import Command
from .base import ActuatorLaw, Connections
from .motors import StallingLaw


@dataclass
class _SpeedRamp:
    """A share of full speed that ramps to `goal`, and its integral.

    Both are closed forms of the time since the goal last changed, so no error builds up over steps.
    """

    # The time (s) from rest to full speed, and from full speed to rest.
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
        """The share and its integral at this time."""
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


@dataclass
class _Turning:
    """The angle as a closed form of the ramp's integral, since the full speed last changed."""

    speed: float
    angle_then: float = 0.0
    integral_then: float = 0.0

    def angle(self, integral: float) -> float:
        return self.angle_then + self.speed * (integral - self.integral_then)

    def change(self, speed: float, integral: float) -> None:
        self.angle_then, self.integral_then, self.speed = self.angle(integral), integral, speed


class _SpinLaw(ActuatorLaw):
    def __init__(self, fields: Spin, connections: Connections) -> None:
        super().__init__(fields, connections)
        self._ramp = _SpeedRamp(fields.ramp_up, fields.ramp_down)
        self.saved.append(self._ramp)
        if "switchable" in fields.mode:
            self.event_kinds += ["switch"]

    def update(self, time: float) -> None:
        super().update(time)
        if self.commanded.level != self._ramp.goal:
            self._ramp.aim(self.commanded.level, time)
            if "switch" in self.event_kinds:
                self.emit("switch", time, self.commanded.level)

    def value(self, time: float) -> float:
        return self._ramp.at(time)[0]


class ClockSpinLaw(_SpinLaw):
    """angle = initial angle + speed × the ramp's integral, on the shared clock"""

    def __init__(self, fields: Spin, connections: Connections) -> None:
        super().__init__(fields, connections)
        self._initial_angle = fields.initial_angle or 0.0
        self._turning = _Turning(fields.speed)
        self.saved.append(self._turning)
        self._motion = self.add_outputs(
            output("speed", "rad/s", "Speed on the clock"),
            output("angle", "rad", "Angle on the clock, unwrapped"),
        )

    def update(self, time: float) -> None:
        super().update(time)
        if (speed := self.state.settings["speed"]) != self._turning.speed:
            self._turning.change(speed, self._ramp.at(time)[1])

    def begin(self, epoch: float) -> None:
        super().begin(epoch)
        self.state.turned_before = self._turning.angle(self._ramp.at(epoch)[1])
        self.demands.write(connected=True, turned=0, turnedTime=0)
        self._motion.write(angle=self._initial_angle + self.state.turned_before)

    def end_step(self, time: float, step: float, upcoming: Sequence[tuple[float, Command]]) -> None:
        super().end_step(time, step, upcoming)
        share, integral = self._ramp.at(time)
        speed, turned = self._turning.speed, self._turning.angle(integral)
        self._motion.write(speed=speed * share, angle=self._initial_angle + turned)
        # Predict the next step's mean speed, so that a drive which reads it a step late is on time.
        commanded, ramp = replace(self.commanded), replace(self._ramp)
        for command_time, command in upcoming:
            commanded.apply(command)
            ramp.aim(commanded.level, max(command_time, time))
        if "turnedSpeed" in self.demands:
            later = ramp.at(time + step)[0]
            self.demands.write(turnedSpeed=speed * share, foreseenSpeed=speed * later)
        if upcoming or share != ramp.goal:
            share = (ramp.at(time + step)[1] - integral) / step
        self.demands.write(
            turned=turned - self.state.turned_before,
            turnedTime=time - self.state.epoch,
            rate=speed * share,
        )

    def cycles(self, time: float) -> float:
        return (self._initial_angle + self._turning.angle(self._ramp.at(time)[1])) / math.tau

    def readout(self, name: str) -> float:
        return self._motion[name] if name in self._motion else super().readout(name)


class JammableSpinLaw(StallingLaw, _SpinLaw):
    """A spin with a motor. Switched off, it brakes along its ramp and then coasts."""

    def update(self, time: float) -> None:
        super().update(time)
        self.check_stall(time, self._speed * self.value(time))

    def advance(self, start: float, end: float) -> None:
        share, before = self._ramp.at(start)
        driven = math.inf if self.commanded.on else abs(share) * self._ramp.down
        duration = min(end - start, driven)
        # The difference of two large integrals would lose the steady speed's last digits.
        is_steady = share == self._ramp.goal
        turned = share * duration if is_steady else self._ramp.at(end)[1] - before
        self.add_demand(duration, self._speed * turned)
        super().advance(start, end)

    def cycles(self, time: float) -> float:
        return self._turns(time)
