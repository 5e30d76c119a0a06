"""Commands that wait for their time: those of the file, and those that arrive as inputs."""

import math
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from shaftnet.core._base.variable import Variable

from ..._common.variable_list import VariableList, live, switch
from ..laws.signals import SignalGroup
from ..model.actuators import Actuator
from ..model.check import ActuatorModel
from ..model.command_state import SETTINGS, Command
from ..model.waveforms import TOLERANCE


@dataclass
class _QueueState:
    # [time, actuator, verb, value], sorted by time and then by arrival.
    waiting: list[list[Any]] = field(default_factory=list)
    # By actuator: its inputs as last read.
    inputs: dict[str, dict[str, float]] = field(default_factory=dict)


def _inputs(actuator: Actuator) -> list[Variable]:
    effort = "N" if actuator.is_linear else "N.m"
    impulse = effort + ".s" * (actuator.kind == "impulse")
    declared = {
        "magnitude": live("magnitude", impulse, "Its size at a command and a profile of 1"),
        "speed": live("speed", "rad/s", "Speed to hold, at a command of 1"),
        "maxTorque": replace(live("maxTorque", "N.m", "Most torque that it gives"), minimum=0.0),
    }
    settings = [replace(declared[key], start=start) for key, start in actuator.settings.items()]
    if not actuator.verbs:
        return settings
    fire = switch("fire", "Plays it from its start each time that this rises", False)
    at = live("at", "s", "When changes of its other inputs take effect; at once if that is past")
    return [
        live("command", None, "Multiplier; each change is a command", actuator.command),
        switch("on", "Each change switches it", actuator.on),
        *[fire] * ("fire" in actuator.verbs),
        replace(at, discrete=True),
        *settings,
    ]


def _command_for(key: str, value: float) -> Command | None:
    """What it means that this input has changed to `value`."""
    if key == "on":
        return Command("on" if value else "off")
    if key == "fire":
        return Command("fire") if value else None
    return Command(key, value)


class CommandQueue:
    def __init__(self, variables: VariableList, model: ActuatorModel) -> None:
        self._inputs: dict[str, SignalGroup] = {}
        self.state = _QueueState()
        for name, actuator in model.actuators.items():
            fields = _inputs(actuator)
            inputs = self._inputs[name] = SignalGroup(variables, "", name, fields)
            self.state.inputs[name] = {f.name: inputs[f.name] for f in fields if f.name != "at"}
        for timed in model.commands:
            self._enqueue(timed.at, timed.actuator, Command(timed.do, timed.command))

    def _enqueue(self, time: float, name: str, command: Command) -> None:
        insort(self.state.waiting, [time, name, *command], key=itemgetter(0))

    def poll(self, time: float) -> None:
        """Queues a command for each input that has changed."""
        for name, inputs in self._inputs.items():
            before = self.state.inputs[name]
            for key in before:
                if (value := inputs[key]) != before[key]:
                    before[key] = value
                    if command := _command_for(key, value):
                        self._enqueue(max(inputs.get("at"), time), name, command)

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
            if command[0] not in SETTINGS:
                commands.setdefault(name, []).append((time, Command(*command)))
        return commands
