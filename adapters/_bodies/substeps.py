"""How a step is cut into sub-steps, when one is halved, and when the motion has blown up."""

import math

from shaftnet.core._base.errors import SimulationError

# A host's fixed step varies in its last bits, which must not change a count of sub-steps.
ROUNDING = 1e-6
MOST_HALVINGS = 6
# Rotations in one sub-step, in rad. Below the first, the errors are not worth estimating. Above the
# second, a lock's linearisation no longer holds.
SLIGHT_TURN, _MOST_TURN = 0.005, 0.25
# The spurious energy, as a share of the kinetic energy, that halves a sub-step; and that which ends
# the run if it builds up within about `_FADE_TIME` seconds.
_MOST_SPURIOUS, _BLOWN_UP, _FADE_TIME = 1e-4, 0.25, 1.0
# In m/s. Sets a floor under the kinetic energy, for bodies that are nearly at rest.
_LEAST_SPEED = 0.1


def count_steps(duration: float, longest: float) -> int:
    return max(1, math.ceil(duration / longest - ROUNDING))


def blow_up(cause: str) -> SimulationError:
    return SimulationError(
        f"the bodies blew up ({cause}); "
        "check the forces and impulses on them, or lower `maxSubStep`"
    )


class StepControl:
    def __init__(self, mass: float) -> None:
        self._least_energy = mass * _LEAST_SPEED**2 / 2
        # The spurious energy and the highest kinetic energy, both fading with time.
        self.energies = [0.0, 0.0]

    def is_too_long(self, spurious: float, kinetic: float, locked_turn: float) -> bool:
        """`spurious` is the size of the sub-step's energy error, in J."""
        allowed = _MOST_SPURIOUS * (kinetic + self._least_energy)
        return spurious > allowed or locked_turn > _MOST_TURN

    def accept(self, spurious: float, kinetic: float, h: float) -> None:
        fading = math.exp(-h / _FADE_TIME)
        total, highest = (fading * number for number in self.energies)
        self.energies = total, highest = [max(total + spurious, 0.0), max(highest, kinetic)]
        if total > _BLOWN_UP * (highest + self._least_energy):
            raise blow_up(f"their joints have made {total:.3g} J out of nothing")
