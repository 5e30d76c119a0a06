"""Spins: shafts that turn by the clock, or that can jam."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..._common.variable_list import VariableList, output
from ..model.actuators import Spin
from ..model.command_state import Order, Ramp
from .base import DriveSignals, Event, Runner
from .motors import Governor


class _SpinRunner(Runner):
    def __init__(
        self,
        listing: VariableList,
        fields: Spin,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        super().__init__(listing, fields, hookup, notify)
        self._speed = fields.speed
        self._ramp = Ramp(fields.ramp_up, fields.ramp_down)
        self.memories.append(self._ramp)
        if "switchable" in fields.mode:
            self.event_kinds += ["switch"]

    def settle(self, time: float) -> None:
        super().settle(time)
        if self.gear.level != self._ramp.goal:
            self._ramp.aim(self.gear.level, time)
            if "switch" in self.event_kinds:
                self.emit("switch", time, self.gear.level)

    def value(self, time: float) -> float:
        return self._ramp.at(time)[0]


@dataclass
class _Start:
    turned: float = 0.0


class ClockSpin(_SpinRunner):
    """angle = initial angle + speed × the ramp's integral, on the shared clock"""

    def __init__(
        self,
        listing: VariableList,
        fields: Spin,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        super().__init__(listing, fields, hookup, notify)
        self._initial_angle = fields.initial_angle or 0.0
        self._start = _Start()
        self.memories.append(self._start)
        self._motion = self.show(
            output("speed", "rad/s", "Speed on the clock"),
            output("angle", "rad", "Angle on the clock, unwrapped"),
        )

    def begin(self, epoch: float) -> None:
        super().begin(epoch)
        self._start.turned = self._speed * self._ramp.at(epoch)[1]
        self.laws.write(connected=True, turned=0, turnedTime=0)
        self._motion.write(angle=self._initial_angle + self._start.turned)

    def close_step(self, time: float, step: float, coming: Sequence[tuple[float, Order]]) -> None:
        super().close_step(time, step, coming)
        share, integral = self._ramp.at(time)
        turned = self._speed * integral
        self._motion.write(speed=self._speed * share, angle=self._initial_angle + turned)
        # A drive that hears of this a step late still turns on time.
        gear, ramp = replace(self.gear), replace(self._ramp)
        for order_time, order in coming:
            gear.obey(order)
            ramp.aim(gear.level, max(order_time, time))
        if coming or share != ramp.goal:
            share = (ramp.at(time + step)[1] - integral) / step
        self.laws.write(
            turned=turned - self._start.turned,
            turnedTime=time - self.state.epoch,
            rate=self._speed * share,
        )

    def cycles(self, time: float) -> float:
        return (self._initial_angle + self._speed * self._ramp.at(time)[1]) / math.tau

    def readout(self, name: str) -> float:
        return self._motion[name] if name in self._motion else super().readout(name)


class JammableSpin(_SpinRunner):
    """Switched off, it brakes along its ramp, and then lets go."""

    def __init__(
        self,
        listing: VariableList,
        fields: Spin,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        super().__init__(listing, fields, hookup, notify)
        self._governor = Governor(self, fields)

    def open_step(self, time: float, step: float) -> None:
        self._governor.open_step(time, step)

    def restart(self, time: float) -> None:
        self._governor.restart()

    def settle(self, time: float) -> None:
        super().settle(time)
        self._governor.look(time, self._speed * self.value(time))

    def due(self) -> float:
        return self._governor.due()

    def advance(self, start: float, end: float) -> None:
        share, before = self._ramp.at(start)
        duration = end - start if self.gear.on else min(end - start, abs(share) * self._ramp.down)
        # The difference of two large integrals would lose the steady speed's last digits.
        is_steady = share == self._ramp.goal
        turned = share * duration if is_steady else self._ramp.at(end)[1] - before
        self._governor.pull(duration, self._speed * turned)
        self._governor.reach(end)

    def close_step(self, time: float, step: float, coming: Sequence[tuple[float, Order]]) -> None:
        super().close_step(time, step, coming)
        self._governor.close_step(step)

    def cycles(self, time: float) -> float:
        return self._governor.turns(time)
