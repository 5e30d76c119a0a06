"""Commands, and what they do to an actuator's switch and multiplier."""

from dataclasses import dataclass
from typing import NamedTuple

# The fields that are inputs, on the actuators that have them.
SETTINGS = ("magnitude", "speed", "maxTorque")


class Command(NamedTuple):
    # "command", "on", "off" or "fire"; or one of SETTINGS.
    verb: str
    # The new multiplier, if it gives one; or that setting's new value.
    value: float | None = None


@dataclass
class CommandState:
    command: float
    on: bool
    # Fired while idle, it plays one cycle. This is the multiplier until that cycle ends.
    shot: float | None = None

    @property
    def level(self) -> float:
        """The command in effect."""
        return self.shot if self.shot is not None else self.command * self.on

    @property
    def is_engaged(self) -> bool:
        return self.on or self.shot is not None

    def apply(self, command: Command) -> None:
        self.shot = None
        if command.verb == "fire":
            if not self.level:
                self.shot = (self.command or 1.0) if command.value is None else command.value
            return
        if command.value is not None:
            self.command = command.value
        if command.verb != "command":
            self.on = command.verb == "on"
