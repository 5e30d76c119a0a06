"""What every running actuator has: its commands, its readouts and its events."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shaftnet.core._base.errors import SimulationError

from ..._common.events import EventOutput
from ..._common.variable_list import VariableList, flag, output
from ..model.actuators import Actuator
from ..model.command_state import CommandState, Order
from .signals import GROUP, Block

# The meaning of each kind of event's value. At one instant, a run lists events in this order.
_EVENTS = {
    "done": "Always 0",
    "overload": "1 as it reaches its torque limit, 0 as it leaves it",
    "stall": "1 as it stalls, 0 as it recovers",
    "switch": "The new command",
    "stop": "Always 0",
    "start": "The command that it started with",
    "stroke": "The count of its firings",
}

# More events than this in one step are a slip in some unit, and would look like a hang.
MOST_IN_A_STEP = 100_000


class Event(NamedTuple):
    source: str
    kind: str
    time: float
    value: float
    # The body that entered or left a zone.
    actor: str = ""


class DriveSignals(NamedTuple):
    """An actuator's ends of the signals that it shares with its drive, and with its gauge."""

    laws: Block
    feedback: Block
    watched: Block | None


@dataclass
class _State:
    # The start of the run, on the shared clock.
    epoch: float = 0.0
    is_active: bool = False
    is_running: bool = False
    is_finished: bool = False
    is_fired: bool = False
    firings: int = 0


class Runner:
    """In a step: `open_step`; then `obey`, `settle` and `advance` in turn; then `close_step`."""

    def __init__(
        self,
        listing: VariableList,
        fields: Actuator,
        hookup: DriveSignals,
        notify: Callable[[Event], None],
    ) -> None:
        self.name = fields.name
        self.laws, self.feedback, self.watched = hookup
        self.gear = CommandState(fields.command, fields.on)
        self.state = _State()
        # Dataclasses of plain values, which hold all that a saved state needs.
        self.memories: list[Any] = [self.gear, self.state]
        self._listing, self._notify = listing, notify
        self._counters: dict[str, EventOutput] = {}
        self.readouts = self.show(
            output("command", None, "The command in effect; 0 while it is off"),
            output("value", None, "The profile's value, or a spin's share of its speed"),
            output("phase", None, "How far it is through its cycle, from 0 to 1"),
            flag("running", "Whether it has started and not stopped"),
        )
        # Of the present step.
        self.events_left: float = math.inf
        self.event_kinds = ["start", "stop"]

    def show(self, *fields: Any) -> Block:
        return Block(self._listing, GROUP, self.name, fields)

    def list_events(self) -> None:
        """Once `event_kinds` is complete."""
        for kind, meaning in _EVENTS.items():
            if kind in self.event_kinds:
                self._counters[kind] = EventOutput(self._listing, self.name, kind, None, meaning)

    def emit(self, kind: str, time: float, value: float = 0.0) -> None:
        self.events_left -= 1
        if self.events_left < 0:
            raise SimulationError(
                f"actuator {self.name!r} raises over {MOST_IN_A_STEP} events in one step; check "
                "its period, its command and what it runs over"
            )
        self._counters[kind].fire(time, value)
        self._notify(Event(self.name, kind, time, value))

    def begin(self, epoch: float) -> None:
        """The run starts here: totals count from now."""
        self.state.epoch = epoch

    def open_step(self, time: float, step: float) -> None:
        """Reads what the drive reports."""

    def obey(self, order: Order) -> None:
        self.gear.obey(order)
        self.state.is_fired |= order.verb == "fire"

    @property
    def is_unsettled(self) -> bool:
        return self.state.is_active != bool(self.gear.level)

    def settle(self, time: float) -> None:
        """Takes up what this instant's orders left."""
        state, level = self.state, self.gear.level
        if level and (state.is_fired or not state.is_active):
            state.is_finished = False
            self.restart(time)
        state.is_active, state.is_fired = bool(level), False
        if (is_running := state.is_active and not state.is_finished) != state.is_running:
            state.is_running = is_running
            self.emit("start" if is_running else "stop", time, level * is_running)

    def restart(self, time: float) -> None:
        """Plays from the beginning."""

    def due(self) -> float:
        """When it next changes by itself, if it can tell."""
        return math.inf

    def advance(self, start: float, end: float) -> None:
        """No order falls between the two times."""

    def close_step(self, time: float, step: float, coming: Sequence[tuple[float, Order]]) -> None:
        """`coming` holds its orders that fall within one more step."""
        self.readouts.write(
            command=self.gear.level,
            value=self.value(time),
            phase=self.cycles(time) % 1,
            running=self.state.is_running,
        )

    def value(self, time: float) -> float:
        raise NotImplementedError

    def cycles(self, time: float) -> float:
        """Its phase, unwrapped."""
        raise NotImplementedError

    def readout(self, name: str) -> float:
        return (self.readouts if name in self.readouts else self.feedback)[name]
