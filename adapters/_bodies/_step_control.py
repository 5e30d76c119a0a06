"""When a sub-step of joined bodies is halved, and when their motion has blown up."""

import math

from ._engine import blow_up

MOST_HALVINGS = 6
# In one sub-step, in rad: too little to matter, and too much for a lock, which is linear.
SLIGHT_TURN, _MOST_TURN = 0.005, 0.25
# Shares of the kinetic energy: what one sub-step may make, and what ends the run if it is made
# within about the time after it, in s.
_MOST_MADE, _BLOWN_UP, _MEMORY = 1e-4, 0.25, 1.0
# Bodies count as moving at least this fast, in m/s.
_LEAST_SPEED = 0.1


class StepControl:
    def __init__(self, mass: float) -> None:
        self._least_energy = mass * _LEAST_SPEED**2 / 2
        # The energy made lately, and the highest kinetic energy lately.
        self.memory = [0.0, 0.0]

    def is_too_long(self, made: float, kinetic: float, locked_turn: float) -> bool:
        """`made` is the size of the sub-step's error in energy."""
        return made > _MOST_MADE * (kinetic + self._least_energy) or locked_turn > _MOST_TURN

    def accept(self, made: float, kinetic: float, h: float) -> None:
        fading = math.exp(-h / _MEMORY)
        total, highest = (fading * number for number in self.memory)
        self.memory = total, highest = [max(total + made, 0.0), max(highest, kinetic)]
        if total > _BLOWN_UP * (highest + self._least_energy):
            raise blow_up(f"their joints have made {total:.3g} J out of nothing")
