"""Motors: they send their drive a target speed and a torque limit, and detect a stall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from shaftnet.core._declaration.equations import UNLIMITED

from ..._common.variable_list import flag
from ..model.actuators import Motor, Spin
from ..model.command_state import Command
from ..model.waveforms import TOLERANCE
from .base import ActuatorLaw, Connections
from .profiled import ProfiledLaw, StepLine

# A motor stalls after `stallTime` below the first share of its target speed, and recovers above
# the second.
_HELD_BELOW, _FREE_ABOVE = 0.1, 0.5


@dataclass
class _MotorState:
    # Within the step: how long it has been engaged, and the integral of its target speed.
    engaged_time: float = 0.0
    asked_angle: float = 0.0
    is_stalled: bool = False
    # Whether it has stalled since its last start.
    has_stalled: bool = False
    is_overloaded: bool = False
    held_since: float | None = None
    # The time of the last check for a stall, and its speed over the target speed then.
    looked_at: float = 0.0
    share: float | None = None


class StallingLaw(ActuatorLaw):
    """The demands and the stall detection that motors and jammable spins share."""

    def __init__(self, fields: Motor | Spin, connections: Connections) -> None:
        super().__init__(fields, connections)
        self._stall_time = fields.stall_time
        self._motor, self._turns = _MotorState(), StepLine()
        self.saved += [self._motor, self._turns]
        self._stalled = self.add_outputs(
            flag("stalled", "Whether it has stalled and not recovered")
        )
        self.event_kinds += ["stall", "overload"]

    @property
    def _speed(self) -> float:
        return self.state.settings["speed"]

    def begin_step(self, time: float, step: float) -> None:
        super().begin_step(time, step)
        state = self._motor
        state.engaged_time = state.asked_angle = 0.0
        self._turns.follow(self.feedback, time, step, time - self.state.epoch)
        if bool(self.feedback["limited"]) != state.is_overloaded:
            state.is_overloaded = not state.is_overloaded
            self.emit("overload", time, state.is_overloaded)

    def restart(self, time: float) -> None:
        """A motor that is restarted while still jammed stalls again, so that a trip still works."""
        super().restart(time)
        self._motor.has_stalled, self._motor.held_since, self._motor.share = False, None, None

    def check_stall(self, time: float, asked_speed: float) -> None:
        state, feedback = self._motor, self.feedback
        if not asked_speed:
            state.held_since = state.share = None
            return
        share = feedback["speed"] / asked_speed
        seen_at = min(feedback["time"] + self.state.epoch, time)

        def passed(threshold: float) -> float:
            """When it crossed the threshold, interpolated between the last check and this one."""
            if state.share is None or seen_at <= state.looked_at:
                return time
            left = (share - threshold) / (share - state.share)
            return seen_at - left * (seen_at - state.looked_at)

        if share >= _HELD_BELOW:
            state.held_since = None
        elif state.held_since is None:
            state.held_since = passed(_HELD_BELOW)
        if state.is_stalled and share > _FREE_ABOVE:
            state.is_stalled = state.has_stalled = False
            self.emit("stall", passed(_FREE_ABOVE), 0.0)
        state.looked_at, state.share = seen_at, share

    def _stall_due(self) -> float:
        since = self._motor.held_since
        return math.inf if since is None or self._motor.has_stalled else since + self._stall_time

    def next_change(self) -> float:
        return min(super().next_change(), self._stall_due())

    def add_demand(self, duration: float, asked_angle: float) -> None:
        self._motor.engaged_time += duration
        self._motor.asked_angle += asked_angle

    def advance(self, start: float, end: float) -> None:
        super().advance(start, end)
        if (due := self._stall_due()) <= end + TOLERANCE:
            self._motor.is_stalled = self._motor.has_stalled = True
            self.emit("stall", due, 1.0)

    def end_step(self, time: float, step: float, upcoming: Sequence[tuple[float, Command]]) -> None:
        super().end_step(time, step, upcoming)
        state = self._motor
        # If it was engaged for only a share of the step, its torque limit is scaled by that share.
        share = state.engaged_time / step
        share = round(share) if abs(share - round(share)) < 1e-9 else share
        most = self.state.settings["maxTorque"]
        limit = UNLIMITED * bool(share) if most >= UNLIMITED else most * share
        target = state.asked_angle / state.engaged_time if share else 0.0
        self.demands.write(target=target, limit=limit)
        self._stalled.write(stalled=state.is_stalled)


class MotorLaw(StallingLaw, ProfiledLaw):
    """While it is on, it holds  speed × command × profile,  even where that is 0."""

    def update(self, time: float) -> None:
        super().update(time)
        self.check_stall(time, self._speed * self.commanded.level * self.value(time))

    def advance(self, start: float, end: float) -> None:
        if self.commanded.is_engaged and not self.state.is_active:
            self.add_demand(end - start, 0.0)
        super().advance(start, end)

    def play(self, start: float, end: float) -> None:
        turned = self._speed * self.commanded.level * self.player.integral(start, end)
        self.add_demand(end - start, turned)

    def cycles(self, time: float) -> float:
        has_cycle = self.player.span < math.inf
        return super().cycles(time) if has_cycle else self._turns(time)
