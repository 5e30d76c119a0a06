"""A dry clutch that fades as it heats, as a module. modules.toml puts it in a chain."""

import math

from shaftnet.adapters import Input, Module, Output, Parameter, Side


class FadingClutch(Module):
    engage = Input("Share of the capacity in use, 0 to 1", start=1)
    capacity = Parameter("Most torque passed when cold", "N.m")
    heat_capacity = Parameter("Of the plates", "J/K", default=2000)
    fade = Parameter("Share of the capacity lost per kelvin", "1/K", default=0.002)
    warming = Output("Rise of the plates' temperature", "K")

    def sliding_torque(self, source: Side, application: Side, step: float) -> float | None:
        """What the plates pass while they slide, or None if they can hold."""
        engaged = min(max(self.engage, 0), 1)
        limit = self.capacity * engaged * max(0, 1 - self.fade * self.warming)
        needed = source.torque_on(application, step)
        return None if abs(needed) < limit else math.copysign(limit, needed)

    def to_application(self, source: Side, application: Side, step: float) -> Side:
        torque = self.sliding_torque(source, application, step)
        return source if torque is None else Side(torque=torque)

    def to_source(self, source: Side, application: Side, step: float) -> Side:
        torque = self.sliding_torque(source, application, step)
        return application if torque is None else Side(torque=-torque)

    def step(self, step: float) -> None:
        slip = self.source.speed - self.application.speed
        self.warming += self.source.torque * slip * step / self.heat_capacity
