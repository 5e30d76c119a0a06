"""The base class of the actuators' laws: commands in, and demands, readouts and events out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shaftnet.core._base.errors import SimulationError
from shaftnet.core._base.variable import Variable

from ..._common.events import EventOutput
from ..._common.variable_list import VariableList, flag, output
from ..model.actuators import Actuator
from ..model.command_state import SETTINGS, Command, CommandState
from .signals import GROUP, SignalGroup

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

# More events than this in one step point to a mistake in a unit, and would look like a hang.
MOST_IN_A_STEP = 100_000


class ActuatorEvent(NamedTuple):
    source: str
    kind: str
    time: float
    value: float
    # The body that entered or left a zone.
    actor: str = ""


class Connections(NamedTuple):
    """How one actuator's law is connected to the component around it."""

    variables: VariableList
    notify: Callable[[ActuatorEvent], None]
    # What it sends to its drive, what the drive reports, and what its gauge reports, if it has one.
    demands: SignalGroup
    feedback: SignalGroup
    gauge: SignalGroup | None


@dataclass
class _LawState:
    settings: dict[str, float]
    # The start of the run, on the shared clock.
    epoch: float = 0.0
    # Active: the command in effect is not 0. Running: active, and its profile is not finished.
    is_active: bool = False
    is_running: bool = False
    is_finished: bool = False
    is_fired: bool = False
    firings: int = 0
    # The impulse that a force has sent, and the angle that a spin had turned by `epoch`.
    sent: float = 0.0
    turned_before: float = 0.0


class ActuatorLaw:
    """What one actuator does over time.

    A step calls `begin_step`; then `apply`, `update` and `advance` for each interval between
    commands; then `end_step`.
    """

    def __init__(self, fields: Actuator, connections: Connections) -> None:
        self.name = fields.name
        self._variables, self._notify, self.demands, self.feedback, self.gauge = connections
        self.commanded = CommandState(fields.command, fields.on)
        self.state = _LawState(fields.settings)
        # Dataclasses of plain values, which hold all that a saved state needs.
        self.saved: list[Any] = [self.commanded, self.state]
        self._counters: dict[str, EventOutput] = {}
        self.readouts = self.add_outputs(
            output("command", None, "The command in effect; 0 while it is off"),
            output("value", None, "The profile's value, or a spin's share of its speed"),
            output("phase", None, "How far it is through its cycle, from 0 to 1"),
            flag("running", "Whether it has started and not stopped"),
        )
        # How many more events the present step may raise.
        self.events_left: float = math.inf
        self.event_kinds = ["start", "stop"]

    def add_outputs(self, *fields: Variable) -> SignalGroup:
        return SignalGroup(self._variables, GROUP, self.name, fields)

    def list_events(self) -> None:
        """Adds the outputs of its events. Call it once `event_kinds` is complete."""
        for kind, meaning in _EVENTS.items():
            if kind in self.event_kinds:
                self._counters[kind] = EventOutput(self._variables, self.name, kind, None, meaning)

    def emit(self, kind: str, time: float, value: float = 0.0) -> None:
        self.events_left -= 1
        if self.events_left < 0:
            raise SimulationError(
                f"actuator {self.name!r} raises over {MOST_IN_A_STEP} events in one step; check "
                "its period, its command and what it runs over"
            )
        self._counters[kind].fire(time, value)
        self._notify(ActuatorEvent(self.name, kind, time, value))

    def begin(self, epoch: float) -> None:
        """The run starts here: totals count from now."""
        self.state.epoch = epoch

    def begin_step(self, time: float, step: float) -> None:
        """Reads what the drive reports."""

    def apply(self, command: Command) -> None:
        if command.verb in SETTINGS and command.value is not None:
            self.state.settings[command.verb] = command.value
            return
        self.commanded.apply(command)
        self.state.is_fired |= command.verb == "fire"

    @property
    def needs_update(self) -> bool:
        return self.state.is_active != bool(self.commanded.level)

    def update(self, time: float) -> None:
        """Starts, restarts or stops it, once all of this instant's commands are applied."""
        state, level = self.state, self.commanded.level
        if level and (state.is_fired or not state.is_active):
            state.is_finished = False
            self.restart(time)
        state.is_active, state.is_fired = bool(level), False
        if (is_running := state.is_active and not state.is_finished) != state.is_running:
            state.is_running = is_running
            self.emit("start" if is_running else "stop", time, level * is_running)

    def restart(self, time: float) -> None:
        """Plays from the beginning."""

    def next_change(self) -> float:
        """When it next changes by itself, if it can tell."""
        return math.inf

    def advance(self, start: float, end: float) -> None:
        """Runs from `start` to `end`, between which no command falls."""

    def end_step(self, time: float, step: float, upcoming: Sequence[tuple[float, Command]]) -> None:
        """Writes its outputs. `upcoming` holds its commands that fall within the next step."""
        self.readouts.write(
            command=self.commanded.level,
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
