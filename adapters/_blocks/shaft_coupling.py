"""The other side of a shaft or a joint, read from the model that it publishes.

The equations are those of the core's `ShaftPort`, where they are explained.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shaftnet.core._coupling.shaft_ports import AT_REST, SHAFT_MODEL, ShaftPort
from shaftnet.core._declaration.element import element_type
from shaftnet.core._declaration.equations import UNLIMITED
from shaftnet.core._elements.outputs import ShaftState, readings
from shaftnet.core._runtime.variables import camel

from .._common.variable_list import VariableList, live
from .module import Hold, Side


class OwnState(NamedTuple):
    """This side, as a step starts."""

    speed: float
    # The running total of the impulse taken, and the time that it covers.
    received: float
    time: float
    # None unless it has published that friction holds it.
    held_speed: float | None = None


class Neighbour:
    """The inputs that carry the other side's model."""

    def __init__(
        self, variables: VariableList, name: str, unit_swaps: Mapping[str, str] = {}
    ) -> None:
        fields = element_type(ShaftPort).fields
        units = {field: reading.unit or "" for field, reading in readings(ShaftState).items()}
        inputs = (
            live(camel(field), unit_swaps.get(units[field], units[field]), fields[field].meaning)
            for field in SHAFT_MODEL
        )
        self._values = variables.values
        self._inputs = variables.add("", name, inputs, is_internal=True)
        # Its `received_time` in the last step, and its `own_torque` in the last three.
        self.past = np.zeros(4)
        # The impulse that this side adds to its total if it takes the step last passed to `side`.
        self.written_off = 0.0

    @property
    def as_published(self) -> Side:
        """The model as it arrived, with no correction for its age."""
        speed, inertia, torque, *_ = self._values[self._inputs]
        return Side(speed=speed, inertia=max(inertia, 0), torque=torque)

    def side(self, own: OwnState, step: float) -> Side:
        """The other side over the next step, corrected for the gap between the impulse totals."""
        speed, inertia, torque, held, least, most, received, time = self._values[self._inputs]
        lag, hold = own.time - time, Hold()
        holds = least < most and not (lag < -step / 2 and speed != held)
        gap = torque * lag - own.received - received
        resting = own.held_speed if own.held_speed is not None or not holds else held
        rests = resting is not None and all(abs(s - resting) < AT_REST for s in (speed, own.speed))
        self.written_off = gap / 2 if rests else 0.0
        surplus = inertia * (speed - own.speed) + (0.0 if rests else gap)
        # A model that the last step used already is stale: drop its surplus, and smooth its torque.
        last_time, latest, before, earliest = self.past.tolist()
        if time == last_time and lag > step / 2:
            surplus = 0.0
            torque += (before - sorted((latest, before, earliest))[1]) / 2
        if holds:
            centre = (least + most) / 2 if most - least < UNLIMITED else min(max(least, 0), most)
            torque = inertia * (held - speed) / step - centre
            hold = Hold(held, least - centre, most - centre)
        torque += surplus / step
        return Side(speed=own.speed, inertia=max(inertia, 0), torque=torque, _hold=hold)

    def end_step(self) -> None:
        self.past[:] = self._values[self._inputs][-1], self.as_published.torque, *self.past[1:3]
