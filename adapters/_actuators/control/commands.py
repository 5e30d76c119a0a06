"""Commands that wait for their time: those of the file, and those that arrive as inputs."""

import math
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from ..._common.variable_list import VariableList, live, switch
from ..laws.signals import Block
from ..model.actuators import Actuator
from ..model.check import ActuatorModel
from ..model.command_state import Order
from ..model.waveforms import SAME


@dataclass
class _Memory:
    # [time, actuator, verb, command], by time and then as they came.
    waiting: list[list[Any]] = field(default_factory=list)
    # By actuator: its inputs as last read.
    inputs: dict[str, list[float]] = field(default_factory=dict)


def _inputs(listing: VariableList, actuator: Actuator) -> Block:
    fire = switch("fire", "Plays it from its start each time that this rises", False)
    at = live("at", "s", "When changes of its other inputs take effect; at once if that is past")
    fields = [
        live("command", None, "Multiplier; each change is a command", actuator.command),
        switch("on", "Each change switches it", actuator.on),
        *[fire] * ("fire" in actuator.orders),
        replace(at, discrete=True),
    ]
    return Block(listing, "", actuator.name, fields)


class CommandQueue:
    def __init__(self, listing: VariableList, model: ActuatorModel) -> None:
        taking = [actuator for actuator in model.actuators.values() if actuator.orders]
        self._inputs = {actuator.name: _inputs(listing, actuator) for actuator in taking}
        self.memory = _Memory(inputs={a.name: [a.command, float(a.on), 0.0] for a in taking})
        for command in model.commands:
            self._post(command.at, command.actuator, command.order)

    def _post(self, time: float, name: str, order: Order) -> None:
        insort(self.memory.waiting, [time, name, *order], key=itemgetter(0))

    def poll(self, time: float) -> None:
        for name, inputs in self._inputs.items():
            read = [inputs["command"], inputs["on"], inputs.get("fire")]
            if read == (before := self.memory.inputs[name]):
                continue
            self.memory.inputs[name], when = read, max(inputs["at"], time)
            if read[0] != before[0]:
                self._post(when, name, Order("command", read[0]))
            if read[1] != before[1]:
                self._post(when, name, Order("on" if read[1] else "off"))
            if read[2] > before[2]:
                self._post(when, name, Order("fire"))

    def due(self) -> float:
        return self.memory.waiting[0][0] if self.memory.waiting else math.inf

    def take(self, time: float) -> Iterator[tuple[str, Order]]:
        while self.due() <= time + SAME:
            _, name, *order = self.memory.waiting.pop(0)
            yield name, Order(*order)

    def coming(self, until: float) -> dict[str, list[tuple[float, Order]]]:
        orders: dict[str, list[tuple[float, Order]]] = {}
        for time, name, *order in self.memory.waiting:
            if time >= until - SAME:
                break
            orders.setdefault(name, []).append((time, Order(*order)))
        return orders
