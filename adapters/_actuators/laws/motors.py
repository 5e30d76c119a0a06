"""Motors: they publish a speed and a torque limit, and watch for a stall."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shaftnet.core._declaration.equations import UNLIMITED

from ..._common.variable_list import VariableList, flag
from ..model.actuators import Motor, Spin
from ..model.command_state import Order
from ..model.waveforms import SAME
from .base import DriveSignals, Event, Runner
from .courses import Sweep
from .forces import ProfiledRunner

# Shares of the speed asked for.
_HELD_BELOW, _FREE_ABOVE = 0.1, 0.5


@dataclass
class _State:
    # Within the step: how long it has pulled, and the integral of the speed asked for.
    engaged_time: float = 0.0
    asked_angle: float = 0.0
    is_stalled: bool = False
    # Since its last start.
    has_stalled: bool = False
    is_overloaded: bool = False
    held_since: float | None = None
    # The last look at its speed.
    looked_at: float = 0.0
    share: float | None = None


class Governor:
    """What motors and jammable spins have in common."""

    def __init__(self, runner: Runner, fields: Motor | Spin) -> None:
        self._runner = runner
        self._max_torque, self._stall_time = fields.max_torque, fields.stall_time
        self._state = _State()
        self._sweep = Sweep()
        runner.memories += [self._state, self._sweep]
        self._readouts = runner.show(flag("stalled", "Whether it has stalled and not recovered"))
        runner.event_kinds += ["stall", "overload"]

    def open_step(self, time: float, step: float) -> None:
        runner, state = self._runner, self._state
        state.engaged_time = state.asked_angle = 0.0
        self._sweep.follow(runner.feedback, time, step, time - runner.state.epoch)
        if bool(runner.feedback["limited"]) != state.is_overloaded:
            state.is_overloaded = not state.is_overloaded
            runner.emit("overload", time, state.is_overloaded)

    def restart(self) -> None:
        """Started again while it is still held, it stalls again, so that a trip still trips."""
        self._state.has_stalled, self._state.held_since, self._state.share = False, None, None

    def turns(self, time: float) -> float:
        return self._sweep(time)

    def look(self, time: float, asked_speed: float) -> None:
        state, feedback = self._state, self._runner.feedback
        if not asked_speed:
            state.held_since = state.share = None
            return
        share = feedback["speed"] / asked_speed
        seen_at = min(feedback["time"] + self._runner.state.epoch, time)

        def passed(threshold: float) -> float:
            """On a straight line between the last look and this one."""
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
            self._runner.emit("stall", passed(_FREE_ABOVE), 0.0)
        state.looked_at, state.share = seen_at, share

    def due(self) -> float:
        since = self._state.held_since
        return math.inf if since is None or self._state.has_stalled else since + self._stall_time

    def pull(self, duration: float, asked_angle: float) -> None:
        self._state.engaged_time += duration
        self._state.asked_angle += asked_angle

    def reach(self, time: float) -> None:
        if (due := self.due()) <= time + SAME:
            self._state.is_stalled = self._state.has_stalled = True
            self._runner.emit("stall", due, 1.0)

    def close_step(self, step: float) -> None:
        state = self._state
        # Switched within a step, it has that share of the step's impulse to give.
        share = state.engaged_time / step
        share = round(share) if abs(share - round(share)) < 1e-9 else share
        limit = UNLIMITED * bool(share) if self._max_torque is None else self._max_torque * share
        target = state.asked_angle / state.engaged_time if share else 0.0
        self._runner.laws.write(target=target, limit=limit)
        self._readouts.write(stalled=state.is_stalled)


class MotorRunner(ProfiledRunner):
    """While it is on, it holds  speed × command × profile,  even where that is 0."""

    def __init__(
        self,
        listing: VariableList,
        fields: Motor,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        super().__init__(listing, fields, hookup, notify)
        self._speed = fields.speed
        self._governor = Governor(self, fields)

    def open_step(self, time: float, step: float) -> None:
        super().open_step(time, step)
        self._governor.open_step(time, step)

    def restart(self, time: float) -> None:
        super().restart(time)
        self._governor.restart()

    def settle(self, time: float) -> None:
        super().settle(time)
        self._governor.look(time, self._speed * self.gear.level * self.value(time))

    def due(self) -> float:
        return min(super().due(), self._governor.due())

    def advance(self, start: float, end: float) -> None:
        if self.gear.is_engaged and not self.state.is_active:
            self._governor.pull(end - start, 0.0)
        super().advance(start, end)
        self._governor.reach(end)

    def play(self, start: float, end: float) -> None:
        turned = self._speed * self.gear.level * self.player.integral(start, end)
        self._governor.pull(end - start, turned)

    def close_step(self, time: float, step: float, coming: Sequence[tuple[float, Order]]) -> None:
        super().close_step(time, step, coming)
        self._governor.close_step(step)

    def cycles(self, time: float) -> float:
        has_cycle = self.player.span < math.inf
        return super().cycles(time) if has_cycle else self._governor.turns(time)
