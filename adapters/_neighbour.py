"""The model that the other side of a shaft or a joint publishes, as inputs.

This reads it as a network does (shaftnet_core/_shaft_ports.py).
"""

from collections.abc import Mapping

from shaftnet.core._blueprint import UNLIMITED
from shaftnet.core._element import kind_of
from shaftnet.core._shaft_ports import SHAFT_MODEL, ShaftPort
from shaftnet.core._state import ShaftState, readings
from shaftnet.core._variables import camel

from ._listed import Listing, live
from ._module import Hold, Side


class Neighbour:
    def __init__(self, listing: Listing, name: str, unit_swaps: Mapping[str, str] = {}) -> None:
        fields = kind_of(ShaftPort).fields
        units = {field: reading.unit or "" for field, reading in readings(ShaftState).items()}
        inputs = (
            live(camel(field), unit_swaps.get(units[field], units[field]), fields[field].meaning)
            for field in SHAFT_MODEL
        )
        self._values = listing.values
        self._inputs = listing.add(name, name.partition(".")[0], inputs)
        # Its `received_time` in the last step, and its `own_torque` in the last three.
        self.past = [0.0] * 4

    @property
    def as_published(self) -> Side:
        """With no regard to time."""
        speed, inertia, torque, *_ = self._values[self._inputs]
        return Side(speed=speed, inertia=max(inertia, 0), torque=torque)

    def side(self, own_speed: float, own_received: float, own_time: float, step: float) -> Side:
        """Over the next step, with what the two totals lack of cancelling."""
        speed, inertia, torque, held, least, most, received, time = self._values[self._inputs]
        lag, hold = own_time - time, Hold()
        surplus = inertia * (speed - own_speed) + torque * lag - own_received - received
        last_heard, latest, before, earliest = self.past
        if time == last_heard and lag > step / 2:
            surplus = 0.0
            torque += (before - sorted((latest, before, earliest))[1]) / 2
        if least < most and not (lag < -step / 2 and speed != held):
            centre = (least + most) / 2 if most - least < UNLIMITED else min(max(least, 0), most)
            torque = inertia * (held - speed) / step - centre
            hold = Hold(held, least - centre, most - centre)
        torque += surplus / step
        return Side(speed=own_speed, inertia=max(inertia, 0), torque=torque, _hold=hold)

    def end_step(self) -> None:
        self.past = [self._values[self._inputs][-1], self.as_published.torque, *self.past[1:3]]
