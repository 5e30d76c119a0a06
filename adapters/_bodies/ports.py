"""The bodies' side of a port: it publishes a speed, and receives an impulse."""

from typing import NamedTuple

from shaftnet.core._base.variable import Variable

from .._common.variable_list import VariableList, flag, live, output
from .substeps import ROUNDING


class PortUnits(NamedTuple):
    position: str
    speed: str
    acceleration: str
    impulse: str
    inverse_inertia: str


LINEAR = PortUnits("m", "m/s", "m/s2", "N.s", "1/kg")
ROTARY = PortUnits("rad", "rad/s", "rad/s2", "N.m.s", "1/(kg.m2)")


class ChassisPort:
    """One degree of freedom that a network pushes. Impulses pass as running totals, so that none is
    lost when the two sides take different steps."""

    def __init__(
        self, variables: VariableList, name: str, units: PortUnits, smoothing: float
    ) -> None:
        """`smoothing` is the time constant with which `acceleration` follows the measured one."""

        def add(group: str, *fields: Variable) -> slice:
            return variables.add(group, name, fields, is_internal=True)

        self._smoothing, self._values = smoothing, variables.values
        self._inputs = add(
            "",
            live("sent", units.impulse, "Running total of the impulse sent to the port"),
            live("sentTime", "s", "Running total of the time that `sent` covers"),
        )
        self._constants = add(
            "ports",
            flag("connected", "True: the other outputs can be relied on"),
            output("inverseInertia", units.inverse_inertia, "Speed gained per unit impulse"),
        )
        self._totals = add(
            "ports",
            output("received", units.impulse, "Running total of the impulse applied"),
            output("receivedTime", "s", "Running total of the time that `received` covers"),
        )
        self._motion = add(
            "ports",
            output("speed", units.speed, "Generalised speed"),
            output("acceleration", units.acceleration, "From all forces but the ports'"),
            output("position", units.position, "Integral of the speed"),
            output("work", "J", "Running total of the work done through the port"),
        )
        self._inverse_inertia = self._impulse = 0.0

    def begin(self, speed: float, acceleration: float, inverse_inertia: float) -> None:
        self._inverse_inertia = inverse_inertia
        self._values[self._constants] = 1.0, inverse_inertia
        self._values[self._motion] = speed, acceleration, 0.0, 0.0

    def receive(self, step: float) -> float:
        """Takes this step's share of the impulse sent but not yet applied, and returns it as a
        force."""
        values = self._values
        sent, sent_time = values[self._inputs]
        received, received_time = values[self._totals]
        span = sent_time - received_time
        if span > step * (1 + ROUNDING):
            sent, sent_time = received + (sent - received) * step / span, received_time + step
        values[self._totals] = sent, sent_time
        self._impulse = sent - received
        return self._impulse / step

    def report(self, speed: float, step: float) -> None:
        """Ends the step that `receive` began."""
        before, acceleration, position, work = self._values[self._motion]
        mean = (before + speed) / 2
        # Δspeed = measured · step + inverseInertia · impulse
        measured = (speed - before - self._inverse_inertia * self._impulse) / step
        acceleration += (measured - acceleration) * step / (step + self._smoothing)
        position += mean * step
        work += mean * self._impulse
        self._values[self._motion] = speed, acceleration, position, work
