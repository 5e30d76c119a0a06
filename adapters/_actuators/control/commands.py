"""Commands that wait for their time: those of the file, and those that arrive as inputs."""

import math
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from ..._common.variable_list import VariableList, live, switch
from ..laws.signals import SignalGroup
from ..model.actuators import Actuator
from ..model.check import ActuatorModel
from ..model.command_state import Command
from ..model.waveforms import TOLERANCE


@dataclass
class _QueueState:
    # [time, actuator, verb, value], sorted by time and then by arrival.
    waiting: list[list[Any]] = field(default_factory=list)
    # By actuator: its inputs as last read.
    inputs: dict[str, list[float]] = field(default_factory=dict)


def _inputs(variables: VariableList, actuator: Actuator) -> SignalGroup:
    fire = switch("fire", "Plays it from its start each time that this rises", False)
    at = live("at", "s", "When changes of its other inputs take effect; at once if that is past")
    fields = [
        live("command", None, "Multiplier; each change is a command", actuator.command),
        switch("on", "Each change switches it", actuator.on),
        *[fire] * ("fire" in actuator.verbs),
        replace(at, discrete=True),
    ]
    return SignalGroup(variables, "", actuator.name, fields)


class CommandQueue:
    def __init__(self, variables: VariableList, model: ActuatorModel) -> None:
        taking = [actuator for actuator in model.actuators.values() if actuator.verbs]
        self._inputs = {actuator.name: _inputs(variables, actuator) for actuator in taking}
        self.state = _QueueState(inputs={a.name: [a.command, float(a.on), 0.0] for a in taking})
        for timed in model.commands:
            self._enqueue(timed.at, timed.actuator, Command(timed.do, timed.command))

    def _enqueue(self, time: float, name: str, command: Command) -> None:
        insort(self.state.waiting, [time, name, *command], key=itemgetter(0))

    def poll(self, time: float) -> None:
        """Queues a command for each input that has changed."""
        for name, inputs in self._inputs.items():
            read = [inputs["command"], inputs["on"], inputs.get("fire")]
            if read == (before := self.state.inputs[name]):
                continue
            self.state.inputs[name], when = read, max(inputs["at"], time)
            if read[0] != before[0]:
                self._enqueue(when, name, Command("command", read[0]))
            if read[1] != before[1]:
                self._enqueue(when, name, Command("on" if read[1] else "off"))
            if read[2] > before[2]:
                self._enqueue(when, name, Command("fire"))

    def next_change(self) -> float:
        return self.state.waiting[0][0] if self.state.waiting else math.inf

    def take(self, time: float) -> Iterator[tuple[str, Command]]:
        while self.next_change() <= time + TOLERANCE:
            _, name, *command = self.state.waiting.pop(0)
            yield name, Command(*command)

    def upcoming(self, until: float) -> dict[str, list[tuple[float, Command]]]:
        commands: dict[str, list[tuple[float, Command]]] = {}
        for time, name, *command in self.state.waiting:
            if time >= until - TOLERANCE:
                break
            commands.setdefault(name, []).append((time, Command(*command)))
        return commands
